package bus

import (
	"io"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Machine is state that is built from a stream. It is called from one goroutine.
// After a crash, the calls since its last snapshot are made again. What a tick
// returns is published once it has been committed together with the state.
type Machine interface {
	// NextTick says how soon after the last tick the next is wanted, or zero for never.
	NextTick() time.Duration
	// Snapshot writes the machine's state. It may come between any two calls.
	Snapshot(w io.Writer) error
	// Restore reads a snapshot into a new machine. An error counts as damage,
	// unless it wraps model.ErrNewerFormat.
	Restore(r io.Reader) error
	// Close says that the machine will not be used again.
	Close()
}

// Detectors judge one partition's lines.
type Detectors interface {
	Machine
	// Ingest takes a batch that was stored at the given time. It must keep no reference to the batch.
	Ingest(batch model.Batch, at time.Time)
	// Tick judges what has arrived, and returns updates for the Correlator, each of at
	// most 256 KiB. Elapsed is the time since the previous tick for which loopwatch was up.
	Tick(at time.Time, elapsed time.Duration) (updates [][]byte, err error)
	// Resend makes the next tick repeat all that the Correlator needs to know, since updates have been lost.
	Resend()
	// Alerts and Operators return values that the machine will not change. They
	// are also called straight after Restore.
	Alerts() []model.Alert
	Operators() []model.Operator
}

// Correlator makes notifications of the updates of all partitions.
type Correlator interface {
	Machine
	// Receive takes each update once, and those of one partition in order. It must keep
	// no reference to the update. An error counts as in Restore, and must change nothing.
	Receive(partition int, update []byte, at time.Time) error
	Tick(at time.Time) []model.Notification
	// Placements returns a map, by alert id, that the machine will not change.
	Placements() map[string]model.Placement
	// Overview likewise returns values that the machine will not change.
	Overview() model.Overview
	// History returns the records that the latest Tick has made.
	History() []model.HistoryRecord
}

// Machines makes a new machine each time that this replica takes up a job.
type Machines struct {
	Detectors  func(partition int) (Detectors, error)
	Correlator func() Correlator
}

// processor is a machine as its owner sees it, whichever stream it reads.
type processor interface {
	Machine
	// consume takes a message that is no tick.
	consume(e entry, at time.Time) error
	tick(at time.Time, elapsed time.Duration) ([]outgoing, error)
	report() *report
	Resend()
}

// newProcessor makes a processor that keeps its numbering in the given head.
type newProcessor func(*head) (processor, error)

func (m Machines) partitionProcessor(number int) newProcessor {
	return func(h *head) (processor, error) {
		detectors, err := m.Detectors(number)
		if err != nil {
			return nil, err
		}
		return &partitionProcessor{Detectors: detectors, number: number, head: h}, nil
	}
}

func (m Machines) correlatorProcessor(h *head) (processor, error) {
	return &correlatorProcessor{Correlator: m.Correlator(), head: h}, nil
}

type partitionProcessor struct {
	Detectors
	number int
	head   *head
}

func (p *partitionProcessor) consume(e entry, at time.Time) error {
	for _, batch := range e.batches {
		p.Ingest(batch, at)
	}
	return nil
}

// tick numbers the updates, so that the correlator can drop those that are published twice.
func (p *partitionProcessor) tick(at time.Time, elapsed time.Duration) ([]outgoing, error) {
	updates, err := p.Tick(at, elapsed)
	var messages []outgoing
	for _, content := range updates {
		if p.head.Sender == "" {
			p.head.Sender = newID()
		}
		p.head.Sent++
		body := encodeUpdate(update{partition: p.number, sender: p.head.Sender, number: p.head.Sent, content: content})
		messages = append(messages, outgoing{Subject: updatesSubject, Data: seal(body)})
	}
	return messages, err
}

func (p *partitionProcessor) report() *report {
	return &report{Alerts: p.Alerts(), Operators: p.Operators()}
}

type correlatorProcessor struct {
	Correlator
	head *head
}

// Resend does nothing, since the correlator sends no updates.
func (*correlatorProcessor) Resend() {}

func (c *correlatorProcessor) consume(e entry, at time.Time) error {
	u := e.update
	if !u.isCommand() && u.number <= c.head.Received[u.sender] {
		return nil
	}
	if err := c.Receive(u.partition, u.content, at); err != nil {
		return asDamage(err)
	}
	if u.isCommand() {
		return nil
	}
	if c.head.Received == nil {
		c.head.Received = map[string]uint64{}
	}
	c.head.Received[u.sender] = u.number
	return nil
}

func (c *correlatorProcessor) tick(at time.Time, _ time.Duration) ([]outgoing, error) {
	var messages []outgoing
	for _, n := range c.Tick(at) {
		message, err := packNotification(n)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	records, err := packHistory(c.History())
	return append(messages, records...), err
}

func (c *correlatorProcessor) report() *report {
	return &report{Placements: c.Placements(), Overview: c.Overview()}
}
