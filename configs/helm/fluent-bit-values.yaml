# Values for Fluent Bit's own chart, fluent/fluent-bit, that ship every
# container's log to the release loopwatch in the namespace loopwatch.
# If you already run that chart, take only env and the [OUTPUT], and see
# docs/inputs.md for keeping an outage of loopwatch from your other outputs.

env:
  # Give each cluster a name of its own.
  - name: LOOPWATCH_CLUSTER
    value: ""
  - name: LOOPWATCH_HOST
    value: loopwatch.loopwatch.svc
  - name: LOOPWATCH_PORT
    value: "24224"
  # Used if the Secret is in Fluent Bit's namespace and has this key.
  - name: LOOPWATCH_FORWARD_SHARED_KEY
    valueFrom:
      secretKeyRef: {name: loopwatch, key: LOOPWATCH_FORWARD_SHARED_KEY, optional: true}

# configs/fluent-bit/ gives the reason for each setting.
config:
  service: |
    [SERVICE]
        Flush                 1
        scheduler.cap         30
        # For the chart's probes.
        HTTP_Server           On
        HTTP_Port             2020
        Health_Check          On

  inputs: |
    [INPUT]
        Name                  tail
        Tag                   kube.*
        Path                  /var/log/containers/*.log
        DB                    /var/log/loopwatch-fluent-bit.db
        Read_from_Head        On
        Refresh_Interval      5
        multiline.parser      cri, docker
        Buffer_Max_Size       256K
        Skip_Long_Lines       On
        Mem_Buf_Limit         32M

  filters: ""

  outputs: |
    [OUTPUT]
        Name                  forward
        Alias                 loopwatch
        Match                 kube.*
        Host                  ${LOOPWATCH_HOST}
        Port                  ${LOOPWATCH_PORT}
        Add_option            cluster "${LOOPWATCH_CLUSTER}"
        Require_ack_response  On
        Retry_Limit           no_limits
        net.io_timeout        30s
        storage.total_limit_size  256M
        Shared_Key            ${LOOPWATCH_FORWARD_SHARED_KEY}
