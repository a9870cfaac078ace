package wording

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestExhibits(t *testing.T) {
	child := []model.Object{{Kind: "Pod", Name: "web"}}
	for want, a := range map[string]model.Alert{
		"[{What repeats [a b c d delete-web (3 lines left out)]}]": {Targets: child, Evidence: model.Evidence{Cycle: strings.Fields("a b c d e f delete-web g")}},
		"[{Keeps writing [Pod web]}]":                              {Targets: child},
		"[{Error [denied]}]":                                       {Evidence: model.Evidence{Error: "denied", Cycle: []string{"a"}}},
		"[{Logged cause [OOMKilled]}]":                             {Detector: "operator-restarts", Evidence: model.Evidence{Error: "OOMKilled"}},
		"[{The writes [Writers: a/b: 3 requests Writers: jo (manager kubectl) Fields: spec.size: 1, 2]}]": {
			Actors:   []model.Actor{{Name: "system:serviceaccount:a:b", Count: 3}, {Name: "jo", Manager: "kubectl"}},
			Evidence: model.Evidence{Fields: []model.FieldChange{{Path: "spec.size", Values: []string{"1", "2"}}}},
		},
		"[{Values [size: 1 → 2]}]": {Evidence: model.Evidence{Field: "size", Values: []string{"1", "2"}}},
		"[]":                       {Summary: "size is denied", Evidence: model.Evidence{Error: "denied", Field: "size", Values: []string{"1"}}},
	} {
		if got := fmt.Sprint(Exhibits([]model.Alert{a, a})); got != want {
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
	n := model.Notification{Operator: "c0/ops/a", Objects: 40, Operators: 12, Clusters: 12}
	for _, cluster := range []string{"c0", "c1", "c2", "c3", "c4", "c5"} {
		for _, operator := range []string{"/events/a", "/ops/a"} {
			n.Alerts = append(n.Alerts, model.Alert{Status: model.Firing, Cluster: cluster, Operator: cluster + operator, Object: model.Object{Namespace: "shop", Name: "w"}})
		}
	}
	if names, more := Objects(n); len(names) != 5 || names[1] != "shop/w in c1" || more != "35 more" {
		t.Errorf("the objects are %q and %q", names, more)
	}
	if names, more := Operators(n); len(names) != 5 || names[1] != "c1/ops/a" || more != "7 more" {
		t.Errorf("the operators are %q and %q", names, more)
	}
	n.Operators = 1
	if names, more := Operators(n); len(names) != 1 || names[0] != n.Operator || more != "" {
		t.Errorf("the one operator is %q and %q", names, more)
	}
}

func TestAWithdrawnIncidentIsNotSaidToHaveSettled(t *testing.T) {
	n := model.Notification{Reason: model.ReasonResolved, Title: "Loop", Changed: 1, Alerts: []model.Alert{{Resolution: model.Withdrawn}}}
	if headline, ending := Headline(n), Ending(n); headline != "Withdrawn: Loop" || ending != "Lines that arrived late have shown that this alert was wrong." {
		t.Errorf("got %q and %q", headline, ending)
	}
}
