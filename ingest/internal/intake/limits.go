package intake

import (
	"errors"
	"fmt"
	"time"
)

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
	check(l.MaxInFlightBytes >= l.MaxBodyBytes, "max_in_flight_bytes", "at least limits.max_body_bytes; try twice that")
	check(l.MaxDepth >= 16 && l.MaxDepth <= 1000, "max_depth", "from 16 to 1000; try 100")
	check(l.MaxConnections >= 1, "max_connections", "at least 1; try 4096")
	check(l.IdleTimeout >= time.Second, "idle_timeout", `at least 1s; try "2m"`)
	return errors.Join(errs...)
}
