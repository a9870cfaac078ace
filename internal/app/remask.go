package app

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
)

// remasker applies the evidence settings to alerts that may have been stored under
// earlier ones: in the correlator's state, the sinks' queues and the history.
type remasker struct {
	masker   *mask.Masker
	rawLines bool
	// needed is false under the default settings, since no earlier settings can have hidden less.
	needed bool
}

func newRemasker(cfg engine.Config) (remasker, error) {
	masker, err := mask.New(cfg.Evidence.Mask)
	return remasker{masker, cfg.Evidence.RawLines, len(cfg.Evidence.Mask) > 0 || !cfg.Evidence.RawLines}, err
}

func (r remasker) alert(a *model.Alert) {
	if r.needed {
		a.Mask(r.text, r.line)
	}
}

func (r remasker) notification(n model.Notification) model.Notification {
	if r.needed {
		n.Alerts = slices.Clone(n.Alerts)
		for i := range n.Alerts {
			r.alert(&n.Alerts[i])
		}
	}
	return n
}

// text leaves room for masks that are longer than what they hide.
func (r remasker) text(s string) string { return r.masker.Clean(s, max(2*len(s), detect.MaxText)) }

func (r remasker) line(s string) string {
	if !r.rawLines {
		return ""
	}
	return r.text(s)
}
