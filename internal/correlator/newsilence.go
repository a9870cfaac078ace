package correlator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	maxSilenceDuration = 366 * 24 * time.Hour
	maxAuthorBytes     = 100
	maxCommentBytes    = 1000
	// maxSilencedObjects bounds the objects that a silence on an incident remembers.
	maxSilencedObjects = 50
)

// NewSilence checks a request, and returns the silence that it asks for. Incident
// holds the alerts of the incident that the request names, if it names one.
// Its errors wrap model.ErrInvalid.
func NewSilence(id string, request model.SilenceRequest, incident []model.Alert, ruleNames []string, now time.Time) (model.Silence, error) {
	clean := func(s string) string { return strings.TrimSpace(text.Printable(s)) }
	m := request.Match
	s := model.Silence{
		ID: id, Status: model.SilenceActive, CreatedAt: now.UTC().Truncate(time.Millisecond),
		Author: cmp.Or(clean(request.Author), "anonymous"), Comment: clean(request.Comment),
		Match: model.SilenceMatch{
			Cluster: clean(m.Cluster), Operator: clean(m.Operator), Rule: clean(m.Rule),
			Kind: clean(m.Kind), Namespace: clean(m.Namespace), Name: clean(m.Name), Incident: clean(m.Incident),
		},
	}
	mistakes := validateMatch(s.Match, ruleNames)
	duration, err := text.ParseDuration(clean(request.Duration))
	switch {
	case clean(request.Duration) == "":
		mistakes = append(mistakes, `duration: it is missing; write it as in "4h" or "7d"`)
	case err != nil:
		mistakes = append(mistakes, "duration: "+text.Cut(err.Error(), maxNameBytes))
	case duration < time.Second || duration > maxSilenceDuration:
		mistakes = append(mistakes, "duration: use 1s to 366d; to ignore something for good, write a rule")
	}
	if len(s.Author) > maxAuthorBytes {
		mistakes = append(mistakes, fmt.Sprintf("author: it is longer than %d bytes", maxAuthorBytes))
	}
	if len(s.Comment) > maxCommentBytes {
		mistakes = append(mistakes, fmt.Sprintf("comment: it is longer than %d bytes", maxCommentBytes))
	}
	if s.Match.Incident != "" && len(incident) == 0 {
		mistakes = append(mistakes, "match.incident: no incident or alert has this id")
	}
	if len(mistakes) > 0 {
		return model.Silence{}, model.Refuse(model.ErrInvalid, "%s", strings.Join(mistakes, ". "))
	}
	s.ExpiresAt = s.CreatedAt.Add(duration)
	if s.Match.Incident != "" {
		rememberIncident(&s, incident)
	}
	return s, nil
}

// validateMatch also refuses patterns that can match nothing: their author would be paged all the same.
func validateMatch(m model.SilenceMatch, ruleNames []string) (mistakes []string) {
	if m == (model.SilenceMatch{}) {
		return []string{"match: it is empty; give at least one of incident, cluster, operator, rule, kind, namespace and name"}
	}
	for _, pair := range m.Pairs() {
		key, value := pair[0], pair[1]
		switch doubt := pattern.Doubt(key, value); {
		case len(value) > maxNameBytes:
			mistakes = append(mistakes, fmt.Sprintf("match.%s: it is longer than %d bytes", key, maxNameBytes))
		case doubt != "" && key != "incident":
			mistakes = append(mistakes, "match."+key+": "+doubt)
		case key == "name" && strings.Contains(value, "/"):
			mistakes = append(mistakes, fmt.Sprintf("match.name: %q holds a slash; give the namespace and the name apart", value))
		case key == "rule" && !matchesPattern(value, ruleNames...) && !matchesPattern(value, ruleset.Custom):
			mistakes = append(mistakes, fmt.Sprintf("match.rule: %q matches no rule; %s", value, text.Suggest(value, ruleNames)))
		}
	}
	return mistakes
}

func rememberIncident(s *model.Silence, alerts []model.Alert) {
	sorted := slices.SortedFunc(slices.Values(pointers(alerts)), byPriority)
	s.Match.Incident, s.Title = alerts[0].Incident, summarize(sorted, Scope{}).Title
	for _, object := range splitByObject(sorted) {
		if len(s.Objects) == maxSilencedObjects {
			s.ObjectsLeftOut++
			continue
		}
		lead := object.alerts[0]
		o := model.SilencedObject{Cluster: lead.Cluster, Operator: lead.Operator, Object: object.object}
		o.Object.Name = lead.Object.Name
		s.Objects = append(s.Objects, o)
	}
}
