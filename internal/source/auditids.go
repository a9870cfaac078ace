package source

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxAuditIDs and maxAuditSlots bound what is known again of one cluster: 30 minutes, or 5 at 430 writes a second.
	maxAuditIDs, maxAuditSlots = 1 << 17, 180
	maxForgottenSpans          = 256
)

// AuditIDs knows the events of one cluster's audit log that come a second time. The zero value is ready to use.
type AuditIDs struct {
	slots map[int64]*auditSlot
	size  int
	// uses orders the slots by their latest use.
	uses int64
	// forgotten are the slots, by number, whose ids have been dropped. An event in one of them is taken for a repeat.
	forgotten history.Spans
}

// auditSlot has the ids of the events in one of history's slots.
type auditSlot struct {
	number, used int64
	ids          map[uint64]struct{}
}

// IsNew reports whether an event has not been seen, and remembers it. at is its time in Unix milliseconds.
func (a *AuditIDs) IsNew(id uint64, at int64) bool {
	number := at / history.SlotMillis
	slot := a.slots[number]
	if slot == nil {
		if a.forgotten.Covers(number) {
			return false
		}
		slot = &auditSlot{number: number, ids: map[uint64]struct{}{}}
		a.add(slot)
	}
	if _, seen := slot.ids[id]; seen {
		return false
	}
	a.uses, a.size = a.uses+1, a.size+1
	slot.used, slot.ids[id] = a.uses, struct{}{}
	for a.size > maxAuditIDs || len(a.slots) > maxAuditSlots {
		a.forgetIdlest()
	}
	return true
}

func (a *AuditIDs) add(slot *auditSlot) {
	if a.slots == nil {
		a.slots = map[int64]*auditSlot{}
	}
	a.slots[slot.number], a.size = slot, a.size+len(slot.ids)
}

func (a *AuditIDs) forgetIdlest() {
	var idlest *auditSlot
	for _, slot := range a.slots {
		if idlest == nil || slot.used < idlest.used {
			idlest = slot
		}
	}
	delete(a.slots, idlest.number)
	a.size -= len(idlest.ids)
	a.forgotten.Add(idlest.number, idlest.number, 1, maxForgottenSpans)
}

// Fields implements snapshot.Value.
func (a *AuditIDs) Fields(f *snapshot.Fields) {
	slots := slices.SortedFunc(maps.Values(a.slots), func(a, b *auditSlot) int { return cmp.Compare(a.number, b.number) })
	snapshot.Pointers(f, "slots", &slots)
	if f.Reading() {
		for _, slot := range slots {
			a.add(slot)
		}
	}
	snapshot.Int(f, "uses", &a.uses)
	history.StoreSpans(f, "forgotten", &a.forgotten)
}

func (s *auditSlot) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "number", &s.number)
	snapshot.Int(f, "used", &s.used)
	ids := slices.Collect(maps.Keys(s.ids))
	snapshot.Ints(f, "ids", &ids)
	if f.Reading() {
		s.ids = make(map[uint64]struct{}, len(ids))
		for _, id := range ids {
			s.ids[id] = struct{}{}
		}
	}
}
