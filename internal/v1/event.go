package v1

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Claim says how firmly a line is tied to its object.
type Claim uint8

// The claims, from weakest to firmest.
const (
	ClaimNone Claim = iota
	// ClaimContext is an object taken from an earlier line of the same process.
	ClaimContext
	// ClaimMention is an object that the line names, but that may be a child of the one being reconciled.
	ClaimMention
	// ClaimOwner is the object being reconciled.
	ClaimOwner
)

// Life is what a line says about the process itself.
type Life string

// The signs of a process's life.
const (
	LifeStart Life = "start"
	// LifeContainer is the first line seen of a container, which is a start if its id is new.
	LifeContainer Life = "container"
	// LifeStop is a step of an orderly shutdown.
	LifeStop  Life = "stop"
	LifeDeath Life = "death"
	// LifeDeposed is a loss of leadership: a death, unless a shutdown had begun.
	LifeDeposed Life = "deposed"
	// LifeBackOff is the kubelet's wait before it starts a crashed container again.
	LifeBackOff Life = "back-off"
	// LifeTrouble is no death, but may explain one that follows.
	LifeTrouble Life = "trouble"
)

// EventTally is the running count of a Kubernetes Event.
type EventTally struct {
	// ID is 0 for a line that is no Event.
	ID    uint64
	Count int64
	// Since is the time of the first occurrence in Unix nanoseconds, or 0.
	Since int64
}

// Event is one record, understood. Its strings share memory with the input, so
// whoever keeps one must clone it.
type Event struct {
	Source *model.Source
	// Line is where the record starts in its file, from 1.
	Line int
	Raw  string
	// Stamp is the line's own time and Envelope the shipper's. Time is the one
	// that counts, or 0 if there is none. Both are Unix nanoseconds.
	Stamp          model.Stamp
	Envelope, Time int64

	Layout  string
	Level   model.Level
	Message string
	// Template is Message with what changes from pass to pass masked, and
	// Signature is equal for lines with the same template and child names.
	Template  string
	Signature uint64

	Controller string
	Object     model.Object
	Claim      Claim
	// Firm is set for an owner that is beyond doubt: one that the line of another object would not name.
	Firm bool
	// ClusterScoped is set where the line shows that Object has no namespace, rather than not saying.
	ClusterScoped bool
	// Echo is set for a Kubernetes Event, or a line that repeats one: it is no sign of a pass.
	Echo bool
	// Background is set for a line of the client libraries that belongs to no pass.
	Background bool
	// Operative is set for a message that speaks of reconciling, or of a write or watch that fails.
	Operative bool

	PassID string
	Mark   model.Mark
	// Requeue is the pause before the next pass, where the line announces one.
	Requeue time.Duration

	Failure model.Failure
	Error   string

	Action model.Action
	// Done is set where the wording reports Action as carried out, not merely attempted or ensured.
	Done   bool
	Target model.Object

	Values []model.Value
	Life   Life
	Tally  EventTally
	// Matches names the users' own alerts that count this line.
	Matches []string
}

// Millis is Time in Unix milliseconds, the unit that detectors count in.
func (e *Event) Millis() int64 { return e.Time / int64(time.Millisecond) }
