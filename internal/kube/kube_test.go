package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMatchTakesKubectlsNames(t *testing.T) {
	catalog := &Catalog{Resources: []*Resource{
		{Version: "v1", Kind: "Service", Plural: "services", shortNames: []string{"svc"}},
		{Group: "apps", Version: "v1", Kind: "Deployment", Plural: "deployments", singular: "deployment", shortNames: []string{"deploy"}},
		{Group: "serving.example.com", Version: "v2", Kind: "Service", Plural: "services"},
		{Group: "example.com", Version: "v1", Kind: "Deploy", Plural: "deploys"},
	}, Broken: map[string]error{"metrics.example.com/v1": os.ErrDeadlineExceeded}}
	for name, want := range map[string]string{
		"svc":                             "[services]",
		"Service":                         "[services services.serving.example.com]",
		"services.v1.":                    "[services]",
		"services.serving":                "[services.serving.example.com]",
		"services.v1.serving.example.com": "[services.serving.example.com]",
		"DEPLOYMENTS.v1.apps":             "[deployments.apps]",
		"deploy":                          "[deploys.example.com deployments.apps]",
		"deploy.apps":                     "[deployments.apps]",
		"deploymnet":                      `did you mean "deployment"?`,
		"services.apps":                   `no resource type "services.apps"`,
		"loads.metrics.example.com":       "metrics.example.com/v1: i/o timeout",
	} {
		if resources, err := catalog.Match(name); !strings.Contains(fmt.Sprint(resources, err), want) {
			t.Errorf("%s: got %v, %v; want %s", name, resources, err, want)
		}
	}
}

// A real server cannot be made to fail in each of these ways on demand.
func TestAWatchResumesAfterItIsCutOffOrExpires(t *testing.T) {
	event := func(eventType, version string) string {
		return fmt.Sprintf(`{"type":%q,"object":{"metadata":{"name":"v%s","resourceVersion":%[2]q}}}`, eventType, version)
	}
	replies := map[string]string{
		"1": event("ADDED", "2") + event("BOOKMARK", "3") + `{"type":"MODI`,
		"3": event("MODIFIED", "4") + `{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}`,
		"":  `{"metadata":{"resourceVersion":"9"}}`,
		"9": event("DELETED", "10"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, replies[r.URL.Query().Get("resourceVersion")])
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	content := "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: '" + server.URL + "'}}]"
	if err := os.WriteFile(kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := NewClient(Config{Kubeconfig: kubeconfig})
	if err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	err = client.Watch(ctx, Query{Resource: &Resource{Version: "v1", Plural: "pods"}}, "1", func(e Event) {
		if got = append(got, string(e.Type)+" "+e.Metadata.Name); e.Type == Deleted {
			stop()
		}
	})
	if want := []string{"ADDED v2", "MODIFIED v4", "GAP ", "DELETED v10"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
