package bus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

// copyOver does what `cp -r backup/. dir` does: it overwrites files, and removes none.
func copyOver(dir, backup string) error {
	return fs.WalkDir(os.DirFS(backup), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
		}
		content, err := os.ReadFile(filepath.Join(backup, name))
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	})
}

func TestABackupCopiedOverALaterFolderIsRestored(t *testing.T) {
	t.Parallel()
	dir, backup, cfg := t.TempDir(), t.TempDir(), smallConfig(1)
	for round := range int64(3) {
		r := open(t, cfg, dir).run(tallies("v1"))
		r.send("operator", "keep "+noise(uint64(round), 700_000))
		r.awaitLines(map[string]int64{"operator": round + 1})
		r.stop()
		if round == 0 {
			must(t, copyOver(backup, dir))
		}
	}
	must(t, copyOver(dir, backup))

	r := open(t, cfg, dir).run(tallies("v1"))
	r.awaitReady()
	r.send("operator", "after the restore")
	r.awaitLines(map[string]int64{"operator": 2})
	r.expectNoProblems()
	mustContain(t, r.output.String(), "a backup was copied over", leftoversFolder)
}

func TestNothingIsAcknowledgedIntoARemovedFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	r := open(t, smallConfig(1), dir)
	r.send("operator", "line")
	must(t, os.RemoveAll(dir))
	for range 2 {
		mustContain(t, fmt.Sprint(r.Append(t.Context(), []model.Batch{batchOf("operator", "line")})), "has been removed or replaced")
		mustContain(t, fmt.Sprint(r.Healthy()), dir)
		mustContain(t, fmt.Sprint(r.Ready(t.Context())), dir)
		// Another folder in its place is no better.
		must(t, errors.Join(os.MkdirAll(streamPath(dir, logStreams+"0"), 0o700), os.WriteFile(r.folder.lock.Path(), nil, 0o600)))
	}
	r.output.await(t, "input is refused")
}

func TestAStreamThatIsRemovedFromUnderTheServerIsCreatedAnew(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	logs, line := r.partitions[0].stream.name, []model.Batch{batchOf("operator", "line")}
	must(t, r.Append(t.Context(), line))
	must(t, os.RemoveAll(streamPath(r.folder.path, logs)))
	if err := r.Append(t.Context(), line); !errors.Is(err, errCannotStore) {
		t.Errorf("a line for the removed stream gave %v", err)
	}
	r.expectLoss(logs, "created anew")
	eventually(t, func() error { return r.Append(t.Context(), line) })
	r.run(tallies("v1")).awaitLines(map[string]int64{"operator": 1})
	must(t, r.Healthy())
}
