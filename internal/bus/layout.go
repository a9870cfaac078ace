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

// checkLayout checks the stored layout. If there is none, the function that it returns stores the first.
func (b *Bus) checkLayout(ctx context.Context, control jetstream.Stream) (store func() error, err error) {
	if err := b.checkRecords(ctx, control); err != nil {
		return nil, err
	}
	msg, err := control.GetLastMsgForSubject(ctx, layoutSubject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return func() error { return b.storeLayout(ctx, 0) }, nil
	}
	if err != nil {
		return nil, err
	}
	var stored layout
	if err := unpack(msg.Data, &stored); err != nil {
		return func() error { return b.storeLayout(ctx, msg.Sequence) }, b.discard(layoutSubject, err)
	}
	b.layoutFormat.Store(max(b.layoutFormat.Load(), uint32(formatOf(msg.Data))))
	return func() error { return nil }, stored.admits(layout{Partitions: b.cfg.Partitions})
}

// storeLayout fails if another replica has stored one since the given revision.
func (b *Bus) storeLayout(ctx context.Context, revision uint64) error {
	data, err := pack(layout{Partitions: b.cfg.Partitions})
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
	return fatalError{fmt.Errorf("nats.partitions is %d, but the data was written with %d; set it back, "+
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
