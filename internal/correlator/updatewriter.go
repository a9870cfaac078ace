package correlator

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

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
