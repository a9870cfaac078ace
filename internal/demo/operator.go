// Package demo simulates the log of a controller-runtime operator that manages
// healthy and sick objects, and delivers it over Forward or to a file.
package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// Past is how long before its present the simulated log begins.
	Past = 10 * time.Minute

	// flushInterval is how often live lines are delivered, as by a shipper.
	flushInterval = time.Second

	operatorNamespace = "databases"
	operatorName      = "database-operator"
)

// Source identifies the simulated operator's container.
func Source() model.Source {
	return model.Source{
		Namespace:   operatorNamespace,
		Pod:         operatorName + "-6d8f7c5b94-q7xkz",
		Container:   "manager",
		ContainerID: strings.Repeat("5eedc0de", 8),
	}
}

// Operator is the simulated operator. The same seed and present give the same log.
type Operator struct {
	objects []*object
	// pending holds lines that are written but not yet due.
	pending []model.Record
}

// object is one Database that the operator reconciles.
type object struct {
	namespace, name string
	reconcile       behaviour
	random          *rand.Rand
	due             time.Time
}

// New returns an operator that started Past before present, and has every Story.
func New(seed uint64, present time.Time) *Operator { return newOperator(seed, present, faults()) }

func newOperator(seed uint64, present time.Time, faults []fault) *Operator {
	operator := &Operator{pending: startUp(present.Add(-Past)), objects: newObjects(present, faults)}
	for i, o := range operator.objects {
		// A generator for each object keeps the log the same however it is cut into calls of Until.
		o.random = rand.New(rand.NewPCG(seed, uint64(i)))
	}
	return operator
}

// Until returns, in order, the lines before end that no earlier call returned.
func (op *Operator) Until(end time.Time) []model.Record {
	for _, o := range op.objects {
		for o.due.Before(end) {
			p := newPass(o)
			wait := o.reconcile(p)
			op.pending = append(op.pending, p.lines...)
			o.due = p.now.Add(wait)
		}
	}
	slices.SortFunc(op.pending, func(a, b model.Record) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return strings.Compare(a.Line, b.Line)
	})
	count := countBefore(op.pending, end)
	lines := op.pending[:count:count]
	op.pending = slices.Clone(op.pending[count:])
	return lines
}

// countBefore counts the records, which are in order, that come before end.
func countBefore(records []model.Record, end time.Time) int {
	count, _ := slices.BinarySearchFunc(records, end, func(r model.Record, end time.Time) int { return r.Time.Compare(end) })
	return count
}

// Run delivers the log so far, and then each second's lines, until ctx ends.
func (op *Operator) Run(ctx context.Context, deliver func([]model.Record) error) error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		if err := deliver(op.Until(time.Now())); err != nil && ctx.Err() == nil {
			return fmt.Errorf("delivering the simulated log: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
