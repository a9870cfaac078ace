# events.conf in YAML: a whole configuration that ships Kubernetes Events. Run
# one copy per cluster, allowed to get, list and watch events.

includes:
  - output.yaml

service:
  flush: 1
  scheduler.cap: 30

pipeline:
  inputs:
    - name: kubernetes_events
      tag: kube.events
      kube_url: https://kubernetes.default.svc
      kube_token_file: /var/run/secrets/kubernetes.io/serviceaccount/token
      threaded: on
