package meaning_test

import (
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// objectCases give the object and the rule that chose it.
func objectCases() []example {
	const runtime = "controller=queue controllerGroup=example.com controllerKind=Queue "
	return []example{
		// Keys that frameworks write.
		{info("m", runtime+"Queue=shop/orders namespace=shop name=orders name=child"), "Queue.example.com shop/orders, controller-runtime-keys"},
		{info("m", runtime+`Queue=orders namespace="" name=orders`), "Queue.example.com orders, cluster-scoped, controller-runtime-keys"},
		{info("m", runtime+"queue=shop/orders namespace=other name=child"), "Queue.example.com shop/orders, controller-kind-key"},
		{info("m", runtime+"Queue=shop/orders kind=Secret name=keys"), "Queue.example.com shop/orders, controller-kind-key"},
		{info("m", "logger=controllers.Queue pod=shop/other queue=shop/orders"), orders + ", controller-kind-key"},
		{info("m", "logger=queue-controller queue=orders namespace=shop"), "queue shop/orders, controller-kind-key"},
		{info("m", "logger=deployment-controller deployment=shop/web"), "Deployment shop/web, controller-kind-key"},
		{info("m", "controller=inferenceservice inferenceService=shop/web"), "inferenceservice shop/web, controller-kind-key"},
		{info("m", "controller=cluster cluster=shop/orders"), "shop/orders, controller-kind-key"},
		{info("m", "knative.dev/kind=serving.knative.dev.Route knative.dev/key=shop/web"), "Route shop/web, request-key"},
		{info("m", "Request.Namespace=shop Request.Name=orders"), "shop/orders, request-key"},
		{info("m", "resource_kind=Queue resource_name=orders resource_namespace=shop related_resource_name=x related_resource_namespace=y"), orders + ", request-key"},
		{info("m", "dest-name=x dest-namespace=y key=shop/orders"), "shop/orders, request-key"},
		{info("m", "request=/orders"), "orders, cluster-scoped, request-key"},
		{info("m", "kind=ReplicaSet key=shop/web"), "ReplicaSet shop/web, request-key"},
		{info("m", "request=shop/orders kind=Secret"), "shop/orders, request-key"},
		{info("m", `resourceName=orders resourceNamespace=shop gvk="example.com/v1, Kind=Queue"`), "Queue.example.com shop/orders, request-key"},
		{info("Reconciling", "resource=shop/orders"), "shop/orders, request-key"},
		{info("Reconciling Secret", "resource=shop/keys"), "?shop/keys, child-key"},
		{info("m", "resource=shop/keys"), "?shop/keys, child-key"},
		{info("key.namespace=shop key.name=orders", ""), "shop/orders, request-key"},
		// The request's keys come before a child's.
		{info("m", "Request.Name=solar name=quota namespace=solar-prod"), "solar, request-key"},
		{info("m", "Request.Name=solar namespace=shop name=solar"), "shop/solar, request-key"},
		{info("m", "namespace=shop name=orders resourceName=keys"), "shop/orders, namespace-and-name"},
		// A namespace and a name.
		{info("m", "namespace=shop q_name=orders name=orders-config"), "shop/orders, namespace-and-name"},
		{info("m", "namespace=shop name=<redacted>"), "shop/<redacted>, namespace-and-name"},
		{info("m", "namespace=shop zone=a name=orders"), "shop/orders, namespace-and-name"},
		{info("m", "Queue.name=orders Queue.namespace=shop"), orders + ", namespace-and-name"},
		{info("m", "InferenceService=shop/orders"), "InferenceService shop/orders, namespace-and-name"},
		{info("m", "namespace=shop name=orders apiVersion=example.com/v1 kind=Queue"), "Queue.example.com shop/orders, namespace-and-name"},
		{info("m", "namespace=shop name=orders kind=queue"), "queue shop/orders, namespace-and-name"},
		{info("m", "kind=Role namespace=shop name=admins"), "Role shop/admins, namespace-and-name"},
		{info("Creating resource", "kind=Role namespace=shop name=admins"), "?Role shop/admins, child-key"},
		{info("Creating resource", "logger=role-controller kind=Role namespace=shop name=admins"), "Role shop/admins, namespace-and-name"},
		{info("m", "logger=controllers.Queue namespace=shop name=keys kind=*v1.Secret"), "?Secret shop/keys, child-key"},
		{info("updated topic", "topic=shop/news topicset=shop/all"), "shop/all, namespace-and-name"},
		{info("updated topic", "topic=shop/news"), "shop/news, namespace-and-name"},
		{`{"level":"info","msg":"m","Queue":{"name":"orders","namespace":"shop"},"name":"child"}`, orders + ", namespace-and-name"},
		{`{"level":"info","msg":"m","object":{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"3scale","namespace":"shop"}}}`, "Deployment.apps shop/3scale, request-key"},
		{`{"level":"info","msg":"m","Queue":{"name":"orders"}}`, "Queue orders, cluster-scoped, namespace-and-name"},
		// Weaker keys.
		{info("m", "cr=orders"), "orders, owner-key"},
		{info("m", "controller=acme-queue-set queueSet=orders node=n1"), "orders, owner-key"},
		{info("Started syncing rollout", "namespace=shop owners=x zone=a rollout=orders"), "rollout shop/orders, owner-key"},
		{info("m", "namespace=shop zone=a cluster=orders"), "shop/orders, name-key"},
		{info("m", "namespace=shop queue=orders zone=a"), "shop/orders, key-beside-namespace"},
		{info("m", "generation=2 namespace=shop resourceVersion=7 rollout=orders"), "shop/orders, key-beside-namespace"},
		{info("m", "zone=a rack=b namespace=shop"), ""},
		{info("m", `zone=a namespace=""`), ""},
		{info("m", "pod=shop/web-0"), "?Pod shop/web-0, child-key"},
		{info("m", "headlessService=web namespace=shop"), "?Service shop/web, child-key"},
		{info("m", "sourcePod=shop/web-0"), ""},
		{info("m", "pod=web-0"), ""},
		{info("m", "name=orders"), "?orders, lone-name-key"},
		{info("Reconciling", "mq=orders"), "?orders, lone-name-key"},
		{info("m", "mq=orders"), ""},
		{info("m", "apiVersion=apps/v1 caller=pkg/queue.go:1 queues=shop/a"), ""},
		{info("serving", `name="health probe"`), ""},
		{`{"msg":"m","aȺȺȺȺȺȺ_name":"b"}`, "?b, lone-name-key"},
		// Spellings.
		{info("m", "object.ref=Queue.v1.example.com/a.b.shop"), "Queue.example.com shop/a.b, request-key"},
		{info("m", "key=orders.shop"), "shop/orders, request-key"},
		{info("m", "key=queues.example.com"), "?queues.example.com, lone-name-key"},
		{info("m", "cluster=orders.shop namespace=shop"), "shop/orders, namespace-and-name"},
		{info("m", "key=shop:helmrelease/orders"), "helmrelease shop/orders, request-key"},
		{info("m", "key=shop:deployment/web"), "Deployment shop/web, request-key"},
		{info("m", "request=ingress/web"), "ingress/web, request-key"},
		{info("m", "request={Namespace:shop Name:orders}"), "shop/orders, request-key"},
		{info("m", `item="[v1/Pod, namespace: shop, name: web, uid: 1]"`), "shop/web, request-key"},
		{"2026-03-02T09:00:00Z  INFO reconciling object:apply: queues::sync: m object.ref=Queue.v1.example.com/orders.shop", "Queue.example.com shop/orders, request-key"},
		{"  2026-03-02T09:00:00Z  INFO queues::sync: m\n    at src/sync.rs:7\n    in kube_runtime::controller::reconciling object with object.ref: Queue.v1.example.com/orders.shop", "Queue.example.com shop/orders, request-key"},
		{klog("I", `got ObjectMeta { name: Some("orders"), namespace: Some("shop") }`), "shop/orders, labels-in-message"},
		// The line's head.
		{"[2026-03-02 09:00:00,000] kopf.objects [INFO] [shop/orders] m", "shop/orders, line-head"},
		{"[2026-03-02 09:00:00,000] kopf.objects [INFO] [orders] m", "orders, line-head"},
		{"2026-03-02 09:00:00,000 INFO [main] m", ""},
		{"2026-03-02T09:00:00.000Z info Queue/orders.shop - m", orders + ", line-head"},
		{info("m", "logger=manager.shop/orders"), "shop/orders, line-head"},
		{info("m", "logger=example.com/queues"), ""},
		{info("m", "logger=queues.namespace=shop.name=orders"), "shop/orders, line-head"},
		// The message.
		{"2026-03-02 09:00:00 INFO  Q:1 - Reconciliation #7(timer) Queue(shop/orders): m", orders + ", line-rule"},
		{klog("I", `Event(v1.ObjectReference{Kind:"deployment", Namespace:"shop", Name:"web", UID:"1", APIVersion:"apps/v1"}): type: 'Normal' reason: 'A: b' m`), "Deployment.apps shop/web, line-rule"},
		{"shop   5m (x3 over 9m)   Normal   Synced   deployment/web   m", "Deployment shop/web, line-rule"},
		{klog("I", "Handling an update, namespace: shop, name: orders"), "shop/orders, labels-in-message"},
		{klog("I", "got name=orders today"), "?orders, name-in-message"},
		{klog("I", "manager: reconciler kind Pod: controller: forward: name web namespace shop: m"), "Pod shop/web, labels-in-message"},
		{klog("E", `error syncing 'shop/orders': failed to list *v1.Pod: timeout`), "shop/orders, subject-of-message"},
		{klog("I", `Reconciling Queue "orders"`), "Queue orders, subject-of-message"},
		{klog("I", `Reconciling Queue orders`), "Queue orders, subject-of-message"},
		{klog("I", `Reconciling Queue orders-1.shop`), "Queue shop/orders-1, subject-of-message"},
		{klog("I", `Found a change for Topic "news"`), "Topic news, subject-of-message"},
		{klog("I", `Syncing Queue orders in namespace 'shop'`), orders + ", subject-of-message"},
		{klog("I", `Syncing Queue named orders in the namespace shop`), orders + ", subject-of-message"},
		{klog("I", `Checking Queue(shop/orders)`), orders + ", subject-of-message"},
		{klog("I", "Reconciling queue: orders"), "orders, subject-of-message"},
		{klog("I", "Syncing widget web-1"), "web-1, subject-of-message"},
		{klog("I", `Reconciling "orders"`), "orders, subject-of-message"},
		{klog("E", "failed to sync Queue: [shop/orders]'s status, error: net/http: canceled"), orders + ", subject-of-message"},
		{klog("E", "Queue pod: shop/web-0, sync failed"), "Pod shop/web-0, subject-of-message"},
		{klog("E", "Service not found for shop/web"), "?shop/web, name-in-message"},
		{klog("E", "failed for shop/web"), "shop/web, subject-of-message"},
		{klog("I", "reconciling statefulset shop/db"), "?StatefulSet shop/db, name-in-message"},
		{klog("I", "syncing service account web-1"), "?ServiceAccount web-1, name-in-message"},
		{klog("I", "checked cluster orders-1"), "?orders-1, name-in-message"},
		{klog("I", "checked deployment/web-1 today"), ""},
		{klog("I", "Updated deployment/web-1"), "?Deployment web-1, name-in-message"},
		{klog("I", "Copied shop/web-1"), "?shop/web-1, name-in-message"},
		{klog("I", "fail to sync pvc-1 today"), "?pvc-1, name-in-message"},
		{klog("I", `Created Pod shop/web for Queue shop/orders`), orders + ", subject-of-message"},
		{klog("I", `Created Pod web-1`), ""},
		{klog("I", `SparkApplication etl-1 failed, restarting it`), "?SparkApplication etl-1, name-in-message"},
		{klog("W", logtest.Conflict), "?orders, name-in-message"},
		{logfmt("error", "m", `error="saving \"a\": Operation cannot be fulfilled on deployments.apps \"web\": the object has been modified"`), "?Deployment.apps web, name-in-error"},
		{logfmt("error", "m", `error="failed to get secret shop/keys: no way"`), "?Secret shop/keys, name-in-error"},
		{info("m", `error="failed to get secret shop/keys: no way"`), ""},
		// Words and files that are no objects, and words that are no kinds.
		{klog("I", `Go OS/Arch: linux/amd64`), ""},
		{klog("I", `Syncing over net/http`), ""},
		{klog("I", `Starting Create/update`), ""},
		{klog("I", `true and/or false`), ""},
		{klog("I", "Syncing status: degraded"), ""},
		{klog("I", "Quota sync result: unchanged"), ""},
		{klog("I", "Reconciling webhook certificates"), ""},
		{klog("I", "Skipping CSINode initialization, as there is none"), ""},
		{klog("E", "Missing operand on node worker-1"), ""},
		{klog("E", "failed to sync: net/http: canceled"), ""},
		{klog("E", `invalid resource name ".": [may not be '.']`), ""},
		{klog("E", `reconciliation of "oauth/ns.yaml" failed`), ""},
		{klog("E", `error syncing claim "0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10": no disk`), ""},
		{klog("E", `error syncing "orders": not allowed in the namespace "other"`), "orders, subject-of-message"},
		{klog("I", `Attaching "csi-1"`), "?csi-1, name-in-message"},
		{klog("I", `processing VA "csi-1"`), "csi-1, subject-of-message"},
		{klog("I", `Started InnoDB Cluster shop/db`), "?shop/db, name-in-message"},
		{info("m", "controller=credreq request=shop/orders"), "shop/orders, request-key"},
		{info("m", "logger=PoolStatusReconciler request=shop/orders"), "shop/orders, request-key"},
		{info("m", "logger=controllers.Queue store=shop/vault"), "shop/vault, namespace-and-name"},
		{info("m", "namespace=shop name=orders type=Bearer"), "shop/orders, namespace-and-name"},
		{info("Reconciling Certificates", "logger=controller-queue cr=orders"), "orders, owner-key"},
		{info("Reconciling Queue", "logger=controller-queue cr=orders"), "Queue orders, owner-key"},
		{info("Reconciling", "controller=managed/queue.example.com request=/orders"), "queue.example.com orders, cluster-scoped, request-key"},
		// Events.
		{`{"involvedObject":{"apiVersion":"apps/v1","kind":"Deployment","namespace":"shop","name":"web"}}`, "Deployment.apps shop/web, involved-object"},
		{`{"involvedObject":{"apiVersion":"v1","kind":"Node","name":"n1"}}`, "Node n1, cluster-scoped, involved-object"},
		{klog("I", `"Event occurred" object="shop/web" kind="Deployment" apiVersion="apps/v1" type="Normal" reason="Scaled" message="m"`), "Deployment.apps shop/web, request-key"},
	}
}

func TestObjects(t *testing.T) {
	check(t, objectCases(), func(o *model.Observation) string {
		return list(showTie(o), when(o.ClusterScoped, "cluster-scoped"), ruleName(o.Rules.Object))
	})
}

func TestAnOwnerIsCertainOnlyWhereAnotherReconcileWouldNotNameIt(t *testing.T) {
	check(t, []example{
		{info("m", "request=shop/orders"), "certain"},
		{info("m", "namespace=shop name=orders"), "certain"},
		{info("Reconciling", "store=shop/orders"), "certain"},
		{info("m", "store=shop/orders reconcileID=1"), "certain"},
		{info("m", "store=shop/orders"), ""},
		{info("Reconciling", "pod=shop/web-0"), ""},
	}, func(o *model.Observation) string { return when(o.OwnerCertain, "certain") })
}

func TestNames(t *testing.T) {
	check(t, []example{
		{info("Schedule replica pvc-1-r-2 to shop/disk-1", "mode=rwo node=node2 owner=node2 volume=pvc-1 tier=gold"), "pvc-1-r-2, shop/disk-1, pvc-1"},
		{info("Created Secret keys", own+"Service.Name=web pod=db"), "Secret keys, shop/orders, Service web, Pod db"},
		{info("Deleted node", "node=node2"), "Node node2"},
		{info("Job report-1 completed", own), "Job report-1, shop/orders"},
		{info("pod web-1 is unhealthy", own), "Pod web-1, shop/orders"},
		{info("pod web-1 moved from a to b", own), "Pod web-1, shop/orders"},
		{info("looked at pod web-1", own), ""},
		{info("set DB_PASSWORD=hunter2, apiKey: abc-1 and token abc-2", "password=hunter2 tokenName=deploy"), "deploy"},
		{info("a-1, a-1, a-2, a-3, a-4, a-5, a-6, a-7, a-8, a-9", ""), "a-1, a-2, a-3, a-4, a-5, a-6, a-7, a-8"},
		{kubeEvent("Normal", "SuccessfulCreate", "(combined from similar events): Created job report-1"), "Job report-1"},
	}, func(o *model.Observation) string {
		var names []string
		for _, name := range o.Names {
			names = append(names, name.String())
		}
		return list(names...)
	})
}
