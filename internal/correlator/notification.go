package correlator

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/loopwatch/loopwatch/internal/model"
)

// MaxNotificationBytes bounds a notification as JSON: its alerts, its headcounts,
// the operator's name that it takes from an alert, and its title, ids and times.
const MaxNotificationBytes = maxPartBytes + maxHeadcountBytes + maxAlertBytes + 4<<10

const (
	// maxPartBytes bounds the alerts of one notification as JSON. A webhook's body
	// is two to three times that, so it seldom has to leave anything out.
	maxPartBytes = 160 << 10
	// maxHeadcountBytes bounds a notification's headcounts as JSON: about 2,000 of them.
	maxHeadcountBytes = 300 << 10
	// maxAlertBytes bounds one alert as JSON, well within Loki's limit for a line.
	maxAlertBytes = 96 << 10
	// maxNameBytes bounds a name or title; an object's name has at most 253 bytes.
	maxNameBytes = 512
	// maxFullAlerts is how many alerts of one message keep their raw lines and history.
	maxFullAlerts = 10
	// maxQuietContext is how many unchanged alerts go with a quiet change, so that
	// a trickle of changes does not send a large incident again each time.
	maxQuietContext = 10
)

// notify sends changes in as many notifications as their size takes. Base holds
// the reason. Only one of them has that reason and is not quiet: the last if the
// incident ends, and otherwise the first.
func (in *incident) notify(t *tick, base model.Notification, changes []*model.Alert) {
	s := in.summary
	base.Incident, base.At, base.Since = in.id, t.now, in.since
	base.Title, base.Operator, base.Objects, base.Operators, base.Clusters = s.Title, s.Operator, s.Objects, s.Operators, s.Clusters
	if !base.Quiet && base.Recipient == "" {
		in.notified.at, in.notified.scope, in.notified.joined = t.now, s.Scope, 0
	}

	parts := []*messagePart{{}}
	for i, a := range representativesFirst(slices.SortedFunc(slices.Values(changes), byPriority)) {
		changed := in.annotate(t, t.refresh(a))
		changed.PreviousSeverity = a.PreviousSeverity
		for !parts[len(parts)-1].add(changed, i) {
			parts = append(parts, &messagePart{})
		}
	}
	if len(parts) > 1 {
		base.Headcounts = in.headcounts()
	}
	main, unsilenced := 0, len(in.unsilenced())
	changesOnly := in.past || base.Reason == model.ReasonSilenced
	if base.Reason == model.ReasonResolved {
		slices.Reverse(parts)
		main = len(parts) - 1
	}
	for i, p := range parts {
		n := base
		n.Changed = len(p.alerts)
		switch {
		case i != main && changesOnly:
			n.Quiet = true
		case i != main:
			n.Reason, n.Quiet, n.Reopened, n.Escalated = model.ReasonUpdated, true, false, false
		case !changesOnly:
			in.addContext(t, p, changes, base.Quiet)
		}
		n.Alerts = p.alerts
		if !changesOnly {
			n.Omitted = unsilenced - countFiring(p.alerts)
		}
		in.sent++
		n.ID = digest(in.id, strconv.Itoa(in.sent), strconv.FormatInt(t.now.UnixNano(), 10), string(n.Reason), p.alerts[0].ID)
		t.out = append(t.out, n)
	}
}

// current returns an alert with the counts and evidence that its partition shows now.
// It returns nil if the partition does not answer, or shows the alert in another state.
func (t *tick) current(a *model.Alert) *model.Alert {
	current := t.lookup()[a.ID]
	if current == nil || a.Resolution == model.Dismissed {
		return nil
	}
	if current.Status != a.Status || current.Severity != a.Severity || current.Advice {
		return nil
	}
	return current
}

// refresh is current, but falls back on the alert as it was queued.
func (t *tick) refresh(a *model.Alert) *model.Alert { return cmp.Or(t.current(a), a) }

func (in *incident) annotate(t *tick, a *model.Alert) model.Alert {
	annotated := *a
	annotated.Incident, annotated.Rivals, annotated.SilencedBy = in.id, nil, t.plan[a.ID].silencedBy
	annotated.AddWatch(t.watches[a.ID].result)
	if a.Status == model.Firing {
		annotated.Rivals = t.plan[a.ID].rivals
	}
	return annotated
}

// addContext fills a notification up with the alerts that were firing already.
func (in *incident) addContext(t *tick, p *messagePart, changes []*model.Alert, quiet bool) {
	context := in.unchanged(t, changes)
	if quiet {
		context = context[:min(len(context), maxQuietContext)]
	}
	for i, a := range context {
		if !p.add(in.annotate(t, a), len(changes)+i) {
			return
		}
	}
}

// unchanged returns the other unsilenced members as their partitions show them now, the newest
// of each rule first. It leaves out those that a partition does not show as they were told.
func (in *incident) unchanged(t *tick, changes []*model.Alert) []*model.Alert {
	changed := make(map[string]bool, len(changes))
	for _, a := range changes {
		changed[a.ID] = true
	}
	var alerts []*model.Alert
	for id, m := range in.members {
		if changed[id] || m.silenced() {
			continue
		}
		if current := t.current(&m.Alert); current != nil {
			alerts = append(alerts, current)
		}
	}
	slices.SortFunc(alerts, func(a, b *model.Alert) int { return cmp.Or(byRule(a, b), byFiring(b, a)) })
	return representativesFirst(alerts)
}

// representativesFirst reorders alerts so that the first few show every rule and
// severity, and the next few every operator.
func representativesFirst(alerts []*model.Alert) []*model.Alert {
	var ofRules, ofOperators, rest []*model.Alert
	rules, operators := map[[2]string]bool{}, map[string]bool{}
	for _, a := range alerts {
		rule := [2]string{a.Rule, string(a.Severity)}
		switch {
		case !rules[rule]:
			ofRules = append(ofRules, a)
		case !operators[a.Operator]:
			ofOperators = append(ofOperators, a)
		default:
			rest = append(rest, a)
		}
		rules[rule], operators[a.Operator] = true, true
	}
	return slices.Concat(ofRules, ofOperators, rest)
}

// headcounts counts the incident's objects by all that a sink's matchers can select.
// It returns nothing if the counts would not fit in a notification.
func (in *incident) headcounts() (all []model.Headcount) {
	index := map[model.Headcount]int{}
	for _, object := range splitByObject(slices.SortedFunc(slices.Values(in.unsilenced()), byPriority)) {
		lead := object.alerts[0]
		key := model.Headcount{
			Cluster: lead.Cluster, Operator: lead.Operator, Namespace: lead.Object.Namespace,
			Rule: lead.Rule, Detector: lead.Detector, Severity: lead.Severity,
		}
		if _, seen := index[key]; !seen {
			index[key], all = len(all), append(all, key)
		}
		all[index[key]].Objects++
	}
	if encoded, err := json.Marshal(all); err != nil || len(encoded) > maxHeadcountBytes {
		return nil
	}
	return all
}

func countFiring(alerts []model.Alert) (n int) {
	for i := range alerts {
		if alerts[i].Status == model.Firing {
			n++
		}
	}
	return n
}
