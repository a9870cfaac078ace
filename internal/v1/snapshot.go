package v1

import (
	"encoding/gob"
	"fmt"
	"io"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Snapshot is an engine's state in stored format 1.
type Snapshot struct {
	Progress
	Operators []*Operator
}

// Progress is the engine's state apart from its operators.
type Progress struct {
	Uptime, SweptAt, Now int64
	Seen, Judged         int64
	Batch                uint32
	Batches              []uint64
	Resolved             []Ended
	Listed               int
}

// Ended is a resolved alert, and the engine's uptime when it was resolved.
type Ended struct {
	Alert model.Alert
	At    int64
}

// Operator is the state of one operator.
type Operator struct {
	Name, Cluster, AdmittedBy string
	Clock, Previous, Silence  int64
	Spoke                     bool
	Seen                      int64
	Coverage                  Coverage
	Streams                   map[string]*Container
	// Objects follow the operator in the gob stream.
	Objects []*Object
}

// Coverage counts how well an operator's lines were understood.
type Coverage struct {
	Lines, Tied, Timed        int64
	ByID, ByMarker, ByMessage int64
	Layouts                   []LayoutCount
	First                     int64
}

// LayoutCount counts the lines of one layout.
type LayoutCount struct {
	Name  string
	Lines int64
}

// Container is the state of one container's log.
type Container struct {
	Stream Stream
	Joiner Joiner
	Seen   int64
}

// Stream is what a container's earlier lines tell about the next. Its times are Unix nanoseconds.
type Stream struct {
	Last, Dated, Zone          int64
	Owner                      model.Object
	OwnerController, OwnerPass string
	OwnerAt                    int64
	OwnerFirm                  bool
}

// Joiner holds the lines of a record that is not finished.
type Joiner struct {
	Held        []HeldLine
	Size, Depth int
	InList      bool
}

// HeldLine is one of those lines.
type HeldLine struct {
	Time int64
	Text string
}

// ReadSnapshot reads a gob stream of the version, the progress, the number of
// operators, and for each one itself, the number of its objects, and those objects.
func ReadSnapshot(r io.Reader) (*Snapshot, error) {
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
	var s Snapshot
	var version, operators int
	if read(&version) && version != 1 {
		return nil, fmt.Errorf("it has the unknown version %d", version)
	}
	for read(&s.Progress, &operators); operators > 0 && err == nil; operators-- {
		op, objects := &Operator{}, 0
		for read(op, &objects); objects > 0 && err == nil; objects-- {
			o := &Object{}
			read(o)
			op.Objects = append(op.Objects, o)
		}
		s.Operators = append(s.Operators, op)
	}
	return &s, err
}
