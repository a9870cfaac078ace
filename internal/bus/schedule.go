package bus

import (
	"slices"
	"time"
)

// change ranks what has happened since the last checkpoint by how soon it needs one.
type change int

const (
	nothing change = iota
	ticksOnly
	newLines
	// urgent means that the outbox waits, or that damage has been discarded.
	urgent
)

const (
	// Checkpoints and reports take a time that grows with the state, so each is
	// spaced by a multiple of the time that the last one took, within bounds.
	checkpointSpacing  = 100
	minCheckpointPause = 20 * time.Second
	maxCheckpointPause = 5 * time.Minute
	purgeSpacing       = 30
	urgentSpacing      = 4
	maxUrgentPause     = 4 * time.Second
	reportSpacing      = 50
	minReportPause     = 500 * time.Millisecond
	maxReportPause     = 8 * time.Second
	publishRetry       = 250 * time.Millisecond

	// minPurgeBytes is small because NATS holds a stream's newest file in memory
	// whole, and starts a new one when the stream is emptied.
	minPurgeBytes = 640 << 10
	// storedOverhead is about what JetStream adds to a message's size.
	storedOverhead = 64
	// never stands for a task that is not due at all.
	never = 100 * 365 * 24 * time.Hour
)

// schedule says when an owner's tasks are due, by the local clock.
type schedule struct {
	// upSince starts the stretch of time that the next tick will account for.
	upSince, awake time.Time
	ticked         time.Time
	// tickSequence is where the latest tick was stored. One at a time is under way.
	tickSequence uint64

	unsaved        change
	unsavedBytes   int64
	capacity       int64
	checkpointed   time.Time
	checkpointCost time.Duration

	unreported bool
	reported   time.Time
	reportCost time.Duration

	// heldBack is set while a full stream refuses the outbox, which was last tried at published.
	heldBack  bool
	published time.Time

	checked time.Time
}

func (s *schedule) start(now time.Time) {
	s.upSince, s.awake, s.checkpointed = now, now, now
	s.ticked = now.Add(-time.Hour) // so that a tick that is wanted comes at once
}

// noteAwake keeps a time for which the process was suspended from counting as uptime.
func (s *schedule) noteAwake(now time.Time) {
	// The wall clock also runs while the whole machine sleeps.
	if now.Round(0).Sub(s.awake.Round(0)) > checkInterval+2*time.Second {
		s.upSince = now
	}
	s.awake = now
}

func (s *schedule) noteMessage(size int, tick, outboxWaits bool) {
	s.unsavedBytes += int64(size) + storedOverhead
	s.unreported = true
	switch {
	case outboxWaits:
		s.unsaved = urgent
	case tick:
		s.unsaved = max(s.unsaved, ticksOnly)
	default:
		s.unsaved = max(s.unsaved, newLines)
	}
}

func (s *schedule) noteCheckpoint(began, ended time.Time) {
	s.unsaved, s.unsavedBytes = nothing, 0
	s.checkpointed, s.checkpointCost = ended, ended.Sub(began)
}

func (s *schedule) noteReport(began, ended time.Time) {
	s.unreported, s.reported, s.reportCost = false, ended, ended.Sub(began)
}

// tickDue takes the machine's wish, and the last message that it has been given.
func (s *schedule) tickDue(wanted time.Duration, sequence uint64) time.Time {
	if wanted <= 0 || sequence < s.tickSequence {
		wanted = never
	}
	return s.ticked.Add(wanted)
}

func (s *schedule) checkpointDue() time.Time {
	wait := never
	switch {
	case s.capacity > 0 && s.unsavedBytes >= s.capacity/2:
		wait = 0
	case s.unsaved == urgent:
		wait = min(urgentSpacing*s.checkpointCost, maxUrgentPause)
	case s.unsavedBytes >= minPurgeBytes:
		wait = min(purgeSpacing*s.checkpointCost, maxCheckpointPause)
	case s.unsaved == newLines:
		wait = min(max(checkpointSpacing*s.checkpointCost, minCheckpointPause), maxCheckpointPause)
	case s.unsaved == ticksOnly:
		wait = maxCheckpointPause
	}
	return s.checkpointed.Add(wait)
}

func (s *schedule) reportDue() time.Time {
	if !s.unreported {
		return s.reported.Add(never)
	}
	return s.reported.Add(min(max(reportSpacing*s.reportCost, minReportPause), maxReportPause))
}

func (s *schedule) publishDue() time.Time {
	if !s.heldBack {
		return s.awake.Add(never)
	}
	return s.published.Add(publishRetry)
}

func (s *schedule) checkDue() time.Time { return s.checked.Add(checkInterval) }

// next returns when the first task is due.
func (s *schedule) next(wantedTick time.Duration, sequence uint64) time.Time {
	due := []time.Time{s.tickDue(wantedTick, sequence), s.publishDue(), s.checkpointDue(), s.reportDue(), s.checkDue()}
	return slices.MinFunc(due, time.Time.Compare)
}
