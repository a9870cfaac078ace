package meaning

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// longestMessage bounds how much of a message is read, in bytes.
const longestMessage = 4096

// waitingPause stands in for the pause of a pass that says that it waits, but not for how long.
const waitingPause = 2 * time.Second

// phrase is what a message says, whatever fields come with it.
type phrase struct {
	template  string
	signature uint64
	nothing   bool
	// echo is set for a message that repeats a Kubernetes Event, of that type and reason.
	echo              bool
	eventType, reason string

	object model.Object
	rank   int
	passID string

	mark model.Mark
	// noun is what a mark is about, Normal; nounKind is the same if it is spelt
	// like a kind; stepKind is a common kind among the words that follow.
	noun, nounKind, stepKind string
	requeue                  time.Duration
	// retries is set where the message speaks of another try.
	retries, operative, background bool
	life                           model.Life

	// fails and doubts say that the message has such a word, and reportsFailure that it is an error's own text.
	fails, doubts, reportsFailure bool
	harmless, conflict, isError   bool
	err                           string

	action model.Action
	// denies is set for a message that says that nothing was done, and internal
	// for one whose verb acts on no object: a finalizer, a cache.
	done, denies, internal bool
	target                 model.Object
	// nouns are the words that describe the target, Normal and joined.
	nouns string

	change model.Value
}

func (d *dialect) readPhrase(message string) *phrase {
	message = message[:min(len(message), longestMessage)]
	lower := lowerASCII(message)
	p := &phrase{}
	var said phrase // what line rules say, which overrules what the words suggest
	message, lower = d.applyLineRules(&said, message, lower)
	p.template = Template(message)
	p.signature = hash(p.template)

	words := d.split(message, lower)
	p.findFailure(words)
	p.findRequeue(words)
	d.findMark(p, words)
	if !said.denies && p.mark == "" {
		d.findAction(p, words)
	}
	d.findObject(p, words)
	p.findChange(words)
	p.overrule(&said)
	return p
}

// applyLineRules fills in what the profiles' line rules say, and returns the part of the message that is left to read.
func (d *dialect) applyLineRules(p *phrase, message, lower string) (string, string) {
	for i := range d.Lines {
		rule := &d.Lines[i]
		if rule.Contains != nil && !slices.ContainsFunc(rule.Contains, func(s string) bool { return strings.Contains(lower, s) }) {
			continue
		}
		if rule.Match != nil {
			found := rule.Match.FindStringSubmatch(message)
			if found == nil {
				continue
			}
			for n, group := range rule.Match.SubexpNames() {
				if group == "rest" {
					message, lower = found[n], lowerASCII(found[n])
				}
				p.capture(group, found[n])
			}
		}
		p.mean(rule.Means)
	}
	return message, lower
}

func (p *phrase) capture(group, text string) {
	target := map[string]*string{
		"kind": &p.object.Kind, "namespace": &p.object.Namespace, "name": &p.object.Name, "pass_id": &p.passID,
		"target_kind": &p.target.Kind, "target": &p.target.Name, "error": &p.err, "field": &p.change.Field, "value": &p.change.Text,
		"type": &p.eventType, "reason": &p.reason,
	}[group]
	if target != nil {
		setOnce(target, text)
	}
}

func (p *phrase) mean(means string) {
	switch means {
	case ruleset.MeansPassStart:
		p.mark = cmp.Or(p.mark, model.MarkStart)
	case ruleset.MeansPassEnd:
		p.mark = cmp.Or(p.mark, model.MarkEnd)
	case ruleset.MeansCreate, ruleset.MeansDelete, ruleset.MeansUpdate:
		p.action = cmp.Or(p.action, model.Action(means))
	case ruleset.MeansStart, ruleset.MeansStop, ruleset.MeansDeath, ruleset.MeansDeposed, ruleset.MeansTrouble:
		p.life = cmp.Or(p.life, model.Life(means))
	case ruleset.MeansNoChange:
		p.denies = true
	case ruleset.MeansError:
		p.isError = true
	case ruleset.MeansConflict:
		p.conflict = true
	case ruleset.MeansWatchError:
		p.isError, p.operative, p.background = true, true, true
	case ruleset.MeansBackground:
		p.background = true
	case ruleset.MeansEvent:
		p.echo = true
	case ruleset.MeansNothing:
		p.nothing = true
	}
}

func (p *phrase) overrule(said *phrase) {
	p.nothing, p.passID = said.nothing, said.passID
	p.echo, p.eventType, p.reason = said.echo, said.eventType, said.reason
	if !p.operative || p.rank != rankOwner { // "error syncing a/b: failed to list …" is about a/b
		p.life, p.background = said.life, said.background
	}
	p.conflict, p.isError, p.err = said.conflict, said.isError, said.err
	p.denies = p.denies || said.denies
	p.operative = said.operative || p.operative && !p.background && p.life == ""
	if said.object.Name != "" {
		p.object, p.rank = said.object, rankRequest+1
	}
	if said.mark != "" {
		p.mark, p.noun, p.nounKind, p.stepKind, p.operative = said.mark, "", "", "", true
	}
	if said.action != "" {
		p.action, p.done, p.internal = said.action, true, false
	}
	if said.target.Name != "" {
		p.target = model.Object{Kind: cmp.Or(said.target.Kind, p.target.Kind), Name: said.target.Name}
	}
	if said.change.Text != "" {
		p.change = model.Value{Field: cmp.Or(said.change.Field, "value"), Text: said.change.Text, Key: hash(said.change.Field)}
	}
}

func (p *phrase) findFailure(words []word) {
	for i := range words {
		w := &words[i]
		// "0 failed" and "no error" are good news.
		fails := w.class&ruleset.WordFail != 0 && !w.quoted && (i == 0 || words[i-1].isWord() && words[i-1].lower != "no" && words[i-1].lower != "without" || words[i-1].quoted || words[i-1].looksNamed() && len(words[i-1].text) > 3)
		p.fails = p.fails || fails
		p.reportsFailure = p.reportsFailure || fails && (i == 0 || w.ends == ':' || i+1 < len(words) && words[i+1].lower == "to" || words[i-1].class&(ruleset.WordPass|ruleset.WordOperative) != 0)
		p.doubts = p.doubts || w.class&ruleset.WordDoubt != 0
		p.harmless = p.harmless || w.class&ruleset.WordHarmless != 0 && !p.reportsFailure
		p.operative = p.operative || w.class&(ruleset.WordPass|ruleset.WordPassDone|ruleset.WordOperative) != 0 && i < 6 && w.lower != "handling" && w.lower != "processing"
	}
}

// findRequeue reads an announced pause: "next run in 10m0s", "again in 10 seconds".
func (p *phrase) findRequeue(words []word) {
	announced := false
	for i := range words {
		w := &words[i]
		announced = announced || w.class&(ruleset.WordRequeue|ruleset.WordWait) != 0
		p.retries = p.retries || w.class&ruleset.WordRequeue != 0
		if w.class&ruleset.WordWait != 0 {
			p.requeue = waitingPause
		}
		if !announced || w.isWord() {
			continue
		}
		spelt := w.lower
		if _, err := strconv.ParseFloat(spelt, 64); err == nil && i+1 < len(words) {
			for _, unit := range [...]string{"sec", "min", "hour"} {
				if strings.HasPrefix(words[i+1].lower, unit) {
					spelt += unit[:1]
				}
			}
		}
		if pause, err := time.ParseDuration(spelt); err == nil {
			p.requeue = pause
			return
		}
	}
}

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
