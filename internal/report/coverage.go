package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxDescribed is how many of a cluster's operators are described one by one.
	maxDescribed = 10
	// maxListed bounds the items of a list of names, and maxGaps the gaps that are written.
	maxListed, maxGaps = 4, 3
	// minBusyLines is how many lines must be about an object for a cluster's report to call it busy.
	minBusyLines = 10
)

// Coverage writes how well the operators' logs were understood, and what was not read.
func (p *Printer) Coverage(r *scan.Result) {
	if len(r.Operators)+len(r.Restarts)+len(r.Gaps) > 0 || PassedOver(r) != "" {
		p.Heading("Coverage")
	}
	if !p.All && (r.IsCluster || hasSeveralReporters(r.Operators)) {
		p.clusterCoverage(r.Operators)
	} else {
		for i := range r.Operators {
			p.operator(&r.Operators[i])
		}
	}
	p.restarts(r.Restarts)
	p.skipped(r)
	p.gaps(r.Gaps)
}

// hasSeveralReporters reports whether several operators are known only by their Events, as in a namespace's list of them.
func hasSeveralReporters(operators []model.Operator) bool {
	reporters := 0
	for i := range operators {
		if scan.OnlyEvents(&operators[i]) {
			reporters++
		}
	}
	return reporters > 1
}

// clusterCoverage puts the busiest operators first, and sums them up if they are many.
func (p *Printer) clusterCoverage(operators []model.Operator) {
	var logged []model.Operator
	var reporters []string
	for _, op := range slices.SortedStableFunc(slices.Values(operators), func(a, b model.Operator) int { return cmp.Compare(b.Lines, a.Lines) }) {
		if scan.OnlyEvents(&op) {
			reporters = append(reporters, op.Name)
		} else {
			logged = append(logged, op)
		}
	}
	if len(logged) > maxDescribed {
		p.coverageSummary(logged)
	} else {
		for _, op := range logged {
			// In a quiet operator, the busiest objects are only those that happen to be named first.
			op.Busiest = slices.DeleteFunc(slices.Clone(op.Busiest), func(a model.Activity) bool { return a.Lines < minBusyLines })
			p.operator(&op)
		}
	}
	if len(reporters) > 0 {
		p.Prose(2, "Known only by their Events, which show no passes: "+p.names(reporters)+".")
	}
}

func (p *Printer) restarts(restarts []scan.Restarts) {
	var described []string
	for _, r := range restarts {
		described = append(described, withNote(r.Operator+" "+text.Count(r.Count, "times"), r.Ending))
	}
	if len(described) > 0 {
		p.Prose(2, "Restarted, by the pods' status, with no alert: "+p.names(described)+".")
	}
}

// skipped writes what was not read because it is not wanted.
func (p *Printer) skipped(r *scan.Result) {
	p.Prose(2, PassedOver(r))
	for _, reason := range bundle.Reasons() {
		if p.All && len(r.Skipped[reason]) > 0 {
			p.Line("    %s", p.Paint(terminal.Faint, string(reason)))
			for _, name := range r.Skipped[reason] {
				p.Line("      %s", text.Printable(name))
			}
		}
	}
	if len(r.Skipped[bundle.NotOperator]) == 0 && r.Stats.SkippedLines > 0 {
		p.Prose(2, text.Count(r.Stats.SkippedLines, "records")+" of workloads that are not operators were left out; `operators.include` admits one.")
	}
}

// gaps writes what was wanted, but could not be read.
func (p *Printer) gaps(gaps []string) {
	for i, gap := range gaps {
		if i == maxGaps && !p.All {
			p.Line("  and %s, which --all lists", text.Count(int64(len(gaps)-i), "more gaps"))
			break
		}
		p.Prose(2, "Left out: "+kubectl.Prose(gap)+".")
	}
}

// names lists the first few names, or with All every one.
func (p *Printer) names(names []string) string {
	if p.All {
		return text.List(names, len(names))
	}
	return text.List(names, maxListed)
}

// PassedOver says in a sentence what was not read because it is not wanted, or is empty.
func PassedOver(r *scan.Result) string {
	var parts []string
	for _, reason := range bundle.Reasons() {
		names := r.Skipped[reason]
		if len(names) == 0 {
			continue
		}
		part := text.Count(int64(len(names)), string(reason))
		switch reason {
		case bundle.NotOperator:
			part += " with no sign of being an operator"
		case bundle.Archive, bundle.Link:
			bases := make([]string, len(names))
			for i, name := range names {
				bases[i] = kubectl.Prose(text.Printable(path.Base(name)))
			}
			part += " (" + text.List(slices.Compact(slices.Sorted(slices.Values(bases))), maxListed) + ")"
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return ""
	}
	return "Passed over: " + strings.Join(parts, ", ") + "."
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
		ignored += int64(op.Ignored)
		if op.HeldBack > 0 { // that is reported as a gap
			op.BlindSpot = ""
		}
		byBlindSpot[op.BlindSpot] = append(byBlindSpot[op.BlindSpot], op.Name)
	}
	span := "with no times"
	if !first.IsZero() {
		span = during(first, scan.LastLineAt(operators))
	}
	p.Line("  %s, %s  %s", text.Count(int64(len(operators)), "operators"), span, p.Paint(terminal.Faint, "--all describes each"))
	if seen := byBlindSpot[""]; len(seen) > 0 {
		p.Row(text.Number(int64(len(seen))), "Their passes can be counted for each object.")
	}
	delete(byBlindSpot, "")
	for _, blindSpot := range slices.SortedFunc(maps.Keys(byBlindSpot), func(a, b string) int {
		return cmp.Or(len(byBlindSpot[b])-len(byBlindSpot[a]), cmp.Compare(a, b))
	}) {
		names := byBlindSpot[blindSpot]
		p.ProseRow(text.Number(int64(len(names))), blindSpot+" ("+p.names(names)+")")
	}
	if ignored > 0 {
		p.Row("Ignored", text.Count(ignored, "alerts")+", by the rules that `loopwatch rules list` shows")
	}
}

func (p *Printer) operator(op *model.Operator) {
	layouts := slices.SortedFunc(maps.Keys(op.Layouts), func(a, b string) int { return cmp.Or(cmp.Compare(op.Layouts[b], op.Layouts[a]), cmp.Compare(a, b)) })
	passes := "passes not visible"
	if op.PassesVisible {
		passes = "passes counted by " + op.PassesBy
	}
	read := fmt.Sprintf("%s (%s) · %.0f%% tied to an object · %s", text.Count(op.Lines, "records"), strings.Join(layouts, ", "), 100*op.ObjectShare, passes)
	passUnit, lineUnit := "passes", "lines"
	if op.AdmittedBy == source.ByAudit {
		read = "the API server's audit log · " + text.Count(op.Lines, "writes") + ", less heartbeats"
		passUnit, lineUnit = "updates", "requests"
	}
	p.Line("  %s  %s", op.Name, p.Paint(terminal.Faint, read))
	if !op.FirstLineAt.IsZero() {
		p.Row("Spans", during(op.FirstLineAt, op.LastLineAt)+", "+text.Count(int64(op.Objects), "objects"))
	}
	p.Row("Busiest", busiest(op.Busiest, passUnit, lineUnit)...)
	if op.Ignored > 0 {
		p.Row("Ignored", text.Count(int64(op.Ignored), "alerts")+", by the rules that `loopwatch rules list` shows")
	}
	p.ProseRow("Blind", op.BlindSpot)
}

func busiest(activities []model.Activity, passUnit, lineUnit string) (lines []string) {
	const maxShown = 3
	for _, a := range activities[:min(len(activities), maxShown)] {
		var counts []string
		for _, c := range [...]struct {
			n    int64
			unit string
		}{{a.Passes, passUnit}, {a.Conflicts, "conflicts"}, {a.Errors, "errors"}, {a.Lines, lineUnit}} {
			if c.n > 0 {
				counts = append(counts, text.Count(c.n, c.unit))
			}
		}
		lines = append(lines, a.Object.String()+": "+strings.Join(counts, ", "))
	}
	return lines
}
