package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

// maxOutboxBytes is how much an outbox holds back before its owner stops reading.
const maxOutboxBytes = 32 << 20

// outgoing is a message in an outbox, as it is stored with a checkpoint.
type outgoing struct {
	Subject string `json:"subject"`
	Data    []byte `json:"data"`
	// ID lets the notification stream recognise a second copy. An update has its number instead.
	ID string `json:"id,omitempty"`
}

// outbox holds the messages that a machine has made and that are not yet published.
type outbox struct {
	messages []outgoing
	// committed counts those at the front that are in the latest checkpoint. Only they may be published.
	committed int
	bytes     int
}

func (b *outbox) add(messages ...outgoing) {
	for _, m := range messages {
		b.messages, b.bytes = append(b.messages, m), b.bytes+len(m.Data)
	}
}

func (b *outbox) removeFirst() {
	b.bytes, b.committed = b.bytes-len(b.messages[0].Data), b.committed-1
	b.messages[0] = outgoing{}
	b.messages = b.messages[1:]
}

// needsCommit reports whether a commit would let more be published at once.
func (b *outbox) needsCommit() bool { return b.committed == 0 && len(b.messages) > 0 }

// readOutbox reads the first line of a checkpoint.
func readOutbox(state *blob, line []byte) (outbox, error) {
	var messages []outgoing
	if state.Format >= 2 {
		if err := json.Unmarshal(line, &messages); err != nil {
			return outbox{}, err
		}
	} else {
		// In format 1 a partition made notifications itself. They keep the ids under which some may have been published.
		var notifications []stored.NotificationV1
		if err := json.Unmarshal(line, &notifications); err != nil {
			return outbox{}, err
		}
		for i, n := range notifications {
			message, err := packNotification(n.Model())
			if err != nil {
				return outbox{}, err
			}
			message.ID = state.Subject + "." + strconv.Itoa(i+1)
			messages = append(messages, message)
		}
	}
	box := outbox{committed: len(messages)}
	box.add(messages...)
	return box, nil
}

// publishOutbox publishes the committed messages, in order. If their stream is full it
// holds the rest back, for the schedule to try again. ClaimHeld is when the claim was last known to hold.
func (o *owner) publishOutbox(ctx context.Context, claimHeld time.Time) error {
	wasHeldBack := o.schedule.heldBack
	for o.outbox.committed > 0 {
		switch err := o.bus.publish(ctx, o.outbox.messages[0], claimHeld); {
		case errors.Is(err, ErrFull):
			if !wasHeldBack {
				o.bus.log.Warn("the correlator's stream is full, so alerts wait in their partition's checkpoint", "job", o.job.name)
			}
			o.schedule.heldBack, o.schedule.published = true, time.Now()
			return nil
		case err != nil:
			return fmt.Errorf("publish the outbox: %w", err)
		}
		o.outbox.removeFirst()
	}
	o.schedule.heldBack = false
	if o.outbox.needsCommit() {
		o.schedule.unsaved = urgent
	}
	if !o.saved.Unpublished {
		return nil
	}
	o.saved.Unpublished = false
	return o.saveHead(ctx)
}

// publish appends a message to its stream. An owner that has been suspended
// since it last held its claim, for so long that the stream may have forgotten
// its successor's copies, publishes nothing.
func (b *Bus) publish(ctx context.Context, m outgoing, claimHeld time.Time) error {
	if time.Since(claimHeld) > duplicateWindow/2 {
		return errTakenOver
	}
	var header nats.Header
	if m.ID != "" {
		header = nats.Header{jetstream.MsgIDHeader: {m.ID}}
	}
	ack, err := b.write(ctx, m.Subject, m.Data, header)
	if err != nil {
		return err
	}
	if m.Subject == notificationsSubject && !ack.Duplicate {
		b.metrics.published.Inc()
	}
	if m.Subject == historySubject {
		b.checkHistory(ctx)
	}
	b.wakeFollowers(m.Subject)
	return nil
}

// packNotification returns a notification as one message. Any within correlator.MaxNotificationBytes fits.
func packNotification(n model.Notification) (outgoing, error) {
	data, err := pack(stored.FromNotification(n))
	if len(data) > maxMessageBytes {
		return outgoing{}, fmt.Errorf("notification %s is too large to store: %d bytes", n.ID, len(data))
	}
	return outgoing{Subject: notificationsSubject, Data: data, ID: n.ID}, err
}

func unpackNotification(data []byte) (model.Notification, error) {
	if formatOf(data) == 1 {
		var n stored.NotificationV1
		err := unpack(data, &n)
		return n.Model(), err
	}
	var n stored.Notification
	err := unpack(data, &n)
	return n.Model(), err
}
