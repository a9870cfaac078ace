package intake

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Listener closes at once the connections to ln that exceed the limit. Left in
// the kernel's queue instead, their senders would wait without learning why.
func (in *Input) Listener(ln net.Listener) net.Listener {
	return &listener{Listener: ln, input: in, gauge: in.gate.connections.WithLabelValues(in.name)}
}

type listener struct {
	net.Listener
	input *Input
	gauge prometheus.Gauge
	open  atomic.Int64
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		limit := l.input.Limits.MaxConnections
		if l.open.Add(1) <= int64(limit) {
			l.gauge.Inc()
			return &counted{Conn: conn, listener: l}, nil
		}
		l.open.Add(-1)
		l.input.Refuse(conn.RemoteAddr().String(), Refusal(TooManyConnections, "limits.max_connections (%d) are open already", limit))
		conn.Close()
	}
}

type counted struct {
	net.Conn
	listener *listener
	once     sync.Once
}

func (c *counted) Close() error {
	c.once.Do(func() {
		c.listener.open.Add(-1)
		c.listener.gauge.Dec()
	})
	return c.Conn.Close()
}

// CloseWrite lets net/http finish a refusal before it drops a body that it has not read.
func (c *counted) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}
