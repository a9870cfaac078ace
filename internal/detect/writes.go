package detect

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unique"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxWrites is how many of an object's writes are kept in order. One that is later than that many is only counted.
	maxWrites = 2048
	// keptWrites is how many writes to each part of the object stay once they are older than history.Horizon.
	keptWrites = 32
	// maxBodies is how many writes to each part of an object keep their fields.
	maxBodies = 64
	// KeptBodies is how many do once they are older than history.Horizon.
	KeptBodies = 16
)

// Write is one successful write of an object.
type Write struct {
	// micros is its time in Unix microseconds, and id orders the writes of one instant.
	micros int64
	id     uint32
	Writer unique.Handle[Writer]
	traits traits
	// reversal is the latest verdict on the write, which a late write can change.
	reversal Reversal
	// sent and version stand for the resource versions in the request and the reply, and digest for the body. Each is 0 if unknown.
	sent, version, digest uint32
}

type traits uint8

const (
	onStatus traits = 1 << iota
	onScale
	isCreation
	isRoutine
	isPartial
	isUpdate
)

// At is the write's time in Unix milliseconds.
func (w *Write) At() int64 { return w.micros / 1000 }

// User is the name of the write's user.
func (w *Write) User() string { return w.Writer.Value().User }

// OnStatus reports whether the write went to the status subresource.
func (w *Write) OnStatus() bool { return w.traits&onStatus != 0 }

// OnScale reports whether the write went to the scale subresource.
func (w *Write) OnScale() bool { return w.traits&onScale != 0 }

// IsUpdate reports whether the write replaced the whole object, which a patch does not.
func (w *Write) IsUpdate() bool { return w.traits&isUpdate != 0 }

// Counts reports whether the write is one to judge. The others are kept only for their fields.
func (w *Write) Counts() bool { return w.traits&(isCreation|isRoutine) == 0 }

// HasBody reports whether the write's fields were logged.
func (w *Write) HasBody() bool { return w.digest != 0 }

// NoOp reports whether one of two adjacent writes changed nothing, and whether that can be known.
// Where replies are not logged, it shows that the earlier did: the later was based on the same version, and did not conflict.
func NoOp(previous, w *Write) (noOp, known bool) {
	switch {
	case w.version != 0 && w.sent != 0:
		return w.version == w.sent, true
	case previous == nil:
		return false, false
	case w.digest != 0 && w.digest == previous.digest && (w.traits|previous.traits)&isPartial == 0:
		return true, true
	case w.version != 0 && previous.version != 0:
		return w.version == previous.version, true
	}
	return w.sent != 0 && w.sent == previous.sent, w.sent != 0 && previous.sent != 0
}

// Writes is an object's latest writes, in order of time and free of repeats.
type Writes struct {
	entries []Write
	// floor is the time in microseconds up to which writes have been dropped.
	floor int64
	// bodies are those of the latest writes that had one.
	bodies []body
	// Owner is the object's controller, where a body has shown it.
	Owner model.Object
	// Webhooks are those that changed the latest write which any changed, at MutatedAt, and WebhookPaths the fields that they set.
	Webhooks, WebhookPaths []string
	MutatedAt              int64
}

type body struct {
	digest  uint32
	encoded string
}

// Add puts a request that created or modified the object in its place, and returns that, or -1 if it has none.
func (l *Writes) Add(r *Request) int {
	w := Write{micros: r.Time / 1000, id: uint32(r.ID), Writer: r.Writer, traits: traitsOf(r), sent: r.SentVersion, version: r.Version}
	if at := w.At(); len(r.Webhooks) > 0 && at >= l.MutatedAt {
		l.MutatedAt = at
		keepCopy(&l.Webhooks, r.Webhooks)
		if len(r.WebhookPaths) > 0 {
			keepCopy(&l.WebhookPaths, r.WebhookPaths)
		}
	}
	if r.Owner.Name != "" && r.Owner != l.Owner {
		l.Owner = r.Owner.Clone()
	}
	if len(l.entries) >= maxWrites+maxWrites/8 {
		excess := len(l.entries) - maxWrites
		l.floor = max(l.floor, l.entries[excess-1].micros)
		l.entries = slices.Delete(l.entries, 0, excess)
	}
	at, _ := slices.BinarySearchFunc(l.entries, w, func(a, b Write) int { return cmp.Or(cmp.Compare(a.micros, b.micros), cmp.Compare(a.id, b.id)) })
	// Kubernetes' own write matters only as an answer to someone else's.
	if w.micros <= l.floor || w.traits&isRoutine != 0 && (at == 0 || !l.entries[at-1].Counts()) {
		return -1
	}
	if r.Body.Logged {
		w.digest = max(uint32(xxhash.Sum64String(r.Body.Encoded)), 1)
	}
	l.entries = slices.Insert(l.entries, at, w)
	if _, kept := l.body(&w); w.HasBody() && !kept {
		l.bodies = append(l.bodies, body{w.digest, strings.Clone(r.Body.Encoded)})
		if len(l.bodies) > 3*maxBodies {
			l.KeepBodies(maxBodies, 0)
		}
	}
	return at
}

func traitsOf(r *Request) (t traits) {
	set := func(trait traits, has bool) {
		if has {
			t |= trait
		}
	}
	routine := r.BuiltIn && r.Routine()
	set(onStatus, r.Subresource == "status" && !routine)
	set(onScale, r.Subresource == "scale")
	set(isCreation, r.Creates())
	set(isRoutine, routine)
	set(isPartial, r.Body.Partial)
	set(isUpdate, r.Verb == audit.Update)
	return t
}

// keepCopy sets kept to a deep copy of texts, unless it is equal already.
func keepCopy(kept *[]string, texts []string) {
	if !slices.Equal(*kept, texts) {
		*kept = make([]string, len(texts))
		for i, s := range texts {
			(*kept)[i] = strings.Clone(s)
		}
	}
}

func (l *Writes) body(w *Write) (encoded string, kept bool) {
	for i := range l.bodies {
		if l.bodies[i].digest == w.digest {
			return l.bodies[i].encoded, true
		}
	}
	return "", false
}

// KeepBodies keeps, for each part of the object, the bodies of at most its latest
// n writes. Of those before a time, it keeps no more than KeptBodies.
func (l *Writes) KeepBodies(n int, before int64) {
	wanted := map[uint32]bool{}
	for _, status := range [...]bool{false, true} {
		recent, old := 0, 0
		for i := len(l.entries) - 1; i >= 0 && recent+old < n && old < KeptBodies && len(l.bodies) > 0; i-- {
			switch w := &l.entries[i]; {
			case !w.HasBody() || w.OnStatus() != status:
			case w.At() < before:
				wanted[w.digest], old = true, old+1
			default:
				wanted[w.digest], recent = true, recent+1
			}
		}
	}
	l.bodies = slices.DeleteFunc(l.bodies, func(b body) bool { return !wanted[b.digest] })
}

// BodyBytes is the memory that the bodies take.
func (l *Writes) BodyBytes() (bytes int) {
	for _, b := range l.bodies {
		bytes += len(b.encoded)
	}
	return bytes
}

// Trim drops the writes that are older than history.Horizon, except for the latest few.
func (l *Writes) Trim(now int64) {
	old := sort.Search(len(l.entries), func(i int) bool { return l.entries[i].At() >= now-history.Horizon })
	// Each part keeps its own, so that a busy status does not push out the few writes to the rest.
	kept := map[bool]int{}
	for i := old - 1; i >= 0; i-- {
		if w := &l.entries[i]; kept[w.OnStatus()] < keptWrites {
			kept[w.OnStatus()]++
		} else {
			l.floor = max(l.floor, w.micros)
			w.micros = 0 // marks it for deletion below
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(w Write) bool { return w.micros == 0 })
	if cap(l.entries) > 2*len(l.entries) {
		l.entries = slices.Clone(l.entries)
	}
	l.KeepBodies(maxBodies, now-history.Horizon)
}

// Between returns the writes from one time to another. l may be nil.
func (l *Writes) Between(from, to int64) []Write {
	if l == nil {
		return nil
	}
	start := sort.Search(len(l.entries), func(i int) bool { return l.entries[i].At() >= from })
	end := sort.Search(len(l.entries), func(i int) bool { return l.entries[i].At() > to })
	return l.entries[start:max(start, end)]
}

// Fields implements snapshot.Value.
func (l *Writes) Fields(f *snapshot.Fields) {
	var writers []Writer
	for i := range l.entries {
		if w := l.entries[i].Writer.Value(); !slices.Contains(writers, w) {
			writers = append(writers, w)
		}
	}
	snapshot.List(f, "writers", &writers)
	snapshot.Table(f, "entries", &l.entries, 5, func(w Write) snapshot.Row {
		writer := int64(slices.Index(writers, w.Writer.Value()))
		return snapshot.Row{w.micros, writer<<16 | int64(w.reversal)<<8 | int64(w.traits), int64(w.sent), int64(w.version), int64(w.id)<<32 | int64(w.digest)}
	}, func(r snapshot.Row) Write {
		var writer Writer
		if i := uint64(r[1]) >> 16; i < uint64(len(writers)) {
			writer = writers[i]
		}
		return Write{micros: r[0], Writer: unique.Make(writer), traits: traits(r[1]), reversal: Reversal(r[1] >> 8), sent: uint32(r[2]), version: uint32(r[3]), id: uint32(r[4] >> 32), digest: uint32(r[4])}
	})
	snapshot.Int(f, "floor", &l.floor)
	snapshot.List(f, "bodies", &l.bodies)
	snapshot.Object(f, "owner", &l.Owner)
	storeStrings(f, "webhooks", &l.Webhooks)
	storeStrings(f, "webhook_paths", &l.WebhookPaths)
	snapshot.Int(f, "mutated_at", &l.MutatedAt)
}

func (b *body) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "digest", &b.digest)
	snapshot.String(f, "fields", &b.encoded)
}

// storeStrings stores texts that are printable, and so hold no line break.
func storeStrings(f *snapshot.Fields, name string, texts *[]string) {
	joined := strings.Join(*texts, "\n")
	snapshot.String(f, name, &joined)
	if f.Reading() && joined != "" {
		*texts = strings.Split(joined, "\n")
	}
}
