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
	ObjectFrom     string           `json:"object_from,omitempty"`
	PassID         string           `json:"pass_id,omitempty"`
	Pass           model.Mark       `json:"pass,omitempty"`
	RequeueSeconds float64          `json:"requeue_seconds,omitempty"`
	Failure        model.Failure    `json:"failure,omitempty"`
	Error          string           `json:"error,omitempty"`
	Cause          string           `json:"cause,omitempty"`
	ErrorClass     model.ErrorClass `json:"error_class,omitempty"`
	Write
	MoreWrites []Write `json:"more_writes,omitempty"`
	// StatusUpdate is set for an update of a status, which is no write to a child.
	StatusUpdate bool   `json:"status_update,omitempty"`
	Reason       string `json:"reason,omitempty"`
	Diff         string `json:"diff,omitempty"`
	// Values are the fields that are followed for flapping, as field=value.
	// Changes are those of them whose old value is known too.
	Values  []string           `json:"values,omitempty"`
	Changes []Change           `json:"changes,omitempty"`
	Process model.ProcessEvent `json:"process,omitempty"`
	Version string             `json:"version,omitempty"`
	// Actor, the user's name, and the fields up to Webhooks are those of a write in the audit log.
	Actor     string   `json:"actor,omitempty"`
	Manager   string   `json:"manager,omitempty"`
	Code      int      `json:"code,omitempty"`
	DryRun    bool     `json:"dry_run,omitempty"`
	Heartbeat bool     `json:"heartbeat,omitempty"`
	Webhooks  []string `json:"webhooks,omitempty"`
	// Matches names the users' own alerts that count the line.
	Matches []string `json:"matches,omitempty"`
	// Panic is why the reader failed on the record.
	Panic   string       `json:"panic,omitempty"`
	Explain *Explanation `json:"explain,omitempty"`
}

// Write is what a record says was done to one child.
type Write struct {
	Action model.Action `json:"action,omitempty"`
	Done   bool         `json:"done,omitempty"`
	Target model.Object `json:"target,omitzero"`
	Effect model.Effect `json:"effect,omitempty"`
}

// Change is a field's change from one value to another.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// Explanation is what parse --explain adds: the rules that decided, and the weaker signs that detectors weigh.
type Explanation struct {
	Rules      model.ReaderRules `json:"rules"`
	Verb       string            `json:"verb,omitempty"`
	Names      []string          `json:"names,omitempty"`
	Distress   bool              `json:"distress,omitempty"`
	Completion bool              `json:"completion,omitempty"`
	Caller     string            `json:"caller,omitempty"`
}

// maxShown bounds each text of a record, in bytes.
const maxShown = 4096

// cleaner masks the secrets in what a record shows.
type cleaner struct{ *mask.Masker }

func (c cleaner) text(s string) string { return c.Clean(s, maxShown) }

func (c cleaner) object(o model.Object) model.Object {
	return model.Object{Group: c.text(o.Group), Kind: c.text(o.Kind), Resource: c.text(o.Resource), Namespace: c.text(o.Namespace), Name: c.text(o.Name)}
}

func (c cleaner) write(w *model.Write) Write {
	return Write{Action: w.Action, Done: w.Done, Target: c.object(w.Target), Effect: w.Effect}
}

// NewRecord describes an observation, with its secrets masked.
func NewRecord(e *model.Observation, masker *mask.Masker) Record {
	c := cleaner{masker}
	r := Record{
		Line: e.Line, Operator: text.Printable(e.Source.Operator()), Layout: e.Layout, Level: e.Level.String(), Message: c.text(cmp.Or(e.Message, e.Raw)),
		Controller: c.text(e.Controller), Object: c.object(e.Object), ObjectFrom: e.ObjectFrom.String(),
		PassID: c.text(e.ReconcileID), Pass: e.Mark, RequeueSeconds: e.RequeueAfter.Seconds(),
		Failure: e.Failure, Error: c.text(e.Error), Cause: c.text(e.Cause), ErrorClass: e.ErrorClass,
		StatusUpdate: e.Action == model.ActionStatus, Reason: c.text(e.Reason), Diff: c.text(e.Diff),
		Process: e.Process, Version: c.text(e.Version), Matches: e.Matches,
	}
	if e.Time != 0 {
		r.Time = time.Unix(0, e.Time).UTC()
	}
	for write := range e.Writes() {
		switch {
		case write.Action == model.ActionEnsure || write.Action == model.ActionStatus:
		case r.Action == "":
			r.Write = c.write(write)
		default:
			r.MoreWrites = append(r.MoreWrites, c.write(write))
		}
	}
	for _, value := range e.Values {
		r.Values = append(r.Values, c.text(value.Field+"="+value.Text))
		if value.From != "" {
			r.Changes = append(r.Changes, Change{Field: c.text(value.Field), From: c.Field(value.Field, value.From, maxShown), To: c.Field(value.Field, value.Text, maxShown)})
		}
	}
	if e.Panic != nil {
		r.Panic = c.text(e.Panic.Cause)
	}
	return r
}

// Explain says how an observation came to be understood as it was.
func Explain(e *model.Observation, masker *mask.Masker) *Explanation {
	c := cleaner{masker}
	x := &Explanation{Rules: e.Rules, Verb: c.text(e.Verb), Distress: e.Distress, Completion: e.Completion, Caller: c.text(e.Caller)}
	if e.ObjectFrom == model.FromContext {
		x.Rules.Object = "neighbouring-line"
	}
	for _, name := range e.Names {
		x.Names = append(x.Names, c.text(name.String()))
	}
	return x
}

// Record writes a record for people to read.
func (p *Printer) Record(r *Record) {
	if r.Actor != "" {
		p.auditRecord(r)
		return
	}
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
	flush := func() {
		if len(facts) > 0 {
			p.line("      %s", strings.Join(facts, "  "))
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
