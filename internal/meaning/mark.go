package meaning

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

const wordOperative = ruleset.WordPass | ruleset.WordPassDone | ruleset.WordOperative

// speaksOfReconciling leaves out the two words that any program uses.
func speaksOfReconciling(w word) bool {
	return w.Is(wordOperative) && w.Lower != "handling" && w.Lower != "processing"
}

// findMark reads the start or end of a reconcile, or of a step within one.
func (m *message) findMark(ws words) {
	const reach = 4 // words between the verb and what belongs to it
	const notNow = ruleset.WordUnchanged | ruleset.WordDoubt | ruleset.WordRequeue | ruleset.WordLink | lexicon.Verbs
	first, at := slices.IndexFunc(ws, func(w word) bool { return w.IsProse() }), ws.Index(ruleset.WordPass|ruleset.WordPassDone)
	if m.Mark != "" || at == len(ws) || at > first+reach || m.failure.fails ||
		slices.ContainsFunc(ws[:at], func(w word) bool { return w.Is(notNow) && w.Lower != "of" }) {
		return
	}
	switch near := ws.First(at + reach + 2); {
	case near.Has(ruleset.WordFinish | ruleset.WordPassDone):
		m.Mark = model.MarkEnd
	case near.Has(ruleset.WordBegin) || at == first || ws[at-1].End == ':':
		m.Mark = model.MarkStart
	default:
		return
	}
	start, end := ws.Clause(at)
	m.findNoun(ws, at+1, min(end, at+reach+2))
	if m.noun == "" {
		m.findNoun(ws, max(start, first), at)
		if at > first+1 { // a sentence starts with a capital, whatever its first word is
			m.noun = strings.ToLower(m.noun)
		}
	}
	m.normalNoun = ruleset.Normal(m.noun)
}

// findNoun reads what a mark is about, among the words from one place up to another.
func (m *message) findNoun(ws words, from, to int) {
	const passing = ruleset.WordFiller | ruleset.WordBegin | ruleset.WordFinish | ruleset.WordThing
	for i := from; i < to; i++ {
		switch w := &ws[i]; {
		case w.Kind != "":
			m.stepKind, m.noun = w.Kind, cmp.Or(m.noun, w.Kind)
			return
		case m.noun == "" && (w.Lower == "of" || w.Lower == "for"), w.Is(passing):
		case !w.IsProse() || w.Is(ruleset.WordLink|ruleset.WordRequeue|ruleset.WordSubject) || m.mentionIn(i, i+1) != nil:
			return
		case m.noun == "":
			m.noun = w.Text
		}
	}
}

// readMark keeps a start or end only if it is the whole reconcile's: "Reconciling
// statefulset" is a step, unless the object is that StatefulSet.
func (r *record) readMark() {
	m, o := r.message, r.o
	if m.Mark == "" || o.IsEvent {
		return
	}
	isOwn := m.noun == "" || strings.EqualFold(m.noun, o.Object.Kind) || m.stepKind != "" && m.stepKind == o.Object.Kind || r.controller.SpeaksOf(m.normalNoun)
	mayBeOwn := lexicon.IsCapitalised(m.noun) && o.Object.Kind == "" || o.Rules.Object == ruleSubject
	if isOwn || mayBeOwn && m.stepKind == "" {
		o.Mark = m.Mark
	}
}

// findRequeue reads an announced pause: "next run in 10m0s", "again in 10 seconds".
func findRequeue(ws words) (pause time.Duration) {
	// unknownPause stands in for the pause of a reconcile that says that it waits, but not for how long.
	const unknownPause = 2 * time.Second
	for i := ws.Index(ruleset.WordRequeue | ruleset.WordWait); i < len(ws); i++ {
		spelt, unit := ws[i].Lower, ws.At(i+1).Lower
		if lexicon.IsNumber(spelt) && (strings.HasPrefix(unit, "sec") || strings.HasPrefix(unit, "min") || strings.HasPrefix(unit, "hour")) {
			spelt += unit[:1]
		}
		if ws[i].Is(ruleset.WordWait) {
			pause = unknownPause
		} else if announced, err := time.ParseDuration(spelt); err == nil {
			return announced
		}
	}
	return pause
}
