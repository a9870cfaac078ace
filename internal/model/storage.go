package model

import "time"

// StorageProblem is a fault of what loopwatch stores.
type StorageProblem struct {
	// Text is a sentence that says what is wrong, and what to do if anything can be done.
	Text string `json:"text"`
	// LostAt is when a loss of data was noticed; loopwatch has gone on without that data.
	// It is zero for a fault that still stops some work.
	LostAt time.Time `json:"lost_at,omitzero"`
}
