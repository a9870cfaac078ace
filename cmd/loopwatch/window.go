package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// windowFlags choose the stretch of time that scan judges.
type windowFlags struct {
	since, until string
}

func (f *windowFlags) addWindowFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.since, "since", "", "skip what is older than `TIME`: a duration before now, or a date and time in UTC (default with --from-loki: 24h)")
	cmd.Flags().StringVar(&f.until, "until", "", "skip what is newer than `TIME`")
}

// window returns nil if neither flag is given.
func (f *windowFlags) window(now time.Time) (w *source.Window, err error) {
	if f.since == "" && f.until == "" {
		return nil, nil
	}
	w = &source.Window{}
	if w.From, err = parseTime(f.since, now); err != nil {
		return nil, fmt.Errorf("--since %w", err)
	}
	if w.Until, err = parseTime(f.until, now); err != nil {
		return nil, fmt.Errorf("--until %w", err)
	}
	switch {
	case f.until == "" && w.From.Equal(now):
		return nil, errors.New("--since must be above zero")
	case f.until != "" && !w.From.Before(w.Until):
		return nil, errors.New("--since must be earlier than --until")
	}
	return w, nil
}

// parseTime reads a time as the report or RFC 3339 writes it, or a duration before now. It gives zero for "".
func parseTime(s string, now time.Time) (time.Time, error) {
	if s = strings.TrimSpace(s); s == "" {
		return time.Time{}, nil
	}
	spelt := strings.Replace(strings.TrimSuffix(strings.ToUpper(s), " UTC"), " ", "T", 1)
	for _, form := range [...]string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(form, spelt); err == nil {
			return at, nil
		}
	}
	if strings.ContainsAny(s, "-:/") {
		return time.Time{}, fmt.Errorf(`%q is not a time; write it as in "2026-03-02 09:00" or "2026-03-02T09:00:00+01:00", or as a duration such as "2h"`, s)
	}
	ago, err := text.ParseDuration(s)
	return now.Add(-ago), err
}
