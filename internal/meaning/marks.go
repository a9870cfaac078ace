package meaning

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// findMark reads the start or end of a pass, or of a step within one.
func (d *dialect) findMark(p *phrase, words []word) {
	const reach = 4 // words between the verb and what belongs to it
	for len(words) > 0 && !words[0].isWord() {
		words = words[1:]
	}
	at := slices.IndexFunc(words, func(w word) bool { return w.class&(ruleset.WordPass|ruleset.WordPassDone) != 0 && !w.quoted })
	if at < 0 || at > reach || p.fails {
		return
	}
	var near ruleset.Class
	for i := range words[:min(len(words), at+reach+2)] {
		if i < at && words[i].class&(ruleset.WordUnchanged|ruleset.WordDoubt|ruleset.WordRequeue|ruleset.WordLink|wordAction) != 0 && words[i].lower != "of" {
			return
		}
		near |= words[i].class
	}
	switch {
	case near&(ruleset.WordFinish|ruleset.WordPassDone) != 0:
		p.mark = model.MarkEnd
	case near&ruleset.WordBegin != 0 || at == 0:
		p.mark = model.MarkStart
	default:
		return
	}
	if d.findNoun(p, words[at+1:]); p.noun == "" {
		if d.findNoun(p, words[:at]); at > 1 { // in a sentence, a capital is no sign of a kind
			p.nounKind = ""
		}
	}
}

// findNoun reads what a mark is about.
func (d *dialect) findNoun(p *phrase, words []word) {
	const passing = ruleset.WordFiller | ruleset.WordBegin | ruleset.WordFinish | ruleset.WordThing | ruleset.WordSubject
	for i := range words[:min(len(words), 5)] {
		w := &words[i]
		_, isReference := w.reference()
		if kind, _ := d.kindAt(words, i); kind != "" && !w.quoted {
			p.stepKind, p.noun = kind, cmp.Or(p.noun, ruleset.Normal(kind))
			if i == 0 {
				p.nounKind = kind
			}
			return
		}
		switch {
		case w.lower == "of" || w.lower == "for":
			if p.noun != "" {
				return
			}
		case isReference || w.quoted || !w.isWord() || w.class&(ruleset.WordLink|ruleset.WordRequeue) != 0, w.class&ruleset.WordSubject != 0 && p.noun == "":
			return
		case w.class&passing != 0:
		case p.noun == "":
			if p.noun = ruleset.Normal(w.text); isCapitalised(w.text) {
				p.nounKind = w.text
			}
		case !w.looksNamed():
			p.nounKind = ""
		}
		if w.ends != 0 {
			return
		}
	}
}
