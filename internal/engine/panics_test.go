package engine

import (
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// buggy is a detector that panics in one of its methods.
type buggy struct {
	detect.Detector
	in string
}

func (b buggy) Observe(in *detect.Input) {
	if b.Detector.Observe(in); b.in == "Observe" {
		panic("a bug")
	}
}

func (b buggy) Find(c *detect.Case) []detect.Finding {
	if b.in == "Find" {
		panic("a bug")
	}
	return b.Detector.Find(c)
}

func TestADetectorThatPanicsStopsNoOther(t *testing.T) {
	for _, method := range []string{"Observe", "Find"} {
		all := detect.List(detectors.Builtin())
		for i, d := range all {
			if d.Spec().Name == ruleset.ReconcileLoop {
				all[i] = buggy{d, method}
			}
		}
		e, err := newEngine(detect.NewRegistry(all...), loadRules(t), DefaultConfig())
		if err != nil {
			t.Fatal(err)
		}
		var reported []string
		e.ReportPanics(func(p *Panic) { reported = append(reported, p.Error()) })
		r := &rig{e, t, logtest.Start()}
		r.send(chunks(logtest.BackOff("orders", 0, 20, "no disk"), "json", 5)...)
		expect(t, method+": alerts", verdicts(r.Alerts(), true), "stuck-error orders 20")
		if len(reported) != 1 || !strings.Contains(reported[0], "a bug") || !strings.Contains(reported[0], "buggy."+method) || r.Stats().Panics == 0 {
			t.Errorf("%s: reported %q", method, reported)
		}
	}
}
