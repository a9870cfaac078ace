package bundle

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/loopwatch/loopwatch/internal/archive"
)

// folderWalk visits each folder once, whatever links lead to it.
type folderWalk struct {
	*collector
	// top is the named folder's path, with no links in it.
	top     string
	visited map[string]bool
	// linked are the links to folders. They are followed last, so that a file is found under its own path first.
	linked []folder
	meter  archive.Meter
	found  int
}

// folder has its path below the root, and its path on disk with no links in it.
type folder struct{ path, onDisk string }

func (c *collector) addFolder(name string) error {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	c.root.prefix = filepath.ToSlash(absolute) + "/"
	w := folderWalk{collector: c, visited: map[string]bool{}, meter: archive.Meter{Limits: c.Limits}}
	if w.top, err = filepath.EvalSymlinks(absolute); err != nil {
		return err
	}
	gaps := len(c.Gaps)
	for err = w.walk(folder{onDisk: w.top}); err == nil && len(w.linked) > 0; w.linked = w.linked[1:] {
		err = w.walk(w.linked[0])
	}
	switch {
	case w.found == 0 && len(c.Gaps) > gaps:
		return c.Gaps[gaps]
	case w.found == 0:
		return fmt.Errorf("%s holds no files", name)
	}
	c.gap(name, err)
	return nil
}

// walk returns an error only if the whole walk must end.
func (w *folderWalk) walk(dir folder) error {
	if w.visited[dir.onDisk] {
		return nil
	}
	w.visited[dir.onDisk] = true
	entries, err := os.ReadDir(dir.onDisk)
	w.gap(filepath.Join(w.root.name, dir.path), err)
	for _, entry := range entries {
		if err := w.meter.CountEntry(); err != nil {
			return err
		}
		if err := w.visit(path.Join(dir.path, entry.Name()), filepath.Join(dir.onDisk, entry.Name()), entry); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

func (w *folderWalk) visit(below, onDisk string, entry os.DirEntry) (err error) {
	name, isLink := filepath.Join(w.root.name, below), entry.Type() == os.ModeSymlink
	if strings.HasPrefix(entry.Name(), ".") {
		w.skip(Hidden, name)
		return nil
	}
	if isLink {
		onDisk, err = filepath.EvalSymlinks(onDisk)
	}
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(onDisk)
	}
	switch {
	case err != nil && isLink && !os.IsPermission(err):
		w.skip(Link, name)
	case err != nil:
		w.gap(name, err)
	case info.IsDir() && !isLink:
		return w.walk(folder{below, onDisk})
	case info.IsDir() && strings.HasPrefix(w.top, strings.TrimSuffix(onDisk, "/")+"/"):
		w.skip(Link, name) // it leads to a folder above the named one, such as /
	case info.IsDir():
		w.linked = append(w.linked, folder{below, onDisk})
	case !info.Mode().IsRegular():
		w.skip(Other, name)
	default:
		w.found++
		w.gap(name, w.addDiskFile(&file{root: w.root, path: below, onDisk: onDisk, Log: Log{Name: name, Size: info.Size()}}))
	}
	return nil
}

func (c *collector) addDiskFile(f *file) error {
	open := c.opener(f.onDisk)
	in, err := open()
	if err != nil {
		return err
	}
	defer in.Close()
	f.Open = c.textOpener(open)
	meter := &archive.Meter{Limits: c.Limits}
	return c.addEntry(f, meter, meter.Packed(in))
}
