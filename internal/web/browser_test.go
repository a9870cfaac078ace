package web

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/loopwatch/loopwatch/internal/model"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save a picture of each view")

// browser is one tab of Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// startChromium opens a tab in which every page lists its errors in window.faults.
func startChromium(t *testing.T) context.Context {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a browser")
	}
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
			break
		}
	}
	if program == "" {
		t.Skip("Chromium is not on PATH")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	_, err := chromedp.Call(ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: `
		window.faults = [];
		addEventListener("securitypolicyviolation", e => faults.push(e.violatedDirective));
		addEventListener("unhandledrejection", e => faults.push(String(e.reason)));
		addEventListener("error", e => faults.push(e.message ?? e.target.outerHTML), true);`})
	if err != nil {
		t.Fatal(err)
	}
	return ctx
}

func (b browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, actions...))
}

// eval gives the value of a JavaScript expression, once any promise is kept, as text.
func (b browser) eval(expression string) string {
	b.t.Helper()
	script := fmt.Sprintf("(async $ => String(await (%s)))(s => document.querySelector(s))", expression)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

func (b browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s: %s = %q, want %q", b.eval("location"), expression, got, want)
	}
}

// serve puts the page under a prefix, as a proxy might, which only relative links survive.
func serve(t *testing.T, source Source) string {
	server := httptest.NewServer(http.StripPrefix("/proxy", handler(source)))
	t.Cleanup(server.Close)
	return server.URL + "/proxy"
}

func TestInChromium(t *testing.T) {
	ctx := startChromium(t)
	for name, test := range map[string]func(browser){
		"every view fits both themes and a phone": testViews,
		"links lead from view to view":            testLinks,
		"a refresh keeps the reader's place":      testRefresh,
		"a refresh equals a reload":               testRefreshEqualsReload,
	} {
		t.Run(name, func(t *testing.T) { test(browser{t, ctx}) })
	}
}

func testViews(b browser) {
	busy, empty, evil := serve(b.t, troubled()), serve(b.t, &fakeSource{}), serve(b.t, hostile())
	for name, address := range map[string]string{
		"overview": busy + "/", "incident": busy + "/alerts/loop", "many": busy + "/alerts/cert-0003",
		"operators": busy + "/operators", "sinks": busy + "/sinks", "gone": busy + "/alerts/x", "empty": empty + "/",
		"hostile-overview": evil + "/?q=%22%3E%3Cscript%3E", "hostile-incident": evil + "/alerts/hostile",
		"hostile-operators": evil + "/operators", "hostile-sinks": evil + "/sinks",
	} {
		b.run(chromedp.Navigate(address))
		for theme, background := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(14, 17, 22)"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
			b.must(err)
			b.expect("getComputedStyle(document.body).backgroundColor", background)
			for _, width := range []int64{1200, 360} {
				b.run(chromedp.EmulateViewport(width, 700))
				b.expect("document.documentElement.scrollWidth", fmt.Sprint(width))
				b.photograph(fmt.Sprintf("%s-%s-%d.png", name, theme, width))
			}
		}
		b.expect(`[window.hacked, $("main script, main img, [href^=javascript]"), ...faults].join("")`, "")
		if strings.HasPrefix(name, "hostile") {
			b.expect(`$("main").innerText.includes("<script>window.hacked=1</script>")`, "true")
		}
	}
}

func (b browser) photograph(name string) {
	if *screenshots == "" {
		return
	}
	png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.must(err)
	b.must(os.WriteFile(filepath.Join(*screenshots, name), png, 0o644))
}

func testLinks(b browser) {
	const fight = "Create-delete churn, value flap and reconcile loop on Scaler shop/orders and 1 related object"
	b.run(chromedp.EmulateViewport(1200, 700), chromedp.Navigate(serve(b.t, troubled())+"/"))
	for _, step := range []struct{ click, heading string }{
		{`a[href="alerts/rival"]`, fight},
		{`.notice.critical a`, fight},
		{`.verdict a`, "Operators"},
		{`a.chip`, "2 incidents firing"},
		{`#failing a`, "Sinks"},
	} {
		_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(step.click)))
		b.must(err)
		b.expect(`$("h1").textContent`, step.heading)
	}
}

func testRefresh(b browser) {
	source := troubled()
	setSummary := func(summary string) {
		alerts := troubled().alerts
		for i := range alerts {
			alerts[i].Summary = summary
		}
		source.change(func() { source.alerts = alerts })
	}
	b.run(chromedp.EmulateViewport(1200, 500), chromedp.Navigate(serve(b.t, source)+"/alerts/loop"))
	b.eval(`$("details").open = true, scrollTo(0, 400)`)
	setSummary("first")
	// This once, the page's own timer does the work.
	b.eval(`new Promise(done => setInterval(() => $("h2").textContent == "first" && done(), 20))`)
	b.expect(`[scrollY, $("details").open]`, "400,true")

	b.eval(`getSelection().selectAllChildren($("h2"))`)
	setSummary("second")
	b.eval("refresh()")
	b.expect(`[getSelection(), $(".freshness").innerText]`, "first,Paused while text is selected")
	b.eval("getSelection().empty(), refresh()")
	b.expect(`[$("h2").textContent, $(".if-stale").checkVisibility()]`, "second,false")

	source.change(func() { source.err = errors.New("no responders") })
	b.eval("refresh()")
	b.expect(`[$("h2").textContent, $(".if-stale").checkVisibility(), ...faults]`, "second,true")
}

func testRefreshEqualsReload(b browser) {
	source := &fakeSource{}
	b.run(chromedp.Navigate(serve(b.t, source) + "/"))
	become := func(alerts []model.Alert, sinks []model.SinkHealth) {
		source.change(func() { source.alerts, source.operators, source.sinks = alerts, troubled().operators, sinks })
		b.eval("refresh()")
		b.expect("fetchPage().then(fresh => fresh.body.isEqualNode(document.body) && fresh.title == document.title)", "true")
	}
	become(failingAlike(1), nil)
	b.run(chromedp.SendKeys(chromedp.CSS("input"), "half a wor"))
	become(troubled().alerts, troubled().sinks)
	become(crowded(60).alerts, nil)
	b.expect("document.activeElement.value", "half a wor")
	become(nil, nil)
}
