package webhook

import (
	"encoding/json"

	prom "github.com/prometheus/common/model"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxBodyBytes is half of the 1 MiB that proxies allow by default.
const maxBodyBytes = 512 << 10

// encode returns a body of at most maxBodyBytes, which has every change. It first leaves out
// alerts that were firing already, and then, from the last alert on, all but what identifies each.
func (s *sink) encode(n model.Notification) ([]byte, error) {
	p := s.payload(n)
	for abridged := 0; ; {
		body, err := json.Marshal(p)
		if err != nil || len(body) <= maxBodyBytes || abridged == len(p.Alerts) {
			return body, err
		}
		if unchanged := len(p.Alerts) - max(n.Changed, 1); unchanged > 0 {
			drop := (unchanged + 1) / 2
			p.Alerts, p.TruncatedAlerts = p.Alerts[:len(p.Alerts)-drop], p.TruncatedAlerts+drop
			continue
		}
		abridged += (len(p.Alerts) - abridged + 1) / 2
		for i := len(p.Alerts) - abridged; i < len(p.Alerts); i++ {
			p.Alerts[i].abridge()
		}
		p.Incident.Abridged, p.CommonAnnotations = abridged, prom.LabelSet{}
	}
}

func (a *alert) abridge() {
	a.Annotations, a.GeneratorURL = prom.LabelSet{}, ""
	d := &a.Detail
	d.NextStep, d.Targets, d.Rivals, d.Evidence = "", nil, nil, model.Evidence{Unit: d.Evidence.Unit, Abridged: true}
}
