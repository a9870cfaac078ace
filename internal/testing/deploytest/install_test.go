package deploytest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// release is the chart's release in a namespace of its own, which enforces the restricted Pod Security level.
type release struct {
	t                     *testing.T
	cluster               *kubetest.Server
	namespace, kubeconfig string
}

func newRelease(t *testing.T, cluster *kubetest.Server, namespace string) release {
	t.Parallel()
	cluster.Admin.Must(t, http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(
		`{"metadata":{"name":%q,"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`, namespace))
	return release{t, cluster, namespace, cluster.Admin.Kubeconfig(t, namespace)}
}

// run runs helm or kubectl in the release's namespace.
func (r release) run(program string, args ...string) string {
	r.t.Helper()
	cmd := command(append([]string{need(r.t, program), "--kubeconfig", r.kubeconfig, "--namespace", r.namespace}, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+r.t.TempDir()) // for their caches
	out, err := output(cmd)
	must(r.t, err)
	return out
}

// awaitPods waits until the controllers have made that many pods, which shows that Pod Security admits them.
func (r release) awaitPods(count int) {
	r.t.Helper()
	r.cluster.Eventually(r.t, func() error {
		pods, err := r.cluster.Admin.Do(http.MethodGet, "/api/v1/namespaces/"+r.namespace+"/pods", "")
		if got := int(pods.Get("items.#").Int()); err == nil && got != count {
			err = fmt.Errorf("there are %d pods, want %d", got, count)
		}
		return err
	})
}

// bindClaim does what a provisioner would, since only a bound claim can grow.
func (r release) bindClaim() {
	r.run("kubectl", "patch", "pvc", "data-loopwatch-0", "--subresource=status", "-p", `{"status":{"phase":"Bound","capacity":{"storage":"1Gi"}}}`)
}

func (r release) expectClaim(size string) {
	r.t.Helper()
	want := "data-loopwatch-0=" + size
	if got := r.run("kubectl", "get", "pvc", "-o", "jsonpath={.items[*].metadata.name}={.items[*].spec.resources.requests.storage}"); got != want {
		r.t.Errorf("the claims are %s, want %s", got, want)
	}
}

func TestTheChartOnARealAPIServer(t *testing.T) {
	programtest.Slow(t)
	need(t, "helm")
	need(t, "kubectl")
	cluster := kubetest.Start(t, kubetest.Options{Controllers: []string{"statefulset", "deployment", "replicaset", "garbagecollector"}})
	cluster.Admin.Must(t, http.MethodPost, "/apis/storage.k8s.io/v1/storageclasses",
		`{"metadata":{"name":"growing","annotations":{"storageclass.kubernetes.io/is-default-class":"true"}},"provisioner":"example.com/none","allowVolumeExpansion":true}`)

	t.Run("install, grow, uninstall and install again", func(t *testing.T) {
		r := newRelease(t, cluster, "single")
		r.run("helm", "install", "loopwatch", chart)
		r.awaitPods(1)
		r.bindClaim()
		r.run("helm", "upgrade", "loopwatch", chart, "--set", "persistence.size=2Gi,settings.log_level=debug")
		r.expectClaim("2Gi")

		r.run("helm", "uninstall", "loopwatch")
		r.awaitPods(0)
		if left := r.run("kubectl", "get", "statefulsets,services,configmaps,secrets", "-o", "name"); left != "" {
			t.Errorf("the uninstall left %s", left)
		}
		r.run("helm", "install", "loopwatch", chart, "--set", "persistence.size=2Gi")
		r.awaitPods(1)
		r.expectClaim("2Gi")
	})

	t.Run("grow a claim that the StatefulSet made", func(t *testing.T) {
		r, earlier := newRelease(t, cluster, "earlier"), t.TempDir()
		must(t, os.CopyFS(earlier, os.DirFS(filepath.Join(root, chart))))
		must(t, os.Remove(filepath.Join(earlier, "templates", "claim.yaml")))
		r.run("helm", "install", "loopwatch", earlier)
		r.awaitPods(1)
		r.bindClaim()
		notes := r.run("helm", "upgrade", "loopwatch", chart, "--set", "persistence.size=2Gi")
		advised := regexp.MustCompile(`kubectl -n earlier (patch pvc .*)`).FindStringSubmatch(notes)
		if advised == nil {
			t.Fatalf("the notes do not say how to resize the claim:\n%s", notes)
		}
		r.run("kubectl", strings.Fields(strings.ReplaceAll(advised[1], "'", ""))...)
		r.expectClaim("2Gi")
	})

	t.Run("the role for the watch only reads, and no Secrets", func(t *testing.T) {
		r := newRelease(t, cluster, "watching")
		r.run("helm", "install", "loopwatch", chart, "--set", "watch.enabled=true,watch.apiGroups={example.com}")
		r.awaitPods(1)
		for request, want := range map[string]bool{
			`"verb":"watch","resource":"serviceaccounts"`: true, `"verb":"list","group":"apps","resource":"deployments"`: true,
			`"verb":"watch","group":"example.com","resource":"widgets"`: true, `"verb":"get","group":"example.org","resource":"widgets"`: false,
			`"verb":"get","resource":"secrets"`: false, `"verb":"list","resource":"secrets"`: false,
			`"verb":"get","resource":"pods","subresource":"exec"`: false, `"verb":"patch","group":"apps","resource":"deployments"`: false,
		} {
			cluster.Eventually(t, func() error {
				review := cluster.Admin.Must(t, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews",
					`{"spec":{"user":"system:serviceaccount:watching:loopwatch","resourceAttributes":{`+request+`}}}`)
				if review.Get("status.allowed").Bool() != want {
					return fmt.Errorf("%s is allowed: %t", request, !want)
				}
				return nil
			})
		}
		if _, err := output(command(need(t, "helm"), "template", chart, "--set", "watch.apiGroups={*}")); err == nil {
			t.Error("the chart takes a wildcard, which would cover Secrets")
		}
	})

	t.Run("move to several replicas", func(t *testing.T) {
		r := newRelease(t, cluster, "replicas")
		r.run("helm", "install", "loopwatch", chart)
		r.awaitPods(1)
		r.run("helm", "upgrade", "loopwatch", chart, "--values", "internal/testing/deploytest/testdata/replicas.yaml", "--set", "serviceMonitor.enabled=false")
		r.awaitPods(3)
		r.run("helm", "uninstall", "loopwatch")
		r.awaitPods(0)
	})
}

func TestTheDocsBuildTheImageThatTheChartPulls(t *testing.T) {
	version := readYAML[map[string]string](t, chart+"/Chart.yaml")["appVersion"]
	builds := regexp.MustCompile(`docker build -t (\S+)`).FindAllStringSubmatch(read(t, "docs/deployment.md"), -1)
	if len(builds) == 0 {
		t.Error("the docs build no image")
	}
	for _, build := range builds {
		if !strings.HasSuffix(build[1], "loopwatch:"+version) {
			t.Errorf("the docs build %s, but the chart pulls the tag %s", build[1], version)
		}
	}
}
