package bus

import (
	"os"
	"testing"
)

func TestADroppedIndexIsRebuilt(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(1)
	r := open(t, cfg, dir).run(tallies("v1"))
	r.send("operator", "keep "+noise(1, 700_000))
	r.awaitLines(map[string]int64{"operator": 1})
	r.stop()
	r = open(t, cfg, dir)
	before := stateOf(t, r.checkpoints)
	r.stop()

	// If this fails, the server has moved its index, and dropIndexes no longer does anything.
	_, err := os.Stat(indexPath(dir, checkpointStream))
	must(t, err)
	must(t, dropIndexes(dir, checkpointStream))

	r = open(t, cfg, dir)
	if after := stateOf(t, r.checkpoints); before.Msgs == 0 || after.Msgs != before.Msgs || after.LastSeq != before.LastSeq {
		t.Errorf("the stream was %+v, and is %+v", before, after)
	}
	r.run(tallies("v1")).awaitLines(map[string]int64{"operator": 1})
}
