package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
)

var errTakenOver = errors.New("another replica has taken the job over")

// Position is a job's durable progress. Only the job's latest claimant can
// save it. It is safe for concurrent use.
type Position struct {
	bus          *Bus
	job, subject string
	// abandon ends the job's run.
	abandon context.CancelCauseFunc

	mu sync.Mutex
	// stored is the sealed value, or empty if none was ever saved.
	stored   []byte
	revision uint64
}

// Load returns what was last saved, or nil if nothing was.
func (p *Position) Load(ctx context.Context) ([]byte, error) {
	p.mu.Lock()
	stored := p.stored
	p.mu.Unlock()
	if len(stored) == 0 {
		return nil, nil
	}
	value, err := unseal(nil, stored)
	if err != nil {
		err = fmt.Errorf("the stored position: %w", err)
		if err = p.tolerate(ctx, err); err != nil {
			p.abandon(err)
		}
	}
	return value, err
}

// Save stores value, of at most 512 KiB, durably. A failure also ends the
// job's context, because the write's outcome is unknown or another replica has
// the job; if this one still does, the job starts again from the stored value.
func (p *Position) Save(ctx context.Context, value []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.write(ctx, sealAs(p.bus.format(), nil, value))
}

func saveJSON(ctx context.Context, position *Position, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return position.Save(ctx, encoded)
}

// Discard reports that what Load returned is damaged. If the settings allow, it
// empties the position and returns nil. Otherwise it returns an error for the
// job to return, which stops the job and fails readiness.
func (p *Position) Discard(ctx context.Context, damage error) error {
	if err := p.tolerate(ctx, damaged("%w", damage)); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.write(ctx, nil)
}

// renew proves that nobody else has claimed the job, and fences all who did before.
func (p *Position) renew(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.write(ctx, p.stored)
}

// write is not cut short with ctx, so that a job that is stopping can still record its progress.
func (p *Position) write(ctx context.Context, stored []byte) error {
	ifUnchanged := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(p.revision, 10)}}
	ack, err := p.bus.write(context.WithoutCancel(ctx), p.subject, stored, ifUnchanged)
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
		err = errTakenOver
	}
	if err != nil {
		p.abandon(err)
		return err
	}
	if p.revision == 0 {
		p.bus.control.watermark.changeSubjects(func(count uint64) uint64 { return count + 1 })
	}
	p.stored, p.revision = stored, ack.Sequence
	return nil
}

// verify notices a rival's claim without the cost of a write.
func (p *Position) verify(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	msg, err := p.bus.control.GetLastMsgForSubject(ctx, p.subject)
	if err == nil && msg.Sequence != p.revision {
		return errTakenOver
	}
	return err
}

// tolerate returns nil if err is damage that the settings allow to be
// discarded. What looks like damage to a former owner is only its successor's
// tidying, so the claim is proved first.
func (p *Position) tolerate(ctx context.Context, err error) error {
	if !unreadable(err) {
		return err
	}
	if lost := p.renew(ctx); lost != nil {
		return lost
	}
	return p.bus.discard(p.job, err)
}

// readPosition returns a job's position as it stands, unclaimed.
func (b *Bus) readPosition(ctx context.Context, job string) (*Position, error) {
	p := &Position{bus: b, job: job, subject: controlSubjects + "job." + subjectToken(job), abandon: func(error) {}}
	switch msg, err := b.control.GetLastMsgForSubject(ctx, p.subject); {
	case err == nil:
		p.stored, p.revision = msg.Data, msg.Sequence
	case !errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, err
	}
	return p, nil
}

// discard returns nil if err is damage that the settings allow to be dropped, and otherwise err.
func (b *Bus) discard(of string, err error) error {
	if !b.cfg.DiscardDamagedState || errors.Is(err, model.ErrNewerFormat) || !errors.Is(err, errDamaged) {
		return err
	}
	b.metrics.discarded.Inc()
	b.log.Warn("discarding damaged state, as nats.discard_damaged_state allows", "of", of, "error", err)
	return nil
}

// subjectToken escapes a name so that it can stand between the dots of a subject.
func subjectToken(name string) string {
	return strings.ReplaceAll(url.QueryEscape(name), ".", "%2E")
}
