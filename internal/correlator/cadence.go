package correlator

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// A log is steady once it has come for minSteadyTime and for minSteadyPauses of its usual pauses,
	// if those are no longer than maxUsualPause. Pauses under minUsualPause are not measured.
	minSteadyTime   = 45 * time.Minute
	minSteadyPauses = 20
	minUsualPause   = 30 * time.Second
	maxUsualPause   = 15 * time.Minute
	// idleFactor is how many of its usual pauses a steady log must miss. Lines that come at
	// random leave a gap that long by chance in about one source of a thousand.
	idleFactor = 4
	// Up to maxOutages pauses are taken for outages, and not for the log's usual pace, if they last under 1/outageDivisor of the time.
	maxOutages, outageDivisor = 2, 5
	// pauseRetention is how long a pause in arrival counts.
	pauseRetention = 7 * 24 * time.Hour
	// reportInterval is how often a partition reports its operators, and so how stale a report may be.
	reportInterval = time.Minute
)

// operatorLog is what is known of when an operator's records come.
type operatorLog struct {
	origin
	// Heartbeat is the latest report, except that Live stays set.
	model.Heartbeat
	// heardAt is when its records last arrived.
	heardAt time.Time
	// arrivalPauses are the longest, the longest first. They show a shipper that sends steady lines in rare batches.
	arrivalPauses []model.Pause
	// trouble runs from the start of its first alert to when it last had one, until it has logged for a while without.
	trouble period
	// dismissed is set from when a person has said that it is retired, until it is heard again.
	dismissed bool
}

func (c *Correlator) recordHeartbeat(beat model.Heartbeat, from origin) {
	op := c.operators[beat.Operator]
	if op == nil {
		op = &operatorLog{}
		c.operators[beat.Operator] = op
		c.cachedPlan = nil // it may be the workload behind an alias
	}
	hasNewRecords := op.heardAt.IsZero() || op.Lines != beat.Lines || beat.Idle < op.Idle
	if hasNewRecords {
		if op.Idle >= reportInterval {
			op.noteArrivalPause(model.Pause{Length: op.Idle + reportInterval, End: from.at})
		}
		op.heardAt, op.dismissed = from.at.Add(-beat.Idle), false
	}
	op.arrivalPauses = slices.DeleteFunc(op.arrivalPauses, func(p model.Pause) bool { return from.at.Sub(p.End) > pauseRetention })
	if op.heardAt.Sub(op.trouble.to) >= minSteadyTime {
		op.trouble = period{}
	}
	beat.Live = beat.Live || op.Live
	op.origin, op.Heartbeat = from, beat
}

func (op *operatorLog) noteArrivalPause(pause model.Pause) {
	op.arrivalPauses = append(op.arrivalPauses, pause)
	slices.SortStableFunc(op.arrivalPauses, func(a, b model.Pause) int { return cmp.Compare(b.Length, a.Length) })
	op.arrivalPauses = op.arrivalPauses[:min(len(op.arrivalPauses), maxOutages+1)]
}

func (op *operatorLog) noteTrouble(started, now time.Time) {
	if op.trouble.to.IsZero() {
		op.trouble.from = started
	}
	op.trouble = period{earliest(op.trouble.from, started), now}
}

// usualPause returns the longest that the log is expected to pause, or zero if it is not steady.
// Time in trouble is no evidence: many operators log only while they loop, and fall silent once mended.
func (op *operatorLog) usualPause() time.Duration {
	if !op.Live || op.dismissed || op.Witness == model.WitnessEvent {
		return 0
	}
	observed := op.To.Sub(op.From)
	if !op.trouble.to.IsZero() {
		observed = min(observed, op.trouble.from.Sub(op.From))
	}
	// A pause between the lines' own times can be taken for an outage only if they have come
	// steadily since. A pause in their arrival can be taken for one as soon as it has ended.
	inLines := longestRegularPause(op.Pauses, observed, op.To.Add(-minSteadyTime))
	inArrival := longestRegularPause(op.arrivalPauses, observed, op.at)
	usual := max(minUsualPause, inLines, inArrival)
	if usual > maxUsualPause || observed < max(minSteadyTime, minSteadyPauses*usual) {
		return 0
	}
	return usual
}

// longestRegularPause returns the longest of some pauses that cannot be taken for an outage. An outage has ended by the given time.
func longestRegularPause(longestFirst []model.Pause, observed time.Duration, endedBy time.Time) time.Duration {
	var total time.Duration
	for i, pause := range longestFirst {
		if total += pause.Length; i == maxOutages || total > observed/outageDivisor || pause.End.After(endedBy) {
			return pause.Length
		}
	}
	return 0
}

// heardUntil reports whether a steady log went on until about the given time.
func (op *operatorLog) heardUntil(at time.Time) bool {
	return at.Sub(op.heardAt) <= op.usualPause()+2*reportInterval
}

// cadence is what decides whether a log, or all the logs of a cluster, have stopped.
type cadence struct {
	heardAt time.Time
	// idle is the time since heardAt, less the time for which loopwatch was down.
	idle time.Duration
	// usualPause is zero unless the log is steady.
	usualPause time.Duration
}

func (op *operatorLog) cadence() cadence { return cadence{op.heardAt, op.Idle, op.usualPause()} }

// clusterLogs sums up the operators of one cluster. Only their own logs count
// as the cluster's, since Events and the audit log come by other ways.
type clusterLogs struct {
	name string
	// operators are all that are not dismissed, by name, and logs is how many of them are workloads.
	operators []*operatorLog
	logs      int
	audit     *operatorLog
	// pulse has the times of the log that was heard last, and the shortest usual pause among the steady logs that went on until then.
	cadence
}

// logsByCluster returns, by name, each cluster that has an operator.
func (c *Correlator) logsByCluster() map[string]*clusterLogs {
	clusters := map[string]*clusterLogs{}
	for _, name := range sortedKeys(c.operators) {
		op := c.operators[name]
		cluster := clusters[op.Cluster]
		if cluster == nil {
			cluster = &clusterLogs{name: op.Cluster}
			clusters[op.Cluster] = cluster
		}
		if op.Witness == model.WitnessAudit {
			cluster.audit = op
		}
		if op.dismissed {
			continue
		}
		cluster.operators = append(cluster.operators, op)
		if op.Witness == model.WitnessLog {
			if cluster.logs == 0 || op.Idle < cluster.idle {
				cluster.idle = op.Idle
			}
			cluster.logs, cluster.heardAt = cluster.logs+1, latest(cluster.heardAt, op.heardAt)
		}
	}
	for _, cluster := range clusters {
		for _, op := range cluster.operators {
			usual := op.usualPause()
			if usual > 0 && op.Witness == model.WitnessLog && op.heardUntil(cluster.heardAt) {
				cluster.usualPause = min(cmp.Or(cluster.usualPause, usual), usual)
			}
		}
	}
	return clusters
}

// logOf returns the log in which an alert was found, or nil if no partition tracks it.
func (c *Correlator) logOf(a *model.Alert, clusters map[string]*clusterLogs) *operatorLog {
	if cluster := clusters[a.Cluster]; cluster != nil && fromAuditLog(a) {
		return cluster.audit
	}
	return c.operators[a.Operator]
}
