package intake

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// storeTimeout ends a write before the 30 s after which the shipped Fluent Bit configuration gives up.
	storeTimeout = 25 * time.Second
	// creditStep is how much memory a job takes at a time for its records.
	creditStep = 16 << 10
)

// Store is ingest.Store.
type Store interface {
	Append(ctx context.Context, batches []model.Batch) error
}

// Job is one request's memory, from its first byte until its records are stored.
// Whatever it hands out is valid until End.
type Job struct {
	Records record.Collector

	ctx     context.Context
	input   *Input
	buffers []*[]byte
	held    int64 // taken from the budget
	spent   int64 // by Records
	credit  int64 // taken for Records and not yet spent
}

// Begin starts a job. The caller must End it.
func (in *Input) Begin(ctx context.Context) *Job {
	job, ok := in.gate.jobs.Get().(*Job)
	if !ok {
		job = &Job{Records: record.Collector{MaxLine: int(in.Limits.MaxLineBytes), MaxDepth: in.Limits.MaxDepth}}
		job.Records.Spend = job.spend
	}
	job.ctx, job.input = ctx, in
	return job
}

// End gives back all the job's memory.
func (j *Job) End() {
	gate := j.input.gate
	for _, buffer := range j.buffers {
		gate.buffers.put(buffer)
	}
	gate.budget.give(j, j.held, true)
	if j.spent <= maxReused {
		j.Records.Reset()
		clear(j.buffers)
		j.ctx, j.buffers, j.held, j.spent, j.credit = nil, j.buffers[:0], 0, 0, 0
		gate.jobs.Put(j)
	}
}

// Held returns the bytes that the job holds.
func (j *Job) Held() int64 { return j.held }

func (j *Job) take(bytes int64) error {
	if err := j.input.gate.budget.take(j.ctx, j, bytes); err != nil {
		return err
	}
	j.held += bytes
	return nil
}

func (j *Job) give(bytes int64) {
	j.held -= bytes
	j.input.gate.budget.give(j, bytes, false)
}

func (j *Job) spend(bytes int) error {
	j.spent += int64(bytes)
	if j.credit -= int64(bytes); j.credit >= 0 {
		return nil
	}
	if limit := j.input.Limits.MaxDecodedBytes; j.spent > limit {
		return Refusal(TooLarge, "the records take more than limits.max_decoded_bytes (%d); send fewer at a time", limit)
	}
	owed := creditStep - j.credit
	j.credit = creditStep
	return j.take(owed)
}

// Grow returns a copy of b with room for at least as much again. If b starts
// one of the job's buffers, that buffer is given back.
func (j *Job) Grow(b []byte) ([]byte, error) {
	// What has grown this far is most likely a shipper's full chunk. Doubling up to
	// that would copy it twice over (BenchmarkServe).
	const large, fullChunk, sharers = 256 << 10, 2 << 20, 16
	size := 2 * len(b)
	if len(b) >= large {
		size = max(size, int(min(fullChunk, j.input.Limits.MaxInFlightBytes/sharers)))
	}
	grown, err := j.buffer(size)
	if err != nil {
		return nil, err
	}
	grown = append(grown, b...)
	if i := slices.IndexFunc(j.buffers, func(old *[]byte) bool { return len(b) > 0 && &(*old)[:1][0] == &b[0] }); i >= 0 {
		j.give(int64(cap(*j.buffers[i])))
		j.input.gate.buffers.put(j.buffers[i])
		j.buffers = slices.Delete(j.buffers, i, i+1)
	}
	return grown, nil
}

// buffer returns an empty buffer with room for size bytes.
func (j *Job) buffer(size int) ([]byte, error) {
	size = roundUp(size)
	if err := j.take(int64(size)); err != nil {
		return nil, err
	}
	buffer := j.input.gate.buffers.get(size)
	j.buffers = append(j.buffers, buffer)
	return *buffer, nil
}

// ReadBody reads r to its end, within the limit on a body as it is sent.
func (j *Job) ReadBody(r io.Reader) ([]byte, error) {
	return j.readAll(r, j.input.Limits.MaxBodyBytes, j.input.BodyTooLarge)
}

// ReadDecoded reads r to its end, within the limit on a body after decompression.
func (j *Job) ReadDecoded(r io.Reader) ([]byte, error) {
	return j.readAll(r, j.input.Limits.MaxDecodedBytes, j.input.decodedTooLarge)
}

// BodyTooLarge returns the refusal of a body or message beyond the limit.
func (in *Input) BodyTooLarge() error {
	return Refusal(TooLarge, "larger than limits.max_body_bytes (%d); send less at a time, or raise the limit", in.Limits.MaxBodyBytes)
}

func (in *Input) decodedTooLarge() error {
	return Refusal(TooLarge, "larger than limits.max_decoded_bytes (%d) once decompressed; send less at a time, or raise the limit", in.Limits.MaxDecodedBytes)
}

// readAll takes memory only as bytes arrive.
func (j *Job) readAll(r io.Reader, limit int64, tooLarge func() error) (b []byte, err error) {
	for err == nil && int64(len(b)) < limit {
		if len(b) == cap(b) {
			if b, err = j.Grow(b); err != nil {
				return nil, err
			}
		}
		var n int
		n, err = r.Read(b[len(b):min(int64(cap(b)), limit)])
		b = b[:len(b)+n]
	}
	if err == nil {
		if _, err = io.ReadFull(r, make([]byte, 1)); err == nil {
			return nil, tooLarge()
		}
	}
	if errors.Is(err, io.EOF) {
		return b, nil
	}
	return nil, err
}

// Store writes the collected records, and counts them once they are durable.
func (j *Job) Store(store Store) error {
	in, batches := j.input, j.Records.Batches()
	if len(batches) > 0 {
		ctx, cancel := context.WithTimeout(j.ctx, storeTimeout)
		defer cancel()
		if err := store.Append(ctx, batches); err != nil {
			return Refusal(Unavailable, "could not store the records: %w", err)
		}
		in.gate.lastReceived.WithLabelValues(in.name).SetToCurrentTime()
	}
	in.received.Add(float64(j.Records.Len()))
	in.malformed.Add(float64(j.Records.Malformed))
	in.shortened.Add(float64(j.Records.Shortened))
	return nil
}
