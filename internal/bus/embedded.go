package bus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// indexFile is the summary that NATS keeps of a stream's message files.
	indexFile = "index.db"
	// recoveryInterval is how often a server that cannot store is checked for whether it could again.
	recoveryInterval = time.Second
)

// errCannotStore marks a fault of the embedded server or its folder. No write is tried while it lasts.
var errCannotStore = errors.New("the embedded NATS server cannot store")

// embeddedServer is a NATS server inside this process, with no port. After a failed write,
// NATS refuses all further ones to that stream, so the server is then replaced by a new one.
//
// With an external NATS it is nil, and fault and checkFiles then report nothing.
type embeddedServer struct {
	folder *folder
	log    *serverLog
	inner  atomic.Pointer[server.Server]
	// broken is set from a fault until the server has been replaced.
	broken atomic.Pointer[error]

	// suspect asks for a check at once.
	suspect      chan struct{}
	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

func (b *Bus) startEmbedded(ctx context.Context) error {
	// A full stream holds back only its own senders, and a full disk stops everything.
	if half := diskSize(b.folder.path) / 2; half > 0 && half < b.cfg.StorageBytes {
		b.cfg.StorageBytes = max(half, b.cfg.minStorageBytes())
		b.log.Info("the disk is small, so less than nats.storage_bytes will be used", "bytes", b.cfg.StorageBytes)
	}
	if err := b.awaitRoom(ctx); err != nil {
		return err
	}
	changed, movedAside, err := b.folder.checkManifest()
	if err != nil {
		return fmt.Errorf("data folder %s: %w", b.folder.path, err)
	}
	if len(movedAside) > 0 {
		b.log.Warn("a backup was copied over a later state of the data folder; the later files were moved aside, and can be deleted",
			"files", len(movedAside), "moved_to", filepath.Join(b.folder.path, leftoversFolder))
	}
	if b.cfg.DiscardDamagedState {
		if err := dropIndexes(b.folder.path, checkpointStream, sinkStateStream); err != nil {
			return err
		}
	}

	s := &embeddedServer{folder: b.folder, suspect: make(chan struct{}, 1), stopWatching: func() {}}
	s.log, b.server = &serverLog{log: b.log, onError: s.checkSoon}, s
	if err := s.start(); err != nil {
		return err
	}
	if err := b.connect("", nats.InProcessServer(s), nats.ReconnectWait(minRetry)); err != nil {
		return fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	switch err := b.bind(ctx); {
	case errors.As(err, &fatalError{}):
		return fmt.Errorf("data folder %s: %w", b.folder.path, err)
	case err != nil:
		return fmt.Errorf("cannot store in the data folder %s: %w; see that it is writable and that its disk has room", b.folder.path, err)
	}
	b.reportChangedFiles(ctx, changed)

	watch, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopWatching = stop
	s.watching.Go(func() { b.watchServer(watch) })
	return nil
}

// awaitRoom waits for as long as the disk is full, since NATS cannot open its streams without writing.
func (b *Bus) awaitRoom(ctx context.Context) error {
	err := b.folder.tryWrite()
	if isDiskFull(err) {
		b.log.Error("waiting for room on the data folder's disk", "error", err)
	}
	for isDiskFull(err) && pause.For(ctx, recoveryInterval) {
		err = b.folder.tryWrite()
	}
	if err != nil {
		return unusableFolder(err)
	}
	return nil
}

// reportChangedFiles passes over a stream whose loss has just been reported more exactly.
func (b *Bus) reportChangedFiles(ctx context.Context, changed []string) {
	for _, s := range b.streams {
		i := slices.IndexFunc(changed, func(name string) bool { return strings.Contains(name, "/"+s.name+"/") })
		if i >= 0 && !b.hasRecentLoss(s.name) {
			b.reportLoss(ctx, s.name, fmt.Sprintf("the file %s was changed or removed while loopwatch was stopped; if messages are lost, %s. "+
				"To restore a backup, empty the data folder first", changed[i], effectOfLoss(s.name)))
		}
	}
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
	return filepath.Join(streamPath(dataDir, stream), "msgs", indexFile)
}

func streamPath(dataDir, stream string) string {
	return filepath.Join(dataDir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream)
}

func (s *embeddedServer) start() error {
	inner, err := server.NewServer(&server.Options{
		ServerName:         "loopwatch",
		DontListen:         true,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           s.folder.path,
		SyncAlways:         true,
		JetStreamMaxMemory: 1 << 20,
		// The streams carry the limits. One on the server would also refuse
		// checkpoints, and any change to a stream once it had been lowered.
		JetStreamMaxStore: 1 << 60,
	})
	if err != nil {
		return fmt.Errorf("set up the embedded NATS server: %w", err)
	}
	s.log.fatal.Store(nil)
	inner.SetLogger(s.log, false, false)
	inner.Start()
	s.inner.Store(inner)
	if err := s.log.failure(); err != nil {
		return fmt.Errorf("start the embedded NATS server in %s: %w", s.folder.path, err)
	}
	if !inner.ReadyForConnections(time.Minute) {
		return errors.New("the embedded NATS server did not start within a minute")
	}
	return nil
}

func (s *embeddedServer) shutdown() {
	if inner := s.inner.Load(); inner != nil {
		inner.Shutdown()
		inner.WaitForShutdown()
	}
}

// InProcessConn lets the client reconnect to whichever server is the current one.
func (s *embeddedServer) InProcessConn() (net.Conn, error) { return s.inner.Load().InProcessConn() }

// close stops the server for good. Call it after stopWatching.
func (s *embeddedServer) close() error {
	s.shutdown()
	// The manifest vouches for the folder, so a server or folder that has failed gets none.
	if healthy := s.fault() == nil && s.folder.check() == nil; !healthy {
		return nil
	}
	return s.folder.writeManifest()
}
