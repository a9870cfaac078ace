{{- $external := include "loopwatch.externalNATS" . }}
{{- if and (gt (int .Values.replicas) 1) (not $external) }}
{{- fail "replicas: more than one needs an external NATS; set settings.nats.url" }}
{{- end }}
{{- $scheme := include "loopwatch.scheme" . | upper }}
apiVersion: apps/v1
kind: {{ if $external }}Deployment{{ else }}StatefulSet{{ end }}
metadata:
  {{- include "loopwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "loopwatch.selector" . | nindent 6 }}
  {{- if not $external }}
  serviceName: {{ include "loopwatch.name" . }}
  # In order, a pod that never became ready would hold up the change that mends it.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ include "loopwatch.templateSize" . }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "loopwatch.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/settings: {{ list .Values.settings .Values.rules | toJson | sha256sum | quote }}
        # loopwatch's own log quotes the lines of others, and must not come back to it.
        fluentbit.io/exclude: "true"
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- if (.Values.watch).enabled }}
      serviceAccountName: {{ include "loopwatch.name" . }}
      {{- end }}
      automountServiceAccountToken: {{ (.Values.watch).enabled | default false }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if $external }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "loopwatch.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: loopwatch
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            - {name: LOOPWATCH_CONFIG, value: /etc/loopwatch/loopwatch.yaml}
            - {name: LOOPWATCH_DATA_DIR, value: /data}
            - {name: LOOPWATCH_HTTP_ADDR, value: ":9880"}
            - {name: LOOPWATCH_FORWARD_ADDR, value: ":24224"}
            {{- if (.Values.watch).enabled }}
            - {name: LOOPWATCH_WATCH_IN_CLUSTER, value: "true"}
            {{- end }}
            {{- with .Values.rules }}
            {{- $paths := get $.Values.settings "rules" | default list | toStrings }}
            {{- range $name, $_ := . }}
            {{- $paths = print "/etc/loopwatch/" $name | append $paths }}
            {{- end }}
            - {name: LOOPWATCH_RULES, value: {{ toJson $paths | quote }}}
            {{- end }}
            {{- with include "loopwatch.memoryTarget" . }}
            - {name: GOMEMLIMIT, value: {{ . }}}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef:
                name: {{ . | quote }}
          {{- end }}
          ports:
            - {name: http, containerPort: 9880}
            - {name: forward, containerPort: 24224}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/loopwatch, readOnly: true}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap:
            name: {{ include "loopwatch.name" . }}
        {{- if $external }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
