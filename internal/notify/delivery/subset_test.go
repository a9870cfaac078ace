package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// failing makes an alert of [CLUSTER:]NAMESPACE/NAME, which is critical if that ends in "!".
func failing(spec string) model.Alert {
	id, critical := strings.CutSuffix(spec, "!")
	a := model.Alert{
		ID: id, Rule: "stuck-error", Detector: "stuck-error", Severity: model.Warning, Status: model.Firing,
		Operator: "ops/widget", Evidence: model.Evidence{ErrorKey: "x"},
	}
	path := id
	if cluster, rest, found := strings.Cut(id, ":"); found {
		a.Cluster, a.Operator, path = cluster, cluster+"/"+a.Operator, rest
	}
	if critical {
		a.Severity = model.Critical
	}
	a.Object.Namespace, a.Object.Name, _ = strings.Cut(path, "/")
	return a
}

func inNamespace(name string) Match { return Match{Namespace: []string{name}} }

// hear steps a correlator through lists of firing objects, a minute apart, and returns
// what a sink with the filter is sent. Every notification meets a restarted route, twice.
func hear(t *testing.T, m Match, steps ...string) (messages, changes []string) {
	g, c := newRig(t), correlator.New(notify.Config{FollowUpInterval: 3 * time.Minute})
	var firing map[string]*model.Alert
	for i, step := range steps {
		now, before := time.Unix(int64(60*i), 0), firing
		firing = map[string]*model.Alert{}
		for spec := range strings.FieldsSeq(step) {
			a := failing(spec)
			firing[a.ID] = &a
			c.Apply(now, a)
		}
		for id, a := range before {
			if firing[id] == nil {
				a.Status = model.Resolved
				c.Apply(now, *a)
			}
		}
		for _, n := range c.Tick(now, func() map[string]*model.Alert { return firing }) {
			g.handle(g.route(m), n, n)
		}
	}
	for _, n := range g.sent {
		if !n.Quiet {
			messages = append(messages, fmt.Sprint(n.Reason, ": ", n.Title))
		}
		if !slices.ContainsFunc(g.sent, func(other model.Notification) bool { return other.Alerts[0].Operator == n.Operator }) {
			t.Errorf("the sink was told of the operator %s", n.Operator)
		}
		for i, a := range n.Alerts {
			if !m.matches(a) {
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
		messages, changes := hear(t, inNamespace(namespace), steps...)
		if !slices.Equal(messages, want) {
			t.Errorf("%s heard %q, want %q", namespace, messages, want)
		}
		if namespace == "b" && !slices.Equal(changes, []string{"b/1 firing", "b/2 firing", "b/1 resolved", "b/2 resolved"}) {
			t.Errorf("b was sent %q", changes)
		}
	}
}

func TestAShareOfASplitIncidentIsCountedWhole(t *testing.T) {
	var paths []string
	for i := range 1500 {
		paths = append(paths, fmt.Sprint(string(rune('a'+i%3)), "/", i))
	}
	for namespace, objects := range map[string]string{"*": "1,500", "!c": "1,000", "c": "500"} {
		messages, _ := hear(t, inNamespace(namespace), strings.Join(paths, " "), "")
		if title := "Stuck error on " + objects + " objects"; !slices.Equal(messages, []string{"opened: " + title, "resolved: " + title}) {
			t.Errorf("%s heard %q", namespace, messages)
		}
	}
}

func TestASinkForSomeClustersHearsOnlyOfThose(t *testing.T) {
	var many []string
	for i := range 1500 {
		many = append(many, fmt.Sprintf("%s:a/%d", []string{"dev", "prod-eu", "prod-us"}[i%3], i))
	}
	for _, c := range []struct{ clusters, firing, title string }{
		{"prod-eu", "dev:a/1 prod-eu:a/1 prod-us:a/1", "a/1"},
		{"prod-*", "dev:a/1 prod-eu:a/1 prod-us:a/1", "a/1 in 2 clusters"},
		{"*", "dev:a/1 prod-eu:a/1 prod-us:a/1", "a/1 in 3 clusters"},
		{"!dev", strings.Join(many, " "), "1,000 objects in 2 clusters"},
	} {
		messages, _ := hear(t, Match{Cluster: []string{c.clusters}}, c.firing, "")
		if title := "Stuck error on " + c.title; !slices.Equal(messages, []string{"opened: " + title, "resolved: " + title}) {
			t.Errorf("%s heard %q", c.clusters, messages)
		}
	}
	if err := (Match{Cluster: []string{"eu|us"}}).validate(); err == nil || !strings.HasPrefix(err.Error(), "cluster: ") {
		t.Errorf("a regular expression gives %v", err)
	}
}

func TestARiseInSeverityReachesAPagerAndATeam(t *testing.T) {
	pager := Match{Severity: []string{"critical"}}
	if messages, _ := hear(t, pager, "a/1", "a/1!", ""); !slices.Equal(messages, []string{"opened: Stuck error on a/1", "resolved: Stuck error on a/1"}) {
		t.Errorf("the pager heard %q", messages)
	}
	// The incident as a whole was critical from the start.
	if messages, _ := hear(t, inNamespace("b"), "a/1! b/1", "a/1! b/1!", ""); len(messages) != 3 || messages[1] != "updated: Stuck error on b/1" {
		t.Errorf("the team heard %q", messages)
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
		if got := c.m.matches(c.alert); got != c.want {
			t.Errorf("%+v on %s gives %t", c.m, c.alert.ID, got)
		}
	}
}

func TestATeamHearsWhenItsWholeShareIsSilencedAndWhenThatEnds(t *testing.T) {
	g, c := newRig(t), correlator.New(notify.Config{FollowUpInterval: time.Hour})
	shop, web := failing("shop/a"), failing("web/b")
	now := time.Unix(0, 0)
	silence, err := correlator.NewSilence("s", model.SilenceRequest{Match: model.SilenceMatch{Namespace: "shop"}, Duration: "1m"}, nil, nil, now)
	command, encodeErr := correlator.AddSilence(silence).Encode(now)
	if err != nil || encodeErr != nil {
		t.Fatal(err, encodeErr)
	}
	tick := func(at time.Time) {
		for _, n := range c.Tick(at, func() map[string]*model.Alert { return map[string]*model.Alert{shop.ID: &shop, web.ID: &web} }) {
			g.handle(g.route(inNamespace("shop")), n)
		}
	}
	c.Apply(now, shop, web)
	tick(now)
	if err := c.Receive(0, command, now); err != nil {
		t.Fatal(err)
	}
	tick(now.Add(time.Second))
	tick(now.Add(time.Minute))
	var got []string
	for _, n := range g.sent {
		got = append(got, fmt.Sprint(n.Reason, " ", n.Title, " quiet:", n.Quiet, " unsilenced:", n.Unsilenced))
	}
	want := []string{
		"opened Stuck error on shop/a quiet:false unsilenced:false", "silenced Stuck error on shop/a quiet:false unsilenced:false",
		"updated Stuck error on shop/a quiet:false unsilenced:true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the team got %q", got)
	}
}
