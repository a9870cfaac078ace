package ingest_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

// TestRefusals holds every HTTP input to one contract.
func TestRefusals(t *testing.T) {
	auth, err := access.Credentials{Token: "sesame"}.Load("auth")
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	zeros := make([]byte, 1<<20)
	for path, valid := range map[string]string{
		"/ingest":           `{"log":"x"}`,
		"/loki/api/v1/push": `{"streams":[{"values":[["1","x"]]}]}`,
		"/v1/logs":          `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"x"}}]}]}]}`,
	} {
		for _, test := range []struct {
			name, header, value string
			body                []byte
			status              int
			reason, says        string
		}{
			{"wrong token", "Authorization", "Bearer other", []byte(valid), 401, "unauthorized", "credentials"},
			{"large body", "X", "", zeros, 413, "too_large", "max_body_bytes"},
			{"zstd bomb", "Content-Encoding", "zstd", encoder.EncodeAll(zeros, nil), 413, "too_large", "max_decoded_bytes"},
			{"snappy bomb", "Content-Encoding", "snappy", s2.EncodeSnappy(nil, zeros), 413, "too_large", "max_decoded_bytes"},
			{"snappy length alone", "Content-Encoding", "snappy", []byte{0xff, 0xff, 0x03}, 400, "malformed", "snappy"},
			{"broken gzip", "Content-Encoding", "gzip", []byte(valid), 400, "malformed", "gzip"},
			{"unknown encoding", "Content-Encoding", "br", []byte(valid), 415, "unsupported", "is not known"},
			{"not JSON", "X", "", []byte("hello"), 400, "malformed", "JSON"},
			{"deep", "X", "", bytes.Repeat([]byte(`{"a":`), 10_000), 400, "", ""},
			{"store down", "X", "", []byte(valid), 503, "store_unavailable", "try again"},
		} {
			rig := ingesttest.New(ingesttest.Tight)
			rig.Before = func(context.Context) error { return errors.New("nats://user:hunter2@nats is full") }
			reply := ingesttest.Post(routes(rig, rig.Gate, auth), path, test.body,
				"Authorization", "Bearer sesame", "Content-Type", "application/json; charset=utf-8", test.header, test.value)
			said := reply.Body.String()
			if reply.Code != test.status || !strings.Contains(said, test.says) || strings.Contains(said, "hunter2") || rig.Refused(t, test.reason) != 1 {
				t.Errorf("%s, %s: %d %s", path, test.name, reply.Code, said)
			}
			rig.CheckBounds(t)
		}
	}
}

func TestBodiesOfUnknownLength(t *testing.T) {
	rig := ingesttest.New(ingesttest.Tight, func(l *ingest.Limits) { l.IdleTimeout = 500 * time.Millisecond })
	handler := routes(rig, rig.Gate, access.Auth{})
	for size, want := range map[int]int{64 << 10: 200, 64<<10 + 1: 413} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/ingest", io.MultiReader(strings.NewReader(strings.Repeat("x", size)))))
		if reply.Code != want {
			t.Errorf("%d bytes: %d %s", size, reply.Code, reply.Body)
		}
	}

	server := httptest.NewServer(handler)
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST /ingest HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nnever")
	status, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil || !strings.Contains(status, "503") || rig.Refused(t, "too_slow") != 1 {
		t.Errorf("a body that stalls: %q, %v", status, err)
	}
}

func TestLimitsMistakes(t *testing.T) {
	if err := ingest.DefaultLimits().Validate(); err != nil {
		t.Error(err)
	}
	got := fmt.Sprint(ingest.Limits{MaxBodyBytes: 1}.Validate())
	for _, key := range []string{"max_body_bytes", "max_decoded_bytes", "max_line_bytes", "max_in_flight_bytes", "max_depth", "max_connections", "idle_timeout"} {
		if !strings.Contains(got, "limits."+key+" must be") {
			t.Errorf("%s is not named in %q", key, got)
		}
	}
}
