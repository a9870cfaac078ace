package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// This file gathers the evidence that the audit log's alerts share. The writes
// and bodies behind it are kept only for a while, so what they no longer show
// is taken over from the alert as it was.

func actorOf(w detect.Writer, count int64) model.Actor {
	return model.Actor{Name: w.User, Manager: w.Manager, Workload: w.Workload, Count: count}
}

// setActors makes the writers of a finding's parts the alert's actors.
func setActors(a *model.Alert, f *detect.Finding) {
	a.Actors = nil
	for _, p := range f.Parts {
		addActor(a, writerOf(p.Counter), p.Count)
	}
}

// addActor adds to a user's count among an alert's actors, which stay in order of their counts.
func addActor(a *model.Alert, w detect.Writer, count int64) {
	if at := slices.IndexFunc(a.Actors, func(actor model.Actor) bool { return actor.Name == w.User }); at >= 0 {
		a.Actors[at].Count += count
	} else {
		a.Actors = append(a.Actors, actorOf(w, count))
	}
	slices.SortStableFunc(a.Actors, func(a, b model.Actor) int { return cmp.Compare(b.Count, a.Count) })
}

func listActors(a *model.Alert) string {
	var names []string
	for _, actor := range a.Actors {
		names = append(names, model.ShortUser(actor.Name))
	}
	slices.Sort(names)
	return strings.Join(names, " and ")
}

func managersOf(a *model.Alert) (managers []string) {
	for _, actor := range a.Actors {
		managers = append(managers, actor.Manager)
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

// toolsOf returns the actors' field managers and account names, by which a known tool, such as Argo CD, gets its own advice.
func toolsOf(a *model.Alert) []string {
	tools := managersOf(a)
	for _, actor := range a.Actors {
		tools = append(tools, actor.Name[strings.LastIndexByte(actor.Name, ':')+1:])
	}
	return tools
}

func listWebhooks(e *model.Evidence) string { return kubectl.Prose(strings.Join(e.Webhooks, " or ")) }

func webhookNote(e *model.Evidence) string {
	if len(e.Webhooks) == 0 {
		return ""
	}
	return fmt.Sprintf("The webhook %s alters these writes, so a value may be its choice and not the writer's.", listWebhooks(e))
}

// howToSeeField says how to find the changing field, where the audit log has not shown it.
func howToSeeField(c *detect.Case) string {
	if slices.ContainsFunc(c.Object.Writes.Between(0, history.Forever), func(w detect.Write) bool { return w.HasBody() }) {
		return watchWriters(kubectlRef(c))
	}
	return kubectl.Sentences(fmt.Sprintf("The audit log would name the field if its policy had level RequestResponse for %s.", kubectl.Prose(c.Object.Resource)), watchWriters(kubectlRef(c)))
}

// explainWrites adds all that an object's latest writes show, and returns the changing field that is the likeliest cause, or nil.
func explainWrites(c *detect.Case, f *detect.Finding, onStatus bool, a *model.Alert) *changingField {
	e, writes := &a.Evidence, c.Object.Writes
	e.Unchanged, e.Compared = countNoOps(writes.Between(f.Start, f.Last))
	if e.Compared == 0 {
		e.Unchanged, e.Compared = c.Earlier.Unchanged, c.Earlier.Compared
	}
	changing := explainFields(c, f, onStatus, a)
	e.Webhooks = c.Earlier.Webhooks
	if writes != nil && writes.MutatedAt >= f.Start {
		e.Webhooks = writes.Webhooks
		if len(e.Fields) == 0 && 2*e.Unchanged > e.Compared {
			for _, path := range writes.WebhookPaths {
				e.Fields = append(e.Fields, model.FieldChange{Path: path, Managers: writes.Webhooks})
			}
		}
	}
	explainContext(c, f, a)
	return changing
}

// explainContext adds the object's owner, what came before the episode, and what it set off.
func explainContext(c *detect.Case, f *detect.Finding, a *model.Alert) {
	if writes := c.Object.Writes; writes != nil && writes.Owner.Name != "" && len(a.Owners) == 0 {
		a.Owners = []model.Object{writes.Owner}
	}
	a.Evidence.PrecededBy = cmp.Or(precursor(c, f, a), c.Earlier.PrecededBy)
	var further int64
	for family := range c.Cluster.Descendants(c.Object.Object) {
		further += family.Effects.Sum(f.Start, f.Last)
	}
	// A few such writes are normal, and are not reported. Nor are those of churn
	// under generated names, since the episode's own requests are among them.
	significant := further > f.Count/2 && f.Parts[0].Counter.Label != freshRemovals
	if significant || c.Earlier.FurtherWrites > 0 {
		a.Evidence.FurtherWrites = max(further, c.Earlier.FurtherWrites)
	}
}

// precursor returns the last edit by someone else just before a finding: to its
// object, to one that it is named after or owned by, or to a writer's own workload.
func precursor(c *detect.Case, f *detect.Finding, a *model.Alert) *model.Precursor {
	const justBefore, rollout = 30 * second, 5 * minute
	var last detect.Edit
	consider := func(namespace string, within int64, related func(model.Object) bool) {
		for _, edit := range c.Cluster.Edits(namespace) {
			byActor := slices.ContainsFunc(a.Actors, func(actor model.Actor) bool { return actor.Name == edit.User })
			inTime := edit.At >= f.Start-within && edit.At <= f.Start
			if inTime && edit.At >= last.At && !byActor && related(edit.Object) {
				last = edit
			}
		}
	}
	consider(c.Object.Namespace, justBefore, func(o model.Object) bool {
		namedAfter := strings.Contains("-"+c.Object.Name+"-", "-"+o.Name+"-")
		return namedAfter || slices.ContainsFunc(a.Owners, func(owner model.Object) bool { return owner.Name == o.Name })
	})
	for _, actor := range a.Actors {
		if namespace, name, ok := strings.Cut(actor.Workload, "/"); ok && last.At == 0 {
			consider(namespace, rollout, func(o model.Object) bool { return o.Group == "apps" && o.Name == name })
		}
	}
	if last.At == 0 {
		return nil
	}
	return &model.Precursor{Actor: last.User, At: time.UnixMilli(last.At).UTC(), Object: last.Object, Paths: editedPaths(c, last)}
}

// editedPaths returns the fields that an edit changed, or else those that its patch named.
func editedPaths(c *detect.Case, edit detect.Edit) (paths []string) {
	const maxPaths, lookBack = 5, 4
	if o := c.Cluster.Find(edit.Object); o != nil {
		o.Writes.Replay(false, edit.At, lookBack, func(w *detect.Write, changes []objdiff.Change) {
			for _, change := range changes {
				if w.At() == edit.At && len(paths) < maxPaths && !objdiff.Secret("", change.Path) {
					paths = append(paths, change.Path)
				}
			}
		})
	}
	if len(paths) == 0 {
		return edit.Paths
	}
	return paths
}
