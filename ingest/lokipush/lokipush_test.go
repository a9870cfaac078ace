package lokipush

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

func stream(labels, line string, metadata ...push.LabelAdapter) push.Stream {
	return push.Stream{Labels: labels, Entries: []push.Entry{{Timestamp: time.Unix(1768471200, 7), Line: line, StructuredMetadata: metadata}}}
}

func marshal(t testing.TB, streams ...push.Stream) []byte {
	t.Helper()
	body, err := (&push.PushRequest{Streams: streams}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestProtobufAsAlloyAndPromtailSendIt(t *testing.T) {
	body := snappy.Encode(nil, marshal(t,
		stream(`{instance="ns/op-0:manager", job="loki.source.kubernetes.pods"}`, "alloy\n"),
		stream(`{a="x\", pod=\"wrong", job="ns/promtail", namespace="ns"}`, "promtail"),
		stream(`{namespace="ns"}`, "metadata",
			push.LabelAdapter{Name: "pod", Value: "meta-0"}, push.LabelAdapter{Name: "namespace", Value: "shop"}, push.LabelAdapter{Name: "cluster", Value: "db"}),
		stream(`{detector="reconcile-loop", job="loopwatch", namespace="shop"}`, "an alert"),
		stream(`{job="loopwatch"}`, `{"id":"1","detector":"reconcile-loop"}`),
		stream(`{job="loopwatch", namespace="ns", pod="sent-here-0"}`, "a pod's line"),
	))
	for _, encoding := range []string{"snappy", ""} {
		rig := ingesttest.New()
		reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", body,
			"Content-Type", "application/x-protobuf", "Content-Encoding", encoding, "X-Scope-OrgID", "team-a")
		var got []string
		for _, line := range rig.Lines() {
			if got = append(got, line.Operator()+"|"+line.Line); line.Time.UnixNano() != 1768471200_000000007 {
				t.Errorf("time %v", line.Time)
			}
		}
		if want := []string{"ns/op|alloy", "ns/promtail|promtail", "ns/meta|metadata", "ns/sent-here|a pod's line"}; reply.Code != http.StatusNoContent || !slices.Equal(got, want) {
			t.Errorf("%d %s: got %q, want %q", reply.Code, reply.Body, got, want)
		}
	}
}

func TestJSONSkipsMalformedEntriesAndAlerts(t *testing.T) {
	rig := ingesttest.New()
	reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", []byte(`{"streams":[
		{"values":[["1","a"],["soon","x"],["2"],7,[3,"b"]],"stream":{"pod":"p"}},
		{"stream":{"job":"loopwatch","detector":"d"},"values":[["1","an alert"]]}]}`), "Content-Type", "application/json")
	if got := rig.Texts(); reply.Code != http.StatusNoContent || !slices.Equal(got, []string{"a", "b"}) || rig.Metric(t, "records_malformed_total", "") != 3 {
		t.Errorf("%d %s: %q", reply.Code, reply.Body, got)
	}
}

func TestAMalformedStreamCostsNoOther(t *testing.T) {
	const good, bad = `{"stream":{"pod":"p"},"values":[["1","a"]]}`, `{"stream":{}}`
	goodStream, badStream := stream(`{pod="p"}`, "a"), stream(`{pod=p}`, "x")
	for contentType, bodies := range map[string]struct{ mixed, alone []byte }{
		"application/json": {[]byte(`{"streams":[` + good + `,` + bad + `,` + good + `]}`), []byte(`{"streams":[` + bad + `]}`)},
		"application/x-protobuf": {
			snappy.Encode(nil, marshal(t, goodStream, badStream, goodStream)), snappy.Encode(nil, marshal(t, badStream)),
		},
	} {
		rig := ingesttest.New()
		handler := NewHandler(rig, rig.Gate, access.Auth{})
		reply := ingesttest.Post(handler, "/", bodies.mixed, "Content-Type", contentType)
		if got := rig.Texts(); reply.Code != http.StatusNoContent || !slices.Equal(got, []string{"a", "a"}) || rig.Metric(t, "records_malformed_total", "") != 1 {
			t.Errorf("%s: %d %s: %q", contentType, reply.Code, reply.Body, got)
		}
		if reply := ingesttest.Post(handler, "/", bodies.alone, "Content-Type", contentType); reply.Code != http.StatusBadRequest {
			t.Errorf("%s: a malformed stream alone gets %d", contentType, reply.Code)
		}
	}
}

// FuzzPush compresses its input itself, so that the fuzzer works on the protocol buffer and not on snappy.
func FuzzPush(f *testing.F) {
	f.Add(marshal(f, stream(`{a="b", instance="n/p:c"}`, `"quoted"`, push.LabelAdapter{Name: "pod", Value: "p"})), false)
	f.Add(marshal(f, stream(`{}`, `_p="F" n=1 a="["x" 2]" m="map[k:"v" z:true]" kubernetes="map[pod_name:"p"]"`)), false)
	f.Add(marshal(f, stream(`{}`, `stream="stderr" _p="F" log="{"a":1}" b="c"`)), false)
	f.Add([]byte(`{"streams":[{"stream":{"a":"b"},"values":[["1","{\"log\":\"x\"}",{"pod":"p"}]]}]}`), true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		rig, contentType := ingesttest.New(ingesttest.Tight), "application/json"
		if !isJSON {
			body, contentType = snappy.Encode(nil, body), "application/x-protobuf"
		}
		ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/", body, "Content-Type", contentType)
		rig.CheckBounds(t)
	})
}

func BenchmarkPush(b *testing.B) {
	s := push.Stream{Labels: `{namespace="ns", pod="op-0"}`}
	var values [][2]string
	for _, line := range ingesttest.SampleLines(2000) {
		s.Entries, values = append(s.Entries, stream("", line).Entries...), append(values, [2]string{"1768471200000000007", line})
	}
	asJSON, err := json.Marshal(map[string]any{"streams": []any{map[string]any{"stream": map[string]string{"pod": "op-0"}, "values": values}}})
	if err != nil {
		b.Fatal(err)
	}
	handler := NewHandler(ingesttest.Discard{}, ingesttest.New().Gate, access.Auth{})
	b.Run("json", func(b *testing.B) { ingesttest.Benchmark(b, handler, "application/json", asJSON, len(values)) })
	b.Run("protobuf", func(b *testing.B) {
		ingesttest.Benchmark(b, handler, "application/x-protobuf", snappy.Encode(nil, marshal(b, s)), len(values))
	})
}
