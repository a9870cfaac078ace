package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// viewer is what the page, the API and the sinks read: the state of every replica.
type viewer struct{ app *App }

func (v viewer) view(ctx context.Context) (bus.View, error) {
	b := v.app.backend.Load()
	if b == nil {
		return bus.View{}, errStarting
	}
	view := b.bus.View(ctx)
	if ctx.Err() == nil {
		b.gap.Store(new(describeGap(view, v.app.cfg.NATS.Partitions)))
	}
	return view, ctx.Err()
}

func describeGap(view bus.View, partitions int) string {
	if view.Upgrading && len(view.Missing) == 0 {
		return "An upgrade is under way. Replicas of the older release still send the notifications, and may group alerts differently."
	}
	var sentences []string
	if missing := len(view.Missing); missing > 0 {
		sentences = append(sentences, fmt.Sprintf("No answer came from %d of %d partitions, so alerts and operators may be absent or out of date.", missing, partitions))
	}
	if view.CorrelatorMissing {
		sentences = append(sentences, "No answer came from the correlator, so notifications wait and new alerts may be regrouped later.")
	}
	if len(sentences) == 0 {
		return ""
	}
	return strings.Join(sentences, " ") + " A start or a takeover ends within 30 s; if this lasts, see /readyz and the log of each replica."
}

// Gap says which jobs did not answer when the view was last read. It is empty if all did.
func (v viewer) Gap() string {
	if b := v.app.backend.Load(); b != nil {
		if gap := b.gap.Load(); gap != nil {
			return *gap
		}
	}
	return ""
}

// Alerts joins the partitions' alerts with what the correlator has decided about them, and with its own.
func (v viewer) Alerts(ctx context.Context) ([]model.Alert, error) {
	view, err := v.view(ctx)
	return joinAlerts(view), err
}

func joinAlerts(view bus.View) []model.Alert {
	alerts := correlator.Annotate(view.Alerts, view.Placements)
	if len(view.Overview.Alerts) == 0 {
		return alerts
	}
	// The correlator's version holds where it keeps open an alert that a partition has ended.
	own := map[string]bool{}
	for i := range view.Overview.Alerts {
		own[view.Overview.Alerts[i].ID] = true
	}
	alerts = slices.DeleteFunc(alerts, func(a model.Alert) bool { return own[a.ID] })
	return append(alerts, correlator.Annotate(view.Overview.Alerts, view.Placements)...)
}

// placedAlerts leaves out the alerts that are still on their way to the correlator, since a silence may cover them.
func (v viewer) placedAlerts(ctx context.Context) ([]model.Alert, error) {
	view, err := v.view(ctx)
	return slices.DeleteFunc(joinAlerts(view), func(a model.Alert) bool {
		_, placed := view.Placements[a.ID]
		return !placed
	}), err
}

// Operators marks those whose logs have stopped, and leaves out those that are dismissed.
func (v viewer) Operators(ctx context.Context) ([]model.Operator, error) {
	view, err := v.view(ctx)
	operators := make([]model.Operator, 0, len(view.Operators))
	for _, o := range view.Operators {
		if _, dismissed := slices.BinarySearch(view.Overview.Dismissed, o.Name); !dismissed {
			_, o.Unseen = slices.BinarySearch(view.Overview.Unseen, o.Name)
			operators = append(operators, o)
		}
	}
	return operators, err
}

func (v viewer) Sinks(ctx context.Context) ([]model.SinkHealth, error) {
	b := v.app.backend.Load()
	if b == nil {
		return nil, errStarting
	}
	var all []model.SinkHealth
	for _, s := range b.sinks {
		health, err := s.route.Health(ctx)
		if err == nil {
			health.Pending, err = s.queue.Pending(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("sink %s: %w", s.route.Name(), err)
		}
		all = append(all, health)
	}
	return all, nil
}
