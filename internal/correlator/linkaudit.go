package correlator

import (
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// writersOf names the writers in a fight. The fights of the same two are one
// symptom, whatever their objects, and a fight with someone else is another.
func writersOf(a *model.Alert) string {
	var names []string
	for _, actor := range a.Actors {
		names = append(names, actor.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// refusalIn returns the start of the API server's refusal that an error quotes, or "".
// It is the same in the audit log and in the error that the operator logs.
func refusalIn(err string) string {
	const enough = 100
	for _, mark := range [...]string{" is invalid: ", " is forbidden: "} {
		if before, after, found := strings.Cut(strings.ReplaceAll(err, `\`, ""), mark); found {
			return before[strings.LastIndexByte(before, ' ')+1:] + mark + strings.TrimSpace(after[:min(len(after), enough)])
		}
	}
	return ""
}

// linkNameless links the audit log's alerts that name only a kind to the other
// alerts of the same actor that they account for: a storm to the loops on its
// objects, and refused creates to the error that their operator logs.
func linkNameless(nodes []*node) {
	for _, n := range nodes {
		if !fromAuditLog(n.Alert) || n.Object.Name != "" {
			continue
		}
		for _, other := range nodes {
			if n.Cluster == other.Cluster && n.concurrent(other) && n.accountsFor(other) && n.sharesActor(other) {
				n.link(other)
			}
		}
	}
}

// accountsFor reports whether the node's alert, which names only a kind, explains another of the same actor.
func (n *node) accountsFor(other *node) bool {
	if n.Evidence.ErrorKey == "" {
		kindKnown := other.Object.Kind != "" || other.Object.Resource != ""
		return other.Evidence.ErrorKey == "" && kindKnown && n.Object.MayShareKind(other.Object)
	}
	// The log does not say which of an operator's errors is the refused create, but the two begin together.
	together := n.StartedAt.Sub(other.StartedAt).Abs() <= time.Minute
	ours, theirs := n.Object.Namespace, other.Object.Namespace
	namespacesAgree := ours == theirs || ours == "" || theirs == ""
	return together && namespacesAgree && n.Detector == other.Detector && !fromAuditLog(other.Alert)
}
