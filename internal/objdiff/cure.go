package objdiff

import (
	"slices"
	"strings"
)

// Phrase completes a sentence that begins with the field's path.
func (p Pattern) Phrase() string {
	switch p {
	case Fight:
		return "is fought over by managers that undo each other"
	case Removed:
		return "is set and removed again and again"
	case Reordered:
		return "keeps its items, and only their order changes"
	case Flap:
		return "keeps returning to earlier values"
	case Growing:
		return "grows with every write"
	case Timestamp:
		return "holds a time that is new with every write"
	case Counter:
		return "holds a counter that moves with every write"
	}
	return "has a new value with every write"
}

// Cure says in words what ends the pattern in the field at path. It quotes
// neither the path nor the managers, so it holds no text from the cluster.
func (p Pattern) Cure(path string, managers []string) string {
	switch p {
	case Fight:
		return "Give the field one owner: stop one side from setting it, or make both want the same value." + knownCures(path, managers)
	case Removed:
		return "An update that only removes a field leaves no manager's name; the audit log has it. " +
			"Most often an operator replaces the whole object with its own copy: it should keep the fields that others set, or use server-side apply." +
			knownCures(path, managers)
	case Reordered:
		return "The list is probably built from a map or a set. The controller should sort it before it compares and writes."
	case Flap:
		if InStatus(path) {
			return "A controller that marks its object as in progress and then as done, on every pass, can start its own next pass. " +
				"It should write the status once, at the end, and only if it differs. Or a second copy of the operator disagrees with it."
		}
		return "Either one controller sets it both ways, or two that share a manager's name disagree. " +
			"Look for a second copy of the operator, or for two objects that both claim this one." + knownCures(path, managers)
	case Growing:
		return "The controller should look for its item before it appends one, and drop old ones."
	}
	if InStatus(path) {
		return "Each write of the status can start the next reconcile. The controller should set this field only when something else has changed, " +
			"or ignore its own status updates (GenerationChangedPredicate in controller-runtime)."
	}
	cure := "The object never matches what its writer wants. The writer should keep the existing value, or derive it only from inputs that stand still."
	if strings.Contains(path, "spec.template.") {
		cure += " Every change to a pod template starts a rollout."
	}
	return cure
}

// knownCures returns the documented cures for a contested field and for the tools that contest it, each after a space.
func knownCures(path string, managers []string) string {
	managedBy := func(prefix string) bool {
		return slices.ContainsFunc(managers, func(manager string) bool { return strings.HasPrefix(manager, prefix) })
	}
	under := func(field string) bool { return path == field || strings.HasPrefix(path, field+"[") }
	var cures strings.Builder
	for _, known := range []struct {
		applies bool
		cure    string
	}{
		{path == "spec.replicas", "If an autoscaler sets the replicas, take them out of the manifest."},
		{strings.HasSuffix(path, ".caBundle"), "Leave caBundle out of the manifest, since it is injected."},
		{under("imagePullSecrets") || under("secrets"), "A platform such as OpenShift adds its own secrets to every ServiceAccount, and the operator must keep them."},
		{under("rules") && managedBy("clusterrole-aggregation"), "Leave the rules of an aggregated ClusterRole out of the manifest."},
		{managedBy("argocd"), "In Argo CD, list the field under spec.ignoreDifferences, and add the sync option RespectIgnoreDifferences=true."},
		{managedBy("kustomize-controller"), "In a Flux Kustomization, list the field under spec.ignore."},
		{managedBy("helm-controller"), "In a Flux HelmRelease, list the field under spec.driftDetection.ignore."},
		{managedBy("admissionsenforcer"), `On AKS, the annotation admissions.enforcer/disabled: "true" ends it, but the webhook then also sees kube-system.`},
	} {
		if known.applies {
			cures.WriteString(" " + known.cure)
		}
	}
	return cures.String()
}
