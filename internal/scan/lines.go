package scan

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

const (
	blockSize = 128 << 10
	// longestLine bounds a line, in bytes; the rest of a longer one is passed
	// over. It is large because a whole JSON list can be one line.
	longestLine = 64 << 20
)

// readBlocks calls emit with the whole lines that each read completes, until
// the end of r or until emit reports false.
func readBlocks(r io.Reader, emit func(block string) bool) error {
	buffer, held, skipping := make([]byte, blockSize), 0, false
	for {
		n, err := r.Read(buffer[held:])
		fresh := buffer[held : held+n]
		if skipping {
			at := bytes.IndexByte(fresh, '\n')
			if skipping = at < 0; skipping {
				at = n - 1
			}
			fresh = fresh[:copy(fresh, fresh[at+1:])]
		}
		held += len(fresh)
		end := 0
		if at := bytes.LastIndexByte(fresh, '\n'); at >= 0 {
			end = held - len(fresh) + at + 1
		}
		switch {
		case err != nil:
			end = held
		case end > 0 || held < len(buffer):
		case bytes.IndexByte(buffer[:held-1], '\r') >= 0:
			end = bytes.LastIndexByte(buffer[:held-1], '\r') + 1
		case len(buffer) < longestLine:
			buffer = append(buffer, make([]byte, len(buffer))...)
		default:
			end, skipping = held, true
		}
		if end > 0 {
			block := string(buffer[:end])
			if !strings.Contains(block, "\n") { // a lone carriage return ends the lines of some old editors
				block = strings.ReplaceAll(block, "\r", "\n")
			}
			if held = copy(buffer, buffer[end:held]); !emit(block) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
