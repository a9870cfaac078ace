package notify

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// MaxBytes bounds a notification as JSON: its alerts, its headcounts, the
// operator's name that it takes from an alert, and its title, ids and times.
const MaxBytes = partBytes + headcountsBytes + alertBytes + 4<<10

const (
	// partBytes bounds the alerts of one notification as JSON. A webhook's body
	// is about twice that, which stays under the 1 MiB that proxies allow by default.
	partBytes = 400 << 10
	// headcountsBytes bounds a notification's headcounts as JSON: about 2,000 namespaces.
	headcountsBytes = 200 << 10
	// alertBytes bounds one alert as JSON, well within Loki's limit for a line.
	alertBytes = 96 << 10
	// maxNameBytes bounds a name or title; an object's name has at most 253 bytes.
	maxNameBytes = 512
	// fullAlerts is how many alerts of one telling keep their raw lines and history.
	fullAlerts = 10
	// quietContext is how many unchanged alerts go with a quiet change, so that
	// a trickle of changes does not send a crowd again each time.
	quietContext = 10
)

// emit tells of changes in as many notifications as their size takes. Only one
// of them bears the reason and speaks to people: the last if the incident ends, else the first.
func (in *thread) emit(r *round, reason model.Reason, quiet bool, changes []model.Alert) {
	head := model.Notification{Incident: in.ID, At: r.now, Since: in.Since, Title: in.PeakTitle, Objects: in.Peak}
	if reason != model.ReasonResolved {
		head.Title, head.Objects = Title(slices.Collect(maps.Values(in.Members)), in.Objects), in.Objects
	}
	if !quiet {
		in.ToldAt, in.ToldObjects, in.Joined = r.now, in.Objects, 0
	}
	parts := split(representativesFirst(changes))
	if len(parts) > 1 {
		head.Headcounts = in.headcounts()
	}
	main := 0
	if reason == model.ReasonResolved {
		slices.Reverse(parts)
		main = len(parts) - 1
	}
	for i, p := range parts {
		n := head
		n.Reason, n.Quiet, n.Changed = reason, quiet || i != main, len(p.alerts)
		if i != main && !in.Past {
			n.Reason = model.ReasonUpdated
		}
		if i == main && !in.Past {
			for j, a := range in.context(r, changes) {
				if quiet && j == quietContext || !p.add(*a, len(changes)+j) {
					break
				}
			}
		}
		n.Alerts, n.Operator = p.alerts, p.alerts[0].Operator
		if !in.Past {
			n.Omitted = len(in.Members) - countFiring(p.alerts)
		}
		in.Sent++
		n.ID = digest(in.ID, strconv.Itoa(in.Sent), strconv.FormatInt(r.now.UnixNano(), 10), string(n.Reason), p.alerts[0].ID)
		r.out = append(r.out, n)
	}
}

// context returns the members that are firing and unchanged, the newest first.
func (in *thread) context(r *round, changes []model.Alert) []*model.Alert {
	changed := make(map[string]bool, len(changes))
	for _, a := range changes {
		changed[a.ID] = true
	}
	var rest []*model.Alert
	for id := range in.Members {
		if a, firing := r.firing(id); firing && !changed[id] {
			rest = append(rest, a)
		}
	}
	slices.SortFunc(rest, func(a, b *model.Alert) int { return byFiring(*b, *a) })
	return rest
}

// headcounts returns nothing if they would be too large.
func (in *thread) headcounts() (all []model.Headcount) {
	index := map[model.Headcount]int{}
	for _, alerts := range perObject(slices.SortedFunc(maps.Values(in.Members), byTelling)) {
		lead := alerts[0]
		key := model.Headcount{Namespace: lead.Object.Namespace, Rule: lead.Rule, Detector: lead.Detector, Severity: lead.Severity}
		if _, seen := index[key]; !seen {
			index[key], all = len(all), append(all, key)
		}
		all[index[key]].Objects++
	}
	if encoded, err := json.Marshal(all); err != nil || len(encoded) > headcountsBytes {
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

// representativesFirst orders alerts so that the first part shows every rule.
func representativesFirst(alerts []model.Alert) []model.Alert {
	var first, rest []model.Alert
	for _, a := range slices.SortedFunc(slices.Values(alerts), byTelling) {
		if len(first) == 0 || first[len(first)-1].Rule != a.Rule {
			first = append(first, a)
		} else {
			rest = append(rest, a)
		}
	}
	return append(first, rest...)
}

// part is the alerts of one notification.
type part struct {
	alerts []model.Alert
	bytes  int
}

// split returns at least one part.
func split(alerts []model.Alert) []*part {
	parts := []*part{{}}
	for i, a := range alerts {
		for !parts[len(parts)-1].add(a, i) {
			parts = append(parts, &part{})
		}
	}
	return parts
}

// add trims an alert for its position in the telling, and reports whether it fits. The first always does.
func (p *part) add(a model.Alert, position int) bool {
	if position >= fullAlerts {
		a.Evidence.Lines, a.Evidence.History = nil, nil
	}
	encoded, err := json.Marshal(a)
	if err != nil || len(encoded) > alertBytes {
		a, encoded = outline(a), make([]byte, alertBytes)
	}
	if len(p.alerts) > 0 && p.bytes+len(encoded) >= partBytes {
		return false
	}
	p.alerts, p.bytes = append(p.alerts, a), p.bytes+len(encoded)+1
	return true
}

// outline keeps of an alert what says which it is. Whatever the alert held, that is under alertBytes.
func outline(a model.Alert) model.Alert {
	a.Targets, a.Rivals, a.NextStep = nil, nil, ""
	a.Evidence = model.Evidence{Unit: a.Evidence.Unit, Field: a.Evidence.Field, ErrorKey: a.Evidence.ErrorKey}
	for _, s := range []*string{
		&a.Rule, &a.Cluster, &a.Operator, &a.Controller, &a.Object.Kind, &a.Object.Namespace, &a.Object.Name,
		&a.Summary, &a.Evidence.Unit, &a.Evidence.Field,
	} {
		*s = text.Cut(*s, maxNameBytes)
	}
	return a
}
