# Three NATS nodes and two replicas of loopwatch. From the repository's top folder:
#
#   docker compose -f docker-compose.yml -f configs/compose/cluster.yml up -d
#
# The second replica takes Forward on port 24225 and shows the page on 9881.

x-nats: &nats
  image: ${NATS_IMAGE:-nats:2.14.5-alpine}
  healthcheck:
    test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
    interval: 3s
    start_period: 60s
  restart: unless-stopped

x-replica: &replica
  environment:
    LOOPWATCH_NATS_URL: nats://nats:4222,nats://nats-2:4222,nats://nats-3:4222
    LOOPWATCH_HTTP_ALLOW_WRITES: localhost
    LOOPWATCH_LOKI_URL: ${LOOPWATCH_LOKI_URL-http://loki:3100}
    LOOPWATCH_SLACK_URL: ${LOOPWATCH_SLACK_URL:-}
    LOOPWATCH_WEBHOOK_URL: ${LOOPWATCH_WEBHOOK_URL:-}
    LOOPWATCH_ALERTMANAGER_URL: ${LOOPWATCH_ALERTMANAGER_URL:-}
    LOOPWATCH_FORWARD_SHARED_KEY: ${LOOPWATCH_FORWARD_SHARED_KEY:-}
    LOOPWATCH_NOTIFY_EXTERNAL_URL: ${LOOPWATCH_NOTIFY_EXTERNAL_URL:-}
  depends_on:
    nats: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}

services:
  nats:
    command: >-
      nats-server --config /etc/nats/loopwatch.conf --name nats-1 --cluster_name loopwatch
      --cluster nats://0.0.0.0:6222 --routes nats://nats-2:6222,nats://nats-3:6222
    volumes:
      # A single server's streams cannot join a cluster, so this node starts on a volume of its own.
      - nats-1:/data

  nats-2:
    <<: *nats
    command: >-
      nats-server --config /etc/nats/loopwatch.conf --name nats-2 --cluster_name loopwatch
      --cluster nats://0.0.0.0:6222 --routes nats://nats:6222,nats://nats-3:6222
    volumes:
      - ./configs/compose/nats.conf:/etc/nats/loopwatch.conf:ro
      - nats-2:/data

  nats-3:
    <<: *nats
    command: >-
      nats-server --config /etc/nats/loopwatch.conf --name nats-3 --cluster_name loopwatch
      --cluster nats://0.0.0.0:6222 --routes nats://nats:6222,nats://nats-2:6222
    volumes:
      - ./configs/compose/nats.conf:/etc/nats/loopwatch.conf:ro
      - nats-3:/data

  loopwatch: *replica

  loopwatch-2:
    <<: *replica
    image: ${LOOPWATCH_IMAGE:-loopwatch:local}
    ports:
      - ${LOOPWATCH_BIND:-127.0.0.1}:${FORWARD_PORT_2:-24225}:24224
      - 127.0.0.1:${PAGE_PORT_2:-9881}:9880
    volumes:
      - loopwatch-2:/data
    networks:
      # Inside the stack, the name loopwatch leads to either replica.
      default: {aliases: [loopwatch]}
    read_only: true
    cap_drop: [ALL]
    # The first replica's service builds the image, and waits for NATS.
    depends_on: [loopwatch]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  nats-1:
  nats-2:
  nats-3:
  loopwatch-2:
