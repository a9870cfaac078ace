package bus

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	connected, replicas, partitions prometheus.Gauge

	messagesStored, linesCut, processed prometheus.Counter
	appendsFailed                       *prometheus.CounterVec

	partitionStreams, correlatorStream streamGauges
	checkpoints, discarded             prometheus.Counter
	checkpointSeconds                  prometheus.Histogram

	historyFill prometheus.Gauge
	published   prometheus.Counter
	expired     *prometheus.CounterVec

	losses         *prometheus.CounterVec
	lastLoss       *prometheus.GaugeVec
	storageFailing prometheus.Gauge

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
	// Unlike a plain gauge, this has no series on the replicas that do not set it.
	optionalGauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, nil)
	}
	m := &metrics{
		connected:  gauge("loopwatch_nats_connected", "Whether this replica is connected to NATS."),
		replicas:   gauge("loopwatch_replicas", "Replicas that this one hears, itself included."),
		partitions: gauge("loopwatch_partitions", "Partitions that the replicas share."),

		messagesStored: counter("loopwatch_log_messages_stored_total", "Messages written to the log streams; each costs one disk sync."),
		linesCut:       counter("loopwatch_lines_cut_by_bus_total", "Lines that were cut to fit a NATS message."),
		processed:      counter("loopwatch_records_processed_total", "Records handed to the detectors, repeats and replays included, or passed over as no operator's."),
		appendsFailed:  counters("loopwatch_appends_failed_total", "reason", "Deliveries of lines that could not be stored, and were left to the shipper to retry."),

		partitionStreams: streamGauges{
			lagSeconds:      gauges("loopwatch_partition_lag_seconds", "partition", "Age of the oldest message that the detectors have not yet read."),
			lagMessages:     gauges("loopwatch_partition_lag_messages", "partition", "Messages that the detectors have not yet read."),
			fill:            gauges("loopwatch_partition_fill_ratio", "partition", "Share of a log stream's room that is in use. At 1 it refuses input."),
			checkpointBytes: gauges("loopwatch_checkpoint_bytes", "partition", "Compressed size of the latest checkpoint."),
		},
		correlatorStream: streamGauges{
			lagSeconds:      optionalGauge("loopwatch_correlator_lag_seconds", "Age of the oldest update of a partition that the correlator has not yet read."),
			lagMessages:     optionalGauge("loopwatch_correlator_lag_messages", "Messages that the correlator has not yet read."),
			fill:            optionalGauge("loopwatch_correlator_fill_ratio", "Share of the room in the correlator's stream that is in use. At 1 partitions hold their updates back."),
			checkpointBytes: optionalGauge("loopwatch_correlator_checkpoint_bytes", "Compressed size of the correlator's latest checkpoint."),
		},
		checkpoints: counter("loopwatch_checkpoints_total", "Checkpoints committed."),
		discarded:   counter("loopwatch_damaged_state_discarded_total", "Pieces of unreadable state dropped under nats.discard_damaged_state."),
		checkpointSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "loopwatch_checkpoint_duration_seconds", Help: "Time taken to write and commit a checkpoint.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 7),
		}),

		historyFill: gauge("loopwatch_history_fill_ratio", "Share of the history's room in use, when this replica last wrote or read it. Near 1, incidents leave it early."),
		published:   counter("loopwatch_notifications_published_total", "Notifications queued for the sinks."),
		expired:     counters("loopwatch_notifications_expired_total", "sink", "Notifications that left the stream, by age, for room or through damage, before a sink took them."),

		losses:         counters("loopwatch_data_losses_total", "stream", "Times that this replica has found stored data to be lost or damaged."),
		lastLoss:       gauges("loopwatch_last_data_loss_timestamp_seconds", "stream", "When any replica last found data of a stream to be lost or damaged, or 0."),
		storageFailing: gauge("loopwatch_storage_failing", "Whether the embedded NATS server cannot store, as when its disk is full."),

		// Prometheus reserves the label "job" for the scrape.
		jobOwned:    gauges("loopwatch_job_owned", "job_name", "Whether a partition, the correlator, a sink or the Loki pull falls to this replica."),
		jobDamaged:  gauges("loopwatch_job_damaged", "job_name", "Whether a job has stopped on state that is damaged or of a newer format."),
		jobRestarts: counters("loopwatch_job_restarts_total", "job_name", "Times that a job went back to its stored position."),
	}
	m.appendsFailed.WithLabelValues("full")
	m.appendsFailed.WithLabelValues("unavailable")
	return m
}

// CountProcessed counts records that have been dealt with without being stored.
func (b *Bus) CountProcessed(records int) { b.metrics.processed.Add(float64(records)) }

// streamGauges are the series of one streamJob, which only its owner can keep true.
type streamGauges struct {
	lagSeconds, lagMessages, fill, checkpointBytes *prometheus.GaugeVec
	labels                                         []string
}

func (g streamGauges) withLabels(labels ...string) streamGauges {
	g.labels = labels
	return g
}

func (g streamGauges) set(gauge *prometheus.GaugeVec, value float64) {
	gauge.WithLabelValues(g.labels...).Set(value)
}

func (g streamGauges) forget() {
	for _, gauge := range []*prometheus.GaugeVec{g.lagSeconds, g.lagMessages, g.fill, g.checkpointBytes} {
		gauge.DeleteLabelValues(g.labels...)
	}
}
