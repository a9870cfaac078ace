package bundle

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/text"
)

// ErrNotText marks an input that is an image, a program or an archive of an unknown kind.
var ErrNotText = errors.New("this is not a text log, nor a tar or zip that can be read here; if it is an archive, unpack it and scan the folder")

// headBytes is how much of a file is looked at to tell what it is.
const headBytes = audit.HeadBytes

// content is a file that has been opened and looked at.
type content struct {
	// Reader has an archive's bytes, or else the text as UTF-8, from the start.
	*bufio.Reader
	format     archive.Format
	compressed bool
	// head is the start of the text. It is valid until the first read.
	head string
}

// sniffer opens one file after another, with one buffer.
type sniffer struct{ buffer *bufio.Reader }

func (s *sniffer) open(meter *archive.Meter, r io.Reader) (*content, error) {
	const tarHeader = 512
	r, compressed, err := meter.Decompress(r)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReader(r)
	head, _ := raw.Peek(tarHeader) // a failure comes back on a later read
	if format := archive.Recognise(head); format != archive.None {
		return &content{Reader: raw, format: format, compressed: compressed}, nil
	}
	c := s.text(text.Decode(raw))
	if strings.Contains(c.head, "\r") && !strings.Contains(c.head, "\n") && !isBinary(c.head) { // as some old editors end lines
		c = new(sniffer).text(transform.NewReader(c, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		})))
	}
	c.compressed = compressed
	return c, nil
}

func (s *sniffer) text(r io.Reader) *content {
	if s.buffer == nil {
		s.buffer = bufio.NewReaderSize(nil, headBytes)
	}
	s.buffer.Reset(r)
	head, _ := s.buffer.Peek(headBytes)
	return &content{Reader: s.buffer, head: text.Borrow(head)}
}

// openText returns a log as UTF-8. It waits for no more than the first bytes, since the log may be live.
func openText(file io.ReadCloser, limits archive.Limits) (io.ReadCloser, error) {
	meter := &archive.Meter{Limits: limits}
	r, _, err := meter.Decompress(meter.Packed(file))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	in := bufio.NewReader(text.Decode(r))
	_, _ = in.Peek(1)
	if head, _ := in.Peek(in.Buffered()); isBinary(text.Borrow(head)) {
		return nil, errors.Join(ErrNotText, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{in, file}, nil
}
