package httplog

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"golang.org/x/text/encoding/unicode"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

func compress[W io.WriteCloser](newWriter func(io.Writer) W, content string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, content) // to memory
	w.Close()
	return out.String()
}

func TestPlainLinesAsPeopleSaveThem(t *testing.T) {
	want := []string{`[2026-01-15] café`, "", "\tat Main.run", `{"level":"info", "message":"m"}`, `"quoted"`}
	unix, windows := strings.Join(want, "\n"), strings.Join(want, "\r\n")+"\r\n"
	utf16 := func(bom unicode.BOMPolicy) string {
		s, err := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	rawDeflate := func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, 1); return f }
	for name, test := range map[string]struct{ body, encoding string }{
		"LF": {body: unix}, "CRLF": {body: windows}, "BOM": {body: "\ufeff" + windows},
		"UTF-16": {body: utf16(unicode.UseBOM)}, "UTF-16 with no mark": {body: utf16(unicode.IgnoreBOM)},
		"a .gz file":    {body: compress(gzip.NewWriter, unix)},
		"zlib":          {compress(zlib.NewWriter, unix), "deflate"},
		"raw deflate":   {compress(rawDeflate, unix), "deflate"},
		"framed snappy": {compress(snappy.NewBufferedWriter, unix), "Snappy"},
	} {
		rig := ingesttest.New()
		reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/ingest?operator=ns/op&cluster=eu", []byte(test.body),
			"Content-Type", "application/x-www-form-urlencoded", "Content-Encoding", test.encoding)
		if got := rig.Texts(); reply.Code != http.StatusNoContent || !slices.Equal(got, want) {
			t.Fatalf("%s: %d %s %q", name, reply.Code, reply.Body, got)
		}
		if first := rig.Lines()[0]; first.Operator() != "eu/ns/op" || !first.Time.IsZero() {
			t.Errorf("%s: %+v", name, first)
		}
	}
}

func TestIdentity(t *testing.T) {
	for _, test := range []struct{ query, tag, body, want string }{
		{"", ingesttest.Tag, `{"log":"x"}`, ingesttest.Operator},
		{"?cluster=eu", ingesttest.Tag, `{"log":"x"}`, "eu/" + ingesttest.Operator},
		{"?operator=op", ingesttest.Tag, `x`, "op"},
		{"?operator=eu/ns/op", "", `x`, "eu/ns/op"},
		{"?operator=ns/op", "", `[{"log":"x","kubernetes":{"pod_name":"mine-0","namespace_name":"here"}}]`, "here/mine"},
		{"", "", `x`, "unknown"},
	} {
		rig := ingesttest.New()
		ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/ingest"+test.query, []byte(test.body), "X-Fluent-Tag", test.tag)
		if lines := rig.Lines(); len(lines) != 1 || lines[0].Operator() != test.want || lines[0].Line != "x" {
			t.Errorf("%+v: %+v", test, lines)
		}
	}
	rig := ingesttest.New()
	if reply := ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/ingest?operator=ns/", []byte("x")); reply.Code != http.StatusBadRequest {
		t.Errorf("an operator with no name: %d", reply.Code)
	}
}

func TestKubectlEventsAndTheReply(t *testing.T) {
	rig := ingesttest.New()
	handler := NewHandler(rig, rig.Gate, access.Auth{})
	ingesttest.Post(handler, "/ingest", []byte("{\n  \"items\": [\n    {\n      \"involvedObject\": {},\n      \"message\": \"a b\"\n    }\n  ],\n  \"kind\": \"List\"\n}\n"))
	reply := ingesttest.Post(handler, "/ingest", []byte("{\"log\":\"x\"}\nbroken\n"), "Content-Type", "application/x-ndjson")
	if got := rig.Texts(); !slices.Equal(got, []string{`{"involvedObject":{},"message":"a b"}`, "x"}) {
		t.Errorf("stored %q", got)
	}
	if reply.Code != http.StatusOK || reply.Body.String() != `{"accepted":1,"malformed":1,"cut":0}`+"\n" {
		t.Errorf("reply %d %s", reply.Code, reply.Body)
	}
}

func FuzzBody(f *testing.F) {
	types, encodings := []string{"application/json", "application/msgpack", "text/plain"}, []string{"", "gzip", "zstd", "snappy", "deflate"}
	f.Add([]byte(`[{"date":1768471200.5,"logtag":"P","message":"a"},{"m":{"\u00e9":["\u00e9"]},"kubernetes":{"pod_name":"p"},"cluster":"c"}]`), uint8(0), uint8(0))
	f.Add([]byte(`{"kind":"List","items":[{"regarding":{}}]}`), uint8(0), uint8(0))
	f.Add([]byte("\x92\x92\x01\x80\x81\xa3log\xa1x\x81\xa1a\x91\xcb\x00\x00\x00\x00\x00\x00\x00\x00"), uint8(1), uint8(0))
	f.Add([]byte("\xff\xfea\x00\n\x00"), uint8(2), uint8(0))
	f.Add([]byte(compress(gzip.NewWriter, "a\r\n{\"log\":\"b\"}")), uint8(2), uint8(1))
	f.Add(snappy.Encode(nil, []byte(`{"log":"x"}`)), uint8(0), uint8(3))
	f.Fuzz(func(t *testing.T, body []byte, kind, encoding uint8) {
		rig := ingesttest.New(ingesttest.Tight)
		ingesttest.Post(NewHandler(rig, rig.Gate, access.Auth{}), "/ingest", body,
			"Content-Type", types[int(kind)%len(types)], "Content-Encoding", encodings[int(encoding)%len(encodings)])
		rig.CheckBounds(t)
	})
}

func BenchmarkIngest(b *testing.B) {
	lines := ingesttest.SampleLines(2000)
	var records []any
	for _, line := range lines {
		records = append(records, map[string]any{"date": 1768471200.25, "stream": "stderr", "log": line,
			"kubernetes": map[string]string{"pod_name": ingesttest.Pod, "namespace_name": "widget-system", "docker_id": ingesttest.ContainerID}})
	}
	array, err := json.Marshal(records)
	if err != nil {
		b.Fatal(err)
	}
	handler := NewHandler(ingesttest.Discard{}, ingesttest.New().Gate, access.Auth{})
	b.Run("json", func(b *testing.B) { ingesttest.Benchmark(b, handler, "application/json", array, len(lines)) })
	b.Run("plain", func(b *testing.B) {
		ingesttest.Benchmark(b, handler, "text/plain", []byte(strings.Join(lines, "\n")), len(lines))
	})
}
