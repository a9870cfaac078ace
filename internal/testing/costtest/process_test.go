//go:build linux

package costtest

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// process is a running program, and what /proc says of it.
type process struct {
	b   *testing.B
	pid int
	// addr is its HTTP address, if it has one.
	addr string
}

func (p *process) proc(name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, name)) // gone once it has exited
	return string(content)
}

func number(pattern, text string) float64 {
	var sum float64
	for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		value, _ := strconv.ParseFloat(found[1], 64)
		sum += value
	}
	return sum
}

// mib reads a size in the process's status, such as VmHWM for its peak.
func (p *process) mib(key string) float64 { return number(key+`:\s*(\d+)`, p.proc("status")) / 1024 }

func (p *process) cpuSeconds() float64 {
	const ticksPerSecond = 100
	_, stat, _ := strings.Cut(p.proc("stat"), ") ")
	return number(`(\d+)`, strings.Join(strings.Fields(stat)[11:13], " ")) / ticksPerSecond
}

// ask returns the answer to a request with that body, or to a GET, and "" on any failure.
func (p *process) ask(path, contentType, body string) string {
	var reply *http.Response
	var err error
	if contentType == "" {
		reply, err = http.Get("http://" + p.addr + path)
	} else {
		reply, err = http.Post("http://"+p.addr+path, contentType, strings.NewReader(body))
	}
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	if content, err := io.ReadAll(reply.Body); err == nil && reply.StatusCode == http.StatusOK {
		return string(content) + "\n"
	}
	return ""
}

func (p *process) await(what string, holds func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.b.Fatal("still waiting for ", what)
		}
	}
}

// server is a running `loopwatch serve`.
type server struct {
	*process
	loopwatch *programtest.Server
}

func serve(b *testing.B, flags ...string) *server {
	s := programtest.NewServer(b, flags...).Start()
	return &server{&process{b, s.PID(), s.HTTPAddr}, s}
}

func (s *server) metric(name string) float64 { return s.loopwatch.Metric(name) }

func (s *server) dial(workload string) *demo.Shipper {
	shipper, err := demo.Dial(s.b.Context(), s.loopwatch.ForwardAddr, model.Source{Namespace: "ops", Pod: workload + "-7c9d5b8f64-x2lqp", Container: "manager"})
	check(s.b, err)
	s.b.Cleanup(func() { _ = shipper.Close() })
	return shipper
}

func (s *server) awaitLines(lines int) {
	s.await("every line", func() bool { return s.metric("loopwatch_records_processed_total") >= float64(lines) })
}

// awaitLoops waits until the three loops, and nothing else, are reported.
func (s *server) awaitLoops() {
	s.await("the three loops alone", func() bool {
		var alerts []model.Alert
		return json.Unmarshal([]byte(s.ask("/api/v1/alerts", "", "")), &alerts) == nil && len(alerts) == loops &&
			!slices.ContainsFunc(alerts, func(a model.Alert) bool { return !strings.HasPrefix(a.Object.Name, "hot-") })
	})
}

func (s *server) diskMiB() (size float64) {
	_ = filepath.WalkDir(s.loopwatch.DataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil { // files come and go meanwhile
			if info, err := entry.Info(); err == nil {
				size += float64(info.Size()) / (1 << 20)
			}
		}
		return nil
	})
	return size
}
