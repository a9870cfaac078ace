package bus

import (
	"errors"
	"runtime/debug"
	"slices"
)

// errRollBack asks for a job to start again from its checkpoint.
var errRollBack = errors.New("the job goes back to its checkpoint")

// machineFailure is a panic in a machine, or an error in its tick. It counts as
// damage, because it would come again on every start. The machine may be half
// changed, so it must never be checkpointed.
type machineFailure struct{ inTick bool }

func (*machineFailure) Error() string {
	return "it cannot be processed, which is a bug in loopwatch"
}

// callMachine makes one call of the machine, and turns a failure into damage.
func (o *owner) callMachine(isTick bool, call func() error) (err error) {
	fail := func(details ...any) {
		o.bus.log.Error("a job has failed on a message; please report this", append([]any{"job", o.job.name}, details...)...)
		err = damaged("%w", &machineFailure{inTick: isTick})
	}
	defer func() {
		if cause := recover(); cause != nil {
			fail("cause", cause, "stack", string(debug.Stack()))
		}
	}()
	if err = call(); err != nil && isTick {
		fail("cause", err)
	}
	return err
}

// rollback is what a job leaves out when it goes back to its checkpoint, as
// nats.discard_damaged_state lets it after a machineFailure.
type rollback struct {
	skipped []sequenceRange
	// tickFailed is set from a tick that failed until one succeeds.
	tickFailed bool
	// dropState is set if the checkpoint itself is to be left out.
	dropState bool
}

type sequenceRange struct{ first, last uint64 }

func (r *rollback) skips(sequence uint64) bool {
	return slices.ContainsFunc(r.skipped, func(s sequenceRange) bool { return s.first <= sequence && sequence <= s.last })
}

// rollBack leaves out the least that can have caused a failure. That is the message
// itself, unless a tick failed: any message since the checkpoint may have led to
// that and, if the next tick fails too, so may the checkpoint.
func (o *owner) rollBack(failure *machineFailure, sequence uint64) error {
	r, skip := o.rollback, sequenceRange{sequence, sequence}
	if failure.inTick {
		skip.first = o.saved.Sequence + 1
		r.dropState, r.tickFailed = r.tickFailed, true
	}
	r.skipped = slices.DeleteFunc(r.skipped, func(s sequenceRange) bool { return s.last <= o.saved.Sequence })
	r.skipped = append(r.skipped, skip)
	o.bus.log.Warn("going back to the last checkpoint, and leaving out what may have caused the failure",
		"job", o.job.name, "first_message", skip.first, "last_message", skip.last, "checkpoint_too", r.dropState)
	return errRollBack
}
