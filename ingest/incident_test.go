package ingest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
	"github.com/loopwatch/loopwatch/rules"
)

// alertsOf returns, as JSON, all that the engine says of the batches.
func alertsOf(t *testing.T, now time.Time, batches []model.Batch) string {
	t.Helper()
	set, err := rules.Load()
	must(t, err)
	e, err := engine.New(set, engine.DefaultConfig())
	must(t, err)
	for _, batch := range batches {
		for _, routed := range source.Route(batch) {
			e.Ingest(routed, now)
		}
	}
	e.Tick(now, time.Second)
	alerts, err := json.MarshalIndent(e.Alerts(), "", " ")
	must(t, err)
	return string(alerts)
}

// sender delivers records to a rig through one input.
type sender func(t *testing.T, rig *ingesttest.Rig, records []model.Record)

func TestOneIncidentThroughEveryInput(t *testing.T) {
	now := time.Now().Add(-time.Minute).Truncate(time.Second)
	records := demo.New(1, now).Until(now)
	plain := model.Batch{Source: demo.Source()}
	for _, r := range records {
		plain.Records = append(plain.Records, model.Record{Line: r.Line})
	}
	want := alertsOf(t, now, []model.Batch{plain})
	for _, story := range demo.Stories() {
		if !strings.Contains(want, `"detector": "`+story.Detector) {
			t.Fatalf("the plain lines raise no %s", story.Detector)
		}
	}
	for name, send := range map[string]sender{
		"forward": sendForward, "loki pull": sendByPull,
		"plain lines":   posting("/ingest?operator="+demo.Source().Operator(), "text/plain", asLines),
		"http":          posting("/ingest", "application/json", asRecords),
		"loki json":     posting("/loki/api/v1/push", "application/json", asLokiJSON),
		"loki protobuf": posting("/loki/api/v1/push", "application/x-protobuf", asLokiProtobuf),
		"otlp json":     posting("/v1/logs", "application/json", asOTLP(protojson.Marshal)),
		"otlp protobuf": posting("/v1/logs", "application/x-protobuf", asOTLP(proto.Marshal)),
	} {
		t.Run(name, func(t *testing.T) {
			rig := ingesttest.New()
			send(t, rig, records)
			batches, _ := rig.Batches()
			got, want := strings.Split(alertsOf(t, now, batches), "\n"), strings.Split(want, "\n")
			for i := range min(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("the alerts differ at line %d:\n got %s\nwant %s", i+1, got[i], want[i])
				}
			}
		})
	}
}

func sendForward(t *testing.T, rig *ingesttest.Rig, records []model.Record) {
	shipper, err := demo.Dial(t.Context(), serveForward(t, rig, forward.Config{}), demo.Source())
	must(t, err)
	defer shipper.Close()
	must(t, shipper.Send(records))
}

func podLabels() map[string]string {
	source := demo.Source()
	return map[string]string{"namespace_name": source.Namespace, "pod_name": source.Pod, "container_name": source.Container}
}

func sendByPull(t *testing.T, rig *ingesttest.Rig, records []model.Record) {
	var loki ingesttest.Loki
	var entries []ingesttest.LokiEntry
	for _, r := range records {
		entries = append(entries, ingesttest.LokiEntry{Labels: podLabels(), Time: r.Time, Line: r.Line})
	}
	loki.Add(entries...)
	server := httptest.NewServer(&loki)
	defer server.Close()
	cfg := lokipull.DefaultConfig()
	cfg.URL, cfg.Query, cfg.PageSize, cfg.Lookback = secret.Value(server.URL), `{pod_name=~".+"}`, 1000, 2*demo.Past
	follower, err := lokipull.NewFollower(cfg, rig.Gate, rig.Registry, rig.Log)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- follower.Run(ctx, rig, &ingesttest.Position{}) }()
	rig.Await(t, len(records))
	cancel()
	must(t, <-done)
}

func posting(target, contentType string, encode func([]model.Record) ([]byte, error)) sender {
	return func(t *testing.T, rig *ingesttest.Rig, records []model.Record) {
		for chunk := range slices.Chunk(records, 1000) {
			body, err := encode(chunk)
			must(t, err)
			if reply := ingesttest.Post(routes(rig, rig.Gate, access.Auth{}), target, body, "Content-Type", contentType); reply.Code > http.StatusNoContent {
				t.Fatal(reply.Code, reply.Body)
			}
		}
	}
}

func asLines(records []model.Record) (body []byte, err error) {
	for _, r := range records {
		body = fmt.Appendln(body, r.Line)
	}
	return body, nil
}

func asRecords(records []model.Record) ([]byte, error) {
	var all []any
	for _, r := range records {
		all = append(all, map[string]any{"date": r.Time, "log": r.Line, "kubernetes": podLabels()})
	}
	return json.Marshal(all)
}

func asLokiJSON(records []model.Record) ([]byte, error) {
	var values [][2]string
	for _, r := range records {
		values = append(values, [2]string{strconv.FormatInt(r.Time.UnixNano(), 10), r.Line})
	}
	return json.Marshal(map[string]any{"streams": []any{map[string]any{"stream": podLabels(), "values": values}}})
}

func asLokiProtobuf(records []model.Record) ([]byte, error) {
	source := demo.Source()
	stream := push.Stream{Labels: fmt.Sprintf(`{instance="%s/%s:%s"}`, source.Namespace, source.Pod, source.Container)}
	for _, r := range records {
		stream.Entries = append(stream.Entries, push.Entry{Timestamp: r.Time, Line: r.Line + "\n"})
	}
	body, err := (&push.PushRequest{Streams: []push.Stream{stream}}).Marshal()
	return snappy.Encode(nil, body), err
}

func asOTLP(marshal func(proto.Message) ([]byte, error)) func([]model.Record) ([]byte, error) {
	text := func(s string) *common.AnyValue {
		return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: s}}
	}
	return func(records []model.Record) ([]byte, error) {
		pod, scope := &resource.Resource{}, &logs.ScopeLogs{}
		for name, value := range podLabels() {
			pod.Attributes = append(pod.Attributes, &common.KeyValue{Key: "k8s." + strings.ReplaceAll(name, "_", "."), Value: text(value)})
		}
		for _, r := range records {
			scope.LogRecords = append(scope.LogRecords, &logs.LogRecord{TimeUnixNano: uint64(r.Time.UnixNano()), Body: text(r.Line)})
		}
		return marshal(&logs.LogsData{ResourceLogs: []*logs.ResourceLogs{{Resource: pod, ScopeLogs: []*logs.ScopeLogs{scope}}}})
	}
}
