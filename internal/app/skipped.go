package app

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/web"
	"github.com/loopwatch/loopwatch/sinks"
)

const (
	// intakeStore is not a valid name for a sink, so it shares its keys with none.
	intakeStore, intakeKey = "(intake)", "report"
	// shareInterval is how often a replica looks whether the stored report lacks something.
	shareInterval = 10 * time.Second
	// shareSlack is how far an entry of the stored report may be behind before that alone is worth a write.
	shareSlack = 10 * time.Minute
	// intakeRetention is how long an entry is listed after it last grew.
	intakeRetention = 24 * time.Hour
)

// maxIntakeBytes keeps the stored report within one NATS message, and within an eighth of the stream that it shares with the sinks' notes.
func maxIntakeBytes(storageBytes int64) int { return int(min(storageBytes/64/8, 512<<10)) }

// intakeReport says what was passed over, by workload, and what was refused or
// forgotten, by input and reason. It is stored as it is, so a field may be added but not renamed.
type intakeReport struct {
	Skipped map[string]replicaCount `json:"skipped"`
	Losses  map[string]replicaCount `json:"losses"`
}

// replicaCount is one replica's count since its start.
type replicaCount struct {
	Count    int64     `json:"count"`
	LastAt   time.Time `json:"last_at"`
	Excluded bool      `json:"excluded,omitempty"`
	Input    string    `json:"input,omitempty"`
	Reason   string    `json:"reason,omitempty"`
}

// merge keeps the latest count of each key, unless that has expired.
func (r intakeReport) merge(other intakeReport, now time.Time) intakeReport {
	latest := func(lists ...map[string]replicaCount) map[string]replicaCount {
		merged := map[string]replicaCount{}
		for _, list := range lists {
			for key, t := range list {
				if t.LastAt.After(merged[key].LastAt) && now.Sub(t.LastAt) < intakeRetention {
					merged[key] = t
				}
			}
		}
		return merged
	}
	return intakeReport{latest(r.Skipped, other.Skipped), latest(r.Losses, other.Losses)}
}

// resembles reports whether two reports differ only in counts, and by little in time.
func (r intakeReport) resembles(other intakeReport) bool {
	alike := func(a, b replicaCount) bool {
		return a.Excluded == b.Excluded && a.LastAt.Sub(b.LastAt).Abs() < shareSlack
	}
	return maps.EqualFunc(r.Skipped, other.Skipped, alike) && maps.EqualFunc(r.Losses, other.Losses, alike)
}

// trim drops the last workloads by name until the rest fit, and returns how many it dropped.
func (r intakeReport) trim(maxBytes int) (dropped int) {
	const bytesPerEntry = 100
	size := 0
	for _, name := range slices.Sorted(maps.Keys(r.Skipped)) {
		if size += len(name) + bytesPerEntry; size > maxBytes {
			delete(r.Skipped, name)
			dropped++
		}
	}
	return dropped
}

// intake keeps track of the records that were skipped or refused, and of the state that was evicted.
// A shipper may reach only one replica, so each merges what it knows into one stored report.
// Of two writes at the same moment one is lost, and is made again in the next round.
type intake struct {
	door     *source.Door
	maxBytes int
	// counters gathers loopwatch_ingest_refused_total and loopwatch_evictions_total.
	counters prometheus.Gatherer

	mu     sync.Mutex
	losses map[string]replicaCount
}

func newIntake(door *source.Door, maxBytes int, counters ...prometheus.Collector) *intake {
	registry := prometheus.NewRegistry()
	registry.MustRegister(counters...)
	return &intake{door: door, maxBytes: maxBytes, counters: registry, losses: map[string]replicaCount{}}
}

// own returns this replica's report. A loss is dated by when its counter is first seen to have grown.
func (in *intake) own(now time.Time) intakeReport {
	skipped := map[string]replicaCount{}
	for _, w := range in.door.Skipped() {
		skipped[w.Name] = replicaCount{Count: w.Records, LastAt: w.LastAt.UTC(), Excluded: w.Excluded}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	families, _ := in.counters.Gather() // plain counters and gauges cannot fail
	for _, family := range families {
		if name := family.GetName(); name != "loopwatch_ingest_refused_total" && name != "loopwatch_evictions_total" {
			continue
		}
		for _, series := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			t := replicaCount{Count: int64(series.GetCounter().GetValue()), LastAt: now.UTC(), Input: labels["input"], Reason: cmp.Or(labels["reason"], labels["what"])}
			if key := t.Input + " " + t.Reason; t.Count > in.losses[key].Count {
				in.losses[key] = t
			}
		}
	}
	return intakeReport{Skipped: skipped, Losses: maps.Clone(in.losses)}
}

// loadIntake returns an empty report where the stored one cannot be read. Nothing
// is lost by that, since every replica writes its part again.
func loadIntake(ctx context.Context, store sinks.Store) (stored intakeReport) {
	if data, err := store.Get(ctx, intakeKey); err != nil || json.Unmarshal(data, &stored) != nil {
		return intakeReport{}
	}
	return stored
}

// share brings the stored report up to date. It returns how many workloads a write had no room for.
func (in *intake) share(ctx context.Context, store sinks.Store, now time.Time) (dropped int, err error) {
	own := in.own(now)
	if len(own.Skipped)+len(own.Losses) == 0 {
		return 0, nil
	}
	stored := loadIntake(ctx, store)
	merged := stored.merge(own, now)
	if dropped = merged.trim(in.maxBytes); merged.resembles(stored) {
		return 0, nil
	}
	data, err := json.Marshal(merged)
	if err != nil {
		return 0, err
	}
	return dropped, store.Put(ctx, intakeKey, data)
}

// read returns what all replicas know.
func (in *intake) read(ctx context.Context, store sinks.Store, now time.Time) (all web.Intake) {
	report := loadIntake(ctx, store).merge(in.own(now), now)
	for _, name := range slices.Sorted(maps.Keys(report.Skipped)) {
		t := report.Skipped[name]
		all.Skipped = append(all.Skipped, web.Skipped{Name: name, Excluded: t.Excluded, Records: t.Count, LastAt: t.LastAt})
	}
	for _, key := range slices.Sorted(maps.Keys(report.Losses)) {
		t := report.Losses[key]
		all.Losses = append(all.Losses, web.Loss{Input: t.Input, Reason: t.Reason, Count: t.Count, LastAt: t.LastAt})
	}
	return all
}

// shareIntake runs until ctx ends.
func (a *App) shareIntake(ctx context.Context, b *backend) {
	rounds := time.NewTicker(shareInterval)
	defer rounds.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-rounds.C:
			dropped, err := a.intake.share(ctx, b.bus.Store(intakeStore), now)
			if err != nil {
				// The bus itself reports an outage or a full store.
				a.log.Debug("cannot tell the other replicas what was passed over", "error", err)
			} else if dropped > 0 {
				a.log.Warn("so many workloads are passed over that some are listed only by the replica that hears them", "workloads", dropped)
			}
		}
	}
}
