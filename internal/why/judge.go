package why

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// The patterns of a whole object. Those of a field are in objdiff.
const (
	// Recreated is an object that is deleted and made again under its name.
	Recreated objdiff.Pattern = "recreated"
	// Replaced is a run of objects that are made and deleted under ever new names.
	Replaced objdiff.Pattern = "replaced"
	// GarbageCollected is either of those, where the garbage collector deletes because it cannot find the owner.
	GarbageCollected objdiff.Pattern = "garbage-collected"
	// Rewritten is an object that gets new versions in which no field differs.
	Rewritten objdiff.Pattern = "rewritten"
	// Unread is an object that keeps changing, but was not read whole.
	Unread objdiff.Pattern = "unread"
	// Heartbeat is an object that is meant to keep changing. It is a finding only when it is the one asked about.
	Heartbeat objdiff.Pattern = "heartbeat"
)

const (
	// minChanges is how often something must happen to count as repeating.
	minChanges = 3
	// minLoopChanges is how often something must repeat to be a loop even if it did not last.
	minLoopChanges = 20
	// minUsefulLife is the least time in which a pod or other short-lived object can have done some work.
	minUsefulLife = 2 * time.Second
	// minHeartbeatPeriod is less than the period of a leader's lock, which is the fastest heartbeat.
	minHeartbeatPeriod = 1500 * time.Millisecond
)

var (
	// progressPath finds the numbers by which a controller reports how far it has come.
	progressPath = regexp.MustCompile(`(?i)(replicas|ready|available|updated|scheduled|succeeded|completed|progress|percent(age)?|partition)$`)
	// heartbeatPath finds the fields that show that their writer is alive.
	heartbeatPath = regexp.MustCompile(`(?i)heartbeat|renewTime$|control-plane\.alpha\.kubernetes\.io/leader$`)
	// echoPath finds the fields that only echo the generation.
	echoPath = regexp.MustCompile(`(?i)^status\..*observedGeneration$`)
)

// verdict says whether a subject is at fault, and how.
type verdict struct {
	// pattern is empty if the subject is no cause. excuse then says why not, where there is more to say than that it changed little.
	pattern objdiff.Pattern
	excuse  string
	// fields are those that keep changing, the likeliest cause first. For a cause, those with an excuse are left out.
	fields []field
	// missingOwner says why the garbage collector cannot find the owner.
	missingOwner string
}

func (v verdict) isCause() bool { return v.pattern != "" }

type field struct {
	objdiff.Series
	pattern objdiff.Pattern
}

// The reasons for which changes are no fault.
const (
	excuseKubernetes = "written by Kubernetes itself"
	excuseHeartbeat  = "a heartbeat"
	excuseProgress   = "reports progress"
	excuseWork       = "short-lived work"
	excuseBrief      = "did not go on"
)

func judge(s *subject, watched window, isTarget bool) verdict {
	v, repeats := diagnose(s, watched)
	if v.excuse == excuseHeartbeat && isTarget {
		v.pattern = Heartbeat
	}
	if v.isCause() && repeats < minLoopChanges && !s.lasts(watched) {
		return verdict{excuse: excuseBrief}
	}
	return v
}

// lasts reports whether the changes were spread over the watch, and had not stopped at its end.
func (t timing) lasts(watched window) bool {
	return t.last.Sub(t.first) >= watched.length()/3 && !t.stopped(watched)
}

func (t timing) stopped(watched window) bool {
	return watched.end.Sub(t.last) > max(2*t.maxGap, watched.length()/4)
}

// diagnose returns a verdict as if the changes went on, and how often its pattern repeated.
func diagnose(s *subject, watched window) (v verdict, repeats int) {
	switch {
	case s.lifetimes != nil && isNormalTurnover(s):
		return verdict{excuse: excuseWork}, 0
	case s.lifetimes != nil:
		return verdict{pattern: Replaced}, s.creates
	case s.creates >= 2 && s.deletes >= 2:
		return verdict{pattern: Recreated}, s.creates
	case s.updates < minChanges:
		return verdict{}, 0
	case s.body != nil && s.body.compared >= minChanges:
		return diagnoseFields(s, watched)
	case byKubernetes(s.writers):
		return verdict{excuse: excuseKubernetes}, 0
	case s.updates >= 2*minChanges:
		return verdict{pattern: Unread}, s.updates
	}
	return verdict{}, 0
}

// isNormalTurnover reports whether a run of short-lived objects is a healthy one, as of a CronJob, a CI system or a rollout.
func isNormalTurnover(run *subject) bool {
	var ownerKind string
	if len(run.owners) > 0 {
		ownerKind = run.owners[0].Kind
	}
	switch {
	case ownerKind == "Job" || ownerKind == "CronJob":
		return true
	case ownerKind == "ReplicaSet" || ownerKind == "DaemonSet" || ownerKind == "StatefulSet" || ownerKind == "ReplicationController":
		// These pods are meant to stay, unless someone asked for something else meanwhile.
		return slices.ContainsFunc(run.ancestors, func(owner *subject) bool { return owner.specChanged })
	case run.medianLifetime() < minUsefulLife:
		return false
	}
	return ownerKind == "" || run.resource.Kind == "Pod" || run.resource.Kind == "Job"
}

func diagnoseFields(s *subject, watched window) (v verdict, repeats int) {
	var excused []field
	mirrored := 0
	for _, series := range s.body.history.Repeating(minChanges) {
		f := field{series, series.Pattern()}
		// A status that passes through a few phases is no loop.
		if echoPath.MatchString(f.Path) || f.pattern == objdiff.NewValue && objdiff.InStatus(f.Path) && f.Changes < 2*minChanges {
			continue
		}
		excuse := excuseField(s, f, watched)
		if excuse == "" {
			v.fields = append(v.fields, f)
			continue
		}
		v.excuse, excused = cmp.Or(v.excuse, excuse), append(excused, f)
		if excuse == excuseProgress {
			mirrored += f.Changes
		}
	}
	// A time that moves only when real progress is reported is as it should be.
	v.fields = slices.DeleteFunc(v.fields, func(f field) bool {
		return objdiff.InStatus(f.Path) && f.Changes <= mirrored && f.pattern != objdiff.Fight
	})
	slices.SortStableFunc(v.fields, func(a, b field) int { return rank(a, s.body.compared) - rank(b, s.body.compared) })

	switch {
	case len(v.fields) > 0:
		return verdict{pattern: v.fields[0].pattern, fields: v.fields}, v.fields[0].Changes
	case s.body.unchanged >= minChanges && 2*s.body.unchanged > s.body.compared:
		return verdict{pattern: Rewritten}, s.body.unchanged
	}
	return verdict{excuse: v.excuse, fields: excused}, 0
}

// excuseField says why a field that keeps changing is no cause, or returns "".
func excuseField(s *subject, f field, watched window) string {
	slow := watched.length()/time.Duration(f.Changes) >= minHeartbeatPeriod
	inStatus := objdiff.InStatus(f.Path)
	// What Kubernetes sets may be removed by another of the object's managers, who leaves no trace.
	mayBeContested := f.pattern == objdiff.Removed && !inStatus && !byKubernetes(s.body.managers)
	switch {
	case isHeartbeat(s.resource), slow && (heartbeatPath.MatchString(f.Path) || s.name == "cluster-autoscaler-status"):
		return excuseHeartbeat
	case byKubernetes(f.Managers()) && !mayBeContested:
		return excuseKubernetes
	case f.pattern == objdiff.Counter && progressPath.MatchString(f.Path):
		return excuseProgress
	case inStatus && (f.pattern == objdiff.Flap || f.pattern == objdiff.Removed || progressPath.MatchString(f.Path)) && 2*s.changesBelow >= f.Changes:
		// The status follows the object's children.
		return excuseProgress
	}
	return ""
}

// byKubernetes reports whether all of the managers, and at least one, are Kubernetes' own.
// They only follow what someone else began, though one of them can be a side in a fight.
func byKubernetes(managers []string) bool {
	for _, manager := range managers {
		switch manager {
		case "kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "k3s":
		default:
			return false
		}
	}
	return len(managers) > 0
}

// rank orders an object's fields by how likely each is the cause of the others: the spec
// before the status, one that changes in many writes before a rare one, and a value
// that goes back and forth before the time that records it.
func rank(f field, writes int) int {
	rank := slices.Index([]objdiff.Pattern{
		objdiff.Fight, objdiff.Removed, objdiff.Reordered, objdiff.Flap, objdiff.Growing, objdiff.Timestamp, objdiff.Counter, objdiff.NewValue,
	}, f.pattern)
	if objdiff.InStatus(f.Path) {
		rank += 10
	}
	if 10*f.Changes < writes {
		rank += 100
	}
	return rank
}
