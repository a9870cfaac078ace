package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/internal/text"
)

// inspect returns a stream's state, having compared it with the watermark. It reports
// a stream that has been replaced, or has lost its newest messages. A gap before
// the end is left to the stream's reader, which alone knows what has been read.
func (b *Bus) inspect(ctx context.Context, s *stream) (*jetstream.StreamInfo, error) {
	s.inspecting.Lock()
	defer s.inspecting.Unlock()
	known := s.watermark.get()
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	end := endOf(info)
	if !known.sameNumbering(end) {
		// If only the cuts differ, another replica has dealt with the loss.
		if known.Stream != "" && known.Stream != end.Stream {
			b.reportReplaced(ctx, s)
		}
		s.watermark.reset(end)
		return info, nil
	}

	survived := end.Sequence
	if reused := s.watermark.firstReused(); reused > 0 {
		survived = min(survived, reused-1)
	} else if !s.isShort(survived < known.Sequence) {
		s.watermark.raise(end)
		return info, nil
	}
	if info, err = b.recordCut(ctx, info, survived); err != nil {
		return nil, fmt.Errorf("record a loss in stream %s: %w", s.name, err)
	}
	b.reportLoss(ctx, s.name, fmt.Sprintf("stream %s has lost its newest messages, %d to %d; %s", s.name, survived+1, known.Sequence, effectOfLoss(s.name)))
	s.watermark.reset(endOf(info))
	s.shortSince = time.Time{}
	return info, nil
}

// isShort is told whether the stream seems to end before its watermark, and reports whether it really does. A replicated
// stream must seem so for checkInterval, because a former leader that has just woken gives out-of-date answers for a moment.
func (s *stream) isShort(seemsShort bool) bool {
	switch {
	case !seemsShort:
		s.shortSince = time.Time{}
	case s.shortSince.IsZero():
		s.shortSince = time.Now()
	}
	return seemsShort && (!s.replicated || time.Since(s.shortSince) >= checkInterval)
}

// recordCut notes in a stream's metadata that the sequences after one are given out again, for all its readers to see.
func (b *Bus) recordCut(ctx context.Context, info *jetstream.StreamInfo, survived uint64) (*jetstream.StreamInfo, error) {
	config := info.Config
	config.Metadata = maps.Clone(config.Metadata)
	config.Metadata[cutsKey] = strings.TrimSpace(fmt.Sprint(config.Metadata[cutsKey], " ", survived))
	updated, err := b.js.UpdateStream(ctx, config)
	if err != nil {
		return nil, err
	}
	return updated.CachedInfo(), nil
}

func (b *Bus) reportReplaced(ctx context.Context, s *stream) {
	b.reportLoss(ctx, s.name, fmt.Sprintf("stream %s was lost with all that it held, and has been created anew; %s", s.name, effectOfLoss(s.name)))
}

// locate is inspect for a stream's reader. It also returns the reader's bookmark in the stream's present numbering.
func (b *Bus) locate(ctx context.Context, s *stream, read bookmark) (*jetstream.StreamInfo, bookmark, error) {
	// The reader may know more than this replica's watermark, which is new with a new data folder.
	s.watermark.raise(read)
	info, err := b.inspect(ctx, s)
	if err != nil {
		return nil, read, err
	}
	if read.Stream != "" && read.Stream != identityOf(info) {
		b.reportReplaced(ctx, s)
	}
	if read = read.in(info); read.Sequence > info.State.LastSeq {
		s.watermark.raise(read)
		return nil, read, fmt.Errorf("stream %s ends at message %d, though %d had been read", s.name, info.State.LastSeq, read.Sequence)
	}
	return info, read, nil
}

// inspectAll inspects every stream, and reads the losses that were reported earlier or elsewhere.
func (b *Bus) inspectAll(ctx context.Context) error {
	if err := b.loadLosses(ctx); err != nil {
		return err
	}
	for _, s := range b.streams {
		if _, err := b.inspect(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// countRecords reports control records that are gone, though newer ones are not. None is ever deleted.
func (b *Bus) countRecords(ctx context.Context) error {
	info, err := b.control.Info(ctx)
	if err != nil {
		return err
	}
	count := info.State.NumSubjects
	if former := b.control.watermark.changeSubjects(func(uint64) uint64 { return count }); former > count {
		b.reportLoss(ctx, controlStream, fmt.Sprintf("stream %s has lost %s; %s", controlStream, text.Count(int64(former-count), "records"), effectOfLoss(controlStream)))
	}
	return nil
}

// checkHistoryGaps reports records that are missing between others. No job reads the history in order to notice that.
func (b *Bus) checkHistoryGaps(ctx context.Context) {
	missing := b.history.CachedInfo().State.NumDeleted
	report := fmt.Sprintf("stream %s lacks %s; %s", historyStream, text.Count(int64(missing), "records"), effectOfLoss(historyStream))
	if missing > 0 && report != b.latestLoss(historyStream).Text {
		b.reportLoss(ctx, historyStream, report)
	}
}

// watchStreams inspects the streams of an external NATS until ctx ends, since that can lose data at any time.
func (b *Bus) watchStreams(ctx context.Context) {
	for pause.For(ctx, checkInterval) {
		if err := b.inspectAll(ctx); err != nil && !errors.Is(err, context.Canceled) {
			b.log.Debug("cannot inspect the streams", "error", explain(err))
			b.restoreStreams(ctx, err)
		}
	}
}
