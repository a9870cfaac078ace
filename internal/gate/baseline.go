package gate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

// Baseline lists the findings that are known, and so fail nothing.
type Baseline []Entry

// Entry is one known finding. It has no time, count or id, so it is the same in every
// run. Each part is a pattern, and one that is left out matches anything.
type Entry struct {
	Rule      string `yaml:"rule"`
	Operator  string `yaml:"operator,omitempty"`
	Kind      string `yaml:"kind,omitempty"`
	Namespace string `yaml:"namespace,omitempty"`
	Name      string `yaml:"name,omitempty"`
	// Reason is the user's own note.
	Reason string `yaml:"reason,omitempty"`
}

func (e Entry) String() string {
	words := []string{e.Rule}
	if object := (model.Object{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}).String(); object != "" {
		words = append(words, "on "+object)
	}
	if e.Operator != "" {
		words = append(words, "of "+e.Operator)
	}
	return text.Printable(strings.Join(words, " "))
}

// noName stands for the object of an alert that names none, so that its entry does not cover every object.
const noName = "<none>"

// entryOf leaves out the operator of a fight, since either side may be the busier in a run.
func entryOf(a *model.Alert) Entry {
	e := Entry{Rule: a.Rule, Operator: a.Operator, Kind: cmp.Or(a.Object.Kind, a.Object.Resource), Namespace: a.Object.Namespace, Name: cmp.Or(a.Object.Name, noName)}
	if len(a.Actors) > 1 {
		e.Operator = ""
	}
	return e
}

func (e Entry) generalised() Entry {
	e.Operator, e.Namespace, e.Name = generalise(e.Operator), generalise(e.Namespace), generalise(e.Name)
	return e
}

func (e Entry) covers(finding Entry) bool {
	fits := func(match func(pattern, name string) bool, want, got string) bool {
		return want == "" || match(want, got) || strings.Contains(want, generated) && match(want, generalise(got))
	}
	// An audit log gives a kind's plural, unless it has bodies.
	sameKind := fits(pattern.Match, e.Kind, finding.Kind) || model.Plural(e.Kind) == finding.Kind || model.Plural(finding.Kind) == e.Kind
	return pattern.Match(e.Rule, finding.Rule) && sameKind && fits(pattern.Match, e.Name, finding.Name) && fits(pattern.Match, e.Namespace, finding.Namespace) &&
		(finding.Operator == "" || fits(pattern.MatchOperator, e.Operator, finding.Operator))
}

const baselineHead = `# Known findings, which loopwatch scan --baseline lets pass.
# ` + generated + ` stands for a random or numbered part of a name, and * for any text.
`

// Write saves the baseline, sorted and with no entry twice. It returns the number of entries.
func (b Baseline) Write(path string) (int, error) {
	key := func(e Entry) []string { return []string{e.Operator, e.Rule, e.Kind, e.Namespace, e.Name, e.Reason} }
	entries := slices.Compact(slices.SortedFunc(slices.Values(b), func(x, y Entry) int { return slices.Compare(key(x), key(y)) }))
	out := bytes.NewBufferString(baselineHead)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(map[string][]Entry{"findings": entries}), encoder.Close()); err != nil {
		return 0, err
	}
	return len(entries), os.WriteFile(path, out.Bytes(), 0o644)
}

// ReadBaseline reads a baseline, and reports every mistake in it with its line.
func ReadBaseline(path string) (Baseline, error) {
	const maxMiB = 16
	content, err := yamlfile.Read(path, maxMiB)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; --write-baseline makes a baseline", err)
	} else if err != nil {
		return nil, err
	}
	documents, err := yamlfile.Parse(path, content)
	r := baselineReader{path: path, problems: []error{err}}
	var b Baseline
	for _, document := range documents {
		for _, findings := range r.mapping(document, "findings") {
			for _, item := range yamlfile.Items(findings) {
				b = append(b, r.entry(item))
			}
		}
	}
	return b, errors.Join(r.problems...)
}

type baselineReader struct {
	path     string
	problems []error
}

func (r *baselineReader) fail(node *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, yamlfile.Problem{At: yamlfile.At(r.path, node), Err: fmt.Errorf(format, args...)})
}

// mapping returns the values of a mapping that may have those keys.
func (r *baselineReader) mapping(node *yaml.Node, keys ...string) map[string]*yaml.Node {
	if node.Kind != yaml.MappingNode {
		r.fail(node, "expected a mapping with %q; is this a file that --write-baseline wrote?", keys[0])
		return nil
	}
	values := map[string]*yaml.Node{}
	for _, entry := range yamlfile.Entries(node, strings.EqualFold) {
		switch key := strings.ToLower(entry.Key.Value); {
		case entry.Err != nil:
			r.fail(entry.Key, "%q %w", key, entry.Err)
		case !slices.Contains(keys, key):
			r.fail(entry.Key, "unknown key %q; %s", key, text.Suggest(key, keys))
		default:
			values[key] = entry.Value
		}
	}
	return values
}

func (r *baselineReader) entry(node *yaml.Node) Entry {
	values := r.mapping(node, "rule", "operator", "kind", "namespace", "name", "reason")
	value := func(key string) string {
		v := values[key]
		if v == nil || yamlfile.IsNull(v) {
			return ""
		}
		if v.Kind != yaml.ScalarNode {
			r.fail(v, "%s takes one value; give each an entry of its own", key)
		}
		return strings.TrimSpace(v.Value)
	}
	e := Entry{value("rule"), value("operator"), value("kind"), value("namespace"), value("name"), value("reason")}
	if e.Rule == "" && values != nil {
		r.fail(node, `this finding has no rule; write "*" for any`)
	}
	return e
}
