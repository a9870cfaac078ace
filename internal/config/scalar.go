package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	daysPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$`)
)

// setScalar reads text as the type of out, and stores it there.
func setScalar(key, text string, out reflect.Value) error {
	var value any
	var err error
	switch {
	case out.Kind() == reflect.String:
		value = text
	case out.Type() == reflect.TypeFor[time.Duration]():
		value, err = parseDuration(text)
	case out.Kind() == reflect.Bool:
		value, err = parseBool(text)
	case strings.HasSuffix(key, "_bytes"):
		value, err = parseSize(text)
	case out.CanInt():
		if value, err = strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, out.Type().Bits()); err != nil {
			err = fmt.Errorf("%q is not a whole number; write digits only, as in 1000", text)
		}
	default:
		err = fmt.Errorf("a setting of type %s cannot be read", out.Type())
	}
	if err == nil {
		out.Set(reflect.ValueOf(value).Convert(out.Type()))
	}
	return err
}

// parseDuration reads Go's durations, and also days, capitals and spaces.
func parseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days time.Duration
	if parts := daysPattern.FindStringSubmatch(rest); parts != nil {
		if hours, err := time.ParseDuration(parts[1] + "h"); err == nil && hours < math.MaxInt64/48 {
			days, rest = 24*hours, "0s"+parts[2]
		}
	}
	if d, err := time.ParseDuration(rest); err == nil {
		return days + d, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, fmt.Errorf("%q needs a unit; try %q or %q", text, text+"m", text+"s")
	}
	return 0, fmt.Errorf(`%q is not a duration; write it as in "30s", "5m", "1h30m" or "7d"`, text)
}

// parseSize reads a number of bytes with an optional unit: KiB or Ki is 1024, kB or k is 1000.
func parseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if parts == nil {
		return 0, fmt.Errorf(`%q is not a size; write it as in "512KiB", "16MiB" or "1GB"`, text)
	}
	size, _ := strconv.ParseFloat(parts[1], 64) // digits; too many give infinity, which is refused below
	if parts[2] != "" {
		base := 1000.0
		if parts[3] == "i" {
			base = 1024
		}
		size *= math.Pow(base, float64(strings.Index("kmgt", parts[2])+1))
	}
	if size >= math.MaxInt64 {
		return 0, errors.New("the size is too large")
	}
	return int64(size), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write one of those", text)
}
