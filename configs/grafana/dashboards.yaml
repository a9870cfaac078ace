# Loads loopwatch.json from where the compose stack mounts it.
apiVersion: 1
providers:
  - name: loopwatch
    type: file
    options:
      path: /etc/grafana/dashboards
