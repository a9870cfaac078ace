# The keys and messages that many operators' logs have in common. Keys are compared
# in lower case, with letters and digits only. docs/profiles.md explains each list.
profiles:
  - name: conventions
    keys:
      namespace: [namespace, ns, k8sNamespace, kubeNamespace]
      name: [name]
      object: [request, req, key, object, obj, namespacedName, nn, objectKey, objectRef, reconcileKey, queueKey, workItem,
               item, reconcileRequest, resourceKey]
      owner: [cr, crName, customResource, application, domainUID]
      owner_kind: [controllerKind, reconcilerKind]
      owner_group: [controllerGroup, reconcilerGroup]
      kind: [kind, gvk, type, groupVersionKind, resourceType, objectType]
      group: [apiVersion]
      controller: [controller, controllerName, reconciler]
      pass_id: [reconcileID, reconciliationID, reconcileUID, iteration, loopID, rid, operationID, syncID, traceID, correlationID]
      error: [error, err, errorMessage, errMsg, exception, cause, errors, exceptionMessage, exc_info, traceback]
      child: [resource, reference, ref, child, target, dependent]
      outcome: [outcome, result, operation, op, action, operationResult, opResult, output]
      requeue: [requeueAfter, requeueIn, requeueDelay, requeuePeriod, requeueInterval, retryAfter, pollInterval, syncPeriod]
      reason: [reason, object.reason, trigger, triggeredBy, why]
      diff: [diff, diffs, patch, changes, delta, difference, differences, drift, mergePatch, jsonPatch]
      version: [version, operatorVersion, appVersion, gitVersion, buildVersion, service.version]
      time: [messageTime, logTime, logTimestamp, loggedAt, localTime, utcTime, isoTime, dateTime]
      caller: [caller, pos, source, logSource, src, file, sourceLocation]
      ignore: [path, url, uri, addr, address, endpoint, host, hostname, image_id, lock, lease, group, reflector, stacktrace,
               stack, errorVerbose, commit, func, function, method, module, pkg, package, thread, threadName, component,
               subsys, repository, repo, branch, platform, contentType, user, username, finalizer, label, annotation,
               selector, webhook, service.type, ecs.version, stream, v, processName, loggerClassName, hostName,
               logging_pod, chart, fiber, class]

    lines:
      - means: conflict
        contains: [the object has been modified, reason=conflict, '"reason":"conflict"', 'reason: "conflict"',
                   optimistic lock, resourceversion conflict, resource version conflict, update conflict, conflict updating,
                   conflict while updating, conflict when updating]
      - means: conflict
        contains: [conflict]
        match: '(?i)(requeu|retry).{0,120}\bconflict\b|\bconflict\b.{0,120}(requeu|retry)'
      - means: difference
        contains: [different, detected, out of sync, not in sync, out of date, not within, not match, "n't match", has changed, have changed]
        match: '(?i)^[^,;:]*\b(?:(?:is|are|was|were) (?:different|out of sync|not in sync|out of date|not within)|(?:changes?|diff|differences?|new revision) (?:were |was )?detected|detected (?:a )?(?:change|difference)|(?:not|n.t) match (?:the )?(?:desired|expected)|ha(?:s|ve) changed)'
      - means: no-change
        contains: [up to date, up-to-date]
      - means: start
        contains: [starting manager, starting the manager, starting controller manager, starting the cmd,
                   starting metrics server, metrics server is starting to listen, tokio runtime found]
      - means: start
        contains: [go version, operator]
        match: '(?i)\bgo version:|^\W*(go version\b|(starting|launching) (the )?([\w.-]+ ){0,3}[\w-]*operator\b\W*(v?\d|version|in |with |$)|([\w-]+ ){0,2}[\w-]*operator (version\b|v?\d+\.\d+|(is )?starting\b|started\b))'
      - means: version
        contains: [version, operator v, operator 0, operator 1, operator 2, controller v, manager v]
        match: '(?i)^\W*(?:(?:[\w.-]+ ){0,4}[\w-]*(?:operator|controller|manager)[\W_]+(?:version\W+)?|version\W+)(?P<version>v?\d+\.\d+[\w.+-]*\w|v?\d+\.\d)'
      - means: version
        contains: [starting, version, operator, build info]
        match: '(?i)^\W*(?:starting(?: .*(?:operator|controller|manager))?|(?:[\w-]+ ){0,2}[\w-]*operator|(?:[\w-]*operator )?(?:version|build)(?: info\w*)?)\W*$'
      - means: death
        contains: [problem running manager, unable to start manager, failed to start manager, unable to run manager,
                   manager exited non-zero, error running manager, failed to run manager, could not wait for cache to sync]
      - means: stop
        contains: [stopping and waiting for, shutdown signal received, received sigterm, received signal, got signal,
                   signal sigterm is received, shutting down, received termination, proceeding to shutdown,
                   shutdown started, after stop sequence was engaged, gracefully exiting, exiting gracefully]
      - means: trouble
        contains: [observed a panic, failed to wait for, cache to be synced, out of memory]
      - means: expected
        contains: [is expected, be expected, are expected, expected error, ignore, harmless, is normal, not an error]
        match: '(?i)\b(?:this|which|it|that|error)s? (?:\w+ )?(?:is|are|might be|may be|can be) (?:\w+ly )?(?:expected\b(?:\W*$|[,.;)]| if| when| during| while| on| in| for| until| behavio)|normal\b|harmless|ignored|not an error)|safe to ignore|safely ignore|can ignore this|^expected error'
      # Why a line writes or reconciles: what follows "because", what precedes the verb, or an aside in brackets.
      - contains: [because, due to, ' since ', 'reason: ', triggered by, cause by, caused by]
        match: '(?is)\b(?:because(?: of)?|due to|since|reason:|triggered by|caused? by) +(?P<because>.+)'
      - contains: [not found, not exist, changed, differ, missing, out of date, out of sync, outdated, drift, mismatch, not match]
        match: '(?i)^(?P<because>[^,;]{0,200}?\b(?:not found|not exist|changed|differ|missing|out of |outdated|drift|mismatch|not match)[^,;]*?)[,;.] +(?:so )?(?:re-?)?(?:\w+ing|creat|updat|delet)'
      - contains: [' (']
        match: '^(?:Re(?:conciling|freshing)|Syncing)[\w ]* \((?P<because>[a-z][^()/=]+)\)'
      - contains: ['diff:', 'diff {', 'diff=', 'changes:', 'difference:', 'differences:', 'patch:', 'patch=', 'patch {', 'with {', 'with: {']
        match: '(?is)(?:\b(?:diff|changes|differences?|patch)(?:[:=]| +)|^patching.* with:?)\s*(?P<diff>[{\[].*)|\b(?:diff|changes|differences?):\s*(?P<diff>.+)'
