package audit

import (
	"encoding/binary"
	"errors"

	"github.com/loopwatch/loopwatch/internal/model"
)

// recordVersion is the first byte of an encoded event. Events wait in NATS in
// this form, so a change to the layout needs a new version, and a reader for the old one.
const recordVersion = 1

// ErrNotEncoded is returned for a record that Append did not write.
var ErrNotEncoded = errors.New("not an encoded audit event")

// codec writes an event's fields to a record, or reads them from one. The same
// calls do both, so that the layout is written down once.
type codec struct {
	// out is what has been written, and in what is left to read.
	out     []byte
	in      string
	reading bool
	// short is set once the record has ended too early, or has a length that cannot be right.
	short bool
}

func (c *codec) event(e *Event) {
	number(c, &e.Time)
	number(c, &e.Signs)
	c.text((*string)(&e.Verb))
	if e.Verb == "" {
		return
	}
	number(c, &e.ID)
	c.text(&e.User, &e.Pod, &e.Manager, &e.Subresource, &e.Reason, &e.Message, &e.GenerateName)
	for _, o := range [...]*model.Object{&e.Object, &e.Owner} {
		c.text(&o.Group, &o.Kind, &o.Resource, &o.Namespace, &o.Name)
	}
	c.flag(&e.DryRun)
	c.flag(&e.ByHand)
	number(c, &e.Code)
	number(c, &e.SentVersion)
	number(c, &e.Version)
	c.list(&e.Webhooks)
	c.list(&e.WebhookPaths)
	c.list(&e.PatchPaths)
	c.flag(&e.Body.Logged)
	c.flag(&e.Body.Partial)
	c.text(&e.Body.Encoded)
}

// Append appends the event to dst as the line of a record.
func (e *Event) Append(dst []byte) []byte {
	c := codec{out: append(dst, recordVersion)}
	c.event(e)
	return c.out
}

// Parse sets the event to the one that Append wrote. It shares line's memory.
func (e *Event) Parse(line string) error {
	const maxVersion = '\t' - 1 // versions are control characters that no line of text starts with
	switch {
	case line == "" || line[0] == 0 || line[0] > maxVersion:
		return ErrNotEncoded
	case line[0] > recordVersion:
		return model.NewerFormat("an audit event", int(line[0]), recordVersion)
	}
	*e = Event{}
	c := codec{in: line[1:], reading: true}
	c.event(e)
	if c.short {
		return ErrNotEncoded
	}
	return nil
}

func number[N ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *codec, n *N) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.in, c.short = "", true
		return
	}
	*n, c.in = N(value), c.in[size:]
}

// length reads or writes the length of a text or a list. Each item takes at least a byte, which bounds a valid length.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.in)) {
		c.in, c.short = "", true
		return 0
	}
	return n
}

func (c *codec) text(texts ...*string) {
	for _, s := range texts {
		if n := c.length(len(*s)); c.reading {
			*s, c.in = c.in[:n], c.in[n:]
		} else {
			c.out = append(c.out, *s...)
		}
	}
}

func (c *codec) flag(set *bool) {
	n := 0
	if *set {
		n = 1
	}
	number(c, &n)
	*set = n != 0
}

func (c *codec) list(texts *[]string) {
	if n := c.length(len(*texts)); c.reading && n > 0 {
		*texts = make([]string, n)
	}
	for i := range *texts {
		c.text(&(*texts)[i])
	}
}
