package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
)

func reduced(t *testing.T, r audittest.Request) Event {
	t.Helper()
	r.User = operator
	writes, _ := read(t, r.Line())
	if len(writes) != 1 {
		t.Fatalf("%d writes in %s", len(writes), r.Line())
	}
	return writes[0]
}

func TestWhatIsDroppedLeavesOnlyPulses(t *testing.T) {
	log := audittest.Every(0, time.Second, 20,
		audittest.Request{User: operator, Verb: "list", Object: "secrets:shop/"},
		audittest.Request{User: operator, Verb: "update", Object: "coordination.k8s.io/leases:ops/lock"},
		audittest.Request{User: operator, Verb: "patch", Object: "events:shop/a.1"},
		audittest.Request{User: operator, Verb: "create", Object: "authorization.k8s.io/subjectaccessreviews:/"},
		audittest.Request{User: operator, Verb: "create", Object: "serviceaccounts:shop/a/token"},
		audittest.Request{User: operator, Verb: "create", Object: "pods:shop/a/exec"},
		audittest.Request{User: operator, Verb: "update", Object: "configmaps:ops/a", Body: `{"metadata":{"annotations":{"control-plane.alpha.kubernetes.io/leader":"a"}}}`},
	).Text() + strings.Replace(sample()[0], "ResponseComplete", "RequestReceived", 1)
	for keep, want := range map[bool][2]int{false: {0, 5}, true: {120, 0}} {
		var writes, pulses int
		d := NewDecoder(func(e *Event) {
			if e.Verb == "" {
				pulses++
			} else if e.Heartbeat {
				writes++
			}
		})
		d.KeepHeartbeats = keep
		if d.Decode(log, 1); [2]int{writes, pulses} != want || d.Events != 141 {
			t.Errorf("keep %v: %d heartbeats and %d pulses of %d events", keep, writes, pulses, d.Events)
		}
	}
}

func TestNoSecretIsEncoded(t *testing.T) {
	const secret = "hunter2x"
	object := func(kind, members string) string {
		return audittest.Object(kind, 1, strings.ReplaceAll(members, "$", secret))
	}
	refused := func(object string, code int, message string) audittest.Request {
		return audittest.Request{Verb: "patch", Object: object, Code: code, Message: strings.ReplaceAll(message, "$", secret)}
	}
	for _, c := range []struct {
		request audittest.Request
		keeps   string
	}{
		{audittest.Request{Verb: "update", Object: "secrets:a/b", Reply: object("Secret", `"data":{"k":"$"}`)}, "data.k"},
		{audittest.Request{Verb: "create", Object: "secrets:a/b", Body: object("Secret", `"stringData":{"k":"$"}`)}, "stringData.k"},
		{audittest.Request{Verb: "patch", Object: "secrets:a/b", Body: `[{"op":"add","path":"/data/k","value":"` + secret + `"}]`}, "data.k"},
		{audittest.Request{Verb: "update", Object: "configmaps:a/b", Reply: object("ConfigMap", `"data":{"k":"$"}`)}, "data.k"},
		{audittest.Request{Verb: "update", Object: "apps/deployments:a/b", Reply: object("Deployment", `"spec":{"containers":[{"name":"a","env":[{"name":"X","value":"$"}]}]}`)}, "value"},
		{audittest.Request{Verb: "patch", Object: "apps/deployments:a/b", Body: `[{"op":"add","path":"/spec/containers/0/env/0","value":{"value":"` + secret + `"}}]`}, "env[0]"},
		{audittest.Request{Verb: "patch", Object: "services:a/b", Body: `{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"` + secret + `"}}}`}, "last-applied"},
		{audittest.Request{Verb: "update", Object: "example.com/dbs:a/b", Reply: object("DB", `"spec":{"password":"$","url":"db://u:$@h"}`)}, "db://u:"},
		{audittest.Request{Verb: "update", Object: "example.com/copies:a/b", Reply: object("Copy", `"spec":{"kind":"Secret","data":{"k":"$"}}`)}, "data.k"},
		{refused("secrets:a/b", 422, `Secret "b" is invalid: data: Invalid value: "$": too short`), "too short"},
		{refused("secrets:a/b", 403, `admission webhook "w" denied the request: $ is weak`), `"w" denied`},
		{refused("secrets:a/b", 400, `cannot decode {"k":"$"}`), "secrets"},
		{refused("batch/jobs:a/b", 422, `spec.template: Invalid value: core.Pod{Env:[]core.EnvVar{{Name:"X", Value:"$"}}}: field is immutable`), "field is immutable"},
		{refused("pods:a/b", 422, "spec: Forbidden: pod updates may not change fields\n- Value: \"$\""), "may not change"},
		{refused("pods:a/b", 422, `spec.containers[0].env[0].name: Invalid value: "$": bad`), "bad"},
	} {
		e := reduced(t, c.request)
		if encoded := string(e.Append(nil)) + fmt.Sprint(e.Body.Fields()); strings.Contains(encoded, secret) || !strings.Contains(encoded, c.keeps) {
			t.Errorf("%s gives %q, which should have %q and no secret", c.request.Line(), encoded, c.keeps)
		}
	}

	patch := quote(`{"webhook":"w","patch":[{"op":"add","path":"/spec/a~1b/0","value":"` + secret + `"},{"op":"add","path":"/x","value":null}]}`)
	line := audittest.Request{User: operator, Verb: "update", Object: "pods:a/b", Webhook: "w"}.Line()
	writes, _ := read(t, strings.Replace(line, `"annotations":{`, `"annotations":{"patch.webhook.admission.k8s.io/round_0_index_0":`+patch+",", 1))
	if e := writes[0]; fmt.Sprint(e.Webhooks, e.WebhookPaths) != "[w] [spec.a/b[0]]" || strings.Contains(string(e.Append(nil)), secret) {
		t.Errorf("got %+v", e)
	}
}

func TestABodyIsThePartThatWasWritten(t *testing.T) {
	whole := audittest.Object("K", 2, `"spec":{"replicas":3,"paused":null},"status":{"ready":1}`)
	for _, c := range []struct {
		request audittest.Request
		want    string
	}{
		{audittest.Request{Verb: "update", Object: "apps/deployments:a/b", Reply: whole}, "spec.replicas=3 spec.paused="},
		{audittest.Request{Verb: "update", Object: "apps/deployments:a/b/status", Body: whole}, "status.ready=1"},
		{audittest.Request{Verb: "update", Object: "example.com/queues:a/b", Reply: whole}, "spec.replicas=3 spec.paused= status.ready=1"},
		{audittest.Request{Verb: "update", Object: "apps/deployments:a/b/scale", Reply: audittest.Object("Scale", 2, `"spec":{}`)}, "partial spec.replicas=0"},
		{audittest.Request{Verb: "patch", Object: "apps/deployments:a/b", Body: `{"spec":{"replicas":3}}`}, "partial spec.replicas=3"},
		{audittest.Request{Verb: "patch", Object: "apps/deployments:a/b", Body: `[{"op":"replace","path":"/spec/replicas","value":3}]`}, "partial spec.replicas=3"},
		{audittest.Request{Verb: "patch", Object: "apps/deployments:a/b", Query: "dryRun=All", Reply: whole}, ""},
	} {
		var got []string
		body := reduced(t, c.request).Body
		if body.Partial {
			got = append(got, "partial")
		}
		for _, field := range body.Fields() {
			got = append(got, field.Path+"="+field.Text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s %s: got %q, want %q", c.request.Verb, c.request.Object, got, c.want)
		}
	}
}

func TestAChangeBeyondTheLimitsOfABodyIsSeen(t *testing.T) {
	for _, wrap := range []string{`"spec":{%s}`, `"spec":{"one":{%s}}`} {
		body := func(last int) Body {
			var members []string
			for i := range 3000 {
				members = append(members, fmt.Sprintf(`"key%04d":%d`, i, i))
			}
			members = append(members, fmt.Sprintf(`"last":%d`, last))
			return reduced(t, audittest.Request{Verb: "update", Object: "example.com/queues:a/b", Reply: audittest.Object("Queue", 1, fmt.Sprintf(wrap, strings.Join(members, ",")))}).Body
		}
		if a, b := body(1), body(2); a == b || a != body(1) || len(a.Encoded) > maxBodyBytes+100 || !strings.Contains(fmt.Sprint(a.Fields()), OtherFields) {
			t.Errorf("%s: %d bytes", wrap, len(a.Encoded))
		}
	}
}

func TestTheReplyNamesAGeneratedObjectAndItsOwner(t *testing.T) {
	e := reduced(t, audittest.Request{Verb: "create", Object: "pods:shop/", Reply: `{"kind":"Pod","metadata":{"name":"web-x2lqp","generateName":"web-","ownerReferences":[{"apiVersion":"v1","kind":"Node","name":"n"},` +
		`{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","controller":true}]}}`})
	if e.Object.String() != "Pod shop/web-x2lqp" || e.GenerateName != "web-" || e.Owner != (model.Object{Group: "apps", Kind: "ReplicaSet", Name: "web"}) {
		t.Errorf("got %+v", e)
	}
}

func TestAReusedAuditIDDoesNotHideRequests(t *testing.T) {
	line := sample()[0]
	writes, _ := read(t, strings.Join([]string{line, line, strings.ReplaceAll(line, "T08:59:59.998", "T09:00:00.998")}, "\n"))
	if ids := slices.Compact([]uint64{writes[0].ID, writes[1].ID, writes[2].ID}); len(ids) != 2 {
		t.Errorf("got %v", ids)
	}
}

func TestTheEncodingIsStable(t *testing.T) {
	const stored = "\x01\x05\x01\x06update\x09\x01u\x00\x01m\x00\x00\x00\x00\x00\x00\x04pods\x01n\x01a\x00\x00\x00\x00\x00\x00\x00\xc8\x01\x03\x04\x01\x01w\x00\x00\x01\x00\x00"
	e := Event{
		Time: 5, Signs: SignFinished, Verb: Update, ID: 9, User: "u", Manager: "m", Object: model.Object{Resource: "pods", Namespace: "n", Name: "a"},
		Code: 200, SentVersion: 3, Version: 4, Webhooks: []string{"w"}, Body: Body{Logged: true},
	}
	if got := string(e.Append(nil)); got != stored {
		t.Errorf("got %q", got)
	}
	for line, want := range map[string]error{stored[:20]: ErrNotEncoded, "a line": ErrNotEncoded, "\x02": model.ErrNewerFormat} {
		if err := e.Parse(line); !errors.Is(err, want) {
			t.Errorf("%q: got %v", line, err)
		}
	}
}
