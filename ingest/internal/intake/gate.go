// Package intake is the machinery behind every input: it reads and decompresses
// within the limits, shares out memory, hands batches to the store, and counts
// what was accepted and what was refused.
package intake

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Reason is why input was refused. It is the value of a metric's label.
type Reason string

// The reasons.
const (
	Unauthorized       Reason = "unauthorized"
	Malformed          Reason = "malformed"
	Unsupported        Reason = "unsupported"
	TooLarge           Reason = "too_large"
	TooDeep            Reason = "too_deep"
	TooSlow            Reason = "too_slow"
	TooManyConnections Reason = "too_many_connections"
	Busy               Reason = "busy"
	Unavailable        Reason = "store_unavailable"
)

// refusal is an error that knows its Reason.
type refusal struct {
	error
	reason Reason
}

// Refusal returns an error that is counted under reason. Its text may be shown to the sender.
func Refusal(reason Reason, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), reason}
}

// ReasonOf returns the reason that err carries. A decoder's plain errors mean Malformed.
func ReasonOf(err error) Reason {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.reason
	}
	if errors.Is(err, record.ErrTooDeep) {
		return TooDeep
	}
	return Malformed
}

// Gate is what the inputs of one process share.
type Gate struct {
	limits  Limits
	log     *slog.Logger
	budget  budget
	buffers buffers
	jobs    sync.Pool
	codecs  codecs

	received, malformed, shortened, refused *prometheus.CounterVec
	connections, lastReceived               *prometheus.GaugeVec

	mu     sync.Mutex
	warned map[[2]string]time.Time // by input and reason
}

// NewGate returns a gate. With a nil reg, its metrics are registered nowhere.
func NewGate(limits Limits, reg prometheus.Registerer, log *slog.Logger) *Gate {
	metrics := promauto.With(reg)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"input"}, labels...))
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return metrics.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"input"})
	}
	g := &Gate{
		limits: limits, log: log, budget: budget{limit: limits.MaxInFlightBytes, reading: map[*sender]bool{}}, warned: map[[2]string]time.Time{},
		received:     counter("loopwatch_records_received_total", "Records accepted, before repeats and non-operators' lines are dropped."),
		malformed:    counter("loopwatch_records_malformed_total", "Records skipped because they could not be decoded."),
		shortened:    counter("loopwatch_records_cut_total", "Lines cut to limits.max_line_bytes."),
		refused:      counter("loopwatch_ingest_refused_total", "Requests, messages and connections refused.", "reason"),
		connections:  gauge("loopwatch_ingest_connections", "Open connections."),
		lastReceived: gauge("loopwatch_ingest_last_record_timestamp_seconds", "When a record was last accepted."),
	}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "loopwatch_ingest_in_flight_bytes", Help: "Memory held by input that is being read or stored."},
		func() float64 { return float64(g.budget.inUse()) })
	return g
}

// Input is one protocol's view of the gate.
type Input struct {
	Limits Limits

	gate                           *Gate
	name                           string
	received, malformed, shortened prometheus.Counter
}

// Input returns the view whose metrics are labelled with name.
func (g *Gate) Input(name string) *Input {
	// A series that starts at zero lets increase() see the first refusal.
	for _, reason := range []Reason{Unauthorized, Malformed, Unsupported, TooLarge, TooDeep, TooSlow, TooManyConnections, Busy, Unavailable} {
		g.refused.WithLabelValues(name, string(reason))
	}
	return &Input{
		Limits: g.limits, gate: g, name: name,
		received:  g.received.WithLabelValues(name),
		malformed: g.malformed.WithLabelValues(name),
		shortened: g.shortened.WithLabelValues(name),
	}
}

// Refuse counts a refusal of what peer sent, and logs it unless one of its kind was logged in the last minute.
func (in *Input) Refuse(peer string, err error) {
	g, reason := in.gate, string(ReasonOf(err))
	g.refused.WithLabelValues(in.name, reason).Inc()

	key, now := [2]string{in.name, reason}, time.Now()
	g.mu.Lock()
	due := now.Sub(g.warned[key]) >= time.Minute
	if due {
		g.warned[key] = now
	}
	g.mu.Unlock()
	if due {
		g.log.Warn("refused input", "input", in.name, "reason", reason, "peer", peer, "error", text.Cut(text.Printable(err.Error()), 500))
	}
}
