package meaning

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// failureWording is what a message's words say of failing.
type failureWording struct {
	// fails is set if it has a word of failure, and reports if it is worded as an error's own text.
	fails, reports bool
	// harmless is set if it plays the failure down, and settled if something has been done already.
	harmless, settled bool
	// doubts is set if it has a weaker word of failure, or speaks of another try.
	doubts bool
	// excuse names the rule that set a word of failure aside.
	excuse string
}

func findFailure(ws words) (f failureWording) {
	f.doubts = ws.Has(ruleset.WordDoubt | ruleset.WordRequeue)
	for i := range ws {
		w, before, next := &ws[i], ws.At(i-1), ws.At(i+1)
		f.harmless = f.harmless || w.Is(ruleset.WordHarmless) && !f.reports
		f.settled = f.settled || w.Lower == "already"
		switch {
		case !w.Is(ruleset.WordFail):
		case before.Is(ruleset.WordDenial) && before.End == 0, // no errors
			w.End == ':' && next.Lower == "0",          // errors: 0
			next.End == ':' && ws.At(i+2).Lower == "0": // failed pods: 0
			f.excuse = "zero-count"
		case before.Lower == "from", before.Lower == "to", before.Lower == "is", // from Failed to Running
			before.Is(ruleset.WordStatus) && before.End != 0: // status: Failed
			f.excuse = "state-named-error"
		default:
			f.fails = true
			f.reports = f.reports || i == 0 || w.End == ':' || next.Lower == "to" && w.Lower != "error" || before.Is(wordOperative)
		}
	}
	return f
}

// judgeFailure is the list of rules for a failure. The first that holds decides.
func (r *record) judgeFailure(err string) (_ model.Failure, rule string) {
	m, level := r.message, r.o.Level
	switch {
	case m.Rule(ruleset.MeansConflict) != "":
		return model.FailureConflict, m.Rule(ruleset.MeansConflict)
	case err != "" && r.errorOf(err).isConflict:
		return model.FailureConflict, "conflict-in-error"
	case m.Rule(ruleset.MeansError) != "" || m.Rule(ruleset.MeansWatchError) != "":
		return model.FailureError, cmp.Or(m.Rule(ruleset.MeansError), m.Rule(ruleset.MeansWatchError))
	case m.Rule(ruleset.MeansExpected) != "" && level != model.LevelFatal:
		return "", m.Rule(ruleset.MeansExpected)
	case level >= model.LevelError:
		return model.FailureError, "error-level"
	case r.eventType == "Warning":
		return model.FailureError, "warning-event"
	case err == "" && !m.failure.fails:
		return "", m.failure.excuse
	case r.o.IsEvent:
		return "", "normal-event"
	case m.failure.harmless:
		return "", "played-down"
	case level == model.LevelDebug && err == "":
		return "", "debug-level"
	case level == model.LevelWarn:
		return model.FailureError, "warning-level"
	case err != "" && (m.failure.fails || m.failure.doubts):
		return model.FailureError, "error-field"
	case m.failure.reports && !m.failure.settled:
		return model.FailureError, "worded-as-error"
	}
	return "", "said-in-passing"
}

func (r *record) readFailure() {
	o := r.o
	err, root := cmp.Or(r.message.Group("error"), r.errorField()), ""
	trace := r.line.Trace
	if strings.Contains(err, "\n") { // a stack trace in a field
		trace = strings.Split(err, "\n")
	}
	if len(trace) > 0 {
		var exception string
		exception, root = layout.ReadTrace(trace)
		if err == "" || strings.HasPrefix(err, "Traceback") {
			err = exception
		}
		// An exception's body, on the lines after it, may be all that says that it was a conflict.
		for _, line := range trace {
			if strings.ContainsAny(line, " =") && line[0] != '\t' && r.errorOf(line).isConflict {
				err = strings.TrimSpace(line)
			}
		}
	}
	o.Failure, o.Rules.Failure = r.judgeFailure(err)
	if o.Failure == "" {
		return
	}
	o.Error = err
	if err == "" || r.message.Rule(ruleset.MeansConflict) != "" {
		o.Error = cmp.Or(r.message.eventText, o.Message)
	}
	innermost := r.errorOf(cmp.Or(root, o.Error))
	if cause := cmp.Or(innermost.cause, root); cause != o.Error {
		o.Cause = cause
	}
	if o.Failure == model.FailureError {
		o.ErrorClass = cmp.Or(innermost.class, r.errorOf(o.Error).class, r.errorOf(o.Message).class)
	}
}

// errorField returns the text of the line's error field, or of a reason that is worded as an error.
func (r *record) errorField() string {
	err := r.value(ruleset.RoleError)
	if strings.HasPrefix(err, `{"`) {
		err = cmp.Or(gjson.Get(err, "message").Str, gjson.Get(err, "msg").Str, err)
	}
	switch err {
	case "", "<nil>", "nil", "null", "None", "none", "false", "0", "{}", "[]", "<":
	default:
		return err
	}
	if reason := r.value(ruleset.RoleReason); strings.Contains(reason, " ") && (r.errorOf(reason).isConflict || r.messageOf(reason).failure.reports) {
		return reason
	}
	return ""
}

// errorText is what the text of an error says.
type errorText struct {
	isConflict bool
	class      model.ErrorClass
	// cause is what is left when the layers that only wrap it are taken off, or empty if there are none.
	cause string
}

func (d *dialect) readError(text string) *errorText {
	v, _ := d.ErrorRules.Apply(text[:min(len(text), maxMessage)])
	e := &errorText{isConflict: v.Rule(ruleset.MeansConflict) != "", class: v.Class}
	// A layer is a wrapper if it only says what failed: "failed to create pool", "updating status".
	const maxLayers = 16
	rest := text
	for range maxLayers {
		layer, inner, wraps := strings.Cut(rest, ": ")
		isInsideValue := strings.Contains(layer, "{") || strings.Count(layer, `"`)%2 == 1
		if !wraps || isInsideValue {
			break
		}
		if v, _ := d.ErrorRules.Apply(layer); v.Class != "" || v.Rule(ruleset.MeansConflict) != "" {
			break // this layer is a known error itself
		}
		ws := d.split(layer)
		isWrapper := ws.Has(ruleset.WordFail) || ws.At(0).Is(ruleset.WordDoubt|lexicon.Verbs|wordOperative) || ws.At(0).IsGerund() || strings.HasSuffix(layer, "err")
		rest = strings.TrimSpace(inner)
		if isWrapper && strings.Contains(rest, " ") { // one word alone says too little
			e.cause = rest
		}
	}
	return e
}
