package correlator

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// edited returns an alert with an id of its own, changed by each edit.
func edited(rule, name string, edits ...func(*model.Alert)) model.Alert {
	a := alert(rule, name)
	for _, edit := range edits {
		edit(&a)
	}
	a.ID = strings.Join([]string{rule, a.Operator, a.Object.String()}, " ")
	return a
}

func of(operator string) func(*model.Alert) {
	return func(a *model.Alert) { a.Operator, a.Controller = fullName(a.Cluster, operator), "" }
}

func in(cluster string) func(*model.Alert) {
	return func(a *model.Alert) { a.Cluster, a.Operator = cluster, cluster+"/"+a.Operator }
}

func kind(name string) func(*model.Alert) { return func(a *model.Alert) { a.Object.Kind = name } }

func writing(kind, name string) func(*model.Alert) {
	return func(a *model.Alert) { a.Targets = []model.Object{{Kind: kind, Name: name}} }
}

// audited makes the alert one of the audit log, on a resource that the actors write.
func audited(resource string, actors ...model.Actor) func(*model.Alert) {
	return func(a *model.Alert) {
		a.Object.Kind, a.Object.Resource, a.Actors = "", resource, actors
		a.Operator, a.Controller = actors[0].Name, ""
	}
}

func account(namespaceAndName string) model.Actor {
	return model.Actor{Name: "system:serviceaccount:" + namespaceAndName}
}

func TestWhichAlertsAreOneFault(t *testing.T) {
	loop := edited("reconcile-loop", "web")
	churn := edited("create-delete", "web", writing("Service", "web"))
	ownedByWeb := func(a *model.Alert) { a.Owners = []model.Object{{Kind: "Widget", Name: "web"}} }
	for name, c := range map[string]struct {
		alerts    []model.Alert
		incidents int
		fight     bool
	}{
		"one object, with and without its kind": {[]model.Alert{loop, edited("conflict-storm", "web", kind(""))}, 1, false},
		"one object, with and without its namespace": {[]model.Alert{
			loop, edited("conflict-storm", "web", func(a *model.Alert) { a.Object.Namespace = "" }),
		}, 1, false},
		"two kinds of one name": {[]model.Alert{loop, edited("conflict-storm", "web", kind("Gadget"))}, 2, false},
		"two kinds, and an alert that could be on either": {[]model.Alert{
			edited("value-flap", "web", kind("")), loop, edited("conflict-storm", "web", kind("Gadget")),
		}, 2, false},
		"one name in two clusters":               {[]model.Alert{edited("reconcile-loop", "web", in("eu")), edited("conflict-storm", "web", in("us"))}, 2, false},
		"two operators' own trouble with it":     {[]model.Alert{edited("stuck-error:x", "web"), edited("stuck-error:y", "web", of("ops/backup"))}, 2, false},
		"the same operator, and nothing else":    {[]model.Alert{loop, edited("stuck-error:x", "db", kind("Gadget"))}, 2, false},
		"an operator's Events, under its name":   {[]model.Alert{churn, edited("create-delete", "web", of("events/widget-controller"), writing("Service", "web"))}, 1, false},
		"an operator's Events, under any name":   {[]model.Alert{churn, edited("create-delete", "web", of("events/recorder"), writing("Service", "web"))}, 1, false},
		"its Events on a sibling with one child": {[]model.Alert{churn, edited("create-delete", "api", of("events/widget"), writing("Service", "web"))}, 1, false},
		"the Events of another known operator": {[]model.Alert{
			churn, edited("value-flap", "web", of("events/scaler"), writing("Service", "web")), edited("stuck-error:x", "db", of("ops/scaler-operator")),
		}, 2, true},
		"the audit log on the same object": {[]model.Alert{loop, edited("write-loop", "web", audited("widgets", account("ops:other")))}, 1, false},
		"the audit log on the operator's child": {[]model.Alert{
			churn, edited("write-loop", "web", audited("services", account("ops:widget-sa"))),
		}, 1, false},
		"a child through targets, written by another": {[]model.Alert{churn, edited("stuck-error:x", "web", kind("Service"), of("ops/mesh"))}, 1, true},
		"a child through its owner reference":         {[]model.Alert{loop, edited("write-loop", "store", audited("secrets", account("a:b")), ownedByWeb)}, 1, false},
		"a name extended by the same workload": {[]model.Alert{
			loop, edited("write-loop", "agent-web-config", audited("configmaps", model.Actor{Name: "robot", Workload: "ops/widget"})),
		}, 1, false},
		"a name extended by the same field manager": {[]model.Alert{
			loop, edited("write-loop", "web-config", audited("configmaps", model.Actor{Name: "robot", Manager: "widget-controller"})),
		}, 1, false},
		"a name extended by Kubernetes": {[]model.Alert{
			loop, edited("create-delete", "web-5d8f7", audited("pods", account("kube-system:replicaset-controller"))),
		}, 1, false},
		"a name extended in Kubernetes' Events": {[]model.Alert{loop, edited("create-delete", "web-db", kind("StatefulSet"), of("events/statefulset-controller"))}, 1, false},
		"a name extended by a stranger":         {[]model.Alert{loop, edited("write-loop", "web-config", audited("configmaps", account("a:b")))}, 2, false},
		"a longer name of the same kind":        {[]model.Alert{loop, edited("stuck-error:x", "web-2")}, 2, false},
		"a name that only begins alike":         {[]model.Alert{loop, edited("stuck-error:x", "website", kind("Gadget"))}, 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			incidents, alerts := Correlate(c.alerts)
			if len(incidents) != c.incidents {
				t.Errorf("%d incidents, want %d", len(incidents), c.incidents)
			}
			if fight := slices.ContainsFunc(alerts, func(a model.Alert) bool { return len(a.Rivals) > 0 }); fight != c.fight {
				t.Errorf("a fight: %t, want %t", fight, c.fight)
			}
			w := newWorld(t)
			w.fire(c.alerts...)
			w.pass(wait)
			for _, a := range alerts {
				if got := w.Placements()[a.ID].Incident; got != a.Incident {
					t.Errorf("%s is in %s when served, and in %s when scanned", a.ID, got, a.Incident)
				}
			}
		})
	}
}

func TestAnOperatorsLaterEventsAreNoSecondMessage(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("create-delete", "web", of("events/widget"), writing("Service", "web")))
	w.pass(time.Minute)
	w.fire(edited("create-delete", "web", writing("Service", "web")))
	w.pass(time.Hour)
	w.hear("opened: Create-delete churn on Widget shop/web")
	if last := w.sent[len(w.sent)-1]; last.Operator != "ops/widget" || last.Operators != 1 {
		t.Errorf("the incident has %d operators, and is that of %s", last.Operators, last.Operator)
	}
}

func TestEventsOfAHeardOperatorAreNotAnothers(t *testing.T) {
	w := newWorld(t)
	w.operators = []model.Heartbeat{{Operator: "ops/scaler-operator"}}
	w.fire(edited("value-flap", "web", writing("Service", "web")), edited("value-flap", "web", of("events/scaler"), writing("Service", "web")))
	w.pass(wait)
	if rivals := w.Placements()[w.alerts[0].ID].Rivals; len(rivals) != 1 || rivals[0].Operator != "ops/scaler-operator" {
		t.Errorf("the rivals are %+v", rivals)
	}
}

func TestTheOtherSideOfAFightIsNews(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("reconcile-loop", "a", writing("Service", "web")))
	w.pass(time.Minute)
	w.fire(edited("reconcile-loop", "b", of("ops/mesh"), writing("Service", "web")))
	w.pass(wait)
	w.hear("opened: Reconcile loop on Widget shop/a", "updated: Reconcile loop on Widget shop/b and 1 related object")
	for _, a := range w.sent[1].Alerts {
		if len(a.Rivals) != 1 {
			t.Errorf("%s has the rivals %+v", a.ID, a.Rivals)
		}
	}
}

func TestIncidentsThatHaveBeenToldAreNeverMerged(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("reconcile-loop", "a"), edited("stuck-error:x", "store", kind("Secret")))
	w.pass(wait)
	w.fire(edited("create-delete", "a", writing("Secret", "store")))
	w.pass(wait)
	placed := w.Placements()
	if parent, child, link := placed[w.alerts[0].ID], placed[w.alerts[1].ID], placed[w.alerts[2].ID]; parent.Incident == child.Incident || link.Incident != parent.Incident {
		t.Errorf("the parent is in %s, the child in %s, and the alert that links them in %s", parent.Incident, child.Incident, link.Incident)
	}
}
