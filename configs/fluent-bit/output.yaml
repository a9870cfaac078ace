# Paste this output beside your others, or list this file under "includes". Set
# LOOPWATCH_CLUSTER, LOOPWATCH_HOST and LOOPWATCH_PORT (usually 24224) in Fluent
# Bit's environment, or write the values in.
#
# If it shares an input with other outputs, give that input "storage.type: filesystem"
# and the service a storage.path. Otherwise an outage of loopwatch pauses them too.

pipeline:
  outputs:
    - name: forward
      alias: loopwatch
      match: kube.*
      host: ${LOOPWATCH_HOST}
      port: ${LOOPWATCH_PORT}
      # This cluster's name. Clusters with none are taken for one.
      add_option: cluster "${LOOPWATCH_CLUSTER}"
      # Without acknowledgements, a chunk counts as delivered once it is written to the socket.
      require_ack_response: on
      # By default a chunk is discarded after one retry.
      retry_limit: no_limits
      # By default Fluent Bit waits for an acknowledgement for ever.
      net.io_timeout: 30s
      # With storage.type filesystem on the input, this bounds what an outage of loopwatch can queue.
      storage.total_limit_size: 256M
      # loopwatch's forward.shared_key. Where it has none, leave the variable unset.
      shared_key: ${LOOPWATCH_FORWARD_SHARED_KEY}

      # Where traffic costs more than CPU:
      # compress: gzip
      # If loopwatch has forward.tls:
      # tls: on
      # tls.verify_hostname: on
      # tls.ca_file: /etc/loopwatch/ca.crt
