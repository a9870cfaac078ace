package web

import (
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Failing returns the sinks that alerts do not reach.
func (st *pageState) Failing() []model.SinkHealth {
	return filter(st.Sinks, func(s model.SinkHealth) bool { return s.Failing })
}

func sinksPage(st *pageState, _ *http.Request) page {
	onlyPrinted := !slices.ContainsFunc(st.Sinks, func(s model.SinkHealth) bool { return s.Type != "console" })
	return page{Name: "sinks", Tab: "sinks", Title: "Sinks", Body: struct{ OnlyPrinted bool }{onlyPrinted}}
}
