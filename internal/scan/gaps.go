package scan

import (
	"context"
	"errors"
	"sync"

	"github.com/loopwatch/loopwatch/internal/text"
)

// maxWarnings bounds the gaps that are warned of one by one.
const maxWarnings = 20

// gapList collects what a scan could not read or report. It is safe for concurrent use.
type gapList struct {
	mu   sync.Mutex
	gaps []string
}

// noteGap warns of a gap at once, and keeps it for the report. An interruption is noted only once, by the scan itself.
func (p *pipeline) noteGap(gap error) {
	if errors.Is(gap, context.Canceled) {
		return
	}
	p.gaps.mu.Lock()
	defer p.gaps.mu.Unlock()
	p.gaps.gaps = append(p.gaps.gaps, text.Printable(gap.Error()))
	switch {
	case len(p.gaps.gaps) <= maxWarnings:
		p.Warn(gap)
	case len(p.gaps.gaps) == maxWarnings+1:
		p.Warn(errors.New("more could not be read; the text report lists it with --all"))
	}
}

// noteInterruption notes a gap if ctx has ended.
func (p *pipeline) noteInterruption(ctx context.Context) {
	if ctx.Err() != nil {
		p.noteGap(errors.New("the scan was interrupted, and only what had been read was judged"))
	}
}

// listGaps returns the gaps so far.
func (p *pipeline) listGaps() []string {
	p.gaps.mu.Lock()
	defer p.gaps.mu.Unlock()
	return p.gaps.gaps
}
