package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These limits keep a report to about a screenful.
const (
	maxDetailed     = 4
	maxBrief        = 10
	maxOthers       = 5
	maxDetailFields = 3
)

// Text returns the report for a person to read. The program is loopwatch's name in the commands that it offers.
func (r *Report) Text(style terminal.Style, program string) string {
	var out strings.Builder
	p := &printer{terminal.Printer{Out: &out, Style: style}}
	watched := scope(r.Subject)
	if r.Owned == 1 {
		watched += " and the object that it owns"
	} else if r.Owned > 1 {
		watched += fmt.Sprintf(" and the %s that it owns", count(r.Owned, "objects"))
	}
	outcome := "Nothing changed."
	if len(r.Findings) > 0 {
		outcome = count(len(r.Findings), "objects") + " kept changing."
	} else if len(r.Others) > 0 {
		outcome = "No loop was seen."
	}
	p.Prose(0, fmt.Sprintf("Watched %s for %s. %s", watched, text.Duration(r.Duration.Round(100*time.Millisecond)), outcome))

	groups := groupAlike(r.Findings)
	for _, group := range groups[:min(len(groups), maxDetailed)] {
		p.finding(group, r.Duration)
	}
	if len(groups) > maxDetailed {
		p.brief(groups[maxDetailed:])
	}
	p.others(r.Others, len(r.Findings) > 0)
	if len(r.BlindSpots) > 0 {
		p.Heading("Not seen")
		for _, spot := range r.BlindSpots {
			p.Prose(4, spot)
		}
	}
	if len(r.Findings) == 0 {
		p.Heading("What a watch cannot see")
		p.Prose(4, "Writes that change nothing, and writes that are refused: the API server's audit log has both. "+
			"Reconciles that write nothing: the operator's log has those. `"+program+" scan` reads either.")
		p.Prose(4, fmt.Sprintf("Rounds slower than one in %s: watch for longer, with --for.", text.Duration((r.Duration/minChanges).Round(100*time.Millisecond))))
	}
	return out.String()
}

// groupAlike gathers the findings that have one kind, pattern and field, as a controller's objects do that all have its bug.
func groupAlike(findings []Finding) [][]Finding {
	type groupKey struct {
		group, kind, path string
		pattern           objdiff.Pattern
	}
	var groups [][]Finding
	index := map[groupKey]int{}
	for _, f := range findings {
		key := groupKey{group: f.Object.Group, kind: f.Object.Kind, pattern: f.Pattern}
		if len(f.Fields) > 0 {
			key.path = f.Fields[0].Path + " " + strings.Join(f.Fields[0].Managers, " ")
		}
		at, ok := index[key]
		if !ok {
			at = len(groups)
			index[key] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], f)
	}
	return groups
}

// printer writes the parts of a report.
type printer struct{ terminal.Printer }

// finding prints the first of a group in full, and names the others.
func (p *printer) finding(group []Finding, watched time.Duration) {
	f := group[0]
	p.Line("\n%s %s  %s", p.Paint(terminal.Yellow, "●"), p.Paint(terminal.Bold, f.name()),
		p.Paint(terminal.Faint, fmt.Sprintf("%s, one every %s", count(f.Changes, "changes"), text.Duration(watched/time.Duration(f.Changes)))))
	p.Prose(4, f.Summary)
	shown := min(len(f.Fields), maxDetailFields)
	for i, field := range f.Fields[:shown] {
		detail := f.details[i]
		p.Row("Field", field.Path+"  "+p.Paint(terminal.Faint, count(detail.changes, "changes")))
		p.Row("", p.values(detail, field.Managers)...)
	}
	if more := len(f.Fields) - shown + f.moreFields; more > 0 {
		p.Row("", "and "+count(more, "more fields"))
	}
	var effects []string
	for _, e := range f.Effects {
		effects = append(effects, fmt.Sprintf("%s (%s)", countKind(e.Objects, e.Kind), count(e.Changes, "changes")))
	}
	p.ProseRow("Effects", list(effects))
	p.ProseRow("Likewise", list(names(group[1:])))
	p.ProseRow("Next", f.NextStep)
}

// values returns a line for each value of a field, with those who set it.
func (p *printer) values(detail fieldDetail, managers []string) []string {
	if len(detail.values) == 0 {
		return []string{"  " + p.Paint(terminal.Faint, "(values not shown)"+by(managers))}
	}
	width := 0
	for _, value := range detail.values {
		width = max(width, len([]rune(value.Text)))
	}
	var lines []string
	for _, value := range detail.values {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  %-*s %s", width, value.Text, p.Paint(terminal.Faint, by(value.Managers))), " "))
	}
	// The values of a list without keys all read alike.
	return slices.Compact(lines)
}

func (p *printer) brief(groups [][]Finding) {
	p.Heading("These kept changing too")
	left := 0
	for i, group := range groups {
		if i >= maxBrief {
			left += len(group)
			continue
		}
		name := group[0].name()
		if len(group) > 1 {
			name += fmt.Sprintf(" and %s like it", text.Number(int64(len(group)-1)))
		}
		p.Line("  %s %s  %s", p.Paint(terminal.Yellow, "●"), name, p.Paint(terminal.Faint, count(group[0].Changes, "changes")))
		p.Prose(4, group[0].Summary)
	}
	if left > 0 {
		p.Line("  and %s more", text.Number(int64(left)))
	}
	p.Prose(2, "Ask about one of them for its values and its cure, or add --output json.")
}

// others lists the busiest of the objects that are not at fault. Beside findings, a count is enough.
func (p *printer) others(others []Other, onlyCount bool) {
	switch {
	case len(others) == 0:
	case onlyCount:
		p.Line("\n%s changed, with no loop seen.", count(len(others), "other objects"))
	default:
		p.Heading("What changed")
		for _, other := range others[:min(len(others), maxOthers)] {
			note := count(other.Changes, "changes")
			if other.Note != "" {
				note += ": " + other.Note
			}
			p.Line("    %s  %s", other.Object, p.Paint(terminal.Faint, note))
		}
		if len(others) > maxOthers {
			p.Line("    and %s more", text.Number(int64(len(others)-maxOthers)))
		}
	}
}

// countKind writes "1 Pod" or "2 NetworkPolicies".
func countKind(n int, kind string) string {
	if n != 1 && kind != "" {
		plural := model.Plural(kind)
		stem := len(kind)
		if !strings.HasPrefix(plural, strings.ToLower(kind)) {
			stem--
		}
		kind = kind[:stem] + plural[stem:]
	}
	return text.Number(int64(n)) + " " + kind
}

func (f Finding) name() string {
	if f.stem {
		return f.Object.String() + "…"
	}
	return f.Object.String()
}

func names(findings []Finding) (paths []string) {
	for _, f := range findings {
		paths = append(paths, kubectl.Prose(f.Object.Path()))
	}
	return paths
}
