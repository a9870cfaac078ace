{{/* Short enough for the labels that a StatefulSet derives from it. */}}
{{- define "loopwatch.name" -}}
{{- ternary .Release.Name (printf "%s-loopwatch" .Release.Name) (contains "loopwatch" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "loopwatch.selector" -}}
app.kubernetes.io/name: loopwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Ends in the labels, so that a caller can add more. */}}
{{- define "loopwatch.metadata" -}}
name: {{ include "loopwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "loopwatch.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Not empty when the state is kept in an external NATS. */}}
{{- define "loopwatch.externalNATS" -}}
{{- if or (dig "nats" "url" "" .Values.settings) (dig "nats" "url_file" "" .Values.settings) }}true{{ end }}
{{- end }}

{{- define "loopwatch.scheme" -}}
{{- if dig "http" "tls" "cert_file" "" .Values.settings }}https{{ else }}http{{ end }}
{{- end }}

{{/* Nine tenths of the memory limit, for GOMEMLIMIT. */}}
{{- define "loopwatch.memoryTarget" -}}
{{- $limit := dig "limits" "memory" "" .Values.resources | toString }}
{{- if regexMatch "^[0-9.]+[MG]i$" $limit }}
{{- mulf (regexFind "^[0-9.]+" $limit) (ternary 1024 1 (hasSuffix "Gi" $limit)) 0.9 | int }}MiB
{{- end }}
{{- end }}

{{- define "loopwatch.claimName" -}}
data-{{ include "loopwatch.name" . }}-0
{{- end }}

{{/* The size of a claim that exists and is not Helm's to change, as when a StatefulSet made it. Else empty. */}}
{{- define "loopwatch.foreignClaimSize" -}}
{{- with lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "loopwatch.claimName" .) }}
{{- if ne (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name }}{{ .spec.resources.requests.storage }}{{ end }}
{{- end }}
{{- end }}

{{/* The size in the StatefulSet's claim template, which stays as it was installed. */}}
{{- define "loopwatch.templateSize" -}}
{{- with lookup "apps/v1" "StatefulSet" .Release.Namespace (include "loopwatch.name" .) }}
{{- (first .spec.volumeClaimTemplates).spec.resources.requests.storage }}
{{- else }}
{{- .Values.persistence.size }}
{{- end }}
{{- end }}
