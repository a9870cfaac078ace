package mask

import "strings"

// mention is a value in a sentence about a secret.
type mention struct {
	value
	// introduced says that the sentence presents it as the secret's value: "token x", "the password is x".
	introduced bool
	// changed says that the sentence tells of a change: "changed from x to y".
	changed bool
	// mayBeName says that it stands where a Secret's name does: `secret "x" not found`.
	mayBeName bool
}

// mentioned hides the secrets that a sentence gives after a sensitive word, and returns the place after the last.
func (l *labelled) mentioned(level sensitivity, word span, changed bool) (resume int) {
	const maxWords = 7
	if level == public {
		return 0
	}
	name := l.of(word)
	isObject := l.at(word.start-1) == '/' || (isObjectName(name) && strings.Contains(name, "-"))
	i := l.skip(word.end, "\"'`]")
	m := mention{introduced: i == word.end && !isObject, changed: changed, mayBeName: !strings.EqualFold(name, "auth")}
	for n := 0; n < maxWords && l.at(i) == ' '; n++ {
		m.value = l.valueAt(i + 1)
		closesSentence := m.form == quoted && l.endsValue(m.start) && !l.endsValue(m.next)
		isNextField := m.form == bare && l.startsPair(m.start) && l.at(l.nameEnd(m.start)+1) != ' '
		if colon := l.nameEnd(m.start); isNextField && colon < m.end && l.at(colon) == ':' && m.introduced {
			m.start, m.mayBeName, isNextField = colon+1, false, false // credentials user:x
		}
		if closesSentence || isNextField {
			break
		}
		s := strings.TrimRight(l.of(m.span), ".")
		if m.isSecret(level, s) {
			l.secrets = append(l.secrets, span{m.start, m.start + len(s)})
			resume = m.next
		}
		i = l.skip(m.next, ":,")
		m.changed = m.changed || isChangeVerb(s)
		assigns := equalsAny(s, "is", "was", "value", "=", "->", "=>") || (m.changed && equalsAny(s, "from", "to"))
		endsInColon := l.at(m.next) == ':' && !isErrorWord(s)
		quotesInput := equalsAny(s, "got", "data", "given") && isQuote(l.at(i+1))
		m.introduced = assigns || endsInColon || quotesInput
		m.mayBeName = !assigns
	}
	return resume
}

// isSecret reports whether the mention, whose text is s, is the secret that a word of that level speaks of.
func (m mention) isSecret(level sensitivity, s string) bool {
	const minLength = 6
	switch {
	case !level.hides(s), isErrorWord(s) && m.form == bare:
		return false
	case level < credential:
		// A Secret's own name can be generated too, but is in lower case.
		isName := m.mayBeName && s == strings.ToLower(s)
		return (m.introduced || level == ambiguous) && isGenerated(s) && !isName
	case !m.introduced:
		isUID := len(s) == 36 && strings.Count(s, "-") == 4
		return isGenerated(s) && !isUID
	case m.changed && !m.mayBeName:
		return !isChangeVerb(s)
	case m.form == quoted:
		return level == password || (len(s) >= minLength && !isObjectName(s))
	}
	// A password that a person has chosen is mostly a word with digits or symbols.
	isChosen := len(s) >= minLength && isLetter(s[0]) && strings.ContainsAny(s, "0123456789!@#$%^&*")
	return isGenerated(s) || (isChosen && !isObjectName(s) && !isURL(s))
}

func isChangeVerb(word string) bool {
	return equalsAny(word, "change", "changed", "changing", "update", "updated", "updating", "rotate", "rotated", "rotating",
		"reset", "set", "setting", "differs")
}
