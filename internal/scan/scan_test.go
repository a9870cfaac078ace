package scan_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/scantest"
)

func verdicts(alerts []model.Alert) string {
	var all []string
	for _, a := range alerts {
		all = append(all, fmt.Sprintf("%s %s %s %d from %s", a.Operator, a.Rule, a.Object, a.Count, a.StartedAt.Format(time.DateTime)))
	}
	return strings.Join(all, "; ")
}

const theLoop = "ops/queues reconcile-loop Queue shop/orders 900 from 2026-03-02 09:00:00"

func TestEveryWayOfSavingALogGivesOneResult(t *testing.T) {
	const pod, stamp = "queues-7c9d5b8f64-x2lqp", "2026-03-02T09:02:00.000000001Z"
	each := func(wrap func(string) string) func([]string) string {
		return func(lines []string) string {
			var b strings.Builder
			for _, line := range lines {
				b.WriteString(wrap(line) + "\n")
			}
			return b.String()
		}
	}
	plain := each(func(s string) string { return s })
	ways := map[string]func([]string) string{
		"plain":       plain,
		"CRLF, a BOM": func(l []string) string { return "\ufeff" + strings.Join(l, "\r\n") },
		"CR":          func(l []string) string { return strings.Join(l, "\r") },
		"blank lines": each(func(s string) string { return s + "\n\n \t" }),
		"a prompt":    func(l []string) string { return "me@box:~$ kubectl logs deploy/queues\n" + plain(l) + "me@box:~$ " },
		"colours":     each(func(s string) string { return "\x1b[32m" + s[:9] + "\x1b[0m" + s[9:] }),
		"indented":    each(func(s string) string { return "    " + s }),
		"gzip":        func(l []string) string { return bundletest.Gzip(plain(l)) },
		"stern":       each(func(s string) string { return pod + " manager " + s }),
		"kubectl":     each(func(s string) string { return "[pod/" + pod + "/manager] " + stamp + " " + s }),
		"compose":     each(func(s string) string { return "queues-1  | " + s }),
		"CRI":         each(func(s string) string { return stamp + " stderr P " + s[:30] + "\n" + stamp + " stderr F " + s[30:] }),
		"Docker": each(func(s string) string {
			quoted, _ := json.Marshal(s + "\n")
			return `{"log":` + string(quoted) + `,"stream":"stderr","time":"` + stamp + `"}`
		}),
		"UTF-16": func(l []string) string {
			s, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Join(l, "\r\n"))
			return s
		},
	}
	for _, layout := range logtest.Layouts() {
		for name, save := range ways {
			if got := verdicts(scantest.ScanText(t, save(scantest.HotLoop().Lines(layout))).Alerts); got != theLoop {
				t.Errorf("%s as %s: got %q", layout, name, got)
			}
		}
	}

	array := "[" + strings.Join(scantest.HotLoop().Lines("json"), ",") + "]"
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, []byte(array), "", "  "); err != nil {
		t.Fatal(err)
	}
	var mixed strings.Builder
	for i, line := range scantest.HotLoop() {
		mixed.WriteString(line.Write(logtest.Layouts()[i%4]) + "\n")
	}
	for name, log := range map[string]string{"an array": array, "a pretty array": pretty.String(), "mixed layouts": mixed.String()} {
		if got := verdicts(scantest.ScanText(t, log).Alerts); got != theLoop {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAFoldersFilesAreMergedByTime(t *testing.T) {
	// Read one after the other, the newer file would end the episode before the older was seen.
	long := logtest.Passes("orders", 0, 100*time.Millisecond, 30_000)
	after := logtest.Passes("other", time.Hour, 10*time.Second, 20_000)
	dir := bundletest.Files{
		"queues-7c9d5b8f64-aaaaa.txt":      "no log",
		"queues-7c9d5b8f64-bbbbb.log":      slices.Concat(long[15_000:], after).Text("json"),
		"queues-7c9d5b8f64-ccccc.log.1.gz": bundletest.Gzip(long[:15_000].Text("json")),
		"picture.png":                      "\x89PNG\x00\x00\x00",
	}.Folder(t)
	r := scantest.ScanPath(t, scantest.NewScanner(t), dir)
	if got := verdicts(r.Alerts); got != "queues reconcile-loop Queue shop/orders 30000 from 2026-03-02 09:00:00" || r.Alerts[0].Resolution != model.Settled {
		t.Errorf("got %q", got)
	}
	if got := report.PassedOver(&r); got != "Passed over: 1 other file." {
		t.Error(got)
	}
}

func TestADamagedArchiveIsReadUpToTheDamage(t *testing.T) {
	whole := bundletest.Gzip(slices.Concat(scantest.HotLoop(), logtest.Passes("other", time.Hour, time.Minute, 900)).Text("json"))
	s := scantest.NewScanner(t)
	var warning error
	s.Warn = func(err error) { warning = err }
	r, err := s.Scan(t.Context(), scantest.Contents(bundle.FromReader("log.gz", strings.NewReader(whole[:len(whole)-200]), "ops/queues")))
	if got := verdicts(r.Alerts); err != nil || got != theLoop || warning == nil {
		t.Errorf("got %q, %v, and the warning %v", got, err, warning)
	}
}

func TestFollowReportsBeforeTheInputEnds(t *testing.T) {
	in, out := io.Pipe()
	go func() { _, _ = io.WriteString(out, scantest.HotLoop().Text("json")) }()
	ctx, stop := context.WithCancel(t.Context())
	ticks := make(chan time.Time)
	go func() {
		for at := logtest.Start().Add(time.Hour); ctx.Err() == nil; at = at.Add(time.Millisecond) {
			select {
			case ticks <- at:
			case <-ctx.Done():
			}
		}
	}()
	var reported []model.Alert
	_, err := scantest.NewScanner(t).Follow(ctx, scantest.Contents(bundle.FromReader("stdin", in, "")), ticks, func(a model.Alert) error {
		reported = append(reported, a)
		stop()
		return nil
	})
	if err != nil || len(reported) != 1 || reported[0].Status != model.Firing || reported[0].Object.Name != "orders" {
		t.Errorf("got %q, %v", verdicts(reported), err)
	}
	_ = out.Close()
}

func BenchmarkScan(b *testing.B) {
	var log logtest.Log
	for i := range 1000 {
		log = append(log, logtest.Passes(fmt.Sprint("queue-", i), time.Duration(i)*30*time.Millisecond, 30*time.Second, 50,
			logtest.Line{Message: "start reconciling"}, logtest.Line{Message: "reconciled Service", Fields: []string{"serviceName", "web"}},
			logtest.Line{Message: "checked the backups"}, logtest.Line{Message: "update status successfully"})...)
	}
	for _, layout := range logtest.Layouts() {
		b.Run("layout="+layout, func(b *testing.B) {
			text := log.Text(layout)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				scantest.ScanText(b, text)
			}
			b.ReportMetric(float64(len(log)*b.N)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

func TestAQuotedCrashIsNoRestartWhereverAReadEnds(t *testing.T) {
	var log strings.Builder
	for minute := 10; minute < 16; minute++ {
		fmt.Fprintf(&log, "I0302 09:%[1]d:00.000000 1 a.go:1] the installer died:\nW0302 08:00:00.000000 1 b.go:1] waiting\n"+
			"F0302 08:00:01.000000 1 b.go:2] timed out\nI0302 09:%[1]d:01.000000 1 a.go:2] retrying\n", minute)
	}
	// The first lines of a log are read at once, to see whether it is an audit log.
	padded := strings.Repeat("\n", audit.HeadBytes) + log.String()
	r, err := scantest.NewScanner(t).Scan(t.Context(), scantest.Contents(bundle.FromReader("log", iotest.OneByteReader(strings.NewReader(padded)), "")))
	if err != nil || len(r.Alerts) > 0 || r.Stats.Lines != 12 {
		t.Errorf("got %q in %d records, %v", verdicts(r.Alerts), r.Stats.Lines, err)
	}
}

func TestAnOperatorsLogAndItsEventsAreOneIncident(t *testing.T) {
	log := logtest.Passes("orders", 0, 20*time.Second, 40, logtest.Line{Message: "Created Service web"}, logtest.Line{At: time.Second, Message: "Deleted Service web"})
	r, err := scantest.NewScanner(t).Scan(t.Context(), scantest.Contents(
		bundle.FromReader("queue-operator.log", strings.NewReader(log.Text("json")), ""),
		bundle.FromReader("events.json", strings.NewReader(strings.Join(log.Events("queue-operator"), "\n")), ""),
	))
	if err != nil || len(r.Alerts) != 2 {
		t.Fatalf("got %s (%v), want an alert of each witness", verdicts(r.Alerts), err)
	}
	if a, b := r.Alerts[0], r.Alerts[1]; a.Incident == "" || a.Incident != b.Incident || len(a.Rivals)+len(b.Rivals) > 0 {
		t.Errorf("the incidents are %q and %q, with the rivals %v and %v", a.Incident, b.Incident, a.Rivals, b.Rivals)
	}
}

func TestAnAlertNamesItsLogStatements(t *testing.T) {
	log := logtest.Passes("orders", 0, 200*time.Millisecond, 600,
		logtest.Line{Message: "Reconciling", Fields: []string{"caller", "controller/queue.go:40"}},
		logtest.Line{Message: "Updated Service web", Fields: []string{"caller", "controller/service.go:88"}})
	r := scantest.ScanText(t, log.Text("json"))
	if want := []string{"controller/service.go:88", "controller/queue.go:40"}; len(r.Alerts) != 1 || !slices.Equal(r.Alerts[0].Evidence.Callers, want) {
		t.Errorf("got %+v, want the callers %q", r.Alerts, want)
	}
}
