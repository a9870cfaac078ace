package detectors

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// This file is the part of reconcile-loop that guesses the object of a loop whose lines
// are tied to none. It takes the name that occurs in more of the messages than any other.

// keepNames keeps the names in a line, as its counter's example. Lines with other names have counters of their own.
func keepNames(in *detect.Input, c *detect.Counter) {
	var paths []string
	for _, name := range in.Names {
		paths = append(paths, name.Path())
	}
	if len(paths) > 0 {
		c.Example = &detect.Example{Text: in.Clean(strings.Join(paths, " "), detect.MaxText), At: in.At}
	}
}

// namesIn returns the names that keepNames has kept, as namespace/name or name.
func namesIn(c *detect.Counter) []string {
	if c.Example == nil {
		return nil
	}
	return strings.Fields(c.Example.Text)
}

// recurringName returns the name that more of a finding's lines hold than any other, or nothing.
func recurringName(f *detect.Finding) (subject model.Object) {
	lines := map[string]int{}
	var best, runnerUp int
	for _, p := range f.Parts {
		for _, path := range namesIn(p.Counter) {
			lines[path]++
		}
	}
	for path, count := range lines {
		if count > best {
			best, runnerUp = count, best
			subject = model.Object{Name: path}
			if namespace, name, _ := strings.Cut(path, "/"); name != "" {
				subject = model.Object{Namespace: namespace, Name: name}
			}
		} else {
			runnerUp = max(runnerUp, count)
		}
	}
	if best == runnerUp {
		return model.Object{}
	}
	return subject
}
