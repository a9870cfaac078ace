package correlator

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestScanGroupsAsMessagesDo(t *testing.T) {
	w := newWorld(t)
	w.fire(differentSymptoms()...)
	w.fire(alike("stuck-error:z", 0, 50)...)
	w.pass(wait)
	sent, shown := map[string]string{}, map[string]string{}
	for _, n := range w.sent {
		sent[n.Incident] = n.Title
	}
	slices.Reverse(w.alerts)
	incidents, _ := Correlate(w.alerts)
	for _, in := range incidents {
		shown[in.ID] = in.Title
	}
	if !maps.Equal(sent, shown) {
		t.Errorf("sent %v, shown %v", sent, shown)
	}
}

func during(a model.Alert, from, to time.Duration) model.Alert {
	a.ID, a.StartedAt, a.FiredAt = a.ID+from.String(), epoch().Add(from), epoch().Add(from)
	if to > 0 {
		a.Status, a.LastSeenAt, a.ResolvedAt = model.Resolved, epoch().Add(to), epoch().Add(to)
	}
	return a
}

func TestEpisodesApartInTimeAreApart(t *testing.T) {
	loop, conflicts := alert("reconcile-loop", "a"), alert("conflict-storm", "a")
	conflicts.Severity = model.Critical
	alerts := []model.Alert{during(loop, 0, time.Hour), during(loop, 3*time.Hour, 0)}
	before, _ := Correlate(alerts)
	alerts = append(alerts, during(conflicts, time.Minute, 2*time.Hour), during(conflicts, 4*time.Hour, 5*time.Hour))

	var got []string
	incidents, _ := Correlate(alerts)
	for i, in := range incidents {
		got = append(got, fmt.Sprint(in.Status, " ", in.Severity, " ", in.Title, " ", len(in.Alerts), " ", in.StartedAt.Hour(), " ", in.ResolvedAt.Hour()))
		if in.ID != before[i].ID {
			t.Errorf("the id of %s changed when a symptom joined", in.Title)
		}
	}
	want := []string{"firing warning Reconcile loop on Widget shop/a 2 13 0", "resolved critical Conflict storm and reconcile loop on Widget shop/a 2 10 12"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTitle(t *testing.T) {
	restarts, custom, gadget := alert("operator-restarts", ""), alert("custom", "a"), alert("stuck-error", "b")
	restarts.Object, custom.Rule, gadget.Object.Kind = model.Object{}, "quota-hit", "Gadget"
	in := func(cluster, name string) model.Alert {
		a := alert("reconcile-loop", name)
		a.Cluster, a.Operator = cluster, cluster+"/"+a.Operator
		return a
	}
	for want, alerts := range map[string][]model.Alert{
		"Reconcile loop on Widget shop/a in 2 clusters":    {in("eu", "a"), in("us", "a")},
		"Reconcile loop on 2 Widget objects in 2 clusters": {in("eu", "a"), in("us", "b")},
		"Operator restarts in ops/widget":                  {restarts},
		"Quota-hit on Widget shop/a":                       {custom},
		"Value flap and reconcile loop on Widget shop/a and 1 related object": {
			edited("value-flap", "a", writing("Gadget", "b")), edited("reconcile-loop", "b", kind("Gadget")),
		},
		"Stuck error on 2 objects": {alert("stuck-error", "a"), gadget},
		"Stuck error, value flap and 2 more symptoms on Widget shop/a": {
			alert("reconcile-loop", "a"), alert("value-flap", "a"), alert("stuck-error", "a"), custom,
		},
	} {
		if got := Summarize(alerts, Scope{}).Title; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAVersionNoteNamesOperatorsUnlessAllChanged(t *testing.T) {
	upgrade := &model.Version{Previous: "w:v1", Image: "w:v2"}
	alerts := []model.Alert{{Operator: "eu/w", Version: upgrade}, {Operator: "us/w", Version: upgrade}, {Operator: "ap/w"}}
	for who, got := range map[string]string{
		"the operator":             VersionNote(alerts[:2], 2),
		"eu/w and 1 more operator": VersionNote(alerts, 3),
		"us/w":                     VersionNote(alerts[1:], 2),
	} {
		if want := "It began soon after " + who + " changed from v1 to v2."; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAlertsThatTheCorrelatorHasNotPlacedStillHaveAnIncident(t *testing.T) {
	placed, resolved, advice := alert("reconcile-loop", "a"), endedAs(alert("value-flap", "a"), model.Settled, epoch()), alert("needless-writes", "b")
	advice.Advice = true
	placement := model.Placement{Incident: "told", Rivals: []model.Rival{{AlertID: "rival"}}}
	got := Annotate(
		[]model.Alert{placed, resolved, alert("reconcile-loop", "b"), alert("value-flap", "b"), advice},
		map[string]model.Placement{placed.ID: placement, resolved.ID: placement},
	)
	if got[0].Incident != "told" || len(got[0].Rivals) != 1 || got[1].Incident != "told" || got[1].Rivals != nil {
		t.Errorf("the placed alerts are %+v", got[:2])
	}
	if got[2].Incident == "" || got[2].Incident != got[3].Incident || got[4].Incident == "" || got[4].Incident == got[2].Incident {
		t.Errorf("the others are in %q, %q and %q", got[2].Incident, got[3].Incident, got[4].Incident)
	}
}
