package ingest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/auditlog"
	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/ingest/httplog"
	"github.com/loopwatch/loopwatch/ingest/lokipush"
	"github.com/loopwatch/loopwatch/ingest/otlp"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

const auditSecret = "aHVudGVyMg"

func secretWrite(bytes int) string {
	body := audittest.Object("Secret", 2, `"data":{"a":"`+auditSecret+strings.Repeat("x", bytes)+`"}`)
	return audittest.Request{User: "a", Verb: "update", Object: "secrets:shop/db", Body: body}.Line()
}

func quoted(s string) string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

// anyValue writes JSON as an AnyValue of OTLP, with the keys of a map in reverse.
func anyValue(value gjson.Result) string {
	var parts []string
	value.ForEach(func(key, member gjson.Result) bool {
		if value.IsObject() {
			parts = slices.Insert(parts, 0, fmt.Sprintf(`{"key":%s,"value":%s}`, key.Raw, anyValue(member)))
		}
		return true
	})
	if value.IsObject() {
		return `{"kvlistValue":{"values":[` + strings.Join(parts, ",") + "]}}"
	}
	return `{"stringValue":` + quoted(value.String()) + "}"
}

func auditRoutes(rig *ingesttest.Rig) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/audit/{cluster}", auditlog.NewHandler(rig, rig.Gate, access.Auth{}))
	mux.Handle("/ingest", httplog.NewHandler(rig, rig.Gate, access.Auth{}))
	mux.Handle("/loki", lokipush.NewHandler(rig, rig.Gate, access.Auth{}))
	mux.Handle("/otlp", otlp.NewHandler(rig, rig.Gate, access.Auth{}))
	return mux
}

// storedWrites returns the stored audit events, and fails if any other text was stored.
func storedWrites(t *testing.T, rig *ingesttest.Rig) (writes []string) {
	t.Helper()
	for _, line := range rig.Lines() {
		var e audit.Event
		if line.Line == "" {
			continue
		}
		if err := e.Parse(line.Line); err != nil || !audit.IsSource(line.Source) || strings.Contains(line.Line, auditSecret) {
			t.Fatalf("stored for %s: %.200q (%v)", line.Operator(), line.Line, err)
		}
		writes = append(writes, fmt.Sprint(line.Cluster, " ", e.Object, " ", e.Code))
	}
	return writes
}

func TestAuditEventsAreReducedWhicheverWayTheyCome(t *testing.T) {
	const asJSON = "application/json"
	for _, size := range []int{0, 2 << 20} {
		event := secretWrite(size)
		var parsed map[string]any
		must(t, json.Unmarshal([]byte(event), &parsed))
		parsed["cluster"] = "prod"
		packed, err := msgp.AppendIntf(nil, parsed)
		must(t, err)
		loki := `{"streams":[{"stream":{"cluster":"prod"},"values":[["1772442000000000000",%s]]}]}`
		logs := `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":%s}]}]}]}`
		piece := `{"stream":"stdout","logtag":%q,"log":%s}`
		keyValues := `kind="Event" apiVersion="audit.k8s.io/v1" auditID="1" stage="ResponseComplete" verb="update" user="map[username:"a"]" ` +
			`objectRef="map[resource:"secrets" namespace:"shop" name:"db"]" responseStatus="map[code:200]" ` +
			`requestObject="map[kind:"Secret" data:"map[a:"` + auditSecret + strings.Repeat("x", size) + `"]"]" stageTimestamp="2026-03-02T09:00:00Z"`

		for name, c := range map[string]struct{ path, contentType, body string }{
			"webhook":         {"/audit/prod?timeout=30s", asJSON, audittest.EventList([]string{event})},
			"a file":          {"/ingest?cluster=prod", "text/plain", event + "\n"},
			"a prefixed file": {"/ingest?cluster=prod", "text/plain", "master-0 " + event + "\n"},
			"a list":          {"/ingest?cluster=prod", asJSON, audittest.EventList([]string{event})},
			"tailed":          {"/ingest", asJSON, `[{"date":1772442000.5,"log":` + quoted(event) + `,"cluster":"prod"}]`},
			"indented":        {"/ingest?cluster=prod", asJSON, `{"log":` + quoted(gjson.Get(event, "@pretty").Raw) + "}"},
			"in pieces":       {"/ingest?cluster=prod", asJSON, fmt.Sprintf(piece+piece, "P", quoted(event[:300]), "F", quoted(event[300:]))},
			"parsed":          {"/ingest", asJSON, `[{"date":1772442000.5,"cluster":"prod",` + event[1:] + "]"},
			"packed":          {"/ingest", "application/msgpack", string(packed)},
			"Loki":            {"/loki", asJSON, fmt.Sprintf(loki, quoted(event))},
			"Loki key_value":  {"/loki", asJSON, fmt.Sprintf(loki, quoted(keyValues))},
			"OTLP":            {"/otlp?cluster=prod", asJSON, fmt.Sprintf(logs, `{"stringValue":`+quoted(event)+"}")},
			"OTLP parsed":     {"/otlp?cluster=prod", asJSON, fmt.Sprintf(logs, anyValue(gjson.Parse(event)))},
		} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				rig := ingesttest.New()
				reply := ingesttest.Post(auditRoutes(rig), c.path, []byte(c.body), "Content-Type", c.contentType)
				if got := storedWrites(t, rig); reply.Code/100 != 2 || !slices.Equal(got, []string{"prod Secret shop/db 200"}) {
					t.Errorf("%d %s: %q", reply.Code, reply.Body, got)
				}
			})
		}
	}
}

func TestACutAuditEventIsCountedAndNotStored(t *testing.T) {
	event := secretWrite(100)
	rig := ingesttest.New()
	ingesttest.Post(auditRoutes(rig), "/ingest", []byte(event[:strings.Index(event, auditSecret)+50]+"\n"+event), "Content-Type", "text/plain")
	if got, malformed := storedWrites(t, rig), rig.Metric(t, "records_malformed_total", ""); len(got) != 1 || malformed != 1 {
		t.Errorf("%q, %d malformed", got, malformed)
	}
}

func TestTheWebhookStreamsABatchBeyondTheBodyLimit(t *testing.T) {
	rig := ingesttest.New(func(l *ingest.Limits) { l.MaxBodyBytes, l.MaxDecodedBytes, l.MaxInFlightBytes = 1<<20, 1<<20, 1<<20 })
	for _, c := range []struct {
		body string
		code int
	}{
		{audittest.EventList(slices.Repeat([]string{secretWrite(50 << 10)}, 200)), http.StatusOK},
		{audittest.EventList(nil), http.StatusOK},
		{`{"log":"a line"}`, http.StatusBadRequest},
	} {
		if reply := ingesttest.Post(auditRoutes(rig), "/audit/prod", []byte(c.body)); reply.Code != c.code {
			t.Errorf("%.60s: %d %s", c.body, reply.Code, reply.Body)
		}
	}
	if stored, held := len(storedWrites(t, rig)), rig.Metric(t, "ingest_in_flight_bytes", ""); stored != 200 || held != 0 {
		t.Errorf("%d stored, %d bytes held", stored, held)
	}
}

func TestFluentBitShipsTheAuditLog(t *testing.T) {
	for config, include := range map[string][2]string{
		"fluent-bit.conf": {"@INCLUDE containers.conf", "@INCLUDE audit.conf"},
		"fluent-bit.yaml": {"  - output.yaml", "  - output.yaml\n  - audit.yaml"},
	} {
		t.Run(config, func(t *testing.T) {
			n, rig := newNode(t), ingesttest.New()
			must(t, os.RemoveAll(filepath.Join(n.dir, "var/log/containers")))
			must(t, os.MkdirAll(filepath.Join(n.dir, "var/log/kubernetes/audit"), 0o700))
			n.write("var/log/kubernetes/audit/audit.log", secretWrite(2<<20)+"\n")
			n.edit("audit.conf", " /var/log/", " var/log/")
			n.edit("audit.yaml", " /var/log/", " var/log/")
			n.edit(config, include[0], include[1])
			n.run(config, serveForward(t, rig, forward.Config{}), "LOOPWATCH_CLUSTER=prod")
			rig.Await(t, 1)
			if got := storedWrites(t, rig); !slices.Equal(got, []string{"prod Secret shop/db 200"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}
