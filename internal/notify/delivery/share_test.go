package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

func failing(path string) model.Alert {
	namespace, name, _ := strings.Cut(path, "/")
	return model.Alert{
		ID: path, Rule: "stuck-error", Detector: "stuck-error", Severity: model.Warning, Status: model.Firing,
		Operator: "ops/widget", Object: model.Object{Namespace: namespace, Name: name}, Evidence: model.Evidence{ErrorKey: "x"},
	}
}

// hear steps a grouper through lists of firing objects, a minute apart, and returns
// what a sink with the matcher is sent. Every notification meets a restarted route, twice.
func hear(t *testing.T, m Match, steps ...string) (messages, changes []string) {
	g, grouper := newRig(t), notify.NewGrouper(notify.Config{FollowUpInterval: 3 * time.Minute})
	for i, step := range steps {
		var alerts []model.Alert
		for path := range strings.FieldsSeq(step) {
			alerts = append(alerts, failing(path))
		}
		for _, n := range grouper.Step(time.Unix(int64(60*i), 0), alerts) {
			g.handle(g.route(m), n, n)
		}
	}
	for _, n := range g.sent {
		if !n.Quiet {
			messages = append(messages, fmt.Sprint(n.Reason, ": ", n.Title))
		}
		for i, a := range n.Alerts {
			if !m.takes(a) {
				t.Errorf("the sink was sent %s", a.ID)
			}
			if i < n.Changed {
				changes = append(changes, a.ID+" "+string(a.Status))
			}
		}
	}
	if len(g.store) > 1 {
		t.Errorf("the ended incident left %q", g.store)
	}
	return messages, changes
}

func TestATeamsShareHasItsOwnStartAndEnd(t *testing.T) {
	steps := []string{"a/1", "a/1 b/1", "a/1 b/1 b/2", "a/1 b/1 b/2", "a/1 b/2", "a/1", "a/1", ""}
	for namespace, want := range map[string][]string{
		"a": {"opened: Stuck error on a/1", "resolved: Stuck error on a/1"},
		"b": {"opened: Stuck error on b/1", "updated: Stuck error on 2 objects", "resolved: Stuck error on 2 objects"},
		"c": nil,
		"*": {"opened: Stuck error on a/1", "updated: Stuck error on 3 objects", "resolved: Stuck error on 3 objects"},
	} {
		messages, changes := hear(t, Match{Namespace: []string{namespace}}, steps...)
		if !slices.Equal(messages, want) {
			t.Errorf("%s heard %q, want %q", namespace, messages, want)
		}
		if namespace == "b" && !slices.Equal(changes, []string{"b/1 firing", "b/2 firing", "b/1 resolved", "b/2 resolved"}) {
			t.Errorf("b was sent %q", changes)
		}
	}
}

func TestAShareOfASplitCrowdIsCountedWhole(t *testing.T) {
	var paths []string
	for i := range 1500 {
		paths = append(paths, fmt.Sprint(string(rune('a'+i%3)), "/", i))
	}
	for namespace, objects := range map[string]string{"*": "1,500", "!c": "1,000", "c": "500"} {
		messages, _ := hear(t, Match{Namespace: []string{namespace}}, strings.Join(paths, " "), "")
		if title := "Stuck error on " + objects + " objects"; !slices.Equal(messages, []string{"opened: " + title, "resolved: " + title}) {
			t.Errorf("%s heard %q", namespace, messages)
		}
	}
}

func TestMatch(t *testing.T) {
	a, restarts := failing("shop/x"), failing("/")
	a.Cluster, a.Operator, a.Rule = "eu", "eu/ops/widget", "quota-hit"
	for _, c := range []struct {
		m     Match
		alert model.Alert
		want  bool
	}{
		{Match{}, a, true},
		{Match{Operator: []string{"ops/widget"}}, a, true},
		{Match{Operator: []string{"us/*", "eu/*"}}, a, true},
		{Match{Operator: []string{"*", "!ops/w?dget"}}, a, false},
		{Match{Namespace: []string{"!dev-*"}, Severity: []string{"Warning"}}, a, true},
		{Match{Namespace: []string{"shop"}, Severity: []string{"critical"}}, a, false},
		{Match{Detector: []string{"quota-hit"}}, a, true},
		{Match{Namespace: []string{"ops"}}, a, false},
		{Match{Namespace: []string{"ops"}}, restarts, true},
	} {
		if got := c.m.takes(c.alert); got != c.want {
			t.Errorf("%+v on %s gives %t", c.m, c.alert.ID, got)
		}
	}
}
