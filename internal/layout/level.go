package layout

import (
	"strconv"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// ParseLevel reads the value of a level key: a word, or a number.
func ParseLevel(s string) model.Level {
	if level := levelWord(s); level != model.LevelUnknown {
		return level
	}
	switch n, err := strconv.Atoi(s); {
	case err != nil:
		return model.LevelUnknown
	case n >= 20 && n <= 60 && n%10 == 0: // the scale of pino and bunyan
		return model.Level(n/10 - 1)
	case n == 0: // logr's verbosity
		return model.LevelInfo
	}
	return model.LevelDebug
}

func levelWord(s string) model.Level {
	var lower [len("information")]byte
	if len(s) > len(lower) {
		return model.LevelUnknown
	}
	for i := range len(s) {
		lower[i] = s[i] | 0x20
	}
	switch string(lower[:len(s)]) {
	case "info", "inf", "information", "notice":
		return model.LevelInfo
	case "debug", "dbg", "debu", "dbug", "trace", "trc", "trac", "fine", "verbose":
		return model.LevelDebug
	case "warn", "warning", "wrn":
		return model.LevelWarn
	case "error", "err", "erro", "eror", "severe", "dpanic", "critical", "crit":
		return model.LevelError
	case "fatal", "ftl", "fata", "panic", "pani":
		return model.LevelFatal
	}
	// zap writes logr's verbose levels as Level(-5), and slog as DEBUG+2 or INFO-4.
	if at := strings.IndexAny(s, "(+-"); at > 0 && isDigit(strings.TrimSuffix(s, ")")[len(strings.TrimSuffix(s, ")"))-1]) {
		if strings.EqualFold(s[:at], "level") || levelWord(s[:at]) != model.LevelUnknown {
			return model.LevelDebug
		}
	}
	return model.LevelUnknown
}

// levelLetter reads the one-letter levels of klog and capnslog.
func levelLetter(c byte) model.Level {
	switch c {
	case 'D', 'T':
		return model.LevelDebug
	case 'I', 'N':
		return model.LevelInfo
	case 'W':
		return model.LevelWarn
	case 'E':
		return model.LevelError
	case 'F', 'C':
		return model.LevelFatal
	}
	return model.LevelUnknown
}
