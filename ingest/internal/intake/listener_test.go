package intake

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener with no socket, so that a test can run in its own time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return nil }

func TestAConnectionBeyondTheLimitReplacesOnlyAnIdleOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, queue := newInput(1), make(pipes)
		in.Limits.MaxConnections = 2
		ln := in.Listener(queue)
		defer ln.Close()
		go func() {
			for conn, err := ln.Accept(); err == nil; conn, err = ln.Accept() {
				go func() { _, _ = io.Copy(io.Discard, conn) }()
			}
		}()
		dial := func() net.Conn {
			ours, theirs := net.Pipe()
			t.Cleanup(func() { ours.Close() })
			queue <- theirs
			synctest.Wait()
			return ours
		}
		sends := func(conn net.Conn, bytes int) bool {
			_, err := conn.Write(make([]byte, bytes))
			synctest.Wait()
			return err == nil
		}

		busy, trickling := dial(), dial()
		if sends(dial(), 1) {
			t.Error("a third connection was let in while both were new")
		}
		time.Sleep(idleTime)
		sends(busy, activityBytes)
		sends(trickling, 1)
		if late := dial(); !sends(late, 1) || !sends(busy, 1) || sends(trickling, 1) {
			t.Error("the new connection did not take the idle one's place")
		}
	})
}
