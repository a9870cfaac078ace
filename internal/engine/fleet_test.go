package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// loggedBy returns a log as the batches of one container.
func loggedBy(source model.Source, l log) []model.Batch {
	return from(source, chunks(l, "json", 200))
}

func podOf(suffix, image string) model.Source {
	return model.Source{Namespace: "ops", Pod: "queue-operator-7c9d5b8f64-" + suffix, Container: "manager", Image: image}
}

func polls(from, until time.Duration) log {
	return logtest.Passes("orders", from, 10*second, int((until-from)/(10*second)))
}

func loopAt(at time.Duration) log { return logtest.Passes("orders", at, 100*ms, 900) }

func TestAnEpisodeNamesTheChangeOfVersionThatItCameWith(t *testing.T) {
	old, bad, fixed := podOf("bbbbb", "example.com/queue:v1"), podOf("ccccc", "example.com/queue:v2"), podOf("ddddd", "example.com/queue:v3")
	proxy := podOf("ccccc", "example.com/proxy:v9")
	proxy.Container = "kube-rbac-proxy"
	logged := func(at time.Duration, version string) log {
		return log{{At: at, Message: "starting manager", Fields: []string{"version", version}}}
	}
	const began, ended = "It began soon after the operator changed from v1 to v2.", "It ended when the operator changed from v2 to v3."
	for name, c := range map[string]struct {
		batches []model.Batch
		want    string
	}{
		"begins with an upgrade":    {slices.Concat(loggedBy(old, polls(0, hour)), loggedBy(bad, loopAt(hour))), began},
		"the old pod's log is late": {slices.Concat(loggedBy(bad, loopAt(hour)[:100]), loggedBy(old, polls(0, hour)), loggedBy(bad, loopAt(hour)[100:])), began},
		"begins hours after it":     {slices.Concat(loggedBy(old, polls(0, hour)), loggedBy(bad, slices.Concat(polls(hour, 3*hour), loopAt(3*hour)))), ""},
		"a new pod, the same image": {slices.Concat(loggedBy(podOf("bbbbb", bad.Image), polls(0, hour)), loggedBy(bad, loopAt(hour))), ""},
		"beside a sidecar":          {slices.Concat(loggedBy(proxy, log{{Message: "hello"}}), loggedBy(bad, loopAt(10*minute))), ""},
		"ends with an upgrade":      {slices.Concat(loggedBy(bad, loopAt(0)), loggedBy(fixed, polls(95*second, hour))), ended},
		"ends by itself":            {slices.Concat(loggedBy(bad, slices.Concat(loopAt(0), polls(95*second, 20*minute))), loggedBy(fixed, polls(20*minute, hour))), ""},
		"both":                      {slices.Concat(loggedBy(old, polls(0, hour)), loggedBy(bad, loopAt(hour)), loggedBy(fixed, polls(hour+95*second, 2*hour))), began + " " + ended},
		"a rollback": {
			slices.Concat(loggedBy(old, polls(0, hour)), loggedBy(bad, loopAt(hour)), loggedBy(podOf("ddddd", old.Image), polls(hour+95*second, 2*hour))),
			began + " It ended when the operator changed from v2 to v1.",
		},
		"logged versions": {
			loggedBy(podOf("bbbbb", ""), slices.Concat(logged(0, "v1.0.0"), polls(second, hour), logged(hour, "v1.1.0"), loopAt(hour+second))),
			"It began soon after the operator changed from v1.0.0 to v1.1.0.",
		},
	} {
		alerts := judged(t, loadRules(t), c.batches)
		if len(alerts) != 1 || alerts[0].Version == nil {
			t.Errorf("%s: got %+v", name, alerts)
			continue
		}
		expect(t, name, alerts[0].Version.Note(), c.want)
	}
}

// container returns the nth of several containers whose pods have one name.
func container(n int) model.Source {
	return model.Source{Namespace: "ops", Pod: "queue-operator-0", Container: "manager", ContainerID: strings.Repeat(fmt.Sprint(n), 64)}
}

func TestContainersThatRunAtOnceAreNeitherRestartsNorOneLoop(t *testing.T) {
	run := func(from, until time.Duration) log {
		return slices.Concat(logtest.Starts(from), polls(from+second, until))
	}
	var healthy, crashing []model.Batch
	for n := range 4 {
		start := time.Duration(n) * 122500 * ms
		healthy = append(healthy, loggedBy(container(n), run(start, 20*minute))...)
		crashing = append(crashing, loggedBy(container(4+n), run(10*minute+start, 12*minute+start))...)
	}
	looping := loggedBy(container(4), slices.Concat(run(9*minute, 10*minute), loopAt(10*minute)))
	for name, c := range map[string]struct {
		batches []model.Batch
		want    string
	}{
		"four healthy clusters":     {healthy, ""},
		"one that loops among them": {slices.Concat(healthy, looping), "reconcile-loop orders"},
		"one that crashes":          {slices.Concat(healthy, crashing), "operator-restarts"},
	} {
		expect(t, name, verdicts(judged(t, loadRules(t), c.batches), false), c.want)
		slices.SortStableFunc(c.batches, func(a, b model.Batch) int { return a.Records[0].Time.Compare(b.Records[0].Time) })
		expect(t, name+", interleaved", verdicts(judged(t, loadRules(t), c.batches), false), c.want)
	}
	for name, c := range map[string]struct {
		batches []model.Batch
		want    bool
	}{"at once": {healthy, true}, "one after the other": {crashing, false}} {
		r := newRig(t, loadRules(t), DefaultConfig(), 20*minute)
		r.send(c.batches...)
		expect(t, name+": the cluster is said to lack a name", r.Operators()[0].ClusterUnnamed, c.want)
	}
}

func TestAnOperatorReportsItsTotalsAndPaces(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 30*minute)
	r.send(chunks(slices.Concat(
		logtest.Passes("was-busy", 0, 5*second, 200), logtest.Passes("polled", 20*minute, 10*second, 61), logtest.BackOff("failing", 0, 3, "no disk"),
	), "json", 500)...)
	r.restart()
	op := r.Operators()[0]
	expect(t, "totals", fmt.Sprint(op.Controllers), "[{queue 264 3}]")
	expect(t, "busiest", op.Busiest[0].Object.Name, "was-busy")
	expect(t, "fastest", len(op.Fastest), 1)
	expect(t, "pace", fmt.Sprint(op.Fastest[0].Object.Name, " ", op.Fastest[0].PerMinute, " of ", op.Fastest[0].ThresholdPerMinute), "polled 6 of 15")
}

func TestAnAlertShowsThePaceBeforeAndAfterIt(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 0)
	r.play(slices.Concat(polls(0, 10*minute), loopAt(10*minute), polls(700*second, 20*minute)), 20*minute)
	evidence := r.Alerts()[0].Evidence
	spans := slices.Concat(evidence.Before, evidence.History, evidence.After)
	for i := range len(spans) - 1 {
		expect(t, "a span's end", spans[i].Start.Add(time.Duration(spans[i].Seconds)*second), spans[i+1].Start)
	}
	for name, margin := range map[string][]model.Span{"before": evidence.Before, "after": evidence.After} {
		if len(margin) == 0 || margin[len(margin)-1].Count*10 != int64(margin[0].Seconds) {
			t.Errorf("%s: got %v, want a pass every 10 s", name, margin)
		}
	}
}

func TestOnlySomeOfACrowdKeepAllTheirEvidence(t *testing.T) {
	all := logtest.Starts(0, 10*minute, 20*minute, 30*minute)
	for i := range maxDetailed + 20 {
		all = append(all, logtest.BackOff(fmt.Sprint("orders-", i), 31*minute, 20, "no disk")...)
	}
	detailed := map[string]int{}
	alerts := judged(t, loadRules(t), chunks(all, "json", 5000))
	for _, a := range alerts {
		if expect(t, "lines are left out", len(a.Evidence.Lines) == 0, a.Evidence.Abridged); !a.Evidence.Abridged {
			detailed[a.Rule]++
		}
	}
	expect(t, "alerts", len(alerts), maxDetailed+21)
	expect(t, "detailed", fmt.Sprint(detailed), fmt.Sprintf("map[operator-restarts:1 stuck-error:%d]", maxDetailed))
}
