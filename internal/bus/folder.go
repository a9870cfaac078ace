package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	memberFile = "member-id"
	probeFile  = "write-probe"
	// probeBytes is the room that the disk must have for the embedded server to start.
	probeBytes = 1 << 20
)

// folder is a data folder that this process alone uses.
type folder struct {
	path string
	lock *flock.Flock
	// locked tells the lock file from another that has taken its place.
	locked fs.FileInfo
	// member outlives the process, so that after a restart the other replicas
	// see the same member and no work waits for a time-out.
	member string
}

func openFolder(path string) (*folder, error) {
	f := &folder{path: path, lock: flock.New(filepath.Join(path, "lock"))}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, unusableFolder(err)
	}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, unusableFolder(err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another loopwatch; stop that one, or give this one a folder of its own with --data-dir", path)
	}
	content, err := os.ReadFile(filepath.Join(path, memberFile))
	f.member = text.Printable(strings.TrimSpace(string(content)))
	if errors.Is(err, fs.ErrNotExist) || err == nil && f.member == "" {
		err = f.renameMember()
	}
	if err == nil {
		f.locked, err = os.Stat(f.lock.Path())
	}
	if err != nil {
		return nil, errors.Join(unusableFolder(err), f.close())
	}
	return f, nil
}

func unusableFolder(err error) error {
	return fmt.Errorf("cannot use the data folder: %w; choose a writable one with --data-dir", err)
}

// check reports a folder that is no longer the one that was locked.
func (f *folder) check() error {
	if now, err := os.Stat(f.lock.Path()); err != nil || !os.SameFile(now, f.locked) {
		return fmt.Errorf("the data folder %s has been removed or replaced; restart loopwatch, after restoring a backup if you have one", f.path)
	}
	return nil
}

// tryWrite finds out whether the disk takes writes, whatever limits it: free space, a quota or a read-only mount.
func (f *folder) tryWrite() error {
	path := filepath.Join(f.path, probeFile)
	// Random bytes, so that a file system that compresses needs the room too.
	content := make([]byte, probeBytes)
	_, _ = rand.Read(content) // never fails
	if err := os.WriteFile(path, content, 0o600); err != nil {
		_ = os.Remove(path) // it may not have been created
		return err
	}
	return os.Remove(path)
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// renameMember draws a new member id. The id holds even if it cannot be written.
func (f *folder) renameMember() error {
	f.member = newID()
	return os.WriteFile(filepath.Join(f.path, memberFile), []byte(f.member+"\n"), 0o600)
}

func (f *folder) close() error { return f.lock.Close() }

// newID returns a random name that can stand in a NATS subject.
func newID() string { return strings.ToLower(rand.Text()[:16]) }
