package correlator

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
)

// eventsPrefix starts the name of an operator that is known only as the component in some Events.
const eventsPrefix = "events/"

func fullName(cluster, local string) string {
	if cluster == "" {
		return local
	}
	return cluster + "/" + local
}

func lastSegment(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// componentOf returns the reporting component, if the alert was raised on Events.
func componentOf(a *model.Alert) (component string, fromEvents bool) {
	return strings.CutPrefix(model.TrimCluster(a.Cluster, a.Operator), eventsPrefix)
}

// FromEvents reports whether an alert was raised on Events, so that its operator is only their component.
func FromEvents(a *model.Alert) bool {
	_, fromEvents := componentOf(a)
	return fromEvents
}

// fromAuditLog reports whether the API server showed who writes the alert's object.
// Such an alert is about the object, whereas one from a log is one operator's view of it.
func fromAuditLog(a *model.Alert) bool { return len(a.Actors) > 0 }

// stem drops the suffixes by which the names of one operator differ, so that
// widget-controller and widget-operator-controller-manager both become widget.
func stem(name string) string {
	name = strings.ToLower(name)
	for {
		at := strings.LastIndexByte(name, '-')
		if at <= 0 || !slices.Contains([]string{"operator", "controller", "manager", "sa"}, name[at+1:]) {
			return name
		}
		name = name[:at]
	}
}

// byKubernetes reports whether Kubernetes itself is the only actor in an alert.
func byKubernetes(a *model.Alert) bool {
	if fromAuditLog(a) {
		return !slices.ContainsFunc(a.Actors, func(actor model.Actor) bool { return !audit.IsBuiltIn(actor.Name) })
	}
	if component, fromEvents := componentOf(a); fromEvents {
		return isKubernetesComponent(component)
	}
	return strings.HasPrefix(model.TrimCluster(a.Cluster, a.Operator), "kube-system/kube-controller-manager")
}

// isKubernetesComponent knows the built-in controllers that write a workload's
// children, by the names of their Events.
func isKubernetesComponent(name string) bool {
	switch name {
	case "deployment-controller", "replicaset-controller", "replication-controller", "statefulset-controller",
		"daemonset-controller", "daemon-set-controller", "job-controller", "cronjob-controller", "ttl-after-finished-controller",
		"endpoint-controller", "endpoint-slice-controller", "endpointslice-controller", "disruption-controller",
		"persistentvolume-controller", "persistent-volume-binder", "pvc-protection-controller", "attachdetach-controller",
		"garbage-collector-controller", "generic-garbage-collector", "pod-garbage-collector", "taint-eviction-controller",
		"node-controller", "horizontal-pod-autoscaler", "default-scheduler", "kubelet":
		return true
	}
	return false
}

// workloads indexes the names of the known workloads by their stem.
type workloads map[string][]string

func (w workloads) add(operator string) {
	fromEvents := strings.HasSuffix("/"+operator, "/"+eventsPrefix+lastSegment(operator))
	if key := stem(lastSegment(operator)); !fromEvents && !slices.Contains(w[key], operator) {
		w[key] = append(w[key], operator)
	}
}

// find returns the one workload of a cluster that goes by a name, or else "".
// The namespace may be unknown. An exact name wins over one with the same stem.
func (w workloads) find(cluster, namespace, name string) string {
	var exact, similar []string
	for _, operator := range w[stem(name)] {
		local := model.TrimCluster(cluster, operator)
		inCluster := fullName(cluster, local) == operator && strings.Count(local, "/") <= 1
		if !inCluster || namespace != "" && !strings.HasPrefix(local, namespace+"/") {
			continue
		}
		similar = append(similar, operator)
		if lastSegment(local) == name {
			exact = append(exact, operator)
		}
	}
	for _, candidates := range [][]string{exact, similar} {
		if len(candidates) == 1 {
			return candidates[0]
		}
	}
	return ""
}

// of returns the workload behind an API server's user, or else the user's name.
func (w workloads) of(cluster string, actor model.Actor) string {
	if actor.Workload != "" {
		return fullName(cluster, actor.Workload)
	}
	if audit.IsBuiltIn(actor.Name) {
		return actor.Name
	}
	var workload string
	if account, found := strings.CutPrefix(actor.Name, "system:serviceaccount:"); found {
		namespace, name, _ := strings.Cut(account, ":")
		workload = w.find(cluster, namespace, name)
	}
	if workload == "" {
		workload = w.find(cluster, "", actor.Manager)
	}
	if workload == "" {
		return actor.Name
	}
	return workload
}

// resolveActors sets each node's operator and actors. Operators names the known workloads, also those with no alert.
func resolveActors(nodes []*node, operators []string) {
	known := workloads{}
	for _, operator := range operators {
		known.add(operator)
	}
	for _, n := range nodes {
		if !fromAuditLog(n.Alert) {
			known.add(n.Operator)
		}
	}
	aliases := aliasesOfComponents(nodes, known)
	for _, n := range nodes {
		n.operator = model.OperatorInCluster(n.Alert)
		if workload := aliases[n.Operator]; workload != "" {
			n.operator = workload
		}
		n.actors = []string{n.operator}
		for _, actor := range n.Actors {
			n.actors = append(n.actors, known.of(n.Cluster, actor))
		}
	}
}

// aliasesOfComponents maps the components of Events to their workloads. A
// component belongs to the workload with its name. Failing that, it belongs to
// a workload whose log has an alert on the same object, since controllers
// record Events on what they reconcile, under any name they like.
func aliasesOfComponents(nodes []*node, known workloads) map[string]string {
	aliases := map[string]string{}
	var unknown []*node
	for _, n := range nodes {
		component, fromEvents := componentOf(n.Alert)
		if !fromEvents || isKubernetesComponent(component) {
			continue
		}
		if _, looked := aliases[n.Operator]; !looked {
			aliases[n.Operator] = known.find(n.Cluster, "", component)
		}
		if aliases[n.Operator] == "" && n.Object.Name != "" {
			unknown = append(unknown, n)
		}
	}
	if len(unknown) == 0 {
		return aliases
	}
	var logged objectIndex[*node]
	for _, n := range nodes {
		if !FromEvents(n.Alert) && !fromAuditLog(n.Alert) {
			logged.add(n.Cluster, n.Object, n)
		}
	}
	for _, n := range unknown {
		for other := range logged.named(n.Cluster, n.Object) {
			if aliases[n.Operator] == "" && other.Object.MayBe(n.Object) {
				aliases[n.Operator] = other.Operator
			}
		}
	}
	return aliases
}

// sharesActor reports whether two alerts have an actor in common, under any of its names.
func (n *node) sharesActor(other *node) bool {
	return slices.ContainsFunc(n.actors, func(actor string) bool { return actor != "" && slices.Contains(other.actors, actor) })
}
