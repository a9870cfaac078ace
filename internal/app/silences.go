package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/web"
)

var (
	errNoCorrelator      = errors.New("no answer came from the correlator; a start or a takeover ends within 30 s")
	errPartitionsMissing = errors.New("no answer came from some partitions; a start or a takeover ends within 30 s")
	errTooManySilences   = model.Refuse(model.ErrLimitReached, "%d silences are active; expire some, or cover several objects with one pattern", correlator.MaxSilences)
)

// writeGuard says who may add silences and make other changes. By default that
// takes a credential or a loopback listener, so that an upgrade opens nothing.
func (a *App) writeGuard() web.WriteGuard {
	switch cfg := a.cfg.HTTP; {
	case cfg.AllowWrites == "never":
		return web.WriteNever
	case cfg.AllowWrites == "always", cfg.UIAuth.Enabled():
		return web.WriteAlways
	case cfg.AllowWrites == "localhost", access.IsLoopback(cfg.Addr):
		return web.WriteLocal
	}
	return web.WriteNever
}

// Silences is part of web.Silencer.
func (v viewer) Silences(ctx context.Context) ([]model.Silence, error) {
	view, err := v.view(ctx)
	return view.Overview.Silences, err
}

// AddSilence is part of web.Silencer.
func (v viewer) AddSilence(ctx context.Context, request model.SilenceRequest) (model.Silence, error) {
	view, err := v.view(ctx)
	if err != nil {
		return model.Silence{}, err
	}
	var incident []model.Alert
	if id := strings.TrimSpace(request.Match.Incident); id != "" {
		if incident, err = v.alertsOfIncident(ctx, id); err != nil {
			return model.Silence{}, err
		}
	}
	id := strings.ToLower(rand.Text()[:12])
	silence, err := correlator.NewSilence(id, request, incident, v.app.rules.current.Load().RuleNames(), time.Now())
	if err != nil {
		return model.Silence{}, err
	}
	if countActive(view.Overview.Silences) >= correlator.MaxSilences {
		return model.Silence{}, errTooManySilences
	}
	view, err = v.command(ctx, correlator.AddSilence(silence), func(view bus.View) bool { return findSilence(view, id) != nil })
	if err != nil {
		return model.Silence{}, fmt.Errorf("store the silence: %w", err)
	}
	if shown := findSilence(view, id); shown != nil {
		// Others may have taken the last place meanwhile.
		if shown.ExpiresAt.Before(silence.ExpiresAt) {
			return model.Silence{}, errTooManySilences
		}
		silence = *shown
	}
	v.app.log.Info("a silence was added", "id", id, "match", silence.Match.String(), "author", silence.Author, "expires_at", silence.ExpiresAt)
	return silence, nil
}

// ExpireSilence is part of web.Silencer.
func (v viewer) ExpireSilence(ctx context.Context, id string) error {
	view, err := v.view(ctx)
	switch silence := findSilence(view, id); {
	case err != nil:
		return err
	case silence == nil && view.CorrelatorMissing:
		return errNoCorrelator
	case silence == nil:
		return model.Refuse(model.ErrNotFound, "no silence has this id")
	case silence.Status == model.SilenceExpired:
		return nil
	}
	expired := func(view bus.View) bool {
		silence := findSilence(view, id)
		return silence == nil || silence.Status == model.SilenceExpired
	}
	if _, err := v.command(ctx, correlator.ExpireSilence(id), expired); err != nil {
		return fmt.Errorf("expire the silence: %w", err)
	}
	v.app.log.Info("a silence was expired", "id", id)
	return nil
}

// alertsOfIncident takes the id of an incident or of one of its alerts. The incident may be over.
func (v viewer) alertsOfIncident(ctx context.Context, id string) ([]model.Alert, error) {
	alerts, err := v.Alerts(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(alerts, func(a model.Alert) bool { return a.ID == id || a.Incident == id })
	if at < 0 {
		return v.PastAlerts(ctx, id)
	}
	var members []model.Alert
	for i := range alerts {
		if alerts[i].Incident == alerts[at].Incident {
			members = append(members, alerts[i])
		}
	}
	return members, nil
}

func findSilence(view bus.View, id string) *model.Silence {
	silences := view.Overview.Silences
	if at := slices.IndexFunc(silences, func(s model.Silence) bool { return s.ID == id }); at >= 0 {
		return &silences[at]
	}
	return nil
}

func countActive(silences []model.Silence) (active int) {
	for i := range silences {
		if silences[i].Status == model.SilenceActive {
			active++
		}
	}
	return active
}
