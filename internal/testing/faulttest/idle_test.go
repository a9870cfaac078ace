//go:build unix

package faulttest

import (
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestIdleConnectionsDoNotShutOutTheProbe(t *testing.T) {
	t.Parallel()
	const limit = 50
	server := programtest.NewServer(t)
	// The idle time-out must not be what makes room.
	server.Env = []string{fmt.Sprint("LOOPWATCH_LIMITS_MAX_CONNECTIONS=", limit), "LOOPWATCH_LIMITS_IDLE_TIMEOUT=1h", "LOOPWATCH_HTTP_UI_AUTH_TOKEN=sesame"}
	server.Start()
	for range 2 * limit {
		conn, err := net.Dial("tcp", server.HTTPAddr)
		must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
	}
	kubelet := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	eventually(t, func() error {
		answer, err := kubelet.Get(server.URL("/healthz"))
		if err != nil {
			return err
		}
		return answer.Body.Close()
	})
}
