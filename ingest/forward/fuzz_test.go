package forward

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

// recording is a connection that has said all it has to say.
type recording struct {
	net.Conn
	io.Reader
}

func (r recording) Read(b []byte) (int, error)     { return r.Reader.Read(b) }
func (recording) Write(b []byte) (int, error)      { return len(b), nil }
func (recording) Close() error                     { return nil }
func (recording) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (recording) SetReadDeadline(time.Time) error  { return nil }
func (recording) SetWriteDeadline(time.Time) error { return nil }

func FuzzConnection(f *testing.F) {
	pod := object{"pod_name": "p", "labels": object{"a": "b"}}
	f.Add(chunk("1", "a\nb"), false)
	f.Add([]byte(packed("t", gzipped(entry("a")), object{"chunk": "1", "compressed": "gzip", "fluent_signal": 0})), false)
	f.Add([]byte(packed("t", 1768471200, object{"msg": "m", "n": []any{1.5, -1, true, nil}, "kubernetes": pod, "cluster": "c"})), false)
	f.Add([]byte(packed("t", []any{packed(packed(1, object{}), object{"logtag": "P", "stream": "stderr", "message": "m"})})), false)
	f.Add(ingesttest.File(f, "forward/shared-key-user.bin")[:600], true)
	f.Fuzz(func(t *testing.T, sent []byte, withKey bool) {
		rig, cfg := ingesttest.New(ingesttest.Tight), Config{}
		if withKey {
			cfg.SharedKey = "a key that no input knows"
		}
		server, err := NewServer(cfg, rig, rig.Gate, rig.Log)
		if err != nil {
			t.Fatal(err)
		}
		server.serveConn(t.Context(), t.Context(), recording{Reader: bytes.NewReader(sent)})
		if rig.CheckBounds(t); withKey && len(rig.Lines()) > 0 {
			t.Fatal("lines were stored without the key")
		}
	})
}

// BenchmarkForward reads, frames and decodes chunks of 2,000 records that carry their pod's metadata.
func BenchmarkForward(b *testing.B) {
	pod, err := msgp.AppendIntf(nil, object{
		"pod_name": ingesttest.Pod, "namespace_name": "widget-system", "pod_id": "5d3f0c9e-7b1a-4c52-8e64-2f9a1b7c3d80",
		"labels": object{"app.kubernetes.io/name": "widget-operator", "pod-template-hash": "7c9d5b8f64"},
		"host":   "node-1", "container_name": "manager", "docker_id": ingesttest.ContainerID, "container_image": "example.com/widget-operator:v1.2.3",
	})
	if err != nil {
		b.Fatal(err)
	}
	lines, at := ingesttest.SampleLines(2000), raw{0xd7, 0, 0x69, 0x68, 0xba, 0xa0, 0, 0, 0, 7}
	var whole, merged, singles []byte
	for _, line := range lines {
		record := object{"stream": "stderr", "_p": "F", "log": line, "kubernetes": raw(pod)}
		whole = append(whole, packed(packed(at, object{}), record)...)
		singles = append(singles, packed(ingesttest.Tag, at, record)...)
		merged = append(merged, packed(at, object{
			"stream": "stderr", "_p": "F", "level": "info", "msg": line[:40], "controller": "database", "name": "blue",
			"Database": object{"name": "blue", "namespace": "shop"}, "reconcileID": line[260:296], "kubernetes": raw(pod),
		})...)
	}
	for name, sent := range map[string][]byte{
		"forward": append(msgp.AppendArrayHeader(packed(ingesttest.Tag, nil)[:3+len(ingesttest.Tag)], uint32(len(lines))), whole...),
		"packed":  packed(ingesttest.Tag, whole),
		"gzip":    packed(ingesttest.Tag, gzipped(whole), object{"compressed": "gzip"}),
		"merged":  packed(ingesttest.Tag, merged),
		"message": singles,
	} {
		b.Run(name, func(b *testing.B) {
			rig := ingesttest.New()
			server, err := NewServer(Config{}, ingesttest.Discard{}, rig.Gate, rig.Log)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				server.serveConn(b.Context(), b.Context(), recording{Reader: bytes.NewReader(sent)})
			}
			if got := rig.Metric(b, "records_received_total", ""); got != b.N*len(lines) {
				b.Fatalf("%d records, want %d", got, b.N*len(lines))
			}
			b.ReportMetric(float64(b.N*len(lines))/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
