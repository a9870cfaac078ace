package post

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/sinks"
)

func try(t *testing.T, e sinks.Endpoint) error {
	t.Helper()
	client, err := New(e, "")
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Post(t.Context(), "text/plain", nil, nil)
	return err
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBaseOrFullAddress(t *testing.T) {
	for address, want := range map[secret.Value]string{
		"http://h:3100":                          "http://h:3100/loki/api/v1/push",
		"http://h/":                              "http://h/loki/api/v1/push",
		"http://h/loki":                          "http://h/loki/api/v1/push",
		"http://h/myloki/":                       "http://h/myloki/loki/api/v1/push",
		"http://h/insert?x=1":                    "http://h/insert/loki/api/v1/push?x=1",
		"http://h/loki/api/v1/push/":             "http://h/loki/api/v1/push",
		"http://h/insert/loki/api/v1/push?x=1&y": "http://h/insert/loki/api/v1/push?x=1&y",
	} {
		client, err := New(sinks.Endpoint{URL: address}, "/loki/api/v1/push")
		if err != nil || client.url != want {
			t.Errorf("%q gives %+v, %v; want %s", address.Reveal(), client, err, want)
		}
	}
}

func TestCredentialsAreSentAndNeverRepeated(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	address := receiver.URL + "/hooks/hunter2-path"
	for want, e := range map[string]sinks.Endpoint{
		"Bearer hunter2":     {URLFile: file(t, address+"\n"), Auth: access.Credentials{TokenFile: file(t, "hunter2\n")}},
		"Basic dTpodW50ZXIy": {URL: secret.Value(address), Auth: access.Credentials{Username: "u", Password: "hunter2"}},
		"Basic djpodW50ZXIy": {URL: secret.Value(strings.Replace(address, "//", "//v:hunter2@", 1))},
	} {
		receiver.Next(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != want {
				t.Errorf("Authorization is %q, want %q", got, want)
			}
			http.Error(w, "bad hunter2 in "+want+" at "+r.URL.Path, http.StatusForbidden)
		})
		if err := try(t, e); err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with no credential", err)
		}
	}
}

func TestPrivateAuthority(t *testing.T) {
	server := httptest.NewTLSServer(sinktest.Answer(http.StatusOK, ""))
	defer server.Close()
	e := sinks.Endpoint{URL: secret.Value(server.URL)}
	if err := try(t, e); err == nil || sinks.IsPermanent(err) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown authority gives %v", err)
	}
	e.TLS.CAFile = file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if err := try(t, e); err != nil {
		t.Error(err)
	}
}

func TestSilenceTimesOut(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	receiver.Next(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	e := receiver.Endpoint("")
	e.Timeout = 20 * time.Millisecond
	if err := try(t, e); err == nil || sinks.IsPermanent(err) || err.Error() != "no answer within 20ms" {
		t.Errorf("got %v", err)
	}
}

func TestValidateReportsEveryMistake(t *testing.T) {
	err := Validate(sinks.Endpoint{
		URL: "hooks.example.com/hunter2", URLFile: "f", Timeout: -1, Auth: access.Credentials{Token: "t", Username: "u"},
		Headers: map[string]secret.Value{"a b": "", "c": "hunter2\n"},
	})
	for _, want := range []string{"url: url_file is set", "url: it is not", "timeout: ", "auth: ", "auth.username", `headers: "a b"`, "headers.c: "} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v lacks %q, or holds a secret", err, want)
		}
	}
}
