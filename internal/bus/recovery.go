package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/loopwatch/loopwatch/internal/pause"
)

// fault returns why the embedded server cannot store, or nil.
func (s *embeddedServer) fault() error {
	if s == nil {
		return nil
	}
	if err := s.broken.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *embeddedServer) setFault(cause error) error {
	err := fmt.Errorf("%w: %w", errCannotStore, cause)
	s.broken.Store(&err)
	s.checkSoon()
	return err
}

func (s *embeddedServer) checkSoon() {
	select {
	case s.suspect <- struct{}{}:
	default:
	}
}

// checkFiles reports a data folder, or a stream's part of it, that has been removed from under the server.
func (s *embeddedServer) checkFiles(stream string) error {
	if s == nil {
		return nil
	}
	if err := s.folder.check(); err != nil {
		return s.setFault(err)
	}
	if _, err := os.Stat(streamPath(s.folder.path, stream)); err != nil {
		return s.setFault(fmt.Errorf("the files of stream %s are gone: %w", stream, err))
	}
	return nil
}

// checkServer returns the embedded server's fault, having looked for a new one.
func (b *Bus) checkServer() error {
	s := b.server
	for _, stream := range b.streams {
		if err := cmp.Or(s.fault(), s.checkFiles(stream.name)); err != nil {
			return err
		}
	}
	status := s.inner.Load().Healthz(&server.HealthzOptions{Details: true})
	if err := cmp.Or(s.log.failure(), storageError(status)); err != nil {
		return s.setFault(fmt.Errorf("%w; see that the data folder's disk has room, and loopwatch will recover by itself", err))
	}
	return nil
}

// storageError returns the first fault in a health check that is about storage. The check also gives
// the server 1 ms to be ready for connections, which a healthy one misses on a busy machine.
func storageError(status *server.HealthStatus) error {
	for _, fault := range status.Errors {
		if fault.Type != server.HealthzErrorConn {
			return errors.New(fault.Error)
		}
	}
	return nil
}

// watchServer replaces the embedded server after each fault, until ctx ends.
func (b *Bus) watchServer(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.server.suspect:
		case <-time.After(checkInterval):
		}
		if err := b.checkServer(); err != nil {
			b.log.Error("input is refused until loopwatch can store again", "error", err)
			b.metrics.storageFailing.Set(1)
			b.recoverServer(ctx)
			// A disk with next to no room fills again at once, and must not keep the server restarting.
			pause.For(ctx, checkInterval)
		}
	}
}

// recoverServer waits until the folder can be written to, and then replaces the server.
// Until then the broken one goes on answering reads.
func (b *Bus) recoverServer(ctx context.Context) {
	for pause.For(ctx, recoveryInterval) {
		if b.folder.check() != nil || b.folder.tryWrite() != nil {
			continue
		}
		if err := b.replaceServer(ctx); err != nil {
			b.log.Warn("the embedded NATS server has not recovered yet", "error", explain(err))
			pause.For(ctx, checkInterval)
			continue
		}
		b.server.broken.Store(nil)
		b.metrics.storageFailing.Set(0)
		b.log.Info("loopwatch can store again, and takes input")
		return
	}
}

func (b *Bus) replaceServer(ctx context.Context) error {
	b.server.shutdown()
	if err := b.server.start(); err != nil {
		return err
	}
	connecting, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for b.conn.ConnectedServerId() != b.server.inner.Load().ID() {
		if !pause.For(connecting, 10*time.Millisecond) {
			return errDisconnected
		}
	}
	if _, err := b.provision(ctx); err != nil {
		return err
	}
	return b.inspectAll(ctx)
}
