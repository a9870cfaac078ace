{{- if hasKey .Values.rules "loopwatch.yaml" }}
{{- fail "rules: loopwatch.yaml is the name of the settings; give the rule file another" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
data:
  loopwatch.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
  {{- with .Values.rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
