package source

import (
	"cmp"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxAhead is how far a line's time may run ahead of its envelope's.
	maxAhead = int64(5 * time.Minute)
	// maxZone is the largest offset of a time zone.
	maxZone = int64(14 * time.Hour)
	// zoneSlack is how far an envelope may be from a line's time, once the zone is allowed for.
	zoneSlack = 2 * time.Second
)

// times gives lines their time, where the year, the zone or all of it is missing. Its times are Unix nanoseconds.
type times struct {
	// last is the previous line's time, and dated that of the latest line that had a year.
	last, dated int64
	// zone is what to add to a time that has no zone. zoneKnown is set once envelopes have shown it.
	zone      int64
	zoneKnown bool
}

func (t *times) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "last", &t.last)
	snapshot.Int(f, "dated", &t.dated)
	snapshot.Int(f, "zone", &t.zone)
	snapshot.Bool(f, "zone_known", &t.zoneKnown)
}

func (t *times) resolve(lines []model.Observation, d Delivery, continues bool) {
	t.findZone(lines)
	if t.dated == 0 {
		t.dated = cmp.Or(FirstDated(lines), d.Dated)
	}
	for i := range lines {
		line := &lines[i]
		line.Time = t.timeOf(line, d.Now.UnixNano(), continues || i > 0)
		if line.Time != 0 {
			t.last = line.Time
		} else if d.Live {
			line.Time = d.Now.UnixNano()
		}
	}
}

// FirstDated returns the first time among observations that has a year, or 0.
func FirstDated(lines []model.Observation) int64 {
	for i := range lines {
		if stamp := lines[i].Stamp; stamp.Nanos != 0 && !stamp.NoYear {
			return stamp.Nanos
		}
	}
	return 0
}

// timeOf returns a line's time, or 0. follows is set if the line comes straight after the previous one.
func (t *times) timeOf(line *model.Observation, now int64, follows bool) int64 {
	at, envelope := line.Stamp.Nanos, line.Envelope
	if envelope > now+maxZone {
		envelope = 0
	}
	if at != 0 && line.Stamp.NoYear {
		at = t.withYear(at, envelope, now)
	}
	if at != 0 && line.Stamp.NoZone {
		t.zone += t.clockChange(at+t.zone, envelope, follows)
		at += t.zone
	}
	switch {
	case envelope != 0 && (at == 0 || at > envelope+maxAhead):
		return envelope
	case at == 0, at > now+maxZone && t.last != 0 && at > t.last+maxZone:
		return t.last
	case !line.Stamp.NoYear:
		t.dated = at
	}
	return at
}

// clockChange returns the hour by which a zone has just changed for daylight saving, or 0.
func (t *times) clockChange(at, envelope int64, follows bool) int64 {
	const hour, nearTheHour = int64(time.Hour), int64(10 * time.Minute)
	if envelope != 0 && t.zoneKnown {
		if gap := time.Duration(envelope - at); (gap.Abs() - time.Hour).Abs() <= zoneSlack {
			return int64(gap.Round(time.Hour))
		}
		return 0
	}
	// In autumn, the log goes from the end of an hour back to the start of the same one.
	if follows && t.last/hour == at/hour && t.last%hour >= hour-nearTheHour && at%hour < nearTheHour {
		return hour
	}
	return 0
}

// withYear moves a time into the year that brings it nearest to the lines around it.
func (t *times) withYear(at, envelope, now int64) int64 {
	const halfYear = int64(183 * 24 * time.Hour)
	near := t.last
	switch {
	case t.dated != 0 && (near == 0 || max(near-t.dated, t.dated-near) > halfYear):
		near = t.dated
	case near == 0 && envelope != 0:
		near = envelope
	}
	spelt := time.Unix(0, at).UTC()
	year := time.Unix(0, cmp.Or(near, now+maxZone)).UTC().Year()
	in := func(year int) int64 { return spelt.AddDate(year-model.StampYear, 0, 0).UnixNano() }
	at = in(year)
	switch {
	case near == 0 && at <= now+maxZone: // with nothing to go by, the latest year that is not the future
		return at
	case near == 0, at > near+halfYear:
		return in(year - 1)
	case at < near-halfYear:
		return in(year + 1)
	}
	return at
}

// findZone adopts an offset by which all times without a zone differ from their envelopes.
func (t *times) findZone(lines []model.Observation) {
	const step = 15 * time.Minute
	zone, found := time.Duration(0), false
	for i := range lines {
		line := &lines[i]
		if !line.Stamp.NoZone || line.Envelope == 0 {
			continue
		}
		at := line.Stamp.Nanos
		if line.Stamp.NoYear {
			at = new(times).withYear(at, line.Envelope, 0)
		}
		gap := time.Duration(line.Envelope - at)
		offset := gap.Round(step)
		agrees := (gap-offset).Abs() <= zoneSlack && int64(offset.Abs()) <= maxZone
		// Later lines may differ by an hour, after the clocks have changed.
		if !agrees || found && offset != zone && (offset-zone).Abs() != time.Hour {
			return
		}
		if !found {
			zone, found = offset, true
		}
	}
	if found {
		t.zone, t.zoneKnown = int64(zone), true
	}
}
