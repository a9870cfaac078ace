package bus

import (
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// The keys of a stream's metadata.
const (
	// identityKey tells a stream from an earlier one of the same name.
	identityKey = "loopwatch.id"
	// cutsKey lists, for each time that the stream has lost its newest messages, the last
	// sequence that survived. NATS has given the sequences after it to other messages.
	cutsKey = "loopwatch.cuts"
)

func identityOf(info *jetstream.StreamInfo) string { return info.Config.Metadata[identityKey] }

func cutsOf(info *jetstream.StreamInfo) (cuts []uint64) {
	for field := range strings.FieldsSeq(info.Config.Metadata[cutsKey]) {
		if cut, err := strconv.ParseUint(field, 10, 64); err == nil {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

// bookmark is a place in a stream.
type bookmark struct {
	// Stream is the identity of the stream that Sequence counts in, and Cuts the number of its cuts so far.
	Stream string `json:"stream"`
	Cuts   int    `json:"cuts,omitempty"`
	// Sequence is the last message that has been dealt with.
	Sequence uint64 `json:"sequence"`
}

// startOf returns the place before the oldest message that a stream holds.
func startOf(info *jetstream.StreamInfo) bookmark {
	return bookmark{Stream: identityOf(info), Cuts: len(cutsOf(info)), Sequence: max(info.State.FirstSeq, 1) - 1}
}

// endOf returns the place after a stream's newest message.
func endOf(info *jetstream.StreamInfo) bookmark {
	return bookmark{Stream: identityOf(info), Cuts: len(cutsOf(info)), Sequence: info.State.LastSeq}
}

// sameNumbering reports whether the sequences of two bookmarks can be compared.
func (m bookmark) sameNumbering(other bookmark) bool {
	return m.Stream == other.Stream && m.Cuts == other.Cuts
}

// in returns the bookmark in a stream's present numbering, so that no new message is taken for one that has been read.
func (m bookmark) in(info *jetstream.StreamInfo) bookmark {
	if m.Stream != identityOf(info) {
		return startOf(info)
	}
	cuts := cutsOf(info)
	for _, cut := range cuts[min(m.Cuts, len(cuts)):] {
		m.Sequence = min(m.Sequence, cut)
	}
	m.Cuts = len(cuts)
	return m
}
