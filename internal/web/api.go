package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// list answers with what read returns as a JSON array, or with 503 and the cause.
// An array has no room to say that it is incomplete, so a header does.
func list[T any](read func(context.Context) ([]T, error), gap func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		items, err := read(r.Context())
		var body any = items
		w.Header().Set("Content-Type", "application/json")
		if gap := gap(); gap != "" {
			w.Header().Set("Loopwatch-Incomplete", gap)
		}
		switch {
		case err != nil:
			w.WriteHeader(http.StatusServiceUnavailable)
			body = map[string]string{"error": err.Error()}
		case items == nil:
			body = []T{}
		}
		_ = json.NewEncoder(w).Encode(body) // Fails only when the client has gone.
	}
}

// alerts returns the source's alerts with their rivals: the firing ones first, then the newest.
func (s *server) alerts(ctx context.Context) ([]model.Alert, error) {
	alerts, err := s.source.Alerts(ctx)
	if err != nil {
		return nil, err
	}
	alerts = notify.WithRivals(alerts, alerts)
	slices.SortFunc(alerts, func(a, b model.Alert) int {
		return cmp.Or(trueFirst(firing(a), firing(b)), b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
	})
	return alerts, nil
}

func firing(a model.Alert) bool { return a.Status == model.Firing }
