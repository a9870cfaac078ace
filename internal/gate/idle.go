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
	// Some client must be the operator.
	others := t.hasAccounts
	for _, a := range t.clients {
		others = others || a != first && !a.byHand
	}
	all := map[int64]int64{}
	for _, a := range t.clients {
		if a.byHand || a == first && others {
			for second, n := range a.writes {
				all[second] += n
			}
		}
	}
	return all
}

// excuse drops the alerts that only follow the test: what recurs was never left
// alone for long, and keeps in step with the test's own writes. The others say how long the test was idle.
func (t *testClients) excuse(alerts []model.Alert) []model.Alert {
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
		from, to := a.StartedAt.Unix(), a.LastSeenAt.Unix()
		var changes, idle int64
		at, _ := slices.BinarySearch(seconds, from)
		for ; at < len(seconds) && seconds[at] <= to; at++ {
			changes, idle, from = changes+writes[seconds[at]], max(idle, seconds[at]-from), seconds[at]
		}
		longest := time.Duration(max(idle, to-from)) * time.Second
		if longest >= minIdle {
			a.Summary += fmt.Sprintf(" It went on while the test was idle for %s.", text.Duration(longest))
		}
		if longest >= minIdle || a.Count > maxPerChange*changes {
			kept = append(kept, a)
		}
	}
	return kept
}
