package scan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxCovered is the most operators that are described one by one.
	maxCovered = 10
	// maxExamples bounds the names or gaps that are given of a longer list.
	maxExamples = 3
	// minBusyLines is how many lines must be about an object for a cluster's report to call it busy.
	minBusyLines = 10
)

// Coverage writes how well the operators' logs were understood, and what was not read.
func (p *Printer) Coverage(r *Result) {
	passedOver := r.PassedOver()
	if len(r.Operators)+len(r.Restarts)+len(r.Gaps) > 0 || passedOver != "" {
		p.line("\n%s", p.Paint(terminal.Bold, "Coverage"))
	}
	var described []model.Operator
	var reporters []string
	for _, op := range slices.SortedStableFunc(slices.Values(r.Operators), r.coverageOrder) {
		if r.isCluster && !p.All {
			// In a quiet operator, the busiest objects are only those that happen to be named first.
			op.Busiest = slices.DeleteFunc(slices.Clone(op.Busiest), func(a model.Activity) bool { return a.Lines < minBusyLines })
		}
		if r.isCluster && OnlyEvents(&op) && !p.All {
			reporters = append(reporters, op.Name)
		} else {
			described = append(described, op)
		}
	}
	if len(described) > maxCovered && !p.All {
		p.coverageSummary(described)
	} else {
		for i := range described {
			p.operator(&described[i])
		}
	}
	if len(reporters) > 0 {
		p.prose(2, "Known only by their Events, which show no passes: "+p.examples(reporters)+".")
	}
	if len(r.Restarts) > 0 {
		var restarts []string
		for _, r := range r.Restarts {
			restarts = append(restarts, strings.TrimSuffix(fmt.Sprintf("%s %s (%s)", r.Operator, text.Count(r.Count, "times"), r.Ending), " ()"))
		}
		p.prose(2, "Restarted, by the pods' status, with no alert: "+p.examples(restarts)+".")
	}
	p.prose(2, passedOver)
	for _, why := range bundle.Reasons() {
		if p.All && len(r.Skipped[why]) > 0 {
			p.line("    %s", p.Paint(terminal.Faint, string(why)))
			for _, name := range r.Skipped[why] {
				p.line("      %s", text.Printable(name))
			}
		}
	}
	if len(r.Skipped[bundle.NotOperator]) == 0 && r.Stats.SkippedLines > 0 {
		p.prose(2, text.Count(r.Stats.SkippedLines, "records")+" of workloads that are not operators were left out; `operators.include` admits one.")
	}
	for i, gap := range r.Gaps {
		if i == maxExamples && !p.All {
			p.line("  and %s, which --all lists", text.Count(int64(len(r.Gaps)-i), "more gaps"))
			break
		}
		p.prose(2, "Left out: "+strings.ReplaceAll(gap, "`", "'")+".")
	}
}

// coverageOrder puts a cluster's busiest operators first, since only some are named. A few stay in the order of their names.
func (r *Result) coverageOrder(a, b model.Operator) int {
	if !r.isCluster {
		return 0
	}
	return cmp.Compare(b.Lines, a.Lines)
}

// PassedOver says in a sentence what was not read because it is not wanted, or is empty.
func (r *Result) PassedOver() string {
	var parts []string
	for _, why := range bundle.Reasons() {
		names := r.Skipped[why]
		if len(names) == 0 {
			continue
		}
		part := text.Count(int64(len(names)), string(why))
		switch why {
		case bundle.NotOperator:
			part += " with no sign of being an operator"
		case bundle.Archive, bundle.Link:
			bases := make([]string, len(names))
			for i, name := range names {
				bases[i] = strings.ReplaceAll(text.Printable(path.Base(name)), "`", "'")
			}
			part += " (" + new(Printer).examples(slices.Compact(slices.Sorted(slices.Values(bases)))) + ")"
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return ""
	}
	return "Passed over: " + strings.Join(parts, ", ") + "."
}

// examples lists the first few names.
func (p *Printer) examples(names []string) string {
	if len(names) <= maxExamples+1 || p.All {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:maxExamples], ", ") + " and " + text.Number(int64(len(names)-maxExamples)) + " more"
}

// coverageSummary groups the operators by what cannot be seen of them.
func (p *Printer) coverageSummary(operators []model.Operator) {
	var first time.Time
	var ignored int64
	byBlindSpot := map[string][]string{}
	for _, op := range operators {
		if first.IsZero() || !op.FirstLineAt.IsZero() && op.FirstLineAt.Before(first) {
			first = op.FirstLineAt
		}
		if ignored += int64(op.Ignored); op.HeldBack > 0 { // that is a gap, and is told as one
			op.BlindSpot = ""
		}
		byBlindSpot[op.BlindSpot] = append(byBlindSpot[op.BlindSpot], op.Name)
	}
	span := "with no times"
	if !first.IsZero() {
		span = during(first, lastLine(operators))
	}
	p.line("  %s, %s  %s", text.Count(int64(len(operators)), "operators"), span, p.Paint(terminal.Faint, "--all describes each"))
	if seen := byBlindSpot[""]; len(seen) > 0 {
		p.row(text.Number(int64(len(seen))), "Their passes can be counted for each object.")
	}
	delete(byBlindSpot, "")
	for _, blindSpot := range slices.SortedFunc(maps.Keys(byBlindSpot), func(a, b string) int {
		return cmp.Or(len(byBlindSpot[b])-len(byBlindSpot[a]), cmp.Compare(a, b))
	}) {
		names := byBlindSpot[blindSpot]
		p.row(text.Number(int64(len(names))), p.Wrap(blindSpot+" ("+p.examples(names)+")", captionWidth)...)
	}
	if ignored > 0 {
		p.row("Ignored", text.Count(ignored, "alerts")+", by the rules that `loopwatch rules list` shows")
	}
}

func (p *Printer) operator(op *model.Operator) {
	layouts := slices.SortedFunc(maps.Keys(op.Layouts), func(a, b string) int { return cmp.Or(cmp.Compare(op.Layouts[b], op.Layouts[a]), cmp.Compare(a, b)) })
	passes := "passes not visible"
	if op.PassesVisible {
		passes = "passes counted by " + op.PassesBy
	}
	read := fmt.Sprintf("%s (%s) · %.0f%% tied to an object · %s", text.Count(op.Lines, "records"), strings.Join(layouts, ", "), 100*op.ObjectShare, passes)
	units := [...]string{"passes", "lines"}
	if op.AdmittedBy == source.ByAudit {
		read, units = "the API server's audit log · "+text.Count(op.Lines, "writes")+", less heartbeats", [...]string{"updates", "requests"}
	}
	p.line("  %s  %s", op.Name, p.Paint(terminal.Faint, read))
	if !op.FirstLineAt.IsZero() {
		p.row("Spans", during(op.FirstLineAt, op.LastLineAt)+", "+text.Count(int64(op.Objects), "objects"))
	}
	p.row("Busiest", busiest(op.Busiest, units)...)
	if op.Ignored > 0 {
		p.row("Ignored", text.Count(int64(op.Ignored), "alerts")+", by the rules that `loopwatch rules list` shows")
	}
	p.row("Blind", p.Wrap(op.BlindSpot, captionWidth)...)
}

func busiest(activities []model.Activity, units [2]string) (lines []string) {
	const maxShown = 3
	for _, a := range activities[:min(len(activities), maxShown)] {
		var counts []string
		for _, c := range [...]struct {
			n    int64
			unit string
		}{{a.Passes, units[0]}, {a.Conflicts, "conflicts"}, {a.Errors, "errors"}, {a.Lines, units[1]}} {
			if c.n > 0 {
				counts = append(counts, text.Count(c.n, c.unit))
			}
		}
		lines = append(lines, a.Object.String()+": "+strings.Join(counts, ", "))
	}
	return lines
}
