package correlator

import (
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestRivalsNameEachOther(t *testing.T) {
	child := model.Object{Kind: "Deployment", Namespace: "shop", Name: "web"}
	for name, c := range map[string]struct {
		change func(a, b *model.Alert)
		fight  bool
	}{
		"two operators write one child": {func(_, _ *model.Alert) {}, true},
		"the child is the other's object": {func(_, b *model.Alert) {
			b.Object, b.Targets = child, nil
		}, true},
		"two controllers of one operator": {func(a, b *model.Alert) { b.Operator, b.Controller = a.Operator, "scaler" }, true},
		"unnamed controllers of two kinds": {func(a, b *model.Alert) {
			b.Operator, b.Controller, b.Object.Kind = a.Operator, "", "Scaler"
		}, true},
		"the kind in another case": {func(_, b *model.Alert) { b.Targets[0].Kind = "deployment" }, true},
		"an unknown kind":          {func(_, b *model.Alert) { b.Targets[0].Kind = "" }, true},
		"a child with no namespace": {func(a, b *model.Alert) {
			a.Targets[0].Kind, b.Targets[0], b.Object.Namespace = "ClusterRole", model.Object{Kind: "ClusterRole", Name: "web"}, "other"
		}, true},

		"one controller":                 {func(a, b *model.Alert) { b.Operator, b.Controller = a.Operator, "scaler, Widget" }, false},
		"a file's log and the audit log": {func(a, b *model.Alert) { a.Operator, b.Actors = "manager", []model.Actor{{Name: "scaler"}} }, false},
		"another cluster":                {func(_, b *model.Alert) { b.Cluster = "eu" }, false},
		"another kind":                   {func(_, b *model.Alert) { b.Targets[0].Kind = "Service" }, false},
		"another namespace":              {func(_, b *model.Alert) { b.Targets[0].Namespace = "other" }, false},
		"a resolved alert":               {func(_, b *model.Alert) { b.Status = model.Resolved }, false},
		"an old backlog":                 {func(_, b *model.Alert) { b.Historic = true }, false},
		"nobody writes": {func(a, b *model.Alert) {
			a.Targets, b.Targets, b.Object = nil, nil, a.Object
		}, false},
	} {
		a, b := alert("reconcile-loop", "a"), alert("reconcile-loop", "b")
		a.Targets = []model.Object{{Kind: "Deployment", Name: "web"}}
		b.Operator, b.Targets = "ops/scaler", []model.Object{child}
		c.change(&a, &b)
		given := []model.Alert{a, b}
		_, annotated := Correlate(given)
		for i, joined := range annotated {
			other := given[1-i]
			switch rivals := joined.Rivals; {
			case given[i].Rivals != nil:
				t.Errorf("%s: the input was changed", name)
			case !c.fight && rivals != nil, c.fight && len(rivals) != 1:
				t.Errorf("%s: %s has the rivals %+v", name, joined.ID, rivals)
			case c.fight && (rivals[0].AlertID != other.ID || rivals[0].Operator != other.Operator || rivals[0].Target.Name != "web" || rivals[0].Target.Kind == ""):
				t.Errorf("%s: %s has the rival %+v", name, joined.ID, rivals[0])
			}
		}
	}
}

func TestRivalsAreNamedOnceAndBounded(t *testing.T) {
	shared := []model.Object{{Kind: "ConfigMap", Name: "shared"}}
	mine := alert("reconcile-loop", "mine")
	mine.Operator, mine.Targets = "ops/other", shared
	unnamed := alert("value-flap", "a")
	unnamed.Controller = ""
	for want, firing := range map[int][]model.Alert{
		1: {alert("reconcile-loop", "a"), unnamed}, maxRivals: alike("reconcile-loop", 0, 100),
	} {
		for i := range firing {
			firing[i].Targets = shared
		}
		_, annotated := Correlate(append(firing, mine))
		if got := annotated[len(firing)].Rivals; len(got) != want || got[0].Controller != "widget" {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
}
