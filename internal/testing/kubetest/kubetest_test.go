package kubetest

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAControlPlaneAuthorizesAuditsAndRunsControllers(t *testing.T) {
	server := Start(t, Options{
		Controllers: []string{"deployment"},
		Files:       map[string]string{"policy.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [patch]}]"},
		Flags:       []string{"--audit-policy-file=policy.yaml", "--audit-log-path=audit.log"},
	})
	namespace := server.Namespace(t)
	apps := "/apis/apps/v1/namespaces/" + namespace

	if reply, _ := server.ServiceAccount(t, namespace, "nobody", "").Do(http.MethodGet, apps+"/deployments", ""); reply.Get("code").Int() != http.StatusForbidden {
		t.Errorf("an account with no role got %s", reply)
	}
	operator := server.ServiceAccount(t, namespace, "operator", "cluster-admin")
	operator.Await(t, apps+"/deployments")
	applied := operator.Must(t, http.MethodPatch, apps+"/deployments/web?fieldManager=gitops&force=true", `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web"},
		"spec":{"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"main","image":"web"}]}}}}`)
	if operation := applied.Get("metadata.managedFields.0.operation").Str; operation != "Apply" {
		t.Errorf("the operation is %q", operation)
	}
	server.Eventually(t, func() error {
		if operator.Must(t, http.MethodGet, apps+"/replicasets", "").Get("items.#").Int() == 0 {
			return errors.New("the Deployment has no ReplicaSet")
		}
		return nil
	})
	if log, err := os.ReadFile(filepath.Join(server.Dir, "audit.log")); !strings.Contains(string(log), namespace+":operator") {
		t.Errorf("the audit log lacks the operator's write: %v\n%s", err, log)
	}

	server.DefineKind(t, "example.com", "Widget", "widgets")
	operator.Must(t, http.MethodPost, "/apis/example.com/v1/namespaces/"+namespace+"/widgets", `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"}}`)
}
