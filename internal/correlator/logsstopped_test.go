package correlator

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/rules"
)

const fleetStep = 10 * time.Second

// fleet runs a real engine beside the Correlator, and plays the operators and their shippers.
type fleet struct {
	*world
	engine *engine.Engine
	pods   []*pod
}

// pod reconciles one object once in each period. While it is cut off, its shipper keeps its lines.
type pod struct {
	source  model.Source
	object  string
	period  time.Duration
	next    time.Time
	cutOff  bool
	backlog []model.Record
}

func newFleet(t *testing.T, ruleFile string) *fleet {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	err := os.WriteFile(path, []byte(ruleFile), 0o600)
	set, loadErr := rules.Load(path)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	f := &fleet{world: newWorld(t)}
	if f.engine, err = engine.New(set, engine.DefaultConfig()); err != nil {
		t.Fatal(err)
	}
	f.SetRules(set)
	return f
}

// run starts a pod whose log begins so long ago.
func (f *fleet) run(cluster, workload string, period, ago time.Duration) *pod {
	source := model.Source{Cluster: cluster, Namespace: "ops", Pod: workload + "-operator-0", Container: "manager"}
	f.pods = append(f.pods, &pod{source: source, object: fmt.Sprint("q", len(f.pods)), period: period, next: f.now.Add(-ago)})
	return f.pods[len(f.pods)-1]
}

func (f *fleet) cut(cluster string, off bool) {
	for _, p := range f.pods {
		if p.source.Cluster == cluster {
			p.cutOff = off
		}
	}
}

func (p *pod) write(until time.Time) {
	for ; p.period > 0 && !p.next.After(until); p.next = p.next.Add(p.period) {
		line := fmt.Sprintf(`{"level":"info","ts":%q,"msg":"Reconciling","controller":"queue","controllerKind":"Queue","namespace":"shop","name":%q,"reconcileID":"%s-%d"}`,
			p.next.Format(time.RFC3339), p.object, p.object, p.next.Unix())
		p.backlog = append(p.backlog, model.Record{Time: p.next, Line: line})
	}
}

func (f *fleet) pass(d time.Duration) {
	f.t.Helper()
	for end := f.now.Add(d); f.now.Before(end); f.now = f.now.Add(fleetStep) {
		for _, p := range f.pods {
			if p.write(f.now); !p.cutOff && len(p.backlog) > 0 {
				f.engine.Ingest(model.Batch{Source: p.source, Records: p.backlog}, f.now)
				p.backlog = nil
			}
		}
		f.engine.Tick(f.now, fleetStep)
		updates, err := f.tracker.Updates(f.now, f.engine)
		for _, update := range updates {
			err = errors.Join(err, f.Receive(0, update, f.now))
		}
		if err != nil {
			f.t.Fatal(err)
		}
		f.alerts = f.engine.Alerts()
		f.sent = append(f.sent, f.Tick(f.now, f.lookup)...)
	}
}

// takeOver replaces the Correlator by what its snapshot restores.
func (f *fleet) takeOver() {
	f.t.Helper()
	var state bytes.Buffer
	next := New(f.cfg)
	next.SetRules(f.rules)
	if err := errors.Join(f.Snapshot(&state), next.Restore(&state)); err != nil {
		f.t.Fatal(err)
	}
	f.Correlator = next
}

// twoClusters each have two operators that have polled for an hour.
func twoClusters(t *testing.T, ruleFile string) *fleet {
	f := newFleet(t, ruleFile)
	for _, cluster := range []string{"bright", "dark"} {
		f.run(cluster, "a", 10*time.Second, time.Hour)
		f.run(cluster, "b", 30*time.Second, time.Hour)
	}
	f.pass(time.Minute)
	return f
}

// startLoop gives an operator of the dark cluster a loop, and waits until it has been told.
func (f *fleet) startLoop() *pod {
	loop := f.run("dark", "a", time.Second, 0)
	f.pass(4 * time.Minute)
	f.hear("opened: Reconcile loop on Queue shop/" + loop.object)
	return loop
}

func TestADarkClusterIsNamedOnceAndItsReturnToo(t *testing.T) {
	f := twoClusters(t, "")
	f.cut("dark", true)
	f.pass(4 * time.Minute)
	f.hear()
	f.pass(150 * time.Second)
	f.hear("opened: Logs stopped in cluster dark")
	f.takeOver()
	f.pass(time.Hour)
	f.hear()
	o := f.Overview()
	if a := o.Alerts[0]; len(o.Alerts) != 1 || a.Cluster != "dark" || a.Count != 2 || !slices.Equal(o.Unseen, []string{"dark/ops/a-operator", "dark/ops/b-operator"}) {
		t.Errorf("the overview is %+v", o)
	}
	// One node's shipper comes back before the other's.
	f.pods[2].cutOff = false
	f.pass(3 * time.Minute)
	f.cut("dark", false)
	f.pass(20 * time.Minute)
	f.hear("resolved: Logs stopped in cluster dark")
	if o := f.Overview(); len(o.Unseen) > 0 || o.Alerts[0].Resolution != model.Settled || !strings.HasPrefix(o.Alerts[0].Summary, "Nothing came from cluster dark for 1h") {
		t.Errorf("afterwards the overview is %+v", o)
	}
}

func TestAnEpisodeThatNeverStoppedKeepsItsIdThroughTheDark(t *testing.T) {
	f := twoClusters(t, "")
	loop := f.startLoop()
	id := f.alerts[0].ID
	f.cut("dark", true)
	f.pass(10 * time.Minute)
	f.takeOver()
	f.pass(10 * time.Minute)
	f.hear("opened: Logs stopped in cluster dark")
	held := slices.IndexFunc(f.Overview().Alerts, func(a model.Alert) bool { return a.ID == id && a.Status == model.Firing && a.Unseen })
	if f.alerts[0].Resolution != model.Silent || held < 0 || f.NextTick() != idleTick {
		t.Fatalf("the partition shows %+v, and the correlator %+v", f.alerts[0], f.Overview())
	}
	f.cut("dark", false)
	f.pass(10 * time.Minute)
	f.hear("resolved: Logs stopped in cluster dark")
	loop.period = 0
	f.pass(10 * time.Minute)
	f.hear("resolved: Reconcile loop on Queue shop/" + loop.object)
	if told := f.changes()[id]; len(told) != 2 || f.lastSent().Alerts[0].Resolution != model.Settled {
		t.Errorf("the loop was told as %v, and ended as %+v", told, f.lastSent())
	}
}

func TestAnEpisodeThatEndedInTheDarkIsToldAsSettled(t *testing.T) {
	f := twoClusters(t, "")
	loop := f.startLoop()
	f.cut("dark", true)
	f.pass(time.Minute)
	loop.period = 0
	f.pass(15 * time.Minute)
	f.cut("dark", false)
	f.pass(10 * time.Minute)
	f.hear("opened: Logs stopped in cluster dark", "resolved: Logs stopped in cluster dark", "resolved: Reconcile loop on Queue shop/"+loop.object)
	if a := f.lastSent().Alerts[0]; a.Resolution != model.Settled {
		t.Errorf("it ended as %s", a.Resolution)
	}
}

func TestOneSteadyOperatorThatStopsIsNamed(t *testing.T) {
	f := twoClusters(t, "")
	f.pods[3].period = 0
	f.pass(7 * time.Minute)
	f.hear("opened: Logs stopped in dark/ops/b-operator")
	f.pass(20 * time.Minute)
	f.cut("bright", true)
	f.pass(7 * time.Minute)
	f.hear("opened: Logs stopped in cluster bright")
}

func TestClustersShareAnIncidentOnlyIfTheyStopTogether(t *testing.T) {
	f := twoClusters(t, "")
	f.run("third", "a", 10*time.Second, time.Hour)
	f.cut("bright", true)
	f.cut("dark", true)
	f.pass(20 * time.Minute)
	f.cut("third", true)
	f.pass(7 * time.Minute)
	f.hear("opened: Logs stopped in 2 clusters", "opened: Logs stopped in cluster third")
}

func TestLogsStoppedStaysQuiet(t *testing.T) {
	for name, story := range map[string]func(*fleet){
		"on a log that has only just begun": func(f *fleet) {
			p := f.run("eu", "a", 10*time.Second, 0)
			f.pass(20 * time.Minute)
			p.period = 0
		},
		"on a log that was posted once": func(f *fleet) {
			p := f.run("eu", "a", 10*time.Second, 2*time.Hour)
			f.pass(fleetStep)
			p.period = 0
		},
		"on a slow poll": func(f *fleet) { f.run("eu", "a", 10*time.Minute, 24*time.Hour) },
		"on an operator that works in spells": func(f *fleet) {
			f.run("eu", "steady", time.Minute, time.Hour)
			p := f.run("eu", "a", 20*time.Second, 0)
			for _, busy := range []time.Duration{10 * time.Minute, time.Hour} {
				p.period, p.next = 20*time.Second, f.now
				f.pass(busy)
				p.period = 0
				f.pass(30 * time.Minute)
			}
		},
		"on a shipper that catches up": func(f *fleet) {
			f.run("eu", "a", 10*time.Second, time.Hour)
			f.pass(time.Minute)
			f.cut("eu", true)
			f.pass(4 * time.Minute)
			f.cut("eu", false)
		},
		"on a shipper that sends in rare batches": func(f *fleet) {
			f.run("eu", "a", 10*time.Second, 0)
			for range 8 {
				f.cut("eu", true)
				f.pass(10 * time.Minute)
				f.cut("eu", false)
				f.pass(30 * time.Second)
			}
		},
		"on its own downtime": func(f *fleet) {
			f.run("eu", "a", 10*time.Second, time.Hour)
			f.pass(time.Minute)
			f.cut("eu", true)
			f.now = f.now.Add(time.Hour)
			f.pass(3 * time.Minute)
			f.cut("eu", false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "")
			story(f)
			f.pass(30 * time.Minute)
			f.hear()
		})
	}
}

func TestAnOperatorThatLoggedOnlyItsLoopGoesQuietWhenMended(t *testing.T) {
	f := newFleet(t, "")
	loop := f.run("eu", "a", 2*time.Second, 0)
	f.pass(time.Hour)
	loop.period = 0
	f.pass(time.Hour)
	f.hear("opened: Reconcile loop on Queue shop/q0", "resolved: Reconcile loop on Queue shop/q0")
	if a := f.lastSent().Alerts[0]; a.Resolution != model.Silent {
		t.Errorf("it ended as %s", a.Resolution)
	}
}

func TestARetiredClusterIsDismissedWithOneMessage(t *testing.T) {
	f := twoClusters(t, "")
	f.startLoop()
	f.cut("dark", true)
	f.pass(10 * time.Minute)
	f.command(Dismiss(model.AllOperators("dark")))
	f.pass(time.Hour)
	f.hear("opened: Logs stopped in cluster dark", "resolved: Logs stopped in cluster dark")
	for id, told := range f.changes() {
		if len(told) != 2 {
			t.Errorf("%s was told as %v", id, told)
		}
	}
	if o := f.Overview(); len(o.Unseen) > 0 || !slices.Equal(o.Dismissed, []string{"dark/*", "dark/ops/a-operator", "dark/ops/b-operator"}) {
		t.Errorf("the overview is %+v", o)
	}
	f.cut("dark", false)
	f.pass(2 * time.Minute)
	if o := f.Overview(); len(o.Dismissed) > 0 {
		t.Errorf("once it is back, %v are dismissed", o.Dismissed)
	}
}

func TestRulesChangeLogsStopped(t *testing.T) {
	f := twoClusters(t, `
overrides: [{rule: logs-stopped, operator: "bright/*", severity: critical, quiet: 20m}]
ignore: [{rule: logs-stopped, operator: "dark/*"}]`)
	loop := f.startLoop()
	f.cut("bright", true)
	f.cut("dark", true)
	f.pass(19 * time.Minute)
	f.hear("resolved: Reconcile loop on Queue shop/" + loop.object)
	f.pass(3 * time.Minute)
	f.hear("opened: Logs stopped in cluster bright")
	if a := f.lastSent().Alerts[0]; a.Severity != model.Critical || a.Detector != ruleset.LogsStopped {
		t.Errorf("it fired as %+v", a)
	}
}
