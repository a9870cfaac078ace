package audit

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxNameBytes is the longest name that Kubernetes gives anything, with room for a service account's prefix.
	maxNameBytes = 340
	// maxWebhooks bounds the webhooks, and again their fields, that are kept of one write.
	maxWebhooks = 4
	// pulseInterval is how much of the log one pulse stands for.
	pulseInterval = 5 * time.Second
)

// pulse is the time of the latest event that was passed on, and the signs of all so far.
// A dropped event is passed on as a pulse if it has a new sign, or comes pulseInterval later.
type pulse struct {
	at    int64
	signs Signs
}

// isValid reports whether a request has what every whole event has.
func (r *request) isValid() bool {
	// Only times that fit in 64 bits of nanoseconds can be stored.
	if seconds := r.finished.Unix(); seconds <= 0 || seconds > 1<<33 {
		return false
	}
	// A write has a user, unless it failed to authenticate.
	if r.writes() && r.user == "" && r.code != http.StatusUnauthorized {
		return false
	}
	return r.verb != ""
}

// reduce passes on a write, or else a pulse if one is due.
func (d *Decoder) reduce(r *request) {
	if !r.isValid() {
		d.Broken++
		return
	}
	d.Events++
	e := &d.event
	*e = Event{Time: r.finished.UnixNano(), Line: d.line, Cluster: clean(d.cluster)}
	isWrite := r.writes() && r.object.Resource != "" && r.user != ""
	heartbeat := isWrite && isHeartbeat(r)
	e.Signs = signsOf(r, isWrite, heartbeat)
	switch {
	case isWrite && (!heartbeat || d.KeepHeartbeats):
		e.Heartbeat = heartbeat
		d.describe(e, r)
	case d.KeepHeartbeats:
		return
	case e.Signs&^d.pulse.signs == 0 && time.Duration(e.Time-d.pulse.at).Abs() < pulseInterval:
		return
	}
	d.pulse = pulse{at: e.Time, signs: d.pulse.signs | e.Signs}
	d.emit(e)
}

func signsOf(r *request, isWrite, heartbeat bool) (signs Signs) {
	show := func(sign Signs, shown bool) {
		if shown {
			signs |= sign
		}
	}
	namespace, _, _ := ServiceAccount(r.user)
	byOpenShift := isWrite && strings.HasPrefix(namespace, "openshift-")
	show(SignFinished, r.done)
	show(SignWrite, isWrite && !heartbeat)
	show(SignRefusal, slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity, http.StatusTooManyRequests}, r.code))
	show(SignOpenShift, byOpenShift)
	show(SignOwnNamespace, byOpenShift && namespace == r.object.Namespace)
	show(SignBody, isWrite && !heartbeat && r.body != "")
	return signs
}

// isHeartbeat recognises the writes that a healthy cluster repeats for ever, and those that store nothing.
func isHeartbeat(r *request) bool {
	switch r.subresource {
	case "token", "exec", "attach", "portforward", "proxy":
		return true
	}
	switch r.object.Group {
	case "authentication.k8s.io", "authorization.k8s.io", "events.k8s.io", "coordination.k8s.io":
		return true
	case "apiserver.openshift.io":
		return r.object.Resource == "apirequestcounts"
	case "authorization.openshift.io", "security.openshift.io":
		return strings.HasSuffix(r.object.Resource, "reviews")
	case "":
		return r.object.Resource == "events" || isLeaderLock(r)
	}
	return false
}

// isLeaderLock recognises the older kind of leader election, where the client or the body says so.
func isLeaderLock(r *request) bool {
	if r.object.Resource != "configmaps" && r.object.Resource != "endpoints" {
		return false
	}
	return strings.HasSuffix(r.agent, "/leader-election") || strings.Contains(r.body, `"control-plane.alpha.kubernetes.io/leader"`)
}

// describe fills in an event from a write.
func (d *Decoder) describe(e *Event, r *request) {
	_, query, _ := strings.Cut(r.uri, "?")
	program, _, _ := strings.Cut(r.agent, "/")
	e.ID, e.Verb, e.Code = idOf(r), r.verb, r.code
	e.User = clean(r.user)
	e.Pod = clean(r.pod)
	e.Manager = clean(cmp.Or(parameter(query, "fieldManager"), program))
	e.ByHand = isByHand(r.user, program)
	e.Object = model.Object{Group: clean(r.object.Group), Resource: clean(r.object.Resource), Namespace: clean(r.object.Namespace), Name: clean(r.object.Name)}
	if e.Object.Resource == "namespaces" {
		e.Object.Namespace = "" // the server gives a Namespace as its own
	}
	e.Subresource = clean(r.subresource)
	// A delete has its options in the body.
	dryDelete := r.verb == Delete && strings.Contains(member(r.body, "dryRun"), "All")
	e.DryRun = r.dryRun || dryDelete || parameter(query, "dryRun") != ""
	if r.verb == Update {
		e.SentVersion = versionOf(r.sentVersion)
	}
	if e.Code >= http.StatusBadRequest {
		e.Reason, e.Message = clean(reasonOf(r)), d.refusal(r)
	}
	if !e.Heartbeat {
		readWebhooks(e, r.annotations)
		d.bodies.read(e, r)
	}
}

// idOf tells a request from others. A client may choose its audit id, and so
// reuse one, which is why the time counts too. That is rounded, since an
// aggregated API server logs the request again some milliseconds later.
func idOf(r *request) uint64 {
	const rounding = 100 * time.Millisecond
	rounded := cmp.Or(r.received, r.finished).UnixNano() / int64(rounding)
	return (xxhash.Sum64String(r.id) ^ xxhash.Sum64String(r.uri)) + uint64(rounded)
}

// versionOf returns a hash of a resource version, or 0 for none. Versions may only be compared for equality, so a hash is enough.
func versionOf(version string) uint32 {
	if version == "" {
		return 0
	}
	return max(uint32(xxhash.Sum64String(version)), 1)
}

func parameter(query, name string) string {
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			value, _ = url.QueryUnescape(value) // the server has refused one that is malformed
			return value
		}
	}
	return ""
}

// readWebhooks reads the annotations of mutating admission. Of a webhook's patch it keeps no value.
func readWebhooks(e *Event, annotations string) {
	if !strings.Contains(annotations, ".webhook.admission.k8s.io") {
		return
	}
	add := func(list *[]string, name string) {
		name = clean(name)
		if name != "" && len(*list) < maxWebhooks && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	for key, value := range members(annotations) {
		switch {
		case strings.HasPrefix(key, "mutation.webhook.") && member(value, "mutated") == "true":
			add(&e.Webhooks, stringOf(member(value, "webhook")))
		case strings.HasPrefix(key, "patch.webhook."):
			for _, operation := range gjson.Parse(member(value, "patch")).Array() {
				// A webhook that decodes and encodes the object adds nulls, which change nothing.
				if member(operation.Raw, "value") != "null" {
					add(&e.WebhookPaths, pathOfPointer(stringOf(member(operation.Raw, "path"))))
				}
			}
		}
	}
}

// pathOfPointer turns a JSON pointer into a dotted path.
func pathOfPointer(pointer string) string {
	var path strings.Builder
	for part := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		switch {
		case part == "-", part != "" && strings.Trim(part, "0123456789") == "": // the end of a list, or an index
			path.WriteString("[" + part + "]")
			continue
		case path.Len() > 0:
			path.WriteByte('.')
		}
		path.WriteString(strings.ReplaceAll(strings.ReplaceAll(part, "~1", "/"), "~0", "~"))
	}
	return path.String()
}

// clean makes a name printable and bounds it.
func clean(name string) string {
	for i := range len(name) {
		if name[i] < ' ' || name[i] > '~' {
			return text.Cut(text.Printable(text.Cut(name, maxNameBytes)), maxNameBytes)
		}
	}
	return text.Cut(name, maxNameBytes)
}
