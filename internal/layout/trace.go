package layout

import "strings"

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
