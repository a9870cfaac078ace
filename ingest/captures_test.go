package ingest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/httplog"
	"github.com/loopwatch/loopwatch/ingest/lokipush"
	"github.com/loopwatch/loopwatch/ingest/otlp"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

func routes(store ingest.Store, gate *ingest.Gate, auth access.Auth) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /ingest", httplog.NewHandler(store, gate, auth))
	mux.Handle("POST /loki/api/v1/push", lokipush.NewHandler(store, gate, auth))
	mux.Handle("POST /v1/logs", otlp.NewHandler(store, gate, auth))
	return mux
}

func replay(t *testing.T, name string) (*ingesttest.Rig, *httptest.ResponseRecorder) {
	t.Helper()
	rig, reply := ingesttest.New(), httptest.NewRecorder()
	request, _ := ingesttest.Capture(t, name)
	routes(rig, rig.Gate, access.Auth{}).ServeHTTP(reply, request)
	return rig, reply
}

func TestHTTPCaptures(t *testing.T) {
	type want = ingesttest.Want
	// Line 9 repeats "name", and has a "stream" and a "time" of its own. JSON outputs keep the last of each.
	collapsed := map[int]string{9: `"name":"blue-config","stream":"orders","time":"12ms"}`}
	for name, want := range map[string]want{
		"http/json": {}, "http/json-stream": {}, "http/msgpack-groups": {}, "http/json-gzip": {}, "http/json-zstd": {}, "http/json-snappy": {},
		"http/json-lines-iso8601-tag": {},
		"http/json-merge-keep-on":     {Slack: time.Microsecond},
		"http/json-merge-keep-off":    {Slack: time.Microsecond, Except: collapsed},

		"loki/default": {}, "loki/gzip": {}, "loki/drop-single-key-raw": {}, "loki/drop-single-key-on": {}, "loki/structured-metadata-tenant": {},
		"loki/key-value":                {},
		"loki/json-merge-keep-off":      {Except: collapsed},
		"loki/key-value-merge-keep-off": {},

		"otlp/gzip":                {Anonymous: true},
		"otlp/body-key-attributes": {},
	} {
		t.Run(name, func(t *testing.T) {
			rig, reply := replay(t, name)
			if reply.Code > http.StatusNoContent || reply.Body.Len() > 0 {
				t.Fatal(reply.Code, reply.Body)
			}
			want.Check(t, rig.Lines())
			if batches, _ := rig.Batches(); len(batches) != 1 || batches[0].Distinct {
				t.Errorf("%d batches, want one that a retry would repeat", len(batches))
			}
		})
	}
}

func TestEventCaptures(t *testing.T) {
	for _, name := range []string{"http/json-kubernetes-events", "loki/kubernetes-events"} {
		rig, _ := replay(t, name)
		ingesttest.CheckEvents(t, rig.Lines())
	}
}

// Fluent Bit sends the one line that it could not merge with no identity.
func TestOTLPMergedCapture(t *testing.T) {
	rig, _ := replay(t, "otlp/merge-keep-off")
	lines := rig.Lines()
	unmerged := lines[len(lines)-1]
	if unmerged.Operator() != "unknown" {
		t.Fatalf("last line: %+v", unmerged)
	}
	unmerged.Source = lines[0].Source
	ingesttest.Want{}.Check(t, append(append(lines[:5:5], unmerged), lines[5:len(lines)-1]...))
}

func TestLokiGoClientCaptures(t *testing.T) {
	rig, _ := replay(t, "loki/go-client-protobuf")
	lines := rig.Lines()
	if len(lines) != 2 {
		t.Fatal(lines)
	}
	for i, want := range []string{`{"level":"info","msg":"plain entry"}`, `{"level":"info","msg":"entry with metadata","name":"café"}`} {
		if got := lines[i]; got.Line != want || got.Time.UnixNano() != 1768471200123456789+int64(i) || got.Operator() != ingesttest.Operator {
			t.Errorf("line %d: %+v", i, got)
		}
	}
	if rig, reply := replay(t, "loki/go-client-encode-json"); reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), `"values"`) || len(rig.Lines()) > 0 {
		t.Errorf("the obsolete shape got %d %s", reply.Code, reply.Body)
	}
}
