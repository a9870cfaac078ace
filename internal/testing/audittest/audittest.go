// Package audittest writes the audit logs of imagined clusters, for tests and benchmarks.
package audittest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// Account returns the user name of a service account, given as namespace/name.
func Account(path string) string {
	return "system:serviceaccount:" + strings.Replace(path, "/", ":", 1)
}

// Request is one request to the API server.
type Request struct {
	// At is the time since logtest.Start.
	At time.Duration
	// Agent is the program, and defaults to "manager".
	User, Pod, Agent string
	Verb             string
	// Object is [GROUP/]RESOURCE:NAMESPACE/NAME[/SUBRESOURCE], such as apps/deployments:shop/web/scale. The name may be empty.
	Object string
	Query  string
	// Code defaults to 201 for a create, and else to 200.
	Code            int
	Reason, Message string
	// Sent is the resource version that an update is based on.
	Sent int
	// Body and Reply are JSON.
	Body, Reply string
	// Webhook is one that changed the request.
	Webhook string
}

// Log is requests in any order.
type Log []Request

// Repeat returns count rounds, a period apart. round returns the requests of one, with times from its start.
func Repeat(from, period time.Duration, count int, round func(i int) Log) (log Log) {
	for i := range count {
		for _, r := range round(i) {
			r.At += from + time.Duration(i)*period
			log = append(log, r)
		}
	}
	return log
}

// Every is Repeat for rounds that are all the same.
func Every(from, period time.Duration, count int, round ...Request) Log {
	return Repeat(from, period, count, func(int) Log { return round })
}

// Heartbeats returns the renewals of a Lease, every 10 s until the given time.
func Heartbeats(until time.Duration) Log {
	return Every(0, 10*time.Second, int(until/(10*time.Second))+1,
		Request{User: "system:apiserver", Verb: "update", Object: "coordination.k8s.io/leases:kube-system/apiserver"})
}

// Object returns an object as JSON, with a resource version and the given further members.
func Object(kind string, version int, members string) string {
	return fmt.Sprintf(`{"kind":%q,"metadata":{"resourceVersion":"%d"},%s}`, kind, version, members)
}

// WithoutBodies returns the log as a policy of level Metadata would have it.
func (l Log) WithoutBodies() Log {
	l = slices.Clone(l)
	for i := range l {
		l[i].Body, l[i].Reply = "", ""
	}
	return l
}

// Lines returns the events in the order of time.
func (l Log) Lines() (lines []string) {
	l = slices.Clone(l)
	slices.SortStableFunc(l, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	for _, r := range l {
		lines = append(lines, r.Line())
	}
	return lines
}

// Text returns the log as the API server's file has it.
func (l Log) Text() string { return strings.Join(l.Lines(), "\n") + "\n" }

// EventList returns lines as the API server's webhook posts them.
func EventList(lines []string) string {
	items := strings.ReplaceAll(strings.Join(lines, ","), `{"kind":"Event","apiVersion":"audit.k8s.io/v1",`, "{")
	return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + items + "]}"
}

type objectRef struct {
	Resource        string `json:"resource"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	APIGroup        string `json:"apiGroup,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Subresource     string `json:"subresource,omitempty"`
}

func (r Request) ref() (ref objectRef, uri string) {
	resource, path, _ := strings.Cut(r.Object, ":")
	parts := append(strings.Split(path, "/"), "", "")
	ref = objectRef{Resource: resource, Namespace: parts[0], Name: parts[1], Subresource: parts[2]}
	uri = "/api/v1"
	if group, resource, ok := strings.Cut(resource, "/"); ok {
		ref.APIGroup, ref.Resource, uri = group, resource, "/apis/"+group+"/v1"
	}
	if r.Sent != 0 {
		ref.ResourceVersion = strconv.Itoa(r.Sent)
	}
	if ref.Namespace != "" {
		uri += "/namespaces/" + ref.Namespace
	}
	uri = strings.TrimRight(strings.Join([]string{uri, ref.Resource, ref.Name, ref.Subresource}, "/"), "/")
	return ref, strings.TrimSuffix(uri+"?"+r.Query, "?")
}

// Line returns the request's event.
func (r Request) Line() string {
	ref, uri := r.ref()
	user := map[string]any{"username": r.User, "groups": []string{"system:authenticated"}}
	if r.Pod != "" {
		user["extra"] = map[string][]string{"authentication.kubernetes.io/pod-name": {r.Pod}}
	}
	if r.Code == 0 && r.Verb == "create" {
		r.Code = http.StatusCreated
	}
	status := map[string]any{"code": cmp.Or(r.Code, http.StatusOK)}
	if r.Code >= http.StatusBadRequest {
		status["reason"], status["message"] = r.Reason, r.Message
	}
	annotations := map[string]string{"authorization.k8s.io/decision": "allow"}
	if r.Webhook != "" {
		annotations["mutation.webhook.admission.k8s.io/round_0_index_0"] = fmt.Sprintf(`{"configuration":"c","webhook":%q,"mutated":true}`, r.Webhook)
	}
	level, bodies := "Metadata", ""
	if r.Body != "" {
		level, bodies = "Request", `"requestObject":`+r.Body+","
	}
	if r.Reply != "" {
		level, bodies = "RequestResponse", bodies+`"responseObject":`+r.Reply+","
	}
	const stamp = "2006-01-02T15:04:05.000000Z"
	at := logtest.Start().Add(r.At)
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":%q,"auditID":"%016x","stage":"ResponseComplete","requestURI":%s,"verb":%q,`+
		`"user":%s,"sourceIPs":["10.0.0.7"],"userAgent":"%s/v0.0.0 (linux/amd64) kubernetes/$Format","objectRef":%s,"responseStatus":%s,%s`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q,"annotations":%s}`,
		level, xxhash.Sum64String(fmt.Sprint(r.At, r.User, r.Verb, uri)), encode(uri), r.Verb,
		encode(user), cmp.Or(r.Agent, "manager"), encode(ref), encode(status), bodies,
		at.Add(-2*time.Millisecond).Format(stamp), at.Format(stamp), encode(annotations))
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // these are all plain values
	return string(encoded)
}
