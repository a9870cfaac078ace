package scan

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/jsonlist"
	"github.com/loopwatch/loopwatch/internal/layout"
)

const (
	blockSize = 128 << 10
	// maxLine bounds a line, in bytes; the rest of a longer one is passed over. It is large because an audit event can be.
	maxLine = audit.MaxEventBytes
)

var startsJSON = regexp.MustCompile(`\A\s*(?:\[\s*)?\{\s*"`)

// blockReader reads whole lines, many at a time. A long line of JSON is read item by item, with each as a line.
type blockReader struct {
	r io.Reader
	// unread has been taken from r, and comes before the rest of it. failed is r's error, which comes after unread.
	unread []byte
	failed error
	// items is set within a long line of JSON, and fromItems if the latest block came from there.
	items     *jsonlist.Reader
	fromItems bool
	// broken counts the long lines whose JSON could not be read to its end.
	broken int
}

func (b *blockReader) read(p []byte) (n int, err error) {
	if len(b.unread) > 0 {
		n = copy(p, b.unread)
		b.unread = b.unread[n:]
		return n, nil
	}
	if b.failed == nil {
		n, b.failed = b.r.Read(p)
	}
	if n > 0 {
		return n, nil
	}
	return 0, b.failed
}

func (b *blockReader) putBack(p []byte) { b.unread = slices.Concat(p, b.unread) }

// restOfLine reads a blockReader up to its next line break, which it leaves unread.
type restOfLine struct{ *blockReader }

func (l restOfLine) Read(p []byte) (int, error) {
	n, err := l.read(p)
	if at := bytes.IndexByte(p[:n], '\n'); at >= 0 {
		l.putBack(p[at:n])
		return at, io.EOF
	}
	return n, err
}

// next returns the lines that the next reads complete, in buffer if it is large
// enough. The last block comes with an error, which is io.EOF at a proper end.
func (b *blockReader) next(buffer []byte) (block []byte, err error) {
	if b.fromItems = b.items != nil; b.fromItems {
		return b.nextItems(buffer[:0]), nil
	}
	block = slices.Grow(buffer[:0], 2*blockSize)
	end := 0
	for end == 0 {
		held := len(block)
		var n int
		block = slices.Grow(block, blockSize)
		n, err = b.read(block[held : held+blockSize])
		block = block[:held+n]
		switch at := bytes.LastIndexByte(block[held:], '\n'); {
		case err != nil:
			return withNewlines(block), err
		case at >= 0:
			end = held + at + 1
		case len(block) > blockSize/2 && bytes.IndexByte(block[held:len(block)-1], '\r') >= 0:
			end = bytes.LastIndexByte(block[:len(block)-1], '\r') + 1
		case len(block) > layout.MaxRecord && startsJSON.Match(block):
			b.putBack(block)
			b.items = jsonlist.NewReader(restOfLine{b})
			return b.next(block)
		case len(block) >= maxLine:
			_, _ = io.Copy(io.Discard, restOfLine{b}) // a failure comes back on the next read
			return block, nil
		}
	}
	b.putBack(block[end:])
	return withNewlines(block[:end]), nil
}

func (b *blockReader) nextItems(block []byte) []byte {
	for len(block) < blockSize {
		item, err := b.items.Next()
		if err != nil {
			if b.items = nil; !errors.Is(err, io.EOF) {
				b.broken++
				_, _ = io.Copy(io.Discard, restOfLine{b})
			}
			break
		}
		block = append(append(block, item...), '\n')
	}
	return block
}

// withNewlines mends a block whose lines end in a lone carriage return, as some old editors save them.
func withNewlines(block []byte) []byte {
	if bytes.IndexByte(block, '\n') >= 0 || bytes.IndexByte(block, '\r') < 0 {
		return block
	}
	return bytes.ReplaceAll(block, []byte("\r"), []byte("\n"))
}

// holdUnfinished moves to held the entries at the end that later lines may yet continue: a stack trace, or another
// pod's log that a klog line quotes. That is older than the line which quotes it, and ends in a fatal line.
func holdUnfinished(entries, held []layout.Entry) (finished, unfinished []layout.Entry) {
	const maxTrace = 200
	start := len(entries)
	for at := len(entries) - 1; at >= max(0, len(entries)-maxTrace); at-- {
		line := entries[at].Text
		if start == len(entries) {
			if layout.Opens(line) {
				start = at
			}
		} else if first := klogSecond(entries[start].Text); first == "" {
			break
		} else if second := klogSecond(line); second > first || second != "" && line[0] == 'F' && at == start-1 {
			start = at
		}
	}
	for _, entry := range entries[start:] {
		entry.Text = strings.Clone(entry.Text)
		held = append(held, entry)
	}
	return entries[:start], held
}

// klogSecond returns the time of a klog line as it is spelt, to the second, or "" for another line.
func klogSecond(line string) string {
	const end = len("I0102 15:04:05")
	if len(line) < end || line[5] != ' ' || line[8] != ':' {
		return ""
	}
	return line[1:end]
}

// fullReader fills every buffer, so that a log is cut into the same blocks whether it is a file, compressed or in an archive.
type fullReader struct{ io.Reader }

func (r fullReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Reader.Read(p[n:])
		n += more
	}
	return n, err
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}
