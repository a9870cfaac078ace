package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
)

const (
	// requestTimeout bounds one request to JetStream.
	requestTimeout = 5 * time.Second
	// checkInterval is how often a job looks for what no signal has told it:
	// a message whose notice was lost, or a rival's claim.
	checkInterval = 5 * time.Second
)

// Bus is a process's connection to its streams. It is safe for concurrent use.
type Bus struct {
	cfg     Config
	log     *slog.Logger
	metrics *metrics
	folder  *folder
	server  *embeddedServer // nil with an external NATS
	conn    *nats.Conn
	js      jetstream.JetStream

	control       *stream
	checkpoints   *stream
	notifications *stream
	sinkState     *stream
	history       *stream
	partitions    []*partition
	correlator    *streamJob
	// streams lists all of the above.
	streams    []*stream
	watermarks *watermarkFile
	// losses maps the name of a stream to its latest loss.
	losses sync.Map
	// layoutFormat is the version of the stored layout. It only rises.
	layoutFormat atomic.Uint32

	heartbeatInterval time.Duration
	recent            recentMessages
	gathering         gatherPolicy
	// turns lets as many partitions work at once as there are cores.
	turns  *semaphore.Weighted
	merged atomic.Pointer[mergedReports]
	// started is set once the partitions and the correlator, as first assigned to this replica, have been loaded.
	started atomic.Bool
	// historyFull is set once it has been logged that the history is full.
	historyFull atomic.Bool
	// stopped maps the name of a job that cannot go on to the reason.
	stopped sync.Map
	// restoring lets one job at a time create streams anew.
	restoring sync.Mutex
}

// Open locks dataDir, starts or joins NATS, and creates the streams that are
// missing. It waits for an external NATS until ctx ends. It refuses data of a
// newer format, or of another number of partitions.
func Open(ctx context.Context, cfg Config, dataDir string, reg prometheus.Registerer, log *slog.Logger) (*Bus, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg, err := cfg.resolved()
	if err != nil {
		return nil, err
	}
	folder, err := openFolder(dataDir)
	if err != nil {
		return nil, err
	}
	b := &Bus{cfg: cfg, log: log, metrics: newMetrics(reg), folder: folder, heartbeatInterval: defaultHeartbeatInterval}
	b.turns = semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0))))
	b.metrics.partitions.Set(float64(cfg.Partitions))
	if cfg.DiscardDamagedState {
		log.Warn("nats.discard_damaged_state is on: stored state that cannot be read will be dropped; turn it off once loopwatch is ready")
	}
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bus) start(ctx context.Context) (err error) {
	watermarks, connect := externalWatermarks, b.joinExternal
	if b.cfg.embedded() {
		watermarks, connect = embeddedWatermarks, b.startEmbedded
	}
	if b.watermarks, err = openWatermarks(filepath.Join(b.folder.path, watermarks), b.log); err != nil {
		return unusableFolder(err)
	}
	if err := connect(ctx); err != nil {
		return err
	}
	// No other replica can reach an embedded server, so there is none to wait for.
	if b.cfg.embedded() && b.upgrading() {
		return b.upgradeLayout(ctx, true)
	}
	return nil
}

// Close disconnects, stops the embedded server and unlocks the data folder.
// Call it after Run has returned.
func (b *Bus) Close() error {
	if b.server != nil {
		b.server.stopWatching()
		b.server.watching.Wait()
	}
	if b.conn != nil {
		b.conn.Close()
	}
	if b.server != nil {
		if err := b.server.close(); err != nil {
			b.log.Warn("cannot list the data folder's files, so the next start will not check them", "error", err)
		}
	}
	if b.watermarks == nil {
		return b.folder.close()
	}
	return errors.Join(b.watermarks.file.Close(), b.folder.close())
}

// Healthy reports that the embedded server cannot store, as when its disk is
// full or its folder is gone. An outage of an external NATS is no such fault.
func (b *Bus) Healthy() error {
	if b.server == nil {
		return nil
	}
	return b.checkServer()
}

// Ready reports why this replica should get no traffic: NATS does not answer,
// its partitions are not yet loaded, or a job has stopped on damaged state.
func (b *Bus) Ready(ctx context.Context) error {
	if err := errors.Join(b.faults()...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := b.control.Info(ctx); err != nil {
		return fmt.Errorf("NATS does not answer: %w", explain(err))
	}
	if !b.started.Load() {
		return errors.New("the partitions are still being loaded")
	}
	return nil
}
