package meaning

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// wordNoun are the classes of everyday nouns, any of which may also be a kind.
const wordNoun = ruleset.WordInternal | ruleset.WordWeak | ruleset.WordSubject | ruleset.WordLibrary | ruleset.WordPlace

// findMentions returns the objects that a message names, in order.
func (d *dialect) findMentions(ws words) (mentions []mention) {
	var namespace string
	var kind model.Object // the latest that was given apart from a name
	inCause, failed := false, false
	for i := range ws {
		w := &ws[i]
		switch label := labelOf(ws, i); {
		case label == ruleset.RoleNamespace && lexicon.IsNamespace(w.Text):
			if !inCause { // an error's text may speak of any namespace
				namespace = cmp.Or(namespace, w.Text)
			}
		case label == ruleset.RoleKind || w.Text[0] == '*':
			kind = d.ParseKind(w.Text)
		case label == ruleset.RoleName && d.IsName(w.Text):
			mentions = append(mentions, mention{Object: model.Object{Kind: kind.Kind, Name: w.Text}, at: i, labelled: true, introduced: true, inCause: inCause})
		default:
			if m, found := d.mentionAt(ws, i); found {
				m.inCause = inCause
				mentions = append(mentions, m)
			}
		}
		failed = failed || w.Is(ruleset.WordFail)
		inCause = inCause || w.Is(ruleset.WordBecause) || failed && w.End == ':' && !introduces(ws, i)
	}
	for i := range mentions {
		m := &mentions[i]
		if m.Namespace == "" && !m.inCause && m.Kind != "Namespace" && (m.introduced || m.quoted) {
			m.Namespace = namespace
		}
		if m.Kind != "" {
			d.SplitNamespace(&m.Object, false)
		}
	}
	return mentions
}

// labelOf returns the role of the label before a word, as in "name: orders", "namespace=shop",
// "in namespace shop", "-n shop" and "reconciler kind Pod name web namespace shop".
func labelOf(ws words, i int) ruleset.Role {
	label, before := ws.At(i-1), ws.At(i-2)
	switch {
	case label.Lower == "-n":
		return ruleset.RoleNamespace
	case label.End == ':' || label.End == '=',
		label.Role == ruleset.RoleNamespace && (before.Is(ruleset.WordLink) || before.Lower == "the" || ws.At(i-3).Role == ruleset.RoleName),
		label.Role == ruleset.RoleName && ws.At(i+1).Role == ruleset.RoleNamespace,
		label.Role == ruleset.RoleKind && before.Role == ruleset.RoleController:
		return label.Role
	}
	return ruleset.RoleNone
}

// introduces reports whether a name is likely to follow the word at i.
func introduces(ws words, i int) bool {
	return ws.At(i).Kind != "" || ws.At(i).Is(ruleset.WordThing|ruleset.WordSubject) || isCustomKind(ws, i)
}

// isCustomKind reports whether a word is spelt like a kind. One capital shows that
// only inside a clause, and not at the end of a longer title.
func isCustomKind(ws words, i int) bool {
	w, before := ws.At(i), ws.At(i-1)
	switch {
	case w.Class&^wordNoun != 0 || w.Quoted || !lexicon.IsCapitalised(w.Text) || !strings.ContainsFunc(w.Text, unicode.IsLower):
		return false
	case strings.HasSuffix(w.Text, "ID") || strings.HasSuffix(w.Text, "Controller") || w.Role != ruleset.RoleNone && w.Class == 0:
		return false
	case lexicon.IsCapitalised(before.Text) && !ws.At(i-2).ClosesClause() && before.Class == 0:
		return false
	}
	return w.Text[1:] != w.Lower[1:] || !before.ClosesClause() && !w.IsGerund()
}

// kindAt returns the kind or resource that a word spells, and its group.
func (d *dialect) kindAt(ws words, i int) model.Object {
	switch w := ws.At(i); {
	case w.Kind != "":
		return model.Object{Kind: w.Kind}
	case isCustomKind(ws, i), strings.HasPrefix(w.Text, "*"):
		return d.ParseKind(w.Text)
	case ws.At(i+1).Quoted && strings.Contains(w.Text, "."): // the API server's words: queues.example.com "orders"
		if resource, group, _ := strings.Cut(w.Text, "."); resource == ruleset.Normal(resource) && strings.HasSuffix(resource, "s") && !d.IsKnownKind(resource) {
			return model.Object{Group: group, Resource: resource}
		}
		return d.ParseKind(w.Text)
	}
	return model.Object{}
}

// mentionAt reads the word at i as an object.
func (d *dialect) mentionAt(ws words, i int) (m mention, found bool) {
	w, lead := &ws[i], i-1
	isReference := strings.Contains(w.Text, "/")
	if isReference {
		m.Object, found = d.referenceAt(ws, i)
	} else {
		m.Name, m.plain = w.Text, !w.Quoted && !lexicon.LooksNamed(w.Text)
		found = w.Term == lexicon.Term{} && w.End != '=' && d.IsName(w.Text) && !isUUID(w.Text)
	}
	if !found || d.isSecret(ws, i) {
		return m, false
	}
	if before := ws.At(lead); before.Lower == "named" || before.Is(ruleset.WordThing) && ws.At(lead-1).Kind != "" {
		lead--
	}
	if before := ws.At(lead); before.End == 0 || before.End == ':' {
		kind := d.kindAt(ws, lead)
		m.Kind = cmp.Or(m.Kind, kind.Kind)
		m.Group = cmp.Or(m.Group, kind.Group)
		m.Resource = kind.Resource
		isReconciled := ws.At(lead-1).Is(ruleset.WordPass) && before.IsProse() && before.Class&^wordNoun == 0 // "syncing widget web-1"
		m.plain = m.plain && (!isReconciled || before.End != ':')
		m.introduced = kind.Kind != "" || before.Is(ruleset.WordThing|ruleset.WordSubject) || isReconciled && !m.plain
	}
	m.introduced = m.introduced || m.Kind != ""
	m.led = ws.At(i - 1).Is(wordOperative)
	m.at = i
	m.quoted = w.Quoted && ws.At(i-1).IsProse() && (ws.At(i-1).End == 0 || m.introduced)
	// A word that does not end its phrase is more likely the start of a longer noun.
	next := ws.At(i + 1)
	endsPhrase := w.End != 0 || next.Text == "" || next.Is(ruleset.WordLink|ruleset.WordFiller|ruleset.WordFail|ruleset.WordUnchanged|lexicon.Verbs)
	if m.plain {
		return m, m.introduced && endsPhrase && !w.IsGerund() && !w.IsPast()
	}
	return m, isReference || w.Quoted || m.introduced || m.led || endsPhrase || next.Kind != ""
}

// isSecret reports whether a word follows one such as "password". Once it is taken
// out of its line as a name, nothing would show that it needs masking.
func (d *dialect) isSecret(ws words, i int) bool {
	label := ws.At(i - 1)
	return label.Is(ruleset.WordSecret) || (label.End == '=' || label.End == ':') && d.keyOf(label.Text).Last.Is(ruleset.WordSecret)
}

// referenceAt reads a word with a slash, and tells it from prose such as and/or, net/http and linux/amd64.
func (d *dialect) referenceAt(ws words, i int) (o model.Object, ok bool) {
	w := &ws[i]
	if o, ok = d.ParseReference(w.Text); !ok {
		return o, false
	}
	head, tail, _ := strings.Cut(w.Lower, "/")
	switch first := d.Term(head); {
	case ws.At(i+1).Lower == "-n" && o.Kind != "": // library-go's Kind/name -n namespace
		o.Namespace, o.Name = "", tail
	case w.Quoted || introduces(ws, i-1):
	case first.Kind != "" && o.Kind == "": // kubectl's deployment/web
		o = model.Object{Kind: first.Kind, Name: o.Name}
	case o.Kind != "":
		ok = !first.Is(lexicon.Verbs|ruleset.WordPass) && strings.ContainsFunc(o.Kind, unicode.IsLower)
	case first.Is(ruleset.WordLibrary) || d.Term(tail).Class != 0 && !lexicon.LooksNamed(head):
		ok = false
	default:
		ok = lexicon.LooksNamed(w.Text) || ws[:i].Has(wordOperative|lexicon.Verbs) || ws.At(i-1).Is(ruleset.WordLink) || i == 0
	}
	return o, ok
}

// isUUID reports whether s is spelt like a uid, which some messages quote in place of a name.
func isUUID(s string) bool { return len(s) == 36 && isGenerated(s) }
