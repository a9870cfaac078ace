package detectors

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// This file is the part of operator-restarts that works out a container's restarts from
// its starts, stops and crashes. A run that was asked to stop, as in a rollout, is no restart.

// process is the state of one container while its events are replayed.
type process struct {
	// banners are the start-up lines since startedAt. When one of them comes again, the next run has begun.
	banners                         []uint64
	startedAt, crashedAt, stoppedAt int64
	// crashed and stopped say how the current run has ended, if it has.
	crashed, stopped bool
	// inherited is set if the banners were hashed by an older release or under other rules.
	inherited bool
	// backOff is the kubelet's estimated wait before the next start.
	backOff int64
	// warning and lastError are the latest of each, which may explain the next restart.
	warning, lastError processEvent
}

// restartsAmong returns an event for each run that ended unasked, with its cause where one was logged.
func restartsAmong(events []processEvent) (restarts []processEvent) {
	p := process{backOff: firstBackOff}
	for _, event := range events {
		if !p.endsWith(event) {
			continue
		}
		if event.at-p.warning.at < 2*lastBackOff {
			event.cause = cmp.Or(event.cause, p.warning.cause)
			event.object = cmp.Or(event.object, p.warning.object)
		}
		if event.at-p.lastError.at < lastBackOff+maxShutdown {
			event.lastError = p.lastError.cause
		}
		restarts = append(restarts, event)
		p.warning = processEvent{}
		p.lastError = processEvent{}
	}
	return restarts
}

// endsWith takes the next event, and reports whether it shows that a run has ended unasked.
func (p *process) endsWith(event processEvent) (ended bool) {
	sinceCrash := event.at - p.crashedAt
	switch event.what {
	case model.ProcessStarted:
		return p.start(event)
	case model.ProcessStopping:
		p.stopped, p.stoppedAt = true, event.at
	case model.ProcessWarning:
		p.warning = event
	case loggedError:
		p.lastError = event
	case model.CrashLoopBackOff:
		// The kubelet repeats this Event while it waits. Where no start is ever
		// seen, the restarts are estimated from its back-off.
		ended = !p.crashed || (p.startedAt == 0 && sinceCrash >= p.backOff)
		if ended && p.crashed {
			p.backOff = min(2*p.backOff, lastBackOff)
		}
	case model.LeaderLost:
		// A process that shuts down gives up its lease. One death is often logged several times in a row.
		shuttingDown := p.stopped && event.at-p.stoppedAt <= maxShutdown
		ended = !shuttingDown && (!p.crashed || sinceCrash >= 6*minLifetime)
	case model.ProcessCrashed:
		ended = !p.crashed || sinceCrash >= 2*minLifetime
	}
	if ended {
		p.crashed, p.crashedAt = true, event.at
	}
	return ended
}

// start takes a start-up line, and reports whether it follows a run that ended without logging why.
func (p *process) start(event processEvent) (endedSilently bool) {
	// An inherited banner's hash cannot be compared with a new one. The new line
	// is then taken for the next run's if it comes too late to be part of the same start-up.
	const maxStartUp = 5 * minute
	age := event.at - p.startedAt
	again := slices.Contains(p.banners, event.banner) && age >= minLifetime
	if p.inherited && !event.inherited && age >= maxStartUp {
		again = true
	}
	if again || p.crashed || p.stopped || p.startedAt == 0 {
		endedSilently = again && !p.crashed && !p.stopped
		p.banners = nil
		p.startedAt = event.at
		p.crashed = false
		p.stopped = false
		p.inherited = event.inherited
	}
	p.banners = append(p.banners, event.banner)
	return endedSilently
}
