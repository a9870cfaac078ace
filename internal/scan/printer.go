package scan

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// The terminal's codes for the styles in use.
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "36"
)

// Printer writes reports for people to read. All log text has been made
// printable before it gets here.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Width is where prose is wrapped.
	Width int
	// Err is the first failure to write.
	Err error
}

func (p *Printer) line(format string, args ...any) {
	if p.Err == nil {
		_, p.Err = fmt.Fprintf(p.Out, format+"\n", args...)
	}
}

func (p *Printer) paint(style, s string) string {
	if !p.Colour || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}

// captionWidth is the indent of a row's text.
const captionWidth = 13

// row writes lines under a caption.
func (p *Printer) row(caption string, lines ...string) {
	for _, line := range lines {
		p.line("    %s %s", p.paint(faint, fmt.Sprintf("%-*s", captionWidth-5, caption)), line)
		caption = ""
	}
}

// wrap breaks prose into lines that fit beside an indent. A command between
// backticks is never broken, so that it can be copied.
func (p *Printer) wrap(prose string, indent int) (lines []string) {
	var line string
	var used int
	add := func(word, style string, glued bool) {
		size := utf8.RuneCountInString(word)
		if style != "" {
			word = p.paint(style, word)
		}
		switch {
		case glued || used == 0:
			line, used = line+word, used+size
		case used+1+size > p.Width-indent:
			lines, line, used = append(lines, line), word, size
		default:
			line, used = line+" "+word, used+1+size
		}
	}
	parts := strings.Split(prose, "`")
	for i, part := range parts {
		if i%2 == 1 && i < len(parts)-1 {
			add("`"+part+"`", cyan, false)
			continue
		}
		for j, word := range strings.Fields(part) {
			add(word, "", i > 0 && j == 0 && !strings.HasPrefix(part, " "))
		}
	}
	if used > 0 {
		lines = append(lines, line)
	}
	return lines
}

func (p *Printer) prose(indent int, prose string) {
	for _, line := range p.wrap(prose, indent) {
		p.line("%*s%s", indent, "", line)
	}
}
