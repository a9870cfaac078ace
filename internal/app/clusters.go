package app

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxClusterSeries bounds the clusters that have a series. The rest share one, named otherClusters.
	maxClusterSeries = 1000
	otherClusters    = "(others)"
	// clusterSeriesRetention is how long a silent cluster keeps its series.
	clusterSeriesRetention = 7 * 24 * time.Hour
	maxClusterNameBytes    = 253
)

// clusterMetrics says when each cluster's records last reached this replica, whether or not an operator wrote them.
type clusterMetrics struct {
	lastRecord *prometheus.Desc
	// dismissed returns the correlator's list. A retired cluster loses its series, so that no alert on it lingers.
	dismissed func() []string

	mu      sync.Mutex
	heardAt map[string]time.Time
}

func newClusterMetrics(reg prometheus.Registerer, dismissed func() []string) *clusterMetrics {
	m := &clusterMetrics{dismissed: dismissed, heardAt: map[string]time.Time{}, lastRecord: prometheus.NewDesc(
		"loopwatch_cluster_last_record_timestamp_seconds", "When a record of a cluster was last accepted.", []string{"source_cluster"}, nil)}
	reg.MustRegister(m)
	return m
}

func (m *clusterMetrics) observe(batches []model.Batch, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range batches {
		cluster := batches[i].Source.Cluster
		if i > 0 && cluster == batches[i-1].Source.Cluster {
			continue
		}
		// A batch's texts are borrowed, and a map keeps the key of each assignment.
		cluster = strings.Clone(text.Cut(text.Printable(cluster), maxClusterNameBytes))
		if _, known := m.heardAt[cluster]; !known && len(m.heardAt) >= maxClusterSeries {
			cluster = otherClusters
		}
		m.heardAt[cluster] = now
	}
}

// Describe is part of prometheus.Collector.
func (m *clusterMetrics) Describe(out chan<- *prometheus.Desc) { out <- m.lastRecord }

// Collect is part of prometheus.Collector.
func (m *clusterMetrics) Collect(out chan<- prometheus.Metric) {
	for cluster, at := range m.current(time.Now()) {
		out <- prometheus.MustNewConstMetric(m.lastRecord, prometheus.GaugeValue, float64(at.UnixMilli())/1000, cluster)
	}
}

func (m *clusterMetrics) current(now time.Time) map[string]time.Time {
	m.mu.Lock()
	maps.DeleteFunc(m.heardAt, func(_ string, at time.Time) bool { return now.Sub(at) > clusterSeriesRetention })
	current := maps.Clone(m.heardAt)
	m.mu.Unlock()

	// The correlator is asked only if a cluster is silent, so that a scrape seldom waits for another replica.
	dismissed := sync.OnceValue(m.dismissed)
	maps.DeleteFunc(current, func(cluster string, at time.Time) bool {
		return now.Sub(at) > time.Minute && slices.Contains(dismissed(), model.AllOperators(cluster))
	})
	return current
}
