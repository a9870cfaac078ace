package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// operatorRestarts finds an operator that keeps starting anew. Each container
// of each pod is followed apart, so that a new pod or a replica is no restart.
type operatorRestarts struct{}

const (
	mostPods, mostContainers = 32, 16
	// mostSigns bounds the signs kept per pod; the restarts among older ones stay as counts.
	mostSigns = 256
	// shortestLife parts two starts from one that is announced twice.
	shortestLife    = 5000
	longestShutdown = 2 * 60_000
	// The kubelet's back-off doubles from the first to the last.
	firstBackOff, lastBackOff = 10_000, 300_000
)

func (operatorRestarts) Counts(_ *ruleset.Rule, t *history.Track) bool {
	return t.Kind == history.Restarts
}

func (operatorRestarts) Observe(o *history.Object, s *Sighting) {
	if s.Life == "" || o.Name != "" {
		return
	}
	t := s.track(o, history.Restarts, hash(s.Source.Pod)+3*hash(s.Source.Container), "", mostPods)
	if t == nil {
		return
	}
	if t.Note == nil {
		t.Note = &history.Note{Target: model.Object{
			Kind: "Pod", Namespace: s.Clean(s.Source.Namespace, longestName), Name: s.Clean(s.Source.Pod, longestName),
		}}
	}
	n := t.Note
	sign := history.Sign{At: s.At, Life: s.Life, Key: s.Signature}
	if s.Life == model.LifeContainer {
		id := hash(s.Source.ContainerID)
		if slices.Contains(n.Containers, id) {
			return
		}
		sign.Life, n.Containers = model.LifeStart, append(n.Containers[max(0, len(n.Containers)+1-mostContainers):], id)
	}
	at := sort.Search(len(n.Signs), func(i int) bool { return n.Signs[i].At > s.At })
	// A shutdown or a bad spell takes many lines, which say no more than one.
	if at > 0 && n.Signs[at-1].Life == s.Life && s.At-n.Signs[at-1].At < 60_000 && (s.Life == model.LifeStop || s.Life == model.LifeTrouble) {
		return
	}
	if sign.Life != model.LifeStart && s.Life != model.LifeStop {
		sign.Cause = s.Clean(cmp.Or(s.Error, s.Message), longestError/2)
		if s.Object.Name != "" && !s.Echo {
			sign.About = s.Clean(s.Object.String(), 2*longestName)
		}
	}
	if line := s.Excerpt(s.Event); line != "" && s.Life != model.LifeStop && (n.Line == "" || s.Life == model.LifeDeath || s.Life == model.LifeDeposed) {
		n.Line = line
	}
	n.Signs, t.Fresh, n.At = slices.Insert(n.Signs, at, sign), true, max(n.At, s.At)

	if len(n.Signs) > mostSigns {
		// The cut is made before a start, so that no restart is counted on both sides of it.
		cut := mostSigns / 4
		cut += max(0, slices.IndexFunc(n.Signs[cut:mostSigns/2], func(s history.Sign) bool { return s.Life == model.LifeStart }))
		kept := restartsOf(n.Signs[cut:])
		all := restartsOf(n.Signs)
		for _, r := range all[:max(0, len(all)-len(kept))] {
			t.Count(r.At, 1)
		}
		n.Signs = slices.Delete(n.Signs, 0, cut)
	}
}

// life follows one container through its signs.
type life struct {
	// banners are the start-up lines of this life, which began at born. One that comes again opens the next.
	banners               []uint64
	born, died, stoppedAt int64
	dead, stopped         bool
	backOff               int64
	trouble               history.Sign
}

// restartsOf returns a sign for each life that ended by itself, with its cause where one was logged.
func restartsOf(signs []history.Sign) (restarts []history.Sign) {
	l := life{backOff: firstBackOff}
	for _, sign := range signs {
		if !l.ends(sign) {
			continue
		}
		if sign.At-l.trouble.At < 2*lastBackOff {
			sign.Cause, sign.About = cmp.Or(sign.Cause, l.trouble.Cause), cmp.Or(sign.About, l.trouble.About)
		}
		restarts, l.trouble = append(restarts, sign), history.Sign{}
	}
	return restarts
}

// ends takes the next sign, and reports whether it shows that a life has ended by itself.
func (l *life) ends(sign history.Sign) (ended bool) {
	switch sign.Life {
	case model.LifeStart:
		again := slices.Contains(l.banners, sign.Key) && sign.At-l.born >= shortestLife
		if again || l.dead || l.stopped || l.born == 0 {
			ended = again && !l.dead && !l.stopped
			l.banners, l.born, l.dead, l.stopped = nil, sign.At, false, false
		}
		l.banners = append(l.banners, sign.Key)
		return ended
	case model.LifeStop:
		l.stopped, l.stoppedAt = true, sign.At
		return false
	case model.LifeTrouble:
		l.trouble = sign
		return false
	case model.LifeBackOff:
		// The kubelet repeats this Event while it waits, so with no start in sight,
		// restarts are estimated from its back-off.
		if ended = !l.dead || l.born == 0 && sign.At-l.died >= l.backOff; ended && l.dead {
			l.backOff = min(2*l.backOff, lastBackOff)
		}
	case model.LifeDeposed:
		ended = (!l.stopped || sign.At-l.stoppedAt > longestShutdown) && (!l.dead || sign.At-l.died >= 6*shortestLife)
	case model.LifeDeath:
		ended = !l.dead || sign.At-l.died >= 2*shortestLife
	}
	if ended {
		l.dead, l.died = true, sign.At
	}
	return ended
}

// withRestarts returns a copy of a pod's track that also counts the restarts among its signs.
func withRestarts(t *history.Track) *history.Track {
	all := *t
	all.Buckets = slices.Clone(t.Buckets)
	for _, restart := range restartsOf(t.Note.Signs) {
		all.Count(restart.At, 1)
	}
	return &all
}

// restartedIn reports whether the operator restarted during a stretch. Only the object with no name knows.
func restartedIn(o *history.Object, s history.Stretch) bool {
	return slices.ContainsFunc(o.Tracks, func(t *history.Track) bool {
		return t.Kind == history.Restarts && withRestarts(t).Sum(s.Start, s.Last) > 0
	})
}

func (operatorRestarts) Find(c *Case) []Finding {
	const shortestQuiet = 60 * 60_000
	var parts []Part
	for _, t := range c.Object.Tracks {
		if t.Kind != history.Restarts {
			continue
		}
		for _, p := range c.runs(withRestarts(t), history.Shape{Quiet: func(run history.Stretch) int64 { return max(shortestQuiet, paced(run)) }}) {
			p.Track = t
			parts = append(parts, p)
		}
	}
	return join(parts)
}

func (operatorRestarts) Explain(c *Case, f *Finding, a *model.Alert) {
	t := f.Parts[0].Track
	counted := Finding{Run: f.Run, Parts: []Part{{Run: f.Run, Track: withRestarts(t)}}}
	describe(c, &counted, a, c.Rule.Unit())
	a.Evidence.Cycle, a.Evidence.Lines = nil, nil
	quote(t, a)
	var latest history.Sign
	for _, restart := range restartsOf(t.Note.Signs) {
		if restart.At <= f.Last && restart.Cause != "" && (restart.Life != model.LifeBackOff || latest.Cause == "") {
			latest = restart
		}
	}
	a.Evidence.Error = latest.Cause
	a.Summary = fmt.Sprintf("%s restarted %s in %s, about every %s.", c.Operator, text.Count(f.Count, "times"), span(f), period(f.Stretch))

	pod := "POD"
	if t.Note.Target.Name != "" {
		pod = word(t.Note.Target.Name) + inNamespace(t.Note.Target.Namespace)
	}
	lastState, previous := "`kubectl describe pod "+pod+"`", "`kubectl logs "+pod+" --previous`"
	switch cause := strings.ToLower(latest.Cause); {
	case cause == "":
		a.NextStep = "The log shows no cause, as when a process is killed from outside. Look for OOMKilled or a failed probe under Last State in " + lastState + "."
	case strings.HasPrefix(cause, "panic") || strings.HasPrefix(cause, "fatal error"):
		a.NextStep = "It panics; the stack is at the end of " + previous + "."
		if latest.About != "" {
			a.NextStep += " It was reconciling " + latest.About + " at the time."
		}
	case strings.Contains(cause, "leader") || strings.Contains(cause, "lease"):
		a.NextStep = "It loses its leader lease and exits. Check how fast the API server answers, and whether the pod's CPU limit throttles it: " + previous + "."
	case strings.Contains(cause, "cache") && strings.Contains(cause, "sync"):
		a.NextStep = "It gives up waiting for its caches. Look for a missing CRD or permission in " + previous + "."
	case strings.Contains(cause, "probe"):
		a.NextStep = "The kubelet restarts it for failing its probe. Compare its memory and CPU with its limits, and see Last State in " + lastState + "."
	default:
		a.NextStep = "Read its last words with " + previous + ", and its exit code under Last State in " + lastState + "."
	}
}
