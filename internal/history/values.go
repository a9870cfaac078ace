package history

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxSamples bounds the samples within the Horizon, and oldSamples the changes kept from before it.
	maxSamples, oldSamples = 1024, 32
	// maxRound is the most values in a cycle. A field with more is a measurement.
	maxRound = 6
	// minDwell is how long a value must stand to be more than a phase of one reconcile.
	minDwell = int64(2 * time.Second)
)

// Sample is a value that a field was logged to have. From is the value before, where the line gives it.
type Sample struct {
	// At is in Unix nanoseconds. Envelope, the shipper's time, orders the samples that have the same.
	At, Envelope int64
	Reconcile    uint32
	Value, From  string
}

// Values follows one field. It keeps the latest samples in order of time, and
// judges each against those before it, again whenever a late one comes between.
type Values struct {
	// Walked counts the changes within one reconcile, as when it logs each item of a list.
	// Brief counts the other changes that came so soon that the old value may have been only a phase.
	Walked, Brief int64
	// Chained is set once one logged change has started from the value that another one set.
	Chained bool

	samples []sample
	// pruneAt is the number of samples at which they are next pruned.
	pruneAt int
}

type sample struct {
	at, envelope int64
	reconcile    uint32
	// value and from are hashes. text is the value, masked.
	value, from uint32
	verdict     verdict
	text        string
}

// verdict is what a sample has been counted as.
type verdict uint8

const (
	returned verdict = 1 << iota // it brings back a recent value
	walked                       // see Values.Walked
	brief                        // see Values.Brief
)

// Add takes a sample. It calls clean for a value that is new, and count, with a
// time in milliseconds, for each return to an earlier value that it adds (1) or takes back (-1).
func (v *Values) Add(s Sample, clean func(string) string, count func(at, n int64)) {
	added := sample{at: s.At, envelope: s.Envelope, reconcile: s.Reconcile, value: text.Hash32(s.Value), from: text.Hash32(s.From)}
	for i := len(v.samples) - 1; i >= 0 && added.text == ""; i-- {
		if v.samples[i].value == added.value {
			added.text = v.samples[i].text
		}
	}
	if added.text == "" {
		added.text = clean(s.Value)
	}
	if added.from != 0 && !v.Chained {
		v.Chained = slices.ContainsFunc(v.samples, func(other sample) bool { return other.value == added.from || other.from == added.value })
	}
	if len(v.samples) >= v.pruneAt {
		v.prune(s.At)
	}
	at := v.placeFor(s.At, s.Envelope)
	v.samples = slices.Insert(v.samples, at, added)
	v.judgeFrom(at, count)
}

// Remove takes back a sample that was added.
func (v *Values) Remove(s Sample, count func(at, n int64)) {
	for i := v.placeFor(s.At, s.Envelope) - 1; i >= 0 && v.samples[i].at == s.At; i-- {
		if v.samples[i].value == text.Hash32(s.Value) {
			v.setVerdict(i, 0, count)
			v.samples = slices.Delete(v.samples, i, i+1)
			v.judgeFrom(i, count)
			return
		}
	}
}

func (v *Values) placeFor(at, envelope int64) int {
	return sort.Search(len(v.samples), func(i int) bool {
		return v.samples[i].at > at || v.samples[i].at == at && v.samples[i].envelope > envelope
	})
}

// judgeFrom judges the samples again after one was added or removed at index first. That can affect up to a round of later changes.
func (v *Values) judgeFrom(first int, count func(at, n int64)) {
	for i, changes := max(first, 1), 0; i < len(v.samples) && changes <= maxRound+2; i++ {
		if v.samples[i].value == v.samples[i-1].value {
			v.setVerdict(i, 0, count)
			continue
		}
		changes++
		v.setVerdict(i, v.judgeChange(i), count)
	}
}

// judgeChange judges the sample at index i, which differs from the one before it.
func (v *Values) judgeChange(i int) (judged verdict) {
	now, before := &v.samples[i], &v.samples[i-1]
	// What came before the oldest samples may have been pruned, so a return that was counted there stays counted.
	if i <= maxRound {
		judged = now.verdict & returned
	}
	for j, changes := i-1, 0; j > 0 && changes < maxRound-1; j-- {
		earlier := v.samples[j-1].value
		if earlier == now.value {
			judged = returned
			break
		}
		if earlier != v.samples[j].value {
			changes++
		}
	}
	sameReconcile := now.reconcile != 0 && now.reconcile == before.reconcile
	// A number that is reported to change is no phase, however soon it changes again.
	couldBePhase := now.from == 0 || strings.IndexAny(now.text, "0123456789") != 0
	switch {
	case sameReconcile && now.from == 0:
		judged |= walked
	case sameReconcile, now.reconcile == 0 && couldBePhase && now.at-before.at < minDwell:
		judged |= brief
	}
	return judged
}

// setVerdict replaces a sample's verdict, and corrects the counts by the difference.
func (v *Values) setVerdict(i int, judged verdict, count func(at, n int64)) {
	s := &v.samples[i]
	// difference is 1 if the flag is being set, -1 if it is being cleared, and otherwise 0.
	difference := func(flag verdict) int64 { return (int64(judged&flag) - int64(s.verdict&flag)) / int64(flag) }
	if n := difference(returned); n != 0 {
		count(s.at/int64(time.Millisecond), n)
	}
	v.Walked += difference(walked)
	v.Brief += difference(brief)
	s.verdict = judged
}

// prune keeps the samples near a time, and of those before them only the latest changes.
func (v *Values) prune(at int64) {
	const horizon = Horizon * int64(time.Millisecond)
	place := v.placeFor(at, 0)
	near := max(v.placeFor(at-horizon, 0), place-maxSamples)
	old := slices.CompactFunc(v.samples[:near], func(a, b sample) bool { return a.value == b.value })
	later := v.samples[place:]
	v.samples = slices.Concat(old[max(0, len(old)-oldSamples):], v.samples[near:place], later[max(0, len(later)-maxSamples):])
	v.pruneAt = len(v.samples)*5/4 + 4
}

// Round returns the values of the latest cycle, in the order in which the field goes through
// them. It starts with the one that sorts last, so that an alert's text does not change as the cycle turns.
func (v *Values) Round() []string {
	last := len(v.samples) - 1
	for last >= 0 && v.samples[last].verdict&returned == 0 {
		last--
	}
	if last < 0 {
		last = len(v.samples) - 1
	}
	var round []sample
	for i, changes := last, 0; i >= 0 && changes < 2*maxRound && len(round) < maxRound; i-- {
		s := v.samples[i]
		if i < last && s.value == v.samples[i+1].value {
			continue
		}
		changes++
		if !slices.ContainsFunc(round, func(other sample) bool { return other.value == s.value }) {
			round = append(round, s)
		}
	}
	var texts []string
	for _, s := range slices.Backward(round) {
		texts = append(texts, s.text)
	}
	if len(texts) == 0 {
		return nil
	}
	greatest := slices.Index(texts, slices.Max(texts))
	return slices.Concat(texts[greatest:], texts[:greatest])
}

// Fields implements snapshot.Value.
func (v *Values) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "walked", &v.Walked)
	snapshot.Int(f, "brief", &v.Brief)
	snapshot.Bool(f, "chained", &v.Chained)
	snapshot.List(f, "samples", &v.samples)
	snapshot.Int(f, "room", &v.pruneAt)
}

func (s *sample) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "at", &s.at)
	snapshot.Int(f, "envelope", &s.envelope)
	snapshot.Int(f, "reconcile", &s.reconcile)
	snapshot.Int(f, "value", &s.value)
	snapshot.Int(f, "from", &s.from)
	snapshot.Int(f, "verdict", &s.verdict)
	snapshot.Text(f, "text", &s.text)
}
