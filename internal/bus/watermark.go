package bus

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A stream cannot tell that it has lost its newest messages: NATS cuts a file off at its
// first bad checksum, and gives the lost numbers to new messages. So each replica keeps,
// outside NATS, the highest sequence that it knows each stream to have had.
//
// The file has one line of a fixed size for each stream. A line is written after its message
// has been synced, and is not synced itself. It therefore survives kill -9, and after a power
// cut it may be behind the stream but is never ahead.
const (
	embeddedWatermarks = "watermarks"
	externalWatermarks = "watermarks-external"

	watermarkLineBytes = 128
	watermarkFormat    = "%s %q %d %d %d %x"
)

// watermarkFile is the file of all streams' watermarks.
type watermarkFile struct {
	file *os.File

	mu    sync.Mutex
	marks map[string]*watermark
	lines int
}

// watermark is how far one stream is known to have got. It is safe for concurrent use.
type watermark struct {
	file   *os.File
	name   string
	offset int64

	mu sync.Mutex
	// highest has no stream identity until the stream has been seen.
	highest bookmark
	// subjects counts the subjects of a stream from which none is ever deleted.
	subjects uint64
	// reused is the lowest sequence that the stream has given out a second time, or zero.
	reused uint64
}

func openWatermarks(path string, log *slog.Logger) (*watermarkFile, error) {
	file, err := os.OpenFile(filepath.Clean(path), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f := &watermarkFile{file: file, marks: map[string]*watermark{}}
	for line := range slices.Chunk(content, watermarkLineBytes) {
		w := &watermark{file: file, offset: int64(f.lines) * watermarkLineBytes}
		var checksum uint32
		_, err := fmt.Sscanf(string(line), watermarkFormat, &w.name, &w.highest.Stream, &w.highest.Cuts, &w.highest.Sequence, &w.subjects, &checksum)
		if err != nil || checksum != w.checksum() {
			// New lines are written from here on, so this is said once.
			log.Warn("a file of the data folder is damaged, so a loss from before this start may go unnoticed", "file", path)
			if err := file.Truncate(w.offset); err != nil {
				return nil, errors.Join(err, file.Close())
			}
			break
		}
		f.marks[w.name] = w
		f.lines++
	}
	return f, nil
}

// of returns a stream's watermark.
func (f *watermarkFile) of(stream string) *watermark {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.marks[stream] == nil {
		f.marks[stream] = &watermark{file: f.file, name: stream, offset: int64(f.lines) * watermarkLineBytes}
		f.marks[stream].save()
		f.lines++
	}
	return f.marks[stream]
}

func (w *watermark) checksum() uint32 {
	return crc32.ChecksumIEEE(fmt.Append(nil, w.name, w.highest, w.subjects))
}

// save ignores a failure, which leaves the file behind the stream: that can hide a loss, but not feign one.
func (w *watermark) save() {
	line := fmt.Sprintf(watermarkFormat, w.name, w.highest.Stream, w.highest.Cuts, w.highest.Sequence, w.subjects, w.checksum())
	_, _ = w.file.WriteAt(fmt.Appendf(nil, "%-*s\n", watermarkLineBytes-1, line), w.offset)
}

func (w *watermark) get() bookmark {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.highest
}

// firstReused returns the lowest sequence that the stream has given out a second time, or zero.
func (w *watermark) firstReused() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reused
}

// raise notes that the stream has reached a place. One from before a loss that has been dealt with is ignored.
func (w *watermark) raise(to bookmark) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if to.sameNumbering(w.highest) && to.Sequence > w.highest.Sequence {
		w.highest = to
		w.save()
	}
}

// noteStored takes the sequence of a new message, and the watermark from before it was sent.
// It reports whether the stream had given that sequence out already.
func (w *watermark) noteStored(before bookmark, sequence uint64) (reused bool) {
	if sequence > before.Sequence {
		before.Sequence = sequence
		w.raise(before)
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if before.sameNumbering(w.highest) && (w.reused == 0 || sequence < w.reused) {
		w.reused = sequence
	}
	return true
}

// reset starts the watermark anew, once a loss has been dealt with.
func (w *watermark) reset(to bookmark) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.highest, w.subjects, w.reused = to, 0, 0
	w.save()
}

// changeSubjects sets the count of subjects from the former one, which it returns.
func (w *watermark) changeSubjects(change func(uint64) uint64) (former uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	former, w.subjects = w.subjects, change(w.subjects)
	w.save()
	return former
}
