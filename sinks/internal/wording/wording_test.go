package wording

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestExcerpts(t *testing.T) {
	child := []model.Object{{Kind: "Pod", Name: "web"}}
	for want, a := range map[string]model.Alert{
		"[{What repeats [a b c d delete-web (3 lines left out)]}]": {Targets: child, Evidence: model.Evidence{Cycle: strings.Fields("a b c d e f delete-web g")}},
		"[{Keeps writing [Pod web]}]":                              {Targets: child},
		"[{Error [denied]}]":                                       {Evidence: model.Evidence{Error: "denied", Cycle: []string{"a"}}},
		"[{Logged cause [OOMKilled]}]":                             {Detector: "operator-restarts", Evidence: model.Evidence{Error: "OOMKilled"}},
		"[{Audit log [Writers: a/b: 3 requests; jo (manager kubectl) Fields: spec.size: 1, 2]}]": {
			Actors:   []model.Actor{{Name: "system:serviceaccount:a:b", Count: 3}, {Name: "jo", Manager: "kubectl"}},
			Evidence: model.Evidence{Fields: []model.FieldChange{{Path: "spec.size", Values: []string{"1", "2"}}}},
		},
		"[{Values [size: 1 → 2]}]": {Evidence: model.Evidence{Field: "size", Values: []string{"1", "2"}}},
		"[]":                       {Summary: "size is denied", Evidence: model.Evidence{Error: "denied", Field: "size", Values: []string{"1"}}},
	} {
		if got := fmt.Sprint(Excerpts([]model.Alert{a, a})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFightsSayEachThingOnce(t *testing.T) {
	child, parent := model.Object{Kind: "Pod", Name: "web"}, model.Object{Kind: "App", Name: "shop"}
	a := model.Alert{Operator: "ours", Rivals: []model.Rival{
		{Operator: "theirs", Controller: "app", Object: parent, Target: child},
		{Operator: "ours", Controller: "pod", Object: child, Target: child},
	}}
	want := []string{
		"Pod web is also written by theirs (controller app), for App shop.",
		"Pod web is written here, and controller pod has an alert on it too.",
	}
	if got := Fights([]model.Alert{a, a}, strings.TrimSpace); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFleetIsCountedAndAFewAreNamed(t *testing.T) {
	n := model.Notification{Title: "Loop", Operator: "c0/ops/a", Objects: 40, Operators: 12, Clusters: 12}
	for _, cluster := range []string{"c0", "c1", "c2", "c3", "c4", "c5"} {
		for _, operator := range []string{"/events/a", "/ops/a"} {
			n.Alerts = append(n.Alerts, model.Alert{Status: model.Firing, Cluster: cluster, Operator: cluster + operator, Object: model.Object{Namespace: "shop", Name: "w"}})
		}
	}
	expect := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(Objects(n, Plain), "shop/w in c0, shop/w in c1, shop/w in c2, shop/w in c3, shop/w in c4 and 35 more")
	expect(Operators(n, Plain), "ops/a in c0, c1, c2, c3, c4 and 7 more")
	expect(Preview(n), "Loop (ops/a)")

	n.Objects, n.Title = 12, "Loop on shop/w in 12 clusters"
	expect(Objects(n, Plain), "")

	n.Operators, n.Title = 24, "Loop"
	expect(Operators(n, Plain), "c0/ops/a, c1/ops/a, c2/ops/a, c3/ops/a, c4/ops/a and 19 more")
	expect(Preview(n), "Loop (c0/ops/a and 23 more)")

	n.Operators, n.Clusters, n.Title = 1, 1, "Restarts in c0/ops/a"
	expect(Operators(n, Plain), "c0/ops/a")
	expect(Preview(n), "Restarts in c0/ops/a")

	n.Title, n.Operator = "Logs stopped in cluster c0", model.AllOperators("c0")
	n.Alerts = []model.Alert{{Status: model.Firing, Detector: "logs-stopped", Cluster: "c0", Operator: n.Operator}}
	expect(Operators(n, Plain), "every operator in c0")
	expect(Preview(n), n.Title)
}

func TestAnAlertFromTheAuditLogNamesItsCluster(t *testing.T) {
	n := model.Notification{Title: "Fight", Operator: "argocd/argocd", Operators: 1, Clusters: 1}
	n.Alerts = []model.Alert{{Status: model.Firing, Cluster: "eu", Operator: n.Operator}}
	if operators, preview := Operators(n, Plain), Preview(n); operators != "eu/argocd/argocd" || preview != "Fight (eu/argocd/argocd)" {
		t.Errorf("got %q and %q", operators, preview)
	}
}

func TestAFiringIncidentLastsUntilItsMessageEvenBetweenRetries(t *testing.T) {
	since := time.Date(2026, 1, 15, 10, 0, 0, 0, time.UTC)
	n := model.Notification{Since: since, At: since.Add(20 * time.Minute), Alerts: []model.Alert{{LastSeenAt: since.Add(11 * time.Minute)}}}
	for reason, want := range map[model.Reason]time.Duration{model.ReasonOpened: 20 * time.Minute, model.ReasonResolved: 11 * time.Minute} {
		if n.Reason = reason; Lasted(n) != want {
			t.Errorf("%s: it lasted %s, want %s", reason, Lasted(n), want)
		}
	}
}

func TestAWithdrawnIncidentIsNotSaidToHaveSettled(t *testing.T) {
	n := model.Notification{Reason: model.ReasonResolved, Title: "Loop", Changed: 1, Alerts: []model.Alert{{Resolution: model.Withdrawn}}}
	if headline, ending := Headline(n), Ending(n); headline != "Withdrawn: Loop" || ending != "Lines that arrived late have shown that this alert was wrong." {
		t.Errorf("got %q and %q", headline, ending)
	}
}
