package model

import (
	"errors"
	"fmt"
)

// The kinds of refusal that a request can meet. An error that wraps none of
// them means that loopwatch could not serve the request just now.
var (
	ErrInvalid      = errors.New("invalid request")
	ErrNotFound     = errors.New("not found")
	ErrLimitReached = errors.New("limit reached")
)

// Refuse returns an error that wraps one of those kinds, and whose text is only the formatted message.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind: kind, message: fmt.Sprintf(format, args...)}
}

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }
