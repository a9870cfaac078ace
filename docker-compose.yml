# docker compose up -d                   loopwatch, NATS, Loki and Grafana
# docker compose --profile demo up -d    the same, and Fluent Bit tailing a simulated operator
#
# The web UI is at http://127.0.0.1:9880, Grafana at http://127.0.0.1:3000.
# .env.example has the common variables, docs/deployment.md all of them.

services:
  loopwatch:
    image: ${LOOPWATCH_IMAGE:-loopwatch:local}
    build:
      context: .
      args:
        GO_IMAGE: ${GO_IMAGE:-golang:1.26.8}
    environment:
      LOOPWATCH_NATS_URL: nats://nats:4222
      # Allow silences without a login. This is safe while port 9880 is published only on loopback.
      LOOPWATCH_HTTP_ALLOW_WRITES: localhost
      LOOPWATCH_LOKI_URL: ${LOOPWATCH_LOKI_URL-http://loki:3100}
      LOOPWATCH_SLACK_URL: ${LOOPWATCH_SLACK_URL:-}
      LOOPWATCH_WEBHOOK_URL: ${LOOPWATCH_WEBHOOK_URL:-}
      LOOPWATCH_ALERTMANAGER_URL: ${LOOPWATCH_ALERTMANAGER_URL:-}
      LOOPWATCH_FORWARD_SHARED_KEY: ${LOOPWATCH_FORWARD_SHARED_KEY:-}
      LOOPWATCH_NOTIFY_EXTERNAL_URL: ${LOOPWATCH_NOTIFY_EXTERNAL_URL:-}
    ports:
      - ${LOOPWATCH_BIND:-127.0.0.1}:${FORWARD_PORT:-24224}:24224
      # The web UI has no login and shows log text, so it stays on loopback.
      - 127.0.0.1:${PAGE_PORT:-9880}:9880
    volumes:
      - loopwatch:/data
    read_only: true
    cap_drop: [ALL]
    # The health check is the image's own.
    depends_on:
      nats: {condition: service_healthy}
    stop_grace_period: 30s
    restart: unless-stopped

  nats:
    image: ${NATS_IMAGE:-nats:2.14.5-alpine}
    command: nats-server --config /etc/nats/loopwatch.conf
    volumes:
      - ./configs/compose/nats.conf:/etc/nats/loopwatch.conf:ro
      - nats:/data
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 3s
      start_period: 60s
    restart: unless-stopped

  loki:
    image: ${LOKI_IMAGE:-grafana/loki:3.7.6}
    # By default Loki refuses every push once the host's disk is 90% full.
    command: -config.file=/etc/loki/local-config.yaml -reporting.enabled=false -ingester.wal-disk-full-threshold=0
    volumes:
      - loki:/loki
    healthcheck:
      test: [CMD, /usr/bin/loki, -health]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  grafana:
    image: ${GRAFANA_IMAGE:-grafana/grafana:13.2.0}
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      # Otherwise Grafana downloads new versions of its bundled data source plugins at each start.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/loopwatch.json
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    volumes:
      - ./configs/grafana/datasources.yaml:/etc/grafana/provisioning/datasources/loopwatch.yaml:ro
      - ./configs/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/loopwatch.yaml:ro
      - ./configs/grafana/loopwatch.json:/etc/grafana/dashboards/loopwatch.json:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  demo-operator:
    profiles: [demo]
    image: ${LOOPWATCH_IMAGE:-loopwatch:local}
    command: demo --write-log /data/containers/
    volumes:
      - demo-logs:/data
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    healthcheck: {disable: true}
    depends_on: [loopwatch]

  fluent-bit:
    profiles: [demo]
    image: ${FLUENT_BIT_IMAGE:-fluent/fluent-bit:5.1.1}
    command: -c /fluent-bit/etc/loopwatch/fluent-bit.conf
    environment:
      LOOPWATCH_HOST: loopwatch
      LOOPWATCH_PORT: "24224"
      LOOPWATCH_FORWARD_SHARED_KEY: ${LOOPWATCH_FORWARD_SHARED_KEY:-}
    volumes:
      - ./configs/fluent-bit:/fluent-bit/etc/loopwatch:ro
      # Without nocopy, Docker would hand the empty volume to this image's root.
      - {type: volume, source: demo-logs, target: /var/log, volume: {nocopy: true}}
    depends_on:
      demo-operator: {condition: service_started}
      loopwatch: {condition: service_healthy}

volumes:
  loopwatch:
  nats:
  loki:
  grafana:
  demo-logs:
