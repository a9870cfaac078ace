package scan

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Record is how one record was understood, as `loopwatch parse` shows it.
type Record struct {
	Line       int          `json:"line"`
	Time       time.Time    `json:"time,omitzero"`
	Operator   string       `json:"operator"`
	Layout     string       `json:"layout"`
	Level      string       `json:"level"`
	Message    string       `json:"message"`
	Controller string       `json:"controller"`
	Object     model.Object `json:"object"`
	// ObjectFrom is "owner", "mention" or "context".
	ObjectFrom     string        `json:"object_from,omitempty"`
	PassID         string        `json:"pass_id,omitempty"`
	Pass           model.Mark    `json:"pass,omitempty"`
	RequeueSeconds float64       `json:"requeue_seconds,omitempty"`
	Failure        model.Failure `json:"failure,omitempty"`
	Error          string        `json:"error,omitempty"`
	Action         model.Action  `json:"action,omitempty"`
	Done           bool          `json:"done,omitempty"`
	Target         model.Object  `json:"target,omitzero"`
	// Values are the fields that are followed for flapping, as field=value.
	Values  []string           `json:"values,omitempty"`
	Process model.ProcessEvent `json:"process,omitempty"`
	// Matches names the users' own alerts that count the line.
	Matches []string `json:"matches,omitempty"`
}

// NewRecord describes an event, with its secrets masked.
func NewRecord(e *model.Observation, masker *mask.Masker) Record {
	clean := func(s string) string { return masker.Clean(s, 4096) }
	object := func(o model.Object) model.Object {
		return model.Object{Kind: clean(o.Kind), Namespace: clean(o.Namespace), Name: clean(o.Name)}
	}
	r := Record{
		Line: e.Line, Operator: text.Printable(e.Source.Operator()), Layout: e.Layout, Level: e.Level.String(), Message: clean(cmp.Or(e.Message, e.Raw)),
		Controller: clean(e.Controller), Object: object(e.Object), ObjectFrom: e.ObjectFrom.String(),
		PassID: clean(e.ReconcileID), Pass: e.Mark, RequeueSeconds: e.RequeueAfter.Seconds(), Failure: e.Failure, Error: clean(e.Error),
		Process: e.Process, Matches: e.Matches,
	}
	if e.Time != 0 {
		r.Time = time.Unix(0, e.Time).UTC()
	}
	if e.Action != model.ActionEnsure {
		r.Action, r.Done, r.Target = e.Action, e.Done, object(e.Target)
	}
	for _, value := range e.Values {
		r.Values = append(r.Values, clean(value.Field+"="+value.Text))
	}
	return r
}

// Record writes a record for people to read.
func (p *Printer) Record(r *Record) {
	when := "no time"
	if !r.Time.IsZero() {
		when = r.Time.Format("2006-01-02 15:04:05.000")
	}
	p.line("%s %s %s", p.Paint(terminal.Faint, fmt.Sprintf("%4d  %s  %s", r.Line, when, r.Layout)), cmp.Or(r.Level, "-"), p.Paint(terminal.Bold, text.Cut(r.Message, 300)))
	var facts []string
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, p.Paint(terminal.Faint, name+":")+" "+value)
		}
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
	if r.Action != "" {
		action := string(r.Action)
		if r.Done {
			action += "d"
		}
		add(action, cmp.Or(r.Target.String(), "(unnamed)"))
	}
	add("values", strings.Join(r.Values, " "))
	add("process", string(r.Process))
	add("matches", strings.Join(r.Matches, ", "))
	if r.Failure != "" {
		add(string(r.Failure), text.Cut(r.Error, 200))
	}
	if len(facts) > 0 {
		p.line("      %s", strings.Join(facts, "  "))
	}
}
