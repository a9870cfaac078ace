package layout

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxPrefixes bounds the stern prefixes that an Unwrapper remembers.
const maxPrefixes = 4096

// Unwrapped is a line out of its wrappings.
type Unwrapped struct {
	Text string
	// Source holds what a prefix or an envelope said of the line's origin.
	Source model.Source
	// Time is the envelope's, in Unix nanoseconds, or 0.
	Time int64
	// Partial is set for a piece that the next line continues.
	Partial bool
}

// Unwrapper removes what runtimes and viewers put around lines: CRI and Docker
// envelopes, the prefixes of kubectl, stern, kail and compose, and colour codes.
// The zero value is ready to use.
type Unwrapper struct {
	// prefixes are the stern prefixes seen so far. On a line of a stack trace,
	// nothing else tells the prefix from the text.
	prefixes map[string]model.Source
}

// Unwrap removes every wrapping of line.
func (u *Unwrapper) Unwrap(line string) Unwrapped {
	const maxLayers = 4
	w := Unwrapped{Text: Clean(line)}
	for range maxLayers {
		if !w.cutEnvelope() && !w.cutTime() && !w.cutKubectlPrefix() && !w.cutKailPrefix() && !w.cutSyslogPrefix() && !w.cutComposePrefix() && !u.cutSternPrefix(&w) {
			break
		}
	}
	return w
}

// IsWrapped reports whether line has an envelope or a prefix.
func IsWrapped(line string) bool {
	return len(new(Unwrapper).Unwrap(line).Text) != len(Clean(line))
}

// Clean removes a line's colour codes, carriage return and byte-order mark.
func Clean(s string) string {
	for s != "" && (s[len(s)-1] == '\r' || s[len(s)-1] == '\n') {
		s = s[:len(s)-1]
	}
	s = strings.TrimPrefix(s, "\ufeff")
	if strings.IndexByte(s, 0x1b) < 0 {
		return s
	}
	var plain strings.Builder
	for {
		before, code, found := strings.Cut(s, "\x1b[")
		plain.WriteString(before)
		end := strings.IndexFunc(code, func(r rune) bool { return r >= '@' })
		if !found || end < 0 {
			return plain.String()
		}
		s = code[end+1:]
	}
}

// cutEnvelope opens a line of Docker's JSON, or of an export from Fluent Bit or Loki.
func (w *Unwrapped) cutEnvelope() bool {
	s := w.Text
	if !strings.HasPrefix(s, `{"`) {
		return false
	}
	key := "log"
	switch s[2 : 2+max(strings.IndexByte(s[2:], '"'), 0)] {
	case "log":
	case "labels", "line":
		key = "line"
	case "date", "time", "stream", "kubernetes", "@timestamp":
		if !strings.Contains(s, `"log":`) {
			return false
		}
	default:
		return false
	}
	record := gjson.Parse(s)
	text := record.Get(key)
	if text.Type != gjson.String {
		return false
	}
	first := func(paths ...string) (value string) {
		for _, path := range paths {
			value = cmp.Or(value, record.Get(path).String())
		}
		return value
	}
	w.Text = Clean(text.Str)
	w.Time = ParseStamp(first("time", "timestamp", "date")).Nanos
	const dockerPiece = 16 << 10
	w.Partial = len(text.Str) == dockerPiece && !strings.HasSuffix(text.Str, "\n")
	if pod := first("kubernetes.pod_name", "labels.pod"); pod != "" {
		w.Source = model.Source{
			Pod:       pod,
			Namespace: first("kubernetes.namespace_name", "labels.namespace"),
			Container: first("kubernetes.container_name", "labels.container"),
		}
	}
	return true
}

// cutTime removes CRI's head, or the time that kubectl logs --timestamps adds.
func (w *Unwrapped) cutTime() bool {
	s := w.Text
	if len(s) < 20 || s[10] != 'T' || !isDigit(s[0]) {
		return false
	}
	stamp, rest := cutStamp(s)
	if stamp.Nanos == 0 || stamp.NoZone || rest != "" && rest[0] != ' ' {
		return false
	}
	nanosecondPrecise := len(s)-len(rest) >= len("2006-01-02T15:04:05.1234567Z") && isDigit(s[26]) && s[19] == '.' && strings.Trim(s[20:27], "0123456789") == ""
	rest = strings.TrimPrefix(rest, " ")
	switch {
	case len(rest) >= 8 && (strings.HasPrefix(rest, "stdout ") || strings.HasPrefix(rest, "stderr ")) && (rest[7] == 'F' || rest[7] == 'P'):
		w.Partial, rest = rest[7] == 'P', strings.TrimPrefix(rest[8:], " ")
	case Opens(rest):
	case nanosecondPrecise && w.Time == 0:
		if word, _, _ := cutPart(rest); levelWord(word) != model.LevelUnknown {
			return false
		}
	default:
		return false
	}
	w.Text, w.Time = rest, stamp.Nanos
	return true
}

// cutKubectlPrefix removes "[pod/name/container] ", or kubetail's "[name container] ".
func (w *Unwrapped) cutKubectlPrefix() bool {
	if w.Source.Pod != "" || !strings.HasPrefix(w.Text, "[") {
		return false
	}
	inner, rest, closed := strings.Cut(w.Text[1:], "]")
	rest = strings.TrimPrefix(rest, " ")
	pod, container, _ := strings.Cut(inner, " ")
	if path, ok := strings.CutPrefix(inner, "pod/"); ok && closed {
		pod, container, _ = strings.Cut(path, "/")
	} else if !closed || !isKubetailPod(pod, rest) {
		return false
	}
	w.Source.Pod, w.Source.Container, w.Text = pod, container, rest
	return true
}

// isKubetailPod reports whether the word in a line's leading brackets is a pod's name, and not a level
// or a tag. Unless the name has a generated suffix, the rest of the line must start a record.
func isKubetailPod(word, rest string) bool {
	if !IsName(word) || !isLetter(word[0]) {
		return false
	}
	return (model.WorkloadOf(word) != word || Opens(rest)) && levelWord(word) == model.LevelUnknown
}

// cutKailPrefix removes "namespace/pod[container]: ".
func (w *Unwrapped) cutKailPrefix() bool {
	end := keyEnd(w.Text)
	if end == 0 || w.Source.Pod != "" || !strings.HasPrefix(w.Text[end:], "[") {
		return false
	}
	namespace, pod, _ := strings.Cut(w.Text[:end], "/")
	container, rest, _ := strings.Cut(w.Text[end+1:], "]:")
	if !IsName(namespace) || !IsName(pod) || !IsName(container) {
		return false
	}
	w.Source = model.Source{Namespace: namespace, Pod: pod, Container: container}
	w.Text = strings.TrimPrefix(rest, " ")
	return true
}

// cutSyslogPrefix removes "Jan 2 15:04:05 host program[1]: ", as journalctl prints it.
func (w *Unwrapped) cutSyslogPrefix() bool {
	if len(w.Text) < 20 || w.Text[3] != ' ' {
		return false
	}
	stamp, rest := cutStamp(w.Text)
	_, rest, _ = cutPart(rest)
	program, rest, _ := cutPart(rest)
	if stamp.Nanos == 0 || !strings.HasSuffix(program, ":") || !Opens(trimLeft(rest)) {
		return false
	}
	w.Text = trimLeft(rest)
	return true
}

// cutComposePrefix removes "service-1  | ".
func (w *Unwrapped) cutComposePrefix() bool {
	end := keyEnd(w.Text)
	if end == 0 || w.Source.Pod != "" || end == len(w.Text) || w.Text[end] != ' ' {
		return false
	}
	name := w.Text[:end]
	rest, ok := strings.CutPrefix(trimLeft(w.Text[end:]), "|")
	if !ok || levelWord(name) != model.LevelUnknown {
		return false
	}
	w.Source.Pod = strings.ReplaceAll(name, "_", "-")
	w.Text = strings.TrimPrefix(rest, " ")
	return true
}

// cutSternPrefix removes "[namespace] pod [container] ", and empties stern's own notices.
func (u *Unwrapper) cutSternPrefix(w *Unwrapped) bool {
	s := w.Text
	if (strings.HasPrefix(s, "+ ") || strings.HasPrefix(s, "- ")) && strings.Contains(s, " › ") {
		w.Text = ""
		return false
	}
	if w.Source.Pod != "" || w.Time != 0 || strings.HasPrefix(s, "{") {
		return false
	}
	var words []string
	known := ""
	for at := 0; len(words) < 3 && at < len(s); {
		word, rest, _ := strings.Cut(s[at:], " ")
		if !IsName(word) || isDigit(word[0]) && ParseStamp(s[at:]).Nanos != 0 {
			break
		}
		words, at = append(words, word), at+len(word)+1
		prefix := s[:at-1]
		if _, ok := u.prefixes[prefix]; ok {
			known = prefix
		} else if (Opens(rest) && !isLogfmt(rest) || opensLogfmt(rest) || rest == "{") && strings.Contains(prefix, "-") {
			if u.prefixes == nil || len(u.prefixes) >= maxPrefixes {
				u.prefixes = map[string]model.Source{}
			}
			known = strings.Clone(prefix)
			u.prefixes[known] = sternSource(strings.Split(known, " "))
			break
		}
	}
	if known == "" {
		return false
	}
	w.Source = u.prefixes[known]
	w.Text = strings.TrimPrefix(s[len(known):], " ")
	return true
}

// opensLogfmt is stricter than isLogfmt, which the fields after a plain message would pass.
func opensLogfmt(s string) bool {
	key, _, ok := strings.Cut(s[:min(len(s), len("timestamp="))], "=")
	return ok && (key == "time" || key == "ts" || key == "t" || key == "level" || key == "timestamp")
}

func sternSource(words []string) model.Source {
	switch {
	case len(words) == 3:
		return model.Source{Namespace: words[0], Pod: words[1], Container: words[2]}
	case len(words) == 1:
		return model.Source{Pod: words[0]}
	case model.WorkloadOf(words[0]) == words[0] && model.WorkloadOf(words[1]) != words[1]:
		return model.Source{Namespace: words[0], Pod: words[1]}
	}
	return model.Source{Pod: words[0], Container: words[1]}
}

// IsName reports whether s could be the name of a Kubernetes object.
func IsName(s string) bool {
	const maxLength = 253
	for i := range len(s) {
		if c := s[i]; c-'a' >= 26 && !isDigit(c) && (c != '-' && c != '.' || i == 0 || i == len(s)-1) {
			return false
		}
	}
	return s != "" && len(s) <= maxLength
}
