package bus

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// In a rolling upgrade the layout's format stays as it is while any replica of the
// older release is heard. Until then a new replica stores lines in the older format,
// and takes no job. It then raises the layout, and the older release refuses to start.

// upgradeRounds is how many of its own heartbeats a replica listens for before it concludes that no older one runs.
// That is 6 s, in which one of format 1 beats three times.
const upgradeRounds = 12

// upgrading reports whether the layout still has an older format.
func (b *Bus) upgrading() bool { return b.format() < formatVersion }

// format is the version in which this replica writes.
func (b *Bus) format() byte { return byte(b.layoutFormat.Load()) }

// upgradeLayout notices that another replica has raised the layout's format or, if
// allowed, raises it. The compare-and-set keeps it from lowering what a newer release wrote meanwhile.
func (b *Bus) upgradeLayout(ctx context.Context, mayRaise bool) error {
	msg, err := b.control.GetLastMsgForSubject(ctx, layoutSubject)
	if err != nil {
		return err
	}
	var current layout
	if err := unpack(msg.Data, &current); err != nil {
		return err
	}
	if from := formatOf(msg.Data); from < formatVersion {
		if !mayRaise {
			return nil
		}
		data, err := pack(current)
		if err != nil {
			return err
		}
		if _, err := b.js.Publish(ctx, layoutSubject, data, jetstream.WithExpectLastSequencePerSubject(msg.Sequence)); err != nil {
			return fmt.Errorf("raise the stored format: %w", err)
		}
		b.log.Info("the stored format has been raised; older releases can no longer use this data", "from", from, "to", formatVersion)
	}
	b.layoutFormat.Store(formatVersion)
	return nil
}

// tryUpgrade is upgradeLayout for a replica among others. What fails is tried again at the next heartbeat.
func (b *Bus) tryUpgrade(ctx context.Context, r *roster) {
	// The wait is short, because this replica's heartbeats wait with it.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := b.upgradeLayout(ctx, r.rounds >= upgradeRounds && !r.hearsOlderFormat()); unreadable(err) {
		b.log.Error("this replica takes no job", "error", withRemedy(err))
	} else if err != nil {
		b.log.Debug("the stored format is not raised yet", "error", explain(err))
	}
	if !b.upgrading() {
		b.announce(r.self, false)
	}
}
