package objdiff

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// AbsentText stands for the value of a field that is not there.
	AbsentText = "(absent)"

	maxShownValues = 4
	maxShownValue  = 120
	maxShownPath   = 300
	maxShownName   = 128
)

var (
	// copyPath finds the annotations in which tools keep a copy of the whole object, and a Secret's stringData.
	copyPath = regexp.MustCompile(`(?i)annotations\..*(last-?applied|/original|/applied)|(^|\.)stringData($|\.)`)
	// envPath finds a container's env, and the like in custom resources: extraEnv, envVars.
	envPath = regexp.MustCompile(`(^|\.)(env|[a-z]+Env)(s|Vars)?($|[.\[])`)
)

// Secret reports whether the value at path must never be shown: it belongs to a
// Secret or a token, or is a copy of the whole object. The resource is the plural,
// with its subresource if there is one: "secrets", "serviceaccounts/token".
func Secret(resource, path string) bool {
	switch resource {
	case "secrets", "serviceaccounts/token", "tokenrequests", "tokenreviews":
		return true
	}
	return copyPath.MatchString(path)
}

// Confidential reports whether the value at path must never be stored or sent. That
// is true of whatever is Secret, of a ConfigMap, and of environment variables.
func Confidential(resource, path string) bool {
	return Secret(resource, path) || resource == "configmaps" || envPath.MatchString(path)
}

// Redactor makes paths, values and managers fit to show: printable, masked and short.
type Redactor struct {
	Masker *mask.Masker
	// ShowConfidential is for output that only goes to someone who may read the object anyway. Secret values stay hidden.
	ShowConfidential bool
}

// Path returns the path as it may be shown.
func (r Redactor) Path(path string) string { return r.Masker.Clean(path, maxShownPath) }

// Managers returns the names as they may be shown. A manager's name is whatever its client claims.
func (r Redactor) Managers(managers []string) []string {
	var shown []string
	for _, manager := range managers {
		shown = append(shown, r.Masker.Clean(manager, maxShownName))
	}
	return shown
}

// Value returns the value at path as it may be shown, or "" if it may not.
func (r Redactor) Value(resource, path string, value Value) string {
	return text.Cut(r.masked(resource, path, value), maxShownValue)
}

func (r Redactor) masked(resource, path string, value Value) string {
	switch {
	case Secret(resource, path), !r.ShowConfidential && Confidential(resource, path):
		return ""
	case value.Absent():
		return AbsentText
	case value.Text == "":
		return ""
	}
	return r.Masker.Field(path, value.Text, maxText)
}

// Values returns the latest few different values of a field as they may be
// shown, each with all the managers that set it. It is empty if none may be shown.
func (r Redactor) Values(resource string, s Series) []Sample {
	var distinct []Sample
	for _, sample := range s.Samples {
		at := slices.IndexFunc(distinct, func(d Sample) bool { return d.Hash == sample.Hash })
		if at < 0 {
			at, distinct = len(distinct), append(distinct, Sample{Value: sample.Value})
		}
		distinct[at].Managers = appendNew(distinct[at].Managers, r.Managers(sample.Managers)...)
	}
	distinct = distinct[max(0, len(distinct)-maxShownValues):]
	for i := range distinct {
		distinct[i].Text = r.masked(resource, s.Path, distinct[i].Value)
	}
	distinct = slices.DeleteFunc(distinct, func(d Sample) bool { return d.Text == "" })
	shorten(distinct)
	return distinct
}

// shorten cuts long values, and first skips the start that they share, so that what differs is seen.
// The values have been masked whole, since a cut could part a secret from its name.
func shorten(samples []Sample) {
	const context = 24
	var long []string
	for _, sample := range samples {
		if len(sample.Text) > maxShownValue {
			long = append(long, sample.Text)
		}
	}
	skip := 0
	if len(long) > 1 {
		first, last := slices.Min(long), slices.Max(long)
		for skip < len(first) && first[skip] == last[skip] {
			skip++
		}
		skip -= context
	}
	for i, sample := range samples {
		if skip > context && len(sample.Text) > maxShownValue {
			sample.Text = "…" + strings.ToValidUTF8(sample.Text[skip:], "")
		}
		samples[i].Text = text.Cut(sample.Text, maxShownValue)
	}
}

// FieldChange returns a series as an alert shows it.
func (r Redactor) FieldChange(resource string, s Series) model.FieldChange {
	change := model.FieldChange{Path: r.Path(s.Path), Managers: r.Managers(s.Managers())}
	for _, sample := range r.Values(resource, s) {
		change.Values = appendNew(change.Values, sample.Text)
	}
	return change
}
