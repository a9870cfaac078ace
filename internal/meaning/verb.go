package meaning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// The rules that other decisions refer to.
const ruleNegated, ruleStatus = "negated", "status"

// verb is one of the lexicon's verbs, in its clause.
type verb struct {
	*word
	// before and after are the rest of its clause, previous and next the words
	// beside it there, and nextClause the first word after the clause.
	before, after              words
	previous, next, nextClause *word
	// object is the noun phrase that it acts on, and head the last noun of that, unless it is a kind.
	object words
	head   lexicon.Term
	target model.Object
}

// judge is the list of rules for a verb. The first that holds decides whether it reports a write.
func (v *verb) judge() (isWrite bool, rule string) {
	switch {
	case v.isNegated():
		return false, ruleNegated
	case v.isRevoked():
		return false, "revoked"
	case v.before.Has(ruleset.WordBecause), v.previous.Is(ruleset.WordLink) && v.previous.Lower != "and":
		return false, "subordinate" // because the pod was deleted; before creating it
	case v.isNoun():
		return false, "noun"
	case v.IsPast() && v.after.Index(ruleset.WordLink) > 0 && (v.previous.IsGerund() || v.previous.Lower == "the"):
		return false, "adjective" // listing deleted pods
	case v.next.Lower == "0", v.IsPast() && indexOf(v.before, "all", "0") >= 0:
		return false, "summary" // deleted 0 pods; all resources created
	case v.head.Is(ruleset.WordStatus):
		return v.Is(ruleset.WordUpdate), ruleStatus // updating the status
	case v.hasNoChild():
		return false, "no-child"
	case v.onlyMoves():
		return false, "moved"
	case v.Is(ruleset.WordWeak) && v.target == model.Object{} && v.place() == nil:
		return false, "weak-verb" // setting up; logger configured
	}
	return true, "lexicon"
}

// isNegated holds for "skipping update" and "not created", but not for "pod web-1 will be deleted".
func (v *verb) isNegated() bool {
	isAnnounced := v.target.Name != "" && strings.HasSuffix(v.before.Joined(), "willbe")
	return v.before.Has(ruleset.WordUnchanged|ruleset.WordFail|ruleset.WordDoubt) && !isAnnounced
}

// isRevoked holds for "deleting it if it exists", "creating or reading" and "creating the pod failed".
func (v *verb) isRevoked() bool {
	endsInFailure := v.after.At(len(v.after)-1).Is(ruleset.WordFail) && !v.after.Has(ruleset.WordLink)
	return v.own().Has(ruleset.WordRevoke) || v.nextClause.Is(ruleset.WordRevoke) || v.next.Lower == "or" || endsInFailure
}

// isNoun holds for "update required" and "the update cycle", but not for "Helm upgrade succeeded".
func (v *verb) isNoun() bool {
	if v.IsPast() || v.IsGerund() {
		return false
	}
	return v.after.Has(ruleset.WordUnchanged) || !leads(v.before) && !v.next.Is(ruleset.WordFinish)
}

// hasNoChild holds for "updating the cache" and "removing a finalizer", but not for "updating labels" or "deleting pool a-1".
func (v *verb) hasNoChild() bool {
	if v.head.Is(ruleset.WordInternal) {
		return v.target.Name == "" || !v.head.Is(ruleset.WordWeak)
	}
	return v.head.Is(ruleset.WordPart) && !v.Is(ruleset.WordUpdate)
}

// onlyMoves holds for "adding the pod to a group" and "removed the pod from the queue".
func (v *verb) onlyMoves() bool {
	place := v.place()
	isAdding := v.Is(ruleset.WordWeak) && v.Is(ruleset.WordCreate)
	return place != nil && !v.Is(ruleset.WordUpdate) && (isAdding || place.Has(ruleset.WordInternal))
}

// own returns the words after the verb, up to any reason that its clause gives.
func (v *verb) own() words { return v.after[:v.after.Index(ruleset.WordBecause)] }

// place returns the verb's own words from "to", "from" or "into" on, or nil.
func (v *verb) place() words {
	if at := indexOf(v.own(), "to", "from", "into"); at >= 0 {
		return v.own()[at:]
	}
	return nil
}

func indexOf(ws words, texts ...string) int {
	return slices.IndexFunc(ws, func(w word) bool { return slices.Contains(texts, w.Lower) })
}

// leads reports whether what follows these words leads its clause, as they are only fillers, numbers and punctuation.
func leads(before words) bool {
	return !slices.ContainsFunc(before, func(w word) bool { return w.IsProse() && !w.Is(ruleset.WordFiller) })
}

// findWrites reads the writes that a message reports: its first, and later ones that name other targets.
func (d *dialect) findWrites(m *message, ws words) {
	const maxVerbPlace = 24
	for at := range ws.First(maxVerbPlace) {
		if !ws[at].Is(lexicon.Verbs) {
			continue
		}
		v := d.verbAt(m, ws, at)
		isWrite, rule := v.judge()
		if len(m.writes) == 0 && (isWrite || m.verbRule == "") {
			m.verbRule, m.nouns = rule, v.object.Joined()
		}
		if isWrite && (len(m.writes) == 0 || v.target.Name != "" && v.target != m.writes[0].Target) {
			write := writeOf(v.word, v.target)
			if last := v.object.At(len(v.object) - 1); v.target == (model.Object{}) && last.IsProse() && last.Class&^ruleset.WordSubject == 0 {
				write.Noun = last.Lower
			}
			// Operators log "Creating a new X" only once they have found that there is none.
			saysNew := v.next.Lower == "a" && v.after.At(1).Lower == "new"
			write.Done = saysNew || (write.Done && v.previous.Lower != "be")
			if rule == ruleStatus {
				write.Action = model.ActionStatus
			}
			m.writes = append(m.writes, write)
		}
	}
	if m.Action != "" {
		first := model.Write{Action: m.Action, Done: true}
		if len(m.writes) > 0 {
			first.Target = m.writes[0].Target
		}
		if m.Rule(ruleset.MeansChange) != "" {
			first.Effect = model.EffectChanged
		}
		m.writes, m.verbRule = []model.Write{first}, cmp.Or(m.Rule(string(m.Action)), m.Rule(ruleset.MeansChange))
	} else if rule := m.Rule(ruleset.MeansNoChange); rule != "" {
		m.writes, m.verbRule = nil, rule
	}
	if name := m.Group("target"); name != "" && len(m.writes) > 0 {
		m.writes[0].Target = model.Object{Kind: cmp.Or(m.Group("target_kind"), m.writes[0].Target.Kind), Name: name}
	}
}

// verbAt finds a verb's clause and what it acts on: the words after it, or those before it
// ("Secret web created"), or else the clause before ("Secret web not found, creating it").
func (d *dialect) verbAt(m *message, ws words, at int) verb {
	start, end := ws.Clause(at)
	v := verb{word: &ws[at], before: ws[start:at], after: ws[at+1 : end], nextClause: ws.At(end)}
	v.previous, v.next = v.before.At(at-start-1), v.after.At(0)
	hasNoun := !leads(v.after[:v.after.Index(ruleset.WordLink)])
	if ws[end-1].End == ':' && end < len(ws) && !v.after.Has(ruleset.WordLink|ruleset.WordStatus) { // "Created pod: web-0"
		_, end = ws.Clause(end)
	}
	d.findTarget(m, &v, ws, at+1, end)
	if !hasNoun {
		if leads(v.before) && start > 0 {
			start, _ = ws.Clause(start - 1)
		}
		d.findTarget(m, &v, ws, start, at)
	}
	return v
}

// findTarget reads the noun phrase that starts at a place, and fills in what the verb's target still lacks.
func (d *dialect) findTarget(m *message, v *verb, ws words, from, to int) {
	to = from + ws[from:to].Index(ruleset.WordLink)
	var named model.Object
	isForeign := false
	if n := m.mentionIn(from, to); n != nil {
		named, to = n.Object, n.at
		named.Kind = cmp.Or(named.Kind, ws.At(to+1).Kind) // "the web Service"
	}
	for i := from; i < to && named.Name == "" && v.End == 0; i++ {
		isForeign = d.isForeignName(ws, i)
		if isForeign {
			named.Name, to = ws[i].Text, i
		}
	}
	v.object, v.head = ws[from:to], lexicon.Term{}
	for i := from; i < to; i++ {
		kind := d.kindAt(ws, i).Kind
		isCamelCase := lexicon.HasHump(kind) && ws[i].End != '='
		precedesName := kind != "" && named.Name != "" && i == to-1
		if ws[i].Kind != "" || isCamelCase || precedesName {
			v.target.Kind, v.head = kind, lexicon.Term{}
		} else if ws[i].Is(ruleset.WordStatus | ruleset.WordPart | ruleset.WordInternal) {
			v.head = ws[i].Term
		}
	}
	if goType := slices.IndexFunc(v.after, func(w word) bool { return w.Text[0] == '*' }); goType >= 0 && v.target.Kind == "" { // "web of type *v1.Service"
		v.target.Kind = d.ParseKind(v.after[goType].Text).Kind
	}
	if named.Name != "" && v.target.Name == "" {
		if !isForeign || d.IsKnownKind(v.target.Kind) {
			named.Kind = cmp.Or(named.Kind, v.target.Kind)
		}
		v.target = named
	}
}

// isForeignName reports whether a word names something outside Kubernetes, such as a DNS record or a database's user.
func (d *dialect) isForeignName(ws words, i int) bool {
	w, noun := &ws[i], ws.At(i-1)
	isPath := strings.HasPrefix(w.Text, "/") && noun.Is(lexicon.Verbs) // with no noun before it, a path is a file's
	if isPath || !noun.IsProse() || noun.End == '=' || d.isSecret(ws, i) || w.Term != (lexicon.Term{}) || w.End == '=' {
		return false
	}
	isOpaque := strings.ContainsAny(w.Text, "_/:") || strings.Count(w.Text, ".") > 1 && w.IsProse()
	isCode := strings.ContainsAny(w.Text, " *[{<") || strings.Contains(w.Text, "/v1") // a Go type, a dumped value or an apiVersion
	return (w.Quoted || isOpaque) && len(w.Text) > 1 && !isCode
}

func writeOf(w *word, target model.Object) model.Write {
	write := model.Write{Action: model.ActionDelete, Done: w.IsPast(), Target: target, Verb: w.Lower}
	switch {
	case w.Is(ruleset.WordCreate):
		write.Action = model.ActionCreate
	case w.Is(ruleset.WordEvict):
		write.Effect = model.EffectEvicted
	case w.Is(ruleset.WordRoll):
		write.Effect = model.EffectRolled
	case w.Is(ruleset.WordChanged):
		write.Action, write.Effect = model.ActionUpdate, model.EffectChanged
	case !w.Is(ruleset.WordDelete):
		write.Action = model.ActionUpdate
	}
	return write
}
