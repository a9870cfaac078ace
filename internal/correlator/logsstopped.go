package correlator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// backlogWait is how long a shipper that has come back is given to send its backlog, and those on other nodes to follow.
	backlogWait = 5 * time.Minute
	// ownPartition is the origin of the alerts that the Correlator raises itself.
	ownPartition = -1
)

// SetRules gives the Correlator the rules in force, which say how logs-stopped is overridden and ignored.
func (c *Correlator) SetRules(set *ruleset.Set) { c.rules = set }

func isLogsStopped(a *model.Alert) bool { return a.Detector == ruleset.LogsStopped }

// ForWholeCluster reports whether an alert says that all logs of its cluster have stopped.
func ForWholeCluster(a *model.Alert) bool {
	return isLogsStopped(a) && a.Operator == model.AllOperators(a.Cluster)
}

// checkLogsStopped raises and resolves the logs-stopped alerts, from what the partitions last reported.
func (c *Correlator) checkLogsStopped(now time.Time) {
	clusters := c.logsByCluster()
	for _, m := range c.members {
		if op := c.logOf(&m.Alert, clusters); op != nil && !isLogsStopped(&m.Alert) {
			op.noteTrouble(m.StartedAt, now)
		}
	}
	// Time in trouble does not count towards a steady log, so the clusters are summed up again.
	clusters = c.logsByCluster()
	maps.DeleteFunc(c.stopped, func(_ string, a model.Alert) bool {
		return a.Status == model.Resolved && now.Sub(a.ResolvedAt) > listedRetention
	})
	for _, name := range sortedKeys(c.stopped) {
		if a := c.stopped[name]; a.Status == model.Firing {
			c.reviewStopped(a, clusters[a.Cluster], now)
		}
	}
	for name, cluster := range clusters {
		all := model.AllOperators(name)
		c.raiseIfStopped(cluster, all, cluster.cadence, now)
		if c.awaitsBacklog(all, now) {
			continue
		}
		for _, op := range cluster.operators {
			// One that stopped together with its cluster is told with it.
			if cluster.usualPause == 0 || !op.heardUntil(cluster.heardAt) {
				c.raiseIfStopped(cluster, op.Operator, op.cadence(), now)
			}
		}
	}
}

// raiseIfStopped fires an alert for an operator, or for all of a cluster, whose steady log has been silent for too long.
func (c *Correlator) raiseIfStopped(cluster *clusterLogs, operator string, log cadence, now time.Time) {
	if log.usualPause == 0 || log.idle < idleFactor*log.usualPause || c.stopped[operator].Status == model.Firing {
		return
	}
	rule := ruleset.LogsStoppedRule(c.rules, operator, now)
	if rule == nil || log.idle < rule.Quiet {
		return
	}
	a := model.Alert{
		ID: digest(rule.Name, operator, strconv.FormatInt(now.UnixNano(), 10)), Rule: rule.Name, Detector: rule.Detector,
		Severity: rule.Severity, Status: model.Firing, Cluster: cluster.name, Operator: operator, StartedAt: log.heardAt, FiredAt: now.UTC(),
		Evidence: model.Evidence{Unit: rule.Unit(), Threshold: "no line for " + text.Duration(max(rule.Quiet, idleFactor*log.usualPause))},
	}
	explainStopped(&a, cluster, now)
	c.setStopped(a, now)
}

// reviewStopped ends a firing alert, or brings it up to date.
func (c *Correlator) reviewStopped(a model.Alert, cluster *clusterLogs, now time.Time) {
	var heardAt time.Time
	if op := c.operators[a.Operator]; op != nil {
		heardAt = op.heardAt
	} else if ForWholeCluster(&a) && cluster != nil {
		heardAt = cluster.heardAt
	}
	switch rule := ruleset.LogsStoppedRule(c.rules, a.Operator, now); {
	case heardAt.After(a.StartedAt):
		a.LastSeenAt = heardAt
		a.Summary = fmt.Sprintf("Nothing came from %s for %s, and then logs arrived again.", stoppedSource(&a), text.Duration(heardAt.Sub(a.StartedAt).Round(time.Second)))
		a = endedAs(a, model.Settled, now)
	case heardAt.IsZero():
		// The partitions have forgotten it, as they do after a week.
		a = endedAs(a, model.Dismissed, now)
	case rule == nil:
		a = endedAs(a, model.Ignored, now)
	default:
		a.Severity = rule.Severity
		explainStopped(&a, cluster, now)
	}
	c.setStopped(a, now)
}

func (c *Correlator) setStopped(a model.Alert, now time.Time) {
	c.stopped[a.Operator] = a
	c.apply(a, origin{partition: ownPartition}, now)
}

// stoppedSource names the operator or the cluster of a logs-stopped alert, for a sentence.
func stoppedSource(a *model.Alert) string {
	switch {
	case !ForWholeCluster(a):
		return a.Operator
	case a.Cluster == "":
		return "the shippers that name no cluster"
	}
	return "cluster " + a.Cluster
}

func explainStopped(a *model.Alert, cluster *clusterLogs, now time.Time) {
	a.LastSeenAt, a.Count = now.UTC(), 1
	// A summary is written once a minute, so a duration in it would disagree with the page's clock.
	since := a.StartedAt.UTC().Format("2 Jan 15:04 UTC")
	switch {
	case ForWholeCluster(a):
		a.Count = int64(cluster.logs)
		a.Summary = fmt.Sprintf("No operator's log has come from %s since %s, so faults in %s go unseen.", stoppedSource(a), since, text.Count(a.Count, "operators"))
		a.NextStep = "Check that the cluster's log shipper runs, and look in its log for errors of its output. " +
			"Incidents there stay open until its logs are back. If the cluster is retired, dismiss this alert on its page."
	case cluster.audit != nil && cluster.audit.Operator == a.Operator:
		a.Summary = fmt.Sprintf("No event has come from the audit log %s since %s, though they came steadily before.", a.Operator, since)
		a.NextStep = "Check the API server's audit webhook, or the shipper of its audit file. If the audit log is no longer sent, dismiss this alert on its page."
	default:
		a.Summary = fmt.Sprintf("%s logged steadily, and no line has come from it since %s, while other logs of its cluster go on.", a.Operator, since)
		a.NextStep = "Check that the operator runs and is not stuck, and that the log shipper on its node does. " +
			"If it has been removed, or now logs less, dismiss this alert on its page."
	}
}

// awaitsBacklog reports whether the log of an operator, or of a whole cluster, has stopped or has only just come back.
func (c *Correlator) awaitsBacklog(operator string, now time.Time) bool {
	a := c.stopped[operator]
	return a.Status == model.Firing || a.Resolution == model.Settled && now.Sub(a.ResolvedAt) < backlogWait
}

// holdSilentEndings marks the endings that must wait because a steady log has stopped, or may have. The
// alert's fault may well go on: if the backlog shows that, its partition fires it again, and nothing is told.
func (c *Correlator) holdSilentEndings(now time.Time) {
	var clusters map[string]*clusterLogs
	for id, ending := range c.ended {
		a := &ending.alert
		ending.held = false
		if a.Resolution != model.Silent || c.members[id] == nil {
			continue
		}
		if clusters == nil {
			clusters = c.logsByCluster()
		}
		op := c.logOf(a, clusters)
		if op == nil {
			continue
		}
		if op.dismissed {
			a.Resolution = model.Dismissed
			continue
		}
		ending.held = c.mayHaveStopped(op.Operator, op.cadence(), ending.since, now)
		// The audit log does not come through the cluster's log shipper.
		if !ending.held && op.Witness != model.WitnessAudit {
			ending.held = c.mayHaveStopped(model.AllOperators(op.Cluster), clusters[op.Cluster].cadence, ending.since, now)
		}
	}
}

// mayHaveStopped reports whether a log has stopped, or is steady and has not been heard since a time.
// The latter lasts until it is heard, or its alert fires.
func (c *Correlator) mayHaveStopped(operator string, log cadence, since, now time.Time) bool {
	watched := log.usualPause > 0 && ruleset.LogsStoppedRule(c.rules, operator, now) != nil
	return c.awaitsBacklog(operator, now) || watched && !log.heardAt.After(since)
}

// dismiss takes an operator, or all of a cluster, to be retired.
func (c *Correlator) dismiss(operator string, now time.Time) {
	covers := func(cluster, name string) bool { return name == operator || model.AllOperators(cluster) == operator }
	for _, op := range c.operators {
		op.dismissed = op.dismissed || covers(op.Cluster, op.Operator)
	}
	for _, name := range sortedKeys(c.stopped) {
		if a := c.stopped[name]; a.Status == model.Firing && covers(a.Cluster, a.Operator) {
			c.setStopped(endedAs(a, model.Dismissed, now), now)
		}
	}
	c.tickWanted = true
}

// withOwnAlerts adds the logs-stopped alerts to what the partitions show.
func (c *Correlator) withOwnAlerts(lookup Lookup) Lookup {
	return func() map[string]*model.Alert {
		alerts := lookup()
		if alerts == nil {
			alerts = map[string]*model.Alert{}
		}
		for _, a := range c.stopped {
			alerts[a.ID] = &a
		}
		return alerts
	}
}

// describeStopped adds the Correlator's own alerts to an overview, those whose endings it holds, and what is unseen.
func (c *Correlator) describeStopped(o *model.Overview) {
	o.Alerts = slices.AppendSeq(o.Alerts, maps.Values(c.stopped))
	for _, ending := range c.ended {
		if a := ending.alert; ending.held {
			a.Status, a.Resolution, a.ResolvedAt, a.Unseen = model.Firing, "", time.Time{}, true
			o.Alerts = append(o.Alerts, a)
		}
	}
	slices.SortFunc(o.Alerts, func(a, b model.Alert) int { return cmp.Compare(a.ID, b.ID) })

	// A cluster is retired once every one of its operators has been dismissed.
	retired := map[string]bool{}
	for name, op := range c.operators {
		all := model.AllOperators(op.Cluster)
		soFar, seen := retired[all]
		retired[all] = op.dismissed && (soFar || !seen)
		switch {
		case op.dismissed:
			o.Dismissed = append(o.Dismissed, name)
		case c.stopped[name].Status == model.Firing, c.stopped[all].Status == model.Firing && op.Witness == model.WitnessLog:
			o.Unseen = append(o.Unseen, name)
		}
	}
	for all, dismissed := range retired {
		if dismissed {
			o.Dismissed = append(o.Dismissed, all)
		}
	}
	slices.Sort(o.Unseen)
	slices.Sort(o.Dismissed)
}
