package correlator

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
)

const (
	// MaxSilences bounds the active silences.
	MaxSilences = 1000
	// An expired silence is listed for this long, and no more than this many.
	expiredSilenceRetention = 7 * 24 * time.Hour
	maxExpiredSilences      = 200
)

// addSilence lists a silence that is over the limit as one that has expired at once.
func (c *Correlator) addSilence(s model.Silence, now time.Time) {
	if _, repeated := c.silences[s.ID]; repeated {
		return
	}
	if len(c.silences) >= MaxSilences && len(c.activeSilences()) >= MaxSilences {
		s.Status, s.ExpiresAt = model.SilenceExpired, now
	}
	c.silences[s.ID] = s
	c.cachedPlan, c.tickWanted = nil, true
}

func (c *Correlator) expireSilence(id string, at time.Time) {
	if s, known := c.silences[id]; known && s.Status == model.SilenceActive {
		s.Status, s.ExpiresAt = model.SilenceExpired, at
		c.silences[id] = s
		c.cachedPlan, c.tickWanted = nil, true
	}
}

// expireSilences ends those whose time has come, and forgets the oldest that have ended.
func (c *Correlator) expireSilences(now time.Time) {
	var expired []model.Silence
	for id, s := range c.silences {
		if !now.Before(s.ExpiresAt) {
			c.expireSilence(id, s.ExpiresAt)
		}
		if s = c.silences[id]; s.Status == model.SilenceExpired {
			expired = append(expired, s)
		}
	}
	slices.SortFunc(expired, func(a, b model.Silence) int { return cmp.Or(b.ExpiresAt.Compare(a.ExpiresAt), cmp.Compare(a.ID, b.ID)) })
	for i, s := range expired {
		if i >= maxExpiredSilences || now.Sub(s.ExpiresAt) > expiredSilenceRetention {
			delete(c.silences, s.ID)
		}
	}
}

// untilSilenceChanges is the time from the latest tick until a silence expires or is forgotten, or zero if there is none.
func (c *Correlator) untilSilenceChanges() (wait time.Duration) {
	for _, s := range c.silences {
		at := s.ExpiresAt
		if s.Status == model.SilenceExpired {
			at = at.Add(expiredSilenceRetention)
		}
		if until := max(at.Sub(c.ticked), time.Second); wait == 0 || until < wait {
			wait = until
		}
	}
	return wait
}

// activeSilences returns them in order of id.
func (c *Correlator) activeSilences() []model.Silence {
	active := slices.DeleteFunc(slices.Collect(maps.Values(c.silences)), func(s model.Silence) bool { return s.Status != model.SilenceActive })
	slices.SortFunc(active, func(a, b model.Silence) int { return cmp.Compare(a.ID, b.ID) })
	return active
}

// listSilences returns them all, each with the number of firing alerts that it covers.
func (c *Correlator) listSilences() []model.Silence {
	covered := map[string]int{}
	for id, n := range c.plan() {
		for _, silence := range n.silencedBy {
			if _, firing := c.firing[id]; firing {
				covered[silence]++
			}
		}
	}
	list := slices.Collect(maps.Values(c.silences))
	for i := range list {
		list[i].Alerts = covered[list[i].ID]
	}
	slices.SortFunc(list, func(a, b model.Silence) int {
		// "active" sorts before "expired".
		return cmp.Or(cmp.Compare(a.Status, b.Status), b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return list
}

// markSilenced sets silencedBy in nodes that have been linked and grouped.
func markSilenced(nodes []*node, silences []model.Silence) {
	if len(silences) == 0 {
		return
	}
	var index objectIndex[*node]
	for _, n := range nodes {
		index.add(n.Cluster, subjectOf(n.Alert, n.Operator), n)
	}
	for _, s := range silences {
		faults := faultsOn(s.Objects, &index)
		for _, n := range nodes {
			inScope := s.Match.Incident == "" || s.Match.Incident == n.incident || faults[n.root()]
			if inScope && n.matches(s.Match) {
				n.silencedBy = append(n.silencedBy, s.ID)
			}
		}
	}
}

// faultsOn returns the roots of the faults that have an alert on one of the objects.
// The rest of such a fault is the object's other symptoms, and its children's.
func faultsOn(objects []model.SilencedObject, index *objectIndex[*node]) map[*node]bool {
	roots := map[*node]bool{}
	for _, o := range objects {
		subject := subjectOf(&model.Alert{Object: o.Object}, o.Operator)
		for n := range index.named(o.Cluster, subject) {
			// Another operator's object of that name is the same one only if both are fully known.
			sure := n.Operator == o.Operator || n.operator == o.Operator || knownParts(n.Object) == 2 && knownParts(o.Object) == 2
			if sure && subject.MayBe(subjectOf(n.Alert, n.Operator)) {
				roots[n.root()] = true
			}
		}
	}
	return roots
}

// matches reports whether an alert fits the patterns of a silence. Its
// operator goes by the workload's name too, so that its Events are covered.
func (n *node) matches(m model.SilenceMatch) bool {
	o := n.Object
	switch {
	case !matchesPattern(m.Name, o.Name), !matchesPattern(m.Cluster, n.Cluster), !matchesPattern(m.Namespace, NamespaceOf(n.Alert)), !matchesPattern(m.Rule, n.Rule, n.Detector):
		return false
	case !matchesPattern(m.Kind, o.Kind, o.Resource, model.Plural(o.Kind)) && model.Plural(m.Kind) != o.Resource:
		return false
	}
	return m.Operator == "" || pattern.MatchOperator(m.Operator, n.Operator) || pattern.MatchOperator(m.Operator, n.operator)
}

// matchesPattern reports whether a pattern is unset, or matches one of a value's spellings.
func matchesPattern(selector string, spellings ...string) bool {
	return selector == "" || slices.ContainsFunc(spellings, func(s string) bool { return pattern.Match(selector, s) })
}

// NamespaceOf returns the namespace of an alert's object or, if it has no object, of its operator.
func NamespaceOf(a *model.Alert) string {
	if own, _, found := strings.Cut(model.TrimCluster(a.Cluster, a.Operator), "/"); found && a.Object.Name == "" {
		return own
	}
	return a.Object.Namespace
}

// requeueUnsilenced makes arrivals of the members that no silence covers any more, so
// that they are told. One that its partition does not show now waits for a later tick.
func (c *Correlator) requeueUnsilenced(now time.Time, lookup Lookup) {
	plan := c.plan()
	for id, m := range c.members {
		if !m.silenced() || len(plan[id].silencedBy) > 0 || m.incident.past || c.arrived[id] != nil || c.ended[id] != nil {
			continue
		}
		if current := lookup()[id]; current != nil && current.Status == model.Firing && !current.Advice {
			a, _ := trim(*current, len(c.arrived))
			enqueue(c.arrived, a, now)
			c.cachedPlan = nil
		}
	}
}

// applySilences marks the members that a silence has come to cover, and says so to the sinks.
func (in *incident) applySilences(t *tick) {
	var silenced []*model.Alert
	for id, m := range in.members {
		by := t.plan[id].silencedBy
		if len(by) == 0 {
			continue
		}
		if !m.silenced() {
			silenced = append(silenced, &m.Alert)
		}
		m.SilencedBy = by
	}
	if len(silenced) == 0 || in.past {
		return
	}
	whole := len(in.unsilenced()) == 0
	if !whole {
		// What is silenced has not recovered, so no follow-up may count it as that.
		in.summary = summarize(in.unsilenced(), Scope{})
		in.notified.scope.Objects = min(in.notified.scope.Objects, in.summary.Objects)
	}
	first := slices.MinFunc(silenced, byPriority)
	silence := t.silences[first.SilencedBy[0]]
	silence.Objects = nil
	in.notify(t, model.Notification{Reason: model.ReasonSilenced, Quiet: !whole, Silence: &silence}, silenced)
}
