package scan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
	"github.com/loopwatch/loopwatch/internal/testing/scantest"
)

// slowFight lasts an hour, which is far beyond the disorder that the engine takes.
func slowFight() []string {
	const web = "apps/deployments:shop/web"
	return audittest.Every(0, 5*time.Minute, 12,
		audittest.Request{User: audittest.Account("argocd/argocd"), Verb: "patch", Object: web},
		audittest.Request{At: time.Second, User: audittest.Account("ops/queues"), Verb: "update", Object: web}).Lines()
}

func scanFiles(t *testing.T, s *scan.Scanner, files ...string) scan.Result {
	t.Helper()
	var inputs []bundle.Log
	for _, file := range files {
		inputs = append(inputs, bundle.FromReader("file", strings.NewReader(file), ""))
	}
	r, err := s.Scan(t.Context(), scantest.Contents(inputs...))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAnAuditLogInAnyOrderAndForm(t *testing.T) {
	lines := slowFight()
	join := func(lines []string) string { return strings.Join(lines, "\n") + "\n" }
	reversed := slices.Clone(lines)
	slices.Reverse(reversed)
	var servers [2][]string
	var pieces string
	for i, line := range lines {
		servers[i%2] = append(servers[i%2], line)
		pieces += fmt.Sprintf("2026-03-02T09:00:00Z stdout P %s\n2026-03-02T09:00:00Z stdout F %s\n", line[:200], line[200:])
	}
	for name, files := range map[string][]string{
		"plain":                      {join(lines)},
		"newest first, in one list":  {audittest.EventList(reversed)},
		"two servers":                {join(servers[0]), bundletest.Gzip(join(servers[1]))},
		"one server after the other": {join(servers[0]) + join(servers[1])},
		"twice":                      {join(lines), join(lines)},
		"saved on Windows":           {"\ufeff" + strings.Join(lines, "\r\n")},
		"split by the runtime":       {pieces},
		"more files than are merged": slices.Concat(lines, lines),
	} {
		r := scanFiles(t, scantest.NewScanner(t), files...)
		if got := verdicts(r.Alerts); got != "ops/queues write-fight Deployment shop/web 23 from 2026-03-02 09:00:01" || len(r.Operators) != 1 {
			t.Errorf("%s: got %q of %d operators", name, got, len(r.Operators))
		}
	}
}

func TestAnAuditLogAndItsOperatorsLogAreOneIncident(t *testing.T) {
	writes := audittest.Every(0, 500*time.Millisecond, 300, audittest.Request{User: audittest.Account("ops/queues"), Verb: "update", Object: "example.com/queues:shop/orders/status"})
	export := strings.ReplaceAll(writes.Text(), `{"kind":"Event",`, `{"cluster":"prod",`)
	r := scantest.ScanText(t, export+strings.Join(scantest.HotLoop().Lines("json"), "\n"))
	if len(r.Alerts) != 2 || r.Alerts[0].Incident != r.Alerts[1].Incident {
		t.Errorf("got %+v", r.Alerts)
	}
	if got := scantest.Report(&r); !strings.Contains(got, "records of 1 operator and 1 audit log\n") {
		t.Error(got)
	}
}

func TestBrokenAuditEventsAreCounted(t *testing.T) {
	s, lines := scantest.NewScanner(t), slowFight()
	var warnings []error
	s.Warn = func(err error) { warnings = append(warnings, err) }
	r := scanFiles(t, s, lines[0][:300]+"\n"+strings.Join(lines, "\n"))
	if len(r.Alerts) != 1 || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "skipped 1 audit event") {
		t.Errorf("%d alerts; %v", len(r.Alerts), warnings)
	}
}

func TestParseShowsEveryFinishedWrite(t *testing.T) {
	masker, err := mask.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	log := append(audittest.Heartbeats(0), audittest.Request{At: time.Second, User: "jo", Verb: "get", Object: "pods:shop/a"},
		audittest.Request{At: 2 * time.Second, User: "jo", Verb: "patch", Object: "pods:shop/a", Code: 201},
		audittest.Request{At: 3 * time.Second, User: "jo", Verb: "delete", Object: "pods:shop/a", Code: 404, Message: "not found"})
	var got []string
	err = scantest.NewScanner(t).Observations(t.Context(), scantest.Contents(bundle.FromReader("log", strings.NewReader(log.Text()), "")),
		func(lines []model.Observation) error { return fmt.Errorf("taken for log lines: %+v", lines) },
		func(e *audit.Event) error {
			r := report.NewAuditRecord(e, masker)
			got = append(got, fmt.Sprint(r.Line, " ", r.Actor, " ", r.Action, " ", r.Target, " ", r.Code, " ", r.Heartbeat))
			return nil
		})
	want := []string{"1 system:apiserver update leases kube-system/apiserver 200 true", "3 jo create pods shop/a 201 false", "4 jo delete pods shop/a 404 false"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
