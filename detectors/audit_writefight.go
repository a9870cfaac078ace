package detectors

import (
	"fmt"
	"slices"
	"strings"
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

// writeFight finds two writers that undo each other. It counts their turns on
// one part of an object, and then asks the bodies whether they undo anything.
// Without bodies, it asks whether each writes only in answer to the other.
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

	// The rest are for one user, and only bear on the turns.

	// unprovoked counts the writes that answer no one, or that changed nothing.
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
	// sameAnswer is how soon after a user's write another still belongs to the same answer.
	const sameAnswer = 10_000
	r, o := in.Request, in.Subject
	if !isJudgedWrite(in) || r.Index < 0 {
		return
	}
	onStatus := r.Subresource == "status"
	in.Pairs(func(w *detect.Write) bool { return w.Counts() && w.OnStatus() == onStatus }, func(previous, w *detect.Write, n int64) {
		if previous == nil {
			return
		}
		noOp, _ := detect.NoOp(previous, w)
		if previous.User() != w.User() {
			if c := in.CountFor(o, fightKey(turns, onStatus), w.At(), n, previous.Writer, w.Writer); c != nil && c.Total >= 3 {
				o.KeepTracing(in.At)
			}
			if w.OnScale() {
				in.CountFor(o, fightKey(scaled, onStatus), w.At(), n, w.Writer)
			}
		}
		if previous.User() == w.User() && w.At()-previous.At() > sameAnswer || previous.User() != w.User() && noOp {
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
		involved := c.Label == turns && slices.ContainsFunc(detect.AttributionOf(c).Writers, func(w detect.Writer) bool { return w.User == user })
		// The turns of a fight that is over have been forgotten.
		if involved && (c.Forgotten >= w.Start || c.InEpisode && writesPerTurn*c.Sum(w.Start, w.Last) >= w.Count) {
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
			parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool { return newContest(c, counter, w.Stretch).isFight() }})...)
		case returns:
			parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool { return fightsItself(c, counter, w.Stretch) }})...)
		}
	}
	return detect.Join(parts)
}

// fightsItself reports whether one account's writes are those of two controllers or two owners.
func fightsItself(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	// Anything faster is a write loop, which is found without bodies too.
	const maxPeriodOfLoop, maxFreeRound = 1700, 30_000
	writer := writerOf(counter)
	// An autoscaler taints nodes and clears them again, and ReplicaSets follow their owner.
	goesBackAndForth := c.Object.Resource == "nodes" || c.Object.Resource == "replicasets"
	if writer.ByHand || audit.IsBuiltIn(writer.User) || goesBackAndForth || writesBy(c.Object, writer.User, w)*maxPeriodOfLoop >= w.Span() {
		return false
	}
	return 2*w.Period() <= maxFreeRound || isSteady(gaps(counter, w, 2))
}

// contest is two users' turns on one part of an object, within a stretch.
type contest struct {
	*detect.Case
	history.Stretch
	turns    *detect.Counter
	sides    []detect.Writer
	onStatus bool
}

func newContest(c *detect.Case, counter *detect.Counter, w history.Stretch) contest {
	sides := detect.AttributionOf(counter).Writers
	return contest{c, w, counter, sides, counter.Hash != detect.Hash(sides[0].User)+detect.Hash(sides[len(sides)-1].User)}
}

// sum adds up what both sides have under a label.
func (k contest) sum(label string) (sum int64) {
	for _, side := range k.sides {
		sum += k.Object.SumFor(ruleset.WriteFight, fightKey(label, k.onStatus), side.User, k.Stretch)
	}
	return sum
}

func (k contest) any(is func(detect.Writer) bool) bool { return slices.ContainsFunc(k.sides, is) }

func (k contest) isFight() bool {
	// A fight drives itself, so it is quick, or keeps to a timer. What people and pipelines cause does neither.
	const maxFreeRound, manyTurns = 60_000, 30
	rounds := gaps(k.turns, k.Stretch, 2)
	driven := isSteady(rounds) || 2*k.Period() <= maxFreeRound || k.turns.Sum(k.Last-time.Hour.Milliseconds(), k.Last) >= manyTurns
	switch {
	case !driven, k.any(func(w detect.Writer) bool { return w.ByHand }) && !isScripted(rounds):
		return false
	case !k.any(func(w detect.Writer) bool { return !audit.IsBuiltIn(w.User) }):
		return false
	case k.Object.Group == "argoproj.io" && k.any(func(w detect.Writer) bool { return w.Manager == "argocd-server" }):
		return false // it asks for a refresh with an annotation, which the controller removes
	}
	// In a fight at least one side undoes the other in every round, which is two turns.
	if compared := k.sum(harmless) + k.sum(undoes) + k.sum(overwrites); 3*compared >= k.Count {
		return 3*k.sum(undoes) >= compared || 3*k.sum(overwrites) >= compared && k.answerEachOther()
	}
	if verdict, known := k.byReplicaSets(); known {
		return verdict
	}
	return k.answerEachOther() && !k.mayBeTimers()
}

// isScripted reports whether rounds are too regular for a person.
func isScripted(rounds []int64) bool {
	const oneIn = 5
	return spreadWithin(rounds, oneIn)
}

// byReplicaSets judges turns with an autoscaler by their effect: each change of
// a Deployment's replicas has its ReplicaSet updated. If only the autoscaler
// changes them, that is after half the turns at most.
func (k contest) byReplicaSets() (isFight, known bool) {
	family := k.Cluster.Family(k.Object.Namespace, k.Object.Name)
	scalings := family.Scalings.Sum(k.Start, k.Last+1000)
	if k.Object.Resource != "deployments" || k.sum(scaled) == 0 || 3*k.sum(scaled) > 2*k.Count || !family.Replicated || family.Revisions.Sum(k.Start, k.Last) > 0 {
		return false, false
	}
	// An autoscaler that writes again and again between two turns is at its ordinary work.
	for _, side := range k.sides {
		sum := func(label string) int64 {
			return k.Object.SumFor(ruleset.WriteFight, fightKey(label, false), side.User, k.Stretch)
		}
		if sum(scaled) > 0 && writesBy(k.Object, side.User, k.Stretch) > sum(scaled)+1 {
			return false, false
		}
	}
	// Kubernetes' autoscaler writes only to change the replicas. With too few updates
	// even for that, its changes were undone before the ReplicaSet could follow.
	if 3*scalings < k.Count && k.any(func(w detect.Writer) bool { return audit.IsBuiltIn(w.User) }) {
		return false, false
	}
	return 4*scalings >= 3*k.Count, true
}

// answerEachOther reports whether next to every write answers the other side's, alone or with a few more.
func (k contest) answerEachOther() bool {
	const turnsPerUnprovoked, writesPerTurn = 5, 3
	var writes int64
	for _, side := range k.sides {
		writes += k.Object.SumFor(ruleset.WriteLoop, detect.Key{Label: partOf(k.onStatus)}, side.User, k.Stretch)
		if c := k.Object.CounterFor(ruleset.WriteFight, fightKey(unprovoked, k.onStatus), side.User); c != nil && c.Forgotten >= k.Start {
			return false
		}
	}
	return turnsPerUnprovoked*k.sum(unprovoked) <= k.Count && writes <= writesPerTurn*k.Count
}

// mayBeTimers reports whether the turns could be those of two timers with one
// period, which take no notice of each other. A side that writes only to correct
// something, or that follows the other at once, is no such timer.
func (k contest) mayBeTimers() bool {
	const atOnce, oneIn = 3000, 50
	corrects := func(w detect.Writer) bool {
		return audit.IsBuiltIn(w.User) || strings.HasPrefix(w.Manager, "argocd") || w.Manager == "kustomize-controller" || w.Manager == "helm-controller"
	}
	pauses, rounds := gaps(k.turns, k.Stretch, 1), gaps(k.turns, k.Stretch, 2)
	if k.any(corrects) || k.sum(scaled) > 0 || len(rounds) == 0 || slices.Min(pauses) <= atOnce {
		return false
	}
	return spreadWithin(rounds, oneIn)
}

func (writeFight) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	k := newContest(c, main, f.Stretch)
	a.Actors = nil
	for _, p := range f.Parts {
		sides := detect.AttributionOf(p.Counter).Writers
		for _, side := range sides {
			addActor(a, side, max(writesBy(c.Object, side.User, f.Stretch), p.Count/int64(len(sides))))
		}
	}
	changing := explainWrites(c, f, main.Label == turns && k.onStatus, a)
	e := &a.Evidence
	if len(e.Fields) == 0 && k.sum(scaled) > 0 {
		e.Fields = []model.FieldChange{{Path: "spec.replicas", Managers: managersOf(a)}}
	}

	over, pace := "", fmt.Sprintf("%s in %s, a round every %s", text.Count(f.Count, "turns"), detect.Duration(f.Span()), detect.Duration(2*f.Period()))
	if len(e.Fields) > 0 {
		over = e.Fields[0].Path + " of "
	}
	switch {
	case main.Label == returns:
		a.Summary = fmt.Sprintf("%s keeps setting %s%s back and forth: %s.", k.sides[0].Name(), over, a.Object, pace)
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
