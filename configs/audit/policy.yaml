# The least that loopwatch needs of the audit log: every finished write, less
# heartbeats. Pass it to kube-apiserver as --audit-policy-file. If you have a
# policy already, it need only log writes at Metadata level or above.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
omitManagedFields: true
rules:
  # One heartbeat stays, so that a quiet cluster can be told from a log that has stopped.
  - level: Metadata
    users: [system:apiserver]
    verbs: [update]
    resources:
      - group: coordination.k8s.io
  - level: None
    resources:
      - group: coordination.k8s.io
      - group: events.k8s.io
      - group: authentication.k8s.io
      - group: authorization.k8s.io
      - group: ""
        resources: [events, serviceaccounts/token, nodes/status, pods/exec, pods/attach, pods/portforward]

  # These bodies hold secrets, or are many and explain nothing.
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - group: ""
        resources: [secrets, configmaps, pods/status, pods/binding, endpoints]
      - group: apps
        resources: [replicasets/status]
      - group: discovery.k8s.io

  # Bodies let an alert name the field and its values. They also put every
  # object's spec, with any password in its env, into the log. Metadata here
  # still finds the faults, in a log about a third of the size.
  - level: RequestResponse
    verbs: [create, update, patch]
  - level: Metadata
    verbs: [delete, deletecollection]
