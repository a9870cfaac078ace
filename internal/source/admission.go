package source

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Why a workload counts as an operator. The API gives these as admitted_by.
const (
	ByConfiguration = "configuration"
	ByName          = "name"
	ByVocabulary    = "vocabulary"
	ByEvents        = "events"
	ByAudit         = "audit"
	// ByInput is for a log that the user has named.
	ByInput = "input"
)

// Admission tells operators from the other workloads of a cluster.
type Admission struct {
	Rules *ruleset.Admission
	// Include and Exclude are patterns of workloads that are, and are not, operators whatever they log.
	Include, Exclude []string
}

// Excludes reports whether the settings rule a workload out.
func (a Admission) Excludes(operator string) bool { return matchesAny(a.Exclude, operator) }

// IsOwn reports whether lines are loopwatch's own, whatever the settings admit. They quote the
// operators' lines, so judging them would raise every alert again, and then that one's too.
func IsOwn(from model.Source) bool {
	const name = "loopwatch"
	workload := cmp.Or(from.Workload, model.WorkloadOf(from.Pod))
	image, _, _ := strings.Cut(path.Base(from.Image), ":")
	return from.Container == name || image == name || workload == name || strings.HasSuffix(workload, "-"+name)
}

// IsServer reports whether a container is one that the rules know to be no operator, and that the settings do not include.
func (a Admission) IsServer(from model.Source) bool {
	return slices.Contains(a.Rules.Servers, from.Container) && !matchesAny(a.Include, from.Operator())
}

// ByName says why a workload counts as an operator whatever it logs, or returns "".
func (a Admission) ByName(operator string) string {
	if matchesAny(a.Include, operator) {
		return ByConfiguration
	}
	workload := "-" + operator[strings.LastIndexByte(operator, '/')+1:] + "-"
	if slices.ContainsFunc(a.Rules.Names, func(word string) bool { return strings.Contains(workload, "-"+word+"-") }) {
		return ByName
	}
	return ""
}

// ByRecords says how records show their workload to be an operator, with the
// index of the first that does. It returns "" and their number if none does.
func (a Admission) ByRecords(records []model.Record) (by string, first int) {
	if len(records) > 0 && layout.MayBeEvent(records[0].Line) {
		// Route has put the Events of one reporter in a batch of their own. The kubelet's are about any pod.
		if event, ok := layout.ParseEvent(records[0].Line); ok {
			if event.FromNode() {
				return "", len(records)
			}
			return ByEvents, 0
		}
	}
	phrases := newPhraseFinder(a.Rules.Phrases)
	for i := range records {
		if phrases.isIn(records[i].Line) {
			return ByVocabulary, i
		}
	}
	return "", len(records)
}

// Trusted says why the source of an observation in a log that the user has named counts as an
// operator. Only the kubelet's Events, which are about any pod, must show it.
func (a Admission) Trusted(operator string, first *model.Observation) string {
	switch {
	case first.Witness != model.WitnessEvent:
		return ByInput
	case first.Background:
		return a.ByName(operator)
	}
	return ByEvents
}

func matchesAny(patterns []string, operator string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return pattern != "" && ruleset.MatchOperator(pattern, operator) })
}
