package bundle

import (
	"io"
	"strings"

	"github.com/loopwatch/loopwatch/internal/archive"
)

// addEntry looks at a file in a folder or an archive, and keeps it as a log, reads it as manifests, or skips it.
func (c *collector) addEntry(f *file, meter *archive.Meter, r io.Reader) error {
	if c.Files != nil {
		c.Files.Add(1)
	}
	if strings.Contains("/"+f.path, "/.") {
		c.skip(Hidden, f.Name)
		return nil
	}
	content, err := c.sniffer.open(meter, r)
	if err != nil {
		return err
	}
	if f.Source, f.place = sourceOfLayout(f.root.prefix + f.path); f.place != unplaced {
		f.root.isBundle, f.root.hasLayout = true, true
	}
	f.head = inspectHead(content.head)
	switch head := content.head; {
	case content.format != archive.None:
		c.skip(Archive, f.Name)
	case strings.TrimSpace(head) == "" && len(head) < headBytes:
		_, err = content.Peek(len(head) + 1) // an empty file, unless its first read failed
		return ignoreEOF(err)
	case isBinary(head) && hasLogSuffix(f.path):
		return ErrNotText
	case isBinary(head):
		c.skip(Other, f.Name)
	case f.place != unplaced:
		return c.addLog(f, content)
	case isAudit(head):
		f.Audit, f.head.isLog = true, true
		return c.addLog(f, content)
	case isDump(head), isManifest(head):
		return c.addDump(f, content)
	case isNodeLog(f.path, head):
		c.skip(NodeLog, f.Name)
	case f.head.isLog || mayBeLogName(f.path):
		return c.addLog(f, content)
	default:
		c.skip(Other, f.Name)
	}
	return nil
}

// addLog adds a log. One that cannot be opened again is spooled; if that fails, the text up to there is kept.
func (c *collector) addLog(f *file, content *content) (err error) {
	const maxDates = 200
	if !f.head.date.IsZero() && len(c.dates) < maxDates {
		c.dates = append(c.dates, f.head.date)
	}
	if f.Open == nil {
		f.Open, f.Size, err = c.spool.add(content)
	} else if content.compressed {
		f.Size = 0
	}
	c.files = append(c.files, f)
	return err
}
