package report

import (
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/terminal"
)

// timeFormat is how a report writes a time, which is in UTC.
const timeFormat = time.DateTime

// Printer writes reports for people to read. All log text has been made
// printable before it gets here.
type Printer struct {
	terminal.Printer
	// All writes every incident, operator and name, however long that makes a report.
	All bool
}

// plain returns what a printer writes, with no colour.
func plain(write func(*Printer)) string {
	const width = 110
	var out strings.Builder
	write(&Printer{Printer: terminal.Printer{Out: &out, Style: terminal.Style{Width: width}}})
	return strings.Trim(out.String(), "\n")
}
