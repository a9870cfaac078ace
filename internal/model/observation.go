package model

import (
	"iter"
	"time"
)

// Observation is what one record says: who did what to which object, and with
// what outcome. A source makes it, and the detectors count it. Its strings share
// memory with the input, so whoever keeps one must clone it.
type Observation struct {
	Source  *Source
	Witness Witness
	// Line is where the record starts in its file, from 1.
	Line int
	Raw  string
	// Hash is equal for records with the same Raw.
	Hash uint64

	// Stamp is the line's own time and Envelope the shipper's. Time is the one
	// that counts, or 0 if there is none. Envelope and Time are Unix nanoseconds.
	Stamp          Stamp
	Envelope, Time int64

	Layout  string
	Level   Level
	Message string
	// Template is Message with what changes from one reconcile to the next masked.
	// Signature is equal for lines with the same template and child names.
	Template  string
	Signature uint64
	// Statement is equal for lines of one log statement, whatever names they hold.
	Statement uint64
	// Caller is the file and line of the log statement, such as controllers/queue.go:88.
	Caller string

	Controller string
	Object     Object
	ObjectFrom ObjectFrom
	// OwnerCertain is set where the line names Object in a way that only a line
	// of that object's own reconcile would, such as under the request's keys.
	OwnerCertain bool
	// ClusterScoped is set where the line shows that Object has no namespace, rather than not saying.
	ClusterScoped bool
	// IsEvent is set for a Kubernetes Event, and for a log line that repeats one. Neither shows a reconcile.
	IsEvent bool
	// Background is set for a line that belongs to no reconcile, such as a client library's.
	Background bool
	// AboutReconcile is set for a message that speaks of reconciling, or of a write or watch that fails.
	AboutReconcile bool
	// Names are the names that the line holds in its message and fields, with a
	// namespace and kind where it gives them: the candidates for a subject that is
	// found by recurrence. Namespaces and the nodes that things run on are left out.
	// A line that names its owner has Names only if it also writes a child, changes a value,
	// or shows distress or completion.
	Names []Object

	ReconcileID string
	// Reconcile is text.Hash32 of ReconcileID. Whoever changes one sets the other.
	Reconcile uint32
	Mark      Mark
	// RequeueAfter is the pause before the next reconcile, where the line announces one.
	RequeueAfter time.Duration

	Failure Failure
	Error   string
	// Cause is the innermost cause in a wrapped Error or in the record's stack
	// trace. It is empty where Error has no such part.
	Cause string
	// ErrorClass says whether the failure can clear by itself.
	ErrorClass ErrorClass
	// Distress is set for a line that fails or says that something is unwell: evicted, unknown, rebuilding.
	// Completion is set for one that says that a piece of work, other than the reconcile, ran to its end.
	Distress, Completion bool

	// Write is what the line says was done to a child, if its Action is set.
	// MoreWrites are the others, where one line reports several.
	Write
	MoreWrites []Write
	// Reason is why the line says that it writes or reconciles, and Diff the patch or difference that it shows.
	Reason, Diff string
	// Differs is set for a line that shows a difference, or says that it has found one.
	Differs bool

	// Values has every change from an old to a new value that the line reports, and the states that it shows.
	Values  []Value
	Process ProcessEvent
	// Version is the operator's own version, where a start-up line gives it.
	Version string
	Series  EventSeries
	// Combined is set for an Event "combined from similar events". Its count is of
	// many messages, so its Target has no name; the one that it shows is in Names.
	Combined bool
	// Matches names the users' own alerts that count this line.
	Matches []string

	// Rules names the reader's rules that decided the line's meaning.
	Rules ReaderRules
	// Panic is set if the reader panicked on the record, which then has no meaning.
	Panic *ReaderPanic
}

// ReaderRules names the rule behind each of the reader's three main decisions.
// A rule may also have decided that a verb is no write, or an error no failure.
// A name is empty where there was nothing to decide.
type ReaderRules struct {
	Object  string `json:"object,omitempty"`
	Verb    string `json:"verb,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// ReaderPanic is a bug in the reader that one record brought out.
type ReaderPanic struct {
	Cause, Stack string
}

// Millis is Time in Unix milliseconds, the unit that detectors count in.
func (o *Observation) Millis() int64 { return o.Time / int64(time.Millisecond) }

// Writes yields every write that the observation reports.
func (o *Observation) Writes() iter.Seq[*Write] {
	return func(yield func(*Write) bool) {
		if o.Action != "" && !yield(&o.Write) {
			return
		}
		for i := range o.MoreWrites {
			if !yield(&o.MoreWrites[i]) {
				return
			}
		}
	}
}

// Witness is the kind of record that an observation comes from.
type Witness uint8

// The witnesses.
const (
	WitnessLog Witness = iota
	WitnessEvent
	WitnessAudit
)

// ObjectFrom says how a line is tied to its object.
type ObjectFrom uint8

// The ties, from weakest to strongest.
const (
	NoObject ObjectFrom = iota
	// FromContext is an object taken from a neighbouring line of the same process.
	FromContext
	// FromMention is an object that the line names, but that may be a child of the one being reconciled.
	FromMention
	// FromOwner is the object being reconciled.
	FromOwner
)

func (f ObjectFrom) String() string { return [...]string{"", "context", "mention", "owner"}[f] }

// Mark is a line's place in a reconcile.
type Mark string

// The marks. A line in the middle of a reconcile has none.
const (
	MarkStart Mark = "start"
	MarkEnd   Mark = "end"
)

// Failure is the kind of failure that a record reports.
type Failure string

// The kinds of failure.
const (
	FailureConflict Failure = "conflict"
	FailureError    Failure = "error"
)

// ErrorClass says whether a failure can clear by itself.
type ErrorClass string

// The classes of error. One that shows neither has none.
const (
	// ErrorWait is for something that is not there yet: not found, not ready, refused, timed out.
	ErrorWait ErrorClass = "wait"
	// ErrorRefusal is for a request that cannot succeed until someone changes something: forbidden, invalid, immutable.
	ErrorRefusal ErrorClass = "refusal"
)

// Write is something that was done to a child.
type Write struct {
	Action Action
	// Done is set where the wording reports Action as carried out, not merely attempted or ensured.
	Done   bool
	Target Object
	// Verb is the word that reports the write, in lower case.
	Verb string
	// Noun is the everyday word for what was written, where the message gives neither a kind nor a name: "agent" in "Deleted old agent".
	Noun   string
	Effect Effect
}

// Effect is what the wording tells of a write beyond its Action.
type Effect string

// The effects. A plain create, delete or update has none.
const (
	// EffectChanged is an update that is known to have changed the child, as when the
	// operator compared first and reports "configured" and not "unchanged".
	EffectChanged Effect = "changed"
	// EffectEvicted and EffectRolled are deletes of pods that something else is expected to replace.
	EffectEvicted Effect = "evicted"
	EffectRolled  Effect = "rolled"
)

// Action is what was done to a child.
type Action string

// The actions.
const (
	ActionCreate Action = "create"
	ActionDelete Action = "delete"
	ActionUpdate Action = "update"
	// ActionStatus is an update of an object's status or conditions, which changes no child.
	ActionStatus Action = "status"
	// ActionEnsure is a step that handles a child without saying whether it changed.
	ActionEnsure Action = "ensure"
)

// ProcessEvent is what a record says about the operator's own process. The
// values appear in rule files and in the output of parse.
type ProcessEvent string

// What can happen to a process.
const (
	ProcessStarted ProcessEvent = "start"
	// ContainerSeen is the first line seen of a container, which is a start if its id is new.
	ContainerSeen ProcessEvent = "container"
	// ProcessStopping is a step of an orderly shutdown.
	ProcessStopping ProcessEvent = "stop"
	ProcessCrashed  ProcessEvent = "death"
	// LeaderLost ends the process. It counts as a crash, unless a shutdown had begun.
	LeaderLost ProcessEvent = "deposed"
	// CrashLoopBackOff is the kubelet's wait before it starts a crashed container again.
	CrashLoopBackOff ProcessEvent = "back-off"
	// ProcessWarning is no crash, but may explain one that follows.
	ProcessWarning ProcessEvent = "trouble"
)

// Value is a logged field whose changes are followed.
type Value struct {
	// Key tells the field from others of the same object.
	Key         uint64
	Field, Text string
	// From is the value before, where the line reports a change.
	From string
	// Transient is set for a change to or from a state that every reconcile goes through, such as Reconciling.
	Transient bool
}

// EventSeries is the running count of a Kubernetes Event.
type EventSeries struct {
	// ID is 0 for a record that is no Event.
	ID    uint64
	Count int64
	// Since is the time of the first occurrence in Unix nanoseconds, or 0.
	Since int64
}
