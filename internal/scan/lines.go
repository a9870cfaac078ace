package scan

import (
	"bytes"
	"io"
	"slices"
)

const (
	blockSize = 128 << 10
	// longestLine bounds a line, in bytes; the rest of a longer one is passed
	// over. It is large because a whole JSON list can be one line.
	longestLine = 64 << 20
)

// blockReader reads whole lines, many at a time.
type blockReader struct {
	r io.Reader
	// rest is the start of a line that the last block left unfinished.
	rest []byte
	// skipping is set within a line that was too long.
	skipping bool
}

// next returns the lines that the next reads complete, in buffer if it is large
// enough. The last block comes with an error, which is io.EOF at a proper end.
func (b *blockReader) next(buffer []byte) (block []byte, err error) {
	block = append(slices.Grow(buffer[:0], blockSize), b.rest...)
	end := 0
	for end == 0 {
		held := len(block)
		var n int
		block = slices.Grow(block, blockSize/2)
		n, err = b.r.Read(block[held:cap(block)])
		if block = block[:held+n]; b.skipping {
			_, after, found := bytes.Cut(block[held:], []byte("\n"))
			block, b.skipping = append(block[:held], after...), !found
		}
		switch at := bytes.LastIndexByte(block[held:], '\n'); {
		case err != nil:
			return withNewlines(block), err
		case at >= 0:
			end = held + at + 1
		case len(block) >= longestLine:
			end, b.skipping = len(block), true
		case len(block) > blockSize/2:
			end = bytes.LastIndexByte(block[held:max(held, len(block)-1)], '\r') + 1
			if end > 0 {
				end += held
			}
		}
	}
	b.rest = append(b.rest[:0], block[end:]...)
	return withNewlines(block[:end]), nil
}

// withNewlines mends a block whose lines end in a lone carriage return, as some old editors save them.
func withNewlines(block []byte) []byte {
	if bytes.IndexByte(block, '\n') >= 0 {
		return block
	}
	return bytes.ReplaceAll(block, []byte("\r"), []byte("\n"))
}
