package detectors

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// This file is the part of write-fight that decides whether two users who take turns are fighting.

// turnTaking is two users' turns on one part of an object, within a stretch.
type turnTaking struct {
	*detect.Case
	history.Stretch
	turns    *detect.Counter
	sides    []detect.Writer
	onStatus bool
}

func newTurnTaking(c *detect.Case, counter *detect.Counter, w history.Stretch) turnTaking {
	sides := detect.AttributionOf(counter).Writers
	// The key of a counter of turns is the sum of its two users' hashes, plus fightKey's 1 for the status.
	usersHash := detect.Hash(sides[0].User) + detect.Hash(sides[len(sides)-1].User)
	return turnTaking{Case: c, Stretch: w, turns: counter, sides: sides, onStatus: counter.Hash != usersHash}
}

// sum adds up what both sides have under a label.
func (t turnTaking) sum(label string) (sum int64) {
	for _, side := range t.sides {
		sum += t.Object.SumFor(ruleset.WriteFight, fightKey(label, t.onStatus), side.User, t.Stretch)
	}
	return sum
}

// anySide reports whether either side passes a test.
func (t turnTaking) anySide(test func(detect.Writer) bool) bool {
	return slices.ContainsFunc(t.sides, test)
}

// isFight judges the turns by the best evidence that there is: the bodies, else the effect on ReplicaSets, else their timing.
func (t turnTaking) isFight() bool {
	rounds := gaps(t.turns, t.Stretch, 2)
	switch {
	case !t.isSelfSustaining(rounds):
		return false
	case t.anySide(func(w detect.Writer) bool { return w.ByHand }) && !isScripted(rounds):
		return false // a person is at work
	case !t.anySide(func(w detect.Writer) bool { return !audit.IsBuiltIn(w.User) }):
		return false // both sides are Kubernetes' own controllers
	case t.Object.Group == "argoproj.io" && t.anySide(func(w detect.Writer) bool { return w.Manager == "argocd-server" }):
		return false // it asks for a refresh with an annotation, which the controller removes
	}
	// The bodies decide if they cover a third of the turns. In a fight, at least
	// one side undoes the other in every round, which is two turns.
	if compared := t.sum(harmless) + t.sum(undoes) + t.sum(overwrites); 3*compared >= t.Count {
		return 3*t.sum(undoes) >= compared || (3*t.sum(overwrites) >= compared && t.answerEachOther())
	}
	if verdict, known := t.byReplicaSets(); known {
		return verdict
	}
	return t.answerEachOther() && !t.mayBeTimers()
}

// isSelfSustaining reports whether the rounds are periodic, quick or many, as those
// between two controllers are. What people and pipelines cause is none of these.
func (t turnTaking) isSelfSustaining(rounds []int64) bool {
	const maxQuickRound, manyTurnsAnHour = minute, 30
	return isPeriodic(rounds) || 2*t.Period() <= maxQuickRound || t.turns.Sum(t.Last-hour, t.Last) >= manyTurnsAnHour
}

// isScripted reports whether rounds are too regular for a person.
func isScripted(rounds []int64) bool {
	const oneIn = 5
	return spreadWithin(rounds, oneIn)
}

// byReplicaSets judges turns with an autoscaler by their effect: each change of
// a Deployment's replicas has its ReplicaSet updated. If only the autoscaler
// changes them, that is after half the turns at most.
func (t turnTaking) byReplicaSets() (isFight, known bool) {
	family := t.Cluster.Family(t.Object.Namespace, t.Object.Name)
	if t.Object.Resource != "deployments" || !family.Replicated {
		return false, false
	}
	// One side, but not both, must use the scale subresource.
	if viaScale := t.sum(scaled); viaScale == 0 || 3*viaScale > 2*t.Count {
		return false, false
	}
	// A rollout updates ReplicaSets too.
	if family.Revisions.Sum(t.Start, t.Last) > 0 {
		return false, false
	}
	scalings := family.Scalings.Sum(t.Start, t.Last+second)
	// An autoscaler that writes again and again between two turns is at its ordinary work.
	for _, side := range t.sides {
		viaScale := t.Object.SumFor(ruleset.WriteFight, fightKey(scaled, false), side.User, t.Stretch)
		if viaScale > 0 && writesBy(t.Object, side.User, t.Stretch) > viaScale+1 {
			return false, false
		}
	}
	// Kubernetes' autoscaler writes only to change the replicas. With too few updates
	// even for that, its changes were undone before the ReplicaSet could follow.
	if 3*scalings < t.Count && t.anySide(func(w detect.Writer) bool { return audit.IsBuiltIn(w.User) }) {
		return false, false
	}
	return 4*scalings >= 3*t.Count, true
}

// answerEachOther reports whether nearly every write follows one by the other side, with at most a few writes in a turn.
func (t turnTaking) answerEachOther() bool {
	const turnsPerUnprovoked, writesPerTurn = 5, 3
	var writes int64
	for _, side := range t.sides {
		writes += t.Object.SumFor(ruleset.WriteLoop, detect.Key{Label: partOf(t.onStatus)}, side.User, t.Stretch)
		if c := t.Object.CounterFor(ruleset.WriteFight, fightKey(unprovoked, t.onStatus), side.User); c != nil && c.Forgotten >= t.Start {
			return false // the counts that would show otherwise have been dropped
		}
	}
	return turnsPerUnprovoked*t.sum(unprovoked) <= t.Count && writes <= writesPerTurn*t.Count
}

// mayBeTimers reports whether the turns could be those of two timers with one
// period, which take no notice of each other. A side that writes only to correct
// something, or that follows the other at once, is no such timer.
func (t turnTaking) mayBeTimers() bool {
	const atOnce, oneIn = 3 * second, 50
	corrects := func(w detect.Writer) bool {
		return audit.IsBuiltIn(w.User) || strings.HasPrefix(w.Manager, "argocd") || w.Manager == "kustomize-controller" || w.Manager == "helm-controller"
	}
	pauses, rounds := gaps(t.turns, t.Stretch, 1), gaps(t.turns, t.Stretch, 2)
	if t.anySide(corrects) || t.sum(scaled) > 0 || len(rounds) == 0 || slices.Min(pauses) <= atOnce {
		return false
	}
	return spreadWithin(rounds, oneIn)
}
