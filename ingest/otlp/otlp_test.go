package otlp

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

func attribute(key, value string) string {
	return fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
}

func request(resource string, records ...string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + `]}],"resource":{"attributes":[` + resource + `]}}]}`
}

// encodings gives a request both ways. LogsData is the export request under another name, without gRPC.
func encodings(t testing.TB, asJSON string) map[string][]byte {
	t.Helper()
	var data logs.LogsData
	if err := protojson.Unmarshal([]byte(asJSON), &data); err != nil {
		t.Fatal(err)
	}
	asProto, err := proto.Marshal(&data)
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{jsonType: []byte(asJSON), protobufType: asProto}
}

func example() string {
	return request(attribute("k8s.cluster.name", "eu")+","+attribute("k8s.namespace.name", "ns")+","+attribute("k8s.pod.name", "op-0"),
		// The Collector's file receiver, after a JSON parser has run.
		`{"timeUnixNano":"1001000000007","severityText":"info","body":{"stringValue":"tailed"},"attributes":[`+attribute("log.iostream", "stderr")+","+attribute("cluster", "db")+`]}`,
		// An SDK's bridge.
		`{"observedTimeUnixNano":"1002000000000","severityNumber":17,"body":{"stringValue":"failed"},"attributes":[`+attribute("name", "blue")+`,{"key":"n","value":{"intValue":"9007199254740993"}}]}`,
		`{"body":{"kvlistValue":{"values":[{"key":"a","value":{"arrayValue":{"values":[{"boolValue":true},{"doubleValue":1.5},{},{"intValue":"-1"}]}}},`+attribute("b", "\"é\n")+`]}}}`,
		`{"body":{"bytesValue":"Ynl0ZXM="}}`,
		`{}`,
	)
}

func TestBothEncodingsMeanTheSame(t *testing.T) {
	want := []string{
		"eu/ns/op 00:16:41.000000007 tailed",
		`eu/ns/op 00:16:42 {"level":"error","msg":"failed","name":"blue","n":9007199254740993}`,
		`eu/ns/op 00:00:00 {"a":[true,1.5,null,-1],"b":"\"é\n"}`,
		"eu/ns/op 00:00:00 bytes",
		"eu/ns/op 00:00:00 ",
	}
	for contentType, body := range encodings(t, example()) {
		rig := ingesttest.New()
		reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", body, "Content-Type", contentType)
		var got []string
		for _, line := range rig.Lines() {
			got = append(got, line.Operator()+line.Time.Format(" 15:04:05.999999999 ")+line.Line)
		}
		if reply.Code != http.StatusOK || reply.Header().Get("Content-Type") != contentType || !slices.Equal(got, want) {
			t.Errorf("%s: %d %s\n got %q\nwant %q", contentType, reply.Code, reply.Body, got, want)
		}
	}
}

func TestPartialSuccess(t *testing.T) {
	crowded := `{"attributes":[{}` + strings.Repeat(",{}", 2000) + `]}`
	for contentType, body := range encodings(t, request("", crowded, `{"body":{"stringValue":"kept"}}`)) {
		rig := ingesttest.New()
		reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", body, "Content-Type", contentType)
		want := map[string]string{jsonType: `{"partialSuccess":{"rejectedLogRecords":"1",`, protobufType: "\x0a\x26\x08\x01\x12\x22malformed"}[contentType]
		if reply.Code != http.StatusOK || !strings.HasPrefix(reply.Body.String(), want) || !slices.Equal(rig.Texts(), []string{"kept"}) {
			t.Errorf("%s: %d %q, stored %q", contentType, reply.Code, reply.Body, rig.Texts())
		}
	}
}

func FuzzLogs(f *testing.F) {
	for contentType, body := range encodings(f, example()) {
		f.Add(body, contentType == jsonType)
	}
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		rig, contentType := ingesttest.New(ingesttest.Tight), protobufType
		if isJSON {
			contentType = jsonType
		}
		ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", body, "Content-Type", contentType)
		rig.CheckBounds(t)
	})
}

func BenchmarkLogs(b *testing.B) {
	var records []string
	for _, line := range ingesttest.SampleLines(2000) {
		records = append(records, fmt.Sprintf(`{"timeUnixNano":"1768471200000000007","body":{"stringValue":%q},"attributes":[%s]}`, line, attribute("log.iostream", "stderr")))
	}
	handler := NewHandler(ingesttest.Discard{}, ingesttest.New().Gate, access.Auth{})
	for contentType, body := range encodings(b, request(attribute("k8s.pod.name", "op-0"), records...)) {
		b.Run(strings.TrimPrefix(contentType, "application/"), func(b *testing.B) { ingesttest.Benchmark(b, handler, contentType, body, len(records)) })
	}
}
