package bundle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	yamlEvents = `---
apiVersion: v1
items:
- apiVersion: v1
  count: 9
  involvedObject:
    kind: Queue
    name: orders
    namespace: shop
  lastTimestamp: "2017-11-03T04:00:00Z"
  message: |-
    no disk:

    - first
  metadata:
    managedFields:
    - manager: a
      time: "2017-11-03T03:00:00Z"
    name: orders.1
  source:
    component: queues
- involvedObject: [broken
- deprecatedCount: 2
  deprecatedLastTimestamp: 2017-11-03T03:00:00Z
  metadata: {name: mail.1}
  note: 'a folded
    note'
  regarding: {kind: Queue, name: mail}
  reportingController: queues
kind: List
`
	oldEvents = `{
    "selfLink": "/api/v1/namespaces/shop/events",
    "Items": [
        {
            "name": "orders.1",
            "uid": "",
            "InvolvedObject": {"Kind": "Queue", "Namespace": "shop", "Name": "orders"},
            "Message": "no disk",
            "Source": {"Component": "queues"},
            "LastTimestamp": "2017-11-03T03:30:00Z",
            "Count": 4, "selfLink": "/", "metadata": null
        }
    ]
}
`
	oldPods = `{
    "selfLink": "/api/v1/namespaces/ops/pods",
    "Items": [{"name": "queues-0", "namespace": "ops", "uid": "1", "Status": {"StartTime": "2017-11-03T03:00:00Z", "ContainerStatuses": [{
        "Name": "manager", "Image": "queues:1", "RestartCount": 4, "State": {"Waiting": {"Reason": "CrashLoopBackOff"}, "Running": null},
        "LastTerminationState": {"Terminated": {"ExitCode": 137, "Reason": "OOMKilled", "StartedAt": null, "FinishedAt": "2017-11-03T04:00:00Z"}}}]}}]
}
`
	yamlPod = `apiVersion: v1
kind: Pod
metadata:
  annotations:
    note: |
      kind: Event
  name: queues-0
  namespace: ops
spec:
  containers:
  - name: manager
status:
  containerStatuses:
  - image: queues:1
    lastState:
      terminated:
        exitCode: 137
        finishedAt: "2017-11-03T04:00:00Z"
        reason: OOMKilled
    name: manager
    restartCount: 4
    state:
      waiting:
        reason: CrashLoopBackOff
  startTime: "2017-11-03T03:00:00Z"
`
	yamlCRD = `- spec:
    group: example.com
    names: {kind: Queue, plural: queues}
    versions:
    - name: v1
  metadata:
    name: x
    annotations:
      a: b
`
)

func TestEventsOfEveryFormComeOnceAndInOrder(t *testing.T) {
	for name, yaml := range map[string]string{
		"as kubectl prints them": yamlEvents,
		"with CRLF":              strings.ReplaceAll(yamlEvents, "\n", "\r\n"),
		"with indented items":    "items:\n  " + strings.ReplaceAll(yamlEvents[strings.Index(yamlEvents, "- api"):strings.Index(yamlEvents, "kind: List")], "\n", "\n  "),
	} {
		found := open(t, "", files{"events.yaml": yaml, "events.json": oldEvents}.Folder(t))
		var got []string
		for line := range strings.Lines(read(t, found.Events[0])) {
			e, _ := layout.ParseEvent(line)
			got = append(got, fmt.Sprintf("%s %s %d %q %s", e.Reporter, e.Object, e.Count, e.Message, time.Unix(0, e.LatestAt).UTC().Format("15:04")))
		}
		if want := `queues Queue mail 2 "a folded note" 03:00; queues Queue shop/orders 9 "no disk:\n\n- first" 04:00`; strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q", name, got)
		}
		if len(found.Gaps) != 1 || !strings.Contains(found.Gaps[0].Error(), "events.yaml") {
			t.Errorf("%s: the broken Event gives the gaps %v", name, found.Gaps)
		}
	}
}

func TestAPodsStatusIsReadFromYAMLAndOldJSON(t *testing.T) {
	for _, manifest := range []string{yamlPod, oldPods} {
		pods := open(t, manifest, "-").Pods
		if len(pods) != 1 || len(pods[0].Containers) != 1 {
			t.Fatalf("got %+v", pods)
		}
		p, c := pods[0], pods[0].Containers[0]
		got := fmt.Sprintln(p.Namespace, p.Name, c.Name, p.Images[c.Name], c.Restarts, c.Waiting, c.Last.Reason, c.Last.ExitCode, c.Last.FinishedAt.Sub(p.StartedAt))
		if want := "ops queues-0 manager queues:1 4 CrashLoopBackOff OOMKilled 137 1h0m0s\n"; got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestCustomKindsCompleteAnObjectOnlyWhereTheyAreSure(t *testing.T) {
	crd := func(group, kind string) string {
		return fmt.Sprintf(`{"metadata":{},"spec":{"group":%q,"names":{"kind":%q,"plural":%q}}}`, group, kind, model.Plural(kind))
	}
	kinds := open(t, "", files{
		"crds.yaml": "items:\n" + yamlCRD,
		"crds.json": `{"items":[` + strings.Join([]string{crd("a.io", "Cluster"), crd("b.io", "Cluster"), crd("a.io", "Service")}, ",") + `]}`,
	}.Folder(t)).Kinds
	for _, c := range []struct {
		object           model.Object
		controller, want string
	}{
		{model.Object{}, "queue-controller", "Queue.example.com"},
		{model.Object{Kind: "queue"}, "", "Queue.example.com"},
		{model.Object{Group: "b.io", Resource: "clusters"}, "", "Cluster.b.io"},
		{model.Object{Resource: "queues"}, "", "."},
		{model.Object{}, "cluster", "."},
		{model.Object{Kind: "Service"}, "queue", "Service."},
	} {
		o := c.object
		o.Name = "orders"
		if kinds.Complete(&o, c.controller); o.Kind+"."+o.Group != c.want {
			t.Errorf("%+v of %q became %+v", c.object, c.controller, o)
		}
	}
}
