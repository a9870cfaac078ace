package web

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/browsertest"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save a picture of each view")

// serve puts the page under a prefix, as a proxy might, which only relative links survive.
func serve(t *testing.T, source *fakeSource) string {
	server := httptest.NewServer(http.StripPrefix("/proxy", handler(source)))
	t.Cleanup(server.Close)
	return server.URL + "/proxy"
}

func withoutTrust(address string) string {
	return strings.Replace(address, "127.0.0.1", browsertest.PlainHost, 1)
}

func TestInChromium(t *testing.T) {
	b := browsertest.Start(t)
	b.Subtest("every view fits both themes and a phone", testViews)
	b.Subtest("links lead from view to view", testLinks)
	b.Subtest("a refresh pauses for a selection, and says when it fails", testRefresh)
	b.Subtest("a refresh equals a reload", testRefreshEqualsReload)
	b.Subtest("a row keeps the focus while others come and go", testFocusedRow)
	b.Subtest("an alert settles while its details are open and a row has the focus", testSettlingAlert)
	b.Subtest("commands and Markdown are copied from the keyboard", testCopy)
	b.Subtest("a retired cluster is dismissed", testDismissal)
	b.Subtest("a form works under a prefix and without TLS, and outlasts a refresh", testForm)
}

func testViews(b browsertest.Browser) {
	busy, empty, evil := serve(b.T, troubled()), serve(b.T, &fakeSource{}), serve(b.T, hostile())
	for name, address := range map[string]string{
		"overview": busy + "/", "incident": busy + "/alerts/loop#silence", "many": busy + "/alerts/cert-0003", "history": busy + "/history",
		"fleet": busy + "/fleet", "operators": busy + "/operators", "skipped": busy + "/skipped", "silences": busy + "/silences#silence",
		"sinks": busy + "/sinks", "gone": busy + "/alerts/x", "empty": empty + "/",
		"hostile-overview": evil + "/?q=%22%3E%3Cscript%3E", "hostile-incident": evil + "/alerts/hostile", "hostile-fleet": evil + "/fleet",
		"hostile-operators": evil + "/operators", "hostile-skipped": evil + "/skipped", "hostile-silences": evil + "/silences", "hostile-sinks": evil + "/sinks",
	} {
		b.Open(address)
		for _, look := range []struct {
			theme, background string
			width             int64
		}{{"light", "rgb(245, 246, 248)", 1200}, {"dark", "rgb(14, 17, 22)", 360}} {
			b.SetTheme(look.theme)
			b.Resize(look.width, 700)
			b.Expect("[getComputedStyle(document.body).backgroundColor, document.documentElement.scrollWidth]", fmt.Sprintf("%s,%d", look.background, look.width))
			if *screenshots != "" {
				if err := os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, look.width)), b.Screenshot(), 0o644); err != nil {
					b.T.Fatal(err)
				}
			}
		}
		b.Expect(`[window.hacked, $("main script, main img, [href^=javascript]"), ...faults].join("")`, "")
		b.Expect(`[...document.querySelectorAll("[id]")].map(e => e.id).filter((id, at, all) => all.indexOf(id) < at)`, "")
		if strings.HasPrefix(name, "hostile") {
			b.Expect(`$("main").innerText.includes("<script>window.hacked=1</script>")`, "true")
		}
	}
	b.Resize(1200, 700)
}

func testLinks(b browsertest.Browser) {
	const fight = "Create-delete churn, value flap and reconcile loop on Scaler shop/orders and 1 related object"
	b.Open(serve(b.T, troubled()) + "/no/such/page")
	for _, step := range []struct{ click, heading string }{
		{`.verdict a`, "2 incidents firing"},
		{`a[href="alerts/rival"]`, fight},
		{`.notice.critical a`, fight},
		{`article a[href*=operators]`, "Operators"},
		{`#state-skipped`, "Skipped workloads"},
		{`#tab-fleet`, "Fleet"},
		{`#clusters a`, "2 incidents firing in (no name)"},
		{`#to-history`, "History"},
		{`a[href="alerts/past"]`, "Stuck error on Queue mq/old"},
		{`#brand`, "2 incidents firing"},
		{`#failing a`, "Sinks"},
	} {
		b.Follow(step.click)
		b.Expect(`$("h1").textContent`, step.heading)
	}
}

func testRefresh(b browsertest.Browser) {
	source := troubled()
	setSummary := func(summary string) {
		source.changeAlerts(func(a *model.Alert) { a.Summary = summary })
	}
	const heading = `$("article h2")`
	b.Resize(1200, 500)
	b.Open(serve(b.T, source) + "/alerts/loop")
	b.Eval(`$("details").open = true, scrollTo(0, 400)`)
	setSummary("first")
	b.Await(heading + `.textContent == "first"`) // This once, the page's own timer does the work.
	b.Expect(`[scrollY, $("details").open]`, "400,true")

	b.Eval(`getSelection().selectAllChildren(` + heading + `)`)
	setSummary("second")
	b.Eval("refresh()")
	b.Expect(`[getSelection(), (box => box.height > 0 && box.top > 0 && box.bottom < innerHeight)($(".if-paused").getBoundingClientRect())]`, "first,true")
	b.Eval("getSelection().empty(), refresh()")
	b.Expect(`[`+heading+`.textContent, $(".if-paused").checkVisibility(), $(".if-stale").checkVisibility()]`, "second,false,false")

	source.change(func() { source.err = errors.New("no responders") })
	b.Eval("refresh()")
	b.Expect(`[`+heading+`.textContent, $(".if-stale").checkVisibility(), ...faults]`, "second,true")
}

func testRefreshEqualsReload(b browsertest.Browser) {
	source := &fakeSource{}
	b.Open(serve(b.T, source) + "/")
	become := func(alerts []model.Alert, sinks []model.SinkHealth) {
		source.change(func() { source.alerts, source.operators, source.sinks = alerts, troubled().operators, sinks })
		b.Eval("refresh()")
		b.Expect("fetchPage().then(fresh => fresh.body.isEqualNode(document.body) && fresh.title == document.title)", "true")
	}
	become(failingAlike(1), nil)
	b.Type("input", "half a wor")
	become(troubled().alerts, troubled().sinks)
	become(crowded(60).alerts, nil)
	b.Expect("document.activeElement.value", "half a wor")
	become(nil, nil)
}

// place is what has the focus, and where on the screen it is.
const place = `[document.activeElement.getAttribute("href"), Math.round(document.activeElement.getBoundingClientRect().top)]`

func testFocusedRow(b browsertest.Browser) {
	source := crowded(20)
	source.alerts = source.alerts[:20]
	b.Resize(1200, 300)
	b.Open(serve(b.T, source) + "/")
	b.Eval(`$('a[href="alerts/cert-0012"]').focus()`)
	before := b.Eval(place)
	for _, ending := range [][]string{{"cert-0001", "cert-0005", "cert-0017"}, {"cert-0012"}} {
		source.changeAlerts(func(a *model.Alert) {
			if slices.Contains(ending, a.ID) {
				settle(a)
			}
		})
		b.Eval("refresh()")
		b.Expect(`document.activeElement.getAttribute("href")`, "alerts/cert-0012")
		if len(ending) > 1 {
			b.Expect(place, before)
		}
	}
	b.Expect(`[document.activeElement.closest("section").id, (box => box.top >= 0 && box.bottom <= innerHeight)(document.activeElement.getBoundingClientRect())]`, "recent,true")
	b.Press(kb.Enter)
	b.WaitFor("article")
	b.Expect(`$("h1").textContent`, "Stuck error on Certificate team-0012/ingress-tls")
}

func testSettlingAlert(b browsertest.Browser) {
	source := &fakeSource{alerts: failingAlike(30)}
	source.changeAlerts(func(a *model.Alert) { a.Evidence.Lines = []string{"a line"} })
	b.Resize(1200, 500)
	b.Open(serve(b.T, source) + "/alerts/cert-0004")
	b.Click("summary")
	b.Eval(`$('a[href="cert-0002"]').focus()`)
	const order = `[...document.querySelectorAll("#objects a")].map(a => a.textContent)`
	placeBefore, orderBefore := b.Eval(place), b.Eval(order)

	source.changeAlerts(func(a *model.Alert) {
		if a.ID <= "cert-0004" {
			settle(a)
		}
	})
	b.Eval("refresh()")
	b.Expect(`[$("article .notice.good strong").textContent, $("details").open, document.activeElement.closest("tr").cells[1].innerText, ...faults]`, "Settled.,true,settled")
	b.Expect(place, placeBefore)
	b.Expect(order, orderBefore)
}

func testCopy(b browsertest.Browser) {
	address := serve(b.T, troubled())
	for _, address := range []string{address, withoutTrust(address)} {
		for selector, want := range map[string]string{
			"#next-loop .copy": "kubectl get database orders -n shop -o yaml --watch",
			"#markdown":        "# Create-delete churn",
		} {
			b.Open(address + "/alerts/loop#silence")
			b.Type(selector, kb.Enter)
			b.Await(`$("#toast").textContent`)
			b.Expect(`$("#toast").textContent`, "Copied")
			b.Click("#comment")
			b.Press("v", chromedp.ModifierCtrl)
			if pasted := b.Eval(`$("#comment").value`); !strings.HasPrefix(pasted, want) {
				b.T.Errorf("%s at %s copied %q, want %q", selector, address, pasted, want)
			}
		}
	}
}

func testForm(b browsertest.Browser) {
	source := troubled()
	address := withoutTrust(serve(b.T, source))
	b.Open(address + "/alerts/loop#silence")
	b.Type("#comment", "known")
	b.Type("#author", "ana")
	b.Eval("refresh()")
	b.Follow("#for-7d")
	b.Expect(`[location, $("#silence").checkVisibility()]`, address+"/alerts/loop,false")
	want := model.SilenceRequest{Match: model.SilenceMatch{Incident: "loop"}, Duration: "7d", Author: "ana", Comment: "known"}
	source.change(func() {
		if !slices.Equal(source.requests, []model.SilenceRequest{want}) {
			b.T.Errorf("the requests are %+v, want %+v", source.requests, want)
		}
	})
}

func testDismissal(b browsertest.Browser) {
	source := darkCluster()
	b.Open(serve(b.T, source) + "/fleet")
	b.Follow("#stopped-eu")
	b.Follow("#dismiss-stopped")
	b.Expect(`$("h1").textContent`, "Logs stopped in cluster eu")
	source.change(func() {
		if !slices.Equal(source.dismissed, []string{"eu/*"}) {
			b.T.Errorf("dismissed %q", source.dismissed)
		}
	})
}
