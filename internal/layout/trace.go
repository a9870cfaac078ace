package layout

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// Opens is a quick test for a line that surely starts a record of its own.
func Opens(s string) bool {
	if strings.HasPrefix(s, `{"`) || isKlog(s) || isLogfmt(s) || isPanic(s) {
		return true
	}
	stamp, _ := cutStamp(strings.TrimPrefix(s, "["))
	return stamp.Nanos != 0
}

// IsFrame reports whether a Plain line is part of a Go, Java or Python stack trace.
func IsFrame(s string) bool {
	if s == "" || s[0] == ' ' || s[0] == '\t' || Exception(s) != "" {
		return true
	}
	for _, lead := range [...]string{"goroutine ", "created by ", "Traceback (", "at ", "[signal ", "During handling of", "The above exception"} {
		if strings.HasPrefix(s, lead) {
			return true
		}
	}
	// A Go frame is a function's dotted name, with or without arguments.
	name, _, _ := strings.Cut(s, "(")
	return !strings.Contains(name, " ") && (name == "panic" || strings.Contains(name, "."))
}

// Exception returns the exception and its text, if that is what a line of a stack trace holds.
func Exception(s string) string {
	s = strings.TrimPrefix(s, "Caused by: ")
	class, _, _ := strings.Cut(s, ":")
	if len(class) > len("Error") && !strings.ContainsAny(class, " \t") && (strings.HasSuffix(class, "Exception") || strings.HasSuffix(class, "Error")) {
		return s
	}
	return ""
}

// ReadTrace returns the first exception among the lines of a stack trace, and
// the root cause of it. Either is empty if the lines show none.
func ReadTrace(lines []string) (exception, root string) {
	// Java and Rust print a cause after its effect. Python prints it before, and then says so.
	causeFirst, inCauseList := false, false
	for _, line := range lines {
		text := strings.TrimSpace(line)
		found := Exception(strings.TrimPrefix(text, "---> ")) // .NET's inner exception
		_, body, isBody := strings.Cut(text, "HTTP response body: ")
		switch {
		case strings.HasPrefix(text, "The above exception was the direct cause"):
			causeFirst = true
		case causeFirst:
		case found != "":
			exception, root = cmp.Or(exception, found), found
		case isBody: // the API server's own words, after the exception of its Python client
			root = cmp.Or(gjson.Get(strings.TrimPrefix(body, "b'"), "message").Str, root)
		case text == "Caused by:":
			inCauseList = true
		case inCauseList && text != line: // Rust's anyhow indents the causes, and numbers them if there are several
			root = strings.TrimPrefix(strings.TrimLeft(text, "0123456789"), ": ")
		default:
			inCauseList = false
		}
	}
	return exception, root
}
