package intake

import (
	"container/list"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A connection is idle if it has carried less than activityBytes in idleTime.
// Counting bytes keeps a peer from holding its place with one now and then.
const (
	idleTime      = time.Second
	activityBytes = 1 << 10
)

// Listener holds the connections to ln to the limit. A connection beyond it
// takes the place of the one that has been idle longest, so that idle ones
// cannot shut out a probe or a shipper. If none is idle it is closed at once:
// left in the kernel's queue, its sender would wait without learning why.
func (in *Input) Listener(ln net.Listener) net.Listener {
	return &listener{Listener: ln, input: in, gauge: in.gate.connections.WithLabelValues(in.name)}
}

type listener struct {
	net.Listener
	input *Input
	gauge prometheus.Gauge

	mu sync.Mutex
	// open holds each *connection, the one that was active longest ago first.
	open list.List
}

func (l *listener) Accept() (net.Conn, error) {
	limit := l.input.Limits.MaxConnections
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		full, idlest := l.idlestIfFull()
		if idlest != nil {
			l.input.Refuse(idlest.RemoteAddr().String(), Refusal(TooManyConnections, "limits.max_connections (%d) are open, so the one idle longest was closed", limit))
			idlest.Close()
		} else if full {
			l.input.Refuse(accepted.RemoteAddr().String(), Refusal(TooManyConnections, "limits.max_connections (%d) are open, and none is idle", limit))
			accepted.Close()
			continue
		}
		return l.add(accepted), nil
	}
}

func (l *listener) idlestIfFull() (full bool, idlest *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Len() < l.input.Limits.MaxConnections {
		return false, nil
	}
	if first := l.open.Front().Value.(*connection); time.Since(first.activeAt) >= idleTime {
		return true, first
	}
	return true, nil
}

func (l *listener) add(conn net.Conn) *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &connection{Conn: conn, listener: l, activeAt: time.Now()}
	c.place = l.open.PushBack(c)
	l.gauge.Inc()
	return c
}

type connection struct {
	net.Conn
	listener *listener
	carried  atomic.Int64 // bytes since activeAt

	// These are guarded by the listener's lock. place is nil once it is closed.
	place    *list.Element
	activeAt time.Time
}

func (c *connection) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.count(n)
	return n, err
}

func (c *connection) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.count(n)
	return n, err
}

func (c *connection) count(bytes int) {
	if c.carried.Add(int64(bytes)) < activityBytes {
		return
	}
	c.carried.Store(0)
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.place != nil {
		c.activeAt = time.Now()
		c.listener.open.MoveToBack(c.place)
	}
}

func (c *connection) Close() error {
	c.listener.mu.Lock()
	if c.place != nil {
		c.listener.open.Remove(c.place)
		c.place = nil
		c.listener.gauge.Dec()
	}
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http finish a refusal before it drops a body that it has not read.
func (c *connection) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}
