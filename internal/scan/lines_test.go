package scan

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestBlocksKeepEveryLine(t *testing.T) {
	log := "a\n" + strings.Repeat("b", 3*blockSize) + "\nc"
	for name, r := range map[string]io.Reader{"whole": strings.NewReader(log), "in halves": iotest.HalfReader(strings.NewReader(log))} {
		var got strings.Builder
		var block []byte
		var err error
		for blocks := (blockReader{r: r}); err == nil; {
			block, err = blocks.next(block)
			got.Write(block)
		}
		if !errors.Is(err, io.EOF) || got.String() != log {
			t.Errorf("%s: read %d of %d bytes: %v", name, got.Len(), len(log), err)
		}
	}
}
