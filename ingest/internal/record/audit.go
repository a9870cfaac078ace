package record

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Audit events can arrive wherever log lines do. They are reduced here, before
// anything is cut or stored, and go to their cluster's audit source.

// auditState is what a Collector needs once it has met an audit event.
type auditState struct {
	decoder *audit.Decoder
	// cluster is what the sender calls the cluster, which outranks an envelope's name for it.
	cluster string
	encoded []byte
}

// restart makes a chunk's records independent of the chunks before it.
func (a *auditState) restart() {
	if a.decoder != nil {
		a.decoder.Reset()
	}
}

// withDecoder runs decode with a decoder whose events are collected for source's cluster.
func (c *Collector) withDecoder(source model.Source, decode func(*audit.Decoder)) {
	a := &c.audit
	if a.decoder == nil {
		a.decoder = audit.NewDecoder(func(e *audit.Event) {
			a.encoded = e.Append(a.encoded[:0])
			c.addRecord(audit.Source(cmp.Or(a.cluster, strings.Clone(e.Cluster))), time.Unix(0, e.Time), c.Keep(a.encoded))
		})
	}
	a.cluster = source.Cluster
	broken := a.decoder.Broken
	decode(a.decoder)
	c.Malformed += a.decoder.Broken - broken
}

// addAudit adds the audit events in text, and reports whether there were any, even broken ones.
func (c *Collector) addAudit(source model.Source, text string) (found bool) {
	if audit.MayHold(text) {
		c.withDecoder(source, func(d *audit.Decoder) { found = d.Decode(text, 0) })
	}
	return found
}

// Audit adds the audit events in a document of any size, and returns how many
// it has read, also those that it dropped. grow supplies the memory to read with.
func (c *Collector) Audit(source model.Source, r io.Reader, grow func([]byte) ([]byte, error)) (events int, err error) {
	in := bufio.NewReaderSize(r, audit.HeadBytes)
	head, _ := in.Peek(audit.HeadBytes) // a failure comes back on a later Read
	c.withDecoder(source, func(d *audit.Decoder) {
		before := d.Events
		err = d.Stream(in, audit.Recognise(string(head)), grow)
		events = d.Events - before
	})
	return events, err
}

// addAuditDocument adds body if it is an export of audit events that cannot be read line by line.
func (c *Collector) addAuditDocument(source model.Source, body string) bool {
	if audit.Recognise(body) == audit.Lines {
		return false
	}
	if _, err := c.Audit(source, strings.NewReader(body), nil); err != nil {
		c.Malformed++
	}
	return true
}

// auditKeyValues is how an audit event starts in Fluent Bit's key_value line format.
const auditKeyValues = `kind="Event" apiVersion="audit.k8s.io/`

func (c *Collector) addAuditKeyValues(source model.Source, at time.Time, line string) {
	var fields []Field
	var ok bool
	if c.WithAuditLimit(func() { fields, ok = c.keyValues(line) }); ok {
		c.Record(source, at, fields)
	} else {
		c.Malformed++
	}
}

// WithAuditLimit runs write, which puts an audit event back together, with the limit on an event in place of that on a line.
func (c *Collector) WithAuditLimit(write func()) {
	maxLine := c.MaxLine
	c.MaxLine = audit.MaxEventBytes
	write()
	c.MaxLine = maxLine
}

// limitFor returns the length at which to cut the line that starts with head.
func (c *Collector) limitFor(head string) int {
	if audit.MayHold(head) {
		return audit.MaxEventBytes
	}
	return c.MaxLine
}

func (f Field) mayBeAudit() bool { return audit.MayHold(f.Key) || audit.MayHold(f.Value) }

// isIndented recognises a JSON object that was written for people to read.
func isIndented(text string) bool {
	return strings.HasPrefix(text, "{\n") || strings.HasPrefix(text, "{\r\n")
}
