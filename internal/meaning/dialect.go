package meaning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// dialect reads lines by one vocabulary.
type dialect struct {
	*ruleset.Vocabulary
	conflicts []string
	// needs has, for each line rule, the pairs of each text that it looks for.
	needs [][]pairs

	keys        memo[key]
	phrases     memo[phrase]
	controllers memo[controller]
	// lastKeys are the keys last seen in each place of a line.
	lastKeys []*key
	words    []word // scratch
}

func newDialect(v *ruleset.Vocabulary) *dialect {
	d := &dialect{Vocabulary: v}
	for _, rule := range v.Lines {
		needs := make([]pairs, len(rule.Contains))
		for i, text := range rule.Contains {
			needs[i] = pairsOf(text)
		}
		d.needs = append(d.needs, needs)
		if rule.Means == ruleset.MeansConflict && rule.Match == nil {
			d.conflicts = append(d.conflicts, rule.Contains...)
		}
	}
	return d
}

// memo remembers what was worked out for recent texts. Operators repeat a few
// keys and messages without end, so most lines cost a few look-ups.
type memo[T any] map[string]*T

func (m *memo[T]) get(text string, d *dialect, work func(*dialect, string) *T) *T {
	const mostTexts, longestText = 2048, 400
	if known := (*m)[text]; known != nil {
		return known
	}
	if len(text) > longestText {
		return work(d, text)
	}
	if *m == nil || len(*m) >= mostTexts {
		*m = memo[T]{}
	}
	text = strings.Clone(text)
	result := work(d, text)
	(*m)[text] = result
	return result
}

// read fills in an event's meaning. cause is the exception in its stack trace, if any.
func (d *dialect) read(e *model.Observation, l *layout.Line, f *facts, cause string) {
	d.gather(f, l)
	e.Stamp, e.Level, e.Message = l.Stamp, l.Level, cmp.Or(f.message, l.Message)
	p := d.phrases.get(e.Message, d, (*dialect).readPhrase)
	e.Template, e.Signature = p.template, p.signature
	if p.nothing {
		e.Background = true
		return
	}
	if p.echo {
		f.echo, f.warning, f.reason = true, p.eventType == "Warning", p.reason
	}
	e.Controller, e.IsEvent = f.controller.name, f.echo
	e.ReconcileID, e.RequeueAfter = cmp.Or(p.passID, f.passID), cmp.Or(f.requeue, p.requeue)
	e.Process, e.Background, e.AboutReconcile = p.life, p.background, p.operative || p.writeFails && !p.background

	d.readFailure(e, p, cmp.Or(p.err, f.err, cause), f)
	rank := d.readObject(e, p, l, f)
	if e.Process == "" && rank == 0 && e.Level >= model.LevelError && e.Error != e.Message {
		if cause := d.phrases.get(e.Error, d, (*dialect).readPhrase); cause.life == model.LeaderLost {
			e.Process = cause.life
		}
	}
	readLife(e, p, rank > rankOwner)
	if e.Background {
		return
	}
	d.readMark(e, p, f)
	if e.Failure == "" {
		d.readAction(e, p, l, f)
	}
	if e.Signature = mix(e.Signature, f.controller.hash+f.site); e.ReconcileID == "" { // with an id, no pass is counted by its lines
		e.Signature = mix(e.Signature, d.childNames(l, f))
	}
	e.OwnerCertain = e.ObjectFrom == model.FromOwner && (rank >= rankRequest || f.owner == f.name && f.owner >= 0 || e.Mark != "" || e.ReconcileID != "")
	if e.Failure == "" && !e.IsEvent {
		d.readValues(e, p, l, f)
	}
}

func (d *dialect) readFailure(e *model.Observation, p *phrase, err string, f *facts) {
	switch {
	case p.conflict || f.conflict || err != "" && d.isConflict(err):
		e.Failure = model.FailureConflict
	case p.isError || e.Level >= model.LevelError || f.warning:
		e.Failure = model.FailureError
	case f.echo || p.harmless || e.Level == model.LevelDebug && err == "":
		return
	case err != "" && (e.Level == model.LevelWarn || p.fails || p.doubts || p.retries),
		p.fails && e.Level == model.LevelWarn,
		p.reportsFailure && !p.settled:
		e.Failure = model.FailureError
	default:
		return
	}
	if e.Error = err; err == "" || p.conflict {
		e.Error = e.Message
	}
}

func (d *dialect) isConflict(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(d.conflicts, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// readLife parts lines about the process from lines about an object, which may
// use the same words. owned is set where more than prose names the object.
func readLife(e *model.Observation, p *phrase, owned bool) {
	if e.Level == model.LevelFatal && p.life != model.LeaderLost {
		e.Process, e.Error = model.ProcessCrashed, cmp.Or(e.Error, e.Message)
	} else if owned && e.Process != model.ProcessWarning {
		e.Process = ""
	}
	if e.Background = e.Process != "" || e.Background && !owned; e.Background && !owned {
		e.Object, e.ObjectFrom = model.Object{}, model.NoObject
	}
}

// readMark keeps a start or end only if it is the whole pass's: "Reconciling
// statefulset" is a step, unless the object is that StatefulSet.
func (d *dialect) readMark(e *model.Observation, p *phrase, f *facts) {
	if p.mark == "" || e.IsEvent {
		return
	}
	switch named := p.noun != "" && (equalNormal(e.Object.Kind, p.noun) || strings.Contains(f.controller.normal, p.noun)); {
	case p.noun == "", named, p.stepKind != "" && p.stepKind == e.Object.Kind:
	case p.nounKind != "" && p.stepKind == "" && (e.Object.Kind == "" || e.Object.Name == p.object.Name):
	default:
		return
	}
	e.Mark = p.mark
	if e.ObjectFrom != model.NoObject && p.nounKind != "" && e.Object.Kind == strings.ToLower(e.Object.Kind) {
		e.Object.Kind = p.nounKind
	}
}

func equalNormal(s, normal string) bool {
	return strings.EqualFold(s, normal) || len(s) > len(normal) && strings.ContainsAny(s, "-_. ") && ruleset.Normal(s) == normal
}

func hash(s string) uint64 { return xxhash.Sum64String(s) }

// mix combines two hashes; the order matters.
func mix(a, b uint64) uint64 { return (a<<29|a>>35)*0x9E3779B97F4A7C15 + b }
