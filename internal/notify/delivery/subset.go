package delivery

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// maxSubsetAlerts bounds the alerts that a subset follows, so that it fits one stored value.
const maxSubsetAlerts = 10000

// subsetKeyPrefix, followed by an incident's id, is the key of its subset in the sink's store.
const subsetKeyPrefix = "share."

// subset is the part of an open incident that a sink's matchers take. That part
// has a start and an end of its own: a team hears "opened" when its first
// object fails and "resolved" when its last recovers, whatever the others do.
// It is stored as it is, so a field may be added but not renamed.
type subset struct {
	// Firing holds the subset's alerts by id.
	Firing map[string]subsetAlert `json:"firing"`
	// Partial is set once the incident has had an alert that the sink does not take.
	Partial bool `json:"partial,omitempty"`
	// Unsent is set while the subset has changed only quietly.
	Unsent   bool      `json:"untold,omitempty"`
	Since    time.Time `json:"since"`
	Severity string    `json:"severity,omitempty"`
	// Peak is how the subset was headed when it had the most objects.
	Peak heading `json:"peak"`
}

// heading is the title and counts at the top of a notification.
type heading struct {
	Title     string `json:"title"`
	Operator  string `json:"operator"`
	Objects   int    `json:"objects"`
	Operators int    `json:"operators"`
	Clusters  int    `json:"clusters"`
}

// applyTo gives a notification this heading.
func (h heading) applyTo(n *model.Notification) {
	n.Title, n.Objects, n.Operators, n.Clusters = h.Title, h.Objects, h.Operators, h.Clusters
	n.Operator = cmp.Or(h.Operator, n.Operator)
}

// subsetAlert holds hashes of what an alert is counted by. Zero means that a part is unknown, or is not counted.
type subsetAlert struct {
	Path     uint64 `json:"p"`
	Kind     uint32 `json:"k,omitempty"`
	Operator uint32 `json:"o,omitempty"`
	Cluster  uint32 `json:"c,omitempty"`
	// Silenced alerts are followed to their end, but not counted.
	Silenced bool `json:"s,omitempty"`
}

func subsetAlertOf(a *model.Alert) subsetAlert {
	hash := func(s string) uint32 {
		if s == "" {
			return 0
		}
		return uint32(xxhash.Sum64String(s))
	}
	s := subsetAlert{Path: xxhash.Sum64String(a.Object.Namespace + "/" + a.Object.Name), Kind: hash(a.Object.Resource), Cluster: hash(a.Cluster)}
	s.Silenced = len(a.SilencedBy) > 0
	if a.Object.Name == "" {
		s.Path = xxhash.Sum64String(a.Operator)
	}
	if s.Kind == 0 {
		s.Kind = hash(model.Plural(a.Object.Kind))
	}
	if !correlator.FromEvents(a) {
		s.Operator = hash(model.OperatorInCluster(a))
	}
	return s
}

// readV1 reads a subset of format 1, where an incident had one operator and an object no kind.
func (s *subset) readV1(value json.RawMessage) error {
	var old struct {
		Firing    map[string]uint64 `json:"firing"`
		Partial   bool              `json:"partial"`
		Untold    bool              `json:"untold"`
		Since     time.Time         `json:"since"`
		Peak      int               `json:"peak"`
		PeakTitle string            `json:"peak_title"`
	}
	if err := json.Unmarshal(value, &old); err != nil {
		return err
	}
	*s = subset{Firing: map[string]subsetAlert{}, Partial: old.Partial, Unsent: old.Untold, Since: old.Since}
	s.Peak = heading{Title: old.PeakTitle, Objects: old.Peak, Operators: 1}
	for id, path := range old.Firing {
		s.Firing[id] = subsetAlert{Path: path}
	}
	return nil
}

// filter returns n as the sink is to see it, which may be with no alerts, and
// brings the subset up to date. Once Firing is empty, the subset is over.
func (s *subset) filter(whole model.Notification, matches func(model.Alert) bool) model.Notification {
	n, opening := whole, len(s.Firing) == 0
	n.Alerts, n.Changed = nil, 0
	for i, a := range whole.Alerts {
		if _, followed := s.Firing[a.ID]; followed || matches(a) {
			n.Alerts = append(n.Alerts, a)
			if i < whole.Changed {
				n.Changed++
			}
		}
	}
	if n.Reason == model.ReasonSilenced {
		return s.silence(n)
	}
	announced, all := countMatching(whole.Headcounts, matches)
	joinedLate := opening && n.Reason != model.ReasonOpened && n.Reason != model.ReasonPast
	s.Partial = s.Partial || len(n.Alerts) < len(whole.Alerts) || joinedLate || !all
	if len(n.Alerts) > 0 {
		n = s.rewrite(n, announced, opening)
	}
	if whole.Status() == model.Resolved {
		s.Firing = nil
	}
	return n
}

// silence marks n's alerts as silenced. People hear of it once the whole subset is.
func (s *subset) silence(n model.Notification) model.Notification {
	n.Alerts = slices.DeleteFunc(n.Alerts, func(a model.Alert) bool {
		_, followed := s.Firing[a.ID]
		return !followed
	})
	n.Changed = len(n.Alerts)
	s.apply(n)
	if s.Partial {
		n.Quiet = s.countUnsilenced() > 0
		s.Peak.applyTo(&n)
	}
	return n
}

func (s *subset) countUnsilenced() (count int) {
	for _, a := range s.Firing {
		if !a.Silenced {
			count++
		}
	}
	return count
}

// rewrite applies n's alerts and, if the subset is partial, makes n speak of the
// subset and not of the whole incident. Announced is what n's headcounts announce.
func (s *subset) rewrite(n model.Notification, announced correlator.Scope, opening bool) model.Notification {
	listed := s.apply(n)
	known := s.scope()
	known = correlator.Scope{
		Objects: max(known.Objects, announced.Objects), Operators: max(known.Operators, announced.Operators), Clusters: max(known.Clusters, announced.Clusters),
	}
	about := listed
	if len(listed) == 0 {
		about = n.Alerts
	}
	summary := correlator.Summarize(about, known)
	current := heading{Title: summary.Title, Operator: summary.Operator, Objects: summary.Objects, Operators: summary.Operators, Clusters: summary.Clusters}
	if current.Objects >= s.Peak.Objects && len(listed) > 0 {
		s.Peak = current
	}
	severity := model.WorstSeverity(about)
	worse := s.Severity != "" && severity.Rank() > model.Severity(s.Severity).Rank()
	lowered := slices.ContainsFunc(n.Changes(), func(a model.Alert) bool { return a.PreviousSeverity.Rank() > a.Severity.Rank() })
	if s.Severity == "" || worse || lowered {
		s.Severity = string(severity)
	}
	if !s.Partial {
		return n
	}

	n.Escalated = worse && severity == model.Critical && len(listed) > 0 && n.Reason != model.ReasonPast
	switch {
	case n.Reason == model.ReasonPast:
	case opening && len(s.Firing) == 0: // the end of alerts whose start this sink did not follow
	case opening:
		n.Reason, n.Quiet = model.ReasonOpened, false
	case len(s.Firing) == 0:
		// The subset's last alert has resolved. That is quiet only if the end of the whole incident is.
		n.Quiet = n.Quiet && n.Reason == model.ReasonResolved
		n.Reason, current = model.ReasonResolved, s.Peak
	case worse:
		n.Quiet = false
	case n.Reason == model.ReasonUpdated && n.Changed == 0 && !s.Unsent:
		// A follow-up for the whole incident, in which nothing of this subset has changed.
		n.Quiet = true
	}
	s.Unsent = n.Quiet && (s.Unsent || n.Changed > 0)
	current.applyTo(&n)
	if !s.Since.IsZero() {
		n.Since = s.Since
	}
	n.Omitted = max(s.countUnsilenced()-len(listed), 0)
	return n
}

// apply adds n's alerts to the subset or takes them out, and returns those that stay.
func (s *subset) apply(n model.Notification) (listed []model.Alert) {
	if s.Firing == nil {
		s.Firing = map[string]subsetAlert{}
	}
	for _, a := range n.Alerts {
		if a.Status == model.Resolved && n.Reason != model.ReasonPast {
			delete(s.Firing, a.ID)
			continue
		}
		listed = append(listed, a)
		if len(s.Firing) < maxSubsetAlerts {
			s.Firing[a.ID] = subsetAlertOf(&a)
		}
		if s.Since.IsZero() || a.StartedAt.Before(s.Since) {
			s.Since = a.StartedAt
		}
	}
	return listed
}

// scope counts the subset. Objects of one name count once for each known kind.
func (s *subset) scope() correlator.Scope {
	kinds := map[subsetAlert]map[uint32]bool{}
	operators, clusters := map[uint32]bool{}, map[uint32]bool{}
	for _, a := range s.Firing {
		if a.Silenced {
			continue
		}
		name := subsetAlert{Path: a.Path, Cluster: a.Cluster}
		if kinds[name] == nil {
			kinds[name] = map[uint32]bool{}
		}
		kinds[name][a.Kind], operators[a.Operator], clusters[a.Cluster] = true, true, true
	}
	scope := correlator.Scope{Operators: countKnown(operators), Clusters: countKnown(clusters)}
	for _, ofName := range kinds {
		scope.Objects += max(countKnown(ofName), 1)
	}
	return scope
}

func countKnown[T comparable](set map[T]bool) int {
	var unknown T
	delete(set, unknown)
	return len(set)
}

// countMatching counts what a sink takes of a split change, its coming parts included, and reports whether that is all of it.
func countMatching(headcounts []model.Headcount, matches func(model.Alert) bool) (scope correlator.Scope, all bool) {
	operators, clusters, all := map[string]bool{}, map[string]bool{}, true
	for _, h := range headcounts {
		like := model.Alert{Cluster: h.Cluster, Operator: h.Operator, Rule: h.Rule, Detector: h.Detector, Severity: h.Severity}
		if h.Namespace != "" {
			like.Object = model.Object{Namespace: h.Namespace, Name: "any"}
		}
		if !matches(like) {
			all = false
			continue
		}
		scope.Objects += h.Objects
		clusters[h.Cluster] = true
		if !correlator.FromEvents(&like) {
			operators[model.OperatorInCluster(&like)] = true
		}
	}
	scope.Operators, scope.Clusters = countKnown(operators), countKnown(clusters)
	return scope, all
}
