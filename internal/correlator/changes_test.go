package correlator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestRemindersAndUpdatesShowCurrentCountsAndEvidence(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(time.Hour)
	w.alerts[0].Count, w.alerts[0].Evidence.Cycle = 500, []string{"later"}
	w.fire(alert("value-flap", "a"))
	w.pass(time.Hour)
	w.alerts[0].Count = 9000
	w.pass(24 * time.Hour)
	const title = "Value flap and reconcile loop on Widget shop/a"
	w.hear("opened: Reconcile loop on Widget shop/a", "updated: "+title, "reminder: "+title)
	for i, count := range []int64{500, 9000} {
		if loop := w.sent[i+1].Alerts[1]; loop.Count != count || !slices.Equal(loop.Evidence.Cycle, []string{"later"}) || loop.Incident != w.sent[0].Incident {
			t.Errorf("the %s has %+v", w.sent[i+1].Reason, loop)
		}
	}
}

func TestAPartitionThatIsAwayResolvesNothingAndDelaysTheReminder(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(wait)
	w.away = true
	w.pass(48 * time.Hour)
	w.hear("opened: Reconcile loop on Widget shop/a")
	w.away = false
	w.pass(time.Minute)
	w.hear("reminder: Reconcile loop on Widget shop/a")
}

func TestAPartitionThatLostItsStateEndsOnlyItsOwnAlerts(t *testing.T) {
	w := newWorld(t)
	w.partition = 1
	w.fire(alert("stuck-error:x", "elsewhere"))
	w.pass(wait)
	w.partition, w.tracker, w.alerts = 0, NewTracker(), []model.Alert{alert("reconcile-loop", "a")}
	w.pass(wait)
	w.tracker, w.alerts = NewTracker(), nil
	w.pass(wait)
	w.hear("opened: Stuck error on Widget shop/elsewhere", "opened: Reconcile loop on Widget shop/a", "resolved: Reconcile loop on Widget shop/a")
}

func TestACorrelatorThatLostItsStateLearnsWhatStillFires(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"), alert("stuck-error:x", "b"))
	w.pass(wait)
	w.resolve(w.alerts[1])
	w.pass(wait)
	w.heard, w.Correlator = len(w.sent), New(w.cfg)
	w.tracker.Resend()
	w.pass(time.Hour)
	w.hear("opened: Reconcile loop on Widget shop/a")
}

func TestAChangeOfSeverityIsSentAndARiseIsNews(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	for _, severity := range []model.Severity{model.Warning, model.Critical, model.Info} {
		w.alerts[0].Severity = severity
		w.pass(wait)
		if n := w.sent[len(w.sent)-1]; n.Changed != 1 || n.Alerts[0].Severity != severity {
			t.Errorf("%s was sent as %+v", severity, n)
		}
	}
	w.hear("opened: Reconcile loop on Widget shop/a", "updated: Reconcile loop on Widget shop/a")
}

func TestAnAlertThatOnlyFellSilentGoesOnInItsIncident(t *testing.T) {
	w := newWorld(t)
	w.fire(alike("reconcile-loop", 0, 2)...)
	firing := slices.Clone(w.alerts)
	w.pass(wait)
	for i := range w.alerts {
		w.alerts[i] = endedAs(w.alerts[i], model.Silent, w.now)
	}
	w.pass(time.Hour)
	// The second comes back first, so the incident's id cannot simply follow from it.
	for i := range slices.Backward(firing) {
		w.alerts[i] = firing[i]
		w.pass(wait)
	}
	w.hear("opened: Reconcile loop on 2 Widget objects", "resolved: Reconcile loop on 2 Widget objects", "opened: Reconcile loop on Widget shop/w1")
	for i, n := range w.sent {
		if n.Incident != w.sent[0].Incident || n.Reopened != (i == 2) {
			t.Errorf("notification %d is of %s, and reopens it: %t", i, n.Incident, n.Reopened)
		}
	}
}

func TestAnAlertToldAsAlreadyOverCanTurnOutToGoOn(t *testing.T) {
	w := newWorld(t)
	a := alert("reconcile-loop", "a")
	w.fire(endedAs(a, model.Silent, w.now))
	w.pass(wait)
	w.alerts[0] = a
	w.pass(wait)
	w.resolve(a)
	w.pass(wait)
	const title = "Reconcile loop on Widget shop/a"
	w.hear("past: "+title, "opened: "+title, "resolved: "+title)
}

func TestAWithdrawalIsToldOnlyIfTheAlertWas(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "told"))
	w.pass(wait)
	w.fire(alert("value-flap", "waiting"))
	w.pass(time.Second)
	w.fire(alert("conflict-storm", "never sent"))
	for i := range w.alerts {
		w.alerts[i] = endedAs(w.alerts[i], model.Withdrawn, w.now)
	}
	w.pass(time.Hour)
	w.hear("opened: Reconcile loop on Widget shop/told", "resolved: Reconcile loop on Widget shop/told")
}

func TestAdviceIsNeverSent(t *testing.T) {
	w := newWorld(t)
	w.fire(alike("needless-writes", 0, 2)...)
	w.alerts[0].Advice, w.alerts[1].Advice = true, true
	w.fire(alert("reconcile-loop", "w0"))
	w.pass(time.Hour)
	w.resolve(w.alerts[0])
	w.alerts[2].Advice = true
	w.pass(48 * time.Hour)
	w.hear("opened: Reconcile loop on Widget shop/w0", "resolved: Reconcile loop on Widget shop/w0")
	if told := w.changes(); len(told) != 1 || w.sent[1].Alerts[0].Resolution != model.Ignored {
		t.Errorf("told of %v, and ended as %q", told, w.sent[1].Alerts[0].Resolution)
	}
}

func TestAChildThatShowsLaterMakesRivals(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("reconcile-loop", "a", writing("Service", "web")), edited("reconcile-loop", "b", of("ops/mesh")))
	w.pass(wait)
	w.alerts[1].Targets = w.alerts[0].Targets
	w.pass(2 * time.Minute)
	if rivals := w.Placements()[w.alerts[0].ID].Rivals; len(rivals) != 1 {
		t.Errorf("the rivals are %+v", rivals)
	}
}

func TestATrackerSendsOnlyWhatIsNewAndEachMinuteItsOperators(t *testing.T) {
	w := newWorld(t)
	w.operators = []model.Heartbeat{{Operator: "ops/busy"}, {Operator: "ops/quiet"}}
	w.fire(alert("reconcile-loop", "a"))
	for range 180 {
		w.alerts[0].Count++
		w.operators[0].Lines++
		w.pass(time.Second)
	}
	if busy, quiet := w.Correlator.operators["ops/busy"].heardAt.Sub(epoch()), w.Correlator.operators["ops/quiet"].heardAt.Sub(epoch()); w.updates != 3 || busy != 2*time.Minute || quiet != 0 {
		t.Errorf("%d updates in three minutes; the operators were heard after %s and %s", w.updates, busy, quiet)
	}
	w.operators = w.operators[:1]
	w.pass(time.Second)
	if w.Correlator.operators["ops/quiet"] != nil {
		t.Error("an operator that the partition has forgotten is still kept")
	}
}

func TestOnlySoManyResolvedAlertsAreRemembered(t *testing.T) {
	c := New(newWorld(t).cfg)
	for i := range maxResolved + 10 {
		c.resolved[digest(count(i, ""))] = resolvedAlert{at: epoch().Add(time.Duration(i))}
	}
	c.Tick(epoch(), NoLookup)
	if _, oldestKept := c.resolved[digest(count(0, ""))]; len(c.resolved) != maxResolved || oldestKept {
		t.Errorf("%d are kept, the oldest among them: %t", len(c.resolved), oldestKept)
	}
}

func TestAFollowerReportsEachChangeOnceWithItsIncident(t *testing.T) {
	f, loop, flap := NewFollower(), alert("reconcile-loop", "a"), alert("value-flap", "a")
	loop.Historic = true
	var got []model.Alert
	for _, changes := range [][]model.Alert{{loop}, {loop}, {loop, flap}, {endedAs(loop, model.Settled, epoch()), flap}, {endedAs(loop, model.Settled, epoch())}} {
		got = append(got, f.Update(epoch(), changes)...)
	}
	if len(got) != 3 || got[1].ID != flap.ID || got[2].Status != model.Resolved || !got[0].Historic {
		t.Fatalf("reported %+v", got)
	}
	if got[0].Incident == "" || got[1].Incident != got[0].Incident || got[2].Incident != got[0].Incident {
		t.Errorf("the incidents are %q, %q and %q", got[0].Incident, got[1].Incident, got[2].Incident)
	}
}

func TestBecomingCriticalIsAnEscalationEachTime(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	var got []string
	for _, severity := range []model.Severity{model.Warning, model.Critical, model.Info, model.Warning, model.Critical} {
		w.alerts[0].Severity = severity
		w.pass(wait)
		n := w.lastSent()
		got = append(got, fmt.Sprint(n.Alerts[0].PreviousSeverity, ">", n.Alerts[0].Severity, " quiet:", n.Quiet, " escalated:", n.Escalated))
	}
	want := []string{
		">warning quiet:false escalated:false", "warning>critical quiet:false escalated:true", "critical>info quiet:true escalated:false",
		"info>warning quiet:false escalated:false", "warning>critical quiet:false escalated:true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("told as %q", got)
	}
}

func TestANewSinkIsToldOnceOfWhatIsOpenAndAudible(t *testing.T) {
	w := newWorld(t)
	w.silence("s", model.SilenceMatch{Name: "muted"}, time.Hour)
	w.fire(alert("reconcile-loop", "a"), alert("reconcile-loop", "b"), alert("stuck-error:x", "muted"))
	w.pass(time.Minute)
	told := w.members[w.alerts[0].ID].incident.notified
	w.sent, w.away = nil, true
	w.command(AddSink("new"))
	w.pass(30 * time.Second)
	w.restart()
	w.away = false
	w.fire(alert("value-flap", "later"))
	w.pass(20 * time.Minute)
	w.hear("opened: Reconcile loop on 2 Widget objects", "opened: Value flap on Widget shop/later")
	if first := w.sent[0]; first.Recipient != "new" || first.Changed != 2 || w.sent[1].Recipient != "" || len(w.newSinks) > 0 {
		t.Errorf("sent %+v", w.sent)
	}
	if now := w.members[w.alerts[0].ID].incident.notified; !now.at.Equal(told.at) {
		t.Error("the other sinks' reminder has been put off")
	}
}

func TestAWatchIsToldOnceIfItFoundSomethingAndStaysWithItsAlert(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"), alert("stuck-error:x", "b"))
	w.pass(wait)
	w.heard = len(w.sent)
	found := model.Watch{Findings: []model.WatchFinding{{Fields: []model.FieldChange{{Path: "spec.size"}}}}}
	for range 2 {
		w.command(AddWatch(w.alerts[0].ID, found))
		w.command(AddWatch(w.alerts[1].ID, model.Watch{Error: "forbidden"}))
		w.restart()
		w.pass(wait)
	}
	w.hear("updated: Reconcile loop on Widget shop/a")
	if n := w.lastSent(); !n.Watched || n.Alerts[0].Evidence.Fields[0].Path != "spec.size" {
		t.Errorf("told as %+v", n)
	}
	w.resolve(w.alerts...)
	w.pass(wait)
	shown := Annotate(w.alerts, w.Placements())
	if len(shown[0].Evidence.Fields) != 1 || shown[1].Evidence.Watch.Error != "forbidden" || w.history[0].Alerts[0].Evidence.Watch == nil {
		t.Errorf("once resolved, it shows %+v and stores %+v", shown, w.history)
	}
	w.pass(25 * time.Hour)
	if len(w.watches) > 0 {
		t.Error("a day on, the results are still kept")
	}
}
