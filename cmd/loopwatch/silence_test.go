package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
)

func runSilence(t *testing.T, args ...string) (stdout string, err error) {
	var out, messages strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"silence"}, args...))
	root.SetOut(&out)
	root.SetErr(&messages)
	err = root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestSilenceReachesAServerWithTLSAndACredential(t *testing.T) {
	dir := t.TempDir()
	cert, key := accesstest.Certificate(t, dir)
	otherCert, otherKey := accesstest.Certificate(t, t.TempDir())
	settings := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const form = "http: {tls: {cert_file: %q, key_file: %q}, ui_auth: {token: made-up}}"
	own, other := settings("own.yaml", fmt.Sprintf(form, cert, key)), settings("other.yaml", fmt.Sprintf(form, otherCert, otherKey))
	server := runInBackground(t, "serve", "--config", own, "--data-dir", filepath.Join(dir, "data"), "--http-addr", "127.0.0.1:0", "--forward-addr", "off")
	addr := server.await(`url=https://(\S+)`)
	beside := []string{"--config", own, "--http-addr", addr}

	id, err := runSilence(t, append([]string{"add", "-n", "shop", "--name", "orders", "--for", "7d", "--author", "ana", "--comment", "fixed\x1b[2J soon"}, beside...)...)
	if id = strings.TrimSpace(id); err != nil || id == "" {
		t.Fatalf("add printed %q, %v", id, err)
	}
	row := regexp.MustCompile(id + ` +in 7d +0 +ana +namespace=shop name=orders +fixed\[2J soon`)
	server.until("the silence to be listed", func() bool {
		out, _ := runSilence(t, "list", "--config", own, "--url", "https://"+addr, "--ca-file", cert)
		return row.MatchString(out)
	})
	if _, err := runSilence(t, append([]string{"expire", id}, beside...)...); err != nil {
		t.Error(err)
	}
	active, _ := runSilence(t, append([]string{"list"}, beside...)...)
	if all, err := runSilence(t, append([]string{"list", "--all", "-o", "json"}, beside...)...); active != "" || !strings.Contains(all, `"status":"expired"`) {
		t.Errorf("once expired, it lists %q, and with --all %q, %v", active, all, err)
	}

	for want, args := range map[string][]string{
		"say what to silence":               {"add"},
		"--for: \"7\" needs a unit":         {"add", "--name", "a", "--for", "7"},
		`did you mean "stuck-error"`:        append([]string{"add", "--rule", "stuck_error"}, beside...),
		"no silence has this id":            append([]string{"expire", "unknown"}, beside...),
		"LOOPWATCH_HTTP_UI_AUTH_TOKEN":      {"list", "--url", "https://" + addr, "--ca-file", cert},
		"--ca-file":                         {"list", "--url", "https://" + addr},
		"not the one in http.tls.cert_file": {"list", "--config", other, "--http-addr", addr},
		"full address":                      {"list", "--url", addr},
	} {
		if _, err := runSilence(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", args, err, want)
		}
	}
}
