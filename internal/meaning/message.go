package meaning

import (
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

const (
	// maxMessage bounds how much of a message is read, in bytes.
	maxMessage = 4096
	// combinedPrefix opens the message of an Event that stands for many.
	combinedPrefix = "(combined from similar events): "
)

// message is what a message says, whatever fields come with it. The verdict of
// the line rules overrules what its words suggest.
type message struct {
	lexicon.Verdict
	template             string
	signature, statement uint64
	mentions             []mention
	// eventText is the Event's own message, in a line that repeats one.
	eventText string
	failure   failureWording
	// operative is set where it speaks of reconciling, or of a write or watch that fails.
	operative bool
	// noun is what its mark is about, as it is spelt and Normal. stepKind is a known kind in that noun's phrase.
	noun, normalNoun, stepKind string
	requeue                    time.Duration

	writes []model.Write
	// verbRule decided the first write, or that there is none. nouns describe that write's target, joined.
	verbRule, nouns string
	changes         []model.Value

	// endsInDiff is set where its last word says that a difference follows.
	endsInDiff bool

	background, combined, distress, completion, differs bool
}

func (d *dialect) readMessage(whole string) *message {
	m := &message{}
	var text string
	m.Verdict, text = d.MessageRules.Apply(whole[:min(len(whole), maxMessage)])
	text, m.combined = strings.CutPrefix(text, combinedPrefix)
	if m.Rule(ruleset.MeansEvent) != "" {
		m.eventText = text
	}
	ws := d.split(text)
	m.mentions = d.findMentions(ws)
	m.identify(text, ws)
	m.failure = findFailure(ws)
	m.findMark(ws)
	m.requeue = findRequeue(ws)
	d.findWrites(m, ws)
	if listed := d.listedWrites(strings.TrimPrefix(whole, combinedPrefix)); listed != nil {
		m.writes, m.verbRule = listed, ruleOutcomeList
	}
	d.findChanges(m, ws)
	m.endsInDiff = ws.At(len(ws)-1).Role == ruleset.RoleDiff || ws.At(len(ws)-1).Lower == "with"
	m.distress = m.failure.fails || affirms(ws, ruleset.WordDistress)
	m.differs = affirms(ws, ruleset.WordDiffers) || m.Rule(ruleset.MeansDifference) != "" && !ws.First(3).Has(ruleset.WordDenial|ruleset.WordRevoke)
	m.completion = m.Mark == "" && showsCompletion(ws)

	failsToWrite := m.failure.fails && (ws.First(4).Has(lexicon.Verbs) || ws.Has(ruleset.WordRequeue))
	m.operative = m.Mark != "" || failsToWrite || slices.ContainsFunc(ws.First(6), speaksOfReconciling)
	// "error syncing a/b: failed to list …" is about a/b, whatever a line rule says of its second half.
	if m.failsToReconcileAnObject(ws) {
		m.Process = ""
		return m
	}
	watchFails := m.Rule(ruleset.MeansWatchError) != ""
	m.background = watchFails || m.Rule(ruleset.MeansBackground) != ""
	m.operative = watchFails || m.operative && !m.background && m.Process == ""
	return m
}

// failsToReconcileAnObject reports whether the message is a failure that speaks
// of reconciling, and then names an object with its namespace.
func (m *message) failsToReconcileAnObject(ws words) bool {
	if !m.failure.fails || len(m.mentions) == 0 {
		return false
	}
	first := &m.mentions[0]
	return first.Namespace != "" && !first.inCause && slices.ContainsFunc(ws[:first.at], speaksOfReconciling)
}

// identify works out what tells the message from others: its template, its signature and its statement.
func (m *message) identify(text string, ws words) {
	m.template = template(text)
	m.signature = hash(m.template)
	for i := range ws {
		if ws.At(i - 1).Is(ruleset.WordPlace) { // "member 0" and "member 1" are two steps
			m.signature = mix(m.signature, hash(ws[i].Text))
		}
		if ws[i].IsProse() && !lexicon.LooksNamed(ws[i].Text) && m.mentionIn(i, i+1) == nil {
			m.statement = mix(m.statement, hash(ws[i].Text))
		}
	}
}

// mentionIn returns the first mention among the words from one place up to another, or nil.
func (m *message) mentionIn(from, to int) *mention {
	for i := range m.mentions {
		if at := m.mentions[i].at; at >= from && at < to {
			return &m.mentions[i]
		}
	}
	return nil
}

// affirms reports whether a word of the class is there, and is not denied or only awaited in its clause.
func affirms(ws words, class ruleset.Classes) bool {
	at := ws.Index(class)
	if at == len(ws) {
		return false
	}
	start, _ := ws.Clause(at)
	return !ws[start:at].Has(ruleset.WordDenial | ruleset.WordWait | ruleset.WordRevoke)
}

// showsCompletion reports whether some work ran to its end. The controller's own
// does not count: "apply completed", "finished updating".
func showsCompletion(ws words) bool {
	at := ws.Index(ruleset.WordCompletion)
	before := ws.At(at - 1)
	isOwnWork := before.Is(lexicon.Verbs|wordOperative) && !before.IsPast() && !before.IsGerund() || ws.At(at+1).IsGerund()
	return affirms(ws, ruleset.WordCompletion) && !isOwnWork
}
