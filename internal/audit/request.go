package audit

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// rawEvent is the members of an object that may be an event, as they are written.
type rawEvent struct {
	id, apiVersion, stage, verb, uri, user, agent, ref, status string
	request, response, annotations                             string
	received, finished, timestamp                              string
	// payload, resource and labels are those of a Cloud Logging entry.
	payload, resource, labels, insertID string
	// logGroup, resourceID and cluster are where EKS, AKS and shippers name the cluster.
	logGroup, resourceID, cluster string
}

// set takes note of a member. The capitalised keys are the columns of Azure's tables.
func (r *rawEvent) set(key, value string) {
	switch key {
	case "auditID", "AuditId":
		r.id = value
	case "apiVersion":
		r.apiVersion = value
	case "stage", "Stage":
		r.stage = value
	case "verb", "Verb":
		r.verb = value
	case "requestURI", "RequestUri":
		r.uri = value
	case "user", "User":
		r.user = value
	case "userAgent", "UserAgent":
		r.agent = value
	case "objectRef", "ObjectRef":
		r.ref = value
	case "responseStatus", "ResponseStatus":
		r.status = value
	case "requestObject", "RequestObject":
		r.request = value
	case "responseObject", "ResponseObject":
		r.response = value
	case "annotations", "Annotations":
		r.annotations = value
	case "requestReceivedTimestamp", "RequestReceivedTime":
		r.received = value
	case "stageTimestamp", "StageReceivedTime":
		r.finished = value
	case "timestamp", "TimeGenerated":
		r.timestamp = value
	case "protoPayload":
		r.payload = value
	case "resource":
		r.resource = value
	case "labels":
		r.labels = value
	case "insertId":
		r.insertID = value
	case "logGroup", "logGroupName", "@log":
		r.logGroup = value
	case "resourceId", "ResourceId", "_ResourceId":
		r.resourceID = value
	case "cluster", "cluster_name":
		r.cluster = value
	}
}

// begun reports whether a member has been seen that an envelope would not have.
func (r *rawEvent) begun() bool { return r.id != "" || r.verb != "" || r.payload != "" }

// isEvent reports whether a whole object is an event. The API server's own log has lines with an auditID too.
func (r *rawEvent) isEvent() bool {
	if r.payload != "" {
		return stringOf(member(r.payload, "serviceName")) == "k8s.io"
	}
	return r.id != "" && (r.stage != "" || (r.uri != "" && r.user != ""))
}

// resemblesEvent is isEvent for an object that breaks off.
func (r *rawEvent) resemblesEvent() bool {
	if strings.Contains(r.payload, "google.cloud.audit") {
		return true
	}
	return r.id != "" && (r.stage != "" || r.uri != "" || strings.HasPrefix(r.apiVersion, `"audit.k8s.io/`))
}

// clusterName returns the cluster that the object names, or "".
func (r *rawEvent) clusterName() string {
	if r.cluster != "" {
		return stringOf(r.cluster)
	}
	if r.payload != "" {
		return stringOf(member(r.resource, "labels", "cluster_name"))
	}
	if _, rest, ok := strings.Cut(stringOf(r.logGroup), "/aws/eks/"); ok {
		return strings.TrimSuffix(rest, "/cluster")
	}
	// Azure writes an id in either case, and takes both for the same.
	_, name, _ := strings.Cut(strings.ToLower(stringOf(r.resourceID)), "/managedclusters/")
	return name
}

// request is one event in the terms that all its formats share. Nothing in it is masked or bounded yet.
type request struct {
	id                 string
	received, finished time.Time
	// done is unset for the stages before the last.
	done             bool
	verb             Verb
	user, pod, agent string
	uri              string
	object           model.Object
	subresource      string
	sentVersion      string
	dryRun           bool
	code             int
	reason, message  string
	// annotations, body and reply are JSON, or "".
	annotations, body, reply string
}

// writes reports whether the request is a write that has finished.
func (r *request) writes() bool {
	switch r.verb {
	case Create, Update, Patch, Delete, DeleteCollection:
		return r.done
	}
	return false
}

func (d *Decoder) decodeEvent(raw *rawEvent) {
	var r request
	if raw.payload != "" {
		r.fromLogEntry(raw)
	} else {
		r.fromEvent(raw)
	}
	d.reduce(&r)
}

// fromEvent reads an audit.k8s.io Event. Of one that writes nothing, it reads only the time and outcome.
func (r *request) fromEvent(raw *rawEvent) {
	r.id, r.verb = stringOf(raw.id), Verb(stringOf(raw.verb))
	r.done = isLastStage(stringOf(raw.stage))
	r.finished = timeOf(cmp.Or(raw.finished, raw.received, raw.timestamp))
	for key, value := range members(raw.status) {
		switch key {
		case "code":
			r.code, _ = strconv.Atoi(strings.TrimSuffix(unwrapped(value), ".0")) // 0 stands for unknown
		case "reason":
			r.reason = stringOf(value)
		case "message":
			r.message = stringOf(value)
		}
	}
	if !r.writes() {
		return
	}
	r.received = timeOf(raw.received)
	r.uri, r.agent = stringOf(raw.uri), stringOf(raw.agent)
	r.annotations = raw.annotations
	r.body = bodyOf(raw.request)
	r.reply = bodyOf(raw.response)
	for key, value := range members(raw.user) {
		switch key {
		case "username":
			r.user = stringOf(value)
		case "extra":
			r.pod = gjson.Get(member(value, "authentication.kubernetes.io/pod-name"), "0").Str
		}
	}
	r.readRef(raw.ref)
	if r.object.Resource == "" {
		r.readURI()
	}
}

func (r *request) readRef(ref string) {
	for key, value := range members(ref) {
		switch key {
		case "resource":
			r.object.Resource = stringOf(value)
		case "apiGroup":
			r.object.Group = stringOf(value)
		case "namespace":
			r.object.Namespace = stringOf(value)
		case "name":
			r.object.Name = stringOf(value)
		case "subresource":
			r.subresource = stringOf(value)
		case "resourceVersion":
			r.sentVersion = stringOf(value)
		}
	}
}

// readURI takes the object from the request's path, for formats that have no objectRef.
func (r *request) readURI() {
	path, _, _ := strings.Cut(r.uri, "?")
	if rest, ok := strings.CutPrefix(path, "/api/"); ok {
		r.readPath("core/" + rest)
	} else if rest, ok := strings.CutPrefix(path, "/apis/"); ok {
		r.readPath(rest)
	}
}

// readPath reads group/version[/namespaces/NAMESPACE]/resource[/name[/subresource]], with "core" for the core group.
func (r *request) readPath(path string) {
	parts := strings.SplitN(path, "/", 8)
	if len(parts) < 3 {
		return
	}
	if parts[0] != "core" {
		r.object.Group = parts[0]
	}
	parts = parts[2:]
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		r.object.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.object.Resource = parts[0]
	r.object.Name = parts[1]
	r.subresource = parts[2]
}

// isLastStage reports whether a request ends with the stage. The oldest events have none.
func isLastStage(stage string) bool {
	return stage == "ResponseComplete" || stage == "Panic" || stage == ""
}

// bodyOf returns an object or a JSON Patch, and "" for what stands in for a missing body.
func bodyOf(raw string) string {
	raw = unwrapped(raw)
	if strings.HasPrefix(raw, "{") || strings.HasPrefix(raw, "[") {
		return raw
	}
	return ""
}

// timeLayouts are the spellings of a time: the API server's own, and those of the tools that export its log.
var timeLayouts = [...]string{
	time.RFC3339Nano,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05 UTC",
	time.DateTime,
	"1/2/2006, 3:04:05 PM", // Azure's portal
}

// timeOf reads a JSON string as a time, and returns zero if it is none. A time
// without a zone is in UTC, as the API server wrote it.
func timeOf(raw string) time.Time {
	value := stringOf(raw)
	if value == "" {
		return time.Time{}
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, value); err == nil {
			return at
		}
	}
	return time.Time{}
}
