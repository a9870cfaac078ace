package correlator

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// describeDetector is all that this package knows about detectors. The title is
// empty for a user's own rules, which go by their names. The lower the priority,
// the more an alert says about a cause.
func describeDetector(name string) (title string, priority int) {
	if name == ruleset.LogsStopped {
		// It ranks below operator-restarts, since a crash explains why a log has stopped.
		return "logs stopped", 0
	}
	spec := detect.SpecOf(detectors.Builtin(), name)
	return spec.Title, -spec.Priority
}

func titleOf(a *model.Alert) string {
	title, _ := describeDetector(a.Detector)
	return cmp.Or(title, a.Rule)
}

// byRule puts first the rules whose alerts say most about a cause, and side effects last.
func byRule(a, b *model.Alert) int {
	if a.SideEffect != b.SideEffect {
		return trueLast(a.SideEffect, b.SideEffect)
	}
	if a.Detector == b.Detector {
		return cmp.Compare(a.Rule, b.Rule)
	}
	_, first := describeDetector(a.Detector)
	_, second := describeDetector(b.Detector)
	return cmp.Or(cmp.Compare(first, second), cmp.Compare(a.Rule, b.Rule))
}

// byPriority orders alerts so that the first can stand for all: it is their lead.
// Within a rule, those raised on Events come last, since a log names the workload and says more.
func byPriority(a, b *model.Alert) int {
	if order := byRule(a, b); order != 0 {
		return order
	}
	return cmp.Or(trueLast(isIndirect(a), isIndirect(b)), trueLast(a.Evidence.Abridged, b.Evidence.Abridged), byFiring(a, b))
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// isIndirect reports whether an alert is likely to show only an effect: it was raised
// on Events, or it is a loop on a status, which may just reflect a loop in what the object owns.
func isIndirect(a *model.Alert) bool {
	return FromEvents(a) || fromAuditLog(a) && a.Evidence.Field == "status"
}

func byFiring(a, b *model.Alert) int {
	if order := a.FiredAt.Compare(b.FiredAt); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}
