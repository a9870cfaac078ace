package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// minIdle is how long a test must write nothing before its operator is expected to rest.
	minIdle = 20 * time.Second
	// maxPerChange is how often one of the test's writes may make something recur.
	maxPerChange = 10
	// maxClients bounds the clients that are told apart, and maxSeconds the seconds in which each is known to have written.
	maxClients, maxSeconds = 64, 100_000
)

// testClients learns from an audit log when a test was at work. The test is the first client that is no
// service account, along with kubectl and helm. The zero value is ready to use.
type testClients struct {
	clients map[client]*activity
	// hasAccounts is set once a service account that is not Kubernetes' own has written.
	hasAccounts bool
}

type client struct{ user, manager string }

type activity struct {
	// writes counts by the second.
	writes map[int64]int64
	first  int64
	byHand bool
	// isController is set for a client that writes a custom resource's status.
	isController bool
}

// observe takes the audit log's events, in any order.
func (t *testClients) observe(e *audit.Event) {
	if e.Verb == "" || audit.IsBuiltIn(e.User) {
		return
	}
	if _, _, isAccount := audit.ServiceAccount(e.User); isAccount {
		t.hasAccounts = true
		return
	}
	a := t.clients[client{e.User, e.Manager}]
	if a == nil {
		if len(t.clients) == maxClients {
			return
		}
		if t.clients == nil {
			t.clients = map[client]*activity{}
		}
		a = &activity{writes: map[int64]int64{}, first: e.Time, byHand: e.ByHand}
		t.clients[client{strings.Clone(e.User), strings.Clone(e.Manager)}] = a
	}
	if len(a.writes) < maxSeconds {
		a.writes[e.Time/int64(time.Second)]++
	}
	a.first = min(a.first, e.Time)
	isCustom := strings.Contains(e.Object.Group, ".") && !strings.HasSuffix(e.Object.Group, ".k8s.io")
	a.isController = a.isController || isCustom && e.Subresource == "status"
}

// writes counts the test's writes by the second. It is empty where the test cannot be told from the operator.
func (t *testClients) writes() map[int64]int64 {
	var first *activity
	for _, a := range t.clients {
		if !a.byHand && !a.isController && (first == nil || a.first < first.first) {
			first = a
		}
	}
	// If no other client could be the operator, the first is both the test and the operator.
	hasOperator := t.hasAccounts
	for _, a := range t.clients {
		hasOperator = hasOperator || a != first && !a.byHand
	}
	all := map[int64]int64{}
	for _, a := range t.clients {
		if a.byHand || a == first && hasOperator {
			for second, n := range a.writes {
				all[second] += n
			}
		}
	}
	return all
}

// dropTestDriven drops the alerts that the test itself caused: it was never idle for long during the episode,
// and wrote often enough to account for the count. An alert that went on while it was idle is made to say so.
func (t *testClients) dropTestDriven(alerts []model.Alert) []model.Alert {
	writes := t.writes()
	if len(writes) == 0 {
		return alerts
	}
	seconds := slices.Sorted(maps.Keys(writes))
	var kept []model.Alert
	for _, a := range alerts {
		if a.Detector == ruleset.StuckError || a.Detector == ruleset.OperatorRestarts || a.Detector == ruleset.Custom {
			kept = append(kept, a)
			continue
		}
		changes, idle := activityDuring(writes, seconds, a.StartedAt.Unix(), a.LastSeenAt.Unix())
		if idle >= minIdle {
			a.Summary += fmt.Sprintf(" It went on while the test was idle for %s.", text.Duration(idle))
		}
		if idle >= minIdle || a.Count > maxPerChange*changes {
			kept = append(kept, a)
		}
	}
	return kept
}

// activityDuring counts the writes between two Unix times, and returns the
// longest time between them with none. seconds are the keys of writes, in order.
func activityDuring(writes map[int64]int64, seconds []int64, from, to int64) (count int64, idle time.Duration) {
	var maxGap int64
	first, _ := slices.BinarySearch(seconds, from)
	for _, second := range seconds[first:] {
		if second > to {
			break
		}
		count += writes[second]
		maxGap = max(maxGap, second-from)
		from = second
	}
	return count, time.Duration(max(maxGap, to-from)) * time.Second
}
