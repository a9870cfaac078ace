package kubetest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Client is one user of a Server. Bodies are JSON. It is safe for concurrent use.
type Client struct {
	// UserAgent names the field manager, up to its first slash.
	Token, UserAgent string

	server *Server
}

// As returns the same user with another user agent, and so another field manager.
func (c Client) As(userAgent string) Client {
	c.UserAgent = userAgent
	return c
}

// Do makes a request, and returns the reply. A status outside 2xx is an error.
// A PATCH is a merge patch, or a server-side apply if the path has force=true.
func (c Client) Do(method, path, body string) (gjson.Result, error) {
	request, err := http.NewRequest(method, c.server.URL+path, strings.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	contentType := "application/json"
	if request.URL.Query().Get("force") == "true" {
		contentType = "application/apply-patch+yaml"
	} else if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "User-Agent": {c.UserAgent}, "Content-Type": {contentType}}
	response, err := c.server.http.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return gjson.ParseBytes(reply), err
}

// Must is Do, and fails the test on an error.
func (c Client) Must(t testing.TB, method, path, body string) gjson.Result {
	t.Helper()
	reply, err := c.Do(method, path, body)
	must(t, err)
	return reply
}

// Await waits until a GET of path succeeds, and returns the reply.
func (c Client) Await(t testing.TB, path string) (reply gjson.Result) {
	t.Helper()
	c.server.Eventually(t, func() (err error) {
		reply, err = c.Do(http.MethodGet, path, "")
		return err
	})
	return reply
}

// Kubeconfig writes a kubeconfig for this user, and returns its path. Its one
// context is named "test", and has the given namespace, which may be empty.
func (c Client) Kubeconfig(t testing.TB, namespace string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, []byte(c.kubeconfig(namespace)), 0o600))
	return path
}

func (c Client) kubeconfig(namespace string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, namespace, c.server.URL, c.server.CAFile, c.Token)
}

// Namespace makes a namespace with a name of its own, and returns the name.
func (s *Server) Namespace(t testing.TB) string {
	t.Helper()
	return s.Admin.Must(t, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"generateName":"test-"}}`).Get("metadata.name").Str
}

// ServiceAccount makes a service account that has a ClusterRole throughout the
// cluster, or no rights if clusterRole is empty. Its name is its user agent.
func (s *Server) ServiceAccount(t testing.TB, namespace, name, clusterRole string) Client {
	t.Helper()
	accounts := "/api/v1/namespaces/" + namespace + "/serviceaccounts"
	s.Admin.Must(t, http.MethodPost, accounts, fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	if clusterRole != "" {
		s.Admin.Must(t, http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", fmt.Sprintf(
			`{"metadata":{"generateName":"test-"},"roleRef":{"kind":"ClusterRole","name":%q},"subjects":[{"kind":"ServiceAccount","namespace":%q,"name":%q}]}`,
			clusterRole, namespace, name))
	}
	token := s.Admin.Must(t, http.MethodPost, accounts+"/"+name+"/token", `{}`).Get("status.token").Str
	client := Client{Token: token, UserAgent: name, server: s}
	client.Await(t, "/api")
	return client
}

// DefineKind adds a namespaced custom resource, at version v1, that takes any
// fields and has a status subresource. It returns once the resource is served.
func (s *Server) DefineKind(t testing.TB, group, kind, plural string, shortNames ...string) {
	t.Helper()
	short, err := json.Marshal(shortNames)
	must(t, err)
	s.Admin.Must(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{
		"metadata": {"name": "%[1]s.%[2]s"},
		"spec": {"group": %[2]q, "scope": "Namespaced", "names": {"plural": %[1]q, "kind": %[3]q, "shortNames": %[4]s},
			"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
				"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`,
		plural, group, kind, short))
	s.Admin.Await(t, "/apis/"+group+"/v1/"+plural)
}
