package demo

import (
	"fmt"
	"time"
)

// behaviour logs one pass, and returns how long its object waits for the next.
type behaviour func(*pass) time.Duration

const pollInterval = 30 * time.Second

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
