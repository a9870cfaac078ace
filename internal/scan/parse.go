package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Observations passes what the detectors would see of all logs to emit, and each finished
// write in an audit log to emitWrite. They are valid during the call, and there is one call at a time.
func (s *Scanner) Observations(ctx context.Context, contents *bundle.Contents, emit func([]model.Observation) error, emitWrite func(*audit.Event) error) error {
	const maxStreams = 4096
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := map[model.Source]*source.Stream{}
	sink := auditSink{keepHeartbeats: true, mu: &sync.Mutex{}, take: emitWrite}
	return s.newPipeline(contents, false, sink).read(ctx, inputsOf(slices.Concat(contents.Logs, contents.Events)), func(observations []model.Observation, d source.Delivery) error {
		sink.mu.Lock()
		defer sink.mu.Unlock()
		for rest := observations; len(rest) > 0; {
			run := source.SameSource(rest)
			stream := streams[*run[0].Source]
			if stream == nil {
				if len(streams) >= maxStreams {
					clear(streams)
				}
				stream = &source.Stream{}
				streams[run[0].Source.Clone()] = stream
			}
			stream.Complete(run, d)
			rest = rest[len(run):]
		}
		return emit(observations)
	})
}
