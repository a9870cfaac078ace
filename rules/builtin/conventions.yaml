# What many operators' logs have in common. Keys and words are compared in lower
# case, with letters and digits only. docs/rules.md explains each list.
profiles:
  - name: conventions
    keys:
      namespace: [namespace, ns, k8sNamespace, kubeNamespace]
      name: [name]
      object: [request, req, key, object, obj, namespacedName, nn, objectKey, objectRef, reconcileKey, queueKey, workItem,
               item, reconcileRequest, resourceKey]
      owner: [cr, crName, customResource, application]
      owner_kind: [controllerKind, reconcilerKind]
      kind: [kind, gvk, type, groupVersionKind, resourceType, objectType]
      controller: [controller, controllerName, reconciler]
      pass_id: [reconcileID, reconciliationID, reconcileUID, iteration, loopID, rid, operationID, syncID, traceID, correlationID]
      error: [error, err, errorMessage, errMsg, exception, cause, errors, exceptionMessage]
      child: [resource, reference, ref, child, target, dependent]
      outcome: [outcome, result, operation, op, action, operationResult, opResult]
      requeue: [requeueAfter, requeueIn, requeueDelay, requeuePeriod, requeueInterval, retryAfter, pollInterval, syncPeriod]
      ignore: [caller, source, logSource, src, file, path, url, uri, addr, address, endpoint, host, hostname, image_id,
               lock, lease, apiVersion, group, controllerGroup, reconcilerGroup, reflector, stacktrace, stack, errorVerbose,
               commit, func, function, method, module, pkg, package, thread, threadName, component, subsys, repository,
               repo, branch, platform, contentType, user, username, finalizer, label, annotation, selector, webhook,
               service.type, ecs.version, stream, v, processName, loggerClassName, hostName, logging_pod, chart]

    words:
      pass: [reconcile, reconciling, reconciliation, reconcilation, sync, syncing, synchronizing, synchronising,
             synchronization, resync, refreshing, processing, handling]
      pass_done: [reconciled, synced, synchronized, processed]
      operative: [reconciler, requeue, requeuing, requeueing, requeued]
      begin: [start, starting, started, begin, beginning, running, enter, entering, triggered, received]
      finish: [finish, finished, complete, completed, done, end, ending, ended, successful, succeeded, exit, exiting]
      create: [create, creating, created, adding, recreate, recreating, recreated, launching, launched]
      delete: [delete, deleting, deleted, remove, removing, removed, prune, pruning, pruned, destroying, destroyed]
      update: [update, updating, updated, patch, patching, patched, applying, applied, configured, scaling, scaled,
               set, setting, replaced]
      fail: [error, failed, fail, fails, failure, failing, unable, exception, errored]
      doubt: [cannot, can't, couldn't, could, problem, invalid, forbidden, timeout, denied]
      harmless: [ignoring, ignore, ignored, skipping, skipped, expected, deprecated]
      unchanged: [not, "no", nothing, skip, skipping, skipped, should, would, will, must, already, unchanged, if, whether, or,
                  need, needs, needed, dry, dryrun, check, checking, ensure, ensuring, waiting, wait, noticed, observed,
                  detected, received, enqueuing, queued, externally, marked]
      wait: [waiting, wait, awaiting]
      requeue: [requeue, requeuing, requeueing, requeued, again, next, retry, retrying, reschedule, rescheduling, recheck,
                reenqueuing, re-enqueuing, re-queuing]
      filler: [a, an, the, successfully, success, new, old, outdated, orphaned, orphan, stale, unused, existing, obsolete,
               default, now, run, loop, cycle, request, controller, is, was, has, been, being, up, down, named, called,
               managed, owned, child, k8s, kubernetes, desired, required]
      link: [for, of, in, on, with, to, from, at, by, as, because, since, after, due, and, into]
      thing: [resource, object, key, item, cr]
      subject: [cluster, instance, app, tenant, database, db, release, stack, project]
      internal: [finalizer, finalizers, label, labels, annotation, annotations, condition, conditions, status, spec, metadata, cache,
                 queue, watch, watcher, informer, metric, metrics, client, connection, file, directory, event, lock, entry,
                 expectations, taint, logger, context, timer, token, session, patch, reference, ownerreference]
      volatile: [id, uid, uuid, time, at, timestamp, duration, took, elapsed, latency, ms, seconds, secs, age, after, delay,
                 interval, attempt, attempts, retry, retries, worker, index, idx, i, n, ordinal, shard, port, pid, step,
                 generation, resourceversion, total, len, length, bytes, number, num, line, level, code, priority, weight,
                 reason, trigger, event]
      place: [index, idx, i, ordinal, shard, member, node, replica, port]
      foreign: [dest, destination, related, src, source, remote, parent, leader, operator, watch, watched]
      state: [phase, state, status, replicas, ready, image, version, hash, revision, mode, partition, primary]
      progress: [ready, available, unavailable, updated, pending, active, running, observed]
      new: [new, desired, to, next, after, want, expected]
      library: [net, http, tcp, crypto, encoding, linux, darwin, windows, application, text, i, n]
      old: [old, current, from, prev, previous, before, original, actual, existing, got]

    kinds:
      Pod: [pods]
      Deployment: [deploy]
      StatefulSet: [sts]
      DaemonSet: [ds]
      ReplicaSet: [rs]
      Job: []
      CronJob: []
      Service: [svc]
      Endpoints: []
      EndpointSlice: []
      Ingress: []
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
      PodDisruptionBudget: [pdb]
      HorizontalPodAutoscaler: [hpa]
      ServiceMonitor: []
      PodMonitor: []
      PrometheusRule: []
      Node: []
      Lease: []

    lines:
      - means: conflict
        contains: [the object has been modified, reason=conflict, '"reason":"conflict"', 'reason: "conflict"',
                   optimistic lock, resourceversion conflict, resource version conflict, update conflict, conflict updating,
                   conflict while updating, conflict when updating]
      - means: conflict
        contains: [conflict]
        match: '(?i)(requeu|retry).{0,120}\bconflict\b|\bconflict\b.{0,120}(requeu|retry)'
      - means: no-change
        contains: [up to date, up-to-date]
      - means: start
        contains: [starting manager, starting the manager, starting controller manager, starting the cmd,
                   starting metrics server, metrics server is starting to listen]
      - means: start
        contains: [go version, operator]
        match: '(?i)\bgo version:|^\W*(go version\b|(starting|launching) (the )?([\w.-]+ ){0,3}[\w-]*operator\b\W*(v?\d|version|in |with |$)|([\w-]+ ){0,2}[\w-]*operator (version\b|v?\d+\.\d+|(is )?starting\b|started\b))'
      - means: death
        contains: [problem running manager, unable to start manager, failed to start manager, unable to run manager,
                   manager exited non-zero, error running manager, failed to run manager]
      - means: stop
        contains: [stopping and waiting for, shutdown signal received, received sigterm, received signal, got signal,
                   signal sigterm is received, shutting down, received termination, proceeding to shutdown,
                   shutdown started, after stop sequence was engaged, gracefully exiting, exiting gracefully]
      - means: trouble
        contains: [observed a panic, failed to wait for, cache to be synced, out of memory]
