package mask

import "strings"

// assigned hides the value that begins at start and is assigned to word, if level calls for it.
// Like the other methods here, it returns the place where the walk goes on, or 0 for the next word.
func (l *labelled) assigned(level sensitivity, word span, sep separator, start int) int {
	column, startsLine := l.indent(word.start)
	// In YAML, a block of text or a nested map begins on the next line.
	if next := l.skip(start+1, "-+ "); sep == colon && oneOf(l.at(start), "|>") && l.at(next) == '\n' {
		return l.hideIf(level > suspect, span{next, l.blockEnd(next, column)})
	}
	if sep == colon && l.at(start) == '\n' {
		l.enterMap(max(suspect, l.inside.at(start)), word, start)
		return 0
	}
	v := l.valueAt(start)
	if v.form == bracketed {
		return l.bracketed(level, word, start)
	}
	// In "Authorization: Bearer x", the secret follows the scheme.
	if scheme := l.nameEnd(v.start); l.at(scheme) == ' ' && isAuthScheme(l.text[v.start:scheme]) && level > suspect {
		if rest := l.valueAt(scheme + 1); !isErrorWord(l.of(rest.span)) && !l.startsPair(rest.start) {
			return l.hide(level, rest)
		}
		return 0
	}
	if v.form == bare && sep == colon && l.continuesError(level, v) {
		return l.mentioned(min(level, credential), span{word.start, start - 1}, false)
	}
	if v.form == bare && level >= credential && v.end > v.start {
		v.end = max(v.end, l.phraseEnd(word, v, startsLine && sep == colon))
		v.next = v.end
	}
	return l.hide(level, v)
}

func isAuthScheme(word string) bool {
	return equalsAny(word, "Basic", "Bearer", "Token", "ApiKey", "Digest", "Negotiate", "NTLM", "OAuth", "SSWS", "Splunk", "GenieKey", "Bot", "AWS", "AWS4-HMAC-SHA256")
}

// bracketed hides a list or a dump of bytes whole. A map is left to its keys.
func (l *labelled) bracketed(level sensitivity, word span, start int) int {
	v := l.valueAt(start)
	holdsMap := isMap(l.text[v.start-1 : v.next])
	if holdsMap && l.inside.at(start) != public {
		return 0
	}
	contents := strings.Trim(l.of(v.span), "\"' \n")
	isHeader := equalsAny(l.of(word), "cookie", "set-cookie", "authorization")
	isHexDump := strings.HasPrefix(contents, "00000000 ")
	if level >= credential && (isHeader || isHexDump) {
		return l.hideIf(true, v.span)
	}
	if unclosed := v.next == v.end; holdsMap || unclosed {
		if l.inside.at(start) == public {
			l.inside = scope{suspect, v.end}
		}
		if v.next > v.end || strings.ContainsAny(contents, ":=") {
			return 0
		}
	}
	if only := l.valueAt(v.start); only.form == quoted && only.next == v.end {
		return l.hide(level, only)
	}
	if level >= credential {
		return l.hide(level, v)
	}
	for i := v.start; i < v.end; {
		item := l.valueAt(i)
		l.hide(suspect, item)
		i = l.skip(max(item.next, i+1), ", ")
	}
	return v.end
}

// continuesError reports whether the bare value after ": " is rather the next part of an error, or the next field after an empty one.
func (l *labelled) continuesError(level sensitivity, v value) bool {
	first := l.of(v.span)
	// quotes is set if a quotation follows the first word, and goesOn if more of a sentence does.
	quotes := l.at(v.end) == ' ' && isQuote(l.at(v.end+1))
	wordFollows := l.at(v.end) == ' ' && isLetter(l.at(v.end+1)) && !l.startsPair(v.end+1)
	goesOn := wordFollows || l.at(v.end) == ':'
	switch {
	case l.startsStructField(v.start):
		return true
	case isErrorWord(first):
		return goesOn || quotes || !equalsAny(first, "secret", "token", "key", "value")
	case isNumber(first):
		return len(first) == len("401") && goesOn
	case isObjectName(first):
		return quotes
	case isWord(first):
		return level < credential || quotes || (level == credential && goesOn)
	}
	return false
}

// startsStructField reports whether an exported field of a printed Go struct, such as "Name:", begins at i.
func (l *labelled) startsStructField(i int) bool {
	end := l.nameEnd(i)
	return isUpper(l.at(i)) && l.at(end) == ':' && l.startsPair(i) && isWord(l.text[i:end])
}

// phraseEnd returns the end of a bare value that may hold spaces, or 0 if nothing shows where it ends.
func (l *labelled) phraseEnd(word span, v value, wholeLine bool) int {
	const maxWords = 6
	if wholeLine {
		end := l.lineEnd(v.end)
		if quote := strings.IndexByte(l.text[v.end:end], '"'); quote >= 0 {
			end = v.end + quote
		}
		return end
	}
	end := v.end
	if strings.HasSuffix(strings.ToLower(l.of(word)), "cookie") {
		for l.at(end) == ';' && l.startsPair(l.skip(end+1, " ")) {
			end = l.bareEnd(l.skip(end+1, " "))
		}
		return end
	}
	// Only a printed Go struct, "Key:value", shows where such a value ends: at the next field or the closing brace.
	isFlag := l.at(word.start) == '-'
	spaceAfterColon := l.at(word.end) == ':' && l.at(word.end+1) == ' '
	if isFlag || spaceAfterColon || l.at(word.end) == '=' {
		return 0
	}
	for range maxWords {
		if oneOf(l.at(end), "}]") || (l.at(end) == ',' && l.startsPair(end+1)) {
			return end
		}
		if l.at(end) != ' ' {
			break
		}
		next := l.bareEnd(end + 1)
		if l.startsPair(end+1) || isPlaceholder(l.text[end+1:next]) {
			return end
		}
		end = next
	}
	return 0
}

// hide hides a value if its level calls for it, and then the value that an arrow says it became.
func (l *labelled) hide(level sensitivity, v value) (resume int) {
	for {
		if level.hides(l.of(v.span)) {
			l.secrets = append(l.secrets, v.span)
			resume = v.next
		}
		from := l.skip(v.next, ") ")
		arrow, _, _ := strings.Cut(l.text[from:min(from+len("--> "), len(l.text))], " ")
		if !equalsAny(arrow, "->", "-->", "=>", "→", "!=", "to", "vs") {
			return resume
		}
		v = l.valueAt(l.skip(from+len(arrow), " "))
		if arrow == "to" && v.form == bare && isWord(l.of(v.span)) {
			return resume
		}
	}
}

func (l *labelled) hideIf(condition bool, secret span) int {
	if !condition {
		return 0
	}
	l.secrets = append(l.secrets, secret)
	return secret.end
}
