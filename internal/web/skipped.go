package web

import (
	"net/http"
	"time"

	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Intake is what was sent to any replica, and is not being judged.
type Intake struct {
	// Skipped is in order of name.
	Skipped []Skipped
	Losses  []Loss
}

// Skipped is a workload whose records are skipped.
type Skipped struct {
	Name string `json:"name"`
	// Excluded is set where the settings rule it out. Otherwise nothing has shown it to be an operator.
	Excluded bool      `json:"excluded"`
	Records  int64     `json:"records"`
	LastAt   time.Time `json:"last_seen_at"`
}

// skippedRow is a workload that is skipped, with why and with the setting that admits it.
type skippedRow struct {
	Skipped
	Why     string `json:"why"`
	Setting string `json:"setting"`
	Remedy  string `json:"remedy"`
}

// skippedRows explains the workloads, less those that another replica has since taken for operators.
func skippedRows(skipped []Skipped, operators []model.Operator) []skippedRow {
	admitted := map[string]bool{}
	for i := range operators {
		admitted[operators[i].Name] = true
	}
	var rows []skippedRow
	for _, s := range skipped {
		switch {
		case s.Excluded:
			rows = append(rows, skippedRow{s, "The settings exclude it.", "operators.exclude", "Take the pattern that matches it out of `operators.exclude`."})
		case !admitted[s.Name]:
			rows = append(rows, skippedRow{s, "Neither its name nor its lines are an operator's.", "operators.include",
				"Add `" + kubectl.Prose(model.TrimCluster(clusterOf(s.Name), s.Name)) + "` to `operators.include`."})
		}
	}
	return rows
}

func skippedPage(st *pageState, r *http.Request) page {
	found := filter(st.Skipped, func(s skippedRow) bool { return matches(st.Search, s.Name) })
	return page{Name: "skipped", Tab: "operators", Title: "Skipped workloads", Body: paginate(found, r.URL.Query(), "skipped")}
}
