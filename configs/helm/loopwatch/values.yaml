# Build the Dockerfile, push the image to your registry, and name it here.
image:
  repository: loopwatch
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs an external NATS: set settings.nats.url.
replicas: 1

# The contents of loopwatch.yaml. The chart sets the data folder and the two
# addresses. This goes into a ConfigMap, so put no secret here: write ${NAME},
# and keep NAME in existingSecret.
settings: {}

# A Secret of yours whose keys become variables: LOOPWATCH_SLACK_URL,
# LOOPWATCH_FORWARD_SHARED_KEY, LOOPWATCH_NATS_PASSWORD, or any NAME as above.
existingSecret: ""

# Rule files, as file name (ending in .yaml) and contents.
rules: {}

# The embedded NATS server's volume; keep it above twice nats.storage_bytes.
# It can be raised later if its storage class allows. With an external NATS, none is claimed.
persistence:
  size: 1Gi
  # Empty means the cluster's default.
  storageClass: ""

service:
  type: ClusterIP
  annotations: {}

# Lets loopwatch watch each new alert's object in this cluster for 30 s, to name the
# field that keeps changing. It makes a ClusterRole that only reads, and no Secrets.
# If your shipper names this cluster, put that name in settings.watch.cluster.
watch:
  enabled: false
  # The API groups of your operators' resources. Kubernetes' own are included.
  apiGroups: []

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # Added to the endpoint as it stands: interval, authorization, tlsConfig and so on.
  endpoint: {}

# The Go runtime is told to stay below nine tenths of a memory limit given in Mi or Gi.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

# As in a pod's spec. Volumes are for certificates and for settings that end in _file.
env: []
volumes: []
volumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
