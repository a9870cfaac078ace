package delivery

import (
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// maxShareAlerts bounds the alerts that a share follows, so that it fits one stored value.
const maxShareAlerts = 10000

// share is the part of an open incident that a sink's matchers take. That part
// has a start and an end of its own: a team hears "opened" when its first
// object fails and "resolved" when its last recovers, whatever the others do.
type share struct {
	// Firing maps each alert's id to a hash of its object.
	Firing map[string]uint64 `json:"firing"`
	// Partial is set once the incident has had an alert that the sink does not take.
	Partial bool `json:"partial,omitempty"`
	// Untold is set while the share has changed only quietly.
	Untold    bool      `json:"untold,omitempty"`
	Since     time.Time `json:"since"`
	Peak      int       `json:"peak"`
	PeakTitle string    `json:"peak_title"`
}

// narrow returns n as the sink is to see it, which may be with no alerts, and
// brings the share up to date. Once Firing is empty, the share is over.
func (s *share) narrow(n model.Notification, m Match) model.Notification {
	whole, opening := n, len(s.Firing) == 0
	n.Alerts, n.Changed = nil, 0
	for i, a := range whole.Alerts {
		if _, followed := s.Firing[a.ID]; followed || m.takes(a) {
			n.Alerts = append(n.Alerts, a)
			if i < whole.Changed {
				n.Changed++
			}
		}
	}
	s.Partial = s.Partial || len(n.Alerts) < len(whole.Alerts) || opening && n.Reason != model.ReasonOpened && n.Reason != model.ReasonPast
	if len(n.Alerts) > 0 {
		s.Partial = s.Partial || headcount(n, m) < headcount(n, Match{})
		objects, omitted := s.follow(n, m)
		if s.Partial {
			n.Objects, n.Omitted = objects, omitted
			n = s.retell(n, opening)
		}
	}
	if whole.Status() == model.Resolved {
		s.Firing = nil
	}
	return n
}

// follow applies n's alerts, and counts the share's objects and the firing alerts that n lacks.
func (s *share) follow(n model.Notification, m Match) (objects, omitted int) {
	if s.Firing == nil {
		s.Firing = map[string]uint64{}
	}
	listed := 0
	for _, a := range n.Alerts {
		if a.Status == model.Resolved && n.Reason != model.ReasonPast {
			delete(s.Firing, a.ID)
			continue
		}
		listed++
		if len(s.Firing) < maxShareAlerts {
			s.Firing[a.ID] = xxhash.Sum64String(notify.ObjectKey(a))
		}
		if s.Since.IsZero() || a.StartedAt.Before(s.Since) {
			s.Since = a.StartedAt
		}
	}
	objects = max(len(slices.Compact(slices.Sorted(maps.Values(s.Firing)))), headcount(n, m))
	if objects >= s.Peak && listed > 0 {
		s.Peak, s.PeakTitle = objects, notify.Title(n.Alerts, objects)
	}
	return objects, max(len(s.Firing)-listed, 0)
}

// headcount counts the matching objects of a split change, those in its coming parts included.
func headcount(n model.Notification, m Match) (objects int) {
	for _, t := range n.Headcounts {
		like := n.Alerts[0]
		like.Object.Namespace, like.Rule, like.Detector, like.Severity = t.Namespace, t.Rule, t.Detector, t.Severity
		if m.takes(like) {
			objects += t.Objects
		}
	}
	return objects
}

// retell makes n speak of the share, and not of the whole incident.
func (s *share) retell(n model.Notification, opening bool) model.Notification {
	n.Title = notify.Title(n.Alerts, n.Objects)
	if !s.Since.IsZero() {
		n.Since = s.Since
	}
	switch {
	case n.Reason == model.ReasonPast:
	case opening && len(s.Firing) == 0: // the end of alerts whose start this sink did not follow
	case opening:
		n.Reason, n.Quiet = model.ReasonOpened, false
	case len(s.Firing) == 0:
		n.Reason, n.Quiet, n.Title, n.Objects = model.ReasonResolved, false, s.PeakTitle, s.Peak
	case n.Reason == model.ReasonUpdated && n.Changed == 0 && !s.Untold:
		n.Quiet = true
	}
	s.Untold = n.Quiet && (s.Untold || n.Changed > 0)
	return n
}
