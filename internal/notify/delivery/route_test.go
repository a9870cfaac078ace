package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/sinks"
)

// rig is one sink, its store and the firing alerts, all of which outlast a route.
type rig struct {
	t     *testing.T
	store memoryStore

	mu        sync.Mutex
	firing    []model.Alert
	failures  []error
	sent      []model.Notification
	at        []time.Time
	refreshed [][]model.Alert
	// latency is how long the sink takes to answer what it has received.
	latency time.Duration
}

func newRig(t *testing.T) *rig { return &rig{t: t, store: memoryStore{}} }

func (*rig) Wants(model.Notification) bool { return true }

func (*rig) RefreshInterval() time.Duration { return time.Minute }

func (g *rig) Send(ctx context.Context, n model.Notification) error {
	err := g.answer(func() { g.sent, g.at = append(g.sent, n), append(g.at, time.Now()) })
	if !pause.For(ctx, g.latency) {
		return ctx.Err()
	}
	return err
}

func (g *rig) Refresh(_ context.Context, firing []model.Alert) error {
	return g.answer(func() { g.refreshed = append(g.refreshed, firing) })
}

func (g *rig) answer(note func()) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	note()
	if len(g.failures) > 0 {
		err, g.failures = g.failures[0], g.failures[1:]
	}
	return err
}

// route starts a route anew, as after a restart.
func (g *rig) route(m Match) *Route {
	routes, err := New(Config{}, Environment{
		Store:      func(string) sinks.Store { return g.store },
		Firing:     func(context.Context) ([]model.Alert, error) { return g.firing, nil },
		Registerer: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		g.t.Fatal(err)
	}
	routes[0].sink, routes[0].match = g, m
	return routes[0]
}

func (g *rig) handle(r *Route, notifications ...model.Notification) {
	g.t.Helper()
	for _, n := range notifications {
		if err := r.Handle(g.t.Context(), n); err != nil {
			g.t.Fatal(err)
		}
	}
}

// expect checks the health that another replica reads, and r's own metrics.
func (g *rig) expect(r *Route, want string) {
	g.t.Helper()
	r.recording.Lock()
	defer r.recording.Unlock()
	h, err := g.route(Match{}).Health(g.t.Context())
	got := fmt.Sprintf("delivered=%d refused=%d failing=%t error=%s", h.Delivered, h.Refused, h.Failing, h.LastError)
	if err != nil || got != want || (testutil.ToFloat64(r.metrics.failing) == 1) != h.Failing {
		g.t.Errorf("the health is %s, %v, and the gauge %v; want %s", got, err, testutil.ToFloat64(r.metrics.failing), want)
	}
}

func sample(t *testing.T) (opened, resolved model.Notification) {
	opened, resolved, err := Sample(time.Now(), model.Warning)
	if err != nil {
		t.Fatal(err)
	}
	return opened, resolved
}

func TestRetriesForHoursWithCappedDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.failures = slices.Repeat([]error{errors.New("down")}, 500)
		g.failures[1] = &sinks.Error{Reason: "slow down", RetryAfter: 90 * time.Second}
		g.failures[2] = &sinks.Error{Reason: "slow down", RetryAfter: 1000 * time.Hour}
		r := g.route(Match{})
		opened, resolved := sample(t)
		var wg sync.WaitGroup
		wg.Go(func() { g.handle(r, opened, resolved) })
		time.Sleep(time.Hour)
		g.expect(r, "delivered=0 refused=0 failing=true error=down")
		wg.Wait()
		g.expect(r, "delivered=2 refused=0 failing=false error=down")

		gap := func(i int) time.Duration { return g.at[i+1].Sub(g.at[i]) }
		if gap(0) < minRetry || gap(0) > time.Second || gap(1) != 90*time.Second || gap(2) != maxRetryAfter || gap(499) > maxRetry || gap(499) < maxRetry/3 {
			t.Errorf("the gaps are %s, %s, %s … %s", gap(0), gap(1), gap(2), gap(499))
		}
		if first := slices.IndexFunc(g.sent, func(n model.Notification) bool { return n.ID == resolved.ID }); first != 501 {
			t.Errorf("the resolution was attempt %d", first)
		}
		if failures, deliveries := testutil.ToFloat64(r.metrics.failures), testutil.ToFloat64(r.metrics.deliveries); failures != 500 || deliveries != 2 {
			t.Errorf("counted %v failures and %v deliveries", failures, deliveries)
		}
	})
}

func TestABriefRefusalLosesNothing(t *testing.T) {
	for _, refusal := range []*sinks.Error{{Reason: "refused", Permanent: true}, {Reason: "refused", Permanent: true, EndpointAtFault: true}} {
		synctest.Test(t, func(t *testing.T) {
			g := newRig(t)
			// Refusals long before and after an outage do not add up.
			g.failures = slices.Concat([]error{refusal, refusal}, slices.Repeat([]error{errors.New("down")}, 100), []error{refusal})
			r := g.route(Match{})
			opened, resolved := sample(t)
			g.handle(r, opened, resolved)
			g.expect(r, "delivered=2 refused=0 failing=false error=refused")
		})
	}
}

func TestASinkThatRefusesEverythingIsFailing(t *testing.T) {
	for limit, refusal := range map[time.Duration]*sinks.Error{
		contentRefusalLimit:  {Reason: "refused", Permanent: true},
		endpointRefusalLimit: {Reason: "refused", Permanent: true, EndpointAtFault: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, began := newRig(t), time.Now()
			g.failures = slices.Repeat([]error{refusal}, 1000)
			r := g.route(Match{})
			opened, resolved := sample(t)
			g.handle(r, opened)
			if waited := time.Since(began); waited < limit || waited > limit+maxRetry || testutil.ToFloat64(r.metrics.refusals) != 1 {
				t.Errorf("it was skipped after %s, want %s", waited, limit)
			}
			g.expect(r, "delivered=0 refused=1 failing=true error=refused")

			restarted := g.route(Match{})
			restarted.takeOver(t.Context())
			g.expect(restarted, "delivered=0 refused=1 failing=true error=refused")
			g.failures = nil
			g.handle(restarted, resolved)
			g.expect(restarted, "delivered=1 refused=1 failing=false error=refused")
		})
	}
}

func TestAnAttemptInFlightFinishesAfterAStop(t *testing.T) {
	for latency, delivered := range map[time.Duration]bool{10 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			g, began := newRig(t), time.Now()
			g.latency = latency
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			opened, _ := sample(t)
			err := g.route(Match{}).Handle(ctx, opened)
			if (err == nil) != delivered || time.Since(began) > time.Second+finishTimeout {
				t.Errorf("an answer after %s gave %v after %s", latency, err, time.Since(began))
			}
		})
	}
}

func TestRetryAfterHoldsForTheNextNotificationToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.failures = []error{&sinks.Error{Reason: "slow down", RetryAfter: time.Minute}}
		r := g.route(Match{})
		first, second := sample(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := r.Handle(ctx, first); err == nil {
			t.Fatal("it was delivered")
		}
		g.handle(r, second)
		if gap := g.at[1].Sub(g.at[0]); gap != time.Minute {
			t.Errorf("the next attempt came after %s", gap)
		}
	})
}

func TestARestartRepeatsNoDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		opened, _ := sample(t)
		g.failures = []error{errors.New("down")}
		ctx, cancel := context.WithTimeout(t.Context(), minRetry/2)
		defer cancel()
		if err := g.route(Match{}).Handle(ctx, opened); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("an undelivered notification gives %v", err)
		}

		g.handle(g.route(Match{}), opened)
		g.handle(g.route(Match{}), opened)
		if len(g.sent) != 2 {
			t.Fatalf("%d attempts", len(g.sent))
		}
		g.expect(g.route(Match{}), "delivered=1 refused=0 failing=false error=down")
	})
}

func TestRunRepeatsOnlyLiveAlertsThatMatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.firing = []model.Alert{
			{ID: "live", Status: model.Firing, Severity: model.Critical},
			{ID: "minor", Status: model.Firing, Severity: model.Info},
			{ID: "historic", Status: model.Firing, Severity: model.Critical, Historic: true},
			{ID: "advice", Status: model.Firing, Severity: model.Critical, Advice: true},
			{ID: "over", Status: model.Resolved, Severity: model.Critical},
		}
		g.failures = []error{errors.New("down")}
		r := g.route(Match{Severity: []string{"critical"}})
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() { r.Run(ctx) })
		synctest.Wait()
		g.expect(r, "delivered=0 refused=0 failing=true error=down")
		wg.Wait()
		g.expect(r, "delivered=0 refused=0 failing=false error=down")
		if len(g.refreshed) != 4 || len(g.refreshed[3]) != 1 || g.refreshed[3][0].ID != "live" {
			t.Errorf("refreshed %+v", g.refreshed)
		}
	})
}

func TestASinkThatComesBackToAReplicaIsNotShownAsStillFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.failures = []error{errors.New("down")}
		r := g.route(Match{})
		opened, _ := sample(t)
		first, cancel := context.WithTimeout(t.Context(), minRetry/2)
		defer cancel()
		if err := r.Handle(first, opened); err == nil {
			t.Fatal("it was delivered")
		}
		r.Run(first)

		g.handle(g.route(Match{}), opened)
		second, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.Run(second)
		g.expect(r, "delivered=1 refused=0 failing=false error=down")
	})
}

func TestStoredValues(t *testing.T) {
	g := newRig(t)
	opened, _ := sample(t)
	g.store[stateKey] = []byte(`{"version":3,"value":[]}`)
	if err := g.route(Match{}).Handle(t.Context(), opened); err == nil || !strings.Contains(err.Error(), "newer release") || len(g.sent) > 0 {
		t.Errorf("a newer version gives %v", err)
	}
	g.store[stateKey] = []byte(`{"vers`)
	r := g.route(Match{})
	g.handle(r, opened)
	g.expect(r, "delivered=1 refused=0 failing=false error=")
}

func TestEveryStoredValueOfFormat1IsRead(t *testing.T) {
	g, at := newRig(t), time.Date(2026, 1, 15, 10, 0, 0, 0, time.UTC)
	g.store[stateKey] = []byte(`{"version":1,"value":{"health":{"name":"","type":"","failing":true,"pending":0,"delivered":4,"refused":2,` +
		`"last_success_at":"2026-01-15T10:00:00Z","last_error_at":"2026-01-15T11:00:00Z","last_error":"down"},"done":"n1","sending":"n2"}}`)
	g.store["share"] = []byte(`{"version":1,"value":{"firing":{"a":18446744073709551615},"partial":true,"untold":true,` +
		`"since":"2026-01-15T10:00:00Z","peak":3,"peak_title":"At its worst"}}`)

	rec, err := load[routeState](t.Context(), g.route(Match{}), stateKey)
	if want := (routeState{Health: health{true, 4, 2, at, at.Add(time.Hour), "down"}, Done: "n1"}); err != nil || rec != want {
		t.Errorf("the record is %+v (%v), want %+v", rec, err, want)
	}
	s, err := load[subset](t.Context(), g.route(Match{}), "share")
	want := subset{
		Firing: map[string]subsetAlert{"a": {Path: math.MaxUint64}}, Partial: true, Unsent: true, Since: at,
		Peak: heading{Title: "At its worst", Objects: 3, Operators: 1},
	}
	if err != nil || !reflect.DeepEqual(s, want) {
		t.Errorf("the share is %+v (%v), want %+v", s, err, want)
	}
}
