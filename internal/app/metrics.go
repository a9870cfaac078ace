package app

import (
	"cmp"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxAlertSeries bounds the only metric that has a label for each object.
const maxAlertSeries = 500

func newRegistry(version string) *prometheus.Registry {
	reg := prometheus.NewRegistry()
	reg.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(reg).NewGauge(prometheus.GaugeOpts{
		Name: "loopwatch_build_info", Help: "Always 1; the label gives the version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return reg
}

// partitionReport is what one partition last reported.
type partitionReport struct {
	alerts    []model.Alert
	operators []model.Operator
	stats     engine.Stats
}

// engineMetrics reports on the partitions that this replica runs. A series
// leaves with its partition, so that sums over replicas are right.
type engineMetrics struct {
	repeated, repeatedLines, panics, skipped, evictedObjects, evictedOperators prometheus.Counter

	operators, objects, firing, alert           *prometheus.Desc
	lines, objectShare, passesVisible, lastLine *prometheus.Desc

	mu    sync.Mutex
	shown map[*partitionReport]bool
}

func newEngineMetrics(reg prometheus.Registerer) *engineMetrics {
	with := promauto.With(reg)
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	evictions := with.NewCounterVec(prometheus.CounterOpts{
		Name: "loopwatch_evictions_total", Help: "Objects and operators forgotten to keep within the state limits.",
	}, []string{"what"})
	m := &engineMetrics{
		repeated:         with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_repeated_batches_total", Help: "Batches dropped as a shipper's retry."}),
		repeatedLines:    with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_records_repeated_total", Help: "Records dropped because they had come before."}),
		panics:           with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_engine_panics_total", Help: "Times that the reader or a detector failed on a record, which is a bug."}),
		skipped:          with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_records_skipped_total", Help: "Records of workloads that are not operators."}),
		evictedObjects:   evictions.WithLabelValues("object"),
		evictedOperators: evictions.WithLabelValues("operator"),

		operators: describe("loopwatch_operators", "Operators that are tracked."),
		objects:   describe("loopwatch_tracked_objects", "Objects that are tracked. An operator's lines that name none count as one."),
		firing:    describe("loopwatch_alerts_firing", "Alerts that are firing.", "detector", "severity"),
		alert: describe("loopwatch_alert_firing", "1 for each firing alert, up to the 500 oldest.",
			"cluster", "operator", "rule", "detector", "severity", "kind", "object_namespace", "name"),
		lines:         describe("loopwatch_operator_lines_total", "Records read from an operator.", "operator"),
		objectShare:   describe("loopwatch_operator_object_share", "Share of an operator's records that name an object.", "operator"),
		passesVisible: describe("loopwatch_operator_passes_visible", "1 if an operator logs its successful passes, else 0.", "operator"),
		lastLine:      describe("loopwatch_operator_last_line_timestamp_seconds", "Time of an operator's newest line.", "operator"),

		shown: map[*partitionReport]bool{},
	}
	reg.MustRegister(m)
	return m
}

func (m *engineMetrics) add() *partitionReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &partitionReport{}
	m.shown[s] = true
	return s
}

func (m *engineMetrics) remove(s *partitionReport) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.shown, s)
}

func (m *engineMetrics) showAlerts(s *partitionReport, alerts []model.Alert) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.alerts, _ = model.SplitAdvice(alerts)
}

func (m *engineMetrics) showOperators(s *partitionReport, operators []model.Operator, stats engine.Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.repeated.Add(float64(stats.RepeatedBatches - s.stats.RepeatedBatches))
	m.repeatedLines.Add(float64(stats.RepeatedLines - s.stats.RepeatedLines))
	m.panics.Add(float64(stats.Panics - s.stats.Panics))
	m.skipped.Add(float64(stats.SkippedLines - s.stats.SkippedLines))
	m.evictedObjects.Add(float64(stats.EvictedObjects - s.stats.EvictedObjects))
	m.evictedOperators.Add(float64(stats.EvictedOperators - s.stats.EvictedOperators))
	s.operators, s.stats = operators, stats
}

// Describe is part of prometheus.Collector.
func (m *engineMetrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.operators, m.objects, m.firing, m.alert, m.lines, m.objectShare, m.passesVisible, m.lastLine} {
		out <- desc
	}
}

// Collect is part of prometheus.Collector.
func (m *engineMetrics) Collect(out chan<- prometheus.Metric) {
	all, firing := m.total()
	out <- sample(m.operators, prometheus.GaugeValue, float64(all.stats.Operators))
	out <- sample(m.objects, prometheus.GaugeValue, float64(all.stats.Objects))
	for _, o := range all.operators {
		visible := 0.0
		if o.PassesVisible {
			visible = 1
		}
		out <- sample(m.lines, prometheus.CounterValue, float64(o.Lines), o.Name)
		out <- sample(m.objectShare, prometheus.GaugeValue, o.ObjectShare, o.Name)
		out <- sample(m.passesVisible, prometheus.GaugeValue, visible, o.Name)
		if !o.LastLineAt.IsZero() {
			out <- sample(m.lastLine, prometheus.GaugeValue, float64(o.LastLineAt.UnixMilli())/1000, o.Name)
		}
	}

	slices.SortFunc(firing, func(a, b *model.Alert) int { return cmp.Or(a.FiredAt.Compare(b.FiredAt), cmp.Compare(a.ID, b.ID)) })
	counts := map[[2]string]float64{}
	for i, a := range firing {
		counts[[2]string{a.Detector, string(a.Severity)}]++
		if i < maxAlertSeries {
			out <- sample(m.alert, prometheus.GaugeValue, 1, a.Cluster, a.Operator, a.Rule, a.Detector, string(a.Severity), a.Object.Kind, a.Object.Namespace, a.Object.Name)
		}
	}
	for labels, count := range counts {
		out <- sample(m.firing, prometheus.GaugeValue, count, labels[0], labels[1])
	}
}

// total joins the partitions' operators and gauges, and lists the alerts that are firing now.
func (m *engineMetrics) total() (all partitionReport, firing []*model.Alert) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for s := range m.shown {
		all.operators = append(all.operators, s.operators...)
		all.stats.Operators += s.stats.Operators
		all.stats.Objects += s.stats.Objects
		for i := range s.alerts {
			if a := &s.alerts[i]; a.Status == model.Firing && !a.Historic && !a.Advice {
				firing = append(firing, a)
			}
		}
	}
	return all, firing
}

// sample takes labels that come from senders, and may not be valid UTF-8.
func sample(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) prometheus.Metric {
	for i, label := range labels {
		labels[i] = text.Printable(label)
	}
	return prometheus.MustNewConstMetric(desc, kind, value, labels...)
}
