package engine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxStreams bounds the containers of one operator that are remembered.
const maxStreams = 64

// stream is the state of one container's log.
type stream struct {
	source.Stream
	// key is pod/container/id, and hash stands for it in the detectors' state.
	key  string
	hash uint32
	// container is the container's name.
	container string
	// image is the container's image as the shipper gives it, and logged are the versions that its own lines give.
	image  string
	logged []release
	// piece is the start of a line that a chunk's end has cut off.
	piece  *layout.Entry
	joiner layout.Joiner
	clock  clock
	// lines counts its observations, and seen is the engine's count of them at its latest batch.
	lines, seen int64
}

// stream returns the state of a source's container. seen orders streams by their latest use.
func (op *operator) stream(from *model.Source, seen int64) *stream {
	key := from.Pod + "/" + from.Container + "/" + from.ContainerID
	s := op.streams[key]
	if s == nil {
		if len(op.streams) >= maxStreams {
			delete(op.streams, slices.MinFunc(slices.Collect(maps.Values(op.streams)), func(a, b *stream) int {
				return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.key, b.key))
			}).key)
		}
		s = &stream{key: key, container: strings.Clone(from.Container)}
		op.addStream(s)
	}
	s.seen = seen
	if s.image == "" {
		s.image = strings.Clone(text.Cut(text.Printable(from.Image), detect.MaxName))
	}
	return s
}

func (op *operator) addStream(s *stream) {
	if op.streams == nil {
		op.streams = map[string]*stream{}
	}
	s.hash, op.streams[s.key] = uint32(detect.Hash(s.key))|1, s
}

// join adds a line, and appends to out the records that it completes. The runtime writes the
// pieces of a line at once, so a line from another time shows that a piece's end is not coming.
func (s *stream) join(out []layout.Entry, line layout.Entry) []layout.Entry {
	if piece := s.piece; piece != nil {
		switch near := distance(piece.Time, line.Time) < int64(time.Second); {
		case near && !layout.Opens(line.Text):
			piece.Text += line.Text[:min(len(line.Text), max(layout.MaxRecord-len(piece.Text), 0))]
			piece.Source, piece.Partial = line.Source, line.Partial
			line, s.piece = *piece, nil
		case !near || line.Partial:
			out, s.piece = s.joiner.Push(out, *piece, false), nil
		}
	}
	if line.Partial {
		s.piece = new(line)
		return out
	}
	return s.joiner.Push(out, line, false)
}

// namesakes returns the hashes of the containers that began while every earlier one of
// the same pod and name was still logging. A kubelet never runs two such at once, so they
// come from several clusters that the shippers have not named, and are no restarts.
func (op *operator) namesakes() (hashes []uint32) {
	// A dying container's last lines may be stamped a little after its successor's first.
	const slack = 5000
	if len(op.streams) < 2 {
		return nil
	}
	streams := slices.SortedFunc(maps.Values(op.streams), func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.clock.first, b.clock.first), cmp.Compare(a.key, b.key))
	})
	// ends has, for each pod and name, the last lines of the containers that no other has succeeded yet.
	ends := map[string][]int64{}
	for _, s := range streams {
		name, id := path.Split(s.key)
		if id == "" || s.clock.first == 0 {
			continue
		}
		if ended := slices.IndexFunc(ends[name], func(end int64) bool { return end <= s.clock.first+slack }); ended >= 0 {
			ends[name][ended] = s.clock.newest
			continue
		}
		if len(ends[name]) > 0 {
			hashes = append(hashes, s.hash)
		}
		ends[name] = append(ends[name], s.clock.newest)
	}
	return hashes
}

func (s *stream) Fields(f *snapshot.Fields) {
	snapshot.String(f, "key", &s.key)
	snapshot.String(f, "container", &s.container)
	snapshot.String(f, "image", &s.image)
	snapshot.List(f, "logged_versions", &s.logged)
	snapshot.Struct(f, "source", &s.Stream)
	snapshot.Struct(f, "clock", &s.clock)
	snapshot.Int(f, "lines", &s.lines)
	snapshot.Int(f, "seen", &s.seen)
	snapshot.Each(f, "held", &s.joiner.Held, func(entry *layout.Entry) snapshot.Value { return (*heldLine)(entry) })
	piece := (*heldLine)(s.piece)
	snapshot.Pointer(f, "piece", &piece)
	s.piece = (*layout.Entry)(piece)
	snapshot.Int(f, "held_size", &s.joiner.Size)
	snapshot.Int(f, "held_depth", &s.joiner.Depth)
	snapshot.Bool(f, "in_list", &s.joiner.InList)
}

// heldLine is a line of a record that is not finished yet.
type heldLine layout.Entry

func (l *heldLine) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "time", &l.Time)
	snapshot.Text(f, "text", &l.Text)
}
