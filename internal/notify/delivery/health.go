package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	recordKey = "record"
	// storedVersion is the version of the values that a route stores.
	storedVersion = 1
)

// record is what outlasts a route's process.
type record struct {
	Health model.SinkHealth `json:"health"`
	// Done is the last notification that was delivered or refused.
	Done string `json:"done,omitempty"`
	// Sending is the notification under way, and Rivals what it says, by alert id.
	Sending string                   `json:"sending,omitempty"`
	Rivals  map[string][]model.Rival `json:"rivals,omitempty"`
}

// Health reports how deliveries are going. It leaves Pending, which only the queue knows, at zero.
func (r *Route) Health(ctx context.Context) (model.SinkHealth, error) {
	rec, err := load[record](ctx, r, recordKey)
	rec.Health.Name, rec.Health.Type = r.name, r.kind
	return rec.Health, err
}

func (r *Route) noteDelivery(ctx context.Context, n model.Notification) error {
	r.metrics.deliveries.Inc()
	return r.finish(ctx, n, func(h *model.SinkHealth) {
		if r.stuck {
			r.log.Info("the sink takes notifications again")
		}
		h.Delivered++
		h.LastSuccessAt = time.Now().UTC()
	})
}

func (r *Route) noteRefusal(ctx context.Context, n model.Notification, err error) error {
	r.metrics.refusals.Inc()
	r.log.Error("the sink refused a notification for good, so it is skipped", "notification", n.ID, "incident", n.Title, "error", err)
	return r.finish(ctx, n, func(h *model.SinkHealth) {
		h.Refused++
		h.LastError, h.LastErrorAt = err.Error(), time.Now().UTC()
	})
}

// finish records an outcome even during shutdown, which would otherwise cause a repeat.
func (r *Route) finish(ctx context.Context, n model.Notification, change func(*model.SinkHealth)) error {
	const grace = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	return r.update(ctx, func(rec *record) {
		change(&rec.Health)
		rec.Done, rec.Sending, rec.Rivals, r.stuck = n.ID, "", nil, false
		r.showFailing(rec)
	})
}

// noteFailure logs only when a run of failures starts or its error changes.
func (r *Route) noteFailure(ctx context.Context, retrying *bool, failure error) {
	r.metrics.failures.Inc()
	r.metrics.failing.Set(1)
	r.updateHealth(ctx, func(rec *record) {
		if !*retrying || rec.Health.LastError != failure.Error() {
			r.log.Warn("the sink is failing; retrying until it recovers", "error", failure)
		}
		*retrying = true
		rec.Health.LastError, rec.Health.LastErrorAt = failure.Error(), time.Now().UTC()
	})
}

func (r *Route) noteRefresh(ctx context.Context) {
	r.updateHealth(ctx, func(*record) { r.lapsing = false })
}

// handOver forgets this replica's failures: whichever has the sink next reports on it.
func (r *Route) handOver() {
	r.recording.Lock()
	defer r.recording.Unlock()
	r.stuck, r.lapsing = false, false
	r.metrics.failing.Set(0)
}

// updateHealth does not hold up delivery for the sake of a report.
func (r *Route) updateHealth(ctx context.Context, change func(*record)) {
	err := r.update(ctx, func(rec *record) {
		change(rec)
		r.showFailing(rec)
	})
	if err != nil && ctx.Err() == nil {
		r.log.Warn("the sink's health is not up to date", "error", err)
	}
}

func (r *Route) showFailing(rec *record) {
	rec.Health.Failing = r.stuck || r.lapsing
	if !rec.Health.Failing {
		r.metrics.failing.Set(0)
	}
}

// update reads the record anew each time, as another replica may have had the sink meanwhile.
func (r *Route) update(ctx context.Context, change func(*record)) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	rec, err := load[record](ctx, r, recordKey)
	if err != nil {
		return err
	}
	change(&rec)
	return save(ctx, r, recordKey, rec)
}

type stored[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// load returns the zero value for an absent key. It reports a damaged value and
// does the same, because the worst that follows is a repeated message.
func load[T any](ctx context.Context, r *Route, key string) (value T, err error) {
	raw, err := r.store.Get(ctx, key)
	if err != nil {
		return value, fmt.Errorf("read %s of sink %s: %w", key, r.name, err)
	}
	if raw == nil {
		return value, nil
	}
	var s stored[T]
	damage := json.Unmarshal(raw, &s)
	if s.Version > storedVersion {
		return value, model.NewerFormat(key+" of sink "+r.name, s.Version, storedVersion)
	}
	if damage != nil {
		r.log.Error("a stored value is damaged and is started anew; a message may be repeated", "key", key, "error", damage)
		return value, nil
	}
	return s.Value, nil
}

func save[T any](ctx context.Context, r *Route, key string, value T) error {
	raw, err := json.Marshal(stored[T]{storedVersion, value})
	if err == nil {
		err = r.store.Put(ctx, key, raw)
	}
	if err != nil {
		return fmt.Errorf("store %s of sink %s: %w", key, r.name, err)
	}
	return nil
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
	failing := factory.NewGaugeVec(prometheus.GaugeOpts{Name: "loopwatch_sink_failing", Help: "1 while this replica is retrying the sink, else 0."}, labels)
	return func(name, kind string) metrics {
		return metrics{
			deliveries.WithLabelValues(name, kind), failures.WithLabelValues(name, kind),
			refusals.WithLabelValues(name, kind), failing.WithLabelValues(name, kind),
		}
	}
}
