package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These keep an incident well within the 65,536 characters that GitHub takes for an issue.
const maxAlerts, maxNames = 4, 20

// document is a list of blocks: headings, paragraphs, lists and code.
type document []string

func (d *document) add(format string, args ...any) { *d = append(*d, fmt.Sprintf(format, args...)) }

// list adds a list under a caption, unless it has no item.
func (d *document) list(caption string, items []string) {
	if len(items) > 0 {
		d.add("%s\n\n- %s", caption, strings.Join(items, "\n- "))
	}
}

// quote adds log text under a caption, unless there is none.
func (d *document) quote(caption string, lines ...string) {
	if strings.Join(lines, "") != "" {
		d.add("%s:\n\n%s", caption, Block(lines...))
	}
}

// Incident returns a report for the operator's maintainers. It gives the evidence
// of shown, which are the incident's alerts on one object, and names the other objects.
func Incident(in *correlator.Incident, shown []*model.Alert) string {
	shown = shown[:min(len(shown), maxAlerts)]
	var d document
	d.list("# "+Text(in.Title), overview(in))
	d.list("## Timeline", timeline(shown))
	for _, a := range shown {
		d.alert(a)
	}
	if objects := in.ByObject(); len(objects) > 1 {
		var names []string
		for _, alerts := range objects {
			a := alerts[0]
			names = append(names, strings.TrimPrefix(Code(a.Object.String())+" of "+Code(a.Operator), " of "))
		}
		d.list("## Objects", firstFew(names))
	}
	d.add("Found by loopwatch, which has masked what it takes for secrets.")
	return strings.Join(d, "\n\n") + "\n"
}

func overview(in *correlator.Incident) []string {
	var items []string
	add := func(caption string, valueOf func(*model.Alert) string) {
		var values []string
		for i := range in.Alerts {
			if value := valueOf(&in.Alerts[i]); value != "" {
				values = append(values, Code(value))
			}
		}
		if len(values) > 0 {
			items = append(items, "**"+caption+":** "+strings.Join(firstFew(values), ", "))
		}
	}
	add("Operator", func(a *model.Alert) string { return model.TrimCluster(a.Cluster, a.Operator) })
	add("Version", func(a *model.Alert) string { return cmp.Or(a.Version, &model.Version{}).Image })
	add("Controller", func(a *model.Alert) string { return a.Controller })
	add("Cluster", func(a *model.Alert) string { return a.Cluster })
	return append(items, "**Severity:** "+string(in.Severity))
}

// firstFew sorts names, drops repeats, and counts those beyond maxNames.
func firstFew(names []string) []string {
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxNames {
		return append(names[:maxNames], "and "+text.Number(int64(len(names)-maxNames))+" more")
	}
	return names
}

func timeline(alerts []*model.Alert) []string {
	type event struct {
		at   time.Time
		what string
	}
	var events []event
	for _, a := range alerts {
		rule := Code(a.Rule)
		events = append(events, event{a.StartedAt, rule + " began"}, event{a.FiredAt, rule + " fired"}, event{a.LastSeenAt, rule + " was last seen"})
		if v := a.Version; v != nil && v.Previous != "" {
			events = append(events, event{v.Since, "the operator changed from " + Code(v.Previous) + " to " + Code(v.Image)})
		}
		if a.Status == model.Resolved {
			events = append(events, event{a.ResolvedAt, rule + " " + ending(a.Resolution)})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	var items []string
	for _, e := range events {
		if item := e.at.UTC().Format(time.DateTime) + " UTC: " + e.what; !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func ending(how model.Resolution) string {
	switch how {
	case model.Settled:
		return "had settled"
	case model.Silent:
		return "was not seen to end: the log fell silent"
	}
	return "was " + cmp.Or(string(how), "resolved")
}

func (d *document) alert(a *model.Alert) {
	e := &a.Evidence
	d.add("## %s", Text(a.Rule))
	d.add("%s", Text(a.Summary+" "+a.Version.Note()))
	d.quote("The error", e.Error)
	for _, finding := range model.FindingsOf(a) {
		var fields []string
		for _, field := range finding.Fields {
			fields = append(fields, field.String())
		}
		d.add("**What keeps changing:** %s", Text(finding.Sentence()))
		d.quote("Its fields", fields...)
		if finding.NextStep != a.NextStep {
			d.add("%s", Prose(finding.NextStep))
		}
	}
	d.quote("One pass of the cycle", e.Cycle...)
	if len(e.Values) > 0 {
		d.quote("The values", e.Field+": "+strings.Join(e.Values, " → "))
	}
	var targets []string
	for _, target := range a.Targets {
		targets = append(targets, target.String())
	}
	d.quote("What keeps being written", targets...)
	for _, fact := range model.WriteFacts(a) {
		d.quote(fact.Caption, fact.Lines...)
	}
	d.quote("From the log", e.Lines...)
	d.quote("Logged at", e.Callers...)
	if a.NextStep != "" {
		d.add("**Next step:** %s", Prose(a.NextStep))
	}
}
