package mask

import "strings"

// This file finds where a value begins and ends.

// form is how a value is delimited.
type form int

const (
	bare form = iota
	quoted
	bracketed
)

// value is a value in a text. Its span leaves out its quotes or brackets.
type value struct {
	span
	form form
	// next is the place after the value and its closing mark.
	next int
}

func (u *unescaped) skip(i int, set string) int {
	for oneOf(u.at(i), set) {
		i++
	}
	return i
}

func (u *unescaped) nameEnd(i int) int {
	for isNameByte(u.at(i)) {
		i++
	}
	return i
}

// valueAt reads the value that begins at i, after any type that a dump puts before it.
func (u *unescaped) valueAt(i int) value {
	i = u.skipType(i)
	switch c := u.at(i); {
	case isQuote(c):
		return u.quotedAt(i)
	case oneOf(c, "[{("):
		if end := u.closingBracket(i, len(u.text)); u.endsValue(end + 1) {
			return value{span{i + 1, end}, bracketed, min(end+1, len(u.text))}
		}
	}
	end := u.bareEnd(i)
	return value{span{i, end}, bare, end}
}

// skipType passes over what dumps write before a value: Some("x"), b'x', &"x", []byte{1},
// map[string]string{"a":"x"}, (*string)(0xc000)("x") and (string) (len=1) "x".
func (u *unescaped) skipType(start int) int {
	const maxType = 80
	for i := start; i < start+maxType; {
		rest := u.text[i:]
		switch c := u.at(i); {
		case isQuote(c):
			// After more than a prefix such as Python's b, a quote ends the string that a bare value stands in.
			isPrefix := i == start+1 && oneOf(u.at(start), "bur") && !u.endsValue(i+1)
			if i == start || isPrefix || oneOf(u.at(i-1), "(&* ") {
				return i
			}
			return start
		case strings.HasPrefix(rest, "[]"), strings.HasPrefix(rest, "{}"):
			i += 2
		case strings.HasPrefix(rest, "[string]"):
			i += len("[string]")
		case strings.HasPrefix(rest, "interface {}"):
			i += len("interface {}")
		case c == '(':
			if next := u.skipRemark(i); next > i {
				i = next
				continue
			}
			if inner := u.skipWrappers(i); i > start && isQuote(u.at(inner)) {
				return inner
			}
			return i
		case c == '{', c == '[':
			// What stands before the bracket is a type, unless it looks like the start of a password.
			if prefix := u.text[start:i]; prefix == "" || !isGenerated(strings.TrimLeft(prefix, "&*")) || strings.ContainsAny(prefix, ".[") {
				return i
			}
			return start
		case isNameByte(c), c == '&', c == '*':
			i++
		default:
			return start
		}
	}
	return start
}

// skipRemark passes over a type, an address or a length in parentheses, if a value follows it.
func (u *unescaped) skipRemark(open int) int {
	const maxRemark = 40
	end := u.closingBracket(open, min(open+maxRemark, len(u.text)))
	if u.at(end) != ')' || strings.ContainsAny(u.text[open:end], `"'`) {
		return open
	}
	if next := u.skip(end+1, " "); oneOf(u.at(next), "({") || (u.at(next) == '"' && !u.endsValue(next+1)) {
		return next
	}
	return open
}

// skipWrappers passes over the opening of nested calls, as in Some(Token(.
func (u *unescaped) skipWrappers(i int) int {
	for depth := 0; depth < 4 && u.at(i) == '('; depth++ {
		i = u.nameEnd(i + 1)
	}
	return i
}

// quotedAt reads the string that opens at i. It closes at the same quote with the same depth of escaping.
func (u *unescaped) quotedAt(open int) value {
	quote, depth := u.text[open], u.backslashes(open)
	if triple := strings.Repeat(string(quote), 3); strings.HasPrefix(u.text[open:], triple) && !u.endsValue(open+3) {
		open += 2
	}
	for i := open + 1; i < len(u.text); i++ {
		u.scanned++
		if u.text[i] != quote {
			continue
		}
		// Each level of quoting doubles the backslashes, and adds one before a double quote.
		if extra := u.backslashes(i) - depth; extra > 0 && (quote != '"' || extra%(2*depth+2) != 0) {
			continue // this quote is escaped within the string
		}
		if quote == '\'' && u.at(i+1) == quote && i > open+1 && !u.endsValue(i+2) {
			i++ // SQL and YAML write a quote twice
			continue
		}
		if i > open+1 && (isLetter(u.at(i+1)) || isDigit(u.at(i+1))) {
			continue // a quote that nobody escaped
		}
		return value{span{open + 1, i}, quoted, i + 1}
	}
	return value{span{open + 1, len(u.text)}, quoted, len(u.text)}
}

// closingBracket returns the place of the bracket that matches the one at open, or limit.
func (u *unescaped) closingBracket(open, limit int) int {
	depth := 0
	for i := open; i < limit; i++ {
		u.scanned++
		switch c := u.text[i]; {
		case c == '"' && oneOf(u.at(i-1), ":,[{( "):
			i = u.quotedAt(i).next - 1
		case oneOf(c, "[{("):
			depth++
		case oneOf(c, "]})"):
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return limit
}

// bareEnd returns the end of a value with no quotes. A password can hold any
// punctuation, so a mark ends it only if what follows looks like the rest of the line.
func (u *unescaped) bareEnd(start int) int {
	depth := 0
	for i := start; i < len(u.text); i++ {
		u.scanned++
		switch c := u.text[i]; {
		case isNameByte(c), u.percentEncoded(i):
		case c == ' ', c == '\n', c == '<' && u.at(i+1) == '/':
			return i
		case oneOf(c, "[{("):
			depth++
		case oneOf(c, "]})") && depth > 0:
			depth--
		case oneOf(c, ",;&") && u.startsPair(i+1):
			return i
		case oneOf(c, ",;:]})\"'`") && u.endsValue(i):
			return i
		}
	}
	return len(u.text)
}

// endsValue reports whether only closing marks stand between i and a space, the next key or the end.
func (u *unescaped) endsValue(i int) bool {
	const maxMarks = 16
	for limit := i + maxMarks; i < limit; i++ {
		switch c := u.at(i); {
		case c == 0, c == ' ', c == '\n':
			return true
		case oneOf(c, ",;&") && (u.startsPair(i+1) || oneOf(u.at(i+1), `"'{[`)):
			return true
		case !oneOf(c, ",;:.]})>/\"'`"):
			return false
		}
	}
	return true
}

// startsPair reports whether a key and its separator begin at i.
func (u *unescaped) startsPair(i int) bool {
	end := u.nameEnd(i)
	return end > i && isLetter(u.at(i)) && oneOf(u.at(end), "=:") && !isGenerated(u.text[i:end])
}

func (u *unescaped) lineEnd(i int) int {
	if n := strings.IndexByte(u.text[i:], '\n'); n >= 0 {
		u.scanned += n
		return i + n
	}
	u.scanned += len(u.text) - i
	return len(u.text)
}

// indent returns the column of i, and whether only a YAML or diff prefix stands before it on a line after the first.
func (u *unescaped) indent(i int) (column int, startsLine bool) {
	start := i
	for start > 0 && oneOf(u.text[start-1], " -+") {
		start--
	}
	return i - start, u.at(start-1) == '\n'
}

// blockEnd returns the end of the lines after i that are indented further than column.
func (u *unescaped) blockEnd(i, column int) int {
	for i = u.lineEnd(i); i < len(u.text); i = u.lineEnd(i + 1) {
		if first := u.skip(i+1, " -+"); first-i-1 <= column && u.at(i+1+column) != '-' {
			break
		}
	}
	return i
}
