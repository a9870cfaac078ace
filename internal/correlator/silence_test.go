package correlator

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func (w *world) command(c Command) {
	w.t.Helper()
	message, err := c.Encode(w.now)
	if err = errors.Join(err, w.Receive(0, message, w.now)); err != nil {
		w.t.Fatal(err)
	}
}

// silence takes an alert's id for its incident's, as the API does.
func (w *world) silence(id string, match model.SilenceMatch, duration time.Duration) {
	w.t.Helper()
	placements := w.Placements()
	incident := slices.DeleteFunc(Annotate(w.alerts, placements), func(a model.Alert) bool { return a.Incident != placements[match.Incident].Incident })
	request := model.SilenceRequest{Match: match, Duration: duration.String(), Author: "ana", Comment: "known"}
	s, err := NewSilence(id, request, incident, []string{"reconcile-loop", "stuck-error", "operator-restarts"}, w.now)
	if err != nil {
		w.t.Fatal(err)
	}
	w.command(AddSilence(s))
}

func (w *world) lastSent() model.Notification { return w.sent[len(w.sent)-1] }

func TestASilencedAlertIsToldOnlyOnceTheSilenceEnds(t *testing.T) {
	for name, end := range map[string]func(*world){
		"lifted":  func(w *world) { w.command(ExpireSilence("s")) },
		"expired": func(w *world) { w.pass(48 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.cfg.ReminderInterval = 0
			w.silence("s", model.SilenceMatch{Operator: "widget", Name: "mut*"}, 72*time.Hour)
			w.fire(alert("reconcile-loop", "muted"))
			w.pass(25 * time.Hour)
			w.restart()
			placed := w.Placements()[w.alerts[0].ID]
			if len(w.sent) > 0 || !slices.Equal(placed.SilencedBy, []string{"s"}) || w.Overview().Silences[0].Alerts != 1 {
				t.Fatalf("sent %+v, placed %+v, listed %+v", w.sent, placed, w.Overview())
			}
			w.alerts[0].Count = 7
			end(w)
			w.pass(wait)
			w.hear("opened: Reconcile loop on Widget shop/muted")
			if n := w.sent[0]; !n.Unsilenced || n.Reopened || n.Incident != placed.Incident || n.Alerts[0].Count != 7 || n.Alerts[0].SilencedBy != nil {
				t.Errorf("told as %+v", n)
			}
			if s := w.Overview().Silences[0]; s.Status != model.SilenceExpired || s.ExpiresAt.After(w.now) {
				t.Errorf("listed as %+v", s)
			}
			w.pass(8 * 24 * time.Hour)
			if listed := w.Overview().Silences; len(listed) > 0 {
				t.Errorf("a week on, %+v is listed", listed)
			}
		})
	}
}

func TestWhatComesAndGoesUnderASilenceIsOnlyInTheHistory(t *testing.T) {
	w := newWorld(t)
	w.silence("s", model.SilenceMatch{Namespace: "shop"}, time.Hour)
	w.fire(alert("reconcile-loop", "a"), endedAs(alert("stuck-error:x", "over"), model.Settled, epoch()))
	w.pass(time.Minute)
	w.resolve(w.alerts[0])
	w.pass(2 * time.Hour)
	if len(w.sent) > 0 || len(w.history) != 2 || w.history[1].Alerts[0].SilencedBy[0] != "s" {
		t.Errorf("sent %+v, and stored %+v", w.sent, w.history)
	}
}

func TestSilencingAToldIncidentStopsAllButItsEnd(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(wait)
	w.silence("s", model.SilenceMatch{Incident: w.alerts[0].ID}, 7*24*time.Hour)
	w.pass(wait)
	w.hear("opened: Reconcile loop on Widget shop/a", "silenced: Reconcile loop on Widget shop/a")
	if n := w.lastSent(); n.Silence.Author != "ana" || n.Changed != 1 || n.Alerts[0].SilencedBy[0] != "s" {
		t.Errorf("told as %+v", n)
	}
	w.fire(append(alike("reconcile-loop", 0, 30), alert("stuck-error:x", "a"))...)
	w.pass(3 * 24 * time.Hour)
	w.hear()
	w.resolve(w.alerts...)
	w.pass(wait)
	w.hear("resolved: Reconcile loop on Widget shop/a")
	if told := w.changes(); len(told) != 1 {
		t.Errorf("the sinks heard of %v", told)
	}
}

func TestASilencedIncidentCoversItsObjectsLaterSymptomsAndChildren(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("create-delete", "a", writing("Service", "web")))
	w.pass(wait)
	w.silence("s", model.SilenceMatch{Incident: w.alerts[0].ID}, 24*time.Hour)
	w.resolve(w.alerts...)
	w.pass(91 * time.Second)
	w.heard = len(w.sent)
	w.fire(alert("reconcile-loop", "a"), edited("stuck-error:x", "a-config", kind("ConfigMap")))
	w.fire(edited("value-flap", "a", kind("Gadget")), edited("conflict-storm", "a", in("eu")))
	w.pass(wait)
	if got := w.changes(); len(got) != 3 || got[w.alerts[3].ID] == nil || got[w.alerts[4].ID] == nil {
		t.Errorf("only the namesakes of another kind or cluster should be told since, but the sinks heard %v", got)
	}
}

func TestMessagesCountOnlyWhatIsNotSilenced(t *testing.T) {
	w := newWorld(t)
	w.fire(alike("reconcile-loop", 0, 12)...)
	w.pass(wait)
	w.silence("s", model.SilenceMatch{Name: "w?"}, 30*time.Hour)
	w.pass(25 * time.Hour)
	w.hear("opened: Reconcile loop on 12 Widget objects", "reminder: Reconcile loop on 2 Widget objects")
	if n := w.lastSent(); len(n.Alerts) != 2 || n.Omitted != 0 {
		t.Errorf("the reminder has %d alerts, and omits %d", len(n.Alerts), n.Omitted)
	}
	w.pass(6 * time.Hour)
	w.hear("updated: Reconcile loop on 12 Widget objects")
}

func TestEachMatcher(t *testing.T) {
	onObject := edited("stuck-error:x", "orders", in("eu"))
	fromEvents := edited("reconcile-loop", "orders", in("eu"), of("events/widget-controller"))
	crash := crashing("ops/mq", in("eu"))
	for match, want := range map[model.SilenceMatch]int{
		{Cluster: "EU"}: 3, {Cluster: "us"}: 0, {Operator: "ops/widget"}: 2, {Operator: "eu/ops/mq"}: 1, {Rule: "stuck-*"}: 1,
		{Kind: "widget"}: 2, {Kind: "widgets"}: 2, {Kind: "Gadget"}: 0, {Namespace: "ops"}: 1, {Namespace: "shop", Name: "orders"}: 2,
		{Name: "order"}: 0, {Name: "orders", Rule: "operator-restarts"}: 0,
	} {
		w := newWorld(t)
		w.fire(onObject, fromEvents, crash)
		w.step()
		w.silence("s", match, time.Hour)
		if got := w.Overview().Silences[0].Alerts; got != want {
			t.Errorf("%s covers %d alerts, want %d", match, got, want)
		}
	}
}

func TestMistakenSilencesAreRefused(t *testing.T) {
	named := model.SilenceMatch{Name: "a"}
	for want, request := range map[string]model.SilenceRequest{
		"match: it is empty":         {Match: model.SilenceMatch{Name: " "}, Duration: "1h"},
		"duration: it is missing":    {Match: named},
		"needs a unit":               {Match: named, Duration: "7"},
		"use 1s to 366d":             {Match: named, Duration: "-1h"},
		`did you mean "stuck-error"`: {Match: model.SilenceMatch{Rule: "stuck_error"}, Duration: "1h"},
		"not a list":                 {Match: model.SilenceMatch{Namespace: "shop,web"}, Duration: "1h"},
		"holds a slash":              {Match: model.SilenceMatch{Name: "shop/orders"}, Duration: "1h"},
		"no incident or alert":       {Match: model.SilenceMatch{Incident: "x"}, Duration: "1h"},
		"comment: it is longer":      {Match: named, Duration: "1h", Comment: strings.Repeat("x", 1001)},
	} {
		if _, err := NewSilence("s", request, nil, []string{"stuck-error"}, epoch()); !errors.Is(err, model.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", request, err, want)
		}
	}
}

func TestSilencesAreBounded(t *testing.T) {
	w := newWorld(t)
	for i := range MaxSilences + 1 {
		w.silence(fmt.Sprint(i), model.SilenceMatch{Name: "a"}, time.Hour)
	}
	if last := w.Overview().Silences[MaxSilences]; last.ID != fmt.Sprint(MaxSilences) || last.Status != model.SilenceExpired {
		t.Errorf("the one too many is %+v", last)
	}
	w.pass(2 * time.Hour)
	if listed := len(w.Overview().Silences); listed != maxExpiredSilences {
		t.Errorf("%d expired silences are listed", listed)
	}

	w.fire(alike("reconcile-loop", 0, maxSilencedObjects+3)...)
	w.pass(wait)
	w.silence("large", model.SilenceMatch{Incident: w.alerts[0].ID}, time.Hour)
	if s := w.Overview().Silences[0]; len(s.Objects) != maxSilencedObjects || s.ObjectsLeftOut != 3 || s.Alerts != len(w.alerts) {
		t.Errorf("it remembers %d objects, leaves out %d and covers %d alerts", len(s.Objects), s.ObjectsLeftOut, s.Alerts)
	}
}

// Whatever is silenced when, a sink hears of an alert only while no silence covers it, and of the end of each that it knows.
func TestRandomSilencesLeaveNothingOpenAndReplayAlike(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		w, twin := newWorld(t), newWorld(t)
		for step := range 80 {
			id, match, lifted := fmt.Sprint(step), model.SilenceMatch{Name: oneOf("a", "b", "c", "*")}, fmt.Sprint(random.IntN(step+1))
			a := alert(oneOf("reconcile-loop", "stuck-error:x"), oneOf("a", "b", "c"))
			a.ID, a.StartedAt, a.FiredAt = id, w.now, w.now
			action, pick, gap := random.IntN(6), random.IntN(len(w.alerts)+1), time.Duration(1+random.IntN(2)*90)*time.Second
			twin.restart()
			for _, each := range []*world{w, twin} {
				switch {
				case action == 0:
					each.silence(id, match, 5*time.Minute)
				case action == 1:
					each.command(ExpireSilence(lifted))
				case action <= 3:
					each.fire(a)
				case pick < len(each.alerts) && each.alerts[pick].Status == model.Firing:
					each.resolve(each.alerts[pick])
				}
			}
			if got, want := encode(t, twin.step()), encode(t, w.step()); got != want {
				t.Fatalf("seed %d, step %d: the twin says\n%s\nand not\n%s", seed, step, got, want)
			}
			w.now, twin.now = w.now.Add(gap), twin.now.Add(gap)
		}
		w.resolve(w.alerts...)
		w.pass(time.Minute)
		checkSilencedOrder(t, w)
	}
}

func checkSilencedOrder(t *testing.T, w *world) {
	t.Helper()
	open := map[string]bool{}
	for _, n := range w.sent {
		if known := open[n.Incident]; !known && n.Reason != model.ReasonOpened || known && n.Reason == model.ReasonOpened && !n.Reopened {
			t.Fatalf("out of turn: %+v", n)
		}
		open[n.Incident] = n.Status() == model.Firing
		for i, a := range n.Alerts {
			speaksOfIt := a.Status == model.Firing && n.Reason != model.ReasonSilenced
			if speaksOfIt && len(a.SilencedBy) > 0 || !open[a.ID] && (!speaksOfIt || i >= n.Changed) {
				t.Fatalf("%s must not be in %+v", a.ID, n)
			}
			open[a.ID] = a.Status == model.Firing
		}
	}
	for id, still := range open {
		if still {
			t.Fatalf("%s never ended", id)
		}
	}
}
