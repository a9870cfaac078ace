package text

import "strings"

// Phrase is a stretch of prose, or a command or a setting within it.
type Phrase struct {
	Text string
	Code bool
}

// Phrases splits prose at its pairs of backticks. One that has no partner stays text.
func Phrases(prose string) []Phrase {
	var phrases []Phrase
	for {
		before, rest, _ := strings.Cut(prose, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed {
			return append(phrases, Phrase{Text: prose})
		}
		phrases = append(phrases, Phrase{Text: before}, Phrase{Text: code, Code: true})
		prose = after
	}
}
