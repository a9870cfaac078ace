// Package detectors holds the built-in detectors, one in each file. They are
// written against internal/detect; docs/architecture.md says how to add one.
package detectors

import (
	"sync"

	"github.com/loopwatch/loopwatch/internal/detect"
)

// Builtin returns the detectors, for loopwatch's own use.
func Builtin() detect.Registry { return builtin() }

// builtin is made once and never changes.
var builtin = sync.OnceValue(func() detect.Registry {
	return detect.NewRegistry(
		reconcileLoop{},
		conflictStorm{},
		createDelete{},
		stuckError{},
		operatorRestarts{},
		valueFlap{},
		reconcileStorm{},
		needlessWrites{},
		custom{},

		// Those of the audit log. A fight comes before a loop, which asks whether there is one.
		writeFight{},
		writeLoop{},
		writeStorm{},
		writeChurn{},
		writeConflicts{},
		writeRefusals{},
		writeNeedless{},
	)
})
