package why

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
)

// shop is a namespace on a real API server, in which a test plays the operators.
type shop struct {
	*testing.T
	server    *kubetest.Server
	namespace string
	// core, apps and widgets are the namespace's paths.
	core, apps, widgets string
	// viewer is the user who watches.
	viewer  kubetest.Client
	options Options
}

func newShop(t *testing.T, server *kubetest.Server) *shop {
	namespace := server.Namespace(t)
	return &shop{
		T: t, server: server, namespace: namespace, viewer: server.Admin,
		core: "/api/v1/namespaces/" + namespace, apps: "/apis/apps/v1/namespaces/" + namespace, widgets: "/apis/example.com/v1/namespaces/" + namespace + "/widgets",
		options: Options{For: time.Hour, Redactor: redactor(t)},
	}
}

func (s *shop) write(manager, method, path, body string) gjson.Result {
	s.Helper()
	return s.server.Admin.As(manager).Must(s, method, path, body)
}

// create makes an object, and returns the metadata of a child of it, less the child's name.
func (s *shop) create(path, body string) string {
	s.Helper()
	made := s.write("operator", http.MethodPost, path, body)
	return fmt.Sprintf(`"ownerReferences":[{"apiVersion":%s,"kind":%s,"name":%s,"uid":%s}]`,
		made.Get("apiVersion").Raw, made.Get("kind").Raw, made.Get("metadata.name").Raw, made.Get("metadata.uid").Raw)
}

func (s *shop) widget(name string) string {
	return s.create(s.widgets, `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"`+name+`"},"spec":{"size":1}}`)
}

// watch plays rounds until the watch has seen enough of them, and then interrupts it. The object is "type/name", or empty.
func (s *shop) watch(object string, enough int, round func(i int)) *Report {
	s.Helper()
	client, err := kube.NewClient(kube.Config{Kubeconfig: s.viewer.Kubeconfig(s, "")})
	if err != nil {
		s.Fatal(err)
	}
	resource, name, _ := strings.Cut(object, "/")
	s.options.Object = model.Object{Resource: resource, Namespace: s.namespace, Name: name}
	w, err := New(s.Context(), client, s.options)
	if err != nil {
		s.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	var report *Report
	var running sync.WaitGroup
	running.Go(func() { report, err = w.Run(ctx) })
	rounds := 0
	s.server.Eventually(s, func() error {
		round(rounds)
		rounds++
		if progress := w.Progress(); progress.End == nil || progress.Changes < enough || !caughtUp(w.tracker) {
			return fmt.Errorf("%d changes were seen in %d rounds", progress.Changes, rounds)
		}
		return nil
	})
	interrupt()
	if running.Wait(); err != nil {
		s.Fatal(err)
	}
	return report
}

// caughtUp reports whether the streams of bodies are not far behind those of metadata.
func caughtUp(t *tracker) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.activities {
		if a.body != nil && a.body.compared < a.updates-5 {
			return false
		}
	}
	return true
}

// expect checks the findings, and that the text has each of the phrases.
func (s *shop) expect(report *Report, findings string, phrases ...string) {
	s.Helper()
	shown := report.Text(terminal.Style{}, "loopwatch")
	if brief(report) != findings || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(shown, phrase) }) {
		s.Fatalf("got %q, want %q and %q in\n%s", brief(report), findings, phrases, shown)
	}
}

func (s *shop) stamp(name string) {
	s.write("operator", http.MethodPatch, s.widgets+"/"+name+"/status", fmt.Sprintf(
		`{"status":{"conditions":[{"type":"Synced"},{"type":"Ready","lastUpdateTime":%q}]}}`, time.Now().Format(time.RFC3339Nano)))
}

func (s *shop) applyDeployment() {
	s.write("", http.MethodPatch, s.apps+"/deployments/web?fieldManager=gitops&force=true", `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web"},
		"spec":{"replicas":2,"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},
		"spec":{"containers":[{"name":"main","image":"web"}]}}}}`)
}

func TestOnARealAPIServer(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{
		Controllers: []string{"garbagecollector", "deployment", "replicaset"},
		Files:       map[string]string{"policy.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]"},
		Flags:       []string{"--audit-policy-file=policy.yaml", "--audit-log-path=audit.log"},
	})
	server.DefineKind(t, "example.com", "Widget", "widgets", "wg")
	for name, test := range map[string]func(*shop){
		"timestamp": testTimestamp, "fight": testFight, "grandchild": testGrandchild, "reordered": testReordered, "recreated": testRecreated,
		"garbage collector": testGarbageCollector, "secret": testSecret, "unattended": testUnattended, "namespace": testNamespace, "partial rights": testPartialRights,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newShop(t, server))
		})
	}
}

func testTimestamp(s *shop) {
	s.widget("a")
	s.widget("b")
	report := s.watch("wg/a", 30, func(int) {
		s.stamp("a")
		s.stamp("b")
	})
	s.expect(report, "a timestamp status.conditions[type=Ready].lastUpdateTime", "written by operator", "GenerationChangedPredicate")
}

func testFight(s *shop) {
	s.applyDeployment()
	s.server.Eventually(s, func() error {
		if s.write("", http.MethodGet, s.core+"/pods", "").Get("items.#").Int() == 0 {
			return errors.New("the Deployment has no pods")
		}
		return nil
	})
	report := s.watch("deploy/web", 150, func(i int) {
		if i%2 == 0 {
			s.write("platform", http.MethodPatch, s.apps+"/deployments/web/scale", `{"spec":{"replicas":3}}`)
		} else {
			s.applyDeployment()
		}
	})
	if len(report.Findings) != 1 || len(report.Findings[0].Fields) != 1 || len(report.Findings[0].Effects) == 0 {
		s.Fatalf("got %s", brief(report))
	}
	field := report.Findings[0].Fields[0]
	if slices.Sort(field.Values); report.Findings[0].Pattern != objdiff.Fight || field.String() != "spec.replicas: 2, 3 (set by gitops, platform)" {
		s.Errorf("got %s of %v", report.Findings[0].Pattern, field)
	}
}

func testGrandchild(s *shop) {
	quietChild := s.create(s.core+"/configmaps", `{"metadata":{"name":"between",`+s.widget("a")+`}}`)
	s.create(s.core+"/serviceaccounts", `{"metadata":{"name":"agent",`+quietChild+`}}`)
	report := s.watch("widgets.example.com/a", 30, func(i int) {
		s.write("platform", http.MethodPatch, s.core+"/serviceaccounts/agent", fmt.Sprintf(`{"imagePullSecrets":[{"name":"pull-%d"}]}`, i))
		s.write("operator", http.MethodPatch, s.core+"/serviceaccounts/agent", `{"imagePullSecrets":null}`)
	})
	s.expect(report, "agent set-and-removed imagePullSecrets", "the 2 objects that it owns", "set by platform", "also managed by operator")
}

func testReordered(s *shop) {
	s.widget("a")
	report := s.watch("Widget/a", 30, func(i int) {
		s.write("operator", http.MethodPatch, s.widgets+"/a", []string{`{"spec":{"hosts":["x","y"]}}`, `{"spec":{"hosts":["y","x"]}}`}[i%2])
	})
	s.expect(report, "a reordered spec.hosts", "[y x]", "sort it")
}

func testRecreated(s *shop) {
	owned := s.widget("a")
	report := s.watch("widget/a", 50, func(int) {
		s.create(s.core+"/configmaps", `{"metadata":{"name":"dashboards",`+owned+`}}`)
		s.write("operator", http.MethodDelete, s.core+"/configmaps/dashboards", "")
	})
	s.expect(report, "dashboards recreated", "by operator")
}

func testGarbageCollector(s *shop) {
	owned := s.create(s.core+"/configmaps", `{"metadata":{"name":"a"}}`)
	recreate := func(namespace, owned string) func(int) {
		return func(int) {
			// This fails while the garbage collector has not yet deleted the last one.
			_, _ = s.server.Admin.Do(http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts", `{"metadata":{"name":"child",`+owned+`}}`)
		}
	}
	s.expect(s.watch("cm/a", 44, recreate(s.server.Namespace(s), owned)), "child garbage-collected", "is in another namespace, "+s.namespace)

	s.write("operator", http.MethodDelete, s.core+"/configmaps/a", "")
	s.create(s.core+"/configmaps", `{"metadata":{"name":"a"}}`)
	s.expect(s.watch("cm/a", 44, recreate(s.namespace, owned)), "child garbage-collected", "the uid of another object")
}

func (s *shop) rotate(kind, name string, i int) {
	value := base64.StdEncoding.EncodeToString(fmt.Append(nil, "hunter2-", i))
	s.write("operator", http.MethodPatch, s.core+"/"+kind+"/"+name, `{"metadata":{"annotations":{"copy":"`+value+`"}},"data":{"auth":"`+value+`"}}`)
}

func (s *shop) expectNoValue(report *Report) {
	s.Helper()
	if all := fmt.Sprintf("%+v", report); strings.Contains(all, "hunter2") || strings.Contains(all, "aHVudGVy") {
		s.Errorf("a value is shown: %s", all)
	}
}

func testSecret(s *shop) {
	s.create(s.core+"/secrets", `{"metadata":{"name":"login"}}`)
	s.options.ReadSecrets, s.options.Redactor.ShowConfidential = true, true
	report := s.watch("secret/login", 30, func(i int) { s.rotate("secrets", "login", i) })
	s.expect(report, "login new-value data.auth metadata.annotations.copy", "(values not shown) by operator")
	s.expectNoValue(report)
}

// testUnattended has the options that are the default, as for a report that is stored or sent.
func testUnattended(s *shop) {
	owned := s.widget("a")
	s.create(s.core+"/secrets", `{"metadata":{"name":"login",`+owned+`}}`)
	s.create(s.core+"/configmaps", `{"metadata":{"name":"settings",`+owned+`}}`)
	s.viewer = s.server.ServiceAccount(s, s.namespace, "viewer", "cluster-admin")
	s.viewer.Await(s, s.widgets)
	report := s.watch("widget/a", 30, func(i int) {
		s.rotate("secrets", "login", i)
		s.rotate("configmaps", "settings", i)
	})
	s.expect(report, "settings new-value data.auth metadata.annotations.copy")
	s.expectNoValue(report)

	log, err := os.ReadFile(filepath.Join(s.server.Dir, "audit.log"))
	calls := gjson.GetBytes(log, `..#(user.username=="system:serviceaccount:`+s.namespace+`:viewer")#`).Array()
	if err != nil || len(calls) < 30 {
		s.Fatalf("the audit log has %d calls: %v", len(calls), err)
	}
	for _, call := range calls {
		if !slices.Contains([]string{"get", "list", "watch"}, call.Get("verb").Str) || call.Get("objectRef.resource").Str == "secrets" {
			s.Errorf("it called %s %s", call.Get("verb"), call.Get("requestURI"))
		}
	}
}

func testNamespace(s *shop) {
	s.widget("busy")
	s.widget("quiet")
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + s.namespace + "/leases"
	s.create(leases, `{"metadata":{"name":"leader"}}`)
	// An aggregated API whose Service does not exist. The API server answers 503 for it.
	const apiServices = "/apis/apiregistration.k8s.io/v1/apiservices"
	s.create(apiServices, `{"metadata":{"name":"v1.broken.example.com"},"spec":{"group":"broken.example.com","version":"v1",
		"groupPriorityMinimum":1,"versionPriority":1,"service":{"namespace":"default","name":"absent"}}}`)
	defer s.write("", http.MethodDelete, apiServices+"/v1.broken.example.com", "")
	s.server.Admin.Await(s, "/apis/broken.example.com")

	report := s.watch("", 30, func(int) {
		s.stamp("busy")
		s.write("operator", http.MethodPatch, leases+"/leader", `{"spec":{"renewTime":"`+time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")+`"}}`)
	})
	s.expect(report, "busy timestamp status.conditions[type=Ready].lastUpdateTime", "not working", "broken.example.com/v1")
}

func testPartialRights(s *shop) {
	s.widget("a")
	s.viewer = s.server.ServiceAccount(s, s.namespace, "viewer", "")
	rbac := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + s.namespace
	s.create(rbac+"/roles", `{"metadata":{"name":"viewer"},"rules":[{"apiGroups":["example.com"],"resources":["widgets"],"verbs":["get","list","watch"]}]}`)
	s.create(rbac+"/rolebindings", `{"metadata":{"name":"viewer"},"roleRef":{"kind":"Role","name":"viewer"},"subjects":[{"kind":"ServiceAccount","name":"viewer"}]}`)
	s.viewer.Await(s, s.widgets)
	report := s.watch("widget/a", 30, func(int) { s.stamp("a") })
	s.expect(report, "a timestamp status.conditions[type=Ready].lastUpdateTime", "You may not list and watch: configmaps", "outside the namespace "+s.namespace)
}
