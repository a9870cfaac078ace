package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveForward runs the Forward input on loopback until the test ends, and returns its address.
func serveForward(t *testing.T, rig *ingesttest.Rig, cfg forward.Config) string {
	t.Helper()
	server, err := forward.NewServer(cfg, rig, rig.Gate, rig.Log)
	must(t, err)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	done := make(chan error)
	go func() { done <- server.Serve(t.Context(), ln) }()
	t.Cleanup(func() { must(t, <-done) })
	return ln.Addr().String()
}

// node is a folder with a container's log and the shipped Fluent Bit files.
type node struct {
	t   *testing.T
	dir string
}

func newNode(t *testing.T) node {
	t.Helper()
	programtest.Find(t, "fluent-bit")
	t.Parallel()
	n := node{t, t.TempDir()}
	must(t, os.CopyFS(n.dir, os.DirFS("../configs/fluent-bit")))
	must(t, os.MkdirAll(filepath.Join(n.dir, "var/log/containers"), 0o700))
	n.write("var/log/containers/"+ingesttest.FileName, string(ingesttest.File(t, "container.log")))
	n.edit("containers.conf", " /var/log/", " var/log/")
	n.edit("fluent-bit.yaml", " /var/log/", " var/log/")
	return n
}

func (n node) write(name, content string) {
	must(n.t, os.WriteFile(filepath.Join(n.dir, name), []byte(content), 0o600))
}

func (n node) edit(name, old, replacement string) {
	n.t.Helper()
	content, err := os.ReadFile(filepath.Join(n.dir, name))
	if must(n.t, err); !bytes.Contains(content, []byte(old)) {
		n.t.Fatalf("%s has no %q", name, old)
	}
	n.write(name, strings.ReplaceAll(string(content), old, replacement))
}

// run starts Fluent Bit, which is stopped when the test ends.
func (n node) run(config, addr string, env ...string) {
	host, port, err := net.SplitHostPort(addr)
	must(n.t, err)
	shipper := programtest.New(n.t, "fluent-bit", "-c", filepath.Join(n.dir, config))
	shipper.Dir, shipper.Env = n.dir, append([]string{"LOOPWATCH_HOST=" + host, "LOOPWATCH_PORT=" + port}, env...)
	shipper.Start()
}

func TestFluentBitShippedConfiguration(t *testing.T) {
	for _, config := range []string{"fluent-bit.conf", "fluent-bit.yaml"} {
		t.Run(config, func(t *testing.T) {
			n, rig := newNode(t), ingesttest.New()
			n.run(config, serveForward(t, rig, forward.Config{}))
			ingesttest.Want{}.Check(t, rig.Await(t, 12))
		})
	}
}

// Fluent Bit's own default would discard the chunk at the second refusal.
func TestFluentBitOutlastsAFullStore(t *testing.T) {
	n, rig := newNode(t), ingesttest.New()
	var attempts atomic.Int32
	rig.Before = func(context.Context) error {
		if attempts.Add(1) <= 2 {
			return errors.New("full")
		}
		return nil
	}
	n.edit("fluent-bit.conf", "scheduler.cap         30", "scheduler.cap 1\n    scheduler.base 1")
	n.run("fluent-bit.conf", serveForward(t, rig, forward.Config{}))
	ingesttest.Want{}.Check(t, rig.Await(t, 12))
}

func TestFluentBitWithEveryCommentedLine(t *testing.T) {
	n, rig := newNode(t), ingesttest.New()
	certFile, keyFile := accesstest.Certificate(t, n.dir)
	n.edit("output.conf", "# tls", "tls")
	n.edit("output.conf", "/etc/loopwatch/ca.crt", certFile)
	n.edit("output.conf", "# Compress", "Username node\n    Password pass\n    Compress")
	addr := serveForward(t, rig, forward.Config{
		SharedKey: "sesame", Users: []forward.User{{Username: "node", Password: "pass"}},
		TLS: access.ServerTLS{CertFile: certFile, KeyFile: keyFile},
	})
	n.run("fluent-bit.conf", addr, "LOOPWATCH_FORWARD_SHARED_KEY=sesame", "LOOPWATCH_CLUSTER=eu-1")
	checkCluster(t, rig)
}

// checkCluster expects the container's log, from the cluster eu-1.
func checkCluster(t *testing.T, rig *ingesttest.Rig) {
	t.Helper()
	lines := rig.Await(t, 12)
	for i := range lines {
		if lines[i].Cluster != "eu-1" {
			t.Errorf("line %d is from cluster %q", i+1, lines[i].Cluster)
		}
		lines[i].Cluster = ""
	}
	ingesttest.Want{}.Check(t, lines)
}

// The outputs are taken from the manual, so that what it shows is what has been run.
func TestFluentBitHTTPOutputs(t *testing.T) {
	manual, err := os.ReadFile("../docs/inputs.md")
	must(t, err)
	for _, name := range []string{"http", "loki", "opentelemetry"} {
		t.Run(name, func(t *testing.T) {
			n, rig := newNode(t), ingesttest.New()
			output := regexp.MustCompile(`\[OUTPUT\]\n +Name +` + name + `\n(    .*\n)+`).Find(manual)
			if output == nil {
				t.Fatal("the manual shows no such output")
			}
			n.write("output.conf", "[FILTER]\n    Name kubernetes\n    Match kube.*\n    Use_Tag_For_Meta On\n    Kube_URL http://127.0.0.1:1\n"+string(output))
			n.edit("output.conf", "loopwatch.monitoring", "${LOOPWATCH_HOST}")
			n.edit("output.conf", "9880", "${LOOPWATCH_PORT}")
			auth, err := access.Credentials{Token: "sesame"}.Load("auth")
			must(t, err)
			server := httptest.NewServer(routes(rig, rig.Gate, auth))
			t.Cleanup(server.Close)
			n.run("fluent-bit.conf", server.Listener.Addr().String(), "LOOPWATCH_TOKEN=sesame")
			checkCluster(t, rig)
		})
	}
}

func TestFluentBitShipsEvents(t *testing.T) {
	_, captured := ingesttest.Capture(t, "http/json-kubernetes-events")
	event := strings.ReplaceAll(gjson.GetBytes(captured, "0.{metadata,involvedObject,reason,lastTimestamp,count}").Raw, "2026-01-15T10:00:10Z", time.Now().UTC().Format(time.RFC3339))
	for _, config := range []string{"events.conf", "events.yaml"} {
		t.Run(config, func(t *testing.T) {
			n, rig := newNode(t), ingesttest.New()
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("watch") != "" {
					<-t.Context().Done()
					return
				}
				fmt.Fprintf(w, `{"kind":"EventList","metadata":{"resourceVersion":"1301"},"items":[%s]}`, event)
			}))
			t.Cleanup(api.Close)
			n.write("token", "x")
			n.edit(config, "https://kubernetes.default.svc", api.URL)
			n.edit(config, "/var/run/secrets/kubernetes.io/serviceaccount/", "")
			n.run(config, serveForward(t, rig, forward.Config{}))
			if got := rig.Await(t, 1)[0]; got.Line != event || got.Operator() != "unknown" {
				t.Errorf("got %+v, want %s", got, event)
			}
		})
	}
}
