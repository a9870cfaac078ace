package bus

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	blobChunkBytes = 512 << 10
	blobBlockBytes = 128 << 10
)

// blob names a value too large for one message: an S2 stream, which carries
// checksums, cut into the messages of one subject. JetStream's object store
// would serve, but it cannot find the chunks of a write that a crash cut short.
type blob struct {
	Subject string `json:"subject"`
	// Bytes is the compressed size.
	Bytes int `json:"bytes"`
	// Format is that of the content. Format 1 did not record it.
	Format int `json:"format,omitempty"`
}

// writeBlob stores what fill writes, a chunk at a time.
func (b *Bus) writeBlob(ctx context.Context, subject string, fill func(io.Writer) error) (*blob, error) {
	buf := emptyBuffer()
	chunks := &chunkWriter{chunk: *buf, store: func(chunk []byte) error {
		_, err := b.write(ctx, subject, chunk, nil)
		if errors.Is(err, ErrFull) {
			return fmt.Errorf("stream %s is full; raise nats.storage_bytes, or lower state.max_objects", checkpointStream)
		}
		return err
	}}
	compressed := s2.NewWriter(chunks, s2.WriterConcurrency(1), s2.WriterBlockSize(blobBlockBytes))
	if err := fill(compressed); err != nil {
		return nil, err
	}
	if err := compressed.Close(); err != nil {
		return nil, err
	}
	if err := chunks.flush(); err != nil {
		return nil, err
	}
	*buf = chunks.chunk
	buffers.Put(buf)
	return &blob{Subject: subject, Bytes: chunks.total, Format: formatVersion}, nil
}

// chunkWriter stores what it is given in chunks. No single write may exceed a block by much.
type chunkWriter struct {
	store func([]byte) error
	chunk []byte
	total int
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	w.chunk = append(w.chunk, p...)
	w.total += len(p)
	if len(w.chunk) < blobChunkBytes {
		return len(p), nil
	}
	return len(p), w.flush()
}

func (w *chunkWriter) flush() error {
	if len(w.chunk) == 0 {
		return nil
	}
	chunk := w.chunk
	w.chunk = chunk[:0]
	return w.store(chunk)
}

// readBlob hands a blob's content to use. Any failure but one of NATS itself,
// or a newer format, is reported as damage.
func (b *Bus) readBlob(ctx context.Context, stored *blob, use func(*bufio.Reader) error) (err error) {
	var (
		sequence uint64
		outage   error
	)
	chunks := &chunkReader{left: stored.Bytes, fetch: func() ([]byte, error) {
		msg, err := b.checkpoints.GetMsg(ctx, sequence+1, jetstream.WithGetMsgSubject(stored.Subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, errors.New("a part of it is missing")
		}
		if err != nil {
			outage = err
			return nil, err
		}
		sequence = msg.Sequence
		return msg.Data, nil
	}}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if outage != nil {
			err = outage
		} else if err != nil {
			err = asDamage(err)
		}
	}()
	content := bufio.NewReader(s2.NewReader(chunks, s2.ReaderAllocBlock(blobBlockBytes)))
	if err := use(content); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content) // so that every part is known to be there
	return err
}

type chunkReader struct {
	fetch func() ([]byte, error)
	chunk []byte
	left  int
}

func (r *chunkReader) Read(p []byte) (n int, err error) {
	if r.left <= 0 {
		return 0, io.EOF
	}
	if len(r.chunk) == 0 {
		if r.chunk, err = r.fetch(); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.chunk)
	r.chunk, r.left = r.chunk[n:], r.left-n
	return n, nil
}

// deleteBlob leaves what it cannot delete to the job's next start.
func (b *Bus) deleteBlob(ctx context.Context, subject string) {
	if err := b.checkpoints.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
		b.log.Warn("cannot delete an old checkpoint", "subject", subject, "error", explain(err))
	}
}
