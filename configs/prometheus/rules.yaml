# Rules that watch loopwatch itself: each is a way in which its silence would mean nothing.
groups:
  - name: loopwatch
    rules:
      - alert: LoopwatchDown
        expr: absent(loopwatch_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No loopwatch is being scraped.
          description: Check that it runs, and that Prometheus reaches /metrics.

      - alert: LoopwatchNoInput
        expr: |
          count by (job, namespace) (loopwatch_build_info)
            unless sum by (job, namespace) (rate(loopwatch_records_received_total[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: loopwatch receives no logs.
          description: Look in the shipper's log for errors of its output.

      # One for each cluster that has sent logs since loopwatch started, until it is dismissed.
      - alert: LoopwatchNoInput
        expr: time() - max by (job, namespace, source_cluster) (loopwatch_cluster_last_record_timestamp_seconds{source_cluster!=""}) > 15 * 60
        for: 15m
        labels: {severity: warning, scope: cluster}
        annotations:
          summary: loopwatch receives no logs from the cluster {{ $labels.source_cluster }}.
          description: Look in that cluster's shipper's log for errors of its output. If the cluster is retired, dismiss it in loopwatch.

      - alert: LoopwatchLagging
        expr: max by (job, namespace) (loopwatch_partition_lag_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: loopwatch is {{ $value | humanizeDuration }} behind its input.
          description: Alerts are as late. Give it more CPU, or add a replica.

      - alert: LoopwatchStreamFilling
        expr: max by (job, namespace) (loopwatch_partition_fill_ratio) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A log stream is {{ $value | humanizePercentage }} full.
          description: A full stream refuses input. Find why it is not read, or raise nats.storage_bytes.

      - alert: LoopwatchNATSUnreachable
        expr: loopwatch_nats_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS."
          description: It refuses input, and sends no alert, until NATS is back.

      - alert: LoopwatchStateDamaged
        expr: max by (job, namespace, job_name) (loopwatch_job_damaged) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has stopped on state that it cannot read."
          description: loopwatch's log names the cause and the remedy.

      - alert: LoopwatchDataLost
        expr: time() - max by (job, namespace, stream) (loopwatch_last_data_loss_timestamp_seconds > 0) < 3600
        labels: {severity: warning}
        annotations:
          summary: Data of {{ $labels.stream }} was lost or damaged.
          description: loopwatch goes on without it. Its page and log say what was lost; check the disk.

      - alert: LoopwatchCannotStore
        expr: loopwatch_storage_failing > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its data folder."
          description: It refuses input, and sends no alert, until the disk has room.

      - alert: LoopwatchSinkFailing
        expr: max by (job, namespace, sink) (loopwatch_sink_failing) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Alerts are not reaching the sink {{ $labels.sink }}.
          description: They wait and are retried. The page's list of sinks shows the last error.

      - alert: LoopwatchNotificationsLost
        expr: |
          sum by (job, namespace, sink) (increase(loopwatch_sink_refusals_total[1h])) > 0
            or sum by (job, namespace, sink) (increase(loopwatch_notifications_expired_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The sink {{ $labels.sink }} has missed a notification for good.
          description: It refused one, or was down until one expired. Try it with loopwatch test-alert.

      - alert: LoopwatchHistoryFull
        expr: max by (job, namespace) (loopwatch_history_fill_ratio) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Resolved incidents leave loopwatch's history before 30 days.
          description: The history has a sixteenth of nats.storage_bytes; raise that to keep more.

      - alert: LoopwatchRulesNotReloaded
        expr: loopwatch_rules_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not load its changed rules."
          description: The earlier rules still apply. loopwatch's log gives the file and line.
