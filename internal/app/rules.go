package app

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/rules"
)

// activeRules holds the rules in force, which every partition follows.
type activeRules struct {
	paths   []string
	current atomic.Pointer[rules.Set]

	reloading sync.Mutex
	reloads   *prometheus.CounterVec
	succeeded prometheus.Gauge
}

func loadRules(paths []string, reg prometheus.Registerer) (*activeRules, error) {
	set, err := rules.Load(paths...)
	if err != nil {
		return nil, err
	}
	active := &activeRules{
		paths: paths,
		reloads: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "loopwatch_rule_reloads_total", Help: "Attempts to read the rules again, by result: ok or failed.",
		}, []string{"result"}),
		succeeded: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "loopwatch_rules_last_reload_successful", Help: "0 while older rules are in force because the files have mistakes, else 1.",
		}),
	}
	active.reloads.WithLabelValues("ok")
	active.reloads.WithLabelValues("failed")
	active.succeeded.Set(1)
	active.current.Store(set)
	return active, nil
}

// ReloadRules reads the rule files again, and logs the outcome. If they have
// mistakes, the old rules stay in force.
func (a *App) ReloadRules() {
	active := a.rules
	active.reloading.Lock()
	defer active.reloading.Unlock()
	set, err := rules.Load(active.paths...)
	if err != nil {
		active.reloads.WithLabelValues("failed").Inc()
		active.succeeded.Set(0)
		for mistake := range strings.SplitSeq(err.Error(), "\n") {
			a.log.Error("the old rules stay in force", "mistake", mistake)
		}
		return
	}
	active.current.Store(set)
	active.reloads.WithLabelValues("ok").Inc()
	active.succeeded.Set(1)
	a.log.Info("the rules have been reloaded", "paths", active.paths)
	a.warnOfLikelyMistakes(set)
}

// warnOfLikelyMistakes logs the rules and patterns that load but cannot do what was meant.
func (a *App) warnOfLikelyMistakes(set *rules.Set) {
	for _, warning := range slices.Concat(set.Warnings, a.cfg.PatternWarnings(set.RuleNames())) {
		a.log.Warn("this looks like a mistake", "mistake", warning)
	}
}
