package detect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// Replay calls visit, oldest first, for at most the last n writes up to a time whose bodies are
// kept, with what each changed. It follows either the status or the rest of the object.
// The changes are valid during the call, and name no managers.
func (l *Writes) Replay(status bool, until int64, n int, visit func(w *Write, changes []objdiff.Change)) {
	if l != nil {
		l.replay(l.Between(0, until), status, n, visit)
	}
}

// withBodies returns the last n of the writes to one part whose fields are kept.
func (l *Writes) withBodies(writes []Write, status bool, n int) (found []*Write) {
	for i := len(writes) - 1; i >= 0 && len(found) < n; i-- {
		if w := &writes[i]; w.OnStatus() == status && w.HasBody() {
			if _, kept := l.body(w); !kept {
				break
			}
			found = append(found, w)
		}
	}
	slices.Reverse(found)
	return found
}

func (l *Writes) replay(writes []Write, status bool, n int, visit func(*Write, []objdiff.Change)) {
	// A write to the rest of a custom resource shows its status too, which it cannot change if there is a subresource for that.
	ownStatus := status || !slices.ContainsFunc(l.entries, func(w Write) bool { return w.OnStatus() })
	var state objectState
	for _, w := range l.withBodies(writes, status, n) {
		encoded, _ := l.body(w)
		fields := audit.Body{Encoded: encoded}.Fields()
		if !ownStatus {
			fields = slices.DeleteFunc(fields, func(f objdiff.Field) bool { return objdiff.InStatus(f.Path) })
		}
		visit(w, state.apply(fields, w.traits&isPartial != 0))
	}
}

// objectState is an object's fields as far as its writes have shown them.
type objectState struct {
	values map[string]objdiff.Value
	// whole is set once a write has shown all fields, so that any other is known to be absent.
	whole   bool
	changes []objdiff.Change
}

func (s *objectState) apply(fields []objdiff.Field, partial bool) []objdiff.Change {
	s.changes = s.changes[:0]
	change := func(path string, before, after objdiff.Value) {
		if before.Hash != after.Hash {
			s.changes = append(s.changes, objdiff.Change{Path: path, Before: objdiff.Sample{Value: before}, After: objdiff.Sample{Value: after}})
		}
	}
	before := s.values
	if !partial || before == nil {
		s.values = make(map[string]objdiff.Value, len(fields))
	}
	for _, f := range fields {
		if old, known := before[f.Path]; known || s.whole {
			change(f.Path, old, f.Value)
		}
		s.values[f.Path] = f.Value
	}
	if !partial {
		for path, old := range before {
			if _, stays := s.values[path]; !stays {
				change(path, old, objdiff.Value{})
			}
		}
		s.whole = true
	}
	slices.SortFunc(s.changes, func(a, b objdiff.Change) int { return cmp.Compare(a.Path, b.Path) })
	return s.changes
}

// Reversal says whether a write took a change back.
type Reversal uint8

// The reversals.
const (
	// Unknown is for a write with too few bodies before it to tell, and one that only follows its own user's.
	Unknown Reversal = iota
	// Harmless is a write that follows another user's, and touches nothing that the other changed.
	Harmless
	// Overwrites is a write that gives a new value to a field of the spec or the metadata that another user had changed.
	Overwrites
	// Returns is a write that sets a field of the spec or the metadata back to a value that its own user had replaced.
	Returns
	// Undoes is a write that sets a field back to what it was before another user changed it.
	Undoes
)

// reversalLookBack is how many writes with bodies a Reversal depends on, its own included.
const reversalLookBack = 6

// Reversals works out the Reversal of the request, and again those of the writes after it, which a
// late request can change. It calls count with -1 for each verdict that no longer holds, and with 1 for each new one.
func (in *Input) Reversals(count func(w *Write, reversal Reversal, n int64)) {
	l, at := in.Subject.Writes, in.Request.Index
	status := l.entries[at].OnStatus()
	for i, left := at, reversalLookBack; i < len(l.entries) && left > 0; i++ {
		w := &l.entries[i]
		if w.OnStatus() != status || !w.HasBody() {
			continue
		}
		left--
		if reversal := l.reversalOfLast(l.entries[:i+1]); reversal != w.reversal {
			count(w, w.reversal, -1)
			w.reversal = reversal
			count(w, reversal, 1)
		}
	}
}

// reversalOfLast judges the last of the writes against those before it.
func (l *Writes) reversalOfLast(writes []Write) Reversal {
	const enough = 3
	this := &writes[len(writes)-1]
	recent := l.withBodies(writes, this.OnStatus(), reversalLookBack)
	if len(recent) < enough || recent[len(recent)-1] != this || !this.Counts() {
		return Unknown
	}
	// Comparing fields is costly, so the cases that digests can decide come first.
	first, second := recent[len(recent)-3], recent[len(recent)-2]
	byOther := func(w *Write) bool { return w.Counts() && w.User() != this.User() }
	reversal := Unknown
	switch allWhole := (first.traits|second.traits|this.traits)&isPartial == 0; {
	case this.OnStatus() && !slices.ContainsFunc(recent, byOther): // one user's status goes back and forth for good reasons
	case second.digest == this.digest && this.traits&isPartial == 0: // it changes nothing
	case allWhole && first.digest == this.digest && byOther(second):
		reversal = Undoes
	default:
		reversal = l.compareWithEarlier(writes)
	}
	followsOther := byOther(second) || (!second.Counts() && byOther(first))
	// A patch does not show all that it does, so beside one no write is known to be harmless.
	isPatch := func(w *Write) bool { return w.Counts() && w.traits&(isPartial|onScale) == isPartial }
	if reversal == Unknown && followsOther && !slices.ContainsFunc(recent, isPatch) {
		return Harmless
	}
	return reversal
}

// compareWithEarlier compares the fields of the last of the writes with their earlier values.
func (l *Writes) compareWithEarlier(writes []Write) Reversal {
	type past struct {
		// user made the field's latest changes, and before is its value before them.
		user   string
		before uint64
		values []uint64
	}
	this, result := &writes[len(writes)-1], Unknown
	pasts := map[string]past{}
	l.replay(writes, this.OnStatus(), reversalLookBack, func(w *Write, changes []objdiff.Change) {
		for _, change := range changes {
			p, changed := pasts[change.Path]
			switch {
			case w != this || !changed || p.user == "":
			case p.user != w.User() && p.before == change.After.Hash:
				result = Undoes
			case w.OnScale() || objdiff.InStatus(change.Path):
			case p.user != w.User():
				result = max(result, Overwrites)
			case slices.Contains(p.values, change.After.Hash) && !isMarker(change):
				result = max(result, Returns)
			}
			user := w.User()
			if !w.Counts() {
				user = ""
			}
			if p.user != user {
				p.user, p.before = user, change.Before.Hash
			}
			p.values = append(p.values, change.Before.Hash)
			pasts[change.Path] = p
		}
	})
	return result
}

// isMarker recognises what a controller sets while it works and then removes: a
// label, an annotation or a finalizer, or the operation of an Argo CD Application.
func isMarker(change objdiff.Change) bool {
	if change.Path == "metadata.finalizers" {
		return true
	}
	comesOrGoes := change.Before.Absent() || change.After.Absent()
	return comesOrGoes && (strings.HasPrefix(change.Path, "metadata.") || strings.HasPrefix(change.Path, "operation."))
}
