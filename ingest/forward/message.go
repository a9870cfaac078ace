package forward

import (
	"errors"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/pack"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// heartbeat is MessagePack's nil, which a sender may write between messages.
	heartbeat = 0xc0
	// maxChunkID is far above the 25 to 32 bytes that shippers use.
	maxChunkID = 1024
	// maxTag is the part of a tag that is read. The longest of a container's is under 500 bytes.
	maxTag = 1024
)

var errShape = errors.New("not a Forward message: expected [tag, entries, options] or [tag, time, record, options]")

// message is a Forward message in any of its modes.
type message struct {
	tag     string
	entries []byte // back to back; in Message mode, one time and one record
	single  bool   // Message mode
	packed  bool   // entries came as a str or a bin, so the options may say that they are compressed

	chunk       string
	wantsAck    bool
	compression string
	cluster     string // from Fluent Bit's Add_option, which unlike a filter leaves its other outputs alone
	signal      int64  // 0 for logs
}

// frame is one whole MessagePack value.
type frame struct {
	bytes []byte
	// lastElement is the offset of the last element, if the value is an array.
	lastElement int
}

// parse reads a message in any of the protocol's modes. What it returns shares the frame's memory.
func parse(f frame) (m message, err error) {
	count, b, err := msgp.ReadArrayHeaderBytes(f.bytes)
	if err != nil || count < 2 || count > 4 {
		return m, errShape
	}
	var ok bool
	if m.tag, b, ok = pack.Text(b); !ok {
		return m, errShape
	}
	if entries, options, ok := pack.Text(b); ok {
		m.entries, m.packed = pack.Bytes(entries), true
		return m, m.readOptions(options)
	}
	// The usual message is [tag, entries, options], whose entries then need no second walk to find their end.
	var payload, options []byte
	if count == 3 {
		options = f.bytes[f.lastElement:]
		payload = b[:len(b)-len(options)]
	} else {
		payload, options, err = pack.Next(b)
	}
	if msgp.NextType(payload) == msgp.ArrayType {
		_, m.entries, err = msgp.ReadArrayHeaderBytes(payload)
	} else if err == nil {
		_, options, err = pack.Next(options)
		m.entries, m.single = b[:len(b)-len(options)], true
	}
	if err != nil {
		return m, errShape
	}
	return m, m.readOptions(options)
}

func (m *message) readOptions(b []byte) error {
	if len(b) == 0 || msgp.IsNil(b) {
		return nil
	}
	err := pack.EachPair(b, func(key string, value []byte) {
		switch key {
		case "chunk":
			m.chunk, _, m.wantsAck = pack.Text(value)
		case "compressed":
			m.compression, _, _ = pack.Text(value)
		case "cluster":
			m.cluster, _, _ = pack.Text(value)
		case "fluent_signal":
			m.signal, _, _ = msgp.ReadInt64Bytes(value)
		}
	})
	if err != nil || len(m.chunk) > maxChunkID {
		return errShape
	}
	return nil
}

// collect adds the message's records to job. Metrics and traces have none.
func (m *message) collect(job *intake.Job, source model.Source) (err error) {
	records := &job.Records
	if m.single {
		records.Start(record.Singles)
	} else {
		records.Start(record.BySource)
	}
	switch {
	case m.signal != 0:
		return nil
	case m.single:
		at, b, ok := pack.Time(m.entries)
		if ok {
			_, ok = records.Packed(source, at, b)
		}
		if !ok {
			records.Malformed++
		}
		return nil
	case m.packed:
		if m.entries, err = job.Decompress(m.compression, m.entries); err != nil {
			return err
		}
	}
	return records.Entries(source, m.entries)
}

// sourceOf reads a message's tag and cluster, which in Message mode come again with every line.
func (c *connection) sourceOf(m message) model.Source {
	tag, cluster := m.tag[:min(len(m.tag), maxTag)], m.cluster[:min(len(m.cluster), maxTag)]
	if tag != c.tag || cluster != c.source.Cluster {
		c.tag = strings.Clone(tag)
		c.source = record.FromTag(c.tag)
		c.source.Cluster = strings.Clone(cluster)
	}
	return c.source
}

// handle collects one message and queues its acknowledgement. An error ends the
// connection, which is the protocol's only way to say "send it again".
func (c *connection) handle(job *intake.Job, f frame) error {
	if f.bytes[0] == heartbeat {
		return nil
	}
	m, err := parse(f)
	if err == nil {
		err = m.collect(job, c.sourceOf(m))
	}
	if spendErr := job.Records.Err(); spendErr != nil {
		err = spendErr
	}
	if err != nil {
		if intake.ReasonOf(err) != intake.Malformed {
			job.Records.Discard()
			return err
		}
		// No retry would mend it, so it is acknowledged and the connection carries on.
		c.refuse(err)
	}
	if m.wantsAck && len(m.chunk) <= maxChunkID {
		c.acks = msgp.AppendString(msgp.AppendString(msgp.AppendMapHeader(c.acks, 1), "ack"), m.chunk)
	}
	return nil
}
