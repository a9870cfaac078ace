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
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These bound the metrics that have a label for each object: of those that are firing, and of the busiest.
const maxAlertSeries, maxObjectSeries = 500, 500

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
	evictions                                                                  *prometheus.CounterVec

	operators, objects, firing, alert, alertCount          *prometheus.Desc
	reconciles, failures, objectReconciles, objectFailures *prometheus.Desc
	lines, objectShare, passesVisible, lastLine            *prometheus.Desc

	mu      sync.Mutex
	reports map[*partitionReport]bool
}

func newEngineMetrics(reg prometheus.Registerer) *engineMetrics {
	with := promauto.With(reg)
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	evictions := with.NewCounterVec(prometheus.CounterOpts{
		Name: "loopwatch_evictions_total", Help: "Objects and operators forgotten to keep within the state limits.",
	}, []string{"what"})
	alertLabels := []string{"cluster", "operator", "rule", "detector", "severity", "kind", "object_namespace", "name"}
	objectLabels := []string{"operator", "kind", "object_namespace", "name"}
	m := &engineMetrics{
		evictions:        evictions,
		repeated:         with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_repeated_batches_total", Help: "Batches dropped as a shipper's retry."}),
		repeatedLines:    with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_records_repeated_total", Help: "Records dropped because they had come before."}),
		panics:           with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_engine_panics_total", Help: "Times that the reader or a detector failed on a record, which is a bug."}),
		skipped:          with.NewCounter(prometheus.CounterOpts{Name: "loopwatch_records_skipped_total", Help: "Records of workloads that are not operators."}),
		evictedObjects:   evictions.WithLabelValues("object"),
		evictedOperators: evictions.WithLabelValues("operator"),

		operators:  describe("loopwatch_operators", "Operators that are tracked."),
		objects:    describe("loopwatch_tracked_objects", "Objects that are tracked. An operator's lines that name none count as one."),
		firing:     describe("loopwatch_alerts_firing", "Alerts that are firing.", "detector", "severity"),
		alert:      describe("loopwatch_alert_firing", "1 for each firing alert, up to the 500 oldest.", alertLabels...),
		alertCount: describe("loopwatch_alert_occurrences_total", "The count of each firing alert, up to the 500 oldest: its passes, failures, conflicts or the like.", alertLabels...),

		reconciles:       describe("loopwatch_reconciles_total", "Reconciles that a controller has logged.", "operator", "controller"),
		failures:         describe("loopwatch_reconcile_failures_total", "Errors and conflicts that a controller has logged.", "operator", "controller"),
		objectReconciles: describe("loopwatch_object_reconciles_total", "Reconciles of each of the 500 busiest objects.", objectLabels...),
		objectFailures:   describe("loopwatch_object_reconcile_failures_total", "Errors and conflicts of each of the 500 busiest objects.", objectLabels...),

		lines:         describe("loopwatch_operator_lines_total", "Records read from an operator.", "operator"),
		objectShare:   describe("loopwatch_operator_object_share", "Share of an operator's records that name an object.", "operator"),
		passesVisible: describe("loopwatch_operator_passes_visible", "1 if an operator logs its successful passes, else 0.", "operator"),
		lastLine:      describe("loopwatch_operator_last_line_timestamp_seconds", "Time of an operator's newest line.", "operator"),

		reports: map[*partitionReport]bool{},
	}
	reg.MustRegister(m)
	return m
}

func (m *engineMetrics) add() *partitionReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &partitionReport{}
	m.reports[s] = true
	return s
}

func (m *engineMetrics) remove(s *partitionReport) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.reports, s)
}

func (m *engineMetrics) setAlerts(s *partitionReport, alerts []model.Alert) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.alerts = alerts
}

func (m *engineMetrics) setOperators(s *partitionReport, operators []model.Operator, stats engine.Stats) {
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
	for _, desc := range []*prometheus.Desc{
		m.operators, m.objects, m.firing, m.alert, m.alertCount, m.lines, m.objectShare, m.passesVisible, m.lastLine,
		m.reconciles, m.failures, m.objectReconciles, m.objectFailures,
	} {
		out <- desc
	}
}

// Collect is part of prometheus.Collector.
func (m *engineMetrics) Collect(out chan<- prometheus.Metric) {
	all, firing := m.total()
	out <- sample(m.operators, prometheus.GaugeValue, float64(all.stats.Operators))
	out <- sample(m.objects, prometheus.GaugeValue, float64(all.stats.Objects))
	m.collectOperators(out, all.operators)
	m.collectBusiest(out, all.operators)
	m.collectAlerts(out, firing)
}

func (m *engineMetrics) collectOperators(out chan<- prometheus.Metric, operators []model.Operator) {
	for _, o := range operators {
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
		for _, c := range o.Controllers {
			out <- sample(m.reconciles, prometheus.CounterValue, float64(c.Reconciles), o.Name, c.Name)
			out <- sample(m.failures, prometheus.CounterValue, float64(c.Failures), o.Name, c.Name)
		}
	}
}

// collectBusiest reports the objects that are reconciled at the pace of a loop, and then those
// with the most reconciles. Objects that are merely the fastest of a calm operator change places
// all the time, and each would be a new series.
func (m *engineMetrics) collectBusiest(out chan<- prometheus.Metric, operators []model.Operator) {
	type object struct {
		operator string
		model.Activity
	}
	var fast, busy []object
	for _, o := range operators {
		if o.AdmittedBy == source.ByAudit { // It counts writes, which are no reconciles.
			continue
		}
		for _, activity := range o.Fastest {
			if activity.ThresholdPerMinute > 0 && activity.PerMinute >= activity.ThresholdPerMinute {
				fast = append(fast, object{o.Name, activity})
			}
		}
		for _, activity := range o.Busiest {
			busy = append(busy, object{o.Name, activity})
		}
	}
	byPasses := func(a, b object) int {
		return cmp.Or(cmp.Compare(b.Passes, a.Passes), cmp.Compare(a.operator, b.operator))
	}
	slices.SortStableFunc(fast, byPasses)
	slices.SortStableFunc(busy, byPasses)

	seen := map[[4]string]bool{}
	for _, o := range slices.Concat(fast, busy) {
		labels := [...]string{o.operator, o.Object.Kind, o.Object.Namespace, o.Object.Name}
		if !seen[labels] && len(seen) < maxObjectSeries {
			seen[labels] = true
			out <- sample(m.objectReconciles, prometheus.CounterValue, float64(o.Passes), labels[:]...)
			out <- sample(m.objectFailures, prometheus.CounterValue, float64(o.Errors+o.Conflicts), labels[:]...)
		}
	}
}

func (m *engineMetrics) collectAlerts(out chan<- prometheus.Metric, firing []*model.Alert) {
	slices.SortFunc(firing, func(a, b *model.Alert) int { return cmp.Or(a.FiredAt.Compare(b.FiredAt), cmp.Compare(a.ID, b.ID)) })
	counts := map[[2]string]float64{}
	// Objects of two API groups can have the same labels, and Prometheus takes a series only once.
	seen := map[[8]string]bool{}
	for _, a := range firing {
		counts[[2]string{a.Detector, string(a.Severity)}]++
		kind := cmp.Or(a.Object.Kind, a.Object.Resource)
		labels := [...]string{a.Cluster, a.Operator, a.Rule, a.Detector, string(a.Severity), kind, a.Object.Namespace, a.Object.Name}
		if !seen[labels] && len(seen) < maxAlertSeries {
			seen[labels] = true
			out <- sample(m.alert, prometheus.GaugeValue, 1, labels[:]...)
			out <- sample(m.alertCount, prometheus.CounterValue, float64(a.Count), labels[:]...)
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
	for s := range m.reports {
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
