package delivery

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/sinks"
)

func names(cfg Config) ([]string, error) {
	routes, err := New(cfg, Environment{
		Store: func(string) sinks.Store { return memoryStore{} }, Registerer: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	})
	var all []string
	for _, r := range routes {
		all = append(all, r.Name())
	}
	return all, err
}

func TestSinksAreNamedAfterTheirType(t *testing.T) {
	const url = "http://localhost"
	cfg := DefaultConfig()
	if got, err := names(cfg); err != nil || !slices.Equal(got, []string{"console"}) {
		t.Errorf("with no sink set there are %v, %v", got, err)
	}
	cfg.Add(URLs{Slack: url, Webhook: url, Loki: url, Alertmanager: url})
	if got, err := names(cfg); err != nil || !slices.Equal(got, []string{"slack", "webhook", "loki", "alertmanager"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEveryMistakeIsReportedUnderItsKey(t *testing.T) {
	cfg := Config{Webhook: []Webhook{
		{Routing: Routing{Name: "a.b", Match: Match{Severity: []string{"high"}, Namespace: []string{"a|b", ""}}}},
		{Routing: Routing{Name: "loki"}},
	}}
	cfg.Add(URLs{Loki: "loki:3100"})
	err := cfg.Validate()
	for _, want := range []string{
		`sinks.webhook[0].name: "a.b"`, `sinks.webhook[0].match.severity: "high"`, `sinks.webhook[0].match.namespace: "a|b" looks like`,
		"sinks.webhook[0].match.namespace: a pattern is empty", "sinks.webhook[1].url: it is missing",
		`sinks.loki[0].name: sinks.webhook[1] is called "loki" too`, "sinks.loki[0].url: it is not a full address",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	cfg := Config{Slack: make([]Slack, 1)}
	cfg.Slack[0].URLFile = t.TempDir() + "/absent"
	if _, err := names(cfg); cfg.Validate() != nil || err == nil || !strings.HasPrefix(err.Error(), "sinks.slack[0].url_file: ") {
		t.Errorf("got %v", err)
	}
}
