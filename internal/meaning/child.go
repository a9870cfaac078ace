package meaning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// readAction says what was done to which child.
func (d *dialect) readAction(e *model.Observation, p *phrase, l *layout.Line, f *facts) {
	e.Action, e.Done = p.action, p.done || f.echo && reportsDone(f.reason)
	if f.outcome != "" {
		outcome := strings.ToLower(f.outcome)
		if class := d.Words[outcome]; class&wordAction != 0 && !p.denies {
			e.Action, e.Done = actionOf(class), strings.HasSuffix(outcome, "ed")
		} else if class&ruleset.WordUnchanged != 0 || outcome == "none" {
			e.Action = ""
		}
	}
	if e.Action == "" && e.Mark == "" && p.stepKind != "" {
		e.Action = model.ActionEnsure
	}
	if e.Action == "" {
		e.Done = false
		return
	}
	if e.Target = p.target; p.internal {
		return
	}
	// A field is surer than a plain word that only stands where a name would.
	if child := d.childIn(p, l, f); e.Target.Name == "" || child.Name != "" && child.Kind == e.Target.Kind && !strings.ContainsAny(e.Target.Name, "-0123456789") {
		e.Target = model.Object{Kind: cmp.Or(child.Kind, p.target.Kind, p.stepKind), Namespace: child.Namespace, Name: child.Name}
	}
	if f.kind != "" && f.kind != e.Object.Kind && (e.Target.Kind == "" || !d.isCommonKind(e.Target.Kind) || e.Target.Name != p.target.Name) {
		e.Target.Kind = f.kind
	}
	// What the line only mentions is, on a line that acts, what it acts on.
	if e.Target.Name == "" && e.ObjectFrom == model.FromMention && (e.Target.Kind == "" || e.Object.Kind == "" || e.Target.Kind == e.Object.Kind) {
		e.Target = model.Object{Kind: cmp.Or(e.Target.Kind, e.Object.Kind), Namespace: e.Object.Namespace, Name: e.Object.Name}
	}
}

// childIn finds the field that most surely names a child.
func (d *dialect) childIn(p *phrase, l *layout.Line, f *facts) (child model.Object) {
	best := 0
	for i, k := range f.keys {
		named := k.part == ruleset.RoleName
		rank := 0
		switch {
		case i == f.owner || k.part == ruleset.RoleNamespace || k.part == ruleset.RoleKind:
		case k.role == ruleset.RoleName && (i != f.name || l.Fields[i].Value != f.ownerName):
			rank = 3
		case k.role == ruleset.RoleChild, k.role == ruleset.RoleObject && !f.echo && f.owner >= 0:
			rank = 3
		case k.role != ruleset.RoleNone || f.owner >= 0 && k.stem == f.keys[f.owner].stem || k.last&(ruleset.WordVolatile|ruleset.WordState) != 0:
		case k.kind != "" && (k.kind == p.target.Kind || k.kind == p.stepKind), len(k.stem) > 2 && (named || !k.plural) && strings.Contains(p.nouns, k.stem):
			rank = 4
		case k.kind != "" && p.target.Kind == "" && !k.plural:
			rank = 2
		case named && (p.target.Kind == "" || k.kind == ""):
			rank = 1
		}
		if rank <= best {
			continue
		}
		if c, _ := d.reference(l, f, i); c.Name != "" && (c.Name[0] > '9' || strings.Trim(c.Name, "0123456789.") != "") && c.Name != "true" && c.Name != "false" {
			child, best = c.Object, rank
			if child.Kind = cmp.Or(child.Kind, k.kind); child.Kind == "" && rank == 4 {
				child.Kind = cmp.Or(p.target.Kind, k.label)
			}
		}
	}
	return child
}

const wordAction = ruleset.WordCreate | ruleset.WordDelete | ruleset.WordUpdate

func actionOf(class ruleset.Class) model.Action {
	switch {
	case class&ruleset.WordCreate != 0:
		return model.ActionCreate
	case class&ruleset.WordDelete != 0:
		return model.ActionDelete
	}
	return model.ActionUpdate
}

// findAction reads a message's verb, and the child that it acts on.
func (d *dialect) findAction(p *phrase, words []word) {
	const latestLead = 2 // "Controller created pod" still leads with its verb
	at, letters := -1, 0
	for i := range words {
		w := &words[i]
		if w.class&wordAction != 0 && at < 0 && !w.quoted {
			past := strings.HasSuffix(w.lower, "ed")
			if letters == 0 || letters <= latestLead && i+1 < len(words) && w.lower != "set" && (past || strings.HasSuffix(w.lower, "ing")) || past && closesClause(words, i) {
				at = i
			}
		}
		// "Deleting X if it exists" changes nothing for sure, but "Deleting X because it is not needed" does.
		if w.class&(ruleset.WordUnchanged|ruleset.WordFail|ruleset.WordDoubt) != 0 && !w.quoted && (at < 0 || qualifies(words, at, i)) {
			p.denies = w.lower != "or"
			return
		}
		if w.class&ruleset.WordFiller == 0 && w.isWord() {
			letters++
		}
	}
	if at < 0 {
		return
	}
	verb := &words[at]
	p.action, p.done = actionOf(verb.class), strings.HasSuffix(verb.lower, "ed")
	if at+2 < len(words) && words[at+1].lower == "a" && words[at+2].lower == "new" {
		p.done = true
	}
	before, after := words[:at], words[at+1:]
	if !closesClause(words, at) || at == 0 || verb.ends == ':' {
		d.findTarget(p, after, verb.ends == ':' && at > 0)
	}
	if closesClause(words, at) && p.target.Name == "" || p.target.Kind == "" && verb.ends == ':' {
		named := p.target
		if d.findTarget(p, before, false); named.Name != "" {
			p.target.Namespace, p.target.Name = named.Namespace, named.Name
		}
	}
	// "Adding X to the queue" and "Removed X from the pool" leave X as it is.
	moves := (verb.lower == "adding" || strings.HasPrefix(verb.lower, "remov")) &&
		slices.ContainsFunc(after, func(w word) bool { return w.lower == "to" || w.lower == "from" })
	if (p.internal || moves) && p.action != model.ActionUpdate {
		p.action = ""
	}
}

// closesClause reports whether words[at] is the last word of its clause, as in "Secret created: x" and "pod was deleted in time".
func closesClause(words []word, at int) bool {
	return at > 0 && (at == len(words)-1 || words[at].ends != 0 || words[at+1].class&ruleset.WordLink != 0 || words[at+1].lower == "successfully")
}

// qualifies reports whether the word at i takes back the verb before it.
func qualifies(words []word, verb, i int) bool {
	switch words[i].lower {
	case "if", "skipped", "skipping", "unchanged", "dry", "dryrun":
		return true
	}
	if words[i].class&ruleset.WordFail != 0 { // "Creating X failed", but not "Creating X for a failed node"
		return !slices.ContainsFunc(words[verb:i], func(w word) bool { return w.class&ruleset.WordLink != 0 }) || i == len(words)-1 || words[i].ends != 0
	}
	return i == verb+1 && words[i].lower == "or" || i <= verb+2 && words[i].lower == "not"
}

// findTarget reads a noun phrase such as "a new Jenkins Master Pod ns/name". If introduced, a name may come first.
func (d *dialect) findTarget(p *phrase, words []word, introduced bool) {
	const longest = 7
	for i := 0; i < min(len(words), longest); i++ {
		w := &words[i]
		last := i == len(words)-1 || w.ends != 0 || words[i+1].class&(ruleset.WordLink|ruleset.WordFiller) != 0
		if kind, taken := d.kindAt(words, i); kind != "" && !w.quoted {
			p.target.Kind, p.nouns, p.internal, introduced = kind, p.nouns+strings.ToLower(kind), false, true
			i += taken - 1
			continue
		}
		reference, isReference := w.reference()
		switch {
		case w.class&ruleset.WordLink != 0 && !w.quoted:
			return
		case isReference && (introduced || w.quoted || strings.ContainsAny(w.text, "-0123456789") || reference.Kind != ""):
			p.target = model.Object{Kind: cmp.Or(reference.Kind, p.target.Kind), Namespace: reference.Namespace, Name: reference.Name}
		case w.class&ruleset.WordInternal != 0 && !w.quoted && (last || !spellsKind(words, i) || !words[i+1].isName()):
			p.internal, introduced = true, false
			continue
		case w.isName() && !p.internal && (w.quoted || w.looksNamed() && (last || introduced) || last && introduced && w.class == 0 && !strings.HasSuffix(w.text, "ing")):
			p.target.Name = w.text
			p.target.Namespace = namespaceAfter(words, i)
		case w.class&ruleset.WordFiller != 0:
			continue
		default:
			p.nouns += ruleset.Normal(w.text)
			if introduced = w.class&ruleset.WordThing != 0 || isCapitalised(w.text); isCapitalised(w.text) && w.class&ruleset.WordThing == 0 && !d.isCommonKind(p.target.Kind) {
				p.target.Kind = w.text
			}
			if w.ends != 0 && w.ends != ':' {
				return
			}
			continue
		}
		// The kind may follow the name: "resource web of Type *v1.Service".
		for j := i + 1; j < min(len(words), i+4) && p.target.Kind == ""; j++ {
			if kind := kindOf(words[j].text); kind != words[j].text && isCapitalised(kind) {
				p.target.Kind = kind
			} else if j == i+1 {
				p.target.Kind, _ = d.kindAt(words, j)
			}
		}
		return
	}
}

// kindAt reads the kind that words[i:] start with: a common one of up to three words, or a Go type.
func (d *dialect) kindAt(words []word, i int) (kind string, taken int) {
	if w := &words[i]; strings.HasPrefix(w.text, "*") || strings.HasPrefix(w.text, "Kind=") {
		return kindOf(w.text), 1
	}
	var joined [64]byte
	spelt := joined[:0]
	for n := 1; n <= 3 && i+n <= len(words) && len(spelt)+len(words[i+n-1].lower) <= len(joined); n++ {
		spelt = append(spelt, words[i+n-1].lower...)
		if found := d.Kinds[string(spelt)]; found != "" {
			kind, taken = found, n
		}
	}
	return kind, taken
}

// namespaceAfter reads "in namespace X" after the name at words[i].
func namespaceAfter(words []word, i int) string {
	if i+3 < len(words) && words[i+1].lower == "in" && words[i+2].lower == "namespace" && words[i+3].isName() {
		return words[i+3].text
	}
	return ""
}
