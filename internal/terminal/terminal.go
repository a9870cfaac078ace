// Package terminal wraps and colours text for the terminal that will show it.
package terminal

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/loopwatch/loopwatch/internal/text"
)

// The terminal's codes for the styles in use.
const (
	Bold   = "1"
	Faint  = "2"
	Red    = "1;31"
	Green  = "1;32"
	Yellow = "1;33"
	Cyan   = "36"
)

// Width returns the width of the terminal that a stream is, or 0 if it is none.
func Width(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Style says how text is laid out. The zero value neither wraps nor colours.
type Style struct {
	Colour bool
	// Width is where prose is wrapped.
	Width int
}

// StyleOf returns the style that suits a stream: the zero value unless it is a terminal.
func StyleOf(stream any) Style {
	const minWidth, maxWidth = 50, 120
	width := Width(stream)
	if width == 0 {
		return Style{}
	}
	return Style{Width: min(max(width-1, minWidth), maxWidth), Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Paint gives a string one of the codes, if there is colour.
func (s Style) Paint(code, plain string) string {
	if !s.Colour || code == "" || plain == "" {
		return plain
	}
	return "\x1b[" + code + "m" + plain + "\x1b[0m"
}

// Wrap breaks prose into lines that fit beside an indent. A command between
// backticks is never broken, so that it can be copied.
func (s Style) Wrap(prose string, indent int) (lines []string) {
	var line string
	var used int
	add := func(word, code string, attached bool) {
		size := utf8.RuneCountInString(word)
		word = s.Paint(code, word)
		switch {
		case attached || used == 0:
			line, used = line+word, used+size
		case s.Width > 0 && used+1+size > s.Width-indent:
			lines, line, used = append(lines, line), word, size
		default:
			line, used = line+" "+word, used+1+size
		}
	}
	for _, phrase := range text.Phrases(prose) {
		if phrase.Code {
			add("`"+phrase.Text+"`", Cyan, false)
			continue
		}
		for i, word := range strings.Fields(phrase.Text) {
			// Punctuation that follows a command stays on its line.
			add(word, "", i == 0 && !strings.HasPrefix(phrase.Text, " "))
		}
	}
	if used > 0 {
		lines = append(lines, line)
	}
	return lines
}
