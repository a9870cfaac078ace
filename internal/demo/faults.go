package demo

import (
	"time"
)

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
	// detector and description are empty for a hiccup that deserves no alert.
	detector, description string
	clusters              []string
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
			stories = append(stories, Story{f.namespace + "/" + f.name, f.detector, f.description, f.clusters})
		}
	}
	return stories
}

// Objects is the number of objects that the operator manages.
func (op *Operator) Objects() int { return len(op.objects) }

func newObjects(present time.Time, faults []fault) []*object {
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
