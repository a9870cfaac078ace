package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads Go's durations, and also days, capitals and spaces.
func ParseDuration(s string) (time.Duration, error) {
	rest := strings.ToLower(strings.ReplaceAll(s, " ", ""))
	var days time.Duration
	if count, after, ok := strings.Cut(rest, "d"); ok {
		if hours, err := time.ParseDuration(count + "h"); err == nil && hours.Abs() < math.MaxInt64/48 && strings.Trim(count, "0123456789.") == "" {
			days, rest = 24*hours, "0s"+after
		}
	}
	if d, err := time.ParseDuration(rest); err == nil {
		return days + d, nil
	}
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return 0, fmt.Errorf("%q needs a unit; try %q or %q", s, s+"m", s+"s")
	}
	return 0, fmt.Errorf(`%q is not a duration; write it as in "30s", "5m", "1h30m" or "7d"`, s)
}

// Duration writes d in at most two units: "160ms", "1.5s", "5m 20s", "9h 10m", "3d 4h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeUnit, smallUnit string) string {
		d = d.Round(small)
		if rest := d % large / small; rest != 0 {
			return fmt.Sprintf("%d%s %d%s", d/large, largeUnit, rest, smallUnit)
		}
		return fmt.Sprintf("%d%s", d/large, largeUnit)
	}
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d.Round(time.Second) < time.Minute:
		return d.Round(time.Second).String()
	case d.Round(time.Second) < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d.Round(time.Minute) < day:
		return two(time.Hour, time.Minute, "h", "m")
	}
	return two(day, time.Hour, "d", "h")
}
