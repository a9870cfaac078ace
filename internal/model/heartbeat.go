package model

import "time"

// Heartbeat is what a partition knows of when an operator's records come. The
// correlator tells from it that a log has stopped.
type Heartbeat struct {
	Operator, Cluster string
	Witness           Witness
	Lines             int64
	// Idle is how long loopwatch has been running since the operator's last record arrived.
	Idle time.Duration
	// Live is set if its latest records arrived as they were written, and not as one replay.
	Live bool
	// From and To are the event times between which its records of the last week lie.
	From, To time.Time
	// Pauses are the three longest between those records, the longest first.
	Pauses []Pause
}

// Pause is a stretch of time with no record.
type Pause struct {
	Length time.Duration
	End    time.Time
}

// AllOperators returns the name that stands for every operator of a cluster. It is also the pattern that matches them.
func AllOperators(cluster string) string { return Source{Cluster: cluster, Workload: "*"}.Operator() }
