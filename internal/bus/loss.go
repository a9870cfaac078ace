package bus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// lossSubjects hold the latest loss of each stream, so that every replica shows it, also after a restart.
	lossSubjects = controlSubjects + "loss."
	// lossShownFor is how long a loss stays on the page and in the probe's answer.
	lossShownFor = 24 * time.Hour
)

// loss is stored data that is gone. Stopping would not bring it back, so work goes on without it.
type loss struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// effectOfLoss says what follows from the loss of a stream's messages.
func effectOfLoss(stream string) string {
	if strings.HasPrefix(stream, logStreams) {
		return "acknowledged lines that no checkpoint covered are not processed"
	}
	return map[string]string{
		controlStream:      "jobs may have lost their positions, and sinks may repeat notifications",
		checkpointStream:   "a job whose latest checkpoint was among them stops",
		updateStream:       "the partitions send their firing alerts to the correlator again",
		notificationStream: "notifications that still waited reach no sink",
		sinkStateStream:    "a sink may repeat a message, or post outside its Slack thread",
		historyStream:      "the history lacks those incidents",
	}[stream]
}

// reportLoss logs, counts and stores a loss in a stream. Several readers may notice the same one, which is reported once.
func (b *Bus) reportLoss(ctx context.Context, stream, text string) {
	if b.hasRecentLoss(stream) && b.latestLoss(stream).Text == text {
		return
	}
	l := loss{At: time.Now().UTC(), Text: text}
	b.showLoss(stream, l)
	b.metrics.losses.WithLabelValues(stream).Inc()
	b.log.Error("stored data is lost or damaged; loopwatch goes on without it", "stream", stream, "loss", text)

	data, err := pack(l)
	if err == nil {
		// Not through write, which could call this again.
		_, err = b.js.Publish(ctx, lossSubjects+stream, data)
	}
	if err != nil {
		b.log.Warn("cannot store the report of a loss, so only this process shows it", "error", explain(err))
	}
}

func (b *Bus) showLoss(stream string, l loss) {
	b.losses.Store(stream, l)
	b.metrics.lastLoss.WithLabelValues(stream).Set(float64(l.At.Unix()))
}

// latestLoss returns the zero loss for a stream that has had none.
func (b *Bus) latestLoss(stream string) loss {
	value, _ := b.losses.Load(stream)
	l, _ := value.(loss)
	return l
}

func (b *Bus) hasRecentLoss(stream string) bool {
	return time.Since(b.latestLoss(stream).At) < time.Minute
}

// loadLosses reads the losses that were reported before this start, or by other replicas.
func (b *Bus) loadLosses(ctx context.Context) error {
	info, err := b.control.Info(ctx, jetstream.WithSubjectFilter(lossSubjects+">"))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		msg, err := b.control.GetLastMsgForSubject(ctx, subject)
		if err != nil {
			return err
		}
		var l loss
		stream := strings.TrimPrefix(subject, lossSubjects)
		if unpack(msg.Data, &l) == nil && l.At.After(b.latestLoss(stream).At) {
			b.showLoss(stream, l)
		}
	}
	return nil
}

// Problems lists what stops this replica's work now, and then the losses of the last day, newest first.
func (b *Bus) Problems() []model.StorageProblem {
	var stopping, losses []model.StorageProblem
	for _, err := range b.faults() {
		stopping = append(stopping, model.StorageProblem{Text: err.Error()})
	}
	for _, value := range b.losses.Range {
		if l, _ := value.(loss); time.Since(l.At) < lossShownFor {
			losses = append(losses, model.StorageProblem{Text: l.Text, LostAt: l.At})
		}
	}
	slices.SortFunc(losses, func(a, b model.StorageProblem) int { return b.LostAt.Compare(a.LostAt) })
	return append(stopping, losses...)
}

// faults lists why the embedded server cannot store, and which jobs have stopped on damaged state.
func (b *Bus) faults() (errs []error) {
	for job, reason := range b.stopped.Range {
		errs = append(errs, fmt.Errorf("%s has stopped: %s", job, reason))
	}
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	if err := b.Healthy(); err != nil {
		return slices.Insert(errs, 0, err)
	}
	return errs
}
