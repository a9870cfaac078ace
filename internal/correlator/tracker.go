package correlator

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/model"
)

// MaxUpdateBytes bounds one message from a Tracker to the Correlator.
const MaxUpdateBytes = 256 << 10

// Engine is what a Tracker reads of a partition.
type Engine interface {
	// Changes returns the alerts that may have changed since the previous call. It is called after each tick.
	Changes() []model.Alert
	// Alerts and Heartbeats return all that there are. They are called once a minute.
	Alerts() []model.Alert
	Heartbeats() []model.Heartbeat
}

// Tracker is a partition's side of the correlator. It remembers what it has sent
// of each alert, so that it sends only what is new. Its state belongs in the
// partition's checkpoint. It is not safe for concurrent use.
type Tracker struct {
	// sent has an entry for each alert that was sent, while the engine lists it.
	sent map[string]sentAlert
	// handover is what a checkpoint of format 1 knew about incidents, until it has been sent.
	handover []entryV2
	// resend is set until all firing alerts have been sent as one complete list.
	resend bool
	// reviewed is the minute of the latest review.
	reviewed time.Time
}

type sentAlert struct {
	status   model.Status
	severity model.Severity
	// links is a hash of what the alert is grouped by.
	links uint64
}

// NewTracker returns the Tracker of an engine with no state. Its first update
// therefore ends any alert that the partition had before it lost its state.
func NewTracker() *Tracker { return &Tracker{sent: map[string]sentAlert{}, resend: true} }

// Resend makes the next update list every firing alert, for a Correlator that may have lost its state.
func (t *Tracker) Resend() { t.resend = true }

// Behind reports whether the Tracker has something to send that no change in the engine will prompt.
func (t *Tracker) Behind() bool { return t.resend && len(t.sent)+len(t.handover) > 0 }

// Updates returns the messages for Correlator.Receive that a tick of the engine has made due.
func (t *Tracker) Updates(at time.Time, engine Engine) ([][]byte, error) {
	u := &updateWriter{at: at.UTC(), perRule: map[[2]string]int{}, written: map[string]bool{}}
	// A handover has a tick to itself, so that the complete list which follows corrects it.
	if len(t.handover) > 0 {
		for _, entry := range t.handover {
			u.write(entry)
		}
		t.handover = nil
		return u.finish()
	}
	for _, a := range engine.Changes() {
		sent := t.sent[a.ID]
		if sent.status != a.Status || a.Status == model.Firing && (sent.severity != a.Severity || a.Advice) {
			t.send(u, a)
		}
	}
	if minute := at.Truncate(reportInterval); t.resend || !minute.Equal(t.reviewed) {
		t.reviewed = minute
		t.review(u, engine.Alerts())
		for _, beat := range engine.Heartbeats() {
			u.write(entryV2{Operator: new(storeHeartbeat(beat))})
		}
		u.write(entryV2{AllOperators: true})
	}
	return u.finish()
}

// review sends the firing alerts whose links have changed, as they do when a
// new child shows. If the engine has dropped one unresolved, it sends a complete list.
func (t *Tracker) review(u *updateWriter, alerts []model.Alert) {
	listed := make(map[string]bool, len(alerts))
	for i := range alerts {
		listed[alerts[i].ID] = true
	}
	maps.DeleteFunc(t.sent, func(id string, sent sentAlert) bool {
		t.resend = t.resend || !listed[id] && sent.status == model.Firing
		return !listed[id]
	})
	for _, a := range alerts {
		switch sent := t.sent[a.ID]; {
		case u.written[a.ID]:
		case sent.status != a.Status, a.Status == model.Firing && (t.resend || a.Advice || sent != sentAs(a)):
			t.send(u, a)
		}
	}
	if t.resend {
		u.write(entryV2{AllAlerts: true})
	}
	t.resend = false
}

// send passes over what the Correlator would: advice and historic alerts, unless it has them as firing.
func (t *Tracker) send(u *updateWriter, a model.Alert) {
	if t.sent[a.ID].status != model.Firing && (a.Advice || a.Historic && a.Status == model.Firing) {
		return
	}
	t.sent[a.ID] = sentAs(a)
	if a.Advice {
		delete(t.sent, a.ID)
	}
	u.writeAlert(a)
}

func sentAs(a model.Alert) sentAlert {
	links := xxhash.New()
	fmt.Fprint(links, a.Object, a.Targets, a.Owners, a.Controller, symptomOf(&a), rootCause(&a))
	for _, actor := range a.Actors {
		fmt.Fprint(links, actor.Name, actor.Manager, actor.Workload)
	}
	return sentAlert{status: a.Status, severity: a.Severity, links: links.Sum64()}
}

// Snapshot writes the Tracker's state as one line of JSON.
func (t *Tracker) Snapshot(w io.Writer) error {
	state := trackerV2{Version: formatVersion, Handover: t.handover, Resend: t.resend}
	state.Sent = mapValues(t.sent, func(s sentAlert) sentAlertV2 {
		return sentAlertV2{Status: string(s.status), Severity: string(s.severity), Links: s.links}
	})
	if err := json.NewEncoder(w).Encode(state); err != nil {
		return fmt.Errorf("write the state of sent alerts: %w", err)
	}
	return nil
}

// Restore reads one line into a new Tracker: its own snapshot, or the incidents that format 1 kept in that place.
func (t *Tracker) Restore(r *bufio.Reader) error {
	const what = "the state of sent alerts"
	line, err := r.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("read %s: %w", what, err)
	}
	if version, err := versionOf(line); err == nil && version == 1 {
		return t.migrate(line)
	}
	var state trackerV2
	if err := decode(what, line, &state); err != nil {
		return err
	}
	t.handover, t.resend = state.Handover, state.Resend
	t.sent = mapValues(state.Sent, func(s sentAlertV2) sentAlert {
		return sentAlert{status: model.Status(s.Status), severity: model.Severity(s.Severity), links: s.Links}
	})
	return nil
}
