package why

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/terminal"
)

const (
	sceneLength = 30 * time.Second
	kubernetes  = "kube-controller-manager"
)

// scene feeds a tracker the events of a 30 s watch of a namespace. Objects are named "Kind/name".
type scene struct {
	t         *testing.T
	tracker   *tracker
	resources map[string]*kube.Resource
	owners    map[string]string
	// earlier holds each object's versions until it is busy enough to be read, as the server does.
	earlier map[string][]kube.Event
}

func newScene(t *testing.T) *scene {
	return &scene{t, newTracker(), map[string]*kube.Resource{}, map[string]string{}, map[string][]kube.Event{}}
}

func second(s float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(s * float64(time.Second)))
}

func (s *scene) resource(kind string) *kube.Resource {
	s.resources[kind] = cmp.Or(s.resources[kind], &kube.Resource{Kind: kind, Plural: strings.ToLower(kind) + "s", Namespaced: true})
	return s.resources[kind]
}

// event sends a version of an object, in which manager owns all top-level fields of body.
func (s *scene) event(at float64, eventType kube.EventType, object, manager, body string) {
	kind, name, _ := strings.Cut(object, "/")
	event := kube.Event{Type: eventType, Metadata: kube.Metadata{Namespace: "shop", Name: name, UID: object}}
	event.Metadata.ManagedFields = append(event.Metadata.ManagedFields, struct{ Manager, Time string }{Manager: manager})
	if owner := s.owners[object]; owner != "" {
		ownerKind, ownerName, _ := strings.Cut(owner, "/")
		event.Metadata.OwnerReferences = []kube.Owner{{Kind: ownerKind, Name: ownerName, UID: owner}}
	}
	event.Object = json.RawMessage(fmt.Sprintf(`{"metadata":{"managedFields":[{"manager":%q,"fieldsV1":{"f:spec":{},"f:status":{},"f:data":{}}}]},%s}`, manager, cmp.Or(body, `"spec":{}`)))
	s.earlier[object] = append(s.earlier[object], event)
	s.tracker.observe(second(at), s.resource(kind), event)
	if a := s.tracker.activities[key{s.resource(kind), "shop", name}]; a != nil && a.body != nil {
		for _, version := range s.earlier[object] {
			s.tracker.compare(a, version)
		}
		delete(s.earlier, object)
	}
}

// updates changes an object at a steady period. The managers take turns.
func (s *scene) updates(object string, from, to, period float64, body func(i int) string, managers ...string) {
	for i := 0; from+float64(i)*period < to; i++ {
		s.event(from+float64(i)*period, kube.Modified, object, managers[i%len(managers)], body(i))
	}
}

// lives makes and deletes objects throughout the watch. A %d in the name makes each one's name new.
func (s *scene) lives(object, owner, manager string, period, lifetime float64) {
	for i := 0; float64(i)*period+lifetime < sceneLength.Seconds(); i++ {
		name := strings.ReplaceAll(object, "%d", fmt.Sprint(i))
		s.owners[name] = owner
		s.event(float64(i)*period, kube.Added, name, manager, "")
		s.event(float64(i)*period+lifetime, kube.Deleted, name, manager, "")
	}
}

func redactor(t testing.TB) objdiff.Redactor {
	t.Helper()
	masker, err := mask.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return objdiff.Redactor{Masker: masker}
}

func (s *scene) report() *Report {
	w := &Watch{tracker: s.tracker, catalog: &kube.Catalog{}, options: Options{Redactor: redactor(s.t)}}
	report := w.report(analyze(s.tracker, window{second(0), second(0).Add(sceneLength)}))
	report.BlindSpots = w.blindSpots(nil)
	return report
}

// brief writes each finding as "name pattern path +EffectKind".
func brief(report *Report) string {
	var findings []string
	for _, f := range report.Findings {
		words := []string{f.Object.Name, string(f.Pattern)}
		for _, field := range f.Fields {
			words = append(words, field.Path)
		}
		for _, effect := range f.Effects {
			words = append(words, "+"+effect.Kind)
		}
		findings = append(findings, strings.Join(words, " "))
	}
	return strings.Join(findings, "; ")
}

// counting and alternating return bodies in which each %d rises, or is 2 and 3 in turn.
func counting(format string) func(int) string {
	return func(i int) string { return strings.ReplaceAll(format, "%d", fmt.Sprint(10+i)) }
}

func alternating(format string) func(int) string {
	return func(i int) string { return strings.ReplaceAll(format, "%d", fmt.Sprint(2+i%2)) }
}

func TestCausesAreToldFromEffectsAndFromHealthyWork(t *testing.T) {
	stamp := counting(`"status":{"lastSync":"17723592%d"}`)
	fight := func(s *scene, object string) {
		s.updates(object, 0, 30, 1, alternating(`"spec":{"replicas":%d}`), "gitops", kubernetes)
	}
	for _, c := range []struct {
		name, want string
		play       func(*scene)
	}{
		{"a slow loop", "a timestamp status.lastSync", func(s *scene) { s.updates("App/a", 1, 30, 7, stamp, "operator") }},
		{"a hot loop that stops", "a timestamp status.lastSync", func(s *scene) { s.updates("App/a", 1, 5, 0.1, stamp, "operator") }},
		{"a burst that settles", "", func(s *scene) { s.updates("App/a", 1, 3, 0.2, stamp, "operator") }},
		{"a burst at the end", "", func(s *scene) { s.updates("App/a", 28, 30, 0.2, stamp, "operator") }},
		{"a few phases", "", func(s *scene) {
			s.updates("App/a", 0, 30, 7, func(i int) string { return `"status":{"phase":"` + strings.Repeat("x", i) + `"}` }, "operator")
		}},
		{"a leader's lock", "", func(s *scene) {
			s.updates("ConfigMap/lock", 0, 30, 2, counting(`"data":{"renewTime":"10:00:%d"}`), "operator")
		}},
		{"a heartbeat that is too fast for one", "a counter status.lastHeartbeatTime", func(s *scene) {
			s.updates("App/a", 0, 30, 0.5, counting(`"status":{"lastHeartbeatTime":%d}`), "operator")
		}},
		{"an autoscaler alone", "", func(s *scene) {
			s.updates("Deployment/web", 0, 30, 5, alternating(`"spec":{"replicas":%d}`), kubernetes)
		}},
		{"a long rollout, and its owner's status", "", func(s *scene) {
			s.owners["Deployment/web"] = "App/a"
			s.updates("Deployment/web", 0, 30, 1, counting(`"status":{"updatedReplicas":%d}`), kubernetes)
			s.updates("App/a", 0, 30, 1, func(i int) string {
				return fmt.Sprintf(`"status":{"readyReplicas":%d,"updatedAt":"10:00:%02d"}`, 5+i%2, i)
			}, "operator")
		}},
		{"a status that flaps by itself", "a flap status.readyReplicas", func(s *scene) {
			s.updates("App/a", 0, 30, 1, alternating(`"status":{"readyReplicas":%d,"observedGeneration":%d}`), "operator")
		}},
		{"a fight, with effects above and below", "web fight spec.replicas +Pod +App", func(s *scene) {
			s.owners["StatefulSet/web"] = "App/a"
			fight(s, "StatefulSet/web")
			s.lives("Pod/web-2", "StatefulSet/web", kubernetes, 2, 1)
			s.updates("App/a", 0, 30, 2, alternating(`"status":{"phase":"%d"}`), "operator")
		}},
		{"a spec that is passed down", "a fight spec.replicas +Deployment", func(s *scene) {
			s.owners["Deployment/web"] = "App/a"
			fight(s, "App/a")
			s.updates("Deployment/web", 0, 30, 1, alternating(`"spec":{"replicas":%d}`), "operator")
		}},
		{"two faults in one family", "web fight spec.replicas; a timestamp status.lastSync", func(s *scene) {
			s.owners["Deployment/web"] = "App/a"
			fight(s, "Deployment/web")
			s.updates("App/a", 0, 30, 2, stamp, "operator")
		}},
		{"owners of each other", "a fight spec.replicas; b fight spec.replicas", func(s *scene) {
			s.owners["App/a"], s.owners["App/b"] = "App/b", "App/a"
			fight(s, "App/a")
			fight(s, "App/b")
		}},
		{"new versions with nothing new", "a rewritten", func(s *scene) { s.updates("App/a", 0, 30, 1, counting(""), "operator") }},
		{"a child that is made again", "c recreated", func(s *scene) { s.lives("Service/c", "App/a", "operator", 10, 5) }},
		{"one replacement", "", func(s *scene) { s.lives("Service/c", "App/a", "operator", 30, 20) }},
		{"children under new names", "c replaced", func(s *scene) { s.lives("Secret/c-%d", "App/a", "operator", 5, 5) }},
		{"pods that are evicted", "web replaced", func(s *scene) { s.lives("Pod/web-%d", "ReplicaSet/web", kubernetes, 5, 5) }},
		{"pods that never live", "run replaced", func(s *scene) { s.lives("Pod/run-%d", "App/a", "operator", 1, 0.1) }},
		{"pods of CI", "", func(s *scene) { s.lives("Pod/run-%d", "Runner/ci", "runner", 1, 5) }},
		{"pods of a Job", "", func(s *scene) { s.lives("Pod/run-%d", "Job/batch", kubernetes, 1, 1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			c.play(s)
			if report := s.report(); brief(report) != c.want {
				t.Errorf("got %q, want %q\n%s", brief(report), c.want, report.Text(terminal.Style{}, "loopwatch"))
			}
		})
	}
}

func TestAStormIsBoundedAndFitsAScreen(t *testing.T) {
	s := newScene(t)
	for i := range 3 * maxBodiesPerResource {
		s.updates(fmt.Sprint("App/a", i), 0, 30, 3, counting(`"status":{"passes":%d}`), "operator")
	}
	s.updates("Deployment/web", 0, 30, 1, alternating(`"spec":{"replicas":%d}`), "gitops", "platform")
	report := s.report()
	unread := slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool { return f.Pattern != Unread })
	if len(report.Findings) != 3*maxBodiesPerResource+1 || len(unread) != 2*maxBodiesPerResource || report.Findings[0].Pattern != objdiff.Fight {
		t.Errorf("%d findings, of which %d are unread, led by %+v", len(report.Findings), len(unread), report.Findings[0])
	}
	shown := report.Text(terminal.Style{Width: 100}, "loopwatch")
	if strings.Count(shown, "\n") > 40 || !strings.Contains(shown, "The fields of 100 objects that changed were not read") {
		t.Errorf("got\n%s", shown)
	}
}

func TestLimitsAreNeverSilent(t *testing.T) {
	s := newScene(t)
	s.updates("App/huge", 0, 30, 5, counting(`"spec":{"n":%d,"filler":"`+strings.Repeat("x", maxBodyBytes)+`"}`), "operator")
	for i := range maxObjects {
		s.tracker.observe(second(1), s.resource("Pod"), kube.Event{Type: kube.Added, Metadata: kube.Metadata{Name: fmt.Sprint(i)}})
	}
	report := s.report()
	if brief(report) != "huge unread" || len(report.BlindSpots) != 2 || len(s.tracker.activities) != maxObjects || s.tracker.budget.bytes != 0 {
		t.Errorf("got %q and %q, with %d objects and %d bytes", brief(report), report.BlindSpots, len(s.tracker.activities), s.tracker.budget.bytes)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	s := newScene(t)
	s.updates("Role/a\x1b[2J", 0, 30, 1, alternating(`"spec":{"\u001b[2J`+"`rm x`"+`":"%d\u001b[2J password=hunter2"}`), "`rm y`", "b")
	report := s.report()
	shown := report.Text(terminal.Style{}, "loopwatch")
	if strings.Contains(shown, "\x1b") || strings.Contains(shown, "hunter2") || strings.Contains(report.Findings[0].Summary, "`") {
		t.Errorf("got %q", shown)
	}
}

func TestText(t *testing.T) {
	s := newScene(t)
	s.updates("Deployment/web", 0, 30, 1, alternating(`"spec":{"size":%d}`), "gitops", "platform")
	s.lives("NetworkPolicy/web-%d", "Deployment/web", "operator", 5, 5)
	s.event(3, kube.Added, "Pod/other", "kubectl", "")
	const want = `Watched the cluster for 30s. 1 object kept changing.

● Deployment shop/web  30 changes, one every 1s
    spec.size is fought over by managers that undo each other: gitops and platform.
    Field    spec.size  29 changes
               2  by gitops
               3  by platform
    Effects  5 NetworkPolicies (10 changes)
    Next     Give the field one owner: stop one side from setting it, or make both want the same
             value.

1 other object changed, with no loop seen.
`
	if got := s.report().Text(terminal.Style{Width: 100}, "loopwatch"); got != want {
		t.Errorf("got\n%s", got)
	}
}
