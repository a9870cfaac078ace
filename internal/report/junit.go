package report

import (
	"encoding/xml"
	"io"

	"github.com/loopwatch/loopwatch/internal/gate"
	"github.com/loopwatch/loopwatch/internal/model"
)

type totals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type testSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	totals
	Suite testSuite `xml:"testsuite"`
}

type testSuite struct {
	totals
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Failure *detail `xml:"failure"`
	Skipped *detail `xml:"skipped"`
	Output  string  `xml:"system-out,omitempty"`
}

type detail struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// add adds a case that fails, or else is skipped, unless it has no detail and so passes.
func (s *testSuite) add(c testCase, fails bool, d *detail) {
	switch s.Tests++; {
	case fails:
		c.Failure, s.Failures = d, s.Failures+1
	case d != nil:
		c.Skipped, s.Skipped, c.Output = &detail{Message: d.Message}, s.Skipped+1, d.Text
	}
	s.Cases = append(s.Cases, c)
}

// JUnit writes a test case for each alert, and one for each operator that has none.
// What fails no gate is skipped rather than passed: a known or lesser alert, and a log that cannot be seen.
func (r Report) JUnit(w io.Writer) error {
	suite := testSuite{totals: totals{Name: "loopwatch"}}
	alerted := map[string]bool{}
	addAlert := func(a *model.Alert, fails bool, note string) {
		alerted[a.Operator] = true
		text := plain(func(p *Printer) { p.Alert(a) })
		suite.add(testCase{Class: a.Operator, Name: title(a)}, fails, &detail{Message: note + a.Summary, Type: a.Rule, Text: text})
	}
	for _, incident := range r.Incidents() {
		for i := range incident.Alerts {
			if a := &incident.Alerts[i]; r.Fails(a) {
				addAlert(a, true, "")
			} else {
				addAlert(a, false, "Below --fail-on: ")
			}
		}
	}
	for i := range r.Outcome.Known {
		addAlert(&r.Outcome.Known[i], false, "In the baseline: ")
	}
	blind := map[string]bool{}
	for _, op := range r.Blind {
		blind[op.Name] = true
	}
	for _, op := range r.Operators {
		switch {
		case op.Visibility != model.VisibilityFull:
			suite.add(testCase{Class: op.Name, Name: "reconciles can be seen"}, blind[op.Name], &detail{Message: op.BlindSpot, Type: gate.Blind})
		case !alerted[op.Name] && op.Firing == 0:
			suite.add(testCase{Class: op.Name, Name: "no alerts"}, false, nil)
		}
	}
	if causes := r.whyIncomplete(); causes != "" {
		suite.add(testCase{Class: "input", Name: "all of the input was judged"}, r.Incomplete, &detail{Message: causes, Type: gate.Blind})
	}
	for _, entry := range r.Stale {
		suite.add(testCase{Class: "baseline", Name: entry.String()}, false, &detail{Message: "It no longer occurs, and can be removed from the baseline."})
	}
	encoded, err := xml.MarshalIndent(testSuites{totals: suite.totals, Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(encoded)+"\n")
	}
	return err
}
