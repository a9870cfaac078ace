package correlator

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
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

// updateWriter cuts the entries of one tick into messages.
type updateWriter struct {
	at time.Time
	// perRule counts the alerts of each operator and rule, and written holds their ids.
	perRule map[[2]string]int
	written map[string]bool

	entries  []json.RawMessage
	bytes    int
	messages [][]byte
	err      error
}

func (u *updateWriter) writeAlert(a model.Alert) {
	u.written[a.ID] = true
	rule := [2]string{a.Operator, a.Rule}
	a, _ = trim(a, u.perRule[rule])
	u.perRule[rule]++
	u.write(entryV2{Alert: new(stored.FromAlert(a))})
}

func (u *updateWriter) write(entry entryV2) {
	const envelopeBytes = 128
	encoded, err := json.Marshal(entry)
	if err != nil {
		u.err = err
		return
	}
	if u.bytes+len(encoded)+envelopeBytes > MaxUpdateBytes {
		u.cut()
	}
	u.entries, u.bytes = append(u.entries, encoded), u.bytes+len(encoded)+1
}

func (u *updateWriter) cut() {
	if len(u.entries) == 0 {
		return
	}
	message, err := json.Marshal(updateV2[json.RawMessage]{Version: formatVersion, At: u.at, Entries: u.entries})
	if err != nil {
		u.err = err
	}
	u.messages, u.entries, u.bytes = append(u.messages, message), nil, 0
}

func (u *updateWriter) finish() ([][]byte, error) {
	if u.cut(); u.err != nil {
		return nil, fmt.Errorf("encode an update for the correlator: %w", u.err)
	}
	return u.messages, nil
}
