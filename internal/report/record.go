package report

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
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

// redactor masks the secrets in what a record shows.
type redactor struct{ *mask.Masker }

func (r redactor) text(s string) string { return r.Clean(s, maxShown) }

func (r redactor) object(o model.Object) model.Object {
	return model.Object{Group: r.text(o.Group), Kind: r.text(o.Kind), Resource: r.text(o.Resource), Namespace: r.text(o.Namespace), Name: r.text(o.Name)}
}

func (r redactor) write(w *model.Write) Write {
	return Write{Action: w.Action, Done: w.Done, Target: r.object(w.Target), Effect: w.Effect}
}

// NewRecord describes an observation, with its secrets masked.
func NewRecord(o *model.Observation, masker *mask.Masker) Record {
	redact := redactor{masker}
	r := Record{
		Line: o.Line, Operator: text.Printable(o.Source.Operator()), Layout: o.Layout, Level: o.Level.String(), Message: redact.text(cmp.Or(o.Message, o.Raw)),
		Controller: redact.text(o.Controller), Object: redact.object(o.Object), ObjectFrom: o.ObjectFrom.String(),
		PassID: redact.text(o.ReconcileID), Pass: o.Mark, RequeueSeconds: o.RequeueAfter.Seconds(),
		Failure: o.Failure, Error: redact.text(o.Error), Cause: redact.text(o.Cause), ErrorClass: o.ErrorClass,
		StatusUpdate: o.Action == model.ActionStatus, Reason: redact.text(o.Reason), Diff: redact.text(o.Diff),
		Process: o.Process, Version: redact.text(o.Version), Matches: o.Matches,
	}
	if o.Time != 0 {
		r.Time = time.Unix(0, o.Time).UTC()
	}
	for write := range o.Writes() {
		switch {
		case write.Action == model.ActionEnsure || write.Action == model.ActionStatus:
		case r.Action == "":
			r.Write = redact.write(write)
		default:
			r.MoreWrites = append(r.MoreWrites, redact.write(write))
		}
	}
	for _, value := range o.Values {
		r.Values = append(r.Values, redact.text(value.Field+"="+value.Text))
		if value.From != "" {
			r.Changes = append(r.Changes, Change{Field: redact.text(value.Field), From: redact.Field(value.Field, value.From, maxShown), To: redact.Field(value.Field, value.Text, maxShown)})
		}
	}
	if o.Panic != nil {
		r.Panic = redact.text(o.Panic.Cause)
	}
	return r
}

// Explain says how an observation came to be understood as it was.
func Explain(o *model.Observation, masker *mask.Masker) *Explanation {
	redact := redactor{masker}
	x := &Explanation{Rules: o.Rules, Verb: redact.text(o.Verb), Distress: o.Distress, Completion: o.Completion, Caller: redact.text(o.Caller)}
	if o.ObjectFrom == model.FromContext {
		x.Rules.Object = "neighbouring-line"
	}
	for _, name := range o.Names {
		x.Names = append(x.Names, redact.text(name.String()))
	}
	return x
}

// NewAuditRecord describes a write in the audit log.
func NewAuditRecord(e *audit.Event, masker *mask.Masker) Record {
	r := Record{
		Line: e.Line, Time: time.Unix(0, e.Time).UTC(), Operator: detect.WriterOf(e).Value().Operator(), Layout: audit.Layout,
		Message: strings.TrimSuffix(string(e.Verb)+" "+e.Subresource, " "), Object: e.Object, ObjectFrom: model.FromOwner.String(),
		Actor: e.User, Manager: e.Manager, Code: e.Code, DryRun: e.DryRun, Heartbeat: e.Heartbeat, Webhooks: e.Webhooks,
		Write: Write{Action: model.ActionUpdate, Done: e.Succeeded() && !e.DryRun, Target: e.Object},
		Error: masker.Clean(e.Message, maxShown),
	}
	switch {
	case e.Verb == audit.Create || e.Code == http.StatusCreated:
		r.Action = model.ActionCreate
	case e.Verb == audit.Delete || e.Verb == audit.DeleteCollection:
		r.Action = model.ActionDelete
	}
	switch {
	case e.Reason == audit.ReasonConflict:
		r.Failure = model.FailureConflict
	case e.Code >= http.StatusBadRequest:
		r.Failure = model.FailureError
	}
	return r
}
