# What the frameworks that operators are built on add to the conventions.
profiles:
  - name: client-go
    lines:
      # A klog line inside a message is another process's, so it says nothing of this one.
      - contains: ['.go:']
        match: '(?s)^(?P<rest>.+?)\b[IWEF]\d{4} \d\d:\d\d:\d\d'
      - means: event
        contains: ['objectreference{kind:']
        match: '(?s)Event\(&?\w+\.ObjectReference\{Kind:"(?P<kind>\w*)", Namespace:"(?P<namespace>[^"]*)", Name:"(?P<name>[^"]*)"(?:, UID:"[^"]*", APIVersion:"(?P<api_version>[^"]*)")?.*?\}\): type: ''(?P<type>\w+)'' reason: ''(?P<reason>[^'']*)'' (?P<rest>.*)'
      # A row of kubectl get events.
      - means: event
        contains: ['  normal  ', '  warning  ']
        match: '^(?:(?P<namespace>[a-z0-9-]+) +)?\d\w*(?: \(x\d+ over \w+\))? +(?P<type>Normal|Warning) +(?P<reason>\w+) +(?P<kind>\w+)/(?P<name>\S+) +(?P<rest>.*)'
      # A standby replica fails to get the lease for as long as the leader is well.
      - means: expected
        contains: [failed to acquire lease, failed to acquire lock, failed to acquire leader]
      - means: start
        contains: [attempting to acquire leader lease, trying to become the leader, successfully acquired lease]
      # The Event of a leader election is about a lock, which no line after it is about.
      - means: nothing
        contains: [' became leader']
      - means: deposed
        contains: [leader election lost, leaderelection lost, leader lost, lost leadership, leadership lost,
                   lost leader, stopped leading, stopped being a leader, no longer the leader]
      - means: trouble
        contains: [error retrieving resource lock, failed to renew lease, failed to update lock, failed to update lease,
                   error retrieving lease lock]
      - means: watch-error
        contains: [failed to watch, failed to list]
        match: '(?i)^\S*:? ?failed to (watch|list)( \*\S+: .*(forbidden|could not find the requested resource|no matches for kind|cannot unmarshal))'
      - means: background
        contains: [acquire lease, renewed lease, client-side throttling, throttling request,
                   'failed to watch *', 'failed to list *', watch ended with, ended with:, tls handshake error,
                   resource list for, starting eventsource, starting controller, starting workers, starting server,
                   server rejected event, unable to write event, is deprecated in v, lock is held by]

      # A client that logs its requests shows a write by its method and path. Only a status is sure to be no leader lock.
      - means: update
        contains: ['put http', 'patch http', 'put /api', 'patch /api']
        match: '\b(?:PUT|PATCH) \S*/namespaces/(?P<namespace>[a-z0-9-]+)/[a-z]+/(?P<name>[a-z0-9.-]+)/status\b'

  - name: openshift
    lines:
      # An API server records each step of its start and shutdown as a Warning Event.
      - means: nothing
        contains: ['readyz=true']
        match: '^readyz=true$'

  - name: grpc-go
    lines:
      - means: background
        contains: ['grpc: ', '[core]', '[transport]', 'transport: ', ccresolverwrapper, pickfirstbalancer, clientconn switching,
                   parsed scheme, retrying of unary invoker]
        match: '^\W*(?:grpc: |transport: |core\]|transport\]|ccResolverWrapper|pickfirstBalancer|ClientConn switching|parsed scheme|retrying of unary invoker)'

  - name: knative
    keys:
      object: [knative.dev/key]
      owner_kind: [knative.dev/kind]
      controller: [knative.dev/controller]
      pass_id: [knative.dev/traceid]
      ignore: [knative.dev/pod]

  - name: java-operator-sdk
    lines:
      - contains: ['resourceid{']
        match: "ResourceID\\{name='(?P<name>[^']+)', namespace='(?P<namespace>[^']*)'"
      - contains: [' at: http']
        match: 'at: http\S*?/namespaces/(?P<namespace>[a-z0-9-]+)/[a-z]+/(?P<name>[a-z0-9.-]*[a-z0-9])'
      - means: start
        contains: [powered by quarkus, ' is starting', operator sdk]
        match: '(?i)powered by quarkus.* started in|^\w*operator \S+ is starting|^operator sdk .* starting'
      - means: stop
        contains: [' stopped in ']

  - name: strimzi
    lines:
      - contains: ['reconciliation #']
        match: '^Reconciliation #(?P<pass_id>\d+)\((?P<because>.*?)\) (?P<kind>\w+)\((?P<namespace>[^/)]+)/(?P<name>[^)]+)\): ?(?P<rest>.*)'

  - name: external-dns
    lines:
      # It plans a change only where the records differ from what it wants.
      - means: create
        contains: ['desired change: create']
        match: '^Desired change: CREATE (?P<target>\S+)'
      - means: delete
        contains: ['desired change: delete']
        match: '^Desired change: DELETE (?P<target>\S+)'
      - means: change
        contains: ['desired change: upsert']
        match: '^Desired change: UPSERT (?P<target>\S+)'

  - name: kopf
    lines:
      - means: start
        contains: [initial authentication has been initiated]

  - name: kube-rs
    lines:
      - contains: ['objectref {']
        match: 'ObjectRef \{.*?\bname: "(?P<name>[^"]+)", namespace: (?:Some\("(?P<namespace>[^"]+)"\)|None)'

# Which workloads `serve` takes for operators.
admission:
  names: [operator, controller, controllers, reconciler, provisioner, provider, cainjector, karpenter, crossplane, kyverno,
          velero, rancher, cert-manager, external-secrets, external-dns, longhorn-manager]
  phrases:
    - [reconcileID]
    - [Reconciler error]
    - [econcil, ontroller]
    - [econcil, amespace]
    - ['Reconciliation #']
    - [controller-runtime]
    - [Starting EventSource]
    - [the object has been modified]
    - [rror syncing]
    - [kopf.]
    - [javaoperatorsdk]
    - [knative.dev/key]
    - [kube_runtime]
  servers: [kube-apiserver, openshift-apiserver, oauth-apiserver, etcd]
  sidecars: [kube-rbac-proxy, istio-proxy, istio-init, linkerd-proxy, linkerd-init, oauth-proxy, oauth2-proxy, envoy,
             config-reloader, vault-agent, cloud-sql-proxy, fluent-bit, otc-container]
