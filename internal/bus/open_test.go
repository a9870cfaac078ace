package bus

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
)

func TestValidateNamesEveryMistakeAndNoSecret(t *testing.T) {
	must(t, DefaultConfig().Validate())
	got := Config{URL: "nats://a:4222, http://user:hunter2@b", Partitions: 8, StorageBytes: 1 << 20, Replicas: 9, Password: "hunter2", Token: "hunter2"}.Validate().Error()
	mustContain(t, got, "nats.url: address 2", "nats.storage_bytes", "64MiB", "nats.replicas", "nats.username", "nats.token")
	if strings.Contains(got, "hunter2") {
		t.Errorf("%q holds a secret", got)
	}
	mustContain(t, Config{Replicas: 3}.Validate().Error(), "nats.partitions", "embedded")
}

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := open(t, smallConfig(2), dir)
	member := r.folder.member
	mustContain(t, openError(t, smallConfig(2), dir), dir, "in use by another loopwatch")
	r.stop()

	mustContain(t, openError(t, smallConfig(3), dir), "nats.partitions is 3", "written with 2")
	mustContain(t, openError(t, smallConfig(2), filepath.Join(dir, memberFile)), "--data-dir")

	r = open(t, smallConfig(2), dir)
	if r.folder.member != member {
		t.Errorf("member %s came back as %s", member, r.folder.member)
	}
	_, err := r.js.Publish(t.Context(), layoutSubject, []byte{formatVersion + 1})
	must(t, err)
	r.stop()
	mustContain(t, openError(t, smallConfig(2), dir), "newer release", "upgrade loopwatch")
}

func TestOpenWaitsForNATSAndOutlivesItsData(t *testing.T) {
	t.Parallel()
	first, cfg := startNATS(t, 1, &server.Options{})
	port := first.Addr().(*net.TCPAddr).Port
	first.Shutdown()

	output, opened := &transcript{}, make(chan *Bus, 1)
	go func() {
		b, err := Open(t.Context(), cfg, t.TempDir(), nil, slog.New(slog.NewTextHandler(output, nil)))
		if err != nil {
			t.Error(err)
		}
		opened <- b
	}()
	output.await(t, "waiting for NATS")
	second, _ := startNATS(t, 1, &server.Options{Port: port})
	r := &replica{Bus: receive(t, opened), t: t}
	defer r.stop()
	in := make(inbox)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle)).awaitReady()

	second.Shutdown()
	output.await(t, "lost the connection")
	mustContain(t, fmt.Sprint(r.Append(t.Context(), []model.Batch{batchOf("operator", "refused")})), "not connected")
	mustContain(t, fmt.Sprint(r.Ready(t.Context())), "not connected")
	must(t, r.Healthy())

	startNATS(t, 1, &server.Options{Port: port})
	output.await(t, "NATS has lost a stream")
	eventually(t, func() error { return r.Append(t.Context(), []model.Batch{batchOf("operator", "fire a")}) })
	in.expect(t, "v1-a")
}

func TestAServerThatLeadsNowhereIsLeft(t *testing.T) {
	t.Parallel()
	first, cfg := startNATS(t, 1, &server.Options{})
	second, other := startNATS(t, 1, &server.Options{})
	cfg.URL += "," + other.URL
	r := open(t, cfg, t.TempDir())
	r.heartbeatInterval = 25 * time.Millisecond
	r.run(tallies("v1")).awaitReady()
	if r.conn.ConnectedServerId() != first.ID() {
		first = second
	}
	must(t, first.DisableJetStream())
	r.output.await(t, "another is tried")
	eventually(t, func() error { return r.Append(t.Context(), []model.Batch{batchOf("operator", "line")}) })
}

func TestOpenGivesUpWithItsContext(t *testing.T) {
	t.Parallel()
	s, cfg := startNATS(t, 1, &server.Options{})
	cfg.URL = secret.Value("nats://user:hunter2@" + s.Addr().String())
	s.Shutdown()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Open(ctx, cfg, t.TempDir(), nil, slog.New(slog.DiscardHandler))
	if got := fmt.Sprint(err); !strings.Contains(got, "gave up waiting for NATS at 127.0.0.1") || strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}

func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	dir := t.TempDir()
	caFile, passwordFile := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "password")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))
	must(t, os.WriteFile(passwordFile, []byte("hunter2\n"), 0o600))
	_, cfg := startNATS(t, 1, &server.Options{
		Username: "loopwatch", Password: "hunter2", AuthTimeout: testTimeout.Seconds(),
		TLSConfig: &tls.Config{Certificates: issuer.TLS.Certificates}, TLSTimeout: testTimeout.Seconds(),
	})

	mustContain(t, openError(t, cfg, dir), "certificate", "nats.tls")
	cfg.TLS.CAFile = caFile
	mustContain(t, openError(t, cfg, dir), "nats.password")
	cfg.CredentialsFile = filepath.Join(dir, "absent.creds")
	mustContain(t, openError(t, cfg, dir), "absent.creds")
	cfg.CredentialsFile, cfg.Username, cfg.PasswordFile = "", "loopwatch", passwordFile
	open(t, cfg, dir).send("operator", "line")
}

func TestAnUnfitServerIsRefused(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 1, &server.Options{MaxPayload: 64 << 10})
	mustContain(t, openError(t, cfg, t.TempDir()), "max_payload")
	_, cfg = startNATS(t, 1, &server.Options{JetStreamMaxStore: 16 << 20})
	mustContain(t, openError(t, cfg, t.TempDir()), "max_file_store", "nats.storage_bytes")
	_, cfg = startNATS(t, 1, &server.Options{})
	cfg.Replicas = 3
	mustContain(t, openError(t, cfg, t.TempDir()), "not part of a cluster")
}

// startLimitedNATS runs a server whose one account has the given JetStream limits.
func startLimitedNATS(t *testing.T, partitions int, limits string) Config {
	t.Helper()
	options := &server.Options{}
	must(t, options.ProcessConfigString("no_auth_user: u\naccounts { A { users: [{user: u, password: p}], jetstream {"+limits+"} } }"))
	_, cfg := startNATS(t, partitions, options)
	return cfg
}

func TestAnAccountThatRequiresMaxBytesGetsThem(t *testing.T) {
	t.Parallel()
	cfg, in := startLimitedNATS(t, 1, "max_bytes_required: true, max_file: 16MB"), make(inbox)
	cfg.StorageBytes = 8 << 20
	r := open(t, cfg, t.TempDir())
	r.run(tallies("v1"), r.queue("hook").Job(in.handle)).send("operator", "fire a")
	in.expect(t, "v1-a")

	_, err := r.writeBlob(t.Context(), checkpointSubjects+"large", func(w io.Writer) error {
		_, err := io.WriteString(w, noise(1, 3<<20))
		return err
	})
	mustContain(t, fmt.Sprint(err), "is full; raise nats.storage_bytes")
}

func TestAnAccountsLimitsAreNamed(t *testing.T) {
	t.Parallel()
	mustContain(t, openError(t, startLimitedNATS(t, 1, "max_file: 16MB"), t.TempDir()), "max_file", "lower nats.storage_bytes")
	mustContain(t, openError(t, startLimitedNATS(t, 1, "disk_max_stream_bytes: 1MB, max_bytes_required: true"), t.TempDir()), "disk_max_stream_bytes")

	needed := len(open(t, smallConfig(4), t.TempDir()).streams)
	cfg := startLimitedNATS(t, 4, fmt.Sprint("max_streams: ", needed-1))
	mustContain(t, openError(t, cfg, t.TempDir()), fmt.Sprint("loopwatch needs ", needed), "max_streams", "lower nats.partitions")
	cfg.Partitions = 3
	open(t, cfg, t.TempDir()).send("operator", "the advice works")
}
