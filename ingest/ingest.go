// Package ingest holds what the inputs have in common: the store that they
// write to, their limits, and the gate that enforces and counts those limits.
// Each protocol is a package below this one.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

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
type Limits struct {
	// MaxBodyBytes is the size of an HTTP body or a Forward message, as sent.
	MaxBodyBytes int64 `mapstructure:"max_body_bytes"`
	// MaxDecodedBytes is its size after decompression, and again as records.
	MaxDecodedBytes int64 `mapstructure:"max_decoded_bytes"`
	// MaxLineBytes is the length at which a line is cut.
	MaxLineBytes int64 `mapstructure:"max_line_bytes"`
	// MaxInFlightBytes is the memory held by all the requests that are being read or stored.
	MaxInFlightBytes int64 `mapstructure:"max_in_flight_bytes"`
	// MaxDepth is how deeply maps and arrays may nest.
	MaxDepth int `mapstructure:"max_depth"`
	// MaxConnections is the number of open connections on each listener.
	MaxConnections int `mapstructure:"max_connections"`
	// IdleTimeout is how long a connection may stay silent, and how long one request may take to arrive.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
}

// DefaultLimits returns limits well above what shippers send: Fluent Bit's
// chunks reach 3 MB, and it closes an idle connection itself after 30 s.
func DefaultLimits() Limits {
	return Limits{
		MaxBodyBytes:     16 << 20,
		MaxDecodedBytes:  32 << 20,
		MaxLineBytes:     256 << 10,
		MaxInFlightBytes: 64 << 20,
		MaxDepth:         100,
		MaxConnections:   4096,
		IdleTimeout:      2 * time.Minute,
	}
}

// Validate reports every mistake together.
func (l Limits) Validate() error {
	var errs []error
	check := func(ok bool, key, want string) {
		if !ok {
			errs = append(errs, fmt.Errorf("limits.%s must be %s", key, want))
		}
	}
	check(l.MaxBodyBytes >= 1<<10 && l.MaxBodyBytes <= 1<<30, "max_body_bytes", `from 1KiB to 1GiB; try "16MiB"`)
	check(l.MaxDecodedBytes >= l.MaxBodyBytes && l.MaxDecodedBytes <= 1<<30, "max_decoded_bytes", "from limits.max_body_bytes to 1GiB; try twice the former")
	check(l.MaxLineBytes >= 256 && l.MaxLineBytes <= 512<<10, "max_line_bytes", `from 256 to 512KiB; try "256KiB"`)
	check(l.MaxInFlightBytes >= l.MaxBodyBytes, "max_in_flight_bytes", "at least limits.max_body_bytes; try four times that")
	check(l.MaxDepth >= 16 && l.MaxDepth <= 1000, "max_depth", "from 16 to 1000; try 100")
	check(l.MaxConnections >= 1, "max_connections", "at least 1; try 4096")
	check(l.IdleTimeout >= time.Second, "idle_timeout", `at least 1s; try "2m"`)
	return errors.Join(errs...)
}
