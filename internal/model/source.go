package model

import (
	"cmp"
	"strings"
)

// UnknownOperator names the sender of lines that carry no identity.
const UnknownOperator = "unknown"

// Source says where lines came from. Any part may be unknown.
type Source struct {
	Cluster   string
	Namespace string
	// Workload is set only where the sender names it. Otherwise it follows from Pod.
	Workload    string
	Pod         string
	Container   string
	ContainerID string
	// Image is the container's image, with its tag.
	Image string
}

// Operator is the name under which the source's lines are judged:
// cluster/namespace/workload, less the parts that are unknown.
func (s Source) Operator() string {
	name := cmp.Or(s.Workload, WorkloadOf(s.Pod), s.Container, UnknownOperator)
	if s.Namespace != "" {
		name = s.Namespace + "/" + name
	}
	if s.Cluster != "" {
		name = s.Cluster + "/" + name
	}
	return name
}

// TrimCluster returns an operator's name without its cluster: namespace/workload.
func TrimCluster(cluster, operator string) string {
	if rest, found := strings.CutPrefix(operator, cluster); found && cluster != "" && strings.HasPrefix(rest, "/") {
		return rest[1:]
	}
	return operator
}

// OperatorInCluster returns an alert's operator with its cluster in front, where that is
// known. An alert from the audit log has the cluster only in its own field.
func OperatorInCluster(a *Alert) string {
	if a.Cluster == "" {
		return a.Operator
	}
	return a.Cluster + "/" + TrimCluster(a.Cluster, a.Operator)
}

// Clone returns a copy that shares no memory with s.
func (s Source) Clone() Source {
	c := strings.Clone
	return Source{c(s.Cluster), c(s.Namespace), c(s.Workload), c(s.Pod), c(s.Container), c(s.ContainerID), c(s.Image)}
}

// WorkloadOf strips from a pod's name what its controller generated: a
// Deployment's hash and suffix, a DaemonSet's suffix or a StatefulSet's ordinal.
func WorkloadOf(pod string) string {
	head, tail := cutLastPart(pod)
	switch {
	case head == "":
		return pod
	case len(tail) == 5 && generated(tail):
		if name, hash := cutLastPart(head); name != "" && len(hash) >= 6 && len(hash) <= 10 && generated(hash) {
			return name
		}
		return head
	case len(pod) == 63 && len(tail) > 5 && len(tail) <= 15 && generated(tail):
		// A long name is cut to 58 characters before its suffix is added, which joins hash and suffix.
		return head
	case tail != "" && len(tail) <= 3 && strings.Trim(tail, "0123456789") == "":
		return head
	case len(pod) == 63 && generated(pod[58:]):
		return strings.TrimRight(pod[:58], "-")
	}
	return pod
}

func cutLastPart(name string) (head, tail string) {
	at := strings.LastIndexByte(name, '-')
	return name[:max(at, 0)], name[at+1:]
}

// generated reports whether s keeps to the alphabet of generated names, which has no vowels.
func generated(s string) bool {
	return strings.Trim(s, "bcdfghjklmnpqrstvwxz0123456789") == ""
}

// SourceFromPath reads the identity that the kubelet puts in a log file's path,
// which shippers also use as a tag:
//
//	…containers/<pod>_<namespace>_<container>-<id>.log (or with dots for slashes)
//	…pods/<namespace>_<pod>_<uid>/<container>/<n>.log
func SourceFromPath(path string) (Source, bool) {
	if parts := strings.Split(path, "/"); len(parts) >= 3 {
		if ids := strings.Split(parts[len(parts)-3], "_"); len(ids) == 3 && len(ids[2]) >= 32 {
			return Source{Namespace: ids[0], Pod: ids[1], Container: parts[len(parts)-2]}, true
		}
	}
	name := path[strings.LastIndexByte(path, '/')+1:]
	if _, after, ok := strings.Cut(name, "containers."); ok {
		name = after
	}
	ids := strings.Split(strings.TrimSuffix(name, ".log"), "_")
	if len(ids) != 3 {
		return Source{}, false
	}
	container, id := cutLastPart(ids[2])
	if container == "" || len(id) != 64 {
		return Source{}, false
	}
	return Source{Pod: ids[0], Namespace: ids[1], Container: container, ContainerID: id}, true
}
