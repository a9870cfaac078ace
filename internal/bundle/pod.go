package bundle

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Pod is what a manifest says of a pod. Its texts are not masked.
type Pod struct {
	Namespace, Name string
	StartedAt       time.Time
	// Images has each container's, by its name, and Containers the status of those that have one.
	Images     map[string]string
	Containers []Container
}

// Container is one container's status.
type Container struct {
	Name     string
	Restarts int64
	// Waiting is why it is not running, such as CrashLoopBackOff, and RunningSince when its current run began.
	Waiting      string
	RunningSince time.Time
	// Last is how its latest run ended, if one has.
	Last Termination
}

// Termination is the end of a container's run.
type Termination struct {
	Reason     string `json:"reason"`
	ExitCode   int    `json:"exitCode"`
	Message    string `json:"message"`
	StartedAt  Time   `json:"startedAt"`
	FinishedAt Time   `json:"finishedAt"`
}

// Time is a manifest's time. One that cannot be read is zero, and does not cost the rest of the object.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(quoted []byte) error {
	_ = t.Time.UnmarshalJSON(quoted)
	t.Time = t.UTC()
	return nil
}

type podStatus struct {
	StartTime      Time              `json:"startTime"`
	Containers     []containerStatus `json:"containerStatuses"`
	InitContainers []containerStatus `json:"initContainerStatuses"`
}

type containerStatus struct {
	Name      string         `json:"name"`
	Image     string         `json:"image"`
	Restarts  int64          `json:"restartCount"`
	State     containerState `json:"state"`
	LastState containerState `json:"lastState"`
	// OldLastState is its name in dumps from before 2020.
	OldLastState containerState `json:"LastTerminationState"`
}

type containerState struct {
	Waiting struct {
		Reason string `json:"reason"`
	} `json:"waiting"`
	Running struct {
		StartedAt Time `json:"startedAt"`
	} `json:"running"`
	Terminated Termination `json:"terminated"`
}

func newPod(o *object) Pod {
	const maxMessage = 4096 // the kubelet's own limit
	created, _ := time.Parse(time.RFC3339, o.Created)
	pod := Pod{Namespace: o.Namespace, Name: o.Name, StartedAt: cmp.Or(o.Status.StartTime.Time, created.UTC()), Images: map[string]string{}}
	for _, c := range o.Spec.Containers {
		pod.Images[c.Name] = c.Image
	}
	for _, s := range slices.Concat(o.Status.Containers, o.Status.InitContainers) {
		pod.Images[s.Name] = cmp.Or(pod.Images[s.Name], s.Image) // the status may have only a digest
		c := Container{Name: s.Name, Restarts: s.Restarts, Waiting: s.State.Waiting.Reason, RunningSince: s.State.Running.StartedAt.Time}
		if c.Restarts > 0 {
			c.Last = cmp.Or(s.LastState.Terminated, s.OldLastState.Terminated, s.State.Terminated)
			c.Last.Message = text.Cut(c.Last.Message, maxMessage)
		}
		pod.Containers = append(pod.Containers, c)
	}
	return pod
}

// imageOf returns the image of a log's container, or "". pods are in order of namespace and name.
func imageOf(pods []Pod, source model.Source) string {
	at, found := slices.BinarySearchFunc(pods, Pod{Namespace: source.Namespace, Name: source.Pod}, comparePods)
	if !found {
		return ""
	}
	if images := pods[at].Images; source.Container == "" && len(images) == 1 {
		return slices.Collect(maps.Values(images))[0]
	}
	return pods[at].Images[source.Container]
}

// containerNamedBy returns the longest of the pod's containers that s starts with, or "".
func (p *Pod) containerNamedBy(s string) (container string) {
	for name := range p.Images {
		if strings.HasPrefix(s, name) && len(name) > len(container) {
			container = name
		}
	}
	return container
}

func comparePods(a, b Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// latest is the latest time that the pod's status gives.
func (p *Pod) latest() time.Time {
	times := []time.Time{p.StartedAt}
	for _, c := range p.Containers {
		times = append(times, c.RunningSince, c.Last.FinishedAt.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
