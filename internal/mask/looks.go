package mask

import (
	"encoding/base64"
	"strings"
)

// This file judges a value by its characters alone: whether it looks like a word, a name or something generated.

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }

// isNameByte reports whether c can be part of the name of a key, a flag or a variable.
func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c == '.' }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// all reports whether s is not empty and every byte of it passes the test.
func all(s string, test func(byte) bool) bool {
	for i := range len(s) {
		if !test(s[i]) {
			return false
		}
	}
	return s != ""
}

func isNumber(s string) bool { return all(s, isDigit) }

func isURL(s string) bool {
	scheme, _, ok := strings.Cut(s, "://")
	return ok && all(scheme, isNameByte)
}

// isWord reports whether s could be a word of a sentence, or several in camel case.
func isWord(s string) bool {
	const maxLowerCase = 15
	s = strings.TrimRight(s, ".:")
	letters := all(s, func(c byte) bool { return isLetter(c) || c == '\'' })
	return letters && !isGenerated(s) && (len(s) <= maxLowerCase || s[1:] != strings.ToLower(s[1:]))
}

// isErrorWord reports whether s is a word that errors begin with. After "password: ", it is the rest of the error.
func isErrorWord(s string) bool {
	switch strings.ToLower(strings.TrimRight(s, ".:")) {
	case "a", "access", "already", "an", "authentication", "bad", "can't", "cannot", "configmap", "connection", "context", "could", "couldn't",
		"denied", "dial", "does", "duplicate", "empty", "eof", "error", "expected", "expired", "failed", "field", "forbidden", "get", "http",
		"illegal", "incorrect", "internal", "invalid", "is", "json", "key", "missing", "must", "no", "not", "oauth2", "open", "operation",
		"patch", "permission", "post", "pq", "put", "read", "request", "required", "resource", "rpc", "secret", "secrets", "should", "status",
		"the", "timed", "timeout", "tls", "token", "too", "unable", "unauthorized", "unexpected", "unknown", "unsupported", "value", "x509":
		return true
	}
	return false
}

// isPlaceholder reports whether s stands in for a value, or says that there is none.
func isPlaceholder(s string) bool {
	switch strings.ToLower(strings.Trim(s, "<>[]()*#, ")) {
	case "", "nil", "null", "none", "true", "false", "yes", "no", "enabled", "disabled", "masked", "hidden", "redacted", "xxxxx":
		return true
	}
	// A reference to a variable: $(NAME) or ${NAME}.
	return len(s) > 3 && s[0] == '$' && oneOf(s[1], "({") && oneOf(s[len(s)-1], ")}") && all(s[2:len(s)-1], isNameByte)
}

func isFilePath(s string) bool {
	return strings.HasPrefix(s, "/") && isObjectName(s[1:])
}

// isObjectName reports whether s reads as names that people gave to objects:
// lower-case words with hyphens, dots or a slash between them. One word alone
// cannot be told from a password.
func isObjectName(s string) bool {
	const maxSuffix, maxWord = 10, 24
	parts, words := 0, 0
	for part := range strings.FieldsFuncSeq(s, func(r rune) bool { return strings.ContainsRune("-./,_:", r) }) {
		stem := strings.TrimRight(part, "0123456789")
		parts++
		switch {
		case !all(part, func(c byte) bool { return isLower(c) || isDigit(c) }), len(part) > maxWord:
			return false
		case all(stem, isLower) && strings.Trim(stem, "abcdef") != "", part == "db", part == "ca":
			words++
		case words == 0 && len(part) > len("k8s"), len(part) > maxSuffix+len("00") && !isNumber(part):
			// Generated parts follow the words, and are no longer than the end of a UID.
			return false
		}
	}
	return parts > 1 && words > 0
}

// isGenerated reports whether s looks made by a program: it changes between
// digits, small letters and capitals more often than words and names do.
func isGenerated(s string) bool {
	const minLength, minChanges, maxRun = 8, 3, 5
	if len(s) < minLength || strings.ContainsAny(s, " \n") {
		return false
	}
	changes := 0
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		if (isLower(a) && isUpper(b)) || (isLetter(a) && isDigit(b)) || (isDigit(a) && isLetter(b)) {
			changes++
		}
	}
	if changes < max(minChanges, len(s)/maxRun) {
		return false
	}
	isDate := isNumber(s[:4]) && s[4] == '-'
	isDuration := strings.Trim(s, "0123456789.hms") == ""
	return !isDate && !isDuration && !isURL(s) && !isObjectName(s)
}

// isEncodedText reports whether s is text in base64, as the values of a Secret are.
func isEncodedText(s string) bool {
	const minUnpadded = 8
	if len(s)%4 != 0 || (len(s) < minUnpadded && !strings.HasSuffix(s, "=")) {
		return false
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(s)
	return err == nil && all(string(decoded), func(c byte) bool { return ' ' <= c && c <= '~' || oneOf(c, "\t\r\n") })
}

// isMap reports whether s is a map or a struct, whose own keys say what in it is secret.
func isMap(s string) bool {
	if s == "" || !oneOf(s[0], "{[(") || !oneOf(s[len(s)-1], "}])") {
		return false
	}
	// An "=" at the end is base64's padding, and no separator.
	return strings.ContainsAny(strings.TrimRight(s, `="'}]) `), ":=")
}
