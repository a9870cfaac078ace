package layout

import (
	"strconv"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// A time outside these years is taken for some other number.
const firstYear, lastYear = 1990, 2200

// ParseStamp reads a value that holds a time. It is zero if there is none.
func ParseStamp(s string) model.Stamp {
	stamp, _ := cutStamp(s)
	return stamp
}

// cutStamp reads the time that s starts with, and returns the rest. Go's own
// parser is not used because it needs the spelling in advance, and the whole value.
func cutStamp(s string) (model.Stamp, string) {
	if len(s) < 10 {
		return model.Stamp{}, s
	}
	if nanos, rest, ok := cutUTC(s); ok {
		return model.Stamp{Nanos: nanos}, rest
	}
	c := cursor{s: s}
	var year, month, day int
	switch {
	case isDigit(s[0]) && (s[4] == '-' || s[4] == '/' || s[4] == '.') && s[7] == s[4]:
		year = c.number(4, 4)
		month = c.skip(1).number(2, 2)
		day = c.skip(1).number(2, 2)
	case isDigit(s[0]) && (s[2] == '-' || s[2] == '/' || s[2] == ' ') && isLetter(s[3]): // 02-Jan-2006
		day = c.number(2, 2)
		month = c.skip(1).month()
		year = c.skip(1).number(4, 4)
	case isDigit(s[0]) && (s[2] == '-' || s[2] == '/') && s[5] == s[2]: // 01-02-2006, as WebLogic writes it
		month = c.number(2, 2)
		day = c.skip(1).number(2, 2)
		year = c.skip(1).number(4, 4)
	case isDigit(s[0]):
		return cutEpoch(s)
	case s[3] == ' ' || s[3] == ',': // [Mon[,]] Jan 2[,] [2006]
		switch s[:3] {
		case "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun":
			c.skip(3).accept(", ")
			c.accept(" ")
		}
		month = c.month()
		c.accept(" ")
		c.accept(" ")
		day = c.number(1, 2)
		c.accept(",")
		if rest := c.rest(); len(rest) > 5 && rest[5] == ' ' && isDigit(rest[3]) {
			year = c.skip(1).number(4, 4)
		}
	default:
		return model.Stamp{}, s
	}
	if !c.accept("T _:t") {
		return model.Stamp{}, s
	}
	return c.clock(year, month, day)
}

// cutUTC is the short way for the commonest spelling, 2006-01-02T15:04:05.999Z.
func cutUTC(s string) (nanos int64, rest string, ok bool) {
	if len(s) < 20 || s[4] != '-' || s[7] != '-' || s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return 0, s, false
	}
	two := func(at int) int {
		if !isDigit(s[at]) || !isDigit(s[at+1]) {
			return 1 << 16 // out of every range
		}
		return int(s[at]-'0')*10 + int(s[at+1]-'0')
	}
	at := 19
	if s[at] == '.' {
		for scale := int64(1e8); at+1 < len(s) && isDigit(s[at+1]); scale /= 10 {
			at++
			nanos += scale * int64(s[at]-'0')
		}
		at++
	}
	seconds, ok := unixSeconds(two(0)*100+two(2), two(5), two(8), two(11), two(14), two(17))
	if !ok || at == len(s) || s[at] != 'Z' {
		return 0, s, false
	}
	return seconds*1e9 + nanos, s[at+1:], true
}

// unixSeconds is time.Date for UTC, which it outruns by needing no location and no normalising.
func unixSeconds(year, month, day, hour, minute, second int) (int64, bool) {
	if year < firstYear || year > lastYear || month < 1 || month > 12 || day < 1 || day > 31 || hour > 23 || minute > 59 || second > 60 {
		return 0, false
	}
	if month <= 2 { // years are counted from March, so that the leap day comes last
		year, month = year-1, month+12
	}
	const daysTo1970 = 719_469
	days := 365*year + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - daysTo1970
	return int64(days)*86400 + int64(hour*3600+minute*60+second), true
}

// cutEpoch reads Unix time in seconds, milliseconds, microseconds or nanoseconds, also in exponent form.
func cutEpoch(s string) (model.Stamp, string) {
	end := 0
	for end < len(s) && (isDigit(s[end]) || strings.IndexByte(".eE+", s[end]) >= 0) {
		end++
	}
	value, err := strconv.ParseFloat(s[:end], 64)
	if err != nil {
		return model.Stamp{}, s
	}
	for micros := 1e6; micros > 1e-4; micros /= 1e3 {
		if at := value * micros; at > 1e15 && at < 7e15 { // the years 2001 to 2191
			return model.Stamp{Nanos: int64(at+0.5) * 1e3}, s[end:]
		}
	}
	return model.Stamp{}, s
}

// cursor walks a time's text. After a mismatch it stays failed.
type cursor struct {
	s      string
	at     int
	failed bool
}

func (c *cursor) rest() string { return c.s[c.at:] }

func (c *cursor) skip(n int) *cursor {
	c.at = min(c.at+n, len(c.s))
	return c
}

// accept moves past the next byte if it is one of set.
func (c *cursor) accept(set string) bool {
	if c.at < len(c.s) {
		for i := range len(set) {
			if c.s[c.at] == set[i] {
				c.at++
				return true
			}
		}
	}
	return false
}

func (c *cursor) number(minDigits, maxDigits int) int {
	n, start := 0, c.at
	for c.at < len(c.s) && c.at-start < maxDigits && isDigit(c.s[c.at]) {
		n = n*10 + int(c.s[c.at]-'0')
		c.at++
	}
	c.failed = c.failed || c.at-start < minDigits
	return n
}

func (c *cursor) month() int {
	const names = "JanFebMarAprMayJunJulAugSepOctNovDec"
	name := c.s[c.at:c.skip(3).at]
	at := strings.Index(names, name)
	c.failed = c.failed || len(name) < 3 || at%3 != 0
	return at/3 + 1
}

// clock reads the time of day and any zone, and completes the stamp.
func (c *cursor) clock(year, month, day int) (model.Stamp, string) {
	hour := c.number(1, 2)
	c.failed = !c.accept(":") || c.failed
	minute := c.number(2, 2)
	c.failed = !c.accept(":") || c.failed
	second, nanos := c.number(2, 2), 0
	if rest := c.rest(); len(rest) > 1 && isDigit(rest[1]) && c.accept(".,:") {
		start := c.at
		nanos = c.number(1, 9)
		for range 9 - (c.at - start) {
			nanos *= 10
		}
	}
	if rest := c.rest(); strings.HasPrefix(rest, " AM") || strings.HasPrefix(rest, " PM") {
		hour %= 12
		if rest[1] == 'P' {
			hour += 12
		}
		c.skip(3)
	}
	offset, zoned := c.zone()
	stamp := model.Stamp{NoYear: year == 0, NoZone: !zoned}
	if stamp.NoYear {
		year = model.StampYear
	}
	seconds, ok := unixSeconds(year, month, day, hour, minute, second)
	if c.failed || !ok {
		return model.Stamp{}, c.s
	}
	stamp.Nanos = (seconds-int64(offset))*1e9 + int64(nanos)
	return stamp, c.rest()
}

// zone reads Z, an offset or UTC, and returns the offset in seconds.
func (c *cursor) zone() (offset int, ok bool) {
	if c.accept("Zz") {
		return 0, true
	}
	rest := strings.TrimPrefix(c.rest(), " ")
	if len(rest) >= 3 && (rest[0] == '+' || rest[0] == '-') && isDigit(rest[1]) && isDigit(rest[2]) {
		c.at = len(c.s) - len(rest) + 1
		offset, ok = c.number(2, 2)*3600, true
		c.accept(":")
		offset += c.number(0, 2) * 60
		if rest[0] == '-' {
			offset = -offset
		}
	}
	if rest := c.rest(); strings.HasPrefix(rest, " UTC") || strings.HasPrefix(rest, " GMT") {
		c.skip(4)
		ok = true
	}
	return offset, ok
}
