// Package ingest holds what the inputs have in common: the store that they
// write to, their limits, and the gate that enforces and counts those limits.
// Each protocol is a package below this one.
package ingest

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Store keeps batches. It is called from many goroutines at once.
type Store interface {
	// Append returns once the batches are durable, and keeps no reference to
	// them: their lines point into buffers that are reused. Any error means
	// "try later", and the sender is not acknowledged.
	Append(ctx context.Context, batches []model.Batch) error
}

// Limits bounds what senders can make the inputs hold. It is the settings under "limits".
type Limits = intake.Limits

// DefaultLimits returns limits well above what shippers send: Fluent Bit's
// chunks reach 3 MB, and it closes an idle connection itself after 30 s.
func DefaultLimits() Limits {
	return Limits{
		MaxBodyBytes:     16 << 20,
		MaxDecodedBytes:  32 << 20,
		MaxLineBytes:     256 << 10,
		MaxInFlightBytes: 32 << 20,
		MaxDepth:         100,
		MaxConnections:   4096,
		IdleTimeout:      2 * time.Minute,
	}
}

// Gate is the memory budget and the metrics that the inputs of one process share.
type Gate intake.Gate

// NewGate returns a gate that enforces limits, which must be valid.
func NewGate(limits Limits, reg prometheus.Registerer, log *slog.Logger) *Gate {
	return (*Gate)(intake.NewGate(limits, reg, log))
}

// Listener holds the connections to ln to the limit, by closing the one idle
// longest or else the new one, and counts those against input.
func (g *Gate) Listener(ln net.Listener, input string) net.Listener {
	return (*intake.Gate)(g).Input(input).Listener(ln)
}
