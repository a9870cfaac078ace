package ingesttest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// The container whose log the captures carry.
const (
	Operator    = "widget-system/widget-operator"
	Pod         = "widget-operator-7c9d5b8f64-x2lqp"
	ContainerID = "8ac140ceb6ca8d6e51a987a9828b9f97b95bbc3ae6bdb0558e2631cb8da232b8"
	FileName    = Pod + "_widget-system_manager-" + ContainerID + ".log"
	Tag         = "kube.var.log.containers." + FileName
)

// File returns a file of ingest/testdata, to a test in that folder's parent or just below it.
func File(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		content, err = os.ReadFile(filepath.Join("..", "testdata", name))
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Capture returns a captured HTTP request and, apart, its body.
func Capture(t testing.TB, name string) (*http.Request, []byte) {
	t.Helper()
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(File(t, name+".http"))))
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		t.Fatal(err)
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request, body
}

// Post sends a body to a handler. headers are names and values in turn.
func Post(handler http.Handler, target string, body []byte, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, target, bytes.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	handler.ServeHTTP(reply, request)
	return reply
}

// Want is how a capture may differ from the container's log.
type Want struct {
	// Slack is how far a time may be off, beyond the nanosecond that Fluent Bit loses.
	Slack time.Duration
	// Except gives, by number from 1, the end of a line that the shipper has changed for good.
	Except map[int]string
	// Anonymous says that the shipper sent no identity.
	Anonymous bool
}

// Check fails the test unless lines are the container's twelve, with their times and source.
func (w Want) Check(t testing.TB, lines []Line) {
	t.Helper()
	expected := strings.Split(strings.TrimSpace(string(File(t, "expected.jsonl"))), "\n")
	if len(lines) != len(expected) {
		t.Fatalf("got %d lines, want %d: %v", len(lines), len(expected), lines)
	}
	for i, got := range lines {
		line, at := gjson.Get(expected[i], "line").Str, time.Unix(0, gjson.Get(expected[i], "time_unix_nano").Int())
		if end, changed := w.Except[i+1]; changed && !strings.HasSuffix(got.Line, end) || !changed && got.Line != line {
			t.Errorf("line %d:\n got %s\nwant %s", i+1, got.Line, line)
		}
		if got.Time.Sub(at).Abs() > w.Slack+1 {
			t.Errorf("line %d: time %v, want %v", i+1, got.Time, at.UTC())
		}
		known := got.Operator() == Operator && got.Pod == Pod && got.Container == "manager"
		if w.Anonymous && got.Source != (model.Source{}) || !w.Anonymous && !known {
			t.Errorf("line %d: source %+v", i+1, got.Source)
		}
	}
}

// CheckEvents fails the test unless lines are the four captured Kubernetes Events.
func CheckEvents(t testing.TB, lines []Line) {
	t.Helper()
	var got []string
	for _, line := range lines {
		if !gjson.Valid(line.Line) || gjson.Get(line.Line, "date").Exists() || line.Source != (model.Source{}) {
			t.Errorf("not a bare Event: %+v", line)
		}
		got = append(got, fmt.Sprint(line.Time.Unix(), gjson.Get(line.Line, "[reason,involvedObject.kind,count,series.count]")))
	}
	const want = `1768471210 ["Unhealthy","Pod",3] 1768471215 ["BackOff","Pod",5] 1768471220 ["ReconcileFailed","Widget",4] 1768471255 ["BackOff","Pod",6]`
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// SampleLines returns count different lines of a controller's log, of a usual length.
func SampleLines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"level":"info","ts":"2026-01-15T10:00:00.000Z","msg":"reconciled StatefulSet","controller":"database",`+
			`"controllerGroup":"databases.example.com","controllerKind":"Database","Database":{"name":"database-%04[1]d","namespace":"team-07"},`+
			`"namespace":"team-07","name":"database-%04[1]d","reconcileID":"0b7e6f1a-52c4-4d0e-9a31-%012[1]d","statefulSetName":"sts-database-%04[1]d"}`, i)
	}
	return lines
}

// Benchmark posts a body that holds the given number of lines, and reports lines per second.
func Benchmark(b *testing.B, handler http.Handler, contentType string, body []byte, lines int) {
	b.ReportAllocs()
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if reply := Post(handler, "/", body, "Content-Type", contentType); reply.Code >= http.StatusMultipleChoices {
			b.Fatal(reply.Code, reply.Body)
		}
	}
	b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
}
