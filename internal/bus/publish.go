package bus

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
)

// publish appends a checkpoint's outbox to the notification stream, which
// absorbs the copies when that is repeated. An owner that has been suspended
// since it last held its claim, for so long that the stream may have forgotten
// its successor's copies, publishes nothing.
func (b *Bus) publish(ctx context.Context, checkpoint string, outbox []model.Notification, claimHeld time.Time) error {
	for i, n := range outbox {
		data, err := packNotification(n)
		if err != nil {
			return err
		}
		if time.Since(claimHeld) > duplicateWindow/2 {
			return errTakenOver
		}
		ack, err := b.js.Publish(ctx, notificationsSubject, data, jetstream.WithMsgID(checkpoint+"."+strconv.Itoa(i+1)))
		if err != nil {
			return err
		}
		if !ack.Duplicate {
			b.metrics.published.Inc()
		}
		b.notice(notificationsSubject)
	}
	return nil
}

// packNotification returns a notification as one message. Any within notify.MaxBytes fits.
func packNotification(n model.Notification) ([]byte, error) {
	data, err := pack(n)
	if len(data) > maxMessageBytes {
		return nil, fmt.Errorf("notification %s is too large to store: %d bytes", n.ID, len(data))
	}
	return data, err
}
