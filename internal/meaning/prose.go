package meaning

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// findObject reads the first object that a message names.
func (d *dialect) findObject(p *phrase, words []word) {
	inCause := false // past a colon, a name is most often a child's or a library's
	for i := range words {
		o, found := d.objectAt(p, words, i, inCause)
		inCause = inCause || words[i].ends == ':' && p.mark == "" && words[i].class&(ruleset.WordThing|ruleset.WordSubject) == 0 && d.kindBefore(words, i+1) == ""
		if !found {
			continue
		}
		switch acted := o.Name == p.target.Name; {
		case acted && o.Namespace == "" && p.action != model.ActionUpdate:
			continue
		case acted || d.isCommonKind(o.Kind) && (!p.operative || !p.fails):
			if p.rank == 0 {
				p.object, p.rank = o, rankChild
			}
			if acted { // "Created Pod a/b for Widget a/c"
				continue
			}
		case o.Namespace == "" && i > 0 && words[i-1].class&ruleset.WordPass != 0 && !words[i].quoted: // may as well be a step
			p.object, p.rank = o, rankLone-1
		case p.operative || o.Kind != "" || p.fails && o.Namespace != "":
			p.object, p.rank = o, rankOwner
			if p.mark != "" && i > 0 && p.noun == ruleset.Normal(words[i-1].text) {
				p.noun = ""
			}
		case p.rank == 0:
			p.object, p.rank = o, rankLone+1
		}
		break
	}
	if p.object.Namespace != "" || !strings.Contains(p.template, "amespace") {
		return
	}
	if namespace, name := labelled(words, "namespace"), labelled(words, "name"); namespace != "" && name != "" {
		p.object, p.rank = model.Object{Namespace: namespace, Name: name}, rankOwner
	} else if p.rank == rankOwner && !p.fails {
		p.object.Namespace = namespace
	}
}

// kindBefore returns the kind that the word before words[i] spells, if any.
func (d *dialect) kindBefore(words []word, i int) string {
	if i == 0 || words[i-1].ends == '.' {
		return ""
	}
	if kind := d.Kinds[words[i-1].lower]; kind != "" || !spellsKind(words, i-1) {
		return kind
	}
	return words[i-1].text
}

// objectAt reads words[i] as an object.
func (d *dialect) objectAt(p *phrase, words []word, i int, inCause bool) (o model.Object, found bool) {
	const leads = ruleset.WordPass | ruleset.WordPassDone | ruleset.WordThing | ruleset.WordSubject | ruleset.WordFinish | ruleset.WordBegin
	w, before := &words[i], &word{lower: " "}
	if i > 0 {
		before = &words[i-1]
	}
	o, found = w.reference()
	if !found && (i == 0 || inCause || !w.isName() || isUUID(w.text) || !w.quoted && d.Kinds[w.text] != "") {
		return o, false
	}
	kind := d.kindBefore(words, i)
	introduced := kind != "" || before.class&leads != 0
	if found {
		everyday := d.Words[o.Name] != 0 && !introduced || d.Kinds[o.Namespace] != "" || d.Words[o.Namespace]&ruleset.WordLibrary != 0
		found = w.quoted || !everyday && (introduced || o.Kind != "" || w.looksNamed() || p.operative && !inCause || before.lower == "for" || i == 0 && w.ends == ':')
	} else {
		o = model.Object{Name: w.text, Namespace: namespaceAfter(words, i)}
		last := i == len(words)-1 || w.ends != 0
		found = w.quoted && before.isWord() && before.lower != "namespace" || o.Namespace != "" && (introduced || w.looksNamed()) ||
			w.class == 0 && p.stepKind == "" && !d.isCommonKind(kind) && (introduced && w.looksNamed() && (p.operative || before.class&ruleset.WordSubject != 0 || kind != "" && i > 1) ||
				last && p.operative && (kind != "" || p.mark != "" && before.ends == ':'))
	}
	o.Kind = cmp.Or(o.Kind, kind)
	return o, found
}

// isUUID reports whether s is spelt like a uid, which some messages quote in place of a name.
func isUUID(s string) bool { return len(s) == 36 && s[8] == '-' && isGenerated(s) }
