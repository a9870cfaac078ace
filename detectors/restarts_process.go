package detectors

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// This file is the part of operator-restarts that tells, from a container's starts, stops and crashes, which runs ended by themselves.

// process follows one container through its events.
type process struct {
	// banners are the start-up lines since startedAt. One that comes again begins the next run.
	banners                         []uint64
	startedAt, crashedAt, stoppedAt int64
	crashed, stopped, inherited     bool
	backOff                         int64
	warning, lastError              processEvent
}

// restartsAmong returns an event for each run that ended by itself, with its cause where one was logged.
func restartsAmong(events []processEvent) (restarts []processEvent) {
	p := process{backOff: firstBackOff}
	for _, event := range events {
		if !p.endsWith(event) {
			continue
		}
		if event.at-p.warning.at < 2*lastBackOff {
			event.cause, event.object = cmp.Or(event.cause, p.warning.cause), cmp.Or(event.object, p.warning.object)
		}
		if event.at-p.lastError.at < lastBackOff+maxShutdown {
			event.lastError = p.lastError.cause
		}
		restarts, p.warning, p.lastError = append(restarts, event), processEvent{}, processEvent{}
	}
	return restarts
}

// endsWith takes the next event, and reports whether it shows that a run has ended by itself.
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
		ended = !p.crashed || p.startedAt == 0 && sinceCrash >= p.backOff
		if ended && p.crashed {
			p.backOff = min(2*p.backOff, lastBackOff)
		}
	case model.LeaderLost:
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

// start takes a start-up line, and reports whether it follows a run that ended with no word.
func (p *process) start(event processEvent) (endedSilently bool) {
	// An inherited banner cannot be compared with a new one, which is then taken for a repeat if it comes much later.
	const maxStartUp = 5 * 60_000
	age := event.at - p.startedAt
	again := slices.Contains(p.banners, event.banner) && age >= minLifetime || p.inherited && !event.inherited && age >= maxStartUp
	if again || p.crashed || p.stopped || p.startedAt == 0 {
		endedSilently = again && !p.crashed && !p.stopped
		p.banners, p.startedAt, p.crashed, p.stopped, p.inherited = nil, event.at, false, false, event.inherited
	}
	p.banners = append(p.banners, event.banner)
	return endedSilently
}
