package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
)

// writeKubeconfig writes a kubeconfig whose current context leads to a dead server, and whose context "other" has the given parts.
func writeKubeconfig(t *testing.T, namespace, cluster, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	content := fmt.Sprintf(`current-context: dead
contexts: [{name: dead, context: {cluster: dead}}, {name: other, context: {cluster: other, user: other, namespace: %q}}]
clusters: [{name: dead, cluster: {server: "https://%s"}}, {name: other, cluster: {%s}}]
users: [{name: other, user: {%s}}]`, namespace, accesstest.FreeAddr(t), cluster, user)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectRefusal(t *testing.T, want string, args ...string) {
	t.Helper()
	if output, err := runToEnd(t, append([]string{"why"}, args...)...); err == nil || errors.Is(err, errFindings) || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want %q\n%s", args, err, want, output)
	}
}

func TestWhyNamesWhatIsWrongWithItsInput(t *testing.T) {
	t.Setenv("KUBECONFIG", writeKubeconfig(t, "", "", ""))
	for args, want := range map[string]string{
		"deploy":               "write TYPE/NAME",
		"deploy/shop/web":      "write TYPE/NAME",
		"deploy/a deploy/b":    "not one object",
		"deploy/web -A":        "takes no object",
		"--for 30":             "needs a unit",
		"--for 0s":             "above zero",
		"-o yaml":              "not a format",
		"--context absent":     `"absent" does not exist`,
		"--kubeconfig nowhere": "nowhere",
		"deploy/web":           "cannot use the API server at https://127.0.0.1:",
	} {
		expectRefusal(t, want, strings.Fields(args)...)
	}
}

func TestWhyOnARealAPIServer(t *testing.T) {
	server := kubetest.Start(t, kubetest.Options{})
	namespace := server.Namespace(t)
	services := "/api/v1/namespaces/" + namespace + "/services"
	for _, name := range []string{"busy", "quiet"} {
		server.Admin.Must(t, http.MethodPost, services, `{"metadata":{"name":"`+name+`"},"spec":{"ports":[{"port":80}]}}`)
	}
	var operators sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer operators.Wait()
	defer stop()
	operators.Go(func() {
		for i := 0; pause.For(ctx, 20*time.Millisecond); i++ {
			side := []string{"blue", "green"}[i%2]
			if _, err := server.Admin.As(side).Do(http.MethodPatch, services+"/busy", `{"metadata":{"labels":{"slot":"`+side+`"}}}`); err != nil {
				t.Error(err)
			}
		}
	})
	t.Setenv("KUBECONFIG", server.Admin.Kubeconfig(t, namespace))
	plugin := writeKubeconfig(t, namespace, fmt.Sprintf("server: %q, certificate-authority: %q", server.URL, server.CAFile), fmt.Sprintf(
		`exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: echo,
			args: ['{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}']}`, server.Admin.Token))

	for _, args := range [][]string{{"svc", "busy"}, {"-A"}, {"--kubeconfig", plugin, "--context", "other"}} {
		output, err := runToEnd(t, append([]string{"why", "--for", "2s", "-o", "json"}, args...)...)
		got := gjson.Get(output, `[object.name,pattern,fields.#.path,fields.0.values.#,fields.0.managers]`).Raw
		if !errors.Is(err, errFindings) || strings.Count(output, "\n") != 1 || got != `["busy","fight",["metadata.labels.slot"],2,["blue","green"]]` {
			t.Errorf("%q: got %v and %s", args, err, output)
		}
	}
	if output, err := runToEnd(t, "why", "Service/quiet", "--for", "1s"); err != nil || !strings.Contains(output, "Nothing changed") || !strings.Contains(output, "audit log") {
		t.Errorf("a quiet object: got %v and %s", err, output)
	}

	// An object that comes and goes is mostly missing when it is asked about.
	operators.Go(func() {
		for pause.For(ctx, 100*time.Millisecond) {
			accounts := "/api/v1/namespaces/" + namespace + "/serviceaccounts"
			_, created := server.Admin.Do(http.MethodPost, accounts, `{"metadata":{"name":"brief"}}`)
			if _, deleted := server.Admin.Do(http.MethodDelete, accounts+"/brief", ""); created != nil || deleted != nil {
				t.Error(created, deleted)
			}
		}
	})
	if output, err := runToEnd(t, "why", "sa/brief", "--for", "2s", "-o", "json"); gjson.Get(output, "pattern").Str != "recreated" {
		t.Errorf("an object that comes and goes: got %v and %s", err, output)
	}

	nobody := server.ServiceAccount(t, namespace, "nobody", "").Kubeconfig(t, namespace)
	expectRefusal(t, `no resource type "gadget"`, "gadget/a")
	expectRefusal(t, `services "busy" not found in the namespace "default"`, "svc/busy", "-n", "default", "--for", "200ms")
	expectRefusal(t, `namespaces "absent" not found`, "-n", "absent")
	expectRefusal(t, `cannot get resource "services"`, "svc/busy", "--kubeconfig", nobody)
	// With nothing to watch, it does not wait.
	expectRefusal(t, "forbidden", "--kubeconfig", nobody, "--for", "1h")
}

func TestAsAPluginTheHelpReadsKubectlLoopwatch(t *testing.T) {
	for executable, want := range map[string]string{"/bin/kubectl-loopwatch": "kubectl loopwatch", "/opt/kubectl-tools/loopwatch": "loopwatch"} {
		for command, phrases := range map[string][]string{"why": {"\n  %s why [TYPE", "\n  %s why -A"}, "scan": {"| %s scan"}} {
			var help bytes.Buffer
			root := nameAsInstalled(newRootCommand(), executable)
			root.SetArgs([]string{command, "--help"})
			root.SetOut(&help)
			err := root.Execute()
			for _, phrase := range phrases {
				if phrase = fmt.Sprintf(phrase, want); err != nil || !strings.Contains(help.String(), phrase) {
					t.Errorf("%s: %v, and no %q in\n%s", executable, err, phrase, &help)
				}
			}
		}
	}
}
