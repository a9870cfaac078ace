package bundle

import (
	"context"
	"errors"
	"io"
	"os"
)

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

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
