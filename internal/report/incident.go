package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxNamed bounds the objects named of an incident that has many.
	maxNamed = 8
	// maxRelated bounds the objects of one incident that are written in full beside the first.
	maxRelated = 3
)

// Incident writes the leading object in full, and names the others. Of those, one
// that shows a new symptom or the other side of a fight is written in full too.
func (p *Printer) Incident(incident *correlator.Incident) {
	objects := incident.ByObject()
	var shown []*model.Alert
	var related [][]*model.Alert
	var alike []string
	for i, alerts := range objects {
		if i > 0 && (len(related) == maxRelated || !addsTo(shown, alerts)) {
			alike = append(alike, nameBeside(objects[0][0], alerts[0]))
			continue
		}
		if shown = append(shown, alerts...); i > 0 {
			related = append(related, alerts)
		}
	}
	p.heading(objects[0][0], "")
	if len(alike) > 0 {
		names := strings.Join(alike[:min(len(alike), maxNamed)], ", ")
		if len(alike) > maxNamed {
			names += ", … (--output json lists all)"
		}
		p.Prose(2, fmt.Sprintf("and %s alike: %s", text.Count(int64(len(alike)), "more objects"), names))
	}
	p.Prose(2, kubectl.Prose(incident.VersionNote))
	p.symptoms(objects[0])
	for _, alerts := range related {
		p.heading(alerts[0], "  ↳ ")
		p.symptoms(alerts)
	}
}

// addsTo reports whether an object's alerts say more than those shown so far.
func addsTo(shown, alerts []*model.Alert) bool {
	lead := alerts[0]
	sameSymptom := func(a *model.Alert) bool { return a.Rule == lead.Rule && a.Object.MayShareKind(lead.Object) }
	sameError := func(a *model.Alert) bool {
		return a.Rule == lead.Rule && a.Evidence.ErrorKey != "" && a.Evidence.ErrorKey == lead.Evidence.ErrorKey
	}
	sameOperator := func(a *model.Alert) bool { return a.Operator == lead.Operator }
	otherSide := len(lead.Rivals) > 0 && !slices.ContainsFunc(shown, sameOperator)
	return otherSide || !slices.ContainsFunc(shown, sameSymptom) && !slices.ContainsFunc(shown, sameError)
}

// nameBeside names an alert's object, with its operator where that is not the lead's.
func nameBeside(lead, a *model.Alert) string {
	switch {
	case a.Object.Name == "":
		return a.Operator
	case a.Operator != lead.Operator:
		return a.Object.Path() + " (" + a.Operator + ")"
	}
	return a.Object.Path()
}

// symptoms writes the alerts on one object. Where a second witness, such as the
// operator's Events, shows the same symptom at the same time, it is only named.
func (p *Printer) symptoms(alerts []*model.Alert) {
	var shown []*model.Alert
	for _, a := range alerts {
		if slices.ContainsFunc(shown, func(other *model.Alert) bool { return sameSymptomElsewhere(a, other) }) {
			continue
		}
		p.symptom(withoutRepeats(*a, shown))
		for _, other := range alerts {
			if sameSymptomElsewhere(other, a) {
				p.Row("Also in", other.Operator)
			}
		}
		shown = append(shown, a)
	}
}

func sameSymptomElsewhere(a, other *model.Alert) bool {
	return a.Operator != other.Operator && a.Rule == other.Rule && a.Status == other.Status
}

// withoutRepeats drops from an alert what the symptoms shown before it have said.
func withoutRepeats(a model.Alert, before []*model.Alert) *model.Alert {
	for _, other := range before {
		if slices.Equal(a.Evidence.Cycle, other.Evidence.Cycle) {
			a.Evidence.Cycle = nil
		}
		if other.Version != nil && a.Version != nil && other.Version.Image == a.Version.Image {
			a.Version = nil
		}
		if len(other.Rivals) > 0 {
			a.Rivals = nil
		}
		// A loop that comes with another symptom is explained by it.
		if a.Detector == ruleset.ReconcileLoop {
			a.NextStep, a.Targets = "", nil
		}
	}
	return &a
}
