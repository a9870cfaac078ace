package detectors

import (
	"testing"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	v1 "github.com/loopwatch/loopwatch/internal/v1"
)

func TestTheFirstReleasesDetectorsStillFindAndExplain(t *testing.T) {
	const name = "reconcile-loop"
	d, o := All()[name], &v1.Object{Object: model.Object{Kind: "Queue", Namespace: "shop", Name: "orders"}}
	for i := range uint32(600) {
		s := &Sighting{
			Event: &v1.Event{Object: o.Object, Claim: v1.ClaimOwner, Firm: true, Template: "Reconciling"},
			At:    1e12 + int64(i)*100, Weight: 1, Pass: i + 1, Clean: func(text string, _ int) string { return text },
		}
		if d.Observe(o, s); o.Recording() {
			Trace(o, s)
		}
	}
	c := &Case{Object: o, Rule: detect.SpecOf(Builtin(), name).Rule()}
	findings := d.Find(c)
	if len(findings) != 1 || findings[0].Parts[0].Track.Total != 600 || !d.Counts(c.Rule, o.Tracks[0]) || o.Passes != 600 {
		t.Fatalf("got %+v", findings)
	}
	var a model.Alert
	if d.Explain(c, &findings[0], &a); a.Summary != "Queue shop/orders was reconciled 600 times in 1m, once every 100ms." || len(a.Evidence.Cycle) != 1 {
		t.Errorf("got %+v", a)
	}
	if signs := Suspect(o, 1e12, 1e12+60_000); len(signs) != 1 {
		t.Errorf("got %q", signs)
	}
}
