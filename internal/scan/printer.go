package scan

import (
	"fmt"
	"io"
	"strings"

	"github.com/loopwatch/loopwatch/internal/terminal"
)

// Printer writes reports for people to read. All log text has been made
// printable before it gets here.
type Printer struct {
	Out io.Writer
	terminal.Style
	// All writes every incident, operator and name, however long that makes a report.
	All bool
	// Err is the first failure to write.
	Err error

	// lines counts the lines written.
	lines int
}

func (p *Printer) line(format string, args ...any) {
	p.lines += 1 + strings.Count(format, "\n")
	if p.Err == nil {
		_, p.Err = fmt.Fprintf(p.Out, format+"\n", args...)
	}
}

// Section writes lines under a heading, if there are any.
func (p *Printer) Section(heading string, lines []string) {
	if len(lines) > 0 {
		p.line("\n%s", p.Paint(terminal.Bold, heading))
	}
	for _, line := range lines {
		p.line("  %s", line)
	}
}

// captionWidth is the indent of a row's text.
const captionWidth = 13

// row writes lines under a caption.
func (p *Printer) row(caption string, lines ...string) {
	for _, line := range lines {
		p.line("    %s %s", p.Paint(terminal.Faint, fmt.Sprintf("%-*s", captionWidth-5, caption)), line)
		caption = ""
	}
}

func (p *Printer) prose(indent int, prose string) {
	for _, line := range p.Wrap(prose, indent) {
		p.line("%*s%s", indent, "", line)
	}
}
