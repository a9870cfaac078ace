package app

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/internal/alertwatch"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// watchQueue is not a valid name for a sink. The watch reads the notifications as a sink
// does, so it starts only from a committed alert, and holds up nobody.
const watchQueue = "(watch)"

// alertWatch watches the objects of new alerts, one at a time, and gives the results to the correlator.
type alertWatch struct {
	// watcher is nil while the watch is off.
	watcher *alertwatch.Watcher
	viewer  viewer
	cluster string
	log     *slog.Logger
	results *prometheus.CounterVec
	// unnamed warns, once, that alerts name a cluster while the settings do not.
	unnamed sync.Once
}

func (a *App) newAlertWatch() (w *alertWatch, err error) {
	w = &alertWatch{viewer: viewer{a}, cluster: a.cfg.AlertWatch.Watch.Cluster, log: a.log}
	w.results = promauto.With(a.registry).NewCounterVec(prometheus.CounterOpts{
		Name: "loopwatch_watches_total", Help: "Watches of new alerts' objects, by result: found, quiet or failed.",
	}, []string{"result"})
	for _, result := range []string{"found", "quiet", "failed"} {
		w.results.WithLabelValues(result)
	}
	if a.cfg.AlertWatch.Enabled() {
		w.watcher, err = alertwatch.New(a.cfg.AlertWatch, a.machines.remasker.masker, "loopwatch/"+a.opts.Version)
	}
	return w, err
}

func (w *alertWatch) handle(ctx context.Context, n model.Notification) error {
	if n.Changed == 0 {
		return nil
	}
	if cluster := n.Alerts[0].Cluster; w.cluster == "" && cluster != "" {
		w.unnamed.Do(func() {
			w.log.Warn("alerts of a named cluster are not watched until watch.cluster says which one the kubeconfig reaches", "cluster", cluster)
		})
	}
	view, err := w.viewer.view(ctx)
	if err != nil {
		return err
	}
	alert := w.watcher.Choose(n, view.Placements)
	if alert == nil {
		return nil
	}
	result := w.watcher.Watch(ctx, alert, time.Since(n.At))
	if ctx.Err() != nil {
		return ctx.Err() // the next owner watches it in full
	}
	switch {
	case result.Error != "":
		w.results.WithLabelValues("failed").Inc()
		w.log.Warn("an alert's object could not be watched", "object", result.Object.String(), "error", result.Error)
	case len(result.Findings) > 0:
		w.results.WithLabelValues("found").Inc()
	default:
		w.results.WithLabelValues("quiet").Inc()
	}
	shows := func(view bus.View) bool { return view.Placements[alert.ID].Watch != nil }
	_, err = w.viewer.command(ctx, correlator.AddWatch(alert.ID, result), shows)
	return err
}
