package archive

import (
	"errors"
	"fmt"
	"io"

	"github.com/loopwatch/loopwatch/internal/text"
)

// ErrLimit is wrapped by the error of a read that has gone past one of the Limits.
var ErrLimit = errors.New("past a limit")

// Limits bound what one archive or compressed file may unpack to.
type Limits struct {
	MaxBytes   int64
	MaxEntries int
	// MaxRatio bounds the unpacked bytes for each packed one, beyond the first FreeBytes.
	MaxRatio, FreeBytes int64
}

// DefaultLimits are far above real bundles, which expand 10 to 40 times.
func DefaultLimits() Limits {
	return Limits{MaxBytes: 100 << 30, MaxEntries: 500_000, MaxRatio: 500, FreeBytes: 64 << 20}
}

// Meter holds one archive or file to its limits, with all that is compressed inside it.
type Meter struct {
	Limits
	packed, unpacked int64
	entries          int
}

// Packed returns r, counted as the input.
func (m *Meter) Packed(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		m.packed += int64(n)
		return n, err
	})
}

// limited returns r, counted as output. After a failure, or once a limit is passed, every read fails.
func (m *Meter) limited(r io.Reader) io.Reader {
	var failed error
	return readerFunc(func(p []byte) (int, error) {
		switch {
		case failed != nil:
			return 0, failed
		case m.unpacked > m.MaxBytes:
			return 0, fmt.Errorf("%w: it unpacks to more than %s MiB", ErrLimit, text.Number(m.MaxBytes>>20))
		case m.unpacked > m.FreeBytes+m.MaxRatio*m.packed:
			return 0, fmt.Errorf("%w: it expands more than %d times", ErrLimit, m.MaxRatio)
		}
		n, err := r.Read(p)
		m.unpacked, failed = m.unpacked+int64(n), err
		return n, err
	})
}

// CountEntry counts a file or folder.
func (m *Meter) CountEntry() error {
	if m.entries++; m.entries > m.MaxEntries {
		return fmt.Errorf("%w: it has more than %s entries", ErrLimit, text.Number(int64(m.MaxEntries)))
	}
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
