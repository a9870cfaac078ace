package bundle

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/s2"
)

const (
	// spoolMemory is how much of the spool is held in memory. It is enough for about 100 MiB of logs.
	spoolMemory = 16 << 20
	spoolBlock  = 64 << 10
)

var errSpool = errors.New("as its logs could not be kept in a temporary file (TMPDIR says where)")

// spool keeps the logs of an input that can be read only once and in its own order,
// so that they can be merged by time. It is memory and then one file that has no name.
type spool struct {
	memory     []byte
	file       *os.File
	size       int64
	compressor *s2.Writer
}

// add keeps r's text, up to a failure if there is one. It returns how to read it back, and its size.
func (s *spool) add(r io.Reader) (open func() (io.ReadCloser, error), size int64, err error) {
	if s.compressor == nil {
		s.compressor = s2.NewWriter(nil, s2.WriterConcurrency(1), s2.WriterBlockSize(spoolBlock))
	}
	start := s.size
	s.compressor.Reset(s)
	// The wrapping hides the compressor's ReadFrom, which takes an unexpected end for a proper one.
	size, err = io.Copy(struct{ io.Writer }{s.compressor}, r)
	if flushErr := s.compressor.Flush(); flushErr != nil {
		err = flushErr
	}
	length := s.size - start
	return func() (io.ReadCloser, error) {
		return io.NopCloser(s2.NewReader(io.NewSectionReader(s, start, length), s2.ReaderMaxBlockSize(spoolBlock))), nil
	}, size, err
}

func (s *spool) Write(p []byte) (int, error) {
	held := min(len(p), spoolMemory-len(s.memory))
	if s.memory == nil {
		s.memory = make([]byte, 0, spoolMemory) // its pages cost nothing until they are written
	}
	s.memory = append(s.memory, p[:held]...)
	var written int
	var err error
	if held < len(p) {
		if written, err = s.writeFile(p[held:]); err != nil {
			err = fmt.Errorf("%w: %v", errSpool, err) //nolint:errorlint // the cause must not be taken for the input's
		}
	}
	s.size += int64(held + written)
	return held + written, err
}

func (s *spool) writeFile(p []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "loopwatch-bundle"); err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < int64(len(s.memory)) {
		n = copy(p, s.memory[offset:])
	}
	if n == len(p) {
		return n, nil
	}
	more, err := s.file.ReadAt(p[n:], offset+int64(n)-spoolMemory)
	return n + more, err
}

func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
