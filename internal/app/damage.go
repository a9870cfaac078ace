package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/bus"
)

// pullFromLoki leaves it to the bus whether a damaged position stops the job or is dropped.
func (a *App) pullFromLoki(ctx context.Context, position *bus.Position) error {
	err := a.follower.Run(ctx, store{a}, position)
	if errors.Is(err, lokipull.ErrDamaged) {
		if err = position.Discard(ctx, err); err == nil {
			err = a.follower.Run(ctx, store{a}, position)
		}
	}
	return err
}

// Resend is part of bus.Detectors.
func (m *machine) Resend() { m.tracker.Resend() }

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

// pageSource adds the storage's problems to what the page says that it lacks.
type pageSource struct{ viewer }

func (s pageSource) Gap() string {
	const maxShown = 3
	sentences := s.app.storageProblems()
	if more := len(sentences) - maxShown; more > 0 {
		sentences = append(sentences[:maxShown], fmt.Sprintf("The log names %d more.", more))
	}
	return strings.TrimSpace(strings.Join(append(sentences, s.viewer.Gap()), " "))
}
