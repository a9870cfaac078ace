package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxFields is how many fields a finding names.
const maxFields = 8

// Report is what a watch saw. All its text is masked and printable.
type Report struct {
	// Subject is the object that was watched, or only a namespace, or nothing for the cluster.
	Subject model.Object
	// Owned counts the objects that the subject owned when the watch began.
	Owned    int
	Duration time.Duration
	// Findings are the objects that kept changing and are not another's effect. The one that caused most changes is first.
	Findings []Finding
	// Others changed too, but are neither a fault nor the effect of one. The busiest is first.
	Others []Other
	// BlindSpots say, in a sentence each, what the watch could not see.
	BlindSpots []string
}

// Finding is an object that kept changing.
type Finding struct {
	// Object has the stem for its name where objects were replaced under ever new names.
	Object model.Object `json:"object"`
	// Changes counts its creations, updates and deletions.
	Changes int             `json:"changes"`
	Pattern objdiff.Pattern `json:"pattern"`
	Summary string          `json:"summary"`
	// Fields has the likeliest cause first. It is empty for the patterns of a whole object.
	Fields  []model.FieldChange `json:"fields"`
	Effects []Effect            `json:"effects,omitempty"`
	// NextStep is the cure, in words.
	NextStep string `json:"next_step"`

	// details go with Fields, and moreFields counts the fields that were left out.
	details    []fieldDetail
	moreFields int
	// stem says that the object's name is only the start of its names.
	stem bool
}

type fieldDetail struct {
	changes int
	values  []objdiff.Sample
}

// Effect is the objects of one kind that changed because of a finding.
type Effect struct {
	Kind    string `json:"kind"`
	Objects int    `json:"objects"`
	Changes int    `json:"changes"`
}

// Other is an object that changed, with no loop seen.
type Other struct {
	Object  model.Object
	Changes int
	// Note says what changed and why that is no fault, as far as either is known.
	Note string
}

func (w *Watch) report(a analysis) *Report {
	report := &Report{Subject: w.subject(), Duration: a.length()}
	if w.tracker.hasTarget() {
		report.Owned = w.tracker.owned()
	}
	redactor := w.options.Redactor
	for _, s := range a.causes {
		report.Findings = append(report.Findings, newFinding(s, a.window, redactor))
	}
	for _, s := range a.others {
		report.Others = append(report.Others, Other{Object: s.object(), Changes: s.changes(), Note: note(s, redactor)})
	}
	return report
}

// note says what happened to a subject that is no cause.
func note(s *subject, redactor objdiff.Redactor) string {
	var parts []string
	if s.creates > 0 {
		parts = append(parts, "created")
	}
	if s.deletes > 0 {
		parts = append(parts, "deleted")
	}
	if len(parts) == 0 && s.body != nil {
		if changed := s.body.history.Repeating(1); len(changed) > 0 {
			parts = append(parts, redactor.Path(changed[0].Path))
		}
	}
	if s.excuse != "" {
		parts = append(parts, s.excuse)
	}
	return strings.Join(parts, ", ")
}

func newFinding(s *subject, watched window, redactor objdiff.Redactor) Finding {
	f := Finding{Object: s.object(), Changes: s.changes(), Pattern: s.pattern, Fields: []model.FieldChange{}, Effects: effectsByKind(s.effects)}
	for _, field := range s.fields[:min(len(s.fields), maxFields)] {
		f.Fields = append(f.Fields, redactor.FieldChange(s.resource.Plural, field.Series))
		// The stream of bodies can end a change ahead of the one that counts them.
		f.details = append(f.details, fieldDetail{min(field.Changes, s.updates), redactor.Values(s.resource.Plural, field.Series)})
	}
	f.moreFields, f.stem = len(s.fields)-len(f.Fields), s.lifetimes != nil
	f.Summary, f.NextStep = explain(s, redactor)
	if s.stopped(watched) {
		f.Summary += fmt.Sprintf(" It stopped %s before the watch ended.", text.Duration(watched.end.Sub(s.last)))
	}
	// Backticks mark a command, and names from the cluster must not pass for one.
	f.Summary = kubectl.Prose(text.Printable(f.Summary))
	return f
}

func effectsByKind(subjects []*subject) []Effect {
	var effects []Effect
	for _, s := range subjects {
		at := slices.IndexFunc(effects, func(e Effect) bool { return e.Kind == s.resource.Kind })
		if at < 0 {
			at, effects = len(effects), append(effects, Effect{Kind: s.resource.Kind})
		}
		effects[at].Objects += max(1, len(s.lifetimes))
		effects[at].Changes += s.changes()
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return cmp.Compare(b.Changes, a.Changes) })
	return effects
}
