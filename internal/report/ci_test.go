package report

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loopwatch/loopwatch/internal/gate"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
)

const markup = "no <b>disk</b> & </pre> 100% ]]> ::warning::forged ##[error]forged ``` [x](http://elsewhere.example) | *a*"

// sample has an alert that fails, a lesser one, a known one, a stale entry and a healthy operator.
func sample() Report {
	alert := func(name string, severity model.Severity) model.Alert {
		return model.Alert{
			ID: name, Incident: name, Rule: "stuck-error", Severity: severity, Status: model.Firing, Operator: "ops/queues", Count: 15,
			Object: model.Object{Kind: "Queue", Name: name}, Summary: name + " failed.", NextStep: "Look.",
			Evidence: model.Evidence{Unit: "failures", Error: markup, Callers: []string{"controller/controller.go:474", "controller/queue.go:88"}},
		}
	}
	r := &scan.Result{
		Alerts:    []model.Alert{alert("orders|<i>,a:b", model.Critical), alert("mail", model.Warning), alert("known", model.Critical)},
		Operators: []model.Operator{{Name: "ops/cache", Lines: 1, Visibility: model.VisibilityFull}, {Name: "ops/queues", Lines: 1, Visibility: model.VisibilityFull}},
	}
	g := gate.Gate{FailOn: "critical", Baseline: gate.Baseline{{Rule: "*", Name: "known"}, {Rule: "value-flap"}}}
	return Report{r, g.Judge(r)}
}

func TestJUnit(t *testing.T) {
	var out strings.Builder
	var read testSuites
	if err := sample().JUnit(&out); err != nil || xml.Unmarshal([]byte(out.String()), &read) != nil {
		t.Fatalf("%v:\n%s", err, &out)
	}
	failure := read.Suite.Cases[0].Failure
	if read.totals != (totals{"loopwatch", 5, 1, 0, 3}) || len(read.Suite.Cases) != 5 || failure == nil || !strings.Contains(failure.Text, "no <b>disk</b> & </pre> 100% ]]>") {
		t.Error(&out)
	}
}

func TestGitHub(t *testing.T) {
	var out strings.Builder
	if err := sample().GitHub(&out, fstest.MapFS{"internal/controller/queue.go": {}}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	const first = "::error file=internal/controller/queue.go,line=88,title=stuck-error on Queue orders|<i>%2Ca%3Ab::orders|<i>,a:b failed.%0AError: no <b>disk</b> & </pre> 100%25"
	if len(lines) != 4 || !strings.HasPrefix(lines[1], first) || !strings.HasPrefix(lines[2], "::warning file=") || !strings.HasSuffix(lines[3], "occurs::value-flap") || strings.Contains(out.String(), "##[") {
		t.Error(&out)
	}
}

func TestALogStatementIsFoundInTheCheckout(t *testing.T) {
	x := sourceIndex{checkout: fstest.MapFS{"main.go": {}, "cmd/main.go": {}, "a/sync.go": {}, "b/sync.go": {}, "internal/queue.go": {}, "vendor/x/lib.go": {}}}
	for callers, want := range map[string]string{
		"queue.go:1":               "internal/queue.go:1",
		"/workspace/cmd/main.go:2": "cmd/main.go:2",
		"sync.go:3 b/sync.go:4":    "b/sync.go:4",
		"/go/pkg/mod/k8s.io/x@v1.0.0/main.go:5 pkg/other.go:6": "pkg/other.go:6",
		"": ":",
	} {
		if file, line := x.find(strings.Fields(callers)); file+":"+line != want {
			t.Errorf("%s: got %s:%s", callers, file, line)
		}
	}
}

func TestMarkdownHasNoMarkupButItsOwn(t *testing.T) {
	r := sample()
	for i := range 2 * maxRows {
		a := r.Alerts[1]
		a.ID = fmt.Sprint(i)
		r.Alerts = append(r.Alerts, a)
	}
	var out strings.Builder
	if err := r.Markdown(&out); err != nil {
		t.Fatal(err)
	}
	got := out.String()
	for _, want := range []string{"## loopwatch failed\n", "| **yes** | <code>stuck-error</code> | critical | <code>Queue orders&#124;&lt;i&gt;,a:b</code> |", "52 more alerts left out", "no longer occurs: value-flap"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
	// A block ends at the first line that has only a fence, so text that could end it early is left in rest.
	rest := regexp.MustCompile("(?ms)^```+text$.*?^ *```+ *$|</?code>").ReplaceAllString(got, "")
	if found := regexp.MustCompile("[<\\[]|```|://").FindString(rest); found != "" {
		t.Errorf("%q is not escaped in:\n%s", found, got)
	}
}
