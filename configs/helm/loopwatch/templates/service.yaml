apiVersion: v1
kind: Service
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "loopwatch.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9880, targetPort: http}
    - {name: forward, port: 24224, targetPort: forward}
