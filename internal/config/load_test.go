package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

// clearVariables keeps the settings of whoever runs the tests out of them.
func clearVariables(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, envPrefix) {
			t.Setenv(name, "")
		}
	}
}

// input is what a user gives: the content of loopwatch.yaml in the working directory, variables and flags.
type input struct {
	file      string
	variables map[string]string
	flags     []string
}

func (in input) prepare(t *testing.T) *pflag.FlagSet {
	t.Helper()
	clearVariables(t)
	t.Chdir(t.TempDir())
	for name, value := range in.variables {
		t.Setenv(name, value)
	}
	if in.file != "" {
		writeFile(t, "loopwatch.yaml", in.file)
		in.flags = append(in.flags, "--config", "loopwatch.yaml")
	}
	return parseFlags(t, in.flags...)
}

func (in input) load(t *testing.T) Config {
	t.Helper()
	return mustLoad(t, in.prepare(t))
}

func parseFlags(t *testing.T, args ...string) *pflag.FlagSet {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func mustLoad(t *testing.T, flags *pflag.FlagSet) Config {
	t.Helper()
	cfg, err := Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	cfg.origins = nil
	return cfg
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func TestNothingGivenMeansDefaults(t *testing.T) {
	for name, in := range map[string]input{
		"no file":         {},
		"only comments":   {file: "# nothing yet\n"},
		"empty sections":  {file: "---\nhttp:\nsinks:\n  slack:\n---\n"},
		"empty variables": {variables: map[string]string{"LOOPWATCH_HTTP_ADDR": "", "LOOPWATCH_SLACK_URL": " ", "LOOPWATCH_CONFIG": ""}},
	} {
		t.Run(name, func(t *testing.T) { equal(t, "settings", in.load(t), Default()) })
	}
}

func TestFlagWinsOverVariableOverFile(t *testing.T) {
	cfg := input{
		file:      "log_level: debug\ndata_dir: /file\nhttp: {addr: 'file:1'}\nrules: [/a, /b]\n",
		variables: map[string]string{"LOOPWATCH_DATA_DIR": "/variable", "LOOPWATCH_HTTP_ADDR": "variable:1", "LOOPWATCH_LOG_LEVEL": ""},
		flags:     []string{"--http-addr", "flag:1", "--rules", "x,y.yaml", "--rules", "z"},
	}.load(t)
	equal(t, "log_level", cfg.LogLevel, "debug")
	equal(t, "data_dir", cfg.DataDir, "/variable")
	equal(t, "http.addr", cfg.HTTP.Addr, "flag:1")
	equal(t, "rules", cfg.Rules, []string{"x,y.yaml", "z"})
}

func TestLoadFlagsIgnoresVariables(t *testing.T) {
	cfg, err := LoadFlags(input{
		variables: map[string]string{"LOOPWATCH_SLACK_URL": "https://slack.example.com/x", "LOOPWATCH_CONFIG": "missing.yaml"},
		flags:     []string{"--webhook-url", "https://example.com/hook"},
	}.prepare(t))
	if err != nil || len(cfg.Sinks.Slack) != 0 || len(cfg.Sinks.Webhook) != 1 {
		t.Errorf("got %+v, %v; want only the flag's webhook", cfg.Sinks, err)
	}
}

func TestEverySettingHasAVariableOfItsOwn(t *testing.T) {
	seen := map[string]string{variableOf(FileFlag): "the file's name"}
	for _, key := range allKeys() {
		if other, clash := seen[variableOf(key)]; clash {
			t.Errorf("%s and %s share %s", key, other, variableOf(key))
		}
		seen[variableOf(key)] = key
	}
}

func TestVariablesOfEveryType(t *testing.T) {
	cfg := input{variables: map[string]string{
		"LOOPWATCH_LIMITS_MAX_LINE_BYTES":              "64 KiB",
		"LOOPWATCH_LIMITS_MAX_CONNECTIONS":             "10",
		"LOOPWATCH_NOTIFY_REMINDER_INTERVAL":           "1d12h",
		"LOOPWATCH_LOKI_PULL_TLS_INSECURE_SKIP_VERIFY": "TRUE",
		"LOOPWATCH_HTTP_UI_AUTH_TOKEN":                 "*: {${not} yaml\n",
		"LOOPWATCH_FORWARD_ADDR":                       "off",
		"LOOPWATCH_RULES":                              "a.yaml, more/",
		"LOOPWATCH_OPERATORS_INCLUDE":                  `["a/*", "b/c"]`,
		"LOOPWATCH_EVIDENCE_MASK":                      `[A-Z]{2,4}-\d+`,
		"LOOPWATCH_SINKS_WEBHOOK":                      `[{"name":"pager","url":"https://example.com","match":{"severity":"critical"}}]`,
	}}.load(t)
	equal(t, "size", cfg.Limits.MaxLineBytes, 64<<10)
	equal(t, "number", cfg.Limits.MaxConnections, 10)
	equal(t, "duration", cfg.Notify.ReminderInterval, 36*time.Hour)
	equal(t, "switch", cfg.LokiPull.TLS.InsecureSkipVerify, true)
	equal(t, "credential", cfg.HTTP.UIAuth.Token.Reveal(), "*: {${not} yaml")
	equal(t, "forward.addr", cfg.Forward.Addr, "")
	equal(t, "list with commas", cfg.Rules, []string{"a.yaml", "more/"})
	equal(t, "list in JSON", cfg.Engine.Operators.Include, []string{"a/*", "b/c"})
	equal(t, "pattern", cfg.Engine.Evidence.Mask, []string{`[A-Z]{2,4}-\d+`})
	equal(t, "sink", cfg.Sinks.Webhook[0].Match.Severity, []string{"critical"})
}

func TestSinksInTheFile(t *testing.T) {
	cfg := input{
		file: `
sinks:
  loki:
    - &first
      name: eu
      url: https://loki.example.com
      labels: {Team: Platform}
      headers:
        X-Api.Key: Key ${API_KEY}
    - <<: *first
      name: us
  slack:
    name: team
    url: https://slack.example.com/team
`,
		variables: map[string]string{"API_KEY": "0123"},
		flags:     []string{"--slack-url", "https://slack.example.com/all"},
	}.load(t)
	us := cfg.Sinks.Loki[1]
	equal(t, "name", us.Name, "us")
	equal(t, "labels", us.Labels, map[string]string{"Team": "Platform"})
	equal(t, "header", us.Headers["X-Api.Key"].Reveal(), "Key 0123")
	equal(t, "the file's Slack sink", cfg.Sinks.Slack[0].Name, "team")
	equal(t, "the flag's Slack sink", cfg.Sinks.Slack[1].URL.Reveal(), "https://slack.example.com/all")
}

func TestCredentialsAreKeptAsWritten(t *testing.T) {
	for _, token := range []string{"007", "1e3", "0x1F", "true", "2026-01-02", "pa$$word"} {
		equal(t, "token", input{file: "http: {ui_auth: {token: " + token + "}}"}.load(t).HTTP.UIAuth.Token.Reveal(), token)
	}
}

func TestPathsStartFromTheFile(t *testing.T) {
	flags := input{variables: map[string]string{"LOOPWATCH_CONFIG": "etc/loopwatch.yaml", "LOOPWATCH_HTTP_UI_AUTH_TOKEN_FILE": "token"}}.prepare(t)
	writeFile(t, "etc/loopwatch.yaml", "data_dir: data\nrules: [rules, /absolute]\nwebhook_url_file: hook\n")
	writeFile(t, "etc/hook", "https://example.com/hook\n")

	cfg := mustLoad(t, flags)
	equal(t, "data_dir", cfg.DataDir, "etc/data")
	equal(t, "rules", cfg.Rules, []string{"etc/rules", "/absolute"})
	equal(t, "webhook", cfg.Sinks.Webhook[0].URL.Reveal(), "https://example.com/hook")
	equal(t, "a variable's path", cfg.HTTP.UIAuth.TokenFile, "token")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# café\nlog_level: warn\nhttp:\n  addr: 127.0.0.1:1\n  ui_auth:\n    username: zoë\n    password: x\nlimits:\n  idle_timeout: 90s\n"
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := input{file: clean}.load(t)
	equal(t, "username", want.HTTP.UIAuth.Username, "zoë")
	for name, content := range map[string]string{
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":     "\ufeff" + clean,
		"UTF-16 LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE, no mark":  utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"blank lines":         "\n\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"non-breaking spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"capitals":            strings.NewReplacer("log_level", "LOG_LEVEL", "warn", "Warning", "http", "HTTP", "90s", "1M 30S").Replace(clean),
		"dotted keys":         "log_level: warn\nhttp.addr: 127.0.0.1:1\nhttp.ui_auth.username: zoë\nhttp: {ui_auth.password: x}\nlimits.idle_timeout: 90s",
		"JSON":                `{"log_level":"warn","http":{"addr":"127.0.0.1:1","ui_auth":{"username":"zoë","password":"x"}},"limits":{"idle_timeout":"90s"}}`,
	} {
		t.Run(name, func(t *testing.T) { equal(t, "settings", input{file: content}.load(t), want) })
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "1_000": 1000, "512B": 512, "16MiB": 16 << 20, "16Mi": 16 << 20, "1.5 GiB": 3 << 29, "2kb": 2000, "5M": 5e6, "1TB": 1e12,
	} {
		if got, err := parseSize(text); got != want || err != nil {
			t.Errorf("parseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "MiB", "1,5GB", "16 bits", "99999999999TiB"} {
		if got, err := parseSize(text); err == nil {
			t.Errorf("parseSize(%q) = %d, want an error", text, got)
		}
	}
}

func TestWarningsOfUnknownVariables(t *testing.T) {
	input{variables: map[string]string{
		"LOOPWATCH_SLAK_URL": "secret", "LOOPWATCH_HTTP_PORT": "9000", "LOOPWATCH_UNSET": "", "LOOPWATCH_DATA_DIR": "/data",
		// What Kubernetes sets for the Services loopwatch and loopwatch-nats.
		"LOOPWATCH_PORT": "tcp://10.0.0.1:9880", "LOOPWATCH_PORT_9880_TCP": "tcp://10.0.0.1:9880", "LOOPWATCH_PORT_9880_TCP_ADDR": "10.0.0.1",
		"LOOPWATCH_SERVICE_HOST": "10.0.0.1", "LOOPWATCH_SERVICE_PORT": "9880", "LOOPWATCH_SERVICE_PORT_HTTP": "9880",
		"LOOPWATCH_NATS_PORT": "tcp://10.0.0.2:4222", "LOOPWATCH_NATS_SERVICE_HOST": "10.0.0.2",
	}}.prepare(t)
	want := []string{
		"LOOPWATCH_HTTP_PORT is not a setting; see docs/configuration.md for the variables",
		"LOOPWATCH_SLAK_URL is not a setting; did you mean LOOPWATCH_SLACK_URL?",
	}
	if got := Warnings(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLocalURL(t *testing.T) {
	for addr, want := range map[string]string{
		":9880": "http://127.0.0.1:9880", "0.0.0.0:1": "http://127.0.0.1:1", "[::]:1": "http://127.0.0.1:1", "[::1]:1": "http://[::1]:1", "pod:1": "http://pod:1",
	} {
		equal(t, addr, HTTP{Addr: addr}.LocalURL(), want)
	}
}

func TestTheLokiPullAddressIsACredential(t *testing.T) {
	cfg := input{
		file:      "loki_pull:\n  url: http://u:${PASSWORD}@loki.example\n  query: '{a=\"b\"}'",
		variables: map[string]string{"PASSWORD": "hunter2"},
	}.load(t)
	equal(t, "url", cfg.LokiPull.URL.Reveal(), "http://u:hunter2@loki.example")
	equal(t, "the password prints", strings.Contains(fmt.Sprintf("%+v", cfg), "hunter2"), false)

	cfg = input{file: "loki_pull:\n  url_file: address\n  query: '{a=\"b\"}'"}.load(t)
	equal(t, "url_file turns the input on", cfg.LokiPull.Enabled(), true)
	pull := cfg.LokiPullFrom("http://other.example", "{}", "")
	equal(t, "a given address, and url_file", []string{pull.URL.Reveal(), pull.URLFile}, []string{"http://other.example", ""})
}

func TestAnEmptySinkFlagIsRefusedAndAnEmptyVariableIsUnset(t *testing.T) {
	for _, key := range SinkFlags()[1:] {
		flag := "--" + flagOf(key)
		if _, err := Load(input{flags: []string{flag, ""}}.prepare(t)); err == nil || !strings.HasPrefix(err.Error(), flag+": the address is empty") {
			t.Errorf("%s gave %v", flag, err)
		}
		equal(t, "the sinks", input{variables: map[string]string{variableOf(key): ""}}.load(t).Sinks, Default().Sinks)
	}
}
