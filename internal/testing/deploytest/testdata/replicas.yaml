# Values that turn on every part of the chart.
image: {repository: registry.example.com/loopwatch, tag: 1234567}
replicas: 3
existingSecret: loopwatch-secrets
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
  endpoint: {interval: 15s}
resources:
  limits: {memory: 1.5Gi}
tolerations: [{key: dedicated, operator: Exists}]
env: [{name: LOOPWATCH_LOG_FORMAT, value: json}]
volumes: [{name: tls, secret: {secretName: loopwatch-tls}}]
volumeMounts: [{name: tls, mountPath: /tls}]
settings:
  nats: {url: "nats://nats.messaging.svc:4222", storage_bytes: 4294967296}
  http:
    tls: {cert_file: /tls/tls.crt, key_file: /tls/tls.key}
  sinks:
    slack:
      - {name: platform, url: "${PLATFORM_SLACK}"}
rules:
  team.yaml: |
    overrides:
      - rule: stuck-error
        severity: critical
