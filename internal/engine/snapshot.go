package engine

import (
	"encoding/gob"
	"fmt"
	"io"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// snapshotVersion changes when an older release could misread a snapshot.
// Adding a field does not change it.
const snapshotVersion = 1

// Snapshot writes the engine's state: a gob stream of the version, the
// progress, the number of operators, and for each one itself, the number of its
// objects, and those objects.
func (e *Engine) Snapshot(w io.Writer) error {
	encoder := gob.NewEncoder(w)
	var err error
	write := func(values ...any) {
		for _, value := range values {
			if err == nil {
				err = encoder.Encode(value)
			}
		}
	}
	write(snapshotVersion, &e.progress, len(e.operators))
	for _, op := range e.operators {
		write(op, len(op.objects))
		for _, o := range op.objects {
			write(o)
		}
	}
	if err != nil {
		return fmt.Errorf("writing the detector state: %w", err)
	}
	return nil
}

// Restore reads a snapshot into a new engine. After an error the engine must be discarded.
func (e *Engine) Restore(r io.Reader) error {
	decoder := gob.NewDecoder(r)
	var err error
	read := func(values ...any) bool {
		for _, value := range values {
			if err == nil {
				err = decoder.Decode(value)
			}
		}
		return err == nil
	}
	var version, operators int
	if read(&version) && version > snapshotVersion {
		return model.NewerFormat("the detector state", version, snapshotVersion)
	}
	for read(&e.progress, &operators); operators > 0 && err == nil; operators-- {
		op, objects := &operator{}, 0
		read(op, &objects)
		op.init()
		e.operators[op.Name] = op
		for ; objects > 0 && err == nil; objects-- {
			if o := new(history.Object); read(o) {
				e.adopt(op, o)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("reading the detector state: %w", err)
	}
	for _, sum := range e.Batches {
		e.seen[sum] = struct{}{}
	}
	return nil
}

// adopt takes in a restored object.
func (e *Engine) adopt(op *operator, o *history.Object) {
	op.add(o)
	e.stats.Objects++
	if o.Firing() > 0 {
		e.open[o] = op
	}
	if o.Dirty {
		e.dirty = append(e.dirty, subject{op, o})
	}
}
