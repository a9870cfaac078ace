{{- /*
A StatefulSet's claim template cannot change, so the chart makes the pod's claim
itself, under the name that the StatefulSet looks for. persistence.size can then grow.
*/}}
{{- if and (not (include "loopwatch.externalNATS" .)) (not (include "loopwatch.foreignClaimSize" .)) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "loopwatch.claimName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "loopwatch.selector" . | nindent 4 }}
  annotations:
    # Open alerts outlive an uninstall, as with any StatefulSet.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
