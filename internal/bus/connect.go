package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/pause"
)

// joinExternal connects and sets the streams up, and tries again until ctx ends.
func (b *Bus) joinExternal(ctx context.Context) error {
	hosts, err := hostsOf(b.cfg.URL)
	if err != nil {
		return err
	}
	options, err := b.cfg.clientOptions()
	if err != nil {
		return err
	}
	var (
		reported time.Time
		advised  string
	)
	for {
		err := b.tryExternal(ctx, options)
		switch {
		case err == nil:
			b.log.Info("connected to NATS", "address", hosts, "stream_replicas", b.streamReplicas(), "member", b.folder.member)
			return nil
		case errors.As(err, &fatalError{}):
			return fmt.Errorf("NATS at %s: %w", hosts, err)
		case ctx.Err() == nil && (b.waitAdvice(err) != advised || time.Since(reported) > 15*time.Second):
			reported, advised = time.Now(), b.waitAdvice(err)
			b.log.Warn("waiting for NATS, "+advised, "address", hosts, "error", explain(err))
		}
		if !pause.For(ctx, 500*time.Millisecond) {
			return fmt.Errorf("gave up waiting for NATS at %s: %w", hosts, ctx.Err())
		}
	}
}

func (b *Bus) tryExternal(ctx context.Context, options []nats.Option) error {
	if b.conn == nil {
		var (
			unverified *tls.CertificateVerificationError
			unreadable *fs.PathError
		)
		switch err := b.connect(b.cfg.URL.Reveal(), options...); {
		case errors.Is(err, nats.ErrAuthorization):
			return fatalError{fmt.Errorf("%w; check nats.username and nats.password, nats.token or nats.credentials_file", err)}
		case errors.As(err, &unverified), errors.Is(err, nats.ErrSecureConnWanted):
			return fatalError{fmt.Errorf("%w; check nats.tls", err)}
		case errors.As(err, &unreadable):
			return fatalError{err}
		case err != nil:
			return err
		}
	}
	if limit := b.conn.MaxPayload(); limit > 0 && limit < 1<<20 {
		return fatalError{fmt.Errorf("its max_payload is %d bytes; raise it to the default, 1MB", limit)}
	}
	return b.bind(ctx)
}

// leaveIsolatedServers moves the connection to another server, until ctx ends, whenever
// its server answers pings but JetStream does not answer through it. That is
// how a server that is cut off from its cluster looks.
func (b *Bus) leaveIsolatedServers(ctx context.Context) {
	const maxFailures = 6 // longer than an election
	interval := 4 * b.heartbeatInterval
	for failures := 0; pause.For(ctx, interval); {
		round, cancel := context.WithTimeout(ctx, interval)
		_, err := b.control.GetLastMsgForSubject(round, layoutSubject)
		cancel()
		failures++
		if err == nil || !b.conn.IsConnected() || len(b.conn.Servers()) < 2 {
			failures = 0
		}
		if failures >= maxFailures && ctx.Err() == nil {
			failures = 0
			b.log.Warn("JetStream does not answer through this NATS server, so another is tried", "address", b.conn.ConnectedAddr(), "error", err)
			_ = b.conn.ForceReconnect() // fails only once the connection is closed
		}
	}
}

func (c Config) clientOptions() ([]nats.Option, error) {
	options := []nats.Option{
		// A server that hangs is left within 3 s, well before the other replicas give this one up.
		nats.PingInterval(500 * time.Millisecond),
		nats.MaxPingsOutstanding(5),
		nats.FlusherTimeout(3 * time.Second),
		nats.ReconnectOnFlusherError(),
		nats.ReconnectWait(500 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
	}
	if c.Username != "" {
		options = append(options, nats.UserInfo(c.Username, c.Password.Reveal()))
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token.Reveal()))
	}
	if c.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(c.CredentialsFile))
	}
	secure, err := c.TLS.Load("nats.tls")
	if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	return options, err
}

func (b *Bus) connect(address string, options ...nats.Option) error {
	conn, err := nats.Connect(address, append([]nats.Option{
		nats.Name("loopwatch " + b.folder.member),
		nats.MaxReconnects(-1),
		// A write that has been reported as failed must not be sent later.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			b.metrics.connected.Set(0)
			b.log.Warn("lost the connection to NATS; input is refused until it is back", "error", err)
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			b.metrics.connected.Set(1)
			b.log.Info("connected to NATS again", "address", conn.ConnectedAddr())
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Warn("NATS reported an error", "error", err)
		}),
	}, options...)...)
	if err != nil {
		return err
	}
	b.conn = conn
	b.metrics.connected.Set(1)
	b.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	return err
}
