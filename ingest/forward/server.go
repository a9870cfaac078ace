// Package forward receives logs over the Forward protocol of Fluent Bit and
// Fluentd. A message is acknowledged only once its records are stored.
package forward

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
)

const (
	// On shutdown, connections are read for drainReads more, so that what a sender
	// has already written is not lost, and their records have drainWrites to be stored.
	drainReads  = 250 * time.Millisecond
	drainWrites = 5 * time.Second
	// acceptPause is the wait after a failure to accept, such as having no file descriptor left.
	acceptPause = 100 * time.Millisecond
)

// Server is the Forward input.
type Server struct {
	store     ingest.Store
	input     *intake.Input
	log       *slog.Logger
	tls       *tls.Config
	sharedKey secret.Value
	passwords map[string]secret.Value
	random    io.Reader
}

// NewServer reads the files that cfg names. It opens no port.
func NewServer(cfg Config, store ingest.Store, gate *ingest.Gate, log *slog.Logger) (*Server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	s := &Server{store: store, input: (*intake.Gate)(gate).Input("forward"), log: log, passwords: map[string]secret.Value{}, random: rand.Reader}
	errs := make([]error, 2+len(cfg.Users))
	s.tls, errs[0] = cfg.TLS.Load("forward.tls")
	s.sharedKey, errs[1] = secret.Resolve("forward.shared_key", cfg.SharedKey, cfg.SharedKeyFile)
	for i, user := range cfg.Users {
		s.passwords[user.Username], errs[2+i] = secret.Resolve(fmt.Sprintf("forward.users[%d].password", i), user.Password, user.PasswordFile)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, nil
}

// Serve accepts connections on ln, a plain listener to which it adds TLS, until
// ctx ends. It then closes ln, stores and acknowledges the messages that have
// arrived whole, and returns nil. The store must stay open until it returns.
func (s *Server) Serve(ctx context.Context, ln net.Listener) error {
	if addr := ln.Addr().String(); !access.IsLoopback(addr) && s.sharedKey == "" && (s.tls == nil || s.tls.ClientCAs == nil) {
		s.log.Warn("the Forward input takes logs from anyone who can reach it; set forward.shared_key or forward.tls.client_ca_file", "addr", addr)
	}
	ln = s.input.Listener(ln)
	defer ln.Close()
	defer context.AfterFunc(ctx, func() { ln.Close() })()

	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReading()
	defer stopWriting()
	var connections sync.WaitGroup
	err := s.accept(ctx, ln, func(conn net.Conn) {
		connections.Go(func() { s.serveConn(reading, writing, conn) })
	})
	defer time.AfterFunc(drainReads, stopReading).Stop()
	defer time.AfterFunc(drainWrites, stopWriting).Stop()
	connections.Wait()
	return err
}

func (s *Server) accept(ctx context.Context, ln net.Listener, serve func(net.Conn)) error {
	for {
		conn, err := ln.Accept()
		switch {
		case err == nil:
			serve(conn)
			continue
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the listener was closed for the shutdown
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("forward: %w", err)
		}
		s.input.Refuse("", intake.Refusal(intake.TooManyConnections, "%w", err))
		select {
		case <-ctx.Done():
		case <-time.After(acceptPause):
		}
	}
}
