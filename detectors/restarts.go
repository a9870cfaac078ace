package detectors

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// operatorRestarts finds an operator that keeps starting anew. Each container of
// each pod has a counter of its own, so that a new pod or a replica is no restart.
// The counter keeps the container's latest starts, stops and crashes in order of
// time, and holds as counts only the restarts that are older than those.
type operatorRestarts struct{}

func (operatorRestarts) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.OperatorRestarts, Title: "operator restarts", Unit: "restarts", Priority: 70,
		Severity: model.Critical, Quiet: 24 * time.Hour,
		When: []ruleset.Condition{{Count: 3, Within: 48 * time.Hour}},
		// A start is remembered until the next, though a process may live for days.
		Retention:   7 * 24 * time.Hour,
		MaxCounters: 32, NewState: func() snapshot.Value { return &containerState{} },
	}
}

const (
	// maxProcessEvents is how many of a container's events are kept. Older ones are reduced to a count of restarts.
	maxProcessEvents = 256
	// minLifetime is the shortest run. A start-up line that is repeated sooner belongs to the same start.
	minLifetime = 5 * second
	// maxShutdown is how long a process may take to exit once it is asked to.
	maxShutdown = 2 * minute
	// The kubelet's back-off doubles from the first to the last.
	firstBackOff, lastBackOff = 10 * second, 5 * minute
)

// containerState names a container, and holds its latest events in order of time.
type containerState struct {
	namespace, pod, container string
	events                    []processEvent
}

type processEvent struct {
	at   int64
	what model.ProcessEvent
	// banner is the hash of a start-up line.
	banner uint64
	// inherited is set if banner was hashed by an older release or under other rules.
	inherited bool
	// containerID is a hash, for a start that is known only by a new container.
	containerID uint64
	// container is, for a start, the detect.Input.Container that logged it.
	container uint32
	// cause is what a crash or a warning said, and object what it named.
	cause, object string
	// lastError is, for a restart, the error that was logged shortly before it. It is worked out, and not stored.
	lastError string
}

func (s *containerState) Fields(f *snapshot.Fields) {
	snapshot.String(f, "namespace", &s.namespace)
	snapshot.String(f, "pod", &s.pod)
	snapshot.String(f, "container", &s.container)
	snapshot.List(f, "events", &s.events)
}

func (e *processEvent) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "at", &e.at)
	snapshot.String(f, "what", &e.what)
	snapshot.Int(f, "banner", &e.banner)
	snapshot.Bool(f, "inherited", &e.inherited)
	snapshot.Int(f, "container_id", &e.containerID)
	snapshot.Int(f, "container", &e.container)
	snapshot.Text(f, "cause", &e.cause)
	snapshot.Text(f, "object", &e.object)
}

func containerStateOf(c *detect.Counter) *containerState { return c.State.(*containerState) }

func (operatorRestarts) Observe(in *detect.Input) {
	if in.Count > 0 && in.Process == "" && in.Failure == model.FailureError && in.Witness == model.WitnessLog {
		noteError(in)
	}
	if in.Process == "" || in.Count < 0 {
		return
	}
	c := containerCounter(in, in.Subject)
	if c == nil {
		return
	}
	source, s := in.Source, containerStateOf(c)
	if s.container == "" {
		s.namespace = in.Clean(source.Namespace, detect.MaxName)
		s.pod = in.Clean(source.Pod, detect.MaxName)
		s.container = in.Clean(source.Container, detect.MaxName)
	}
	event := processEvent{at: in.At, what: in.Process}
	switch in.Process {
	case model.ContainerSeen:
		event.what = model.ProcessStarted
		event.containerID = detect.Hash(source.ContainerID)
		event.container = in.Container
	case model.ProcessStarted:
		event.banner, event.container = in.Signature, in.Container
	case model.ProcessStopping:
	default:
		event.cause = in.Clean(cmp.Or(in.Error, in.Message), detect.MaxText/2)
		if in.Object.Name != "" && !in.IsEvent {
			event.object = in.Clean(in.Object.String(), 2*detect.MaxName)
		}
	}
	if !s.insert(event) {
		return
	}
	c.Touch(in.At)
	// The example is the line of the latest death, or else of the first start.
	died := in.Process == model.ProcessCrashed || in.Process == model.LeaderLost
	if died || (c.Example == nil && in.Process == model.ProcessStarted) {
		c.Example = &detect.Example{Line: in.RawLine(in.Raw), At: in.At}
	}
	if len(s.events) > maxProcessEvents {
		s.foldOldest(c)
	}
}

func containerCounter(in *detect.Input, process *detect.Object) *detect.Counter {
	key := detect.Key{Hash: detect.Hash(in.Source.Pod) + 3*detect.Hash(in.Source.Container)}
	return in.CounterOf(process, key, neverInherited)
}

// loggedError is the event of the last error in a run. It is evidence only, and decides nothing.
const loggedError model.ProcessEvent = "error"

// noteError keeps a container's latest error, in case it is the last before a restart. Masking is costly, so it keeps one a second.
func noteError(in *detect.Input) {
	c := containerCounter(in, in.Lookup(model.Object{}))
	if c == nil {
		return
	}
	s := containerStateOf(c)
	if last := len(s.events) - 1; last >= 0 {
		age, followsError := in.At-s.events[last].at, s.events[last].what == loggedError
		if age < 0 || (followsError && age < second) {
			return
		}
		if followsError {
			s.events = s.events[:last]
		}
	}
	s.events = append(s.events, processEvent{at: in.At, what: loggedError, cause: in.Clean(in.Error, detect.MaxText/2)})
	c.Touch(in.At)
}

// lastStart is the time of the latest start-up line of any of the operator's containers up to a time, or 0. process may be nil.
func lastStart(process *detect.Object, until int64) (latest int64) {
	if process == nil {
		return 0
	}
	for c := range process.CountersOf(ruleset.OperatorRestarts) {
		for _, event := range containerStateOf(c).events {
			// A container that is merely new to loopwatch may have run for weeks.
			if event.what == model.ProcessStarted && event.containerID == 0 && event.at <= until+minLifetime {
				latest = max(latest, event.at)
			}
		}
	}
	return min(latest, until)
}

// insert puts an event in its place, and reports whether it says anything new.
func (s *containerState) insert(event processEvent) bool {
	if event.containerID != 0 {
		// A container starts at its earliest line, which may come late.
		known := slices.IndexFunc(s.events, func(e processEvent) bool { return e.containerID == event.containerID })
		if known >= 0 && s.events[known].at <= event.at {
			return false
		}
		if known >= 0 {
			s.events = slices.Delete(s.events, known, known+1)
		}
	}
	at := sort.Search(len(s.events), func(i int) bool { return s.events[i].at > event.at })
	// A shutdown or a run of warnings takes many lines, which say no more than one.
	const sameRun = minute
	repetitive := event.what == model.ProcessStopping || event.what == model.ProcessWarning
	if repetitive && at > 0 {
		if before := s.events[at-1]; before.what == event.what && event.at-before.at < sameRun {
			return false
		}
	}
	s.events = slices.Insert(s.events, at, event)
	return true
}

// foldOldest drops the oldest events, and keeps their restarts as counts. The cut
// is made before a start, so that no restart is counted on both sides of it.
func (s *containerState) foldOldest(c *detect.Counter) {
	cut := maxProcessEvents / 4
	cut += max(0, slices.IndexFunc(s.events[cut:maxProcessEvents/2], func(e processEvent) bool { return e.what == model.ProcessStarted }))
	all, kept := restartsAmong(s.events), restartsAmong(s.events[cut:])
	for _, restart := range all[:max(0, len(all)-len(kept))] {
		c.Count(restart.at, 1)
	}
	s.events = slices.Delete(s.events, 0, cut)
}

// restartsOf returns the restarts among a counter's events. It leaves out the starts of
// containers that only have the same pod name, as in another cluster that has no name.
func restartsOf(c *detect.Case, counter *detect.Counter) []processEvent {
	events := containerStateOf(counter).events
	if len(c.Namesakes) > 0 {
		events = slices.DeleteFunc(slices.Clone(events), func(e processEvent) bool { return slices.Contains(c.Namesakes, e.container) })
	}
	return restartsAmong(events)
}

// withRestarts returns a copy of a container's counter that also counts the restarts among its events.
func withRestarts(c *detect.Case, counter *detect.Counter) *detect.Counter {
	all := *counter
	all.Buckets = slices.Clone(counter.Buckets)
	for _, restart := range restartsOf(c, counter) {
		all.Count(restart.at, 1)
	}
	return &all
}

// restartedIn reports whether the operator restarted during a stretch. It is false for
// a named object, since restarts are counted on the operator's object with no name.
func restartedIn(c *detect.Case, s history.Stretch) bool {
	for counter := range c.Object.CountersOf(ruleset.OperatorRestarts) {
		if withRestarts(c, counter).Sum(s.Start, s.Last) > 0 {
			return true
		}
	}
	return false
}

func (operatorRestarts) Find(c *detect.Case) []detect.Finding {
	const minQuiet = hour
	criteria := detect.Criteria{Quiet: func(run history.Stretch) int64 { return max(minQuiet, quietForTenPeriods(run)) }}
	var parts []detect.Part
	for counter := range c.Counters() {
		for _, p := range c.Runs(withRestarts(c, counter), criteria) {
			p.Counter = counter
			parts = append(parts, p)
		}
	}
	return detect.Join(parts)
}
