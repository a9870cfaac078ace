package model

import (
	"errors"
	"fmt"
)

// ErrNewerFormat marks stored data that only a later release can read. Such data is never discarded.
var ErrNewerFormat = errors.New("written by a newer release of loopwatch")

// NewerFormat reports that what is stored has a version beyond the latest known. It wraps ErrNewerFormat.
func NewerFormat(what string, version, known int) error {
	return fmt.Errorf("%s has version %d, and this loopwatch reads up to %d: it was %w", what, version, known, ErrNewerFormat)
}
