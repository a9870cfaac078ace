# The words of messages and keys, in lower case. docs/profiles.md explains each class.
profiles:
  - name: lexicon
    words:
      # Writes.
      create: [create, creating, created, recreate, recreating, recreated, re-create, re-creating, re-created, launch,
               launching, launched, deploy, deploying, deployed, redeploying, redeployed, install, installing, installed,
               reinstalling, reinstalled, provisioning, provisioned, spawning, spawned, replenishing, replenished, add,
               adding, added, submitting, submitted, registered]
      delete: [delete, deleting, deleted, remove, removing, removed, prune, pruning, pruned, destroy, destroying, destroyed,
               kill, killing, killed, purging, purged, uninstall, uninstalling, uninstalled, deprovisioning, deprovisioned,
               del, cleaning, cleaned, deregistering, deregistered, unregistering, unregistered, freeing, freed,
               revoking, revoked]
      update: [update, updating, updated, patch, patching, patched, apply, applying, applied, upgrade, upgrading, upgraded,
               scale, scaling, scaled, resize, resizing, resized, replacing, replaced, modifying, modified, changing,
               rotating, rotated, reconfiguring, reconfigured, reverting, reverted, overwriting, upserting, upserted,
               configured, set, setting]
      evict: [evict, evicting, evicted, preempting, preempted, draining, drained]
      roll: [rolling, rolled, restarting, restarted]
      changed: [configured, reconfigured, reverting, reverted]
      weak: [add, cleaning, cleaned, modified, changing, rotating, rotated, draining, drained, adding, added, set, setting,
             configured, rolling, rolled, restarting, restarted, submitting, submitted, installed, queue, pool, index,
             client, registered]
      unchanged: [not, "no", nothing, never, skip, skipping, skipped, should, would, will, must, can, may, already,
                  unchanged, if, whether, or, need, needs, needed, required, dry, dryrun, dry-run, check, checking, ensure,
                  ensuring, waiting, wait, noticed, observed, detected, received, enqueuing, queued, externally, marked,
                  found, called, none, noop, no-op, "don't", "doesn't", "won't", "isn't", "wasn't", avoid, stop, stopped,
                  without]
      revoke: [if, unless, skipped, skipping, unchanged, dry, dryrun, dry-run, disabled, noop, no-op]
      status: [status, statuses, condition, conditions, phase, state]
      part: [spec, metadata, finalizer, finalizers, label, labels, annotation, annotations, taint, taints, patch, reference,
             ownerreference, ownerreferences]
      internal: [cache, queue, workqueue, watch, watches, watcher, informer, indexer, index, metric, metrics, client,
                 connection, file, directory, folder, event, events, lock, entry, expectations, logger, context, timer,
                 token, session, handler, handlers, evaluator, default, defaults, list, map, pool, memory]
      because: [because, since, due, reason]

      # Reconciles.
      pass: [reconcile, reconciling, reconciliation, reconcilation, sync, syncing, synchronizing, synchronising,
             synchronization, resync, refreshing, processing, handling]
      pass_done: [reconciled, synced, synchronized, processed]
      operative: [reconciler, requeue, requeuing, requeueing, requeued]
      begin: [start, starting, started, begin, beginning, running, enter, entering, triggered, received]
      finish: [finish, finished, complete, completed, done, end, ending, ended, successful, succeeded, exit, exiting]
      wait: [waiting, wait, awaiting]
      requeue: [requeue, requeuing, requeueing, requeued, again, next, retry, retrying, reschedule, rescheduling, recheck,
                reenqueuing, re-enqueuing, re-queuing]

      # Failures and health.
      fail: [error, failed, fail, fails, failure, failing, unable, exception, errored]
      doubt: [cannot, can't, couldn't, could, problem, invalid, forbidden, timeout, denied]
      denial: ["no", not, never, without, zero, "0"]
      harmless: [ignoring, ignore, ignored, skipping, skipped, expected, deprecated]
      distress: [evicted, evicting, unknown, rebuilding, unhealthy, unresponsive, unreachable, degraded, faulted, crashed,
                 crashing, crashloopbackoff, oomkilled, stuck, lost, dead, broken, corrupt, corrupted, unschedulable,
                 notready, outdated, stale, drifted, mismatch, mismatched, unexpected, unexpectedly]
      differs: [differ, differs, differed, drift, drifted, mismatch, mismatched, outofsync, diverged]
      completion: [completed, complete, finished, succeeded]
      transient: [progressing, pending, inprogress, updating, applying]

      # The words around a name.
      filler: [a, an, the, successfully, success, new, old, outdated, orphaned, orphan, stale, unused, existing, obsolete,
               default, now, run, loop, cycle, request, controller, is, was, are, were, has, have, be, been, being, up, down,
               named, called, managed, owned, child, k8s, kubernetes, desired, required, all, it, its, this, that, one, only]
      link: [for, of, in, on, with, to, from, at, by, as, because, since, after, before, due, and, into, when, while, until,
             during, using, via, which]
      thing: [resource, resources, object, objects, key, item, cr]
      subject: [cluster, instance, app, application, tenant, database, db, release, stack, project]
      secret: [password, passwd, passphrase, pass, pwd, token, apikey, accesskey, secretkey, privatekey, clientsecret,
               credential, credentials, signature, authorization, bearer]
      library: [net, http, tcp, crypto, encoding, linux, darwin, windows, application, text, i, n, io, com, dev, org, sh]
      extension: [yaml, yml, json, go, sh, py, rs, java, txt, log, conf, cfg, toml, xml, tmpl, tpl, sock, gz, tgz, pem]

      # Keys.
      volatile: [id, uid, uuid, time, at, timestamp, duration, took, elapsed, latency, ms, seconds, secs, age, after, delay,
                 interval, attempt, attempts, retry, retries, worker, index, idx, i, n, ordinal, shard, port, pid, step,
                 generation, resourceversion, total, len, length, bytes, number, num, line, level, code, priority, weight,
                 reason, trigger, event, message]
      place: [index, idx, i, ordinal, shard, member, node, replica, port]
      foreign: [dest, destination, related, src, source, remote, parent, leader, operator, watch, watched, otel, span]
      state: [phase, state, status, replicas, ready, image, version, hash, revision, mode, partition, primary]
      progress: [ready, available, unavailable, updated, pending, active, running, observed, labeled]
      new: [new, desired, to, next, after, want, expected]
      old: [old, current, from, prev, previous, before, original, actual, existing, got]

    # Kinds that operators commonly own, with their short names. Plurals and any case are understood.
    kinds:
      Pod: []
      Deployment: [deploy]
      StatefulSet: [sts]
      DaemonSet: [ds]
      ReplicaSet: [rs]
      ReplicationController: []
      ControllerRevision: []
      Job: []
      CronJob: []
      Service: [svc]
      Endpoints: []
      EndpointSlice: []
      Ingress: []
      IngressClass: []
      Route: []
      NetworkPolicy: []
      ConfigMap: [cm]
      Secret: []
      ServiceAccount: [sa]
      Role: []
      RoleBinding: []
      ClusterRole: []
      ClusterRoleBinding: []
      PersistentVolume: [pv]
      PersistentVolumeClaim: [pvc]
      StorageClass: []
      VolumeAttachment: []
      PodDisruptionBudget: [pdb]
      HorizontalPodAutoscaler: [hpa]
      PriorityClass: []
      ResourceQuota: []
      LimitRange: []
      ServiceMonitor: []
      PodMonitor: []
      PrometheusRule: []
      ClusterOperator: []
      Namespace: []
      Node: []
      Lease: []
      CustomResourceDefinition: [crd]
      APIService: []
      CertificateSigningRequest: [csr]
      MutatingWebhookConfiguration: []
      ValidatingWebhookConfiguration: []

    # What an error's text says of its prospects. The first entry that matches counts.
    lines:
      - means: refusal
        contains: [is invalid, invalid value, required value, unsupported value, immutable, is forbidden, 'forbidden: ',
                   cannot be changed, cannot be modified, may not be, not allowed, not permitted, not supported, denied the request,
                   permission denied, access denied, accessdenied, exceeded quota, unknown field, not declared in schema,
                   cannot unmarshal, invalid character, too long, too large, validation failed, already owned by]
      - means: wait
        contains: [not found, notfound, not ready, notready, not yet, ' yet', not available, unavailable, not running, not synced,
                   refused, timed out, timeout, deadline exceeded, unhealthy, not healthy, is degraded, no endpoints, no such host, no route to host,
                   unreachable, connection reset, connection lost, does not exist, "doesn't exist", no matches for kind,
                   could not find, unable to handle the request, waiting for, in progress, is initializing, missing,
                   too many requests, leader changed, context canceled, in the time allotted, ': eof']
