// Package detectors holds the built-in detectors. They are written against
// internal/detect; docs/architecture.md says how to add one.
//
// Each has a file with its name, and a large one has further files whose names
// start with that. The files that start with audit_ read the API server's audit
// log, and the others read operators' logs and Events. Times and durations that
// are plain integers are in milliseconds.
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

		// The detectors of the audit log. writeFight must come before writeLoop,
		// which stays quiet about the writes that a known fight accounts for.
		writeFight{},
		writeLoop{},
		auditReconcileStorm{},
		auditCreateDelete{},
		auditConflictStorm{},
		auditStuckError{},
		auditNeedlessWrites{},
	)
})
