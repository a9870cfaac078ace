package detectors

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// auditStuckError finds a stuck error in the audit log: a write or a dry run that
// is always refused. A counter is for one user, one kind of request and one
// refusal. Creates that have no name, or a new one each time, are counted on
// their resource in their namespace.
type auditStuckError struct{}

func (auditStuckError) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.StuckError, Audit: true}
}

// acceptedLabel starts the label of a counter of the requests that succeeded. The rest is that of the refusals' counter.
const acceptedLabel = "accepted "

// requestKind tells apart the requests of which one can succeed while the other is refused.
func requestKind(r *detect.Request) string {
	kind := cmp.Or(r.Subresource, "write")
	if r.Verb == audit.Delete || r.Verb == audit.DeleteCollection {
		kind = "delete"
	}
	if r.DryRun {
		return "dry-run " + kind
	}
	return kind
}

// isRefusal leaves out the answers that controllers expect, and those that only ask for patience.
func isRefusal(r *detect.Request) bool {
	switch {
	case r.Code < http.StatusBadRequest, r.Code == http.StatusTooManyRequests, isConflict(r), isNeedless(r), r.ByHand:
		return false
	case r.BuiltIn:
		// Kubernetes' controllers pass on what a workload asks for, so a refused pod is a real fault.
		return r.Verb == audit.Create && r.Subresource == "" && !strings.HasPrefix(r.User, "system:node:") && !strings.Contains(r.Message, "being terminated")
	}
	return true
}

func (auditStuckError) Observe(in *detect.Input) {
	r := in.Request
	nameless := kindOf(r.Object)
	nameless.Namespace = r.Object.Namespace
	if r.Succeeded() {
		countAccepted(in, in.Subject)
		if r.Verb == audit.Create || r.Verb == audit.DeleteCollection {
			countAccepted(in, r.Cluster.Find(nameless))
		}
		return
	}
	if !isRefusal(r) {
		return
	}
	first := in.Subject == nil || countRefusal(in, in.Subject, r.Object) == 1
	if r.Object.Name == "" || first && r.Verb == audit.Create && r.Stem != r.Object.Name {
		countRefusal(in, in.Lookup(nameless), nameless)
	}
}

// countAccepted counts a success, but only where there has been a refusal.
func countAccepted(in *detect.Input, o *detect.Object) {
	if o != nil && o.Errors > 0 {
		in.CountRequest(in.Lookup(o.Object), detect.Key{Label: acceptedLabel + requestKind(in.Request)})
	}
}

// countRefusal returns how often the same refusal has been counted.
func countRefusal(in *detect.Input, o *detect.Object, named model.Object) int64 {
	r := in.Request
	message := cmp.Or(r.Message, strings.TrimSpace(fmt.Sprintf("The API server answered %d %s", r.Code, http.StatusText(r.Code))))
	c := in.CountRequest(o, detect.Key{Label: requestKind(r), Hash: meaning.ErrorKey(message, named)})
	if c == nil {
		return 0
	}
	if o.Errors++; c.Total >= 2 {
		o.KeepTracing(in.At)
	}
	in.KeepExample(c, message)
	if stem := refusedStem(r); named.Name == "" && stem != "" {
		detect.AttributionOf(c).Mention(model.Object{Name: stem}, in.At)
	}
	return c.Total
}

// refusedStem returns what a refused create was to be named after, if the request or the refusal says.
func refusedStem(r *detect.Request) string {
	named := model.Object{Name: r.Object.Name}
	for _, phrase := range [...]string{" is forbidden: ", " is invalid: "} {
		named.Name = cmp.Or(named.Name, objectBefore(r.Message, phrase).Name)
	}
	named.Name = cmp.Or(named.Name, strings.TrimSuffix(r.GenerateName, "-"))
	return audit.Stem(named)
}

func (auditStuckError) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Example == nil {
			continue
		}
		accepted := cmp.Or(c.Object.CounterFor(ruleset.StuckError, detect.Key{Label: acceptedLabel + counter.Label}, writerOf(counter).User), &detect.Counter{})
		parts = append(parts, c.Runs(counter, detect.Criteria{
			After: accepted.Forgotten,
			Accept: func(w history.Window) bool {
				// Back-off doubles, so its last gap is half the time so far. A longer gap lies between two errors.
				return 3*w.Gap.Span() <= 2*w.Span() && neverAccepted(c, counter, accepted, w.Stretch)
			},
			Quiet: func(run history.Stretch) int64 {
				if later := accepted.Between(run.Last+1, history.Forever); len(later) > 0 && c.Object.Name != "" {
					return later[0].Last() - run.Last
				}
				return math.MaxInt32
			},
		})...)
	}
	return detect.Join(parts)
}

// neverAccepted reports whether the refusals in a stretch stand alone. Among
// nameless creates, the successes may be of other objects. Refused pods are
// then judged by whether their workload got any, as one that waits for quota does.
func neverAccepted(c *detect.Case, refused, accepted *detect.Counter, w history.Stretch) bool {
	const refusalsPerOtherCreate = 3
	successes := accepted.Sum(w.Start, w.Last)
	if c.Object.Name != "" || successes == 0 {
		return successes == 0
	}
	stems := mentionsSince(refused, w.Start)
	if c.Object.Resource != "pods" || len(stems) == 0 {
		return refusalsPerOtherCreate*successes < w.Count
	}
	return refusalsPerOtherCreate*successes < w.Count && slices.ContainsFunc(stems, func(m detect.Mention) bool {
		return c.Cluster.Family(c.Object.Namespace, m.Name).Pods.Sum(w.Start+w.Span()/2, w.Last) == 0
	})
}

func (auditStuckError) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	shown := slices.MaxFunc(f.Parts, func(a, b detect.Part) int { return cmp.Compare(a.Last/60_000, b.Last/60_000) }).Counter
	a.Actors = nil
	for _, p := range f.Parts {
		addActor(a, writerOf(p.Counter), p.Count)
	}
	explainContext(c, f, a)
	detect.ShowExample(shown, a)
	a.Evidence.ErrorKey = fmt.Sprintf("%016x", meaning.ErrorKey(a.Evidence.Error, a.Object))

	what := "write"
	if strings.HasSuffix(shown.Label, "delete") {
		what = "delete"
	} else if a.Object.Name == "" {
		what = "create"
	}
	what += " " + a.Object.String()
	if a.Object.Name == "" && a.Object.Namespace != "" {
		what = strings.TrimSuffix(what, a.Object.String()) + a.Object.Resource + " in " + a.Object.Namespace
	}
	if strings.HasPrefix(shown.Label, "dry-run") {
		what += ", in a dry run"
	}
	for _, m := range mentionsSince(shown, f.Start) {
		detect.AddTarget(a, model.Object{Group: a.Object.Group, Kind: a.Object.Kind, Resource: a.Object.Resource, Name: m.Name})
	}
	a.Summary = fmt.Sprintf("%s was refused %s in %s when it tried to %s.", writerOf(shown).Name(), text.Count(f.Count, "times"), detect.Duration(f.Span()), what)
	a.NextStep = adviseOn(a.Evidence.Error, "Retrying has not helped, so something must change.", a.Object, kubectlRef(c))
}

func (auditStuckError) Suspect(c *detect.Case, log detect.Excerpt) string {
	for counter := range c.Counters() {
		if log.Ongoing(counter) && counter.Example != nil {
			return fmt.Sprintf("was refused to %s %s: %s", writerOf(counter).Name(), text.Count(counter.Total, "times"), counter.Example.Text)
		}
	}
	return ""
}
