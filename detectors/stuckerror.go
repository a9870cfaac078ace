package detectors

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// stuckError finds an object that keeps failing with the same error.
type stuckError struct{}

func (stuckError) Counts(_ *ruleset.Rule, t *history.Track) bool { return t.Kind == history.Errors }

func (stuckError) Observe(o *history.Object, s *Sighting) {
	if s.Failure != model.FailureError || s.Life != "" {
		return
	}
	// Libraries log errors all day that harm no object. One that names none counts if it
	// is about a watch that cannot work, or about reconciling in a log that never names objects.
	if (s.Claim == model.ClaimNone || s.Background) && (!s.Operative || !s.Background && !s.Anonymous) {
		return
	}
	group := meaning.ErrorKey(s.Error, s.Object)
	// An error is often logged twice, in other words each time, so each wording is counted apart.
	key := group
	if s.Error != s.Message {
		key += meaning.ErrorKey(s.Message, s.Object)
	}
	if t := s.track(o, history.Errors, key, s.Controller, mostFailureTracks); t != nil && (s.Pass == 0 || t.IDs.New(s.Pass, s.Batch)) {
		count(o, t, s)
		note(t, s, s.Error)
		t.Note.Group, o.Errors = group, max(o.Errors, t.Total)
	}
}

func (stuckError) Find(c *Case) []Finding {
	var parts []Part
	for _, t := range c.Object.Tracks {
		if t.Kind != history.Errors {
			continue
		}
		parts = append(parts, c.runs(t, history.Shape{
			Accept: func(w history.Window) bool {
				// Back-off doubles, so its last gap is half the time so far. A longer
				// one lies between two errors that each cleared.
				const oneIn = 3
				return 3*w.Gap.Span() <= 2*w.Span() && failsOften(c.Object, t, w, oneIn) && !clearedIn(c.Object, t, w.Gap) && !restartedIn(c.Object, w.Stretch)
			},
			Quiet: func(run history.Stretch) int64 { return untilSettled(c.Object, t, run) },
		})...)
	}
	return join(parts)
}

// samePass is how far from a failure the other lines of its pass may be.
const samePass = 2 * history.SlotMillis

// clearedIn reports whether a long gap between two failures holds
// a pass besides the one that ended it, and no other error.
func clearedIn(o *history.Object, failures *history.Track, gap history.Stretch) bool {
	from := gap.Start + samePass
	return gap.Span() > history.ShortestQuiet && slices.ContainsFunc(o.Tracks, func(t *history.Track) bool {
		return t.Weighs(failures) && len(t.Between(from, gap.Last)) >= 2
	}) && !slices.ContainsFunc(o.Tracks, func(t *history.Track) bool {
		return t.Kind == history.Errors && t.Sum(from, gap.Last-samePass) > 0
	})
}

// untilSettled is how long after its last failure a run is seen to be over: once
// the same controller has made a pass that had time to fail, and did not.
func untilSettled(o *history.Object, failures *history.Track, run history.Stretch) int64 {
	quiet, patience := int64(math.MaxInt32), max(history.ShortestQuiet, 3*run.Period())
	for _, t := range o.Tracks {
		if t.Kind >= history.PassByMessage || t.Controller != failures.Controller {
			continue
		}
		if later := t.Between(run.Last+samePass, math.MaxInt64); len(later) > 0 && failuresIn(o, later[0].First()-samePass, later[0].First()+patience) == 0 {
			quiet = min(quiet, later[0].First()+patience-run.Last)
		}
	}
	return quiet
}

func (stuckError) Explain(c *Case, f *Finding, a *model.Alert) {
	describe(c, f, a, c.Rule.Unit())
	// Of an episode's errors, the one to show is still going on, and most complete.
	shown := slices.MaxFunc(f.Parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Last/60_000, b.Last/60_000), cmp.Compare(len(a.Track.Note.Text), len(b.Track.Note.Text)))
	}).Track
	quote(shown, a)
	a.Evidence.ErrorKey = fmt.Sprintf("%016x", shown.Note.Group)
	a.Summary = fmt.Sprintf("%s failed %s in %s with the same error.", subject(a), text.Count(f.Count, "times"), span(f))
	a.NextStep = adviseOn(a.Evidence.Error, a.Object)
}

// adviseOn says what to look at, where the error is in the API server's or the network's own words.
func adviseOn(err string, object model.Object) string {
	err = strings.ReplaceAll(err, `\"`, `"`)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err, phrase) })
	}
	switch {
	case has(`" is invalid: `):
		return adviseOnInvalid(err, object)
	case has(`is forbidden: User "`):
		user, verb, resource := between(err, `User "`, `"`), between(err, `" cannot `, " "), between(err, ` resource "`, `"`)
		if group := between(err, `API group "`, `"`); group != "" {
			name, sub, _ := strings.Cut(resource, "/")
			resource = strings.TrimSuffix(name+"."+group+"/"+sub, "/")
		}
		resource, sub, hasSub := strings.Cut(resource, "/")
		command := fmt.Sprintf("kubectl auth can-i %s %s --as %s", word(verb), word(resource), word(user))
		if hasSub {
			command += " --subresource " + word(sub)
		}
		if namespace := between(err, `in the namespace "`, `"`); namespace != "" {
			command += " -n " + word(namespace)
		}
		return fmt.Sprintf("The operator lacks a permission. Confirm it with `%s`, then add it to the operator's role.", command)
	case has(`" not found`):
		missing := quotedBefore(err, `" not found`)
		return fmt.Sprintf("It needs %s, which was not found. Check with `%s`, and whether the spec names the right one.", missing, kubectlGet(missing, object))
	case has(`admission webhook "`, `failed calling webhook "`):
		return fmt.Sprintf("The webhook %s stops the request. Find it with `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations`.", word(between(err, `webhook "`, `"`)))
	case has("no matches for kind", "could not find the requested resource"):
		return "The API server does not serve a kind or version that the operator asks for. Compare the error with `kubectl api-resources`."
	case has("exceeded quota"):
		return fmt.Sprintf("A quota stops the request. See what is used with `kubectl describe resourcequota%s`.", inNamespace(object.Namespace))
	case has("connection refused", "connection reset", "i/o timeout", "no such host", "no route to host"):
		return "The operator cannot reach the address in the error. Check that what should answer there is running, and that no network policy stands between them."
	case has("x509:"):
		return "A certificate is refused. Check its expiry, its names, and the CA that the operator trusts."
	case object.Name == "":
		return "Retrying has not helped, so something must change. Start from the error's text."
	}
	return fmt.Sprintf("Retrying has not helped, so something must change. Read the error against the object's spec, status and Events: `kubectl describe %s`.", reference(object, object))
}

func adviseOnInvalid(err string, object model.Object) string {
	refused := quotedBefore(err, `" is invalid: `)
	field := word(strings.TrimPrefix(between(err, `" is invalid: `, ":"), "["))
	switch {
	case strings.Contains(err, "updates to statefulset spec"):
		return fmt.Sprintf("The API server forbids this update to %s of %s: only the fields that the error lists may change. Undo the change that led to it, or let the "+
			"operator create the StatefulSet anew while its pods keep running: `kubectl delete %s --cascade=orphan`.", field, refused, reference(refused, object))
	case strings.Contains(err, "immutable") || strings.Contains(err, "Forbidden"):
		return fmt.Sprintf("The API server forbids changing %s of %s. Compare `%s` with what the operator wants; undo that change, or have the object created anew.", field, refused, kubectlGet(refused, object))
	}
	return fmt.Sprintf("The API server refuses the value of %s in %s. Find the setting that it comes from in `%s`.", field, refused, kubectlGet(object, object))
}

func between(s, before, after string) string {
	_, s, _ = strings.Cut(s, before)
	s, _, _ = strings.Cut(s, after)
	return s
}

// quotedBefore reads `Kind.group "name` from the text that ends where marker starts.
func quotedBefore(err, marker string) model.Object {
	head, _, _ := strings.Cut(err, marker)
	at := strings.LastIndexByte(head, '"')
	kind := strings.TrimSpace(head[:max(at, 0)])
	return model.Object{Kind: kind[strings.LastIndexByte(kind, ' ')+1:], Name: head[at+1:]}
}
