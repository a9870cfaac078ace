// Package mask hides the secrets that operators let into their logs.
//
// It finds a secret by the name beside it (names.go, labelled.go) or by its
// own shape (shapes.go). Both read a copy of the text with its escapes undone
// (unescape.go), so that neither depends on how often the text was quoted.
package mask

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/text"
)

// Hidden replaces a secret.
const Hidden = "[masked]"

// margin is how far past its limit a text is searched. Some secrets are recognised by what
// follows them, such as the @ after a URL's password, which the cut could otherwise remove.
const margin = 1024

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// Masker hides secrets. It is safe for concurrent use.
type Masker struct {
	own []*regexp.Regexp
}

// New returns a Masker for common credentials and for the user's own
// expressions. Where one has groups, only the last group is hidden.
func New(own []string) (*Masker, error) {
	m := &Masker{}
	var errs []error
	for i, expression := range own {
		find, err := regexp.Compile(expression)
		if err != nil {
			errs = append(errs, fmt.Errorf("evidence.mask[%d]: %w", i, err))
			continue
		}
		m.own = append(m.own, find)
	}
	return m, errors.Join(errs...)
}

// Clean returns a copy of s that is fit to keep and to show: printable, with
// secrets hidden, and at most limit bytes long.
func (m *Masker) Clean(s string, limit int) string {
	return m.clean("", s, limit)
}

// Field is Clean for the value of a field whose name or path is known, such as
// "newPassword" or "spec.containers[name=db].env[name=API_TOKEN].value". If the
// path marks the value as a secret, the result is Hidden.
//
// Different secrets give the same result, so compare values before masking
// them. A path does not show that its object is a Secret: the caller must
// withhold a Secret's values itself.
func (m *Masker) Field(path, value string, limit int) string {
	if classifyPath(path).hides(strings.Trim(value, `"'`)) && !isMap(value) {
		return text.Cut(Hidden, limit)
	}
	return m.clean(path, value, limit)
}

// clean hides the secrets in s. The user's expressions see it as "field=s" if field is set.
func (m *Masker) clean(field, s string, limit int) string {
	truncated := len(s)-margin > limit
	if truncated {
		s = s[:limit+margin]
	}
	lines := printableLines(withoutColours(s))
	s = strings.ReplaceAll(lines, "\n", " ")

	secrets := findSecrets(lines)
	for _, find := range m.own {
		secrets = appendMatches(secrets, find, s)
		if field != "" {
			prefix := len(field) + len("=")
			for _, match := range appendMatches(nil, find, field+"="+s) {
				secrets = append(secrets, span{max(match.start-prefix, 0), match.end - prefix})
			}
		}
	}
	if truncated {
		// The end may hold the first half of a secret, and masking can shorten the text enough to show it.
		s = text.Cut(s, max(len(s)-margin/2, len(Hidden)))
	}
	return strings.Clone(text.Cut(replace(s, secrets), limit))
}

// printableLines is text.Printable, but keeps the line breaks, which end a value in YAML or a header.
func printableLines(s string) string {
	if !strings.Contains(s, "\n") {
		return text.Printable(s)
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// findSecrets returns where the built-in rules see secrets in s, in no order.
func findSecrets(s string) []span {
	u := unescape(s)
	secrets := appendShapes(findLabelled(u), u.text)
	secrets = appendRepeats(secrets, u.text)
	for i, secret := range secrets {
		secrets[i] = span{u.offset(secret.start), u.offset(secret.end)}
	}
	return secrets
}

// appendRepeats adds the other places where a secret stands, as an error often
// quotes its input a second time with nothing to mark it.
func appendRepeats(secrets []span, s string) []span {
	const maxSecrets, minLength = 16, 6
	for _, secret := range secrets[:min(len(secrets), maxSecrets)] {
		value := s[secret.start:secret.end]
		if len(value) < minLength || isWord(value) || isObjectName(value) {
			continue
		}
		for from := 0; ; {
			at := strings.Index(s[from:], value)
			if at < 0 {
				break
			}
			from += at + len(value)
			secrets = append(secrets, span{from - len(value), from})
		}
	}
	return secrets
}

// appendMatches adds each match's last group that took part, or else the whole match.
func appendMatches(secrets []span, find *regexp.Regexp, s string) []span {
	for _, match := range find.FindAllStringSubmatchIndex(s, -1) {
		for match[len(match)-1] < 0 {
			match = match[:len(match)-2]
		}
		secrets = append(secrets, span{match[len(match)-2], match[len(match)-1]})
	}
	return secrets
}

// replace puts one Hidden in place of each run of secrets that touch or overlap.
func replace(s string, secrets []span) string {
	if len(secrets) == 0 {
		return s
	}
	slices.SortFunc(secrets, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	copied := 0
	for _, secret := range secrets {
		end := min(secret.end, len(s))
		if end <= max(secret.start, copied) || withinHidden(s, secret.start, end) {
			continue
		}
		if secret.start > copied || copied == 0 {
			out.WriteString(s[copied:secret.start])
			out.WriteString(Hidden)
		}
		copied = end
	}
	out.WriteString(s[copied:])
	return out.String()
}

// withinHidden reports whether s[start:end] is all or part of a Hidden, so that masking twice changes nothing.
func withinHidden(s string, start, end int) bool {
	from := max(end-len(Hidden), 0)
	return from <= start && strings.Contains(s[from:min(start+len(Hidden), len(s))], Hidden)
}
