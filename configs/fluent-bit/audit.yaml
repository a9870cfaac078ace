# audit.conf in YAML: tails the API server's audit log. List this file under
# "includes" in fluent-bit.yaml. audit.conf gives each setting's reason.

pipeline:
  inputs:
    - name: tail
      tag: kube.audit
      path: /var/log/kubernetes/audit/audit.log
      db: /var/log/loopwatch-fluent-bit-audit.db
      read_from_head: on
      refresh_interval: 5
      buffer_max_size: 8M
      skip_long_lines: on
      mem_buf_limit: 32M
