package web

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// staleAfter is how old the newest line may be before the page stops saying that all is well.
const staleAfter = time.Hour

type overview struct {
	Verdict        verdict
	Firing, Lately portion[*incident]
	Advice         portion[model.Alert]
	// Setup is set until the first operator is seen.
	Setup *setup
}

// verdict is the page's headline.
type verdict struct{ Tone, Headline, Detail string }

func overviewPage(st state, r *http.Request) page {
	found := find(st.Incidents, search(r))
	firingNow := filter(found, (*incident).Live)
	body := overview{
		Verdict: judge(st),
		Firing:  paginate(firingNow, r.URL.Query(), "firing"),
		Lately:  paginate(found[len(firingNow):], r.URL.Query(), "lately"),
		Advice:  paginate(st.Advice, r.URL.Query(), "advice"),
	}
	if len(st.Operators) == 0 && len(st.Incidents) == 0 && st.Gap == "" {
		body.Setup = newSetup(st.Options, r)
	}
	return page{Name: "overview", Tab: "incidents", Title: body.Verdict.Headline, Body: body}
}

// judge says "nothing found" only as far as the logs would have shown a fault.
func judge(st state) verdict {
	var lines int64
	var newest time.Time
	understood := false
	for _, o := range st.Operators {
		lines += o.Lines
		understood = understood || o.Visibility != model.VisibilityNone
		if o.LastLineAt.After(newest) {
			newest = o.LastLineAt
		}
	}
	read := fmt.Sprintf("%s read from %s", text.Count(lines, "lines"), text.Count(int64(len(st.Operators)), "operators"))
	if !newest.IsZero() {
		read += ", the newest " + ago(st.At.Sub(newest))
	}
	read += "."

	switch now := st.Live(); {
	case len(now) > 0:
		return verdict{now[0].Tone(), text.Count(int64(len(now)), "incidents") + " firing", read}
	case st.Gap != "":
		return verdict{"unseen", "Could not see: part of the picture is missing", read}
	case len(st.Operators) == 0:
		return verdict{"over", "Waiting for an operator's logs", "Nothing can be found until they arrive."}
	case !understood:
		return verdict{"unseen", "Could not see: no log was understood", read}
	case !newest.IsZero() && st.At.Sub(newest) > staleAfter:
		return verdict{"unseen", "Could not see: no recent logs", read + " Check that the shipper still sends."}
	case st.Ignored() > 0:
		return verdict{"over", "Nothing firing, " + text.Count(int64(st.Ignored()), "alerts") + " ignored", read}
	case len(st.Unseen()) > 0:
		return verdict{"unseen", "Nothing found in what could be seen", read}
	}
	return verdict{"good", "Nothing found", read + " Every detector can see every operator."}
}

// setup says where a shipper should send.
type setup struct {
	ForwardHost, ForwardPort string
	IngestURL                string
	// Loopback is set when no other machine can reach the Forward port.
	Loopback bool
	// SharedKey and Users are as in Options.
	SharedKey, Users bool
	Refusals         []Refusal
}

func newSetup(opts Options, r *http.Request) *setup {
	// A wildcard is no address to send to; the name by which the reader came here is.
	reachable := func(addr string) (host, port string) {
		host, port, _ = net.SplitHostPort(addr)
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = (&url.URL{Host: r.Host}).Hostname()
		}
		return host, port
	}
	s := &setup{IngestURL: "http://" + net.JoinHostPort(reachable(opts.HTTPAddr)) + "/ingest", SharedKey: opts.SharedKey, Users: opts.Users}
	if opts.Refusals != nil {
		s.Refusals = opts.Refusals()
	}
	if r.TLS != nil {
		s.IngestURL = "https://" + r.Host + "/ingest"
	}
	if opts.ForwardAddr != "" {
		s.ForwardHost, s.ForwardPort = reachable(opts.ForwardAddr)
		host, _, _ := net.SplitHostPort(opts.ForwardAddr)
		s.Loopback = net.ParseIP(host).IsLoopback()
	}
	return s
}
