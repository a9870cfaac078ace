// Package browsertest drives the page in a real Chromium.
package browsertest

import (
	"context"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// PlainHost is a name for 127.0.0.1 that the browser does not trust as it does
// localhost. Pages there behave as those of a server on the network without TLS.
const PlainHost = "loopwatch.test"

// Browser is one tab. Its methods end the test if the browser fails.
type Browser struct {
	T   *testing.T
	ctx context.Context
}

// Start opens a tab in which every page lists its errors in window.faults. It
// resolves no name but PlainHost. The test is skipped where there is no Chromium.
func Start(t *testing.T) Browser {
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
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+PlainHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := Browser{t, ctx}
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
		window.faults = [];
		addEventListener("securitypolicyviolation", e => faults.push(e.violatedDirective));
		addEventListener("unhandledrejection", e => faults.push(String(e.reason)));
		addEventListener("error", e => faults.push(e.message ?? e.target.outerHTML), true);`})
	b.must(err)
	return b
}

// Subtest runs a test in the same tab.
func (b Browser) Subtest(name string, test func(Browser)) {
	b.T.Run(name, func(t *testing.T) { test(Browser{t, b.ctx}) })
}

func (b Browser) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b Browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.must(chromedp.Do(b.ctx, actions...))
}

// Open loads an address afresh.
func (b Browser) Open(address string) {
	b.T.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

// Resize sets the size of the window.
func (b Browser) Resize(width, height int64) {
	b.T.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

// SetTheme makes the browser prefer "light" or "dark".
func (b Browser) SetTheme(theme string) {
	b.T.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
	b.must(err)
}

// DisableScripts keeps pages from running their scripts. Eval still works.
func (b Browser) DisableScripts() {
	b.T.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.must(err)
}

// Click clicks on an element, once it is visible.
func (b Browser) Click(selector string) {
	b.T.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// WaitFor waits until an element is visible, on this page or the next.
func (b Browser) WaitFor(selector string) {
	b.T.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)))
}

// Follow clicks on a link or a button, and waits for the page that it leads to.
func (b Browser) Follow(selector string) {
	b.T.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	b.must(err)
}

// Type gives an element the focus, and types into it.
func (b Browser) Type(selector, keys string) {
	b.T.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// Press sends keys to what has the focus.
func (b Browser) Press(keys string, modifiers ...chromedp.Modifier) {
	b.T.Helper()
	b.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// Screenshot returns the whole page as a PNG.
func (b Browser) Screenshot() []byte {
	b.T.Helper()
	png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.must(err)
	return png
}

// Eval gives the value of a JavaScript expression, once any promise is kept, as text. $ is querySelector.
func (b Browser) Eval(expression string) string {
	b.T.Helper()
	script := fmt.Sprintf("(async $ => String(await (%s)))(s => document.querySelector(s))", expression)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

// Await waits until an expression is true.
func (b Browser) Await(condition string) {
	b.T.Helper()
	b.Eval("new Promise(done => setInterval(() => (" + condition + ") && done(), 20))")
}

// Expect checks the value of an expression.
func (b Browser) Expect(expression, want string) {
	b.T.Helper()
	if got := b.Eval(expression); got != want {
		b.T.Errorf("%s: %s = %q, want %q", b.Eval("location"), expression, got, want)
	}
}
