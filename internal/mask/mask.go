// Package mask hides the secrets that operators let into their logs.
package mask

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/text"
)

// hidden replaces a secret.
const hidden = "[masked]"

// pattern finds secrets: its last group that took part, or else the whole match.
type pattern struct {
	// hints are lower-case texts, one of which every match holds. They spare most lines the expression.
	hints []string
	find  *regexp.Regexp
}

// Masker hides secrets. It is safe for concurrent use.
type Masker struct {
	patterns []pattern
}

// New returns a Masker for common credentials and for the user's own
// expressions. Where one has groups, only the last group is hidden.
func New(own []string) (*Masker, error) {
	const (
		names = `password|passwd|passphrase|[_.-]pass|pwd|token|(?:api|access|secret|private|account|tls)[_.-]?key|[a-z]_secret|client-?secret|credentials?|signature|\bsig`
		// A value is quoted, quoted inside another string, or runs to the next separator.
		value = `\[?(?:"((?:[^"\\]|\\.)+)|\\+"((?:[^"\\]|\\+[^"\\])+)|'([^']+)|([^\s"'\\,;&}\])]+))`
		quote = `\\*["']?`
	)
	named := []string{"pass", "pwd", "token", "key", "secret", "credential", "sig"}
	m := &Masker{patterns: []pattern{
		{[]string{"private key"}, regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|$)`)},
		{[]string{"://"}, regexp.MustCompile(`://[^\s/:@"]*:([^\s"]+)@`)},
		{[]string{"@tcp("}, regexp.MustCompile(`\w:([^\s:"]+)@tcp\(`)},
		{[]string{"bearer ", "basic "}, regexp.MustCompile(`(?i)\b(?:bearer|basic) ([\w.~+/-]*[0-9=][\w.~+/=-]{3,}|[\w.~+/=-]{16,})`)},
		{[]string{"authorization"}, regexp.MustCompile(`(?i)authorization` + quote + `\s*[:=]\s*\[?` + quote + `(?:bearer|basic|token|apikey) ([^\s"'\\\]]+)`)},
		{named, regexp.MustCompile(`(?i)(?:` + names + `)(?:\\*["']\s*[:=]|\s*=|\\+u003d|:\[)\s*` + value)},
		// After a bare colon, a plain word is more likely the rest of an error: "get token: timeout".
		{named, regexp.MustCompile(`(?i:password|passwd|passphrase):\s*` + value + `|(?i:` + names + `):\s*(?:\\*["']([^"'\\]+)|([A-Za-z]*[0-9_+/=-][^\s"',;]*|[A-Za-z]{16,}))`)},
		// An environment variable in a dumped pod spec.
		{named, regexp.MustCompile(`(?i)name` + quote + `:\s*` + quote + `[\w.-]*(?:` + names + `)[\w.-]*` + quote + `[,\s]+` + quote + `value` + quote + `:\s*` + value)},
		{[]string{"--", "password", "identified by"}, regexp.MustCompile(`(?i)--[a-z-]*(?:password|token|secret|api-key)\s+` + value + `|(?:password|identified by)\s+\\*['"]([^'"\\]+)`)},
		{[]string{"eyj"}, regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?`)},
		{
			[]string{"akia", "asia", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "hvs.", "aiza", "sk_live_", "whsec_"},
			regexp.MustCompile(`\b(?:A[KS]IA[A-Z0-9]{16}|(?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|hvs\.|AIza|sk_live_|whsec_)[\w-]{12,})`),
		},
		{[]string{"hooks.slack.com"}, regexp.MustCompile(`hooks\.slack\.com/\w+/([\w/]+)`)},
	}}
	var errs []error
	for i, expression := range own {
		find, err := regexp.Compile(expression)
		if err != nil {
			errs = append(errs, fmt.Errorf("evidence.mask[%d]: %w", i, err))
		}
		m.patterns = append(m.patterns, pattern{find: find})
	}
	return m, errors.Join(errs...)
}

// Clean returns a copy of s that is fit to keep and to show: printable, with
// secrets hidden, and at most limit bytes long.
func (m *Masker) Clean(s string, limit int) string {
	// Some more than is kept is searched, so that a cut does not part a secret from what marks its end.
	const margin = 1024
	s = text.Printable(s[:min(len(s), limit+margin)])
	lower := strings.ToLower(s)
	for _, p := range m.patterns {
		if p.hints == nil || slices.ContainsFunc(p.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			s = p.hide(s)
		}
	}
	return strings.Clone(text.Cut(s, limit))
}

func (p pattern) hide(s string) string {
	var out strings.Builder
	copied := 0
	for _, match := range p.find.FindAllStringSubmatchIndex(s, -1) {
		for match[len(match)-1] < 0 {
			match = match[:len(match)-2]
		}
		start, end := match[len(match)-2], match[len(match)-1]
		if start < end && !strings.HasPrefix(s[start:], hidden[1:]) && !strings.HasPrefix(s[start:], hidden) {
			out.WriteString(s[copied:start] + hidden)
			copied = end
		}
	}
	return out.String() + s[copied:]
}
