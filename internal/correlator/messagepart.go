package correlator

import (
	"encoding/json"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// messagePart is the alerts of one notification.
type messagePart struct {
	alerts []model.Alert
	bytes  int
}

// add trims an alert for its position in the message, and reports whether it fits. The first always does.
func (p *messagePart) add(a model.Alert, position int) bool {
	bulk := len(a.Evidence.Lines) + len(a.Evidence.History)
	a, size := trim(a, position)
	if len(a.Evidence.Lines)+len(a.Evidence.History) < bulk {
		a.Evidence.Abridged, size = true, size+len(`,"abridged":true`)
	}
	if len(p.alerts) > 0 && p.bytes+size >= maxPartBytes {
		return false
	}
	p.alerts, p.bytes = append(p.alerts, a), p.bytes+size+1
	return true
}

// trim drops the bulky evidence of all but the first few in a list of alerts, and
// keeps each within maxAlertBytes. It also returns a bound on the size as JSON.
func trim(a model.Alert, position int) (model.Alert, int) {
	if position >= maxFullAlerts {
		a.Evidence.Lines, a.Evidence.History, a.Evidence.Before, a.Evidence.After = nil, nil, nil, nil
	}
	if encoded, err := json.Marshal(a); err == nil && len(encoded) <= maxAlertBytes {
		return a, len(encoded)
	}
	a.Targets, a.Owners, a.Actors, a.Rivals, a.NextStep = nil, nil, nil, nil, ""
	a.Evidence = model.Evidence{Unit: a.Evidence.Unit, Field: a.Evidence.Field, ErrorKey: a.Evidence.ErrorKey}
	for _, s := range []*string{
		&a.Rule, &a.Cluster, &a.Operator, &a.Controller, &a.Summary, &a.Evidence.Unit, &a.Evidence.Field,
		&a.Object.Group, &a.Object.Kind, &a.Object.Resource, &a.Object.Namespace, &a.Object.Name,
	} {
		*s = text.Cut(*s, maxNameBytes)
	}
	return a, maxAlertBytes
}
