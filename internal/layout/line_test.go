package layout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func describe(l *Line) string {
	at := "-"
	if l.Stamp.Nanos != 0 {
		at = time.Unix(0, l.Stamp.Nanos).UTC().Format("2006-01-02T15:04:05.000")
	}
	var fields []string
	for _, f := range l.Fields {
		fields = append(fields, f.Key+"="+f.Value)
	}
	return strings.Join([]string{l.Layout, at, l.Level.String(), l.Logger, strings.Join(l.Tags, ","), l.Message, strings.Join(fields, ";")}, "|")
}

// samples give a line, and then its layout, time, level, logger, tags, message and fields.
func samples() [][2]string {
	const at = "|2026-03-02T09:00:01.500|"
	return [][2]string{
		{`{"level":"info","ts":1772442001.5,"logger":"setup","msg":"hello","n":2,"o":{"a":1},"nil":null}`, `json` + at + `info|setup||hello|n=2;o={"a":1}`},
		{`{"time":"2026-03-02T10:00:01.5+01:00","level":"WARN","msg":"a \"b\"","time":"12ms"}`, `json` + at + `warn|||a "b"|time=12ms`},
		{`{"log.level":"error","@timestamp":"2026-03-02T09:00:01.500Z","log.logger":"queue","message":"m"}`, `json` + at + `error|queue||m|`},
		{`{"level":"Level(-5)","ts":1772442001500,"msg":"m"}`, `json` + at + `debug|||m|`},
		{`{"level":50,"time":1772442001500,"msg":"m"}`, `json` + at + `error|||m|`},
		{`{"ts":1772442001500.0,"msg":"m","err":"boom"}`, `json` + at + `error|||m|err=boom`},
		{`{"timestamp":"2026-03-02T09:00:01.5Z","level":"INFO","fields":{"message":"m","n":1},"span":{"object.ref":"Q.v1.x/a.b","name":"reconciling object"}}`, `json` + at + `info|||m|n=1;object.ref=Q.v1.x/a.b`},
		{`{"level":"info","ts":"2026-03-02T09:00:01.5Z","msg":"cut sho`, `json` + at + `info||||`},
		{"2026-03-02T09:00:01.500Z\tINFO\tcontrollers.Queue\tmain.go:7\tm {x}\t{\"a\": \"b\"}", `console` + at + `info|controllers.Queue||m {x}|caller=main.go:7;a=b`},
		{"1.7724420015e+09\tERROR\tm", `console` + at + `error|||m|`},
		{`2026-03-02T06:00:01.500-0300    DEBUG   queues  Sent {"n":1} bytes     {"a": "b"}`, `console` + at + `debug|queues||Sent {"n":1} bytes|a=b`},
		{`2026-03-02T09:00:01.500Z INFO controllers.Queue Reconciling Queue {"a": "b"}`, `console` + at + `info|controllers.Queue||Reconciling Queue|a=b`},
		{`2026-03-02T09:00:01.500Z INFO reconciling Queue`, `console` + at + `info|||reconciling Queue|`},
		{`2026-03-02T09:00:01.500Z ERR main.go:9 > it broke error="no way" n=1`, `console` + at + `error|main.go:9||it broke|error=no way;n=1`},
		{`E0302 09:00:01.500000       1 sync.go:12] Sync "a/b" failed: x`, `klog|2000-03-02T09:00:01.500|error|||Sync "a/b" failed: x|caller=sync.go:12`},
		{`I0302 09:00:01.500000 1 s.go:1] "m" worker count=2 o={"a":"b c"} e="x \"y\""`, `klog|2000-03-02T09:00:01.500|info|||m|caller=s.go:1;worker count=2;o={"a":"b c"};e=x "y"`},
		{`I0302 09:00:01.500000 1 s.go:1] a/b "msg"="m" "k"="v"`, `klog|2000-03-02T09:00:01.500|info|a/b||m|caller=s.go:1;k=v`},
		{`I0302 09:00:01.500000 1 s.go:1] "a/b: m" k="v"`, `klog|2000-03-02T09:00:01.500|info|a/b||m|caller=s.go:1;k=v`},
		{`time="2026-03-02T09:00:01.5Z" level=warning msg="a b" k=v e=""`, `logfmt` + at + `warn|||a b|k=v;e=`},
		{`INFO[2026-03-02T09:00:01.5Z] a b      k=v`, `logrus` + at + `info|||a b|k=v`},
		{`ERRO[0012] a b k=v`, `logrus|-|error|||a b|k=v`},
		{`2026-03-02 09:00:01.500000 E | queues: it broke`, `capnslog` + at + `error|queues||it broke|`},
		{`2026-03-02 09:00:01,500 INFO  QueueOperator:265 - Reconciliation #1(watch) Queue(a/b): m`, `log4j` + at + `info|QueueOperator:265||Reconciliation #1(watch) Queue(a/b): m|`},
		{`2026-03-02 09:00:01,500 c.e.Queues   [WARN ][a/b] m`, `log4j` + at + `warn|c.e.Queues|a/b|m|`},
		{`2026-03-02 09:00:01,500 ERROR [com.example.Q] (main) m`, `log4j` + at + `error||com.example.Q,main|m|`},
		{`2026-03-02 09:00:01.500  INFO 1 --- [main] c.e.Queues : m`, `log4j` + at + `info|c.e.Queues|main|m|`},
		{`[2026-03-02 09:00:01,500] kopf.objects   [INFO    ] [a/b] m`, `python` + at + `info|kopf.objects|a/b|m|`},
		{`WARNING:kopf.objects:[a/b] m`, `python|-|warn|kopf.objects|a/b|m|`},
		{`2026-03-02T09:00:01.500000Z  INFO reconciling object{object.ref=Q.v1.x/b.a object.reason=object updated}:apply{n=1}: queues::sync: m k=v`, `tracing` + at + `info|queues::sync||m|object.ref=Q.v1.x/b.a;object.reason=object updated;n=1;k=v`},
		{`2026-03-02T09:00:01.5Z  INFO reconciling object:apply: queues::sync: msg="a b" error=it broke: A { n: 1, m=2 } ns=Some("a")`, `tracing` + at + `info|queues::sync||a b|error=it broke: A { n: 1, m=2 };ns=a`},
		{`2026-03-02T09:00:01.5Z  INFO apply{n=1}: queues: m`, `tracing` + at + `info|queues||m|n=1`},
		{`2026-03-02T09:00:01.5Z  INFO apply{n=1}: it works`, `tracing` + at + `info|||it works|n=1`},
		{`2026-03-02T09:00:01.5Z  INFO note: it works`, `console` + at + `info|||note: it works|`},
		{`{"timestamp":"03-02-2026T09:00:01.500+0000","level":"SEVERE","message":"m"}`, `json` + at + `error|||m|`},
		{`WARNING: 2026/03/02 09:00:01.5 grpc: m`, `text` + at + `warn|||grpc: m|`},
		{`ts=2026-03-02T09:00:01.5Z info="it works"`, `logfmt` + at + `info|||it works|info=it works`},
		// A known layout behind any prefix.
		{`09:00:01.500 E0302 09:00:01.500000 1 s.go:1] m`, `klog|2000-03-02T09:00:01.500|error|||m|caller=s.go:1`},
		{`app[web.1]: {"level":"info","ts":1772442001.5,"msg":"m"}`, `json` + at + `info|||m|`},
		{`2026/03/02 09:00:01.5 Manager level=info msg=m`, `logfmt` + at + `info|||m|`},
		{`#7 Queues > 2026-03-02T09:00:01.5Z INFO m`, `console` + at + `info|||m|`},
		{`the pod ended with this: F0302 09:00:01.500000 1 s.go:1] m`, `plain|-||||the pod ended with this: F0302 09:00:01.500000 1 s.go:1] m|`},
		{`  quoted: F0302 09:00:01.500000 1 s.go:1] m`, `plain|-||||quoted: F0302 09:00:01.500000 1 s.go:1] m|`},
		{`body: {"message":"m"}`, `plain|-||||body: {"message":"m"}|`},
		{`expires 2026-03-02T09:00:01.5Z for good`, `plain|-||||expires 2026-03-02T09:00:01.5Z for good|`},
		{`Mar 02 09:00:01.500  WARN queues::sync: m`, `tracing|2000-03-02T09:00:01.500|warn|queues::sync||m|`},
		{`2026/03/02 09:00:01.5 it works`, `text` + at + `|||it works|`},
		{`panic: oh no`, `panic|-|fatal|||panic: oh no|`},
		{`Error prone, this is`, `plain|-||||Error prone, this is|`},
		{`a=b c=d`, `plain|-||||a=b c=d|`},
	}
}

func TestParse(t *testing.T) {
	var l Line
	for _, sample := range samples() {
		if l.Parse(sample[0]); describe(&l) != sample[1] {
			t.Errorf("%s\n got %s\nwant %s", sample[0], describe(&l), sample[1])
		}
	}
}

func TestParseRecordTakesTheLinesThatContinueIt(t *testing.T) {
	const now, later, old, fatal = "I0302 09:00:00.0 1 a.go:1] it died:\n", "I0302 09:00:01.0 1 a.go:2] m\n", "W0302 08:59:00.0 1 b.go:1] m\n", "F0302 08:59:01.0 1 b.go:2] m\n"
	const envelope = "2026-03-02T09:00:00.123456789Z "
	for name, c := range map[string]struct {
		log   string
		taken int
		shows string
	}{
		"a stack trace":                  {"2026-03-02 09:00:00 ERROR m\na.BException: no\n\tat a.B(B.java:1)\nthe body\n2026-03-02 09:00:01 INFO m", 4, ""},
		"prose after an info line":       {"2026-03-02 09:00:00 INFO m\nmore words", 1, ""},
		"klog's values of several lines": {"E0302 09:00:00.0 1 a.go:1] \"m\" err=<\n\ta\n\tb\n > pod=\"c\" diff=<\n\td\n >\n" + later, 6, "err=a\nb;pod=c;diff=d"},
		"tracing's pretty format": {
			"  2026-03-02T09:00:00Z  INFO queues::sync: m\n    at src/sync.rs:7 on main\n    in queues::apply with name: \"a\", n: 1\n", 3, "caller=src/sync.rs:7;name=a;n=1",
		},
		"another pod's last lines":       {now + old + "some text\n" + fatal + later, 4, ""},
		"the same, at the log's end":     {envelope + now + envelope + old + envelope + fatal, 3, ""},
		"an older log that was appended": {now + old + fatal, 1, ""},
		"a replica that lags":            {now + old + later, 1, ""},
		"the process's own fatal line":   {now + "F0302 09:00:00.5 1 a.go:2] m\n" + later, 1, ""},
	} {
		var s Splitter
		var entries []Entry
		for line := range strings.Lines(c.log) {
			entries = s.Push(entries, line, 0)
		}
		var l Line
		if taken := l.ParseRecord(entries); taken != c.taken || !strings.HasSuffix(describe(&l), c.shows) {
			t.Errorf("%s: took %d lines as %s", name, taken, describe(&l))
		}
	}
}

func TestParseStampSpellings(t *testing.T) {
	want := time.Date(2026, 3, 2, 21, 0, 1, 0, time.UTC).UnixNano()
	for _, spelling := range []string{
		"2026-03-02T21:00:01Z", "2026-03-02t21:00:01z", "2026-03-02 21:00:01", "2026/03/02 21:00:01", "2026.03.02 21:00:01",
		"2026-03-03T02:30:01+05:30", "2026-03-02T13:00:01-0800", "2026-03-02 22:00:01 +01", "2026-03-02 21:00:01 +0000 UTC",
		"2026-03-02 9:00:01 PM", "Mar 2 2026 21:00:01", "Mar 2, 2026 21:00:01", "02-Mar-2026 21:00:01", "02/Mar/2026:21:00:01 +0000",
		"03-02-2026T21:00:01.000+0000", "03/02/2026 21:00:01", "1772485201", "1772485201000", "1772485201000000", "1772485201000000000", "1.772485201e+09",
	} {
		if got := ParseStamp(spelling).Nanos; got != want {
			t.Errorf("%s: got %s", spelling, time.Unix(0, got).UTC())
		}
	}
	for _, other := range []string{"", "12ms", "0001-01-01T00:00:00Z", "2026-13-02T21:00:01Z", "2026-03-02", "1234567.891", "192.168.100.200", "May the force be"} {
		if got := ParseStamp(other).Nanos; got != 0 {
			t.Errorf("%q was taken for %s", other, time.Unix(0, got).UTC())
		}
	}
}

func TestParseStampAgreesWithTheCalendar(t *testing.T) {
	for at := time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= lastYear; at = at.Add(101*time.Hour + 1234567891) {
		if got := ParseStamp(at.Format(time.RFC3339Nano)).Nanos; got != at.UnixNano() {
			t.Fatalf("%s: got %s", at, time.Unix(0, got).UTC())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample[0] + "\n" + sample[0])
	}
	f.Add(`{"msg":"a","b":"c","n":1}
{"msg":"d","b":"c","n":12,"e":{"f":1}}
msg=a b=x n=y
{"msg":"d","b":"c","n":12,"msg":"g"}
{"b":"c","n":12,"msg":"g"}
2026-03-02T09:00:01Z	INFO	a.go:1	m	{"b": "c", "log": {"h": 1}}
2026-03-02T09:00:01Z	INFO	m	{"b": "c", "log": {"h": 1}}
{"ts":"2026-03-02T09:00:01Z","level":"info","msg":"m","b": "c", "log": {"h": 1}}`)
	// A line reads the same whatever came before it.
	f.Fuzz(func(t *testing.T, log string) {
		var reused Line
		for record := range strings.SplitSeq(log, "\n") {
			var fresh Line
			fresh.Parse(record)
			reused.Parse(record)
			if describe(&fresh) != describe(&reused) || fresh.Layout != reused.Layout || len(fresh.Fields) > maxFields {
				t.Fatalf("fresh: %s\nreused: %s", describe(&fresh), describe(&reused))
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, name := range logtest.Layouts() {
		b.Run(fmt.Sprint("layout=", name), func(b *testing.B) {
			record := logtest.Passes("orders", 0, 0, 1).Lines(name)[0]
			b.SetBytes(int64(len(record)))
			b.ReportAllocs()
			var l Line
			for b.Loop() {
				l.Forget()
				l.Parse(record)
			}
		})
	}
}
