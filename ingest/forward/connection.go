package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/pack"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// readSize bounds one read, and with it the bytes carried from one round to the next.
	readSize = 64 << 10
	// A round gathers the messages of a sender that does not wait for its
	// acknowledgements, so that they share one write to the store. It ends after
	// a pause of gatherPause, or once it has lasted gatherTime or holds gatherBytes.
	gatherPause = time.Millisecond
	gatherTime  = 100 * time.Millisecond
	gatherBytes = 1 << 20
	// writeTimeout bounds the sending of an acknowledgement.
	writeTimeout = 10 * time.Second
)

// errGone means that the connection ended in a way that is nobody's fault.
var errGone = errors.New("connection ended")

// connection is one sender. While it is idle it holds no memory beyond itself.
type connection struct {
	*Server
	conn    net.Conn
	sender  io.Reader // conn, as the current round's job reads it
	reading context.Context
	unread  []byte // read from conn, and not yet part of a message that was handled
	acks    []byte
	first   [256]byte    // takes the first bytes after a pause, so that an idle connection needs no buffer
	tag     string       // of the last message
	source  model.Source // as that tag names it
}

// serveConn reads until reading ends, and stores and answers until writing ends.
func (s *Server) serveConn(reading, writing context.Context, raw net.Conn) {
	defer context.AfterFunc(reading, func() { _ = raw.SetReadDeadline(time.Now()) })()
	defer context.AfterFunc(writing, func() { raw.Close() })()
	c := &connection{Server: s, conn: raw, reading: reading}
	defer func() { c.conn.Close() }()

	err := c.secure()
	if err == nil && s.sharedKey != "" {
		err = c.handshake()
	}
	for err == nil {
		if err = c.await(s.input.Limits.IdleTimeout); err == nil {
			err = c.round(writing)
		}
	}
	if !errors.Is(err, errGone) && reading.Err() == nil {
		c.refuse(err)
	}
}

func (c *connection) refuse(err error) { c.input.Refuse(c.conn.RemoteAddr().String(), err) }

func (c *connection) secure() error {
	if c.tls == nil {
		return nil
	}
	conn := tls.Server(c.conn, c.tls)
	c.conn = conn
	ctx, cancel := context.WithTimeout(c.reading, handshakeTimeout)
	defer cancel()
	switch err := conn.HandshakeContext(ctx); {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF): // a probe, or Fluentd's heartbeat
		return errGone
	default:
		return intake.Refusal(intake.Unauthorized, "TLS handshake: %w", err)
	}
}

// read reads from the connection, or from a reader of it.
func (c *connection) read(from io.Reader, b []byte, deadline time.Time) (int, error) {
	if err := c.conn.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	// Checked after the deadline is set, which could otherwise replace that of the shutdown.
	if err := c.reading.Err(); err != nil {
		return 0, err
	}
	return from.Read(b)
}

func (c *connection) write(b []byte) error {
	if c.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil {
		return errGone
	}
	if _, err := c.conn.Write(b); err != nil {
		return errGone
	}
	return nil
}

// await waits until there is something unread.
func (c *connection) await(timeout time.Duration) error {
	if len(c.unread) > 0 {
		return nil
	}
	n, _ := c.read(c.conn, c.first[:], time.Now().Add(timeout))
	if c.unread = c.first[:n]; n == 0 {
		return errGone
	}
	return nil
}

// round takes one message and those that follow it closely, stores them
// together and acknowledges them. The messages before a bad one are kept.
func (c *connection) round(ctx context.Context) error {
	job := c.input.Begin(ctx)
	c.sender = job.From(c.conn, func() { _ = c.conn.SetReadDeadline(time.Now()) })
	c.acks = nil
	gatherErr := c.gather(job)
	err := job.Store(c.store)
	job.End() // before the answer, which a sender that reads nothing can hold up
	if err != nil {
		return err
	}
	if len(c.acks) > 0 {
		if err := c.write(c.acks); err != nil {
			return err
		}
	}
	return gatherErr
}

func (c *connection) gather(job *intake.Job) (err error) {
	if c.unread, err = job.Grow(c.unread); err != nil {
		return err
	}
	for start := time.Now(); ; {
		message, err := c.next(job)
		if err != nil {
			return err
		}
		if err := c.handle(job, message); err != nil {
			return err
		}
		if job.Held() >= gatherBytes || time.Since(start) >= gatherTime || len(c.unread) == 0 && !c.more(job) {
			c.unread = append([]byte(nil), c.unread...) // the job's memory is about to be reused
			return nil
		}
	}
}

// more reports whether another message starts within gatherPause.
func (c *connection) more(job *intake.Job) bool {
	return c.fill(job, time.Now().Add(gatherPause)) == nil
}

// fill adds at least one byte to what is unread.
func (c *connection) fill(job *intake.Job, deadline time.Time) (err error) {
	if len(c.unread) == cap(c.unread) {
		if c.unread, err = job.Grow(c.unread); err != nil {
			return err
		}
	}
	have := len(c.unread)
	n, err := c.read(c.sender, c.unread[have:min(cap(c.unread), have+readSize)], deadline)
	c.unread = c.unread[:have+n]
	switch {
	case n > 0:
		return nil
	case intake.ReasonOf(err) == intake.TooSlow:
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return intake.Refusal(intake.TooSlow, "a message did not arrive whole within limits.idle_timeout (%s)", c.input.Limits.IdleTimeout)
	}
	return errors.New("the connection ended in the middle of a message")
}

// next returns the message that the unread bytes start, once it is whole.
func (c *connection) next(job *intake.Job) (frame, error) {
	if err := checkStart(c.unread); err != nil {
		return frame{}, err
	}
	var framer pack.Framer
	for deadline := time.Now().Add(c.input.Limits.IdleTimeout); ; {
		size, err := framer.Scan(c.unread)
		switch {
		case err != nil:
			return frame{}, err
		case size > 0 && int64(size) <= c.input.Limits.MaxBodyBytes:
			message := frame{bytes: c.unread[:size], lastElement: framer.LastElement()}
			c.unread = c.unread[size:]
			return message, nil
		case framer.AtLeast() > c.input.Limits.MaxBodyBytes:
			return frame{}, c.input.BodyTooLarge()
		}
		if err := c.fill(job, deadline); err != nil {
			return frame{}, err
		}
	}
}

// checkStart names the usual mistakes: a sender that speaks another protocol to this port.
func checkStart(b []byte) error {
	switch lead := b[0]; {
	case lead&0xf0 == 0x90, lead == 0xdc, lead == 0xdd, lead == heartbeat:
		return nil
	case bytes.HasPrefix(b, []byte{0x16, 0x03}):
		return errors.New("the sender speaks TLS; set forward.tls, or turn TLS off in the sender")
	case lead >= 'A' && lead <= 'Z':
		return errors.New("the sender speaks HTTP; send that to http.addr")
	}
	return errors.New("not a Forward message, which is a MessagePack array")
}
