package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	controlStream      = "LOOPWATCH_CONTROL"
	checkpointStream   = "LOOPWATCH_CHECKPOINTS"
	logStreams         = "LOOPWATCH_LOGS_"
	updateStream       = "LOOPWATCH_ALERT_UPDATES"
	sinkStateStream    = "LOOPWATCH_SINK_STATE"
	notificationStream = "LOOPWATCH_NOTIFICATIONS"
)

// The subjects. All but the last three are stored, each prefix in a stream of its own.
const (
	controlSubjects      = "loopwatch.control."
	checkpointSubjects   = "loopwatch.checkpoints."
	logSubjects          = "loopwatch.logs."
	sinkStateSubjects    = "loopwatch.sink-state."
	updatesSubject       = "loopwatch.alert-updates"
	notificationsSubject = "loopwatch.notifications"
	noticeSubjects       = "loopwatch.stored."
	viewSubjects         = "loopwatch.views."
	membersSubject       = "loopwatch.members"
)

const (
	notificationAge = 7 * 24 * time.Hour
	sinkStateAge    = 30 * 24 * time.Hour
	// duplicateWindow is how long the notification stream recognises a second copy.
	duplicateWindow = time.Hour
)

// bind sets the streams up, keeps their handles, and looks for what they have lost.
func (b *Bus) bind(ctx context.Context) error {
	streams, err := b.provision(ctx)
	if err != nil {
		return err
	}
	b.streams, b.partitions = streams, nil
	b.control, b.checkpoints, b.notifications, b.sinkState = streams[0], streams[1], streams[2], streams[3]
	b.correlator, b.history = b.newCorrelatorJob(streams[4]), streams[5]
	for number, stream := range streams[6:] {
		b.partitions = append(b.partitions, b.newPartition(number, stream))
	}
	for _, s := range streams {
		b.metrics.losses.WithLabelValues(s.name).Add(0)
		b.metrics.lastLoss.WithLabelValues(s.name).Add(0)
	}
	if err := b.inspectAll(ctx); err != nil {
		return err
	}
	b.checkHistoryGaps(ctx)
	return b.countRecords(ctx)
}

// provision returns the control, checkpoint, notification, sink-state, update and history
// streams and then the partitions', having created those that were missing.
func (b *Bus) provision(ctx context.Context) ([]*stream, error) {
	control, err := b.ensureStream(ctx, jetstream.StreamConfig{
		Name: controlStream, Subjects: []string{controlSubjects + ">"}, MaxMsgsPerSubject: 1,
	})
	if err != nil {
		return nil, err
	}
	storeLayout, err := b.checkLayout(ctx, control.Stream)
	if unreadable(err) {
		return nil, fatalError{withRemedy(err)}
	}
	if err != nil {
		return nil, err
	}
	wanted := []jetstream.StreamConfig{
		// The limit is never reached. Having one makes NATS use smaller files, and so less memory.
		{Name: checkpointStream, Subjects: []string{checkpointSubjects + ">"}, MaxMsgsPerSubject: 1 << 30},
		{
			Name: notificationStream, Subjects: []string{notificationsSubject},
			MaxBytes: b.cfg.notificationBytes(), MaxAge: notificationAge, Duplicates: duplicateWindow,
		},
		{
			Name: sinkStateStream, Subjects: []string{sinkStateSubjects + ">"},
			MaxMsgsPerSubject: 1, MaxBytes: b.cfg.sinkStateBytes(), MaxAge: sinkStateAge,
		},
		{Name: updateStream, Subjects: []string{updatesSubject}, MaxBytes: b.cfg.updateBytes(), Discard: jetstream.DiscardNew},
		b.cfg.historyConfig(),
	}
	for number := range b.cfg.Partitions {
		wanted = append(wanted, jetstream.StreamConfig{
			Name: logStreams + strconv.Itoa(number), Subjects: []string{logSubjects + strconv.Itoa(number)},
			MaxBytes: b.cfg.partitionBytes(), Discard: jetstream.DiscardNew,
		})
	}
	streams := []*stream{control}
	for _, want := range wanted {
		stream, err := b.ensureStream(ctx, want)
		if hasCode(err, codeMaxStreams) {
			return nil, fatalError{fmt.Errorf("%w; loopwatch needs %d, one for each partition and %d more; raise the account's max_streams, or lower nats.partitions",
				err, 1+len(wanted), 1+len(wanted)-b.cfg.Partitions)}
		}
		if err != nil {
			return nil, err
		}
		streams = append(streams, stream)
	}
	// The layout comes last, so that a first start that fails does not fix the number of partitions.
	return streams, storeLayout()
}

func (b *Bus) streamReplicas() int {
	switch {
	case b.cfg.Replicas > 0:
		return b.cfg.Replicas
	case b.conn.ConnectedClusterName() != "":
		return 3
	}
	return 1
}

func (b *Bus) ensureStream(ctx context.Context, want jetstream.StreamConfig) (*stream, error) {
	want.Storage = jetstream.FileStorage
	want.Replicas = b.streamReplicas()
	// Direct reads are cheaper, but any copy of a stream may answer them, also a stale or hung one.
	want.AllowDirect = want.Replicas == 1
	want.Metadata = map[string]string{identityKey: newID()}

	handle, err := b.js.Stream(ctx, want.Name)
	switch {
	case err == nil:
		handle = b.adjustStream(ctx, handle, want)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		handle, err = b.createStream(ctx, want)
	}
	if err != nil {
		return nil, b.adviseOn(fmt.Errorf("stream %s: %w", want.Name, err))
	}
	return b.newStream(handle), nil
}

// createStream gives a stream that needs no size limit one, if the account demands that.
func (b *Bus) createStream(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	handle, err := b.js.CreateStream(ctx, want)
	if hasCode(err, codeMaxBytesRequired) {
		want.MaxBytes, want.Discard = b.cfg.requiredMaxBytes(want.Name), jetstream.DiscardNew
		return b.js.CreateStream(ctx, want)
	}
	return handle, err
}

// adjustStream brings a stream's size and copies in line with the settings.
// Where it cannot, the stream serves as it is.
func (b *Bus) adjustStream(ctx context.Context, stream jetstream.Stream, want jetstream.StreamConfig) jetstream.Stream {
	info := stream.CachedInfo()
	next := info.Config
	if b.cfg.Replicas > 0 {
		next.Replicas, next.AllowDirect = want.Replicas, want.AllowDirect
	}
	if want.MaxBytes == 0 && next.MaxBytes > 0 {
		want.MaxBytes = b.cfg.requiredMaxBytes(want.Name)
	}
	// NATS meets a lowered limit by deleting the oldest messages, read or not.
	if want.MaxBytes > 0 && want.MaxBytes < next.MaxBytes && info.State.Bytes > uint64(want.MaxBytes/2) {
		b.log.Warn("a stream holds too much for the lower nats.storage_bytes, and keeps its limit until the next start", "stream", want.Name)
	} else if want.MaxBytes > 0 {
		next.MaxBytes = want.MaxBytes
	}
	if next.MaxBytes == info.Config.MaxBytes && next.Replicas == info.Config.Replicas {
		return stream
	}
	updated, err := b.js.UpdateStream(ctx, next)
	if err != nil {
		b.log.Warn("a stream keeps its former size and replicas", "stream", want.Name, "error", err)
		return stream
	}
	return updated
}

// restoreStreams looks, after a failure that a lost stream would explain,
// whether NATS has lost one, and then creates it anew.
func (b *Bus) restoreStreams(ctx context.Context, failure error) {
	if b.server != nil {
		return // replaceServer does this
	}
	signs := []error{jetstream.ErrStreamNotFound, jetstream.ErrNoStreamResponse, nats.ErrNoResponders}
	if !slices.ContainsFunc(signs, func(sign error) bool { return errors.Is(failure, sign) }) || !b.restoring.TryLock() {
		return
	}
	defer b.restoring.Unlock()
	for _, stream := range b.streams {
		_, err := stream.Info(ctx)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			b.log.Error("NATS has lost a stream and all that it held, so it is created anew; give NATS a persistent store_dir", "stream", stream.name)
			if _, err := b.provision(ctx); err != nil {
				b.log.Warn("cannot create the streams yet", "error", explain(err))
			}
		}
		if err != nil {
			return
		}
	}
}
