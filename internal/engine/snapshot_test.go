package engine

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func (r *rig) snapshot() []byte {
	var state bytes.Buffer
	if err := r.Snapshot(&state); err != nil {
		r.t.Fatal(err)
	}
	return state.Bytes()
}

func TestBadSnapshotsAreRefused(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), hour)
	r.send(chunks(hotLoop(), "json", 500)...)
	whole := r.snapshot()
	restore := func(state []byte) error { return newRig(t, r.rules, r.cfg, 0).Restore(bytes.NewReader(state)) }
	for name, newer := range map[string][]byte{
		"a newer version":  []byte(snapshotMark + "\x03"),
		"an unknown field": bytes.Replace(whole, []byte("troubled_at"), []byte("troubled_on"), 1),
	} {
		if err := restore(newer); !errors.Is(err, model.ErrNewerFormat) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	for size := 0; size < len(whole); size += 199 {
		if restore(whole[:size]) == nil {
			t.Fatalf("the first %d of %d bytes were accepted", size, len(whole))
		}
	}
}

func TestStricterEvidenceSettingsReachWhatIsStored(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), hour)
	r.send(chunks(logtest.BackOff("orders", 0, 20, "the licence ACME-kqzv was refused"), "json", 1)...)
	cfg := DefaultConfig()
	cfg.Evidence.Mask, cfg.Evidence.RawLines = []string{"ACME-[a-z]+"}, false
	r.restartWith(cfg)
	said := fmt.Sprint(r.Alerts(), r.Changes())
	if strings.Contains(said+string(r.snapshot()), "kqzv") || !strings.Contains(said, "the licence [masked] was") || len(r.Alerts()[0].Evidence.Lines) > 0 {
		t.Errorf("got %s", said)
	}
}
