package detectors

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// writeFight finds two writers that undo each other. It counts how often they take turns at
// writing one part of an object, and then checks in the logged bodies whether the writes undo
// anything. Without bodies, it checks whether each writes only after the other has.
type writeFight struct{}

func (writeFight) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.WriteFight, Title: "write fight", Unit: "turns", Priority: 65, Audit: true,
		Severity: model.Warning, Quiet: 5 * time.Minute,
		When: []ruleset.Condition{{Count: 10, Within: 90 * time.Minute, For: 90 * time.Second}},
	}
}

// The labels of its counters. Their key's hash is 1 for the status, and 0 for the rest.
const (
	// turns counts the writes that follow one by the other of two users.
	turns = "turn"
	// returns counts a user's writes that bring back a value which that same user had replaced.
	returns = "return"

	// The other counters are each for one user. They raise no alert, but decide whether turns are a fight.

	// unprovoked counts the writes that follow the user's own after a pause, and the turns that changed nothing.
	unprovoked = "unprovoked"
	// scaled counts the turns taken through the scale subresource.
	scaled = "scaled"
	// These count what the bodies showed of a write. See detect.Reversal.
	harmless, undoes, overwrites = "harmless", "undo", "overwrite"
)

func fightKey(label string, onStatus bool) detect.Key {
	if onStatus {
		return detect.Key{Label: label, Hash: 1}
	}
	return detect.Key{Label: label}
}

func (writeFight) Observe(in *detect.Input) {
	// A user's writes that are at most sameTurn apart are one reaction to the other user.
	const sameTurn = 10 * second
	r, o := in.Request, in.Subject
	if !isJudgedWrite(in) || r.Index < 0 {
		return
	}
	onStatus := r.Subresource == "status"
	in.Pairs(func(w *detect.Write) bool { return w.Counts() && w.OnStatus() == onStatus }, func(previous, w *detect.Write, n int64) {
		if previous == nil {
			return
		}
		if previous.User() == w.User() {
			if w.At()-previous.At() > sameTurn {
				in.CountFor(o, fightKey(unprovoked, onStatus), w.At(), n, w.Writer)
			}
			return
		}
		if c := in.CountFor(o, fightKey(turns, onStatus), w.At(), n, previous.Writer, w.Writer); c != nil && c.Total >= 3 {
			o.KeepTracing(in.At)
		}
		if w.OnScale() {
			in.CountFor(o, fightKey(scaled, onStatus), w.At(), n, w.Writer)
		}
		if noOp, _ := detect.NoOp(previous, w); noOp {
			in.CountFor(o, fightKey(unprovoked, onStatus), w.At(), n, w.Writer)
		}
	})
	in.Reversals(func(w *detect.Write, reversal detect.Reversal, n int64) {
		labels := [...]string{detect.Harmless: harmless, detect.Overwrites: overwrites, detect.Returns: returns, detect.Undoes: undoes}
		if reversal != detect.Unknown {
			in.CountFor(o, fightKey(labels[reversal], onStatus), w.At(), n, w.Writer)
		}
		if reversal == detect.Returns {
			o.KeepTracing(in.At)
		}
	})
}

// isFighting reports whether a fight that has been found accounts for a user's writes in a stretch.
func isFighting(o *detect.Object, user string, w history.Stretch) bool {
	const writesPerTurn = 4
	for c := range o.CountersOf(ruleset.WriteFight) {
		isUser := func(w detect.Writer) bool { return w.User == user }
		if c.Label != turns || !slices.ContainsFunc(detect.AttributionOf(c).Writers, isUser) {
			continue
		}
		// The turns of a fight that has ended are dropped, but its writes must not then raise a second alert.
		ended := c.Forgotten >= w.Start
		if ended || (c.InEpisode && writesPerTurn*c.Sum(w.Start, w.Last) >= w.Count) {
			return true
		}
	}
	return false
}

func (writeFight) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		switch counter.Label {
		case turns:
			parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool { return newTurnTaking(c, counter, w.Stretch).isFight() }})...)
		case returns:
			parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool { return undoesOwnWrites(c, counter, w.Stretch) }})...)
		}
	}
	return detect.Join(parts)
}

// undoesOwnWrites reports whether one account keeps undoing its own writes, as when it runs two controllers that disagree.
func undoesOwnWrites(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	const (
		// Faster writes are left to write-loop, which finds them without bodies too.
		maxPeriodOfLoop = 1700
		// Slower rounds must be periodic.
		maxQuickRound = 30 * second
	)
	writer := writerOf(counter)
	// An autoscaler taints nodes and clears them again, and ReplicaSets follow their owner.
	goesBackAndForth := c.Object.Resource == "nodes" || c.Object.Resource == "replicasets"
	if writer.ByHand || audit.IsBuiltIn(writer.User) || goesBackAndForth {
		return false
	}
	if writesBy(c.Object, writer.User, w)*maxPeriodOfLoop >= w.Span() {
		return false
	}
	return 2*w.Period() <= maxQuickRound || isPeriodic(gaps(counter, w, 2))
}

func (writeFight) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	t := newTurnTaking(c, main, f.Stretch)
	a.Actors = nil
	for _, p := range f.Parts {
		sides := detect.AttributionOf(p.Counter).Writers
		for _, side := range sides {
			addActor(a, side, max(writesBy(c.Object, side.User, f.Stretch), p.Count/int64(len(sides))))
		}
	}
	changing := explainWrites(c, f, main.Label == turns && t.onStatus, a)
	e := &a.Evidence
	if len(e.Fields) == 0 && t.sum(scaled) > 0 {
		e.Fields = []model.FieldChange{{Path: "spec.replicas", Managers: managersOf(a)}}
	}

	pace := fmt.Sprintf("%s in %s, a round every %s", text.Count(f.Count, "turns"), detect.Duration(f.Span()), detect.Duration(2*f.Period()))
	var over string
	if len(e.Fields) > 0 {
		over = e.Fields[0].Path + " of "
	}
	switch {
	case main.Label == returns:
		a.Summary = fmt.Sprintf("%s keeps setting %s%s back and forth: %s.", t.sides[0].Name(), over, a.Object, pace)
	case len(e.Fields) > 0:
		a.Summary = fmt.Sprintf("%s fight over %s%s: %s.", listActors(a), over, a.Object, pace)
	default:
		a.Summary = fmt.Sprintf("%s take turns at writing %s: %s.", listActors(a), a.Object, pace)
	}

	switch {
	case main.Label == returns && changing != nil:
		a.NextStep = kubectl.Sentences(changing.diagnosis(a), webhookNote(e))
	case len(e.Fields) > 0 && main.Label == turns:
		a.NextStep = kubectl.Sentences(objdiff.Fight.Cure(e.Fields[0].Path, toolsOf(a)), webhookNote(e))
	case len(e.Fields) == 0:
		a.NextStep = kubectl.Sentences("Each writes only after the other has, as two that undo each other do.",
			objdiff.Fight.Cure(likelyField(c), toolsOf(a)), webhookNote(e), howToSeeField(c))
	}
}

// likelyField is the field that fights over a kind are known to be about. It only chooses the cures to mention.
func likelyField(c *detect.Case) string {
	switch c.Object.Resource {
	case "clusterroles":
		return "rules"
	case "serviceaccounts":
		return "imagePullSecrets"
	}
	return ""
}
