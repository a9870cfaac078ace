package meaning_test

import (
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

// writeCases give the writes and the rule that decided.
func writeCases() []example {
	says := func(message string) string { return info(message, own) }
	return []example{
		// Verbs, wherever they stand.
		{says("Deleted pod 'orders-0'"), "delete done Pod orders-0, lexicon"},
		{says("Deleting config-map settings"), "delete ConfigMap settings, lexicon"},
		{says("Creating a new Master Pod shop/web"), "create done Pod shop/web, lexicon"},
		{says("Secret web not found, creating it"), "create Secret web, lexicon"},
		{says("Job db failed, creating a pod"), "create Pod, lexicon"},
		{says("Secret web does not exist. Create Service web"), "create Service web, lexicon"},
		{says("New Secret created: keys-1"), "create done Secret keys-1, lexicon"},
		{says("Created pod: web-0"), "create done Pod web-0, lexicon"},
		{says("web-1 is being created"), "create done web-1, lexicon"},
		{says("replica web-1 will be deleted"), "delete web-1, lexicon"},
		{says("looked at it and deleting pod web-1"), "delete Pod web-1, lexicon"},
		{says("Drift detected - recreating pod web-1"), "create Pod web-1, lexicon"},
		{says("reload required : Service web created"), "create done Service web, lexicon"},
		{says("DeleteRule"), "delete, lexicon"},
		{says("createServiceAccount with labels"), "create ServiceAccount, lexicon"},
		{says("( 0) SUCCESS update admin secret"), "update Secret, lexicon"},
		{says("Helm upgrade succeeded"), "update, lexicon"},
		{says("Upgraded release"), "update done, lexicon"},
		{says("Deploying the web-1 Service"), "create Service web-1, lexicon"},
		{says("Resizing pvc data-0 in namespace other"), "update PersistentVolumeClaim other/data-0, lexicon"},
		{says("Killing pods"), "delete Pod, lexicon"},
		{says("Evicted pod web-1"), "delete done evicted Pod web-1, lexicon"},
		{says("Rolling pod web-1"), "delete rolled Pod web-1, lexicon"},
		{says("Service web configured"), "update done changed Service web, lexicon"},
		{says("Scaling Deployment web from 1 to 2"), "update changed Deployment web, lexicon"},
		{says("Setting size to 3"), "update, lexicon"},
		{says("Updating labels"), "update, lexicon"},
		{says("updated resource web of Type *v1.Service"), "update done Service web, lexicon"},
		{says("Adding Record: a.example-1.com 300"), "create Record a.example-1.com, lexicon"},
		{says("Creating Topic news"), "create Topic news, lexicon"},
		{says("Creating Shared Manager"), "create, lexicon"},
		{says("Creating KafkaTopic"), "create KafkaTopic, lexicon"},
		{says("Creating metrics Service"), "create Service, lexicon"},
		{says("creating default role for queue"), "create Role, lexicon"},
		{says(`creating pdb "web" for the failure domain`), "create PodDisruptionBudget web, lexicon"},
		{says("Deleting failed pod web-1"), "delete Pod web-1, lexicon"},
		{says("Deleting pod web-1 because it is not needed if idle"), "delete Pod web-1, lexicon"},
		{says("Deleting all pods"), "delete Pod, lexicon"},
		{says("Removed Secret web from namespace shop"), "delete done Secret shop/web, lexicon"},
		{says("Deleted pod web-1, created pod web-2, updated everything"), "delete done Pod web-1, create done Pod web-2, lexicon"},
		{says("Creating Job db-1. Job db-1 created"), "create Job db-1, lexicon"},
		{says("Deleting IcrPool: /lab/web_80"), "delete /lab/web_80, lexicon"},
		{says(`Created database user "Admin" for the app`), "create done Admin, lexicon"},
		{says("Deleting node pool workers-1"), "delete Node workers-1, lexicon"},
		{says("Planned: CREATE www.example.com A [Id: /zone/Z1]"), "create www.example.com, lexicon"},
		{says("Desired change: UPSERT www.example.com A"), "update done changed www.example.com, line-rule"},
		{says("Restarting pod web-1 due to a new revision"), "delete rolled Pod web-1, lexicon"},
		{says("Updating counts apps/v1"), "update, lexicon"},
		{says("Secret keys updated: field a_b"), "update done Secret keys, lexicon"},
		{says("Creating /tmp/a_b"), "create, lexicon"},
		{says("Creating the file /tmp/a_b"), "no-child"},
		{says("Creating user with=a_b"), "create, lexicon"},
		{says("Updating password Hunter_2"), "update, lexicon"},
		// Verbs that report no write.
		{says("Creating a connection pool"), "no-child"},
		{says("Deleting cache entry shop/web-1"), "no-child"},
		{says("skipping update of Service web"), "negated"},
		{says("Service should be created or updated"), "negated"},
		{says("Instance manager pod is already created"), "negated"},
		{says("This flag will be removed"), "negated"},
		{says("removing Service web if it exists"), "revoked"},
		{says("Deleting Service web, unless it is in use"), "revoked"},
		{says("getting ready: creating or reading a key"), "revoked"},
		{says("Creating the pod failed"), "revoked"},
		{says("Requeue because pod web was deleted"), "subordinate"},
		{says("A pause before creating the pod"), "subordinate"},
		{says("Starting image update cycle"), "noun"},
		{says("Update of the object is required"), "noun"},
		{says("Listing deleted pods"), "adjective"},
		{says("Count the evicted pods"), "adjective"},
		{says("Deleted 0 pods"), "summary"},
		{says("0 pods deleted"), "summary"},
		{says("All Queue resources created"), "summary"},
		{says("Setting default"), "weak-verb"},
		{says("Updating the pod cache"), "no-child"},
		{says("Removed finalizer"), "no-child"},
		{says("Removed Pod web-0 from the pool"), "moved"},
		{says("Adding Pod web-0 to group a"), "moved"},
		{says("Setting up managers"), "weak-verb"},
		{says("Logger configured"), "no-child"},
		{says("Tracing configured"), "weak-verb"},
		{says("createPod: looking"), ""},
		{says("deleted=0 updated=3"), ""},
		{says("Deployment is up-to-date, updating nothing"), "line-rule"},
		{logfmt("error", "Deleting pod web-1", own), ""},
		{says("It will not be deleted: pod web-1"), "negated"},
		{says("Adding Pod web-0 into group a"), "moved"},
		{says(`Adding address "a" for node n-1 to the indexer`), "moved"},
		{says("myUpdate done"), ""},
		// A status is no child.
		{says("Updating status"), "status, status"},
		{says("Deployment status updated"), "status done Deployment, status"},
		{says("Updated sync status: Synced -> OutOfSync"), "status done, status"},
		{says("Removing condition"), "status"},
		{says("Updating status ConfigMap web"), "update ConfigMap web, lexicon"},
		// Children in fields.
		{info("Creating a new Service", own+"Service.Namespace=other Service.Name=web"), "create done Service other/web, lexicon"},
		{info("resource created", own+"kind=Secret name=keys"), "create done Secret keys, lexicon"},
		{info("Object deleted", own+`kind="monitoring.coreos.com/v1, Kind=ServiceMonitor" name=orders`), "delete done ServiceMonitor.monitoring.coreos.com orders, lexicon"},
		{info("Updating resource", "namespace=shop q_name=orders kind=Secret namespace=other name=keys"), "update Secret other/keys, lexicon"},
		{info("Updating resource", own+"kind=Topic"), "update Topic, lexicon"},
		{info("Updating Secret", own+"kind=Topic"), "update Secret, lexicon"},
		{info("Updating pvc metadata", own+"pod=web-0 pvc=data-0"), "update PersistentVolumeClaim data-0, lexicon"},
		{info("Updated HPA according to the spec", own+"HPA.Name=web"), "update done HorizontalPodAutoscaler web, lexicon"},
		{info("Updated pod web-1", own+"pod=web-2"), "update done Pod web-1, lexicon"},
		{info("Updated pod web-1", own+"pod=other/web-1"), "update done Pod other/web-1, lexicon"},
		{info("updated ScaleTarget", own+"zoneName=a scaleTarget.Name=web"), "update done ScaleTarget web, lexicon"},
		{info("Updating", own+"deployment=web"), "update Deployment web, lexicon"},
		{info("Updating Secret", own+"deployment=web"), "update Secret, lexicon"},
		{info("Updating", own+"topicName=news"), "update news, lexicon"},
		{info("Deleted runner pod", "logger=controllers.Runner runner=ci/a"), "delete done Pod, lexicon"},
		{info("Deleted pod", "controllerKind=Queue Queue=shop/orders namespace=shop name=orders"), "delete done Pod, lexicon"},
		{info("Deleted pod", "namespace=shop name=orders name=orders"), "delete done Pod orders, lexicon"},
		{info("Evicted pod", "pod=shop/web-1"), "delete done evicted Pod shop/web-1, lexicon"},
		{info("Deleted Secret", "pod=shop/web-1"), "delete done Secret, lexicon"},
		{info("Deleting", "service=web namespace=shop"), "delete Service shop/web, lexicon"},
		{info("Reconciling StatefulSet", own+"statefulSetName=db"), "ensure StatefulSet db, step"},
		{says("Reconciling statefulset shop/db"), "ensure StatefulSet shop/db, step"},
		// Outcomes.
		{info("CreateOrPatch", own+"type=*v1.Service reference=shop/web outcome=updated"), "update done changed Service shop/web, outcome-field"},
		{info("CreateOrPatch", own+"type=*v1.Service reference=shop/web outcome=unchanged"), "outcome-field"},
		{info("Applied Service web", own+"result=created"), "create done Service web, outcome-field"},
		{info("Applied Service web", own+"result=ok"), "update done Service web, lexicon"},
		{info("m", own+"action=update"), "update, outcome-field"},
		{info("m", own+"result=updatedStatusOnly"), "status done, outcome-field"},
		{info("Skipping the deletion, not deleting", own+"action=delete"), "negated"},
		{
			`{"msg":"server-side apply completed","output":{"Deployment/shop/web":"configured","Service/shop/web":"unchanged","Namespace/db":"created"}}`,
			"update done changed Deployment shop/web, create done Namespace db, outcome-list",
		},
		{`{"msg":"server-side apply completed","output":{"Service/shop/web":"unchanged"}}`, "outcome-list"},
		{`{"msg":"Applied","output":{"a/b":"created"}}`, "update done, lexicon"},
		{info("m", `output="deployment.apps/web configured\nservice/web unchanged\nqueue.example.com/a deleted"`), "update done changed Deployment.apps web, delete done queue.example.com a, outcome-list"},
		{kubeEvent("Normal", "Progressing", "Namespace/db created\nJob/db/migrate created"), "create done Namespace db, create done Job db/migrate, outcome-list"},
		// Events.
		{kubeEvent("Normal", "SuccessfulCreate", "create Pod orders-0 in Queue orders"), "create done Pod orders-0, lexicon"},
		{kubeEvent("Normal", "Pruning", "delete Pod orders-0"), "delete Pod orders-0, lexicon"},
		{kubeEvent("Normal", "UpdatedResource", "requested an update"), "update done, event-reason"},
		{kubeEvent("Normal", "Updated", "not updating"), "negated"},
		{kubeEvent("Normal", "Provisioning", "m"), ""},
		{kubeEvent("Normal", "Synced", "Syncing StatefulSet"), ""},
		{kubeEvent("Normal", "SuccessfulCreate", "(combined from similar events): Created job report-1"), "create done Job, combined, lexicon"},
		{strings.Replace(recorded("Normal", "Evicted", "Pod was evicted by the updater"), "Queue", "Pod", 1), "delete done evicted Pod shop/orders, lexicon"},
		{strings.Replace(recorded("Normal", "Updated", "Pod was updated"), "Queue", "Pod", 1), "update done Pod, lexicon"},
		{recorded("Normal", "Evicted", "Pod was evicted by the updater"), "delete done evicted Pod, lexicon"},
		{recorded("Normal", "PodDeleted", "delete Pod a-0 in Queue orders"), "delete done Pod a-0, lexicon"},
		{recorded("Normal", "A", "Updated ConfigMap/ca.crt -n other"), "update done ConfigMap other/ca.crt, lexicon"},
		{recorded("Normal", "A", "Created Topic.example.com/a.b -n other because it was missing"), "create done Topic.example.com other/a.b, lexicon"},
	}
}

func TestWrites(t *testing.T) {
	check(t, writeCases(), func(o *model.Observation) string {
		return list(showWrites(o), when(o.Combined, "combined"), ruleName(o.Rules.Verb))
	})
}

func TestReasonsAndDiffs(t *testing.T) {
	check(t, []example{
		{info("Updating Service web because its ports differ", own), "its ports differ"},
		{info("Secret web not found, creating it", own), "Secret web not found"},
		{info("Evicted pod", "pod=shop/web-1 reason=Spread"), "Spread"},
		{info("Refreshing app status (spec changed), level (2)", own), "spec changed"},
		{info("Requeuing", own+`reason="a lag"`), "a lag"},
		{"2026-03-02 09:00:00 INFO  Q:1 - Reconciliation #7(timer) Queue(shop/orders): reconciled", "timer"},
		{info("Nothing to see because all is well", own), ""},
		{logfmt("error", "Reconcile failed because of a lag", own), ""},
		{klog("I", `"Event occurred" object="shop/web" type="Normal" reason="Made" message="Created pod: web-1"`), ""},
		{info("Patching", own+`patch="{\"a\":1}"`), `diff {"a":1}`},
		{info("spec diff: -a +b", own), "diff -a +b"},
		{klog("I", `ConfigMap "shop/web" changes: {"data":{"a":"b"}}`), `diff {"data":{"a":"b"}}`},
		{klog("I", `Looked at {"data":{"a":"b"}}`), ""},
		{klog("I", "\"Updating\" diff=<\n\t-a\n\t+b\n > key=\"shop/web\""), "diff -a\n+b"},
	}, func(o *model.Observation) string { return list(o.Reason, when(o.Diff != "", "diff "+o.Diff)) })
}

func TestValues(t *testing.T) {
	check(t, []example{
		{info("Setting size to 3", own), "size=3"},
		{info("Listening to 3", own), ""},
		{info("size will be changed from 1 to 3", own), ""},
		{info("set 'SIZE' to 'big'", own), "SIZE=big"},
		{info("password of the user changed from a to b", own), ""},
		{info("rescale of web, old size: 2, new size: 5, reason: load", own), "size=2>5"},
		{info("hash differs, old: a, new: b", own), "differs=a>b"},
		{info("old size: 2, new zone: 5", own), ""},
		{info("Updating pod web to match the spec", own), ""},
		{info("reading from the cache now", own), ""},
		{info("size 1 => 2, zone a → b", own), "size=1>2, zone=a>b"},
		{info("state changed from Reconciling to Ready", own), "state=Reconciling>Ready transient"},
		{info("m", own+"oldZone=a newSize=2 size=3 status={a:1}"), ""},
		{info("m", own+"oldPhase=Up"), ""},
		{info(`phase changed from "Up" to "Going down"`, own), "phase=Up>Going down"},
		{info("size 1->2, zone a -> b, tier c => c", own), "size=1>2, zone=a>b"},
		{info("updated image 'web:1' to 'web:2'", own), "image=web:1>web:2"},
		{info("linked 'a' to 'b'", own), ""},
		{info("Scaled up replica set web-1 from 1 to 2", own), "ReplicaSet=1>2"},
		{info("state changed from Ready to Reconciling", own), "state=Ready>Reconciling transient"},
		{info("readyReplicas 1->2, ready pods from 1 to 2, ready a->b, generation 1->2", own), "ready=a>b"},
		{recorded("Normal", "A", `Status changed: Progressing changed from False to True ("a"),Degraded message changed from "a" to "b"`), "Progressing=False>True"},
		{kubeEvent("Normal", "A", "size changed from 1 to 2"), "size=1>2"},
		{info("m", own+"newSize=2 oldSize=3 oldZone=a"), "newSize=3>2"},
		{info("m", own+"phaseFrom=Pending phaseTo=Up"), "phaseTo=Pending>Up transient"},
		{info("m", own+"newSize=2 oldSize=2"), ""},
		{info("m", own+"newReadyReplicas=2 oldReadyReplicas=3 took=7"), ""},
		{info("m", own+"phase=Up size=3"), "phase=Up"},
		{info("Updating Deployment", own+"size=3 paused=true load=0.5 attempt=2 note=x"), "size=3, paused=true"},
		{info("Updating status", own+"size=3"), "size=3"},
		{info("Updating Deployment", "size=3"), "size=3"},
		{info("Update limits", "levelName=exempt seats=46"), ""},
		{klog("I", `"Event occurred" object="shop/web" type="Normal" reason="Made" message="m" phase="Up"`), ""},
		{logfmt("error", "size 1->2", own+"phase=Up"), ""},
	}, showValues)
}

func TestValuesAreFollowedApartForEachChild(t *testing.T) {
	r := newReader(t)
	key := func(line string) uint64 { return read(r, line)[0].Values[0].Key }
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{info("Scaled up replica set web-1 from 1 to 2", own), info("Scaled down replica set web-1 from 2 to 1", own), true},
		{info("Scaled replica set web-1 from 1 to 2", own), info("Scaled replica set web-2 from 1 to 2", own), false},
		{info("moved from zone-1 to zone-2", own), info("moved from zone-2 to zone-1", own), true},
		{info("m", own+"pod=web-1 phase=Up"), info("m", own+"pod=web-1 phase=Down"), true},
		{info("m", own+"pod=web-1 phase=Up"), info("m", own+"pod=web-2 phase=Up"), false},
		{info("Updating pod web-1", own+"oldSize=1 newSize=2"), info("Updating pod web-2", own+"oldSize=1 newSize=2"), false},
	} {
		if same := key(c.a) == key(c.b); same != c.same {
			t.Errorf("one key is %t for\n%s\n%s", same, c.a, c.b)
		}
	}
}
