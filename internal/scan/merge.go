package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// maxMerged bounds the files that are open at once. More are read an operator at a time.
const maxMerged = 32

// consumer takes the observations of one chunk of an input. They are valid during the call.
type consumer func([]model.Observation, source.Delivery) error

// read passes the inputs' observations to consume, in order of time within each group of inputs.
func (p *pipeline) read(ctx context.Context, inputs []inputLog, consume consumer) error {
	for _, group := range groupInputs(inputs) {
		cursors := make([]*cursor, len(group))
		for i, input := range group {
			cursors[i] = p.open(ctx, input)
		}
		if err := merge(ctx, cursors, consume); err != nil {
			return err
		}
	}
	return nil
}

// groupInputs divides the inputs into sets that are open at once. Each has one operator's, unless all fit in one.
func groupInputs(inputs []inputLog) (all [][]inputLog) {
	if len(inputs) <= maxMerged {
		return [][]inputLog{inputs}
	}
	index := map[string]int{}
	for _, input := range inputs {
		operator := input.Source.Operator()
		at, ok := index[operator]
		if !ok || len(all[at]) == maxMerged {
			at = len(all)
			index[operator] = at
			all = append(all, nil)
		}
		all[at] = append(all[at], input)
	}
	return all
}

// merge takes chunk after chunk from the cursor that is furthest behind.
func merge(ctx context.Context, cursors []*cursor, consume consumer) error {
	var open []*cursor
	for due := cursors; ; {
		for _, c := range due {
			more, err := c.advance(ctx)
			if err != nil {
				return err
			}
			if more {
				open = append(open, c)
			}
		}
		if len(open) == 0 {
			return nil
		}
		first := slices.MinFunc(open, func(a, b *cursor) int { return cmp.Compare(a.start(), b.start()) })
		if err := consume(first.observations, first.delivery); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(c *cursor) bool { return c == first })
		due = []*cursor{first}
	}
}
