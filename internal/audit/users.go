package audit

import (
	"strings"
)

// ServiceAccount splits a service account's user name.
func ServiceAccount(user string) (namespace, name string, ok bool) {
	rest, ok := strings.CutPrefix(user, "system:serviceaccount:")
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, ":")
}

// IsBuiltIn reports whether user is a part of Kubernetes itself. Those only
// follow what someone else began, however often they write.
func IsBuiltIn(user string) bool {
	namespace, name, isAccount := ServiceAccount(user)
	if !isAccount {
		return strings.HasPrefix(user, "system:node:") || user == "kubelet" ||
			user == "system:apiserver" || user == "system:kube-controller-manager" || user == "system:kube-scheduler"
	}
	if namespace != "kube-system" {
		return false
	}
	// Add-ons run in kube-system too, so kube-controller-manager's accounts are listed.
	switch strings.TrimSuffix(name, "-controller") {
	case "attachdetach", "certificate", "clusterrole-aggregation", "cronjob", "daemon-set", "deployment", "disruption",
		"endpoint", "endpointslice", "endpointslicemirroring", "ephemeral-volume", "expand", "generic-garbage-collector",
		"horizontal-pod-autoscaler", "job", "legacy-service-account-token-cleaner", "namespace", "node", "cloud-node",
		"persistent-volume-binder", "pod-garbage-collector", "pv-protection", "pvc-protection", "replicaset", "replication",
		"resource-claim", "resourcequota", "root-ca-cert-publisher", "route", "service", "service-account", "service-cidrs",
		"statefulset", "token-cleaner", "ttl", "ttl-after-finished", "validatingadmissionpolicy-status":
		return true
	}
	return false
}

// Routine reports whether the write is Kubernetes at its ordinary work of running
// workloads. Such a write can be a fault's effect, but is no side of a fight.
func (e *Event) Routine() bool {
	if !IsBuiltIn(e.User) {
		return false
	}
	switch e.Object.Resource {
	case "pods", "replicasets", "controllerrevisions", "jobs", "endpoints", "endpointslices", "nodes":
		return e.Subresource != "scale"
	}
	return e.Subresource == "status"
}

// isByHand reports whether a person's account used one of the tools that people use.
func isByHand(user, program string) bool {
	if _, _, isAccount := ServiceAccount(user); isAccount {
		return false
	}
	switch strings.TrimSuffix(strings.ToLower(program), ".exe") {
	case "kubectl", "oc", "k9s", "helm", "mozilla":
		return true
	}
	return false
}
