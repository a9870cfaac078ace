package config

import (
	"errors"
	"strings"
	"testing"
)

func TestMistakesNameTheirPlaceAndRemedy(t *testing.T) {
	for _, c := range []struct {
		input
		want string
	}{
		{input{file: "data_dri: /x"}, `loopwatch.yaml:1:1: data_dri: unknown setting; did you mean "data_dir"?`},
		{input{file: "logLevel: info"}, `loopwatch.yaml:1:1: logLevel: unknown setting; did you mean "log_level"?`},
		{input{file: "http_addr: x:1"}, `http_addr: unknown setting; did you mean "http.addr"?`},
		{input{file: "notify:\nexternal_url: x"}, `loopwatch.yaml:2:1: external_url: unknown setting; did you mean "notify.external_url"?`},
		{input{file: "http:\n  port: 80"}, `loopwatch.yaml:2:3: http.port: unknown setting; the keys here are addr, tls, ingest_auth, ui_auth`},
		{input{file: "sinks:\n  slack:\n  - url: https://a.example\n    chanel: x"}, `4:5: sinks.slack[0].chanel: unknown setting; did you mean "channel"?`},
		{input{file: "sinks:\n- type: slack"}, `2:1: sinks: expected settings, each written as "key: value"; its keys are slack, webhook, loki, alertmanager`},
		{input{file: "limits:\n  idle_timeout: 5"}, `loopwatch.yaml:2:17: limits.idle_timeout: "5" needs a unit; try "5m"`},
		{input{file: "limits: {idle_timeout: soon}"}, `"soon" is not a duration; write it as in "30s"`},
		{input{file: "limits: {max_body_bytes: lots}"}, `limits.max_body_bytes: "lots" is not a size`},
		{input{file: "nats: {partitions: 1.5}"}, `nats.partitions: "1.5" is not a whole number`},
		{input{file: "nats:\n  partitions: 0"}, `loopwatch.yaml:2:15: nats.partitions`},
		{input{file: "evidence: {raw_lines: maybe}"}, `"maybe" is neither true nor false`},
		{input{file: "evidence:\n  mask: ['(']"}, `loopwatch.yaml:2:`},
		{input{file: "loki_pull:\n  query: {namespace=\"a\"}"}, `2:10: loki_pull.query: expected a single value; put it in single quotes`},
		{input{file: "log_level: info\nLOG_LEVEL: warn"}, `loopwatch.yaml:2:1: LOG_LEVEL: is also set on line 1; keep one`},
		{input{file: "http:\n  ui_auth:\n    username: a"}, `loopwatch.yaml:3:15: http.ui_auth.username and`},
		{input{file: "sinks:\n  webhook:\n  - name: a"}, `loopwatch.yaml:3:5: sinks.webhook[0].url: it is missing`},
		{input{file: "slack_url: ${NO_SUCH_WEBHOOK}"}, `1:12: slack_url: the variable NO_SUCH_WEBHOOK is not set`},
		{input{file: "http:\n\taddr: x:1"}, `loopwatch.yaml:2: not valid YAML: a tab indents this line; indent with spaces`},
		{input{file: "My settings\nlog_level: info"}, `start any line that is not a setting with #`},
		{input{file: "log_level: info\n---\nlog_format: json"}, `loopwatch.yaml:3: a second YAML document starts here`},
		{input{file: "```yaml\nlog_level: info\n```"}, `loopwatch.yaml:1: not valid YAML`},
		{input{file: "# caf\xe9\nlog_level: info"}, `save the file as plain text in UTF-8`},
		{input{file: "- log_level: info"}, `loopwatch.yaml:1: expected settings`},
		{input{file: "http: &self\n  <<: *self"}, `expected the alias of one other mapping`},
		{input{flags: []string{"--config", "missing.yaml"}}, `reading the settings: open missing.yaml: no such file`},
		{input{flags: []string{"--forward-addr", ":242240"}}, `--forward-addr: forward.addr: ":242240" is not a host and port; try "127.0.0.1:24224"`},
		{input{flags: []string{"--http-addr", "9880"}}, `--http-addr: http.addr: "9880" is not a host and port; try "127.0.0.1:9880"`},
		{input{flags: []string{"--loki-url", "loki"}}, `--loki-url: sinks.loki[0].url: `},
		{input{variables: map[string]string{"LOOPWATCH_LOG_LEVEL": "loud"}}, `LOOPWATCH_LOG_LEVEL: log_level: "loud" is not known; use one of debug, info, warn, error`},
		{input{variables: map[string]string{"LOOPWATCH_SLACK_URL_FILE": "missing"}}, `LOOPWATCH_SLACK_URL_FILE: slack_url_file: open missing: no such file`},
		{input{variables: map[string]string{"LOOPWATCH_SINKS_LOKI": "[{url: x}] and more"}}, `LOOPWATCH_SINKS_LOKI: sinks.loki: not valid YAML or JSON`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Load(c.prepare(t))
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v\nwant one mistake, with %s", err, c.want)
			}
		})
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, err := Load(input{
		file:      "log_format: xml\nlimits:\n  idle_timeout: 5\nforwerd: {}\n",
		variables: map[string]string{"LOOPWATCH_NATS_PARTITIONS": "many"},
	}.prepare(t))
	if err == nil {
		t.Fatal("no error")
	}
	lines := strings.Split(err.Error(), "\n")
	starts := []string{"4 problems with the settings", "loopwatch.yaml:1:13: log_format", "loopwatch.yaml:3:17: limits.idle_timeout", "loopwatch.yaml:4:1: forwerd", "LOOPWATCH_NATS_PARTITIONS: "}
	for i, start := range starts {
		if len(lines) != len(starts) || !strings.HasPrefix(lines[i], start) {
			t.Fatalf("got\n%v\nwant lines that start with %q", err, starts)
		}
	}
}

func TestMistakesShowNoCredential(t *testing.T) {
	for _, in := range []input{
		{file: "slack_url: hunter2"},
		{file: "slack_url: [hunter2]"},
		{file: "slack_url: *hunter2"},
		{file: "slack_url:hunter2"},
		{file: "nats: {token:hunter2}"},
		{file: "nats: {tokn: hunter2}"},
		{file: "nats: {url: 'http://a:hunter2@b'}"},
		{file: "http: {ui_auth: hunter2}"},
		{file: "sinks: {webhook: [{url: 'https://a.example', headers: {Authorization:hunter2}}]}"},
		{variables: map[string]string{"LOOPWATCH_SINKS_SLACK": `[{"url": "hunter2"`}},
		{variables: map[string]string{"LOOPWATCH_SINKS_SLACK": "https://slack.example.com/hunter2"}},
	} {
		if _, err := Load(in.prepare(t)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want an error without the credential", in, err)
		}
	}
}

func TestLocateFindsLaterMistakes(t *testing.T) {
	cfg, err := Load(input{file: "http:\n  ui_auth:\n    token_file: /missing"}.prepare(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "error", cfg.Locate(errors.New("http.ui_auth.token_file: gone")).Error(), "loopwatch.yaml:3:17: http.ui_auth.token_file: gone")
	equal(t, "error of a default", cfg.Locate(errors.New("forward.addr: busy")).Error(), "forward.addr: busy")
	equal(t, "no error", cfg.Locate(nil), nil)
}

func TestPatternsThatCannotMatchLoadWithAWarning(t *testing.T) {
	cfg, err := Load(input{file: `operators: {exclude: [dev/*, dev-.*]}
sinks:
  webhook:
    - url: https://a.example
      match: {detector: [stuck_error, "!my-*"], namespace: "shop,web", operator: a-operator}`}.prepare(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "warnings", cfg.PatternWarnings([]string{"stuck-error", "my-rule"}), []string{
		`loopwatch.yaml:5:60: sinks.webhook[0].match.namespace[0]: "shop,web" is unlikely to match anything: it is one pattern, not a list; give each an entry of its own`,
		`loopwatch.yaml:5:26: sinks.webhook[0].match.detector[0]: "stuck_error" matches no detector or rule; did you mean "stuck-error"?`,
		`loopwatch.yaml:1:30: operators.exclude[1]: "dev-.*" is unlikely to match anything: it is no regular expression: * alone is any text, and ? one character`,
	})
}
