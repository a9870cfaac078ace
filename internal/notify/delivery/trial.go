package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/sinks"
)

// Trial is one sink, opened to be tried by hand: with no matchers, retries or lasting state.
type Trial struct {
	Name, Type string
	// Send makes one attempt. It reports at once if the sink's files could not be read.
	Send func(context.Context, model.Notification) error
}

// Trials opens each configured sink.
func Trials(cfg Config, links sinks.Links) []Trial {
	var trials []Trial
	for _, e := range cfg.entries() {
		sink, err := e.open(e.Name, links, memoryStore{})
		trials = append(trials, Trial{e.Name, e.kind, func(ctx context.Context, n model.Notification) error {
			if err != nil {
				return &sinks.Error{Reason: strings.ReplaceAll(notify.Under(e.key, err).Error(), "\n", "; "), Permanent: true}
			}
			return sink.Send(ctx, n)
		}})
	}
	return trials
}

// Sample returns the start and the end of a made-up incident, which says that it is a test.
func Sample(now time.Time, severity model.Severity) (opened, resolved model.Notification, err error) {
	if severity.Rank() < 0 {
		return opened, resolved, errors.New("use info, warning or critical")
	}
	now = now.UTC()
	a := model.Alert{
		ID: "test-" + strings.ToLower(rand.Text()[:11]), Rule: "reconcile-loop", Detector: "reconcile-loop", Severity: severity, Status: model.Firing,
		Operator: "loopwatch/test-alert", Controller: "widget", Object: model.Object{Kind: "Widget", Namespace: "loopwatch-test", Name: "sample"},
		StartedAt: now.Add(-5 * time.Minute), FiredAt: now.Add(-4 * time.Minute), LastSeenAt: now, Count: 1500,
		Summary:  "This is a test from loopwatch test-alert: Widget loopwatch-test/sample was reconciled 1,500 times in 5m, about every 200ms.",
		NextStep: "Nothing is wrong. A real alert says here what to look at, such as `loopwatch why widget/sample -n loopwatch-test`.",
		Evidence: model.Evidence{
			Unit: "passes", RatePerMinute: 300, PeriodSeconds: 0.2,
			Cycle: []string{"reconciling Widget", "updating Deployment sample", "reconcile finished"},
		},
	}
	c := correlator.New(notify.Config{FollowUpInterval: time.Hour})
	c.Apply(now, a)
	opened = c.Tick(now, correlator.NoLookup)[0]
	a.Status, a.ResolvedAt, a.Resolution = model.Resolved, now, model.Settled
	c.Apply(now, a)
	return opened, c.Tick(now.Add(time.Millisecond), correlator.NoLookup)[0], nil
}

// memoryStore is a sinks.Store that lasts no longer than the process.
type memoryStore map[string][]byte

func (m memoryStore) Get(_ context.Context, key string) ([]byte, error) { return m[key], nil }

func (m memoryStore) Put(_ context.Context, key string, value []byte) error {
	m[key] = value
	return nil
}

func (m memoryStore) Delete(_ context.Context, key string) error {
	delete(m, key)
	return nil
}
