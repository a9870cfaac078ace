package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

// leadingKey matches the key with which a setting's error begins.
var leadingKey = regexp.MustCompile(`^[a-z_]+(?:\.[\w-]+|\[\d+\])*`)

// report joins problems into one error, in the order of the file.
func report(problems []yamlfile.Problem) error {
	slices.SortStableFunc(problems, func(a, b yamlfile.Problem) int {
		return cmp.Or(cmp.Compare(b.At.Name, a.At.Name), cmp.Compare(a.At.Line, b.At.Line))
	})
	errs := make([]error, len(problems))
	for i, p := range problems {
		errs[i] = p
	}
	if len(errs) > 1 {
		return fmt.Errorf("%d problems with the settings:\n%w", len(errs), errors.Join(errs...))
	}
	return errors.Join(errs...)
}

// Locate lists the mistakes that are joined in err. Each that begins with a
// setting's key gets the file and line, variable or flag that gave the setting.
func (c Config) Locate(err error) error { return report(c.origins.locate(err)) }

// origins maps each key that was given, and each section around it, to its place.
type origins map[string]yamlfile.Origin

func (o origins) locate(err error) []yamlfile.Problem {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !strings.Contains(err.Error(), "\n") {
		return []yamlfile.Problem{{At: o.nearest(leadingKey.FindString(err.Error())), Err: err}}
	}
	var problems []yamlfile.Problem
	for _, each := range joined.Unwrap() {
		problems = append(problems, o.locate(each)...)
	}
	return problems
}

// nearest is the place of key or, where that was not given, of the section that lacks it.
func (o origins) nearest(key string) yamlfile.Origin {
	for ; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		if at, ok := o[key]; ok {
			return at
		}
	}
	return yamlfile.Origin{}
}
