package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Record writes a record for people to read.
func (p *Printer) Record(r *Record) {
	if r.Actor != "" {
		p.auditRecord(r)
		return
	}
	when := "no time"
	if !r.Time.IsZero() {
		when = r.Time.Format(timeFormat + ".000")
	}
	p.Line("%s %s %s", p.Paint(terminal.Faint, fmt.Sprintf("%4d  %s  %s", r.Line, when, r.Layout)), cmp.Or(r.Level, "-"), p.Paint(terminal.Bold, text.Cut(r.Message, 300)))
	var facts []string
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, p.Paint(terminal.Faint, name+":")+" "+value)
		}
	}
	flush := func() {
		if len(facts) > 0 {
			p.Line("      %s", strings.Join(facts, "  "))
		}
		facts = nil
	}
	if r.ObjectFrom == "owner" {
		add("object", r.Object.String())
	} else {
		add("object by "+r.ObjectFrom, r.Object.String())
	}
	add("controller", r.Controller)
	add("pass", strings.TrimSpace(string(r.Pass)+" "+text.Cut(r.PassID, 16)))
	if r.RequeueSeconds > 0 {
		add("next pass in", text.Duration(time.Duration(r.RequeueSeconds*float64(time.Second))))
	}
	for _, write := range append([]Write{r.Write}, r.MoreWrites...) {
		if write.Action != "" {
			add(write.label(), cmp.Or(write.Target.String(), "(unnamed)"))
		}
	}
	if r.StatusUpdate {
		add("update", "status")
	}
	add("reason", text.Cut(r.Reason, 200))
	add("diff", text.Cut(r.Diff, 200))
	add("values", text.Cut(strings.Join(r.Values, " "), 300))
	add("process", string(r.Process))
	add("version", r.Version)
	add("matches", strings.Join(r.Matches, ", "))
	add(withNote(string(r.Failure), string(r.ErrorClass)), text.Cut(r.Error, 200))
	add("cause", text.Cut(r.Cause, 200))
	add("reader panicked", r.Panic)
	flush()

	if x := r.Explain; x != nil {
		add("object rule", text.Printable(x.Rules.Object))
		add("verb rule", withNote(text.Printable(x.Rules.Verb), x.Verb))
		add("failure rule", text.Printable(x.Rules.Failure))
		add("names", strings.Join(x.Names, ", "))
		if x.Distress {
			add("sign of", "distress")
		}
		if x.Completion {
			add("sign of", "completion")
		}
		add("logged at", x.Caller)
		flush()
	}
}

// label is the action, in the past tense if it was done, with its effect.
func (w *Write) label() string {
	action := string(w.Action)
	if w.Done {
		action += "d"
	}
	return withNote(action, string(w.Effect))
}

func withNote(s, note string) string {
	if note == "" {
		return s
	}
	return s + " (" + note + ")"
}

// auditRecord writes a write in the audit log for people to read.
func (p *Printer) auditRecord(r *Record) {
	notes := []string{"by " + model.ShortUser(r.Actor), "answered " + strconv.Itoa(r.Code)}
	if r.DryRun {
		notes = append(notes, "a dry run")
	}
	if r.Heartbeat {
		notes = append(notes, "a heartbeat, which is not judged")
	}
	for _, webhook := range r.Webhooks {
		notes = append(notes, "changed by the webhook "+webhook)
	}
	p.Line("%s %s", p.Paint(terminal.Faint, fmt.Sprintf("%4d  %s  %s", r.Line, r.Time.Format(timeFormat+".000"), r.Layout)), p.Paint(terminal.Bold, r.Message+" "+r.Object.String()))
	p.Line("      %s", strings.Join(notes, ", "))
	if r.Error != "" {
		p.Line("      %s", text.Cut(r.Error, 200))
	}
}
