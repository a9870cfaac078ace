package bus

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// formatVersion is the first byte of every message but a checkpoint's
	// chunks, whose version is in their head. A release that raises it must still
	// read the earlier ones.
	formatVersion = 2
	// maxMessageBytes leaves room for headers within NATS's max_payload of 1 MiB.
	maxMessageBytes = 1000 << 10
	// maxUnpackedBytes keeps a damaged length from allocating without bound.
	maxUnpackedBytes = 256 << 20
)

// errDamaged marks stored data that is missing or cannot be read.
var errDamaged = errors.New("damaged state")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errDamaged, fmt.Errorf(format, args...))
}

// asDamage marks an error of reading stored data as damage, unless the data is of a newer format.
func asDamage(err error) error {
	if errors.Is(err, model.ErrNewerFormat) {
		return err
	}
	return damaged("%w", err)
}

// unreadable reports whether err is damage or a newer format, which no retry mends.
func unreadable(err error) bool {
	return errors.Is(err, errDamaged) || errors.Is(err, model.ErrNewerFormat)
}

// withRemedy adds to damage, or to a newer format, what the user can do about it.
func withRemedy(err error) error {
	if errors.Is(err, model.ErrNewerFormat) {
		return fmt.Errorf("%w; upgrade loopwatch, or restore a backup from before the upgrade", err)
	}
	return fmt.Errorf("%w; restore a backup into an empty data folder or NATS account (not over the old data), or start once with LOOPWATCH_NATS_DISCARD_DAMAGED_STATE=true to drop what cannot be read", err)
}

// seal compresses body behind the format's version.
func seal(body []byte) []byte { return sealAs(formatVersion, nil, body) }

// sealAs is seal for what an older release may have to read, during an upgrade. It uses buf if that is large enough.
func sealAs(version byte, buf, body []byte) []byte {
	if need := 1 + s2.MaxEncodedLen(len(body)); cap(buf) < need {
		buf = make([]byte, need)
	}
	buf = buf[:cap(buf)]
	buf[0] = version
	return buf[:1+len(s2.Encode(buf[1:], body))]
}

// formatOf returns the version of a sealed message, or zero if it has none.
func formatOf(data []byte) byte {
	if len(data) == 0 {
		return 0
	}
	return data[0]
}

// unseal returns the body of a sealed message, in buf if that is large enough.
func unseal(buf, data []byte) ([]byte, error) {
	if formatOf(data) == 0 {
		return nil, damaged("no format version")
	}
	if data[0] > formatVersion {
		return nil, fmt.Errorf("%w (format %d; this release reads up to %d)", model.ErrNewerFormat, data[0], formatVersion)
	}
	if size, err := s2.DecodedLen(data[1:]); err != nil || size > maxUnpackedBytes {
		return nil, damaged("an impossible length")
	}
	body, err := s2.Decode(buf[:cap(buf)], data[1:])
	if err != nil {
		return nil, damaged("%w", err)
	}
	return body, nil
}

// pack seals a value as JSON.
func pack(value any) ([]byte, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return seal(body), nil
}

func unpack(data []byte, value any) error {
	body, err := unseal(nil, data)
	if err != nil {
		return err
	}
	return parseJSON(body, value)
}

func parseJSON(body []byte, value any) error {
	if err := json.Unmarshal(body, value); err != nil {
		return damaged("%w", err)
	}
	return nil
}
