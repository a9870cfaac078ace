package model

// Level is a line's severity, on one scale for all layouts.
type Level uint8

// The levels, in rising order.
const (
	LevelUnknown Level = iota
	LevelDebug
	LevelInfo
	LevelWarn
	LevelError
	LevelFatal
)

func (l Level) String() string {
	return [...]string{"", "debug", "info", "warn", "error", "fatal"}[l]
}

// Stamp is a time as a line spells it.
type Stamp struct {
	// Nanos is Unix time, or 0 for none. A missing year is read as StampYear, and a missing zone as UTC.
	Nanos          int64
	NoYear, NoZone bool
}

// StampYear stands in for a missing year. It is a leap year, so that every date exists.
const StampYear = 2000
