package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/loopwatch/loopwatch/internal/text"
)

const memberFile = "member-id"

// folder is a data folder that this process alone uses.
type folder struct {
	path string
	lock *flock.Flock
	// member outlives the process, so that after a restart the other replicas
	// see the same member and no work waits for a time-out.
	member string
}

func openFolder(path string) (*folder, error) {
	f := &folder{path: path, lock: flock.New(filepath.Join(path, "lock"))}
	unusable := func(err error) error {
		return fmt.Errorf("cannot use the data folder: %w; choose a writable one with --data-dir", err)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, unusable(err)
	}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, unusable(err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another loopwatch; stop that one, or give this one a folder of its own with --data-dir", path)
	}
	content, err := os.ReadFile(filepath.Join(path, memberFile))
	f.member = text.Printable(strings.TrimSpace(string(content)))
	if errors.Is(err, fs.ErrNotExist) || err == nil && f.member == "" {
		err = f.renameMember()
	}
	if err != nil {
		return nil, errors.Join(unusable(err), f.close())
	}
	return f, nil
}

// renameMember draws a new member id. The id holds even if it cannot be written.
func (f *folder) renameMember() error {
	f.member = newID()
	return os.WriteFile(filepath.Join(f.path, memberFile), []byte(f.member+"\n"), 0o600)
}

func (f *folder) close() error { return f.lock.Close() }

// newID returns a random name that can stand in a NATS subject.
func newID() string { return strings.ToLower(rand.Text()[:16]) }
