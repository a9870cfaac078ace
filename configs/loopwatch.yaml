# Settings for `loopwatch serve --config loopwatch.yaml`. Add --check to test them.
#
# Every setting is optional. The values here are the defaults, and the lines that
# start with "#" and no space are examples. docs/configuration.md lists them all.
# A variable such as LOOPWATCH_HTTP_ADDR wins over this file, and a flag over both.
#
# A credential can be written as ${NAME}, to take it from the environment, or be
# given as a file through the same key ending in _file.
# A relative path starts from this file's folder.

# Where the embedded NATS keeps its streams and the detectors' state. The default
# is loopwatch-data in the working directory.
#data_dir: /var/lib/loopwatch

log_level: info # debug, info, warn or error
log_format: text # or json

# Your own thresholds, ignores and alerts (docs/rules.md). SIGHUP reloads them.
#rules: [/etc/loopwatch/rules]

# Fluent Bit's forward output. Use 0.0.0.0:24224 to take logs from other machines.
forward:
  addr: 127.0.0.1:24224
  #shared_key: ${FORWARD_SHARED_KEY}
  #tls:
  #  cert_file: /etc/loopwatch/tls.crt
  #  key_file: /etc/loopwatch/tls.key

# The web UI, the API, /metrics, the probes, and the HTTP, Loki push and OTLP inputs.
http:
  addr: 127.0.0.1:9880
  #ingest_auth:
  #  token: ${INGEST_TOKEN}
  #ui_auth:
  #  username: oncall
  #  password_file: /run/secrets/ui-password

# Read logs that are already in Loki.
#loki_pull:
#  url: http://loki:3100
#  query: '{namespace=~".*-system|operators"}'

# Where alerts go (docs/sinks.md). With no sink, they are printed.
#sinks:
#  slack:
#    - url: ${SLACK_WEBHOOK}
#  webhook:
#    - name: pager
#      url: https://pager.example.com/hooks/loopwatch
#      match:
#        severity: [critical]
#  loki:
#    - url: http://loki:3100
#  alertmanager:
#    - url: http://alertmanager:9093

notify:
  # With these, messages link to the web UI and to the operator's logs.
  #external_url: https://loopwatch.example.com
  #logs_url: https://logs.example.com/?namespace={operator_namespace}&app={workload}&from={from_ms}&to={to_ms}
  reminder_interval: 24h # 0s for no reminders

# Operators are recognised by what they log and by their names. These patterns
# on namespace/workload override that.
#operators:
#  include: [platform/provisioner]
#  exclude: [sandbox-*/*]

evidence:
  raw_lines: true # false keeps raw log lines out of alerts
  # More patterns to mask. Tokens, passwords and keys are always masked.
  #mask: ['acct-[0-9]{8}']

# NATS is embedded by default. To run several replicas, point them at one external NATS.
#nats:
#  url: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
