package engine

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// maxControllers bounds the controllers of one operator that are counted by name. Each is a series for Prometheus.
const maxControllers = 128

// controllerTotals counts an operator's reconciles and failures by controller.
type controllerTotals []controllerTotal

type controllerTotal model.ControllerTotals

func (t *controllerTotal) Fields(f *snapshot.Fields) {
	snapshot.String(f, "name", &t.Name)
	snapshot.Int(f, "reconciles", &t.Reconciles)
	snapshot.Int(f, "failures", &t.Failures)
}

func (all *controllerTotals) add(env detect.Env, controller string, reconciles, failures int64) {
	i := all.index(controller)
	if i < 0 {
		controller = env.Clean(controller, detect.MaxName)
		if len(*all) >= maxControllers {
			controller = ""
		}
		i = all.index(controller)
		if i < 0 {
			i, *all = len(*all), append(*all, controllerTotal{Name: controller})
		}
	}
	(*all)[i].Reconciles += reconciles
	(*all)[i].Failures += failures
}

func (all *controllerTotals) index(name string) int {
	return slices.IndexFunc(*all, func(t controllerTotal) bool { return t.Name == name })
}

func (all *controllerTotals) report() (totals []model.ControllerTotals) {
	for _, t := range *all {
		totals = append(totals, model.ControllerTotals(t))
	}
	slices.SortFunc(totals, func(a, b model.ControllerTotals) int { return cmp.Compare(a.Name, b.Name) })
	return totals
}
