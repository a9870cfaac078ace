package demo

import (
	"fmt"
	"time"
)

// behaviour logs one pass, and returns how long its object waits for the next.
type behaviour func(*pass) time.Duration

const pollInterval = 30 * time.Second

// Story says what is wrong with one of the simulated objects.
type Story struct {
	// Object is namespace/name.
	Object string
	// Detector is the first to fire on it.
	Detector string
	Plot     string
	// Clusters are those of the demo in which it happens.
	Clusters []string
}

// fault is a stretch of an object's life in which it misbehaves. Its times
// count from the present, and an end of zero means never.
type fault struct {
	namespace, name string
	begin, end      time.Duration
	behaviour       behaviour
	// detector and plot are empty for a hiccup that deserves no alert.
	detector, plot string
	clusters       []string
}

func faults() []fault {
	main, canary, both := []string{MainCluster}, []string{CanaryCluster}, []string{MainCluster, CanaryCluster}
	return []fault{
		{"shop", "orders", -3 * time.Minute, 0, hotLoop,
			"reconcile-loop", "is reconciled five times a second, with no error", canary},
		{"billing", "invoices", -5 * time.Minute, 0, churn,
			"create-delete", "has one child created and deleted without end", main},
		{"analytics", "warehouse", -8 * time.Minute, 0, failing(immutableField),
			"stuck-error", "fails every retry, ever more rarely", both},
		{"media", "uploads", -2 * time.Minute, time.Minute, flapping(),
			"value-flap", "is scaled up and down by turns, and settles in a minute", main},
		{"search", "catalog", -2 * time.Minute, 20 * time.Second, conflicting,
			"conflict-storm", "keeps losing a write race, and settles in 20 seconds", main},
		{"identity", "sessions", -7 * time.Minute, -7*time.Minute + 20*time.Second, failing(refusedConnection), "", "", main},
	}
}

// Stories lists the objects that deserve an alert. All others are healthy.
func Stories() []Story {
	var stories []Story
	for _, f := range faults() {
		if f.detector != "" {
			stories = append(stories, Story{f.namespace + "/" + f.name, f.detector, f.plot, f.clusters})
		}
	}
	return stories
}

// Objects is the number of objects that the operator manages.
func (op *Operator) Objects() int { return len(op.objects) }

func cast(present time.Time, faults []fault) []*object {
	var objects []*object
	add := func(namespace, name string, reconcile behaviour) {
		resync := present.Add(-Past + time.Second + time.Duration(len(objects))*40*time.Millisecond)
		objects = append(objects, &object{namespace: namespace, name: name, reconcile: reconcile, due: resync})
	}
	for _, f := range faults {
		add(f.namespace, f.name, f.around(present))
	}
	for _, team := range []string{"accounts", "delivery", "mail", "maps", "pricing", "reviews", "stock", "support", "tax", "travel", "wiki"} {
		for _, stage := range []string{"dev", "staging", "prod"} {
			add(team, team+"-"+stage, polled)
		}
	}
	return append(objects, &object{namespace: "shop", name: "coupons", reconcile: created(), due: present.Add(-4 * time.Minute)})
}

// around makes an object healthy before and after its fault.
func (f fault) around(present time.Time) behaviour {
	begin, end := present.Add(f.begin), present.Add(f.end)
	return func(p *pass) time.Duration {
		switch {
		case p.now.Before(begin):
			wait := polled(p)
			return max(min(wait, begin.Sub(p.now)), 0)
		case f.end != 0 && p.now.After(end):
			return polled(p)
		}
		return f.behaviour(p)
	}
}

func polled(p *pass) time.Duration {
	p.info("Reconciling Database")
	p.info("Reconcile finished", "requeueAfter", pollInterval.String())
	return p.about(pollInterval)
}

// created is a new object's burst of quick passes, with the usual one conflict.
func created() behaviour {
	const burst = 28
	children := []string{"Secret", "Service", "StatefulSet"}
	passes := 0
	return func(p *pass) time.Duration {
		if passes++; passes > burst {
			return polled(p)
		}
		p.info("Reconciling Database")
		switch {
		case passes <= len(children):
			kind := children[passes-1]
			p.info("Created "+kind, kind+".Name", p.name)
		case passes == len(children)+1:
			p.fail(conflictOn(p.name))
		default:
			p.info("Waiting for pods to become ready")
		}
		return p.about(300 * time.Millisecond)
	}
}

// hotLoop writes a child on every pass, and the write triggers the next pass.
func hotLoop(p *pass) time.Duration {
	p.info("Reconciling Database")
	p.info("Pod template differs from the desired one")
	p.info("Updated StatefulSet", "StatefulSet.Name", p.name)
	p.info("Reconcile finished")
	return p.about(170 * time.Millisecond)
}

// churn has one step create a child that a later step prunes.
func churn(p *pass) time.Duration {
	child := p.name + "-metrics"
	p.info("Reconciling Database")
	p.info("Created ServiceMonitor", "ServiceMonitor.Name", child)
	p.now = p.now.Add(p.about(time.Second))
	p.info("Deleted ServiceMonitor", "ServiceMonitor.Name", child)
	p.info("Reconcile finished")
	return p.about(6 * time.Second)
}

const (
	immutableField = `StatefulSet.apps "warehouse" is invalid: spec: Forbidden: updates to statefulset spec for fields other than ` +
		`'replicas', 'ordinals', 'template', 'updateStrategy', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden`
	refusedConnection = "dial tcp 10.96.41.7:5432: connect: connection refused"
)

// failing fails every pass, with controller-runtime's back-off between retries.
func failing(cause string) behaviour {
	backOff := 5 * time.Millisecond
	return func(p *pass) time.Duration {
		p.info("Reconciling Database")
		p.fail(cause)
		wait := backOff
		backOff = min(2*backOff, 1000*time.Second)
		return wait
	}
}

// flapping has two rules that disagree about the number of replicas.
func flapping() behaviour {
	replicas := 3
	return func(p *pass) time.Duration {
		replicas = 3 + 5 - replicas
		p.info("Reconciling Database")
		p.info("Scaling read replicas", "replicas", replicas)
		p.info("Reconcile finished")
		return p.about(time.Second)
	}
}

func conflicting(p *pass) time.Duration {
	p.info("Reconciling Database")
	p.fail(conflictOn(p.name))
	return p.about(900 * time.Millisecond)
}

func conflictOn(name string) string {
	return fmt.Sprintf("Operation cannot be fulfilled on databases.db.example.com %q: the object has been modified; "+
		"please apply your changes to the latest version and try again", name)
}
