package app

import (
	"fmt"
	"strings"
	"time"
)

// storageProblems says, in a sentence each, what stops this replica's work and what data has been lost lately.
func (a *App) storageProblems() (sentences []string) {
	b := a.backend.Load()
	if b == nil {
		return nil
	}
	for _, problem := range b.bus.Problems() {
		lead := "Work has stopped"
		if !problem.LostAt.IsZero() {
			lead = "Data was lost or damaged, as found at " + problem.LostAt.Format(time.DateTime) + " UTC"
		}
		sentences = append(sentences, lead+": "+problem.Text+".")
	}
	return sentences
}

// pageSource adds the storage's problems to the warning that the page shows when its data is incomplete.
type pageSource struct{ viewer }

func (s pageSource) Gap() string {
	const maxShown = 3
	sentences := s.app.storageProblems()
	if more := len(sentences) - maxShown; more > 0 {
		sentences = append(sentences[:maxShown], fmt.Sprintf("The log names %d more.", more))
	}
	return strings.TrimSpace(strings.Join(append(sentences, s.viewer.Gap()), " "))
}
