package terminal

import (
	"fmt"
	"io"
	"strings"
)

// RowIndent is the column at which a row's text starts, after its margin and caption.
const RowIndent = len("    Captions ")

// Printer writes a report line by line. After a failure it writes nothing more, so a caller checks Err once.
type Printer struct {
	Out io.Writer
	Style
	// Err is the first failure to write.
	Err error

	lines int
}

// Line writes a line, formatted as by fmt.Printf.
func (p *Printer) Line(format string, args ...any) {
	p.lines += 1 + strings.Count(format, "\n")
	if p.Err == nil {
		_, p.Err = fmt.Fprintf(p.Out, format+"\n", args...)
	}
}

// Lines counts the lines written so far.
func (p *Printer) Lines() int { return p.lines }

// Heading writes a title in bold, after a blank line.
func (p *Printer) Heading(title string) { p.Line("\n%s", p.Paint(Bold, title)) }

// Prose writes text that is indented and wrapped. It writes nothing for "".
func (p *Printer) Prose(indent int, prose string) {
	for _, line := range p.Wrap(prose, indent) {
		p.Line("%*s%s", indent, "", line)
	}
}

// Row writes lines beside a caption. It writes nothing if there are none.
func (p *Printer) Row(caption string, lines ...string) {
	for _, line := range lines {
		p.Line("    %s %s", p.Paint(Faint, fmt.Sprintf("%-8s", caption)), line)
		caption = ""
	}
}

// ProseRow is Row for text that is wrapped.
func (p *Printer) ProseRow(caption, prose string) { p.Row(caption, p.Wrap(prose, RowIndent)...) }
