package bus

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	connected, replicas, partitions prometheus.Gauge

	messagesStored, linesCut, processed prometheus.Counter
	appendsFailed                       *prometheus.CounterVec

	lagSeconds, lagMessages, fill, checkpointBytes *prometheus.GaugeVec
	checkpoints, discarded                         prometheus.Counter
	checkpointSeconds                              prometheus.Histogram

	published prometheus.Counter
	expired   *prometheus.CounterVec

	jobOwned, jobDamaged *prometheus.GaugeVec
	jobRestarts          *prometheus.CounterVec
}

func newMetrics(reg prometheus.Registerer) *metrics {
	with := promauto.With(reg)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, label, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	gauges := func(name, label, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	}
	m := &metrics{
		connected:  gauge("loopwatch_nats_connected", "Whether this replica is connected to NATS."),
		replicas:   gauge("loopwatch_replicas", "Replicas that this one hears, itself included."),
		partitions: gauge("loopwatch_partitions", "Partitions that the replicas share."),

		messagesStored: counter("loopwatch_log_messages_stored_total", "Messages written to the log streams; each costs one disk sync."),
		linesCut:       counter("loopwatch_lines_cut_by_bus_total", "Lines that were cut to fit a NATS message."),
		processed:      counter("loopwatch_records_processed_total", "Records handed to the detectors, repeats and replays included."),
		appendsFailed:  counters("loopwatch_appends_failed_total", "reason", "Deliveries of lines that could not be stored, and were left to the shipper to retry."),

		lagSeconds:      gauges("loopwatch_partition_lag_seconds", "partition", "Age of the oldest message that the detectors have not yet read."),
		lagMessages:     gauges("loopwatch_partition_lag_messages", "partition", "Messages that the detectors have not yet read."),
		fill:            gauges("loopwatch_partition_fill_ratio", "partition", "Share of a log stream's room that is in use. At 1 it refuses input."),
		checkpointBytes: gauges("loopwatch_checkpoint_bytes", "partition", "Compressed size of the latest checkpoint."),
		checkpoints:     counter("loopwatch_checkpoints_total", "Checkpoints committed."),
		discarded:       counter("loopwatch_damaged_state_discarded_total", "Pieces of unreadable state dropped under nats.discard_damaged_state."),
		checkpointSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "loopwatch_checkpoint_duration_seconds", Help: "Time taken to write and commit a checkpoint.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 7),
		}),

		published: counter("loopwatch_notifications_published_total", "Notifications queued for the sinks."),
		expired:   counters("loopwatch_notifications_expired_total", "sink", "Notifications that left the stream, by age, for room or through damage, before a sink took them."),

		// Prometheus reserves the label "job" for the scrape.
		jobOwned:    gauges("loopwatch_job_owned", "job_name", "Whether a partition, a sink or the Loki pull falls to this replica."),
		jobDamaged:  gauges("loopwatch_job_damaged", "job_name", "Whether a job has stopped on state that is damaged or of a newer format."),
		jobRestarts: counters("loopwatch_job_restarts_total", "job_name", "Times that a job went back to its stored position."),
	}
	m.appendsFailed.WithLabelValues("full")
	m.appendsFailed.WithLabelValues("unavailable")
	return m
}

// forgetPartition drops the series that only a partition's owner can keep true.
func (m *metrics) forgetPartition(label string) {
	for _, gauges := range []*prometheus.GaugeVec{m.lagSeconds, m.lagMessages, m.fill, m.checkpointBytes} {
		gauges.DeleteLabelValues(label)
	}
}
