package bus

import (
	"context"
	"errors"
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
	count := 0
	for _, n := range outbox {
		messages, err := packNotification(n)
		if err != nil {
			return err
		}
		for _, data := range messages {
			if time.Since(claimHeld) > duplicateWindow/2 {
				return errTakenOver
			}
			count++
			ack, err := b.js.Publish(ctx, notificationsSubject, data, jetstream.WithMsgID(checkpoint+"."+strconv.Itoa(count)))
			if err != nil {
				return err
			}
			if !ack.Duplicate {
				b.metrics.published.Inc()
			}
			b.notice(notificationsSubject)
		}
	}
	return nil
}

// packNotification returns a notification as one message or, if it is too large
// for that, as several notifications that share its alerts between them.
func packNotification(n model.Notification) ([][]byte, error) {
	data, err := pack(n)
	switch {
	case err != nil:
		return nil, err
	case len(data) <= maxMessageBytes:
		return [][]byte{data}, nil
	case len(n.Alerts) < 2:
		return nil, fmt.Errorf("notification %s is too large to store: %d bytes", n.ID, len(data))
	}
	first, second, half := n, n, len(n.Alerts)/2
	first.Alerts = n.Alerts[:half]
	second.Alerts, second.ID = n.Alerts[half:], n.ID+"-"+strconv.Itoa(half)
	firstParts, firstErr := packNotification(first)
	secondParts, secondErr := packNotification(second)
	return append(firstParts, secondParts...), errors.Join(firstErr, secondErr)
}
