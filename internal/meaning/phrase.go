package meaning

import (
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
	life                           model.ProcessEvent

	// fails and doubts say that the message has such a word, and reportsFailure that it is an error's own text.
	fails, doubts, reportsFailure bool
	// writeFails is set for "error creating …", and settled where something has been done already.
	writeFails, settled         bool
	harmless, conflict, isError bool
	err                         string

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
	for i := 1; i < len(words); i++ { // "member 0" and "member 1" are two steps
		if words[i-1].class&ruleset.WordPlace != 0 {
			p.signature = mix(p.signature, hash(words[i].text))
		}
	}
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

func (p *phrase) findFailure(words []word) {
	for i := range words {
		w := &words[i]
		// "0 failed" and "no error" are good news.
		fails := w.class&ruleset.WordFail != 0 && !w.quoted && (i == 0 || words[i-1].isWord() && words[i-1].lower != "no" && words[i-1].lower != "without" || words[i-1].quoted || words[i-1].looksNamed() && len(words[i-1].text) > 3)
		p.fails = p.fails || fails
		p.reportsFailure = p.reportsFailure || fails && (i == 0 || w.ends == ':' || i+1 < len(words) && words[i+1].lower == "to" || words[i-1].class&(ruleset.WordPass|ruleset.WordOperative) != 0)
		p.doubts = p.doubts || w.class&ruleset.WordDoubt != 0
		p.harmless = p.harmless || w.class&ruleset.WordHarmless != 0 && !p.reportsFailure
		p.writeFails = p.writeFails || p.fails && i < 4 && w.class&wordAction != 0
		p.settled = p.settled || w.lower == "already"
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
