package correlator

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const wait = 5 * time.Second

func TestOneObjectIsOneIncident(t *testing.T) {
	w := newWorld(t)
	loop, conflicts, flap := alert("reconcile-loop", "a"), alert("conflict-storm", "a"), alert("value-flap", "a")
	conflicts.Object.Kind = ""
	w.fire(loop)
	w.pass(2 * time.Second)
	w.hear()
	w.fire(conflicts)
	w.pass(3 * time.Second)
	w.hear("opened: Conflict storm and reconcile loop on Widget shop/a")

	w.fire(flap)
	w.pass(wait)
	all := "Value flap, conflict storm and reconcile loop on Widget shop/a"
	w.hear("updated: " + all)
	w.resolve(flap, conflicts)
	w.pass(23 * time.Hour)
	w.hear()
	w.pass(2 * time.Hour)
	w.hear("reminder: Reconcile loop on Widget shop/a")
	w.resolve(loop)
	w.pass(48 * time.Hour)
	w.hear("resolved: " + all)

	w.everyAlertFiredAndResolved()
	if slices.ContainsFunc(w.sent, func(n model.Notification) bool { return n.Incident != w.sent[0].Incident }) {
		t.Error("the incident's id changed")
	}
	w.alerts = nil
	w.now = w.now.Add(resolvedRetention)
	w.pass(time.Second)
	if len(w.incidents)+len(w.members)+len(w.firing)+len(w.resolved)+len(w.tracker.sent) > 0 || w.NextTick() != 0 {
		t.Errorf("state is left over: %+v and %+v", w.Correlator, w.tracker)
	}
}

func TestASymptomThatComesBackIsNoNewsUnlessItIsWorse(t *testing.T) {
	w := newWorld(t)
	conflicts := alert("conflict-storm", "a")
	w.fire(alert("reconcile-loop", "a"), conflicts)
	w.pass(time.Hour)
	w.hear("opened: Conflict storm and reconcile loop on Widget shop/a")
	for _, severity := range []model.Severity{model.Warning, model.Critical} {
		w.hear()
		w.resolve(conflicts)
		w.pass(time.Hour)
		conflicts.ID, conflicts.Severity = conflicts.ID+"+", severity
		w.fire(conflicts)
		w.pass(time.Hour)
	}
	w.hear("updated: Conflict storm and reconcile loop on Widget shop/a")
}

func TestObjectsThatFailAlikeOverMinutes(t *testing.T) {
	w := newWorld(t)
	for i := 0; i < 500; i += 5 {
		w.fire(alike("stuck-error:x", i, i+5)...)
		w.pass(wait)
	}
	w.hear("opened: Stuck error on 5 Widget objects", "updated: Stuck error on 305 Widget objects")
	w.pass(2 * time.Minute)
	w.hear("updated: Stuck error on 500 Widget objects")

	w.fire(alike("stuck-error:x", 500, 503)...)
	w.pass(time.Hour)
	w.hear()
	w.resolve(w.alerts[:300]...)
	w.pass(wait)
	w.hear("updated: Stuck error on 203 Widget objects")
	for rest := range slices.Chunk(w.alerts[300:], 10) {
		w.resolve(rest...)
		w.pass(wait)
	}
	w.hear("resolved: Stuck error on 503 Widget objects")
	w.everyAlertFiredAndResolved()
}

func TestASurgeIsToldAMinuteAfterItEnds(t *testing.T) {
	w := newWorld(t)
	for i := 0; i < 500; i += 25 {
		w.fire(alike("stuck-error:x", i, i+25)...)
		w.pass(2 * wait)
	}
	w.hear("opened: Stuck error on 25 Widget objects")
	w.pass(time.Minute)
	w.pass(time.Second)
	w.hear("updated: Stuck error on 500 Widget objects")
	w.pass(time.Hour)
	w.hear()
}

func TestAnIncidentThatGrowsInStepsTakesFewFollowUps(t *testing.T) {
	w := newWorld(t)
	for i := 0; i < 600; i += 20 {
		w.fire(alike("stuck-error:x", i, i+20)...)
		w.pass(2 * time.Minute)
	}
	w.hear("opened: Stuck error on 20 Widget objects", "updated: Stuck error on 60 Widget objects", "updated: Stuck error on 80 Widget objects",
		"updated: Stuck error on 240 Widget objects", "updated: Stuck error on 540 Widget objects")
}

func TestObjectsThatPassThroughTheSameSymptomsStayTogether(t *testing.T) {
	w := newWorld(t)
	for i := range 5 {
		w.fire(alike("reconcile-loop", i, i+1)...)
		w.pass(time.Minute)
		w.fire(alike("conflict-storm", i, i+1)...)
		w.pass(time.Minute)
	}
	w.hear("opened: Reconcile loop on Widget shop/w0", "updated: Conflict storm and reconcile loop on Widget shop/w0")
}

func TestALaterObjectIsToldAtOnce(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("stuck-error:x", "a"))
	w.pass(time.Hour)
	w.fire(alert("stuck-error:x", "b"))
	w.pass(wait)
	w.hear("opened: Stuck error on Widget shop/a", "updated: Stuck error on 2 Widget objects")
}

// differentSymptoms has one incident for each object.
func differentSymptoms() []model.Alert {
	gadget, elsewhere := alert("reconcile-loop", "e"), alert("reconcile-loop", "f")
	gadget.Object.Kind, elsewhere.Operator = "Gadget", "ops/other"
	return []model.Alert{
		alert("stuck-error:x", "a"), alert("stuck-error:y", "b"),
		alert("create-delete", "c"), alert("reconcile-loop", "c"), alert("reconcile-loop", "d"), gadget, elsewhere,
	}
}

func TestDifferentSymptomsStayApart(t *testing.T) {
	w := newWorld(t)
	for i, a := range differentSymptoms() {
		a.StartedAt = epoch().Add(time.Duration(i))
		w.fire(a)
	}
	w.pass(wait)
	w.hear("opened: Stuck error on Widget shop/a", "opened: Stuck error on Widget shop/b", "opened: Create-delete churn and reconcile loop on Widget shop/c",
		"opened: Reconcile loop on Widget shop/d", "opened: Reconcile loop on Gadget shop/e", "opened: Reconcile loop on Widget shop/f")
}

func TestErrorsThatAllDifferFloodNothing(t *testing.T) {
	w := newWorld(t)
	for i := range 300 {
		w.fire(alert(fmt.Sprint("stuck-error:", i), fmt.Sprint(i)))
	}
	w.pass(wait)
	w.fire(alert("stuck-error:later", "later"))
	w.pass(wait)
	if last := w.sent[len(w.sent)-1]; len(w.incidents) != maxIncidentsPerRule+1 || last.Objects != 301-maxIncidentsPerRule || !last.Quiet {
		t.Errorf("%d incidents, the last with %d objects", len(w.incidents), last.Objects)
	}
	if incidents, _ := Correlate(w.alerts); len(incidents) != maxIncidentsPerRule+1 {
		t.Errorf("scan has %d incidents", len(incidents))
	}
}

func TestHistoricAlertsDoNotPage(t *testing.T) {
	w := newWorld(t)
	w.fire(alike("stuck-error:x", 0, 4)...)
	for i := range w.alerts {
		w.alerts[i].Historic = true
	}
	w.pass(time.Minute)
	if w.NextTick() != 0 || len(w.sent) > 0 {
		t.Fatalf("sent %v", w.sent)
	}
	w.alerts[0].Historic = false
	w.resolve(w.alerts[1:3]...)
	w.pass(time.Minute)
	w.hear("opened: Stuck error on Widget shop/w0", "past: Stuck error on 2 Widget objects")
	w.resolve(w.alerts[3])
	w.pass(time.Hour)
	w.hear()
	for _, a := range w.alerts[1:] {
		if told := w.changes()[a.ID]; !slices.Equal(told, []model.Status{model.Resolved}) {
			t.Errorf("%s was told as %v", a.ID, told)
		}
	}
}

func TestAnAlertThatEndsWhileGatheredStillFiresFirst(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(time.Second)
	w.resolve(w.alerts...)
	w.pass(time.Second)
	w.alerts = nil
	w.pass(wait)
	w.hear("opened: Reconcile loop on Widget shop/a", "resolved: Reconcile loop on Widget shop/a")
	if got := w.sent[1].Alerts[0].Resolution; got != model.Settled {
		t.Errorf("the resolution is %q", got)
	}
}

func TestAnAlertThatItsEngineDropsIsEnded(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(wait)
	w.alerts = nil
	w.pass(2 * time.Minute)
	w.hear("opened: Reconcile loop on Widget shop/a", "resolved: Reconcile loop on Widget shop/a")
	if a := w.sent[1].Alerts[0]; a.Status != model.Resolved || a.Resolution != model.Silent || a.ResolvedAt.IsZero() || a.Summary == "" {
		t.Errorf("it ends as %+v", a)
	}
}

func TestAClockThatStepsBackDelaysNothing(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(time.Second)
	w.now = w.now.Add(-time.Hour)
	w.pass(wait)
	w.hear("opened: Reconcile loop on Widget shop/a")
}

func TestAnyIncidentFitsInNotificationsAndIsOneMessage(t *testing.T) {
	w := newWorld(t)
	w.fire(alike("stuck-error:x", 0, 2000)...)
	for i := range w.alerts {
		w.alerts[i].Evidence.Lines = []string{strings.Repeat("<", 4000)}
		w.alerts[i].Object.Namespace = w.alerts[i].Object.Name // a headcount each, which nearly fills their bound
	}
	w.alerts[0].Summary, w.alerts[1].Evidence.Error = strings.Repeat("<", 150<<10), strings.Repeat("x", 800<<10)
	w.pass(wait)
	w.hear("opened: Stuck error on 2,000 Widget objects")
	w.resolve(w.alerts...)
	w.pass(wait)
	w.hear("resolved: Stuck error on 2,000 Widget objects")
	w.everyAlertFiredAndResolved()

	for i, n := range w.sent {
		if encoded, err := json.Marshal(n); err != nil || len(encoded) > MaxNotificationBytes {
			t.Errorf("notification %d has %d bytes: %v", i, len(encoded), err)
		}
		if ends := i == len(w.sent)-1; (n.Status() == model.Resolved) != ends {
			t.Errorf("notification %d of %d is %s", i, len(w.sent), n.Reason)
		}
	}
	if first := w.sent[0]; first.Omitted != 2000-len(first.Alerts) || first.Omitted == 0 || len(first.Headcounts) != 2000 {
		t.Errorf("the first has %d alerts and omits %d", len(first.Alerts), first.Omitted)
	}
}
