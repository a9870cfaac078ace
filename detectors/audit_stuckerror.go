package detectors

import (
	"cmp"
	"fmt"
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

// The label of a counter of refusals is the requestKind. That of the successes of the same kind has acceptedLabel before it.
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

// isRefusal reports whether a request failed in a way that can be a stuck error. Conflicts,
// throttling, and answers that there was nothing to do are routine, and so are a person's mistakes.
func isRefusal(r *detect.Request) bool {
	switch {
	case r.Code < http.StatusBadRequest, r.Code == http.StatusTooManyRequests, isConflict(r), isNeedless(r), r.ByHand:
		return false
	case r.BuiltIn:
		// Kubernetes' controllers pass on what a workload asks for, so a refused pod is a real fault.
		createsObject := r.Verb == audit.Create && r.Subresource == ""
		return createsObject && !isKubelet(r.User) && !strings.Contains(r.Message, "being terminated")
	}
	return true
}

func (auditStuckError) Observe(in *detect.Input) {
	r := in.Request
	nameless := ofSameKind(r.Object, r.Object.Namespace, "")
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
	// Creates that each try a new name would never add up, so each name is also counted once on the resource.
	triesNewName := first && r.Verb == audit.Create && r.Stem != r.Object.Name
	if r.Object.Name == "" || triesNewName {
		countRefusal(in, in.Lookup(nameless), nameless)
	}
}

// countAccepted counts a success, but only where there has been a refusal.
func countAccepted(in *detect.Input, o *detect.Object) {
	if o != nil && o.Errors > 0 {
		in.CountRequest(in.Lookup(o.Object), detect.Key{Label: acceptedLabel + requestKind(in.Request)})
	}
}

// countRefusal counts a refusal on an object, and returns how often the same one has now been counted.
func countRefusal(in *detect.Input, o *detect.Object, named model.Object) int64 {
	r := in.Request
	message := cmp.Or(r.Message, strings.TrimSpace(fmt.Sprintf("The API server answered %d %s", r.Code, http.StatusText(r.Code))))
	c := in.CountRequest(o, detect.Key{Label: requestKind(r), Hash: meaning.ErrorKey(message, named)})
	if c == nil {
		return 0
	}
	o.Errors++
	if c.Total >= 2 {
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
		accepted := c.Object.CounterFor(ruleset.StuckError, detect.Key{Label: acceptedLabel + counter.Label}, writerOf(counter).User)
		if accepted == nil {
			accepted = &detect.Counter{}
		}
		parts = append(parts, c.Runs(counter, detect.Criteria{
			After: accepted.Forgotten,
			Accept: func(w history.Window) bool {
				return fitsBackOff(w) && neverAccepted(c, counter, accepted, w.Stretch)
			},
			Quiet: func(run history.Stretch) int64 {
				// The first success ends the episode, unless it may be of another object.
				if later := accepted.Between(run.Last+1, history.Forever); len(later) > 0 && c.Object.Name != "" {
					return later[0].Last() - run.Last
				}
				return never
			},
		})...)
	}
	return detect.Join(parts)
}

// neverAccepted reports whether no request like the refused ones succeeded in a stretch. Among
// creates without a name a few may, since they can be of other objects. For pods, some workload
// must then also have got none lately: one that waits for quota gets a pod now and then.
func neverAccepted(c *detect.Case, refused, accepted *detect.Counter, w history.Stretch) bool {
	const refusalsPerOtherCreate = 3
	successes := accepted.Sum(w.Start, w.Last)
	if c.Object.Name != "" || successes == 0 {
		return successes == 0
	}
	if refusalsPerOtherCreate*successes >= w.Count {
		return false
	}
	stems := mentionsSince(refused, w.Start)
	if c.Object.Resource != "pods" || len(stems) == 0 {
		return true
	}
	return slices.ContainsFunc(stems, func(m detect.Mention) bool {
		return c.Cluster.Family(c.Object.Namespace, m.Name).Pods.Sum(w.Start+w.Span()/2, w.Last) == 0
	})
}

func (auditStuckError) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	shown := slices.MaxFunc(f.Parts, compareLastMinute).Counter
	setActors(a, f)
	explainContext(c, f, a)
	showError(shown, a)
	for _, m := range mentionsSince(shown, f.Start) {
		detect.AddTarget(a, ofSameKind(a.Object, "", m.Name))
	}
	a.Summary = fmt.Sprintf("%s was refused %s in %s when it tried to %s.",
		writerOf(shown).Name(), text.Count(f.Count, "times"), detect.Duration(f.Span()), describeAttempt(shown.Label, a.Object))
	a.NextStep = adviseOnError(a.Evidence.Error, retryingFailed, a.Object, kubectlRef(c))
}

// describeAttempt words a request of a requestKind, as in "create pods in shop".
func describeAttempt(kind string, o model.Object) string {
	verb := "write"
	if strings.HasSuffix(kind, "delete") {
		verb = "delete"
	} else if o.Name == "" {
		verb = "create"
	}
	what := o.String()
	if o.Name == "" && o.Namespace != "" {
		what = o.Resource + " in " + o.Namespace
	}
	if strings.HasPrefix(kind, "dry-run") {
		what += ", in a dry run"
	}
	return verb + " " + what
}

func (auditStuckError) Suspect(c *detect.Case, log detect.Excerpt) string {
	for counter := range c.Counters() {
		if log.Ongoing(counter) && counter.Example != nil {
			return fmt.Sprintf("was refused to %s %s: %s", writerOf(counter).Name(), text.Count(counter.Total, "times"), counter.Example.Text)
		}
	}
	return ""
}
