package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/text"
)

// leadingKey matches the key with which a setting's error begins.
var leadingKey = regexp.MustCompile(`^[a-z_]+(?:\.[\w-]+|\[\d+\])*`)

// origin is where a value was given: a file with a position, a variable or a flag.
type origin struct {
	name         string
	line, column int
}

func (o origin) String() string {
	switch {
	case o.line == 0:
		return o.name
	case o.column == 0:
		return fmt.Sprintf("%s:%d", o.name, o.line)
	}
	return fmt.Sprintf("%s:%d:%d", o.name, o.line, o.column)
}

// problem is one mistake.
type problem struct {
	at  origin
	err error
}

func (p problem) Error() string {
	if p.at.name == "" {
		return text.Printable(p.err.Error())
	}
	return text.Printable(p.at.String() + ": " + p.err.Error())
}

func (p problem) Unwrap() error { return p.err }

// report joins problems into one error, in the order of the file.
func report(problems []problem) error {
	slices.SortStableFunc(problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(b.at.name, a.at.name), cmp.Compare(a.at.line, b.at.line))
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
type origins map[string]origin

func (o origins) locate(err error) []problem {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !strings.Contains(err.Error(), "\n") {
		return []problem{{o.nearest(leadingKey.FindString(err.Error())), err}}
	}
	var problems []problem
	for _, each := range joined.Unwrap() {
		problems = append(problems, o.locate(each)...)
	}
	return problems
}

// nearest is the place of key or, where that was not given, of the section that lacks it.
func (o origins) nearest(key string) origin {
	for ; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		if at, ok := o[key]; ok {
			return at
		}
	}
	return origin{}
}
