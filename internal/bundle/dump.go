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
)

// kubectl cluster-info dump puts these marks around each container's log. Old releases name only the pod.
const sectionStart = "==== START logs for "

var sectionMark = regexp.MustCompile(`==== (START|END) logs for (?:container (\S+) of pod )?([^/\s]+)/(\S+) ====\s*$`)

// addDump reads a file that is manifests, with any containers' logs between them.
func (c *collector) addDump(whole *file, in *content) error {
	parts := dumpParts{in: in.Reader}
	for parts.next() {
		f := &file{root: whole.root, path: whole.path, Log: Log{Name: whole.Name, Source: parts.source}}
		part := c.partSniffer.text(&parts)
		if source := f.Source; source.Pod != "" {
			f.Name = fmt.Sprintf("%s (%s)", f.Name, strings.TrimSuffix(source.Namespace+"/"+source.Pod+"/"+source.Container, "/"))
			f.place, c.root.isBundle = byLayout, true
		} else {
			f.Source, f.Named, f.Trusted = whole.Source, whole.Named, whole.Trusted
			var err error
			if part, err = c.addManifests(part); parts.failed == nil {
				c.gap(f.Name, err)
			}
		}
		// Other text beside the manifests is a log too, unless it is as short as a prompt or a closing remark.
		const maxRemark = 1024
		f.head = inspectHead(part.head)
		isRemark := f.place == unplaced && !f.head.isLog && len(part.head) <= maxRemark
		if part.head == "" || isRemark {
			continue
		}
		if err := c.addLog(f, part); err != nil {
			return err
		}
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
