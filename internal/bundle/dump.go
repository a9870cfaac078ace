package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// kubectl cluster-info dump puts these marks around each container's log. Old releases name only the pod.
const sectionStart = "==== START logs for "

var sectionMark = regexp.MustCompile(`==== (START|END) logs for (?:container (\S+) of pod )?([^/\s]+)/(\S+) ====\s*$`)

// addDump reads manifests, and the containers' logs between them.
func (c *collector) addDump(name string, in *content) error {
	// A prompt or a closing remark is no loss.
	const maxRemarks = 5
	parts := dumpParts{in: in.Reader}
	part, unread := bufio.NewReaderSize(nil, headBytes), 0
	for parts.next() {
		part.Reset(&parts)
		head, _ := part.Peek(headBytes)
		switch {
		case len(head) == 0:
		case parts.source.Pod == "":
			lines, err := c.addManifests(part)
			if unread += lines; parts.failed == nil {
				c.gap(name, err)
			}
		default:
			c.root.isBundle = true
			source := parts.source
			f := &file{root: c.root, place: byLayout, head: summarise(text.Borrow(head)), Log: Log{Source: source}}
			f.Name = fmt.Sprintf("%s (%s)", name, strings.TrimSuffix(source.Namespace+"/"+source.Pod+"/"+source.Container, "/"))
			if err := c.keep(f, &content{Reader: part}); err != nil {
				return err
			}
		}
	}
	if unread > maxRemarks && parts.failed == nil {
		c.Gaps = append(c.Gaps, fmt.Errorf("%s starts as a dump or a manifest does, so its other text (%s) was passed over; give that as a file of its own",
			name, text.Count(int64(unread), "lines")))
	}
	return parts.failed
}

// dumpParts reads a dump one part at a time: a container's log, or what lies between two.
type dumpParts struct {
	in *bufio.Reader
	// source is the current part's, and is empty between logs. following is that of the part after a mark.
	source, following model.Source
	// pending is the unread rest of a line.
	pending []byte
	// started is set after the first part, atMark at the end of one, and ended at the end of all.
	started, atMark, ended bool
	failed                 error
}

// next moves to the next part, and reports whether there is one.
func (d *dumpParts) next() bool {
	if d.started {
		_, _ = io.Copy(io.Discard, d) // a failure is kept
	}
	d.source, d.started, d.atMark = d.following, true, false
	return !d.ended
}

func (d *dumpParts) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(d.pending) > 0 || !d.atMark && !d.ended) {
		if len(d.pending) == 0 {
			d.readLine()
		}
		copied := copy(p[n:], d.pending)
		n, d.pending = n+copied, d.pending[copied:]
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (d *dumpParts) readLine() {
	line, err := d.in.ReadSlice('\n')
	if d.pending = line; err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		d.ended, d.failed = true, ignoreEOF(err)
	}
	if !bytes.Contains(line, []byte(" logs for ")) {
		return
	}
	// A mark may follow the last line of a log that does not end in a line break.
	if m := sectionMark.FindSubmatch(line); m != nil {
		d.pending, d.atMark, d.following = line[:len(line)-len(m[0])], true, model.Source{}
		if string(m[1]) == "START" {
			d.following = model.Source{Container: string(m[2]), Namespace: string(m[3]), Pod: string(m[4])}
		}
	}
}
