package ingest_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestStalledSendersGiveWayToAHealthyOne(t *testing.T) {
	const budget = 1 << 20
	for protocol, opening := range map[string]string{
		"Forward": "\x92\xa3tag\xdb\x00\x0f\x00\x00", // a tag, and a string of almost 1 MiB
		"HTTP":    "POST /ingest HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n",
	} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			rig := ingesttest.New(func(l *ingest.Limits) { l.MaxBodyBytes, l.MaxInFlightBytes = budget, budget })
			server := httptest.NewServer(routes(rig, rig.Gate, access.Auth{}))
			t.Cleanup(server.Close)
			addr := server.Listener.Addr().String()
			if protocol == "Forward" {
				addr = serveForward(t, rig, forward.Config{})
			}
			// Each takes half of the budget, and the third overdraws it.
			for i := 1; i <= 3; i++ {
				conn, err := net.Dial("tcp", addr)
				must(t, err)
				t.Cleanup(func() { conn.Close() })
				_, err = fmt.Fprint(conn, opening, strings.Repeat("x", 300_000))
				must(t, err)
				programtest.Eventually(t, func() error {
					if held := rig.Metric(t, "ingest_in_flight_bytes", ""); held < i*budget/2 && rig.Refused(t, "too_slow") == 0 {
						return fmt.Errorf("%d stalled senders hold %d bytes", i, held)
					}
					return nil
				})
			}

			answer, err := http.Post(server.URL+"/ingest", "text/plain", strings.NewReader("a line"))
			must(t, err)
			must(t, answer.Body.Close())
			if answer.StatusCode != http.StatusNoContent {
				t.Fatalf("the healthy sender got %s", answer.Status)
			}
			programtest.Eventually(t, func() error {
				if rig.Refused(t, "too_slow") == 0 {
					return fmt.Errorf("no %s sender was counted as too slow", protocol)
				}
				return nil
			})
		})
	}
}
