package bus

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// manifestFile lists the embedded server's files. It is there only from a clean stop until the next start.
	manifestFile = "manifest.json"
	// leftoversFolder takes the files of a later run that a restored backup did not overwrite.
	leftoversFolder = "leftovers"
)

// manifest maps the path of a file, within the data folder, to its checksum.
type manifest map[string]uint32

func (f *folder) listFiles() (manifest, error) {
	files, root := manifest{}, os.DirFS(f.path)
	err := fs.WalkDir(root, server.JetStreamStoreDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		checksum := crc32.NewIEEE()
		_, err = io.Copy(checksum, file)
		files[name] = checksum.Sum32()
		return errors.Join(err, file.Close())
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

// writeManifest is called once the embedded server has stopped.
func (f *folder) writeManifest() error {
	files, err := f.listFiles()
	if err != nil {
		return err
	}
	content, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.path, manifestFile), content, 0o600)
}

// checkManifest compares the files with the manifest, if there is one, and removes that.
// It returns the files that have changed or gone. If none has but there are others, a
// backup was copied over a later state of the folder, and it moves those others aside.
func (f *folder) checkManifest() (changed, movedAside []string, err error) {
	content, err := os.ReadFile(filepath.Join(f.path, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	// One that a kill or a full disk has cut short is no evidence of anything.
	if listed := (manifest{}); json.Unmarshal(content, &listed) == nil {
		found, err := f.listFiles()
		if err != nil {
			return nil, nil, err
		}
		if changed, movedAside = listed.compare(found); len(changed) > 0 {
			movedAside = nil
		}
	}
	for _, name := range movedAside {
		target := filepath.Join(f.path, leftoversFolder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(filepath.Join(f.path, name), target)); err != nil {
			return nil, nil, fmt.Errorf("move aside a file that is not of the restored backup: %w", err)
		}
	}
	return changed, movedAside, os.Remove(filepath.Join(f.path, manifestFile))
}

// compare passes over a change to an index, which NATS rebuilds from the messages.
func (m manifest) compare(found manifest) (changed, unlisted []string) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if checksum, present := found[name]; (!present || checksum != m[name]) && path.Base(name) != indexFile {
			changed = append(changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if _, listed := m[name]; !listed {
			unlisted = append(unlisted, name)
		}
	}
	return changed, unlisted
}
