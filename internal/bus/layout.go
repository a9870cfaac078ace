package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

const layoutSubject = controlSubjects + "layout"

// layout is what every process that shares the streams must agree on. Its
// format version is the newest in which anything may be stored.
type layout struct {
	Partitions int `json:"partitions"`
}

// agreeOnLayout checks the stored layout, or stores the first.
func (b *Bus) agreeOnLayout(ctx context.Context, control jetstream.Stream) error {
	if err := b.checkRecords(ctx, control); err != nil {
		return err
	}
	want := layout{Partitions: b.cfg.Partitions}
	var revision uint64
	switch msg, err := control.GetLastMsgForSubject(ctx, layoutSubject); {
	case errors.Is(err, jetstream.ErrMsgNotFound):
	case err != nil:
		return err
	default:
		var stored layout
		if err := unpack(msg.Data, &stored); err == nil {
			b.layoutFormat.Store(max(b.layoutFormat.Load(), uint32(formatOf(msg.Data))))
			return stored.admits(want)
		} else if err := b.discard(layoutSubject, err); err != nil {
			return err
		}
		revision = msg.Sequence
	}
	data, err := pack(want)
	if err != nil {
		return err
	}
	if _, err := b.js.Publish(ctx, layoutSubject, data, jetstream.WithExpectLastSequencePerSubject(revision)); err != nil {
		return err
	}
	b.layoutFormat.Store(formatVersion)
	return nil
}

func (l layout) admits(want layout) error {
	if l == want {
		return nil
	}
	return refusal{fmt.Errorf("nats.partitions is %d, but the data was written with %d; set it back, "+
		"or start anew on an empty data folder or NATS account", want.Partitions, l.Partitions)}
}

// checkRecords looks for control records with a bad checksum. NATS reads such a
// record as absent, yet can neither replace nor delete it, so it is discarded by
// emptying the stream and putting the others back.
func (b *Bus) checkRecords(ctx context.Context, control jetstream.Stream) error {
	info, err := control.Info(ctx, jetstream.WithSubjectFilter(controlSubjects+">"))
	if err != nil {
		return err
	}
	var whole []*jetstream.RawStreamMsg
	for subject := range info.State.Subjects {
		msg, err := control.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			whole = append(whole, msg)
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			err = b.discard(subject, damaged("the record %s cannot be read", subject))
		}
		if err != nil {
			return err
		}
	}
	if len(whole) == len(info.State.Subjects) {
		return nil
	}
	if err := control.Purge(ctx); err != nil {
		return err
	}
	for _, msg := range whole {
		if _, err := b.js.Publish(ctx, msg.Subject, msg.Data); err != nil {
			return err
		}
	}
	return nil
}
