package kubectl

import (
	"errors"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestThereIsNoCommandWithoutValidNames(t *testing.T) {
	for name, command := range map[string]Command{
		"no kind":                 Object(model.Object{Namespace: "shop", Name: "web"}, false).Get(),
		"a kind that is a flag":   Object(model.Object{Kind: "--raw", Namespace: "shop", Name: "web"}, false).Get(),
		"a name that is a flag":   Object(model.Object{Kind: "Pod", Namespace: "shop", Name: "-l"}, false).Describe(),
		"a name with a command":   Object(model.Object{Kind: "Pod", Namespace: "shop", Name: "a;b"}, false).Events(),
		"no namespace":            Object(model.Object{Kind: "Pod", Name: "web"}, false).Describe(),
		"no pod":                  PreviousLog("shop", "", ""),
		"a verb that is not RBAC": CanI("me", "exec", "pods", "", ""),
	} {
		if command != "" {
			t.Errorf("%s gave %q", name, command)
		}
	}
}

func TestEveryFormRunsAsItStands(t *testing.T) {
	programs := map[string]string{"kubectl": programtest.Find(t, "kubectl")}
	server := kubetest.Start(t, kubetest.Options{})
	programs["loopwatch"] = programtest.Loopwatch(t)
	ns := server.Namespace(t)
	server.DefineKind(t, "example.com", "Queue", "queues")
	server.Admin.Must(t, http.MethodPost, "/apis/example.com/v1/namespaces/"+ns+"/queues", `{"apiVersion":"example.com/v1","kind":"Queue","metadata":{"name":"orders"}}`)
	server.Admin.Must(t, http.MethodPost, "/api/v1/namespaces/"+ns+"/configmaps", `{"metadata":{"name":"settings"}}`)
	kubeconfig := server.Admin.Kubeconfig(t, "default")

	owner := model.Object{Group: "example.com", Kind: "Queue", Namespace: ns, Name: "orders"}
	queue, child := Object(owner, false), Child(model.Object{Kind: "ConfigMap", Name: "settings"}, owner)
	role := Child(model.Object{Kind: "ClusterRole", Name: "system:basic-user"}, owner)
	for command, want := range map[Command]string{
		queue.Get(): "name: orders", queue.Describe(): "orders", queue.List(): "orders", queue.Events(): "", queue.Why(): "orders",
		Object(model.Object{Group: "example.com", Resource: "queues", Namespace: ns, Name: "orders"}, false).Get(): "name: orders",
		Object(model.Object{Kind: "Queue", Name: "orders"}, false).Get():                                           "name: orders",
		Object(model.Object{Namespace: ns, Name: "orders"}, false).Why():                                           ns,
		Object(model.Object{}, false).Why():                                                                        "",
		child.Get():                                                                                                "name: settings", child.WatchLifetime(): "ADDED", role.Get(): "kind: ClusterRole", role.Why(): "basic-user",
		Child(model.Object{Kind: "Pod", Name: "gone"}, owner).WatchLifetime(): "",
		Child(model.Object{Kind: "ConfigMap"}, owner).WatchLifetime():         "settings",
		CanI("system:serviceaccount:ops:queues", "list", "nodes", "", ""):     "no",
		CanI("me", "update", "queues.example.com", "status", ns):              "no",
		APIResources: "queues", Webhooks: "",
	} {
		words := strings.Fields(string(command))
		args := slices.Concat(words[1:], []string{"--kubeconfig", kubeconfig})
		if words[0] == "loopwatch" {
			args = append(args, "--for", "1s")
		} else if strings.Contains(string(command), "--watch") {
			args = append(args, "--request-timeout", "2s")
		}
		out, err := exec.Command(programs[words[0]], args...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && (want == "no" || strings.Contains(string(command), "--all-namespaces") && words[1] == "why") {
			err = nil // can-i answers so, and so does why if something in the cluster keeps changing
		}
		if err != nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "rror") {
			t.Errorf("%s: %v\n%s", command, err, out)
		}
	}
}
