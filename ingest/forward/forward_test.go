package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

// serve runs a server on loopback until stop is called or the test ends. Its nonce and salt are those of the captures.
func serve(t testing.TB, cfg Config, store ingest.Store, rig *ingesttest.Rig) (addr string, stop func()) {
	t.Helper()
	server, err := NewServer(cfg, store, rig.Gate, rig.Log)
	if err != nil {
		t.Fatal(err)
	}
	server.random = strings.NewReader(strings.Repeat("0123456789abcdeffedcba9876543210", 10))
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(ctx, ln); err != nil {
			t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return ln.Addr().String(), stop
}

func dial(t testing.TB, addr string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return conn.(*net.TCPConn)
}

// exchange sends bytes on a new connection, and returns all that the server says before it hangs up.
func exchange(t testing.TB, addr string, sent ...[]byte) []byte {
	t.Helper()
	conn := dial(t, addr)
	go func() {
		// A server that refuses hangs up early, and the test looks at what it said.
		_, _ = conn.Write(slices.Concat(sent...))
		_ = conn.CloseWrite()
	}()
	reply, _ := io.ReadAll(conn)
	return reply
}

// raw is MessagePack that packed takes as it is.
type raw = msgp.Raw

func packed(values ...any) raw {
	b, err := msgp.AppendIntf(nil, values)
	if err != nil {
		panic(err)
	}
	return b
}

type object = map[string]any

func entry(line string) raw { return packed(1768471200, object{"log": line}) }

func chunk(id string, lines ...string) []byte {
	var entries []any
	for _, line := range lines {
		entries = append(entries, entry(line))
	}
	return packed(ingesttest.Tag, entries, object{"chunk": id})
}

func acks(ids ...string) (b []byte) {
	for _, id := range ids {
		b = msgp.AppendMapStrStr(b, map[string]string{"ack": id})
	}
	return b
}

func gzipped(b []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(b) // to memory
	w.Close()
	return out.Bytes()
}

func expect(t *testing.T, rig *ingesttest.Rig, reply, wantReply []byte, wantLines ...string) {
	t.Helper()
	if !bytes.Equal(reply, wantReply) {
		t.Errorf("reply %q, want %q", reply, wantReply)
	}
	if got := rig.Texts(); !slices.Equal(got, wantLines) {
		t.Errorf("stored %q, want %q", got, wantLines)
	}
}

func TestCaptures(t *testing.T) {
	for _, name := range []string{
		"default", "ack", "gzip-ack", "time-as-integer-ack", "metadata-off", "groups-and-metadata", "message-mode", "merge-keep-on",
		"merge-keep-off", "merge-log-key", "no-kubernetes-filter", "cri-regex-parser", "kubernetes-events", "metrics-signal",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := ingesttest.New()
			addr, _ := serve(t, Config{}, rig, rig)
			reply := exchange(t, addr, ingesttest.File(t, "forward/"+name+".bin"))
			if name != "default" && !bytes.Equal(reply, ingesttest.File(t, "forward/"+name+".reply.bin")) || name == "default" && len(reply) > 0 {
				t.Errorf("reply %q", reply)
			}
			batches, _ := rig.Batches()
			switch name {
			case "kubernetes-events":
				ingesttest.CheckEvents(t, rig.Lines())
			case "metrics-signal":
				if len(batches) > 0 {
					t.Errorf("metrics were stored: %v", batches)
				}
			default:
				ingesttest.Want{}.Check(t, rig.Lines())
				if batches[0].Source.ContainerID != ingesttest.ContainerID || batches[0].Distinct != (name == "message-mode") {
					t.Errorf("source %+v, distinct %v", batches[0].Source, batches[0].Distinct)
				}
			}
			if rig.Refused(t, "") > 0 || rig.Metric(t, "records_malformed_total", "") > 0 || rig.Metric(t, "records_received_total", "forward") != len(rig.Lines()) {
				t.Error("the counters are wrong")
			}
		})
	}
}

func TestFluentd(t *testing.T) {
	rig := ingesttest.New()
	addr, _ := serve(t, Config{}, rig, rig)
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	longTime := raw{0xc7, 8, 0, 0x69, 0x68, 0xba, 0xa0, 0, 0, 0, 7}
	exchange(t, addr) // its heartbeat: a connection with nothing in it
	reply := exchange(t, addr,
		packed("t", string(packed(longTime, object{"log": "a\n"})), object{"chunk": "1\n", "compressed": "text"}),
		[]byte{heartbeat},
		packed("t", string(slices.Concat(gzipped(entry("b")), gzipped(entry("c")))), object{"chunk": "2\n", "compressed": "gzip"}),
		packed("t", encoder.EncodeAll(entry("d"), nil), object{"chunk": "3\n", "compressed": "zstd"}),
		packed("t", 1768471200, object{"message": "e"}),
	)
	expect(t, rig, reply, acks("1\n", "2\n", "3\n"), "a", "b", "c", "d", "e")
	if first := rig.Lines()[0]; first.Time.UnixNano() != 1768471200_000000007 || first.Operator() != "t" || rig.Refused(t, "") > 0 {
		t.Errorf("first line %+v, %d refusals", first, rig.Refused(t, ""))
	}
}

func TestMalformedInputSparesItsNeighbours(t *testing.T) {
	rig := ingesttest.New(ingesttest.Tight)
	addr, _ := serve(t, Config{}, rig, rig)
	deep := raw(append(bytes.Repeat([]byte{0x91}, 1000), 1))
	reply := exchange(t, addr,
		packed("t", []any{entry("a"), 7, packed("soon", object{}), packed(1, object{"level": "info", "deep": deep}), entry("b")}, object{"chunk": "1"}),
		packed("just a tag"),
		packed("t", []byte("not gzip"), object{"chunk": "2", "compressed": "gzip"}),
		chunk("3", strings.Repeat("é", 200), "c"),
		[]byte{0xc1}, chunk("4", "after the connection lost its place"),
	)
	expect(t, rig, reply, acks("1", "2", "3"), "a", "b", strings.Repeat("é", 126)+"…", "c")
	got := []int{rig.Metric(t, "records_malformed_total", ""), rig.Metric(t, "records_cut_total", ""), rig.Refused(t, "malformed")}
	if !slices.Equal(got, []int{3, 1, 3}) {
		t.Errorf("malformed records, cut lines and refusals: %v", got)
	}
}

func TestTooLarge(t *testing.T) {
	for name, message := range map[string][]byte{
		"a length alone":     {0x92, 0xa1, 't', 0xc6, 0xff, 0xff, 0xff, 0xff},
		"a count alone":      {0x92, 0xa1, 't', 0xdd, 0xff, 0xff, 0xff, 0xff},
		"as sent":            chunk("2", slices.Repeat([]string{strings.Repeat("x", 100)}, 1000)...),
		"after decompressor": packed("t", gzipped(make([]byte, 1<<20)), object{"chunk": "2", "compressed": "gzip"}),
		"as records":         chunk("2", strings.Repeat("\n", 10_000)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := ingesttest.New(ingesttest.Tight)
			addr, _ := serve(t, Config{}, rig, rig)
			conn := dial(t, addr)
			first := make([]byte, len(acks("1")))
			fmt.Fprintf(conn, "%s", chunk("1", "kept"))
			if _, err := io.ReadFull(conn, first); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(conn, "%s", message)
			rest, _ := io.ReadAll(conn) // the connection stays open on this side: the refusal must not wait for more
			expect(t, rig, append(first, rest...), acks("1"), "kept")
			if rig.Refused(t, "too_large") != 1 {
				t.Error("the refusal was not counted")
			}
			rig.CheckBounds(t)
		})
	}
}

func TestNoAckUnlessStored(t *testing.T) {
	rig := ingesttest.New()
	rig.Before = func(context.Context) error { return errors.New("the stream is full") }
	addr, _ := serve(t, Config{}, rig, rig)
	expect(t, rig, exchange(t, addr, chunk("1", "a")), nil)
	if rig.Refused(t, "store_unavailable") != 1 || rig.Metric(t, "records_received_total", "") != 0 {
		t.Error("the counters are wrong")
	}
}

func TestSmallMessagesShareWritesAndKeepTheirBatches(t *testing.T) {
	const count = 5000
	rig := ingesttest.New()
	addr, _ := serve(t, Config{}, rig, rig)
	var sent [][]byte
	var ids, lines []string
	for i := range count {
		ids, lines = append(ids, fmt.Sprint(i)), append(lines, fmt.Sprint("line ", i))
		sent = append(sent, chunk(ids[i], lines[i]))
	}
	expect(t, rig, exchange(t, addr, sent...), acks(ids...), lines...)
	if batches, appends := rig.Batches(); len(batches) != count || appends > count/20 {
		t.Errorf("%d batches in %d writes", len(batches), appends)
	}
}

func TestMessageArrivingByteByByte(t *testing.T) {
	rig := ingesttest.New()
	server, err := NewServer(Config{}, rig, rig.Gate, rig.Log)
	if err != nil {
		t.Fatal(err)
	}
	client, conn := net.Pipe()
	go func() {
		for _, b := range ingesttest.File(t, "forward/default.bin") {
			_, _ = client.Write([]byte{b}) // a failure shows as missing lines
		}
		client.Close()
	}()
	server.serveConn(t.Context(), t.Context(), conn)
	ingesttest.Want{}.Check(t, rig.Lines())
}

func TestShutdownFinishesWhatHasArrived(t *testing.T) {
	rig := ingesttest.New()
	storing, release := make(chan struct{}), make(chan struct{})
	rig.Before = func(ctx context.Context) error {
		close(storing)
		<-release
		return ctx.Err()
	}
	addr, stop := serve(t, Config{}, rig, rig)
	idle, busy := dial(t, addr), dial(t, addr)
	fmt.Fprintf(busy, "%s", chunk("1", "a"))
	<-storing
	go stop()
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the idle connection: %v", err)
	}
	close(release)
	reply, _ := io.ReadAll(busy)
	expect(t, rig, reply, acks("1"), "a")
}

func TestConnectionLimits(t *testing.T) {
	rig := ingesttest.New(func(l *ingest.Limits) { l.MaxConnections = 1 })
	addr, _ := serve(t, Config{}, rig, rig)
	dial(t, addr)
	exchange(t, addr, chunk("1", "a")) // one of the two is closed
	if rig.Refused(t, "too_many_connections") != 1 {
		t.Error("the connection beyond the limit was not counted")
	}

	rig = ingesttest.New(func(l *ingest.Limits) { l.IdleTimeout = 500 * time.Millisecond })
	addr, _ = serve(t, Config{}, rig, rig)
	idle, stalled := dial(t, addr), dial(t, addr)
	fmt.Fprintf(stalled, "%s", chunk("1", "a")[:20])
	for _, conn := range []net.Conn{idle, stalled} {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("a silent connection: %v", err)
		}
	}
	if rig.Refused(t, "") != 1 || rig.Refused(t, "too_slow") != 1 {
		t.Error("only the stalled message should count as refused")
	}
}

func TestOtherProtocolsAreNamed(t *testing.T) {
	for sent, want := range map[string]string{"POST /ingest HTTP/1.1": "http.addr", "\x16\x03\x01": "forward.tls", `{"log":"x"}`: "MessagePack"} {
		if err := checkStart([]byte(sent)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", sent, err)
		}
	}
}

func TestAnOptionNamesTheCluster(t *testing.T) {
	rig := ingesttest.New()
	addr, _ := serve(t, Config{}, rig, rig)
	conn, clusters := dial(t, addr), []string{"eu-1", "", "us-2"}
	for _, cluster := range clusters {
		message, err := msgp.AppendIntf(nil, []any{"tag", []any{[]any{1, map[string]any{"log": "a line"}}}, map[string]any{"cluster": cluster}})
		if err == nil {
			_, err = conn.Write(message)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, line := range rig.Await(t, len(clusters)) {
		if line.Cluster != clusters[i] {
			t.Errorf("line %d is from the cluster %q, want %q", i, line.Cluster, clusters[i])
		}
	}
}
