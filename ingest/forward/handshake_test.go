package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

const exampleKey = "example-shared-key"

func TestHandshakeCaptures(t *testing.T) {
	for name, users := range map[string][]User{
		"shared-key":      nil,
		"shared-key-user": {{Username: "other", Password: "x"}, {Username: "example-user", Password: "example-password"}},
	} {
		rig := ingesttest.New()
		addr, _ := serve(t, Config{SharedKey: exampleKey, Users: users}, rig, rig)
		reply, want := exchange(t, addr, ingesttest.File(t, "forward/"+name+".bin")), ingesttest.File(t, "forward/"+name+".reply.bin")
		if !bytes.Equal(reply, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, reply, want)
		}
		ingesttest.Want{}.Check(t, rig.Lines())
	}
}

func TestHandshakeRefusals(t *testing.T) {
	with := func(user User) Config { return Config{SharedKey: exampleKey, Users: []User{user}} }
	for name, test := range map[string]struct {
		cfg           Config
		capture, want string
	}{
		"wrong key":      {Config{SharedKey: "another"}, "shared-key", "the shared key does not match"},
		"wrong password": {with(User{Username: "example-user", Password: "x"}), "shared-key-user", "username or password"},
		"unknown user":   {with(User{Username: "other", Password: "example-password"}), "shared-key-user", "username or password"},
		"no user":        {with(User{Username: "other", Password: "x"}), "shared-key", "username or password"},
		"no handshake":   {Config{SharedKey: exampleKey}, "ack", "HELO"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := ingesttest.New()
			addr, _ := serve(t, test.cfg, rig, rig)
			// The start is enough, and leaves nothing unread that would make the hang-up a reset.
			reply := exchange(t, addr, ingesttest.File(t, "forward/"+test.capture+".bin")[:1000])
			if !bytes.Contains(reply, []byte(test.want)) || len(rig.Lines()) > 0 || rig.Refused(t, "unauthorized") != 1 {
				t.Errorf("reply %q, %d lines stored", reply, len(rig.Lines()))
			}
		})
	}
}

func TestClientCertificates(t *testing.T) {
	certFile, keyFile := accesstest.Certificate(t, t.TempDir())
	rig := ingesttest.New()
	addr, stop := serve(t, Config{TLS: access.ServerTLS{CertFile: certFile, KeyFile: keyFile, ClientCAFile: certFile}}, rig, rig)
	send := func(client access.ClientTLS, line string) []byte {
		client.CAFile, client.ServerName = certFile, "localhost"
		config, err := client.Load("client")
		if err != nil {
			t.Fatal(err)
		}
		conn := tls.Client(dial(t, addr), config)
		var reply bytes.Buffer
		for _, id := range []string{"1", "2"} { // the wait for more, between the two, must leave TLS usable
			fmt.Fprintf(conn, "%s", chunk(id, line))
			_, _ = io.CopyN(&reply, conn, int64(len(acks(id)))) // a refusal shows as no reply
		}
		return reply.Bytes()
	}
	expect(t, rig, send(access.ClientTLS{}, "a stranger"), nil)
	expect(t, rig, exchange(t, addr, chunk("1", "in the clear")), nil)
	expect(t, rig, send(access.ClientTLS{CertFile: certFile, KeyFile: keyFile}, "a friend"), acks("1", "2"), "a friend", "a friend")
	if stop(); rig.Refused(t, "unauthorized") != 2 {
		t.Errorf("%d refusals, want 2", rig.Refused(t, "unauthorized"))
	}
}

// public is a loopback listener that claims to be open to all.
type public struct{ net.Listener }

func (public) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 24224} }

func TestWarnsWhenOpenToAll(t *testing.T) {
	for key, warns := range map[secret.Value]bool{"": true, exampleKey: false} {
		var log strings.Builder
		rig := ingesttest.New()
		server, err := NewServer(Config{SharedKey: key}, rig, rig.Gate, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		ln, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := server.Serve(ctx, public{ln}); err != nil || strings.Contains(log.String(), "forward.shared_key") != warns {
			t.Errorf("%v; logged %q", err, &log)
		}
	}
}

func TestConfigMistakes(t *testing.T) {
	if err := DefaultConfig().Validate(); err != nil || !access.IsLoopback(DefaultConfig().Addr) {
		t.Errorf("the default: %v", err)
	}
	user := User{Username: "a", Password: "hunter2"}
	got := fmt.Sprint(Config{Addr: "24224", Users: []User{user, user, {}}, TLS: access.ServerTLS{KeyFile: "k"}}.Validate())
	for _, want := range []string{"forward.addr", "forward.shared_key", "forward.users[1] repeats", "forward.users[2] needs", "forward.tls.cert_file"} {
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}
