package sinks

import (
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestLinks(t *testing.T) {
	at := time.Date(2026, 1, 15, 10, 0, 0, 0, time.UTC)
	a := model.Alert{
		Cluster: "eu", Operator: "eu/ops/widget", StartedAt: at, LastSeenAt: at,
		Object: model.Object{Namespace: "shop", Name: `a"} or {x=~".+&b`},
	}
	for template, want := range map[string]string{
		"": "",
		"https://l.example/?c={cluster}&n={operator_namespace}&w={workload}": "https://l.example/?c=eu&n=ops&w=widget",
		"https://l.example/?o={operator}&t={from}..{to_ms}":                  "https://l.example/?o=eu%2Fops%2Fwidget&t=2026-01-15T09%3A55%3A00Z..1768471500000",
		`https://l.example/?q={ns="{namespace}"} |= "{name}"`:                "https://l.example/?q=%7Bns=%22shop%22%7D%20%7C=%20%22aorx.b%22",
	} {
		links := Links{LogsURL: template}
		if got, err := links.Logs(a), links.Validate(); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", template, got, err, want)
		}
	}
	if got := (Links{ExternalURL: "https://x.example/lw/"}).Page("ab12"); got != "https://x.example/lw/alerts/ab12" {
		t.Errorf("the page is at %s", got)
	}
	if got := (Links{}).Page("ab12"); got != "" {
		t.Errorf("with no external address the page is at %s", got)
	}
}
