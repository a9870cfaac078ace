package model

import "time"

// SinkHealth reports how deliveries to one sink are going.
type SinkHealth struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Failing is true from an attempt that failed or was refused until one succeeds.
	Failing bool `json:"failing"`
	// Pending counts the notifications that wait for this sink.
	Pending   int64 `json:"pending"`
	Delivered int64 `json:"delivered"`
	// Refused counts the notifications that the sink refused for good, and that were skipped.
	Refused       int64     `json:"refused"`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	LastErrorAt   time.Time `json:"last_error_at,omitzero"`
	LastError     string    `json:"last_error,omitempty"`
}
