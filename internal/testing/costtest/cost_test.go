//go:build linux

package costtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

const million = 1_000_000

func usual() load { return load{lines: million, objects: 1000, layout: "json"} }

func report(b *testing.B, lines int, cpuSeconds, peakMiB float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(lines)/cpuSeconds, "lines/CPU-s")
	b.ReportMetric(peakMiB, "peak-MiB")
}

func (l load) writeFile(b *testing.B) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "operator.log"))
	check(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	for chunk := range l.chunks() {
		for _, record := range chunk {
			fmt.Fprintln(out, record.Line)
		}
	}
	// The first read of a new file costs the kernel several times a later one, whoever reads it.
	check(b, errors.Join(out.Flush(), file.Sync()))
	_, err = io.Copy(io.Discard, io.NewSectionReader(file, 0, math.MaxInt64))
	check(b, err)
	return file.Name()
}

// runScan returns what scan prints of a file, and what that cost.
func runScan(b *testing.B, binary, file string) (alerts string, cpuSeconds, peakMiB float64) {
	var out strings.Builder
	cmd := exec.Command(binary, "scan", "--output", "json", file)
	cmd.Stdout = &out
	check(b, cmd.Start())
	for p := (&process{b: b, pid: cmd.Process.Pid}); strings.Contains(p.proc("status"), "VmHWM"); time.Sleep(20 * time.Millisecond) {
		peakMiB = max(peakMiB, p.mib("VmHWM"))
	}
	_ = cmd.Wait() // it exits 1 for alerts, which the caller checks
	return out.String(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), peakMiB
}

func BenchmarkScan(b *testing.B) {
	binary := programtest.Loopwatch(b)
	scan := func(l load) func(*testing.B) {
		return func(b *testing.B) {
			alerts, cpuSeconds, peak := runScan(b, binary, l.writeFile(b))
			if strings.Count(alerts, `"name":"hot-`) != loops || strings.Count(alerts, "\n") != loops {
				b.Fatalf("not the three loops: %.500s", alerts)
			}
			report(b, l.lines, cpuSeconds, peak)
		}
	}
	for _, layout := range logtest.Layouts() {
		b.Run(layout, scan(load{lines: million, objects: 1000, layout: layout}))
	}
	b.Run("all-different", scan(load{lines: million, objects: 1000, layout: "json", timed: true}))
	b.Run("tenfold", scan(load{lines: 10 * million, objects: 1000, layout: "json"}))
}

func BenchmarkServe(b *testing.B) {
	send := func(l load) func(*testing.B) {
		return func(b *testing.B) {
			s := serve(b)
			shipper := s.dial("queue-operator")
			for chunk := range l.chunks() {
				check(b, shipper.Send(chunk))
			}
			s.awaitLines(l.lines)
			s.awaitLoops()
			report(b, l.lines, s.cpuSeconds(), s.mib("VmHWM"))
		}
	}
	b.Run("json", send(usual()))
	b.Run("all-different", send(load{lines: million, objects: 1000, layout: "json", timed: true}))
	b.Run("tenfold", send(load{lines: 10 * million, objects: 1000, layout: "json"}))
	b.Run("100k-objects", send(load{lines: 16 * million, objects: 100_000, layout: "json"}))
	b.Run("1M-names", send(load{lines: 4 * million, objects: 10_000, layout: "json", lifetime: 1}))

	b.Run("60-connections", func(b *testing.B) {
		s, chunks := serve(b), slices.Collect(usual().chunks())
		var senders errgroup.Group
		for first := range 60 {
			shipper := s.dial("queue-operator")
			senders.Go(func() (err error) {
				for i := first; i < len(chunks) && err == nil; i += 60 {
					// A chunk that waits too long for memory is refused, and a shipper then sends it again.
					err = shipper.Send(chunks[i])
					for retries := 3; err != nil && retries > 0; retries-- {
						shipper = s.dial("queue-operator")
						err = shipper.Send(chunks[i])
					}
				}
				return err
			})
		}
		check(b, senders.Wait())
		s.awaitLines(million)
		s.awaitLoops()
		report(b, million, s.cpuSeconds(), s.mib("VmHWM"))
	})
	b.Run("no-operator", func(b *testing.B) {
		s := serve(b)
		shipper, disguise := s.dial("web"), strings.NewReplacer("econcil", "equests", "ontroller", "ustomerid", "modified", "outdated")
		for chunk := range usual().chunks() {
			for i := range chunk {
				chunk[i].Line = disguise.Replace(chunk[i].Line)
			}
			check(b, shipper.Send(chunk))
		}
		s.awaitLines(million)
		report(b, million, s.cpuSeconds(), s.mib("VmHWM"))
		if operators := s.ask("/api/v1/operators", "", ""); strings.Contains(operators, "web") {
			b.Fatal("it was taken for an operator: ", operators)
		}
	})
	b.Run("idle", func(b *testing.B) {
		const seconds = 30
		s := serve(b)
		before := s.cpuSeconds()
		time.Sleep(seconds * time.Second)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*(s.cpuSeconds()-before)/seconds, "%-of-a-core")
		b.ReportMetric(s.mib("VmHWM"), "peak-MiB")
	})
	b.Run("delay", func(b *testing.B) {
		const rounds = 5
		arrived := make(chan struct{}, rounds)
		hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} }))
		defer hook.Close()
		s := serve(b, "--webhook-url", hook.URL)
		var longest time.Duration
		for round := range rounds {
			var records []model.Record
			for _, line := range logtest.Passes("orders", time.Since(logtest.Start())-time.Minute, 100*time.Millisecond, 600).Lines("json") {
				records = append(records, model.Record{Time: time.Now(), Line: line})
			}
			sent := time.Now()
			check(b, s.dial(fmt.Sprint("operator", round)).Send(records))
			select {
			case <-arrived:
				longest = max(longest, time.Since(sent))
			case <-time.After(time.Minute):
				b.Fatal("no alert arrived")
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(longest.Seconds(), "longest-delay-s")
	})
}

// BenchmarkVictoriaLogs has the alternative take the bare lines, and answer one query per object.
func BenchmarkVictoriaLogs(b *testing.B) {
	addr := accesstest.FreeAddr(b)
	program := programtest.New(b, programtest.Find(b, "victoria-logs"), "-httpListenAddr="+addr, "-storageDataPath="+b.TempDir())
	program.Start()
	program.Await("http://" + addr + "/health")
	p := &process{b, program.PID(), addr}
	for chunk := range usual().chunks() {
		var body strings.Builder
		for _, record := range chunk {
			body.WriteString(record.Line + "\n")
		}
		p.ask("/insert/jsonline?_msg_field=msg&_time_field=ts&_stream_fields=controller", "application/stream+json", body.String())
	}
	const form = "application/x-www-form-urlencoded"
	p.ask("/internal/force_flush", form, "")
	rows := p.ask("/select/logsql/query", form, `query=* | stats by (namespace, name) count() lines, count_uniq(reconcileID) passes, count() if (error:"has been modified") conflicts`)
	if counted := number(`"lines":"(\d+)"`, rows); counted != million {
		b.Fatal("it counted ", counted)
	}
	report(b, million, p.cpuSeconds(), p.mib("VmHWM"))
}

// BenchmarkSoak sends 15 minutes of log as it is written: 13,000 lines a second about
// 100,000 objects, each replaced after five minutes, which keeps the state at its limit.
func BenchmarkSoak(b *testing.B) {
	const minutes, objects = 15, 100_000
	l := load{lines: minutes * 60 * 4 * objects / 30, objects: objects, layout: "json", lifetime: 10, start: time.Now()}
	s := serve(b)
	shipper, next := s.dial("queue-operator"), l.start
	for chunk := range l.chunks() {
		time.Sleep(time.Until(chunk[len(chunk)-1].Time))
		if check(b, shipper.Send(chunk)); time.Now().After(next) {
			fmt.Printf("%4.0f min %5.0f MiB resident %4.0f MiB on disk %7.0f objects\n", time.Since(l.start).Minutes(), s.mib("VmRSS"), s.diskMiB(), s.metric("loopwatch_tracked_objects"))
			next = next.Add(time.Minute)
		}
	}
	s.awaitLines(l.lines)
	s.awaitLoops()
	report(b, l.lines, s.cpuSeconds(), s.mib("VmHWM"))
}
