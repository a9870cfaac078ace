package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// operatorsPage lists first the operators that need a look: those with
// firing alerts, then those with ignored ones, then those with blind spots.
func operatorsPage(st state, r *http.Request) page {
	words := search(r)
	found := filter(st.Operators, func(o model.Operator) bool { return matches(words, o.Name) })
	slices.SortFunc(found, func(a, b model.Operator) int {
		return cmp.Or(
			trueFirst(a.Firing > 0, b.Firing > 0),
			trueFirst(a.Ignored > 0, b.Ignored > 0),
			trueFirst(a.Visibility != model.VisibilityFull, b.Visibility != model.VisibilityFull),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return page{Name: "operators", Tab: "operators", Title: "Operators", Body: paginate(found, r.URL.Query(), "operators")}
}

func sinksPage(st state, _ *http.Request) page {
	onlyPrinted := !slices.ContainsFunc(st.Sinks, func(s model.SinkHealth) bool { return s.Type != "console" })
	return page{Name: "sinks", Tab: "sinks", Title: "Sinks", Body: struct{ OnlyPrinted bool }{onlyPrinted}}
}
