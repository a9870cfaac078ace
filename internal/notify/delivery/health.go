package delivery

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/internal/model"
)

const stateKey = "record"

// routeState is what outlasts a route's process. It is stored as it is, so a field may be added but not renamed.
type routeState struct {
	Health health `json:"health"`
	// Done is the last notification that was delivered or refused.
	Done string `json:"done,omitempty"`
	// Refusing is set from a refusal for good until the sink takes something again.
	Refusing bool `json:"refusing,omitempty"`
}

type health struct {
	Failing       bool      `json:"failing"`
	Delivered     int64     `json:"delivered"`
	Refused       int64     `json:"refused"`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	LastErrorAt   time.Time `json:"last_error_at,omitzero"`
	LastError     string    `json:"last_error,omitempty"`
}

// Health reports how deliveries are going. It leaves at zero what only the queue knows.
func (r *Route) Health(ctx context.Context) (model.SinkHealth, error) {
	rec, err := load[routeState](ctx, r, stateKey)
	h := rec.Health
	return model.SinkHealth{
		Name: r.name, Type: r.kind, Failing: h.Failing, Delivered: h.Delivered, Refused: h.Refused,
		LastSuccessAt: h.LastSuccessAt, LastErrorAt: h.LastErrorAt, LastError: h.LastError,
	}, err
}

func (r *Route) recordDelivery(ctx context.Context, n model.Notification) error {
	r.metrics.deliveries.Inc()
	return r.update(ctx, func(rec *routeState) {
		if r.sendFailing || rec.Refusing {
			r.log.Info("the sink takes notifications again")
		}
		rec.Done, rec.Refusing, r.sendFailing = n.ID, false, false
		rec.Health.Delivered++
		rec.Health.LastSuccessAt = time.Now().UTC()
	})
}

func (r *Route) recordRefusal(ctx context.Context, n model.Notification, err error) error {
	r.metrics.refusals.Inc()
	r.log.Error("the sink keeps refusing a notification, so it is skipped", "notification", n.ID, "incident", n.Title, "error", err)
	return r.update(ctx, func(rec *routeState) {
		rec.Done, rec.Refusing, r.sendFailing = n.ID, true, false
		rec.Health.Refused++
		rec.Health.LastError, rec.Health.LastErrorAt = err.Error(), time.Now().UTC()
	})
}

// recordFailure logs only when a run of failures starts or its error changes.
func (r *Route) recordFailure(ctx context.Context, retrying *bool, failure error) {
	r.metrics.failures.Inc()
	r.metrics.failing.Set(1)
	r.updateHealth(ctx, func(rec *routeState) {
		if !*retrying || rec.Health.LastError != failure.Error() {
			r.log.Warn("the sink is failing; its notifications wait and are retried", "error", failure)
		}
		*retrying = true
		rec.Health.LastError, rec.Health.LastErrorAt = failure.Error(), time.Now().UTC()
	})
}

// recordRefresh takes the number of alerts that were repeated. With none, the sink may not have been asked.
func (r *Route) recordRefresh(ctx context.Context, repeated int) {
	r.updateHealth(ctx, func(rec *routeState) {
		r.refreshFailing = false
		rec.Refusing = rec.Refusing && repeated == 0
	})
}

// takeOver carries a refusal on from before a restart or from another replica, since no retry will show it again.
func (r *Route) takeOver(ctx context.Context) {
	r.recording.Lock()
	defer r.recording.Unlock()
	// Handle reads the same record, and reports a failure to do so.
	if rec, err := load[routeState](ctx, r, stateKey); err == nil && rec.Refusing {
		r.metrics.failing.Set(1)
	}
}

// handOver forgets this replica's failures: whichever has the sink next reports on it.
func (r *Route) handOver() {
	r.recording.Lock()
	defer r.recording.Unlock()
	r.sendFailing, r.refreshFailing = false, false
	r.metrics.failing.Set(0)
}

// updateHealth is update for a change that is not worth holding up delivery.
func (r *Route) updateHealth(ctx context.Context, change func(*routeState)) {
	if err := r.update(ctx, change); err != nil && ctx.Err() == nil {
		r.log.Warn("the sink's health is not up to date", "error", err)
	}
}

// update reads the record anew each time, as another replica may have had the sink meanwhile.
func (r *Route) update(ctx context.Context, change func(*routeState)) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	rec, err := load[routeState](ctx, r, stateKey)
	if err != nil {
		return err
	}
	change(&rec)
	rec.Health.Failing = r.sendFailing || r.refreshFailing || rec.Refusing
	if !rec.Health.Failing {
		r.metrics.failing.Set(0)
	}
	return save(ctx, r, stateKey, rec)
}

type metrics struct {
	deliveries, failures, refusals prometheus.Counter
	failing                        prometheus.Gauge
}

// registerMetrics returns a function that gives one sink's metrics.
func registerMetrics(reg prometheus.Registerer) func(name, kind string) metrics {
	factory, labels := promauto.With(reg), []string{"sink", "type"}
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	deliveries := counter("loopwatch_sink_deliveries_total", "Notifications that the sink accepted.")
	failures := counter("loopwatch_sink_failures_total", "Attempts that failed and will be retried.")
	refusals := counter("loopwatch_sink_refusals_total", "Notifications that the sink refused for good, and that were skipped.")
	failing := factory.NewGaugeVec(prometheus.GaugeOpts{Name: "loopwatch_sink_failing", Help: "1 while the latest attempt to reach the sink has failed or was refused, else 0."}, labels)
	return func(name, kind string) metrics {
		return metrics{
			deliveries.WithLabelValues(name, kind), failures.WithLabelValues(name, kind),
			refusals.WithLabelValues(name, kind), failing.WithLabelValues(name, kind),
		}
	}
}
