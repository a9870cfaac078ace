# For promtool. Each case lists every alert that fires, through the ALERTS series.
rule_files: [../../../../configs/prometheus/rules.yaml]

tests:
  - name: a healthy pair of replicas, one of which gets no input, with passing trouble
    interval: 1m
    input_series:
      - {series: 'loopwatch_build_info{job="lw",instance="a"}', values: 1x60}
      - {series: 'loopwatch_build_info{job="lw",instance="b"}', values: 1x60}
      - {series: 'loopwatch_records_received_total{job="lw",instance="a"}', values: 0+500x30 0+500x30}
      - {series: 'loopwatch_records_received_total{job="lw",instance="b"}', values: 0x60}
      - {series: 'loopwatch_partition_lag_seconds{job="lw",partition="0"}', values: 0x10 300x5 0x45}
      - {series: 'loopwatch_partition_fill_ratio{job="lw",partition="0"}', values: 0.1x10 0.9x2 0.1x48}
      - {series: 'loopwatch_nats_connected{job="lw",instance="a"}', values: 1x10 0 1x49}
      - {series: 'loopwatch_job_damaged{job="lw",job_name="partition-0"}', values: 0x60}
      - {series: 'loopwatch_last_data_loss_timestamp_seconds{job="lw",stream="LOOPWATCH_LOGS_0"}', values: 0x60}
      - {series: 'loopwatch_storage_failing{job="lw",instance="a"}', values: 0x10 1 0x49}
      - {series: 'loopwatch_sink_failing{job="lw",sink="slack"}', values: 0x10 1x5 0x45}
      - {series: 'loopwatch_sink_refusals_total{job="lw",sink="slack"}', values: 3x60}
      - {series: 'loopwatch_rules_last_reload_successful{job="lw",instance="a"}', values: 1x10 0x3 1x47}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="LoopwatchDown"}', value: 1}]

  - name: input stops, or never starts
    interval: 1m
    input_series:
      - {series: 'loopwatch_build_info{job="stopped"}', values: 1x60}
      - {series: 'loopwatch_records_received_total{job="stopped"}', values: 0+500x10 5000x50}
      - {series: 'loopwatch_build_info{job="never"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="LoopwatchNoInput"}', value: 1}]}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="LoopwatchNoInput"}', value: 2}]}

  - name: one cluster stops, and another moves to the second replica
    interval: 1m
    input_series:
      - {series: 'loopwatch_build_info{job="lw"}', values: 1x60}
      - {series: 'loopwatch_records_received_total{job="lw"}', values: 0+500x60}
      - {series: 'loopwatch_cluster_last_record_timestamp_seconds{job="lw",instance="a",source_cluster="dark"}', values: 0+60x10 600x50}
      - {series: 'loopwatch_cluster_last_record_timestamp_seconds{job="lw",instance="a",source_cluster="moved"}', values: 0x60}
      - {series: 'loopwatch_cluster_last_record_timestamp_seconds{job="lw",instance="b",source_cluster="moved"}', values: 0+60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - expr: count by (alertname, source_cluster) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples: [{labels: '{alertname="LoopwatchNoInput", source_cluster="dark"}', value: 1}]

  - name: lasting trouble
    interval: 1m
    input_series:
      - {series: 'loopwatch_build_info{job="lw"}', values: 1x20}
      - {series: 'loopwatch_records_received_total{job="lw"}', values: 0+500x20}
      - {series: 'loopwatch_partition_lag_seconds{job="lw",partition="0"}', values: 150x20}
      - {series: 'loopwatch_partition_lag_seconds{job="lw",partition="1"}', values: 90x20}
      - {series: 'loopwatch_partition_fill_ratio{job="lw",partition="0"}', values: 0.9x20}
      - {series: 'loopwatch_nats_connected{job="lw",instance="a"}', values: 0x20}
      - {series: 'loopwatch_job_damaged{job="lw",job_name="partition-0"}', values: 1x20}
      - {series: 'loopwatch_last_data_loss_timestamp_seconds{job="lw",stream="LOOPWATCH_LOGS_0"}', values: 0x5 300x15}
      - {series: 'loopwatch_storage_failing{job="lw",instance="a"}', values: 1x20}
      - {series: 'loopwatch_sink_failing{job="lw",sink="slack"}', values: 1x20}
      - {series: 'loopwatch_sink_refusals_total{job="lw",sink="slack"}', values: 0x5 1x15}
      - {series: 'loopwatch_notifications_expired_total{job="lw",sink="loki"}', values: 0x5 4x15}
      - {series: 'loopwatch_rules_last_reload_successful{job="lw",instance="a"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="LoopwatchLagging"}', value: 1}
          - {labels: '{alertname="LoopwatchStreamFilling"}', value: 1}
          - {labels: '{alertname="LoopwatchNATSUnreachable"}', value: 1}
          - {labels: '{alertname="LoopwatchStateDamaged"}', value: 1}
          - {labels: '{alertname="LoopwatchDataLost"}', value: 1}
          - {labels: '{alertname="LoopwatchCannotStore"}', value: 1}
          - {labels: '{alertname="LoopwatchSinkFailing"}', value: 1}
          - {labels: '{alertname="LoopwatchNotificationsLost"}', value: 2}
          - {labels: '{alertname="LoopwatchRulesNotReloaded"}', value: 1}
    alert_rule_test:
      - alertname: LoopwatchLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: lw, severity: warning}
            exp_annotations:
              summary: loopwatch is 2m 30s behind its input.
              description: Alerts are as late. Give it more CPU, or add a replica.
