package markdown

import (
	"bytes"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// render reads Markdown as a tracker would, and lets all HTML through.
func render(t *testing.T, source string) string {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe())).Convert([]byte(source), &out); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out.String())
}

func TestLogTextStaysText(t *testing.T) {
	pieces := []string{
		"`", "```", "*", "__", "~~", "[x](http://elsewhere.example)", "![", "<b>", "&amp;", "|", `\`, "# ", "- ", "1. ", "===", "> ",
		"www.elsewhere.example", "a@b.example", "https://elsewhere.example", "$", "word", " ", "é",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var s string
		for range 1 + random.IntN(5) {
			s += pieces[random.IntN(len(pieces))]
		}
		if s = strings.TrimSpace(s); s == "" {
			continue
		}
		for source, shape := range map[string]string{
			Text(s):                             "^<p>([^<]*)</p>$",
			Code(s):                             "^<p><code>([^<]*)</code></p>$",
			Block(s):                            "^<pre><code[^>]*>([^<]*)\n</code></pre>$",
			"| a |\n| - |\n| " + Cell(s) + " |": "<td><code>([^<]*)</code></td>",
		} {
			page := render(t, source)
			found := regexp.MustCompile(shape).FindStringSubmatch(page)
			if found == nil || strings.ReplaceAll(html.UnescapeString(found[1]), "\u200b", "") != s {
				t.Fatalf("%q is written as %q, which shows as %q", s, source, page)
			}
		}
	}
}

func TestProseKeepsCommandsAndMentionsNobody(t *testing.T) {
	got := render(t, Prose("Ask @team about #12 and *this*,\nthen run `kubectl get a_b -o 'x|y'` or ` not."))
	if want := "<p>Ask @\u200bteam about #\u200b12 and *this*, then run <code>kubectl get a_b -o 'x|y'</code> or ` not.</p>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func loop(cluster string) model.Alert {
	start := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
	return model.Alert{
		ID: cluster, Incident: "i", Rule: "reconcile-loop", Detector: "reconcile-loop", Severity: model.Warning, Status: model.Resolved, Resolution: model.Settled,
		Cluster: cluster, Operator: cluster + "/ops/db-operator", Controller: "database", Object: model.Object{Kind: "Database", Namespace: "shop", Name: "orders"},
		StartedAt: start, FiredAt: start.Add(time.Minute), LastSeenAt: start.Add(time.Hour), ResolvedAt: start.Add(61 * time.Minute),
		Summary: "Database shop/orders was reconciled 9,000 times.", NextStep: "Run `loopwatch why database/orders -n shop`.",
		Version: &model.Version{Image: "example.com/db:v2", Previous: "example.com/db:v1", Since: start.Add(-time.Minute), Next: "example.com/db:v3"},
		Evidence: model.Evidence{
			Cycle: []string{"Reconciling", "Updated StatefulSet"}, Lines: []string{"password=*** msg=Reconciling"},
			Fields: []model.FieldChange{{Path: "spec.replicas", Values: []string{"2", "5"}}},
		},
	}
}

func reportOf(alerts ...model.Alert) string {
	in := correlator.Incidents(alerts)[0]
	return Incident(&in, in.ByObject()[0])
}

func TestAnIncidentHasWhatAMaintainerAsksFor(t *testing.T) {
	want := strings.ReplaceAll(`# Reconcile loop on Database shop/orders

- **Operator:** 'ops/db-operator'
- **Version:** 'example.com/db:v2'
- **Controller:** 'database'
- **Cluster:** 'eu'
- **Severity:** warning

## Timeline

- 2026-03-04 09:59:00 UTC: the operator changed from 'example.com/db:v1' to 'example.com/db:v2'
- 2026-03-04 10:00:00 UTC: 'reconcile-loop' began
- 2026-03-04 10:01:00 UTC: 'reconcile-loop' fired
- 2026-03-04 11:00:00 UTC: 'reconcile-loop' was last seen
- 2026-03-04 11:01:00 UTC: 'reconcile-loop' had settled

## reconcile-loop

Database shop/orders was reconciled 9,000 times. It began soon after the operator changed from v1 to v2. It ended when the operator changed from v2 to v3.

One pass of the cycle:

'''text
Reconciling
Updated StatefulSet
'''

Fields:

'''text
spec.replicas: 2, 5
'''

From the log:

'''text
password=*** msg=Reconciling
'''

**Next step:** Run 'loopwatch why database/orders -n shop'.

Found by loopwatch, which has masked what it takes for secrets.
`, "'", "`")
	if got := reportOf(loop("eu")); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestALargeIncidentNamesAFewOfItsObjects(t *testing.T) {
	var alerts []model.Alert
	for i := range 500 {
		alerts = append(alerts, loop(fmt.Sprintf("c%03d", i)))
	}
	got := reportOf(alerts...)
	if !strings.Contains(got, "- `Database shop/orders` of `c019/ops/db-operator`\n- and 480 more\n") || len(got) > 4000 {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
}
