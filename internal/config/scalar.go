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

	"github.com/loopwatch/loopwatch/internal/text"
)

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$`)

// setScalar reads s as the type of out, and stores it there.
func setScalar(key, s string, out reflect.Value) error {
	var value any
	var err error
	switch {
	case out.Kind() == reflect.String:
		value = s
	case out.Type() == reflect.TypeFor[time.Duration]():
		value, err = text.ParseDuration(s)
	case out.Kind() == reflect.Bool:
		value, err = parseBool(s)
	case strings.HasSuffix(key, "_bytes"):
		value, err = parseSize(s)
	case out.CanInt():
		if value, err = strconv.ParseInt(strings.ReplaceAll(s, "_", ""), 10, out.Type().Bits()); err != nil {
			err = fmt.Errorf("%q is not a whole number; write digits only, as in 1000", s)
		}
	default:
		err = fmt.Errorf("a setting of type %s cannot be read", out.Type())
	}
	if err == nil {
		out.Set(reflect.ValueOf(value).Convert(out.Type()))
	}
	return err
}

// parseSize reads a number of bytes with an optional unit: KiB or Ki is 1024, kB or k is 1000.
func parseSize(s string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(s, "_", "")))
	if parts == nil {
		return 0, fmt.Errorf(`%q is not a size; write it as in "512KiB", "16MiB" or "1GB"`, s)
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

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write one of those", s)
}
