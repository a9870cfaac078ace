package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxRecent is how many of the incidents that are over the overview shows. The history has all.
const maxRecent = 5

type overview struct {
	Verdict                  verdict
	Firing, Silenced, Advice listPage[*incident]
	Recent                   []*incident
	// Over counts the incidents in the history that the filter passes.
	Over int
	// Setup is set until the first operator is seen.
	Setup *setup
}

// verdict is the page's headline.
type verdict struct{ Tone, Headline, Detail string }

func overviewPage(st *pageState, r *http.Request) page {
	over := searchIncidents(st.Over, st.Search)
	body := overview{
		Verdict:  verdictOf(st),
		Firing:   paginate(searchIncidents(st.Firing, st.Search), r.URL.Query(), "firing"),
		Silenced: paginate(searchIncidents(st.Silenced, st.Search), r.URL.Query(), "silenced"),
		Advice:   paginate(searchIncidents(st.Advice, st.Search), r.URL.Query(), "advice"),
		Recent:   over[:min(len(over), maxRecent)], Over: len(over),
	}
	if len(st.Fleet.Operators)+len(st.Fleet.Firing)+len(st.Fleet.Silenced) == 0 && st.Gap == "" {
		body.Setup = newSetup(st.Inputs, r)
	}
	return page{Name: "overview", Tab: "incidents", Title: body.Verdict.Headline, Body: body}
}

// verdictOf says "nothing found" only if a fault would have been both seen and sent.
func verdictOf(st *pageState) verdict {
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
	read := fmt.Sprintf("%s read from %s", text.Count(lines, "lines"), st.Sources())
	where := ""
	if st.Cluster != "" {
		where = " in " + st.Cluster
	} else if len(st.Clusters) > 1 {
		read += " in " + text.Count(int64(len(st.Clusters)), "clusters")
	}
	if !newest.IsZero() {
		read += ", the newest " + ago(st.At.Sub(newest))
	}
	read += "."

	switch {
	case len(st.Firing) > 0:
		return verdict{st.Firing[0].Tone(), text.Count(int64(len(st.Firing)), "incidents") + " firing" + where, read}
	case st.Gap != "":
		return verdict{"unseen", "Could not see: part of the picture is missing", read}
	case len(st.Silenced) > 0:
		return verdict{"over", text.Count(int64(len(st.Silenced)), "incidents") + " silenced" + where + ", and no other firing", read}
	case len(st.Operators) == 0 && st.Cluster == "" && len(st.Skipped) > 0:
		return verdict{"unseen", "Logs arrive, but none from an operator", "Nothing can be found until a workload counts as an operator."}
	case len(st.Operators) == 0:
		return verdict{"over", "Waiting for an operator's logs" + where, "Nothing can be found until they arrive."}
	case !understood:
		return verdict{"unseen", "Could not see: no log was understood" + where, read}
	case isStale(newest, st.At):
		return verdict{"unseen", "Could not see: no recent logs" + where, read + " Check that the shipper still sends."}
	case len(st.Failing()) > 0:
		return verdict{"critical", "Nothing firing" + where + ", but alerts are not being delivered", read}
	case st.CountIn("silent") > 0:
		return verdict{"unseen", "Could not see: a log fell silent in the middle of a fault" + where, read}
	case st.Ignored() > 0:
		return verdict{"over", "Nothing firing" + where + ", " + text.Count(int64(st.Ignored()), "alerts") + " ignored", read}
	case st.CountIn("blind") > 0 || len(st.RecentLosses()) > 0:
		return verdict{"unseen", "Nothing found in what could be seen" + where, read}
	}
	return verdict{"good", "Nothing found" + where, read + " Every detector can see every operator."}
}
