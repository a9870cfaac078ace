# fluent-bit.conf and containers.conf in YAML: a whole configuration for a
# DaemonSet that ships only to loopwatch. Those files give each setting's reason.

includes:
  - output.yaml

service:
  flush: 1
  scheduler.cap: 30

pipeline:
  inputs:
    - name: tail
      tag: kube.*
      path: /var/log/containers/*.log
      db: /var/log/loopwatch-fluent-bit.db
      read_from_head: on
      refresh_interval: 5
      multiline.parser: cri, docker
      buffer_max_size: 256K
      skip_long_lines: on
      mem_buf_limit: 32M
