// Package source turns the records of one container into observations.
package source

import (
	"cmp"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// ownerReach is how long after a line that names its owner the lines that
	// name none are taken to be about it too; blameReach is the same for a line
	// that fails, or that mentions a child.
	ownerReach = int64(10 * time.Second)
	blameReach = int64(2 * time.Second)
	// asideReach is the same for a line that names another owner, but not firmly.
	asideReach = int64(time.Second)
	// mostAhead is how far a line's time may run ahead of its envelope's, or of the present.
	mostAhead = int64(5 * time.Minute)
	// mostZone is the largest offset of a time zone.
	mostZone = int64(14 * time.Hour)
)

// Stream is what the earlier lines of one process tell about the next. Its
// fields are exported so that it can be stored. Times are Unix nanoseconds.
type Stream struct {
	// Last is the previous line's time, and Dated that of the latest line that had a year.
	Last, Dated int64
	// Zone is what to add to a time that has no zone.
	Zone int64

	Owner           model.Object
	OwnerController string
	OwnerPass       string
	OwnerAt         int64
	OwnerFirm       bool
}

// Resolve gives each event its time, and an owner where an earlier line named
// one. now is the present. If live, it is also the time of a stream whose lines have none.
func (s *Stream) Resolve(events []model.Observation, now time.Time, live bool) {
	s.findZone(events)
	for i := range events {
		e := &events[i]
		if s.Dated == 0 && e.Stamp.NoYear && i == 0 {
			s.Dated = FirstDated(events)
		}
		if e.Time = s.timeOf(e, now.UnixNano()); e.Time != 0 {
			s.Last = e.Time
		} else if live {
			e.Time = now.UnixNano()
		}
		s.attribute(e)
		claimEarlierFailures(events[:i+1])
	}
	s.Owner = model.Object{Kind: strings.Clone(s.Owner.Kind), Namespace: strings.Clone(s.Owner.Namespace), Name: strings.Clone(s.Owner.Name)}
	s.OwnerController, s.OwnerPass = strings.Clone(s.OwnerController), strings.Clone(s.OwnerPass)
}

// FirstDated returns the first time among events that has a year, or 0.
func FirstDated(events []model.Observation) int64 {
	for i := range events {
		if stamp := events[i].Stamp; stamp.Nanos != 0 && !stamp.NoYear {
			return stamp.Nanos
		}
	}
	return 0
}

func (s *Stream) timeOf(e *model.Observation, now int64) int64 {
	at := e.Stamp.Nanos
	if at != 0 && e.Stamp.NoYear {
		at = s.withYear(at, e.Envelope, now)
	}
	if e.Stamp.NoZone {
		at += s.Zone
	}
	envelope := e.Envelope
	if envelope > now+mostZone {
		envelope = 0
	}
	switch {
	case envelope != 0 && (at == 0 || at > envelope+mostAhead):
		return envelope
	case at == 0, at > now+mostZone && s.Last != 0 && at > s.Last+mostZone:
		return s.Last
	case !e.Stamp.NoYear:
		s.Dated = at
	}
	return at
}

// withYear moves a time into the year that brings it nearest to the lines around it.
func (s *Stream) withYear(at, envelope, now int64) int64 {
	const halfYear = int64(183 * 24 * time.Hour)
	near := s.Last
	switch {
	case s.Dated != 0 && (near == 0 || max(near-s.Dated, s.Dated-near) > halfYear):
		near = s.Dated
	case near == 0 && envelope != 0:
		near = envelope
	}
	spelt := time.Unix(0, at).UTC()
	year := time.Unix(0, cmp.Or(near, now+mostZone)).UTC().Year()
	in := func(year int) int64 { return spelt.AddDate(year-model.StampYear, 0, 0).UnixNano() }
	switch at = in(year); {
	case near == 0 && at <= now+mostZone: // with nothing to go by, the latest year that is not the future
		return at
	case near == 0, at > near+halfYear:
		return in(year - 1)
	case at < near-halfYear:
		return in(year + 1)
	}
	return at
}

// findZone adopts an offset by which all times without a zone differ from their envelopes.
func (s *Stream) findZone(events []model.Observation) {
	const step, slack = 15 * time.Minute, 2 * time.Second
	zone, found := time.Duration(0), false
	for i := range events {
		e := &events[i]
		if !e.Stamp.NoZone || e.Envelope == 0 {
			continue
		}
		at := e.Stamp.Nanos
		if e.Stamp.NoYear {
			at = (&Stream{}).withYear(at, e.Envelope, 0)
		}
		gap := time.Duration(e.Envelope - at)
		offset := gap.Round(step)
		if (gap-offset).Abs() > slack || int64(offset.Abs()) > mostZone || found && offset != zone {
			return
		}
		zone, found = offset, true
	}
	if found {
		s.Zone = int64(zone)
	}
}

// attribute ties a line to the owner of the lines before it, where it names no owner itself.
func (s *Stream) attribute(e *model.Observation) {
	// An object that is named in passing, in the midst of another's pass, may be one that all passes use.
	if e.ObjectFrom == model.FromOwner && !e.OwnerCertain && !e.IsEvent && e.Failure == "" && s.OwnerFirm && e.Object.Name != s.Owner.Name &&
		e.Time-s.OwnerAt <= asideReach && s.OwnerAt <= e.Time && sameController(e.Controller, s.OwnerController) {
		e.ObjectFrom = model.FromMention
	}
	// An Event is logged some time after it was recorded, so it says less about the next line than a pass under way does.
	if e.ObjectFrom == model.FromOwner && (!e.IsEvent || e.Time-s.OwnerAt > ownerReach) {
		s.OwnerFirm = e.OwnerCertain || s.OwnerFirm && e.Object.Name == s.Owner.Name
		s.Owner, s.OwnerController, s.OwnerPass, s.OwnerAt = e.Object, e.Controller, e.ReconcileID, e.Time
	}
	if e.ObjectFrom == model.FromOwner || e.Background || s.Owner.Name == "" {
		return
	}
	reach := ownerReach
	if e.Failure != "" || e.ObjectFrom == model.FromMention {
		reach = blameReach
	}
	samePass := e.ReconcileID != "" && e.ReconcileID == s.OwnerPass
	if !samePass && (e.ReconcileID != "" || e.Time-s.OwnerAt > reach || s.OwnerAt-e.Time > blameReach) {
		return
	}
	if !samePass && !sameController(e.Controller, s.OwnerController) {
		return
	}
	if e.ObjectFrom == model.FromMention && e.Object.Name == s.Owner.Name && e.Object.Kind == "" {
		return
	}
	if e.ObjectFrom == model.FromMention {
		related := strings.Contains(e.Object.Name, s.Owner.Name)
		if !samePass && !related && (e.Failure != "" || e.Mark != "" && e.Object.Namespace != "" && e.Object.Namespace != s.Owner.Namespace) {
			return
		}
		if e.Mark != "" {
			e.Mark, e.Action, e.Target = "", model.ActionEnsure, e.Object
		}
	}
	e.Object, e.ObjectFrom, e.ClusterScoped = s.Owner, model.FromContext, false
	if e.Controller == "" {
		e.Controller = s.OwnerController
	}
}

// sameController reports whether two names could be one controller's, as widget.crud and Widget are.
func sameController(a, b string) bool {
	if a == b || a == "" || b == "" {
		return true
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	return strings.Contains(a, b) || strings.Contains(b, a)
}

// claimEarlierFailures gives an owner that has just failed the lines before that
// reported the same failure under a child's name, or under none.
func claimEarlierFailures(events []model.Observation) {
	const reach = 4
	e := &events[len(events)-1]
	if e.Failure == "" || e.ObjectFrom != model.FromOwner {
		return
	}
	for i := max(0, len(events)-1-reach); i < len(events)-1; i++ {
		before := &events[i]
		if before.Failure == e.Failure && before.ObjectFrom != model.FromOwner && !before.Background && e.Time-before.Time <= asideReach &&
			(strings.Contains(e.Error, before.Error) || before.ObjectFrom == model.FromMention && strings.Contains(e.Error, before.Object.Name)) {
			before.Object, before.ObjectFrom, before.ClusterScoped = e.Object, model.FromContext, e.ClusterScoped
		}
	}
}
