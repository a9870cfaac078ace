{{- if (.Values.watch).enabled }}
{{- /* Roles of the whole cluster need a name that no release in another namespace has. */}}
{{- $role := printf "%s-%s" (include "loopwatch.name" .) .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "loopwatch.selector" . | nindent 4 }}
rules:
  # RBAC cannot leave one resource out of a wildcard, so the core group is listed without Secrets.
  - apiGroups: [""]
    resources:
      [configmaps, endpoints, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes,
       pods, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [get, list, watch]
  - apiGroups:
      [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch, coordination.k8s.io,
       discovery.k8s.io, networking.k8s.io, policy, rbac.authorization.k8s.io, scheduling.k8s.io, storage.k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  {{- with .Values.watch.apiGroups }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "loopwatch.selector" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "loopwatch.name" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
