package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

const (
	historyStream  = "LOOPWATCH_HISTORY"
	historySubject = "loopwatch.history"
	historyAge     = 30 * 24 * time.Hour
	// historyFullRatio is the fill from which the history counts as full: a stream that
	// drops its oldest messages to make room stays a little under its limit.
	historyFullRatio = 0.9
)

func (c Config) historyBytes() int64 { return max(c.StorageBytes/16, maxMessageBytes) }

func (c Config) historyConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: historyStream, Subjects: []string{historySubject},
		MaxBytes: c.historyBytes(), MaxAge: historyAge, Duplicates: duplicateWindow,
	}
}

func packHistory(records []model.HistoryRecord) (messages []outgoing, err error) {
	for _, record := range records {
		data, err := pack(stored.FromHistoryRecord(record))
		if err != nil {
			return nil, err
		}
		messages = append(messages, outgoing{Subject: historySubject, Data: data, ID: record.ID})
	}
	return messages, nil
}

// HistoryExtent says which records the history holds.
type HistoryExtent struct {
	// Stream changes if NATS loses the history or its end, whose records are then numbered anew.
	Stream      string
	First, Last uint64
	// Since is when the first record was stored.
	Since time.Time
	Full  bool
}

// HistoryExtent measures the history.
func (b *Bus) HistoryExtent(ctx context.Context) (HistoryExtent, error) {
	info, err := b.history.Info(ctx)
	if err != nil {
		return HistoryExtent{}, fmt.Errorf("look at the history: %w", explain(err))
	}
	fill := float64(info.State.Bytes) / float64(info.Config.MaxBytes)
	b.metrics.historyFill.Set(fill)
	extent := HistoryExtent{Stream: fmt.Sprint(identityOf(info), cutsOf(info)), First: info.State.FirstSeq, Last: info.State.LastSeq, Full: fill >= historyFullRatio}
	if info.State.Msgs > 0 {
		extent.Since = info.State.FirstTime.UTC()
	}
	return extent, nil
}

// checkHistory warns when the history has become full.
func (b *Bus) checkHistory(ctx context.Context) {
	extent, err := b.HistoryExtent(ctx)
	if err == nil && b.historyFull.Swap(extent.Full) != extent.Full && extent.Full {
		b.log.Warn("the history is at its size limit, so the oldest incidents leave it before 30 days; it has a sixteenth of nats.storage_bytes",
			"limit_bytes", b.cfg.historyBytes(), "oldest", extent.Since)
	}
}

// HistoryRecord reads one record. It reports false for one that has left the
// stream, and for one that is damaged, which it logs: nothing else depends on it.
func (b *Bus) HistoryRecord(ctx context.Context, sequence uint64) (model.HistoryRecord, bool, error) {
	msg, err := b.history.GetMsg(ctx, sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return model.HistoryRecord{}, false, nil
	}
	var record stored.HistoryRecord
	if err == nil {
		err = unpack(msg.Data, &record)
	}
	switch {
	case errors.Is(err, errDamaged):
		b.log.Error("a record of the history is damaged, and is left out", "sequence", sequence, "error", err)
		return model.HistoryRecord{}, false, nil
	case err != nil:
		return model.HistoryRecord{}, false, fmt.Errorf("read the history: %w", explain(err))
	}
	return record.Model(), true, nil
}
