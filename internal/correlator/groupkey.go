package correlator

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// symptomOf is equal for objects that fail alike. One error is one symptom
// whatever it strikes; a loop is the same only among objects of one kind.
func symptomOf(a *model.Alert) string {
	if a.Evidence.ErrorKey != "" {
		return a.Rule + " " + a.Evidence.ErrorKey
	}
	if a.Detector == ruleset.WriteFight {
		return a.Rule + " " + writersOf(a)
	}
	return a.Rule + " " + strings.ToLower(cmp.Or(a.Object.Kind, a.Object.Resource, a.Controller)) + " " + a.Evidence.Field
}

// rootCause is equal for errors that different operators wrap in their own words:
// those that cannot reach one address, those that quote one refusal, and the logged causes of restarts that
// differ only in numbers. Logs that stop have one too. It is a hash, or empty for any other alert.
func rootCause(a *model.Alert) string {
	if isLogsStopped(a) {
		return digest(a.Detector, strconv.FormatBool(ForWholeCluster(a)))
	}
	if _, rest, found := strings.Cut(a.Evidence.Error, "dial tcp"); found {
		target, _, _ := strings.Cut(strings.TrimLeft(rest, ": "), ": ")
		return digest("unreachable", target)
	}
	if refusal := refusalIn(a.Evidence.Error); refusal != "" && a.Evidence.ErrorKey != "" {
		return digest("refused", refusal)
	}
	if a.Evidence.Error != "" && a.Evidence.ErrorKey == "" && a.Object.Name == "" {
		return digest(strings.FieldsFunc(a.Evidence.Error, unicode.IsDigit)...)
	}
	return ""
}

// groupKey is shared by the faults that belong in one incident.
type groupKey struct {
	class class
	// scope is an operator, with or without its cluster, or empty for any.
	scope   string
	symptom string
}

// operatorSymptom is a symptom as one operator shows it.
type operatorSymptom struct{ cluster, operator, symptom string }

func (n *node) operatorSymptom() operatorSymptom {
	return operatorSymptom{n.Cluster, n.operator, symptomOf(n.Alert)}
}

// keys are those of the same operator, and of the same workload in any cluster.
func (s operatorSymptom) keys(c class) []groupKey {
	return []groupKey{{c, s.operator, s.symptom}, {c, model.TrimCluster(s.cluster, s.operator), s.symptom}}
}

// keys returns the group keys of a fault that the node leads, the most specific first.
func (n *node) keys() []groupKey {
	var keys []groupKey
	// Logs share an incident only if they stop together, so that a cluster that went dark last week hides no other.
	if !isLogsStopped(n.Alert) {
		keys = n.operatorSymptom().keys(n.class)
	}
	if n.Evidence.ErrorKey != "" {
		keys = append(keys, groupKey{class: n.class, symptom: symptomOf(n.Alert)})
	}
	if n.cause != "" {
		keys = append(keys, groupKey{class: n.class, symptom: n.Rule + " " + n.cause})
	}
	return keys
}

// ruleKey is shared by the incidents that count towards one maxIncidentsPerRule.
func (n *node) ruleKey() groupKey {
	return groupKey{n.class, model.TrimCluster(n.Cluster, n.operator), n.Rule}
}
