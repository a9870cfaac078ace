package correlator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// class keeps apart the alerts that are told in different ways. An incident holds one class.
type class int

const (
	liveClass class = iota
	// pastClass is for alerts that were over before their lines arrived.
	pastClass
	adviceClass
)

// node is an alert while it is being grouped.
type node struct {
	*model.Alert
	class class
	// cause is the alert's rootCause, which an outline no longer shows.
	cause string
	// end is when the alert stops drawing others to it. Zero means never.
	end time.Time
	// incident is set beforehand if the alert already belongs to one. Grouping sets the others.
	incident string

	// operator is the alert's, with an alias replaced by its workload. Actors also holds the object's writers.
	operator string
	actors   []string
	// rivals are set only if the alert is firing.
	rivals []model.Rival
	// silencedBy lists the silences that cover the alert.
	silencedBy []string
	// superseded marks an alert that led its fault until an arrival took the lead.
	superseded bool

	// linkedTo leads to the root of the node's fault. The root's faultIncident is the incident that the fault already has.
	linkedTo      *node
	faultIncident string
}

func (n *node) root() *node {
	for n.linkedTo != nil {
		if next := n.linkedTo.linkedTo; next != nil {
			n.linkedTo = next
		}
		n = n.linkedTo
	}
	return n
}

// link makes one fault of two, unless they belong to different incidents: what has been told is never merged.
func (n *node) link(other *node) {
	a, b := n.root(), other.root()
	if a == b || a.faultIncident != "" && b.faultIncident != "" && a.faultIncident != b.faultIncident {
		return
	}
	a.linkedTo, b.faultIncident = b, cmp.Or(a.faultIncident, b.faultIncident)
}

// concurrent reports whether two alerts are of one class, and overlap in time.
func (n *node) concurrent(other *node) bool {
	return n != other && n.class == other.class && reaches(n.end, other.StartedAt) && reaches(other.end, n.StartedAt)
}

// reaches reports whether something with the given end, or none, is still going on at a time.
func reaches(end, at time.Time) bool { return end.IsZero() || !end.Before(at) }

// linkFaults links the alerts that describe the same trouble, and finds their
// rivals. The surest links come first, because they decide the incident of an
// alert that touches two.
func linkFaults(nodes []*node, operators []string) {
	slices.SortFunc(nodes, func(a, b *node) int { return byFiring(a.Alert, b.Alert) })
	resolveActors(nodes, operators)
	// byActor has each alert under its cluster and each of its actors, and those of the audit log also under no actor.
	var index, byActor objectIndex[*node]
	for _, n := range nodes {
		n.faultIncident = n.incident
		subject := subjectOf(n.Alert, n.operator)
		index.add(n.Cluster, subject, n)
		for _, actor := range n.actors {
			byActor.add(n.Cluster+"\x00"+actor, subject, n)
		}
		if fromAuditLog(n.Alert) {
			byActor.add(n.Cluster, subject, n)
		}
	}
	for _, n := range nodes {
		n.linkSameObject(n.candidates(&index, &byActor))
	}
	for _, n := range nodes {
		for _, relative := range slices.Concat(n.Targets, n.Owners) {
			n.linkRelative(&index, locate(n.Alert, relative))
		}
	}
	linkRivals(nodes)
	for _, n := range nodes {
		n.linkParentByName(&index)
	}
	linkNameless(nodes)
}

// candidates returns the alerts on the node's object that may be related to it, so
// that thousands of operators with an object of one name are not compared in pairs.
func (n *node) candidates(index, byActor *objectIndex[*node]) []*node {
	subject := subjectOf(n.Alert, n.operator)
	if fromAuditLog(n.Alert) {
		return slices.Collect(index.named(n.Cluster, subject))
	}
	found := slices.Collect(byActor.named(n.Cluster, subject))
	for _, actor := range n.actors {
		found = slices.AppendSeq(found, byActor.named(n.Cluster+"\x00"+actor, subject))
	}
	return found
}

// linkSameObject links the alerts on one object. Two operators that each have
// trouble of their own with an object stay apart.
func (n *node) linkSameObject(candidates []*node) {
	subject := subjectOf(n.Alert, n.operator)
	for _, other := range candidates {
		related := n.sharesActor(other) || fromAuditLog(n.Alert) || fromAuditLog(other.Alert)
		if !related || !n.concurrent(other) {
			continue
		}
		// An alert that knows less makes the link, and to one object only, so that it cannot tie two kinds together.
		if theirs := subjectOf(other.Alert, other.operator); subject.MayBe(theirs) && knownParts(theirs) >= knownParts(n.Object) {
			n.link(other)
			subject = merged(subject, theirs)
		}
	}
}

// knownParts counts which of an object's kind and namespace are known.
func knownParts(o model.Object) (parts int) {
	for _, part := range []string{cmp.Or(o.Kind, o.Resource), o.Namespace} {
		if part != "" {
			parts++
		}
	}
	return parts
}

// linkRelative links an alert to those on a child that it writes, or on its object's owner.
func (n *node) linkRelative(index *objectIndex[*node], relative model.Object) {
	for other := range index.named(n.Cluster, relative) {
		if n.concurrent(other) && relative.MayBe(other.Object) {
			n.link(other)
			relative = merged(relative, other.Object)
		}
	}
}

// linkParentByName links an alert to one on an object of another kind whose name
// its own object's extends, if the same actor or Kubernetes itself writes the child.
func (n *node) linkParentByName(index *objectIndex[*node]) {
	if n.Object.Name == "" {
		return
	}
	names, kubernetes := namesWithin(n.Object.Name), byKubernetes(n.Alert)
	// One operator often reconciles two kinds of one name that are no parent and
	// child, so an equal name counts only where the object is seen to be written.
	if fromAuditLog(n.Alert) || kubernetes {
		names = slices.Insert(names, 0, n.Object.Name)
	}
	for _, name := range names {
		for parent := range index.named(n.Cluster, model.Object{Namespace: n.Object.Namespace, Name: name}) {
			if !n.concurrent(parent) || n.Object.MayShareKind(parent.Object) {
				continue
			}
			// Kubernetes only ever adds a suffix, whereas operators also add prefixes.
			if n.sharesActor(parent) || kubernetes && strings.HasPrefix(n.Object.Name, name) {
				n.link(parent)
				return
			}
		}
	}
}
