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
		"[{Values [size: 1 → 2]}]":                                 {Evidence: model.Evidence{Field: "size", Values: []string{"1", "2"}}},
		"[]":                                                       {Summary: "size is denied", Evidence: model.Evidence{Error: "denied", Field: "size", Values: []string{"1"}}},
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
