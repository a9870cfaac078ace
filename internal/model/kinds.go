package model

import "strings"

// builtinKinds lists the kinds that every cluster serves, by API group. A star marks one that has no namespace.
const builtinKinds = `
: ConfigMap Endpoints Event LimitRange *Namespace *Node *PersistentVolume PersistentVolumeClaim Pod PodTemplate
: ReplicationController ResourceQuota Secret Service ServiceAccount
admissionregistration.k8s.io: *MutatingWebhookConfiguration *ValidatingWebhookConfiguration *ValidatingAdmissionPolicy *ValidatingAdmissionPolicyBinding
apiextensions.k8s.io: *CustomResourceDefinition
apiregistration.k8s.io: *APIService
apps: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet
autoscaling: HorizontalPodAutoscaler
batch: CronJob Job
certificates.k8s.io: *CertificateSigningRequest
coordination.k8s.io: Lease
discovery.k8s.io: EndpointSlice
flowcontrol.apiserver.k8s.io: *FlowSchema *PriorityLevelConfiguration
networking.k8s.io: Ingress *IngressClass NetworkPolicy
node.k8s.io: *RuntimeClass
policy: PodDisruptionBudget
rbac.authorization.k8s.io: *ClusterRole *ClusterRoleBinding Role RoleBinding
scheduling.k8s.io: *PriorityClass
storage.k8s.io: *CSIDriver *CSINode *StorageClass *VolumeAttachment
`

// BuiltinKind is a kind that every cluster serves.
type BuiltinKind struct {
	Group, Kind   string
	ClusterScoped bool
}

// BuiltinKindOf returns the built-in kind that an object's kind or resource spells, in any case.
func BuiltinKindOf(o Object) (BuiltinKind, bool) {
	if o.Kind == "" && o.Resource == "" {
		return BuiltinKind{}, false
	}
	for line := range strings.Lines(builtinKinds) {
		group, kinds, _ := strings.Cut(line, ":")
		if o.Group != "" && o.Group != group {
			continue
		}
		for kind := range strings.FieldsSeq(kinds) {
			kind, clusterScoped := strings.CutPrefix(kind, "*")
			if strings.EqualFold(kind, o.Kind) || o.Kind == "" && Plural(kind) == o.Resource {
				return BuiltinKind{group, kind, clusterScoped}, true
			}
		}
	}
	return BuiltinKind{}, false
}
