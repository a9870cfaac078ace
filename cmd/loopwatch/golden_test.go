package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata/golden")

// TestGolden pins all that scan and parse print for a few logs, so that any
// change in behaviour shows as a difference in testdata/golden.
func TestGolden(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/golden", UpdateScripts: *update, Cmds: map[string]scriptCommand{
		"exits": exits, "repeat": repeat, "without-ids": withoutIDs,
	}})
}

// round is what a log's template can refer to.
type round struct {
	N     int
	start time.Time
}

// At is the time that many milliseconds into the round.
func (r round) At(millis int) time.Time { return r.start.Add(time.Duration(millis) * time.Millisecond) }

// ISO is At in RFC 3339.
func (r round) ISO(millis int) string { return r.At(millis).Format("2006-01-02T15:04:05.000Z") }

// Cycle takes the values in turn, one for each round.
func (r round) Cycle(values ...string) string { return values[r.N%len(values)] }

// repeat TEMPLATE COUNT PERIOD LOG writes a template out COUNT times, a PERIOD apart.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	lines, err := template.New(args[0]).Parse(ts.ReadFile(args[0]))
	ts.Check(err)
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	period, err := time.ParseDuration(args[2])
	ts.Check(err)
	var log strings.Builder
	for n := range count {
		ts.Check(lines.Execute(&log, round{n, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Add(time.Duration(n) * period)}))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[3]), []byte(log.String()), 0o600))
}

// without-ids prints the previous command's JSON without the ids, whose values are no part of the contract.
func withoutIDs(ts *testscript.TestScript, _ bool, _ []string) {
	ids := regexp.MustCompile(`"(id|incident|alert_id|error_key)":"[0-9a-f]+"`)
	shown := ids.ReplaceAllString(ts.ReadFile("stdout"), `"$1":""`)
	fmt.Fprint(ts.Stdout(), shown)
}
