package scan

import (
	"context"
	"log/slog"
	"time"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Loki judges what a query selects between two times. As in serve, and unlike
// with a file, a workload must show itself to be an operator.
func (s *Scanner) Loki(ctx context.Context, cfg lokipull.Config, from, to time.Time, log *slog.Logger, progress func(time.Time)) (Result, error) {
	offline, err := s.newOfflineEngine()
	if err != nil {
		return Result{}, err
	}
	door, skipped := source.NewDoor(nil), 0
	err = lokipull.Read(ctx, cfg, from, to, log, func(b model.Batch) error {
		n, err := door.Pass(ctx, []model.Batch{b}, s.Config.Admission(s.Rules), to, func(passed []model.Batch) error {
			for _, b := range passed {
				offline.IngestFrom(b, source.Delivery{Now: to})
			}
			return nil
		})
		skipped += n
		offline.judgeIfDue()
		return err
	}, progress)
	if err != nil && ctx.Err() == nil {
		return Result{}, err
	}
	offline.Finish()
	p := &pipeline{Scanner: s, contents: &bundle.Contents{}}
	p.noteInterruption(ctx)
	r := p.result(offline.Engine)
	r.Stats.SkippedLines += int64(skipped)
	return r, nil
}
