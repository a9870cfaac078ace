package bus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// embeddedServer is a NATS server inside this process, with no port.
type embeddedServer struct {
	*server.Server
	log *serverLog
}

func (b *Bus) startEmbedded(ctx context.Context) error {
	// A full stream recovers by itself, and a full disk does not.
	if half := diskSize(b.folder.path) / 2; half > 0 && half < b.cfg.StorageBytes {
		b.cfg.StorageBytes = max(half, b.cfg.minStorageBytes())
		b.log.Info("the disk is small, so less than nats.storage_bytes will be used", "bytes", b.cfg.StorageBytes)
	}
	if b.cfg.DiscardDamagedState {
		if err := dropIndexes(b.folder.path, checkpointStream, sinkStateStream); err != nil {
			return err
		}
	}
	inner, err := server.NewServer(&server.Options{
		ServerName:         "loopwatch",
		DontListen:         true,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           b.folder.path,
		SyncAlways:         true,
		JetStreamMaxMemory: 1 << 20,
		// The streams carry the limits. One on the server would also refuse
		// checkpoints, and any change to a stream once it had been lowered.
		JetStreamMaxStore: 1 << 60,
	})
	if err != nil {
		return fmt.Errorf("set up the embedded NATS server: %w", err)
	}
	b.server = &embeddedServer{Server: inner, log: &serverLog{log: b.log}}
	inner.SetLogger(b.server.log, false, false)
	inner.Start()
	if err := b.server.log.failure(); err != nil {
		return fmt.Errorf("start the embedded NATS server in %s: %w", b.folder.path, err)
	}
	if !inner.ReadyForConnections(time.Minute) {
		return errors.New("the embedded NATS server did not start within a minute")
	}
	if err := b.connect("", nats.InProcessServer(inner)); err != nil {
		return fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	switch err := b.bind(ctx); {
	case errors.As(err, &refusal{}):
		return fmt.Errorf("data folder %s: %w", b.folder.path, err)
	case err != nil:
		return fmt.Errorf("cannot store in the data folder %s: %w; see that it is writable and that its disk has room", b.folder.path, err)
	}
	return nil
}

// dropIndexes makes the server check the files of some streams as it starts,
// and cut each off at a bad checksum. It would otherwise do so after a later
// crash, and with that lose what had been added to the file since. The server
// has no option for such a check, so this runs, while it is stopped, only under
// nats.discard_damaged_state.
//
// It is safe because index.db is a summary of the message blocks. In
// nats-server's server/filestore.go, newFileStoreWithCreated takes a missing
// index for an ordinary start and rebuilds it from the blocks (recoverMsgs),
// and the server itself removes the file when it purges or truncates a stream.
// TestADroppedIndexIsRebuilt holds each new release of the server to that.
func dropIndexes(dataDir string, streams ...string) error {
	for _, stream := range streams {
		if err := os.Remove(indexPath(dataDir, stream)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func indexPath(dataDir, stream string) string {
	return filepath.Join(dataDir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream, "msgs", "index.db")
}

func (s *embeddedServer) stop() {
	s.Shutdown()
	s.WaitForShutdown()
}

func (s *embeddedServer) healthy() error {
	err := s.log.failure()
	if status := s.Healthz(nil); err == nil && status.Error != "" {
		err = errors.New(status.Error)
	}
	if err != nil {
		return fmt.Errorf("the embedded NATS server cannot store: %w; see that the data folder's disk has room, then restart loopwatch", err)
	}
	return nil
}

// serverLog passes the server's complaints on, and keeps a fatal one rather than exit.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[error]
}

func (l *serverLog) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.fatal.Store(&err)
}

func (l *serverLog) Errorf(format string, args ...any) { l.write(slog.LevelError, format, args) }
func (*serverLog) Noticef(string, ...any)              {}
func (*serverLog) Debugf(string, ...any)               {}
func (*serverLog) Tracef(string, ...any)               {}

func (l *serverLog) Warnf(format string, args ...any) {
	// An index is rebuilt after every crash. If messages are missing, their reader says so.
	if said := fmt.Sprintf(format, args...); strings.Contains(said, "Stream state ") || strings.Contains(said, "state from index") {
		l.write(slog.LevelDebug, format, args)
		return
	}
	l.write(slog.LevelWarn, format, args)
}

func (l *serverLog) write(level slog.Level, format string, args []any) {
	l.log.Log(context.Background(), level, "embedded NATS server", "says", strings.TrimSpace(fmt.Sprintf(format, args...)))
}
