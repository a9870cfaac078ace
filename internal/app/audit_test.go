package app

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// A real API server gets the shipped policy and kubeconfig, with only the address filled in.
func TestARealAPIServerReportsAFight(t *testing.T) {
	t.Parallel()
	const token, password = "sesame", "hunter2hunter2"
	certFile, keyFile := accesstest.Certificate(t, t.TempDir())
	cfg := testConfig(t)
	cfg.HTTP.TLS, cfg.HTTP.IngestAuth = access.ServerTLS{CertFile: certFile, KeyFile: keyFile}, access.Credentials{Token: token}
	cfg.Rules = []string{tempFile(t, "rules.yaml", "overrides: [{rule: write-fight, when: [{count: 10, within: 10m}]}]")}
	r := launch(t, cfg)
	trust, err := access.ClientTLS{CAFile: certFile}.Load("client")
	if err != nil {
		t.Fatal(err)
	}
	r.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: trust}
	r.awaitReady()

	server := kubetest.Start(t, kubetest.Options{
		Files: map[string]string{
			"policy.yaml":      readFile(t, "../../configs/audit/policy.yaml"),
			"webhook.yaml":     strings.Replace(readFile(t, "../../configs/audit/webhook.yaml"), "loopwatch.example.com:9880", r.HTTPAddr(), 1),
			"loopwatch-ca.crt": readFile(t, certFile), "loopwatch-token": token,
		},
		Flags: []string{"--audit-policy-file=policy.yaml", "--audit-webhook-config-file=webhook.yaml", "--audit-webhook-batch-max-wait=1s"},
	})
	namespace := server.Namespace(t)
	gitOps, scaler := server.ServiceAccount(t, namespace, "argocd", "cluster-admin"), server.ServiceAccount(t, namespace, "scaler", "cluster-admin")
	web := "/apis/apps/v1/namespaces/" + namespace + "/deployments/web"
	for range 8 {
		gitOps.Must(t, http.MethodPatch, web+"?fieldManager=argocd-controller&force=true", `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web"},
			"spec":{"replicas":2,"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},
			"spec":{"containers":[{"name":"main","image":"example.com/web","env":[{"name":"X","value":"`+password+`"}]}]}}}}`)
		scaler.Must(t, http.MethodPatch, web+"/scale", `{"spec":{"replicas":5}}`)
	}

	r.await("the fight", func() bool { return strings.Contains(r.stdout.String(), "fight over spec.replicas") })
	alerts := list[model.Alert](r, "/api/v1/alerts")
	if len(alerts) != 1 || alerts[0].Cluster != "prod" || len(alerts[0].Actors) != 2 {
		t.Fatalf("got %+v", alerts)
	}
	field := alerts[0].Evidence.Fields[0]
	if got := field.String(); got != "spec.replicas: 2, 5 (set by argocd-controller, scaler)" && got != "spec.replicas: 5, 2 (set by scaler, argocd-controller)" {
		t.Errorf("the field is %s", got)
	}
	for _, side := range []string{"/argocd sets spec.replicas to 2", "/scaler sets spec.replicas to 5", "RespectIgnoreDifferences"} {
		if page := r.get("/alerts/" + alerts[0].ID); !strings.Contains(page, side) {
			t.Errorf("the page lacks %q:\n%s", side, page)
		}
	}
	if status, _ := r.request(http.MethodPost, "/audit/prod", "{}"); status != http.StatusUnauthorized {
		t.Errorf("with no token: %d", status)
	}
	_ = filepath.WalkDir(cfg.DataDir, func(path string, _ fs.DirEntry, _ error) error { // files come and go meanwhile
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(password)) {
			t.Errorf("%s holds a value from env", path)
		}
		return nil
	})
}
