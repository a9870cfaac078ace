// Package audit reads the audit log of the Kubernetes API server. It finds the
// events in whatever a platform or a shipper has wrapped them, and reduces each
// to what detection needs, so that no body is ever stored.
package audit

import (
	"github.com/loopwatch/loopwatch/internal/model"
)

// sourceName stands for the audit log where an operator's name would. It is
// the events' API group, which no workload is likely to be called.
const sourceName = "audit.k8s.io"

// Layout is what reports call an audit event, where they give the layout of a line.
const Layout = "audit"

// Source is the source of a cluster's reduced events. Its records are encoded
// events, and all of them go to one partition.
func Source(cluster string) model.Source {
	return model.Source{Cluster: cluster, Workload: sourceName}
}

// IsSource reports whether s is some cluster's Source.
func IsSource(s model.Source) bool { return s == Source(s.Cluster) }

// Verb is what a request asked for.
type Verb string

// The verbs that write.
const (
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
)

// Event is a finished write, reduced. One with no Verb is a pulse: it stands
// for events that were dropped, and shows that the log goes on. Its strings are
// printable and bounded, but share memory with the input.
type Event struct {
	// Time is when the request finished, in Unix nanoseconds.
	Time int64
	// ID is equal for copies of one event.
	ID    uint64
	Signs Signs

	Verb Verb
	// User is the caller's user name, Pod the pod that its token is bound to, and Manager its field manager.
	User, Pod, Manager string
	// Object has no name where the server was to generate one, or refused to read the body.
	Object      model.Object
	Subresource string
	DryRun      bool
	// ByHand is set where a person's account used a tool such as kubectl.
	ByHand bool

	// Code is the HTTP status. Reason and Message are set for a refusal, the latter masked.
	Code            int
	Reason, Message string
	// SentVersion stands for the resource version that an update was based on,
	// and Version for the one in the reply. Each is 0 if unknown.
	SentVersion, Version uint32
	// Webhooks are the admission webhooks that changed the request, and WebhookPaths the fields that they set.
	Webhooks, WebhookPaths []string

	// The rest is known only where the policy logs bodies.

	// GenerateName is the prefix of a generated name.
	GenerateName string
	// Owner is the object's controller, or else its first owner.
	Owner model.Object
	Body  Body
	// PatchPaths are some of the fields that a small patch set.
	PatchPaths []string

	// Cluster, Line and Heartbeat are not encoded.

	// Cluster is the name that the envelope gives, if any.
	Cluster string
	// Line is where the event starts in its input, from 1.
	Line int
	// Heartbeat marks a write that is no evidence of a fault, such as a Lease's
	// renewal. A Decoder drops these unless it is told to keep them.
	Heartbeat bool
}

// Succeeded reports whether the server accepted the request.
func (e *Event) Succeeded() bool { return e.Code >= 200 && e.Code < 300 }

// Signs are kinds of event that a complete audit log has now and then. If one is never
// seen, a policy or a forwarder is dropping events.
type Signs uint8

// The signs.
const (
	// SignFinished is a request in its last stage.
	SignFinished Signs = 1 << iota
	// SignWrite is a write that is no heartbeat.
	SignWrite
	// SignRefusal is an answer of 404, 409, 422 or 429.
	SignRefusal
	// SignOpenShift is a write by one of OpenShift's service accounts.
	SignOpenShift
	// SignOwnNamespace is such a write in the account's own namespace.
	SignOwnNamespace
	// SignBody is a write whose body was logged.
	SignBody
)
