package bundle

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopwatch/loopwatch/internal/archive"
)

// addNamedFile reads a regular file that the user named.
func (c *collector) addNamedFile(path string, size int64) error {
	open := c.opener(path)
	in, err := open()
	if err != nil {
		return err
	}
	defer in.Close()
	meter := &archive.Meter{Limits: c.Limits}
	content, err := c.sniffer.open(meter, meter.Packed(in))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if content.format == archive.Zip && !content.compressed {
		return c.addArchive(meter, func(visit func(archive.Entry) error) error { return meter.WalkZip(in, size, visit) })
	}
	if isLog, err := c.addIfBundle(meter, content); !isLog {
		return err
	}
	if content.compressed {
		size = 0
	}
	c.files = append(c.files, c.namedFile(Log{Size: size, Open: c.textOpener(open)}))
	return nil
}

// addPipe reads standard input, or a named pipe.
func (c *collector) addPipe(r io.Reader) error {
	r = interruptible(c.ctx, r)
	open := func() (io.ReadCloser, error) { return openText(io.NopCloser(r), c.Limits) }
	if !c.Live {
		meter := &archive.Meter{Limits: c.Limits}
		content, err := new(sniffer).open(meter, meter.Packed(r))
		if err != nil {
			return fmt.Errorf("%s: %w", c.root.name, err)
		}
		if isLog, err := c.addIfBundle(meter, content); !isLog {
			return err
		}
		open = func() (io.ReadCloser, error) { return io.NopCloser(content), nil }
	}
	c.files = append(c.files, c.namedFile(Log{Pipe: true, Open: open}))
	return nil
}

func (c *collector) namedFile(log Log) *file {
	log.Name, log.Source, log.Named, log.Trusted = c.root.name, sourceOfNamed(c.root.name), true, true
	return &file{Log: log, root: c.root}
}

// addIfBundle reads a named input if it is an archive, a dump or a manifest. Otherwise it leaves it unread, and reports that it is a log.
func (c *collector) addIfBundle(meter *archive.Meter, content *content) (isLog bool, err error) {
	switch {
	case content.format != archive.None:
		return false, c.addArchive(meter, func(visit func(archive.Entry) error) error { return meter.Walk(content, content.format, visit) })
	case isBinary(content.head):
		return false, fmt.Errorf("%s: %w", c.root.name, ErrNotText)
	case c.WholeFiles, isAudit(content.head):
		return true, nil
	case !isDump(content.head) && (!isManifest(content.head) || isJSONEvents(content.head)):
		return true, nil
	}
	before := len(c.files)
	c.gap(c.root.name, c.addDump(c.namedFile(Log{}), content))
	// The log of a single pod is as good as named.
	sections := slices.DeleteFunc(slices.Clone(c.files[before:]), func(f *file) bool { return f.Named })
	for _, f := range sections {
		f.Trusted = sections[0].Source.Pod == sections[len(sections)-1].Source.Pod
	}
	return false, nil
}

// addArchive reads the files that walk visits. Damage is a gap, unless it leaves nothing.
func (c *collector) addArchive(meter *archive.Meter, walk func(visit func(archive.Entry) error) error) error {
	// An entry's error is noted only once the next entry comes. If the archive itself fails
	// with that error instead, as when it is cut short, there is one gap and not two.
	var previous struct {
		name string
		err  error
	}
	entries := 0
	err := walk(func(entry archive.Entry) error {
		c.gap(previous.name, previous.err)
		entries++
		if entry.ModTime.After(c.modified) {
			c.modified = entry.ModTime
		}
		f := &file{root: c.root, path: entry.Name, Log: Log{Name: entry.Name}}
		previous.name, previous.err = entry.Name+" in "+c.root.name, c.addEntry(f, meter, entry)
		if errors.Is(previous.err, archive.ErrLimit) || errors.Is(previous.err, errSpool) {
			return previous.err
		}
		return c.ctx.Err()
	})
	if !errors.Is(err, previous.err) {
		c.gap(previous.name, previous.err)
	}
	switch {
	case entries == 0 && err == nil:
		return fmt.Errorf("%s holds no files", c.root.name)
	case entries == 0:
		return Gap(c.root.name, err)
	}
	c.gap(c.root.name, err)
	c.Truncated = c.Truncated || err != nil
	return nil
}
