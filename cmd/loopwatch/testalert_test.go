package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

func runTestAlert(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"test-alert"}, args...))
	root.SetOut(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestTestAlertReportsEachAnswer(t *testing.T) {
	var hooks atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hook":
			hooks.Add(1)
		case "/slack":
			http.Error(w, "no_service", http.StatusNotFound)
		case "/loki/api/v1/push":
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	flags := []string{"--slack-url", server.URL + "/slack", "--webhook-url", server.URL + "/hook", "--loki-url", server.URL, "--alertmanager-url", server.URL}

	out, err := runTestAlert(t, flags...)
	if !errors.Is(err, errFindings) || hooks.Load() != 1 {
		t.Errorf("got %v after %d hooks", err, hooks.Load())
	}
	for _, want := range []string{
		`slack +refused +HTTP 404 Not Found: no_service`, `webhook +ok +accepted in `,
		`loki +failed +HTTP 503 Service Unavailable \(serve would retry\)`, `alertmanager +ok `,
	} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("the report lacks %s:\n%s", want, out)
		}
	}

	if out, err = runTestAlert(t, append(flags, "--sink", "webhook", "--resolve")...); err != nil || hooks.Load() != 3 || strings.Contains(out, "slack") {
		t.Errorf("one sink alone gives %v after %d hooks:\n%s", err, hooks.Load(), out)
	}
}

func TestTestAlertNamesAMistake(t *testing.T) {
	for want, args := range map[string][]string{
		"no sink is set":                nil,
		"choose from webhook":           {"--webhook-url", "http://localhost", "--sink", "pager"},
		"use info, warning or critical": {"--severity", "high"},
	} {
		if _, err := runTestAlert(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", args, err, want)
		}
	}
}
