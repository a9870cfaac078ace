package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	if isLog, err := c.addUnlessLog(meter, content); !isLog {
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
		if isLog, err := c.addUnlessLog(meter, content); !isLog {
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

// addUnlessLog reads a named input that is an archive, a dump or a manifest.
func (c *collector) addUnlessLog(meter *archive.Meter, content *content) (isLog bool, err error) {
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
	// damaged is the latest entry that failed. If the archive fails alike, that was the cause.
	var damaged struct {
		name string
		err  error
	}
	entries := 0
	err := walk(func(entry archive.Entry) error {
		c.gap(damaged.name, damaged.err)
		if entries++; entry.ModTime.After(c.modified) {
			c.modified = entry.ModTime
		}
		f := &file{root: c.root, path: entry.Name, Log: Log{Name: entry.Name}}
		damaged.name, damaged.err = entry.Name+" in "+c.root.name, c.addFound(f, meter, entry)
		if errors.Is(damaged.err, archive.ErrLimit) || errors.Is(damaged.err, errSpool) {
			return damaged.err
		}
		return c.ctx.Err()
	})
	if !errors.Is(err, damaged.err) {
		c.gap(damaged.name, damaged.err)
	}
	switch {
	case entries == 0 && err == nil:
		return fmt.Errorf("%s holds no files", c.root.name)
	case entries == 0:
		return Gap(c.root.name, err)
	}
	c.gap(c.root.name, err)
	c.Cut = c.Cut || err != nil
	return nil
}

// diskFile is a file that cannot be read once a context has ended.
type diskFile struct {
	*os.File
	ctx context.Context
}

func (f diskFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.File.Read(p)
}

func (c *collector) opener(path string) func() (diskFile, error) {
	ctx := c.ctx
	return func() (diskFile, error) {
		file, err := os.Open(path)
		return diskFile{file, ctx}, err
	}
}

func (c *collector) textOpener(open func() (diskFile, error)) func() (io.ReadCloser, error) {
	limits := c.Limits
	return func() (io.ReadCloser, error) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		return openText(file, limits)
	}
}

// lazyFile is opened by its first read, and closed by its last.
type lazyFile struct {
	path string
	file *os.File
}

func (f *lazyFile) Read(p []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = os.Open(f.path); err != nil {
			return 0, err
		}
	}
	if n, err = f.file.Read(p); err != nil {
		_ = f.file.Close()
	}
	return n, err
}

// interruptible returns a reader of r that fails when ctx ends, even while r is waiting for its writer.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	const bufferSize = 256 << 10
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		// The wrapping hides a file's WriteTo, which would ignore the buffer.
		_, err := io.CopyBuffer(in, struct{ io.Reader }{r}, make([]byte, bufferSize))
		in.CloseWithError(err)
	}()
	return out
}
