// Package pack adds to the msgp library what reading untrusted input needs:
// finding where a value ends while it is still arriving, without recursion and
// without trusting a length.
package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
	"unsafe"

	"github.com/tinylib/msgp/msgp"
)

// ErrInvalid is returned for bytes that are not MessagePack.
var ErrInvalid = errors.New("not valid MessagePack")

// metadataValues is the least number of keys and values in a map that is worth remembering.
const metadataValues = 12

// Framer finds the end of one value. The zero value is ready for use.
type Framer struct {
	at   int64 // where the next header starts, which may be beyond the bytes seen
	more int64 // values still to come, less one
	last int64 // where the last element of the value starts, once that has been reached
	// Shippers repeat a pod's metadata in every record, and one comparison passes
	// over it faster than a walk. known is where the last such map starts and ends.
	known [2]int64
	// walking is where the map that will next be known starts, or 0. It ends when more has come down to until.
	walking, until int64
}

// Scan returns the length of the value that b starts with, or 0 if b holds only
// a part of it. Call it again with the same bytes and more: it carries on where it stopped.
func (f *Framer) Scan(b []byte) (int, error) {
	at, more, end := f.at, f.more, int64(len(b))
	for more >= 0 && at < end {
		if more == 0 && f.last == 0 {
			f.last = at
		}
		var size, children int64
		switch lead := b[at]; {
		case lead >= 0xa0 && lead < 0xc0:
			size = 1 + int64(lead&0x1f)
		case lead < 0x80, lead >= 0xe0:
			size = 1
		case lead < 0x90:
			size, children = 1, 2*int64(lead&0x0f)
		case lead < 0xa0:
			size, children = 1, int64(lead&0x0f)
		case lead == 0xc1:
			return 0, ErrInvalid
		case at+maxHeader <= end:
			size, children = wholeHeader((*[maxHeader]byte)(b[at:]))
		default:
			if size, children = longHeader(b[at:]); size == 0 {
				f.at, f.more = at, more
				return 0, nil
			}
		}
		// Only maps are remembered. Telling them from arrays by msgp.NextType costs a sixth more (BenchmarkFramer).
		if children >= metadataValues && f.walking == 0 && b[at] != 0xdc && b[at] != 0xdd && b[at]&0xf0 != 0x90 {
			if known := b[f.known[0]:f.known[1]]; len(known) > 0 && bytes.HasPrefix(b[at:], known) {
				size, children = int64(len(known)), 0
			} else {
				f.walking, f.until = at, more-1
			}
		}
		at += size
		if more += children - 1; f.walking != 0 && more == f.until {
			f.known, f.walking = [2]int64{f.walking, at}, 0
		}
	}
	f.at, f.more = at, more
	if more >= 0 || at > end {
		return 0, nil
	}
	return int(at), nil
}

// LastElement returns where the last element starts, in an array that has been scanned whole.
func (f *Framer) LastElement() int { return int(f.last) }

// AtLeast returns the least length that the value can have, by what its headers have announced.
func (f *Framer) AtLeast() int64 { return f.at + f.more + 1 }

// longHeader reads a header whose first byte is from 0xc0 to 0xdf. It returns
// the value's size without its children, or 0 if the header is incomplete.
func longHeader(b []byte) (size, children int64) {
	if len(b) >= maxHeader {
		return wholeHeader((*[maxHeader]byte)(b))
	}
	if len(b) <= int(forms[b[0]-0xc0].width) {
		return 0, 0
	}
	var padded [maxHeader]byte
	copy(padded[:], b)
	return wholeHeader(&padded)
}

// maxHeader is the length of the longest header: its first byte, and a count of four.
const maxHeader = 5

// wholeHeader is longHeader with no need to check the length.
func wholeHeader(b *[maxHeader]byte) (size, children int64) {
	form := &forms[b[0]&0x1f]
	count := int64(binary.BigEndian.Uint32(b[1:])) >> (32 - 8*form.width)
	size = 1 + int64(form.width+form.fixed)
	if form.each == 0 {
		return size + count, 0
	}
	return size, count * int64(form.each)
}

// forms gives, for each first byte from 0xc0: the width of the count that
// follows, the bytes that follow whatever the count, and the values that each
// unit of the count stands for (0 where it counts bytes).
var forms = [32]struct{ width, fixed, each uint8 }{
	{}, {}, {}, {}, // nil, unused, false, true
	{1, 0, 0}, {2, 0, 0}, {4, 0, 0}, // bin
	{1, 1, 0}, {2, 1, 0}, {4, 1, 0}, // ext
	{0, 4, 0}, {0, 8, 0}, // float
	{0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0}, // uint
	{0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0}, // int
	{0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, // fixext
	{1, 0, 0}, {2, 0, 0}, {4, 0, 0}, // str
	{2, 0, 1}, {4, 0, 1}, // array
	{2, 0, 2}, {4, 0, 2}, // map
}

// Next splits b after its first value.
func Next(b []byte) (value, rest []byte, err error) {
	var f Framer
	size, err := f.Scan(b)
	if size == 0 {
		return nil, b, ErrInvalid
	}
	return b[:size], b[size:], err
}

// EachPair visits the keys and values of the map that b starts with. A key that is not text is given as "".
func EachPair(b []byte, visit func(key string, value []byte)) error {
	count, b, err := msgp.ReadMapHeaderBytes(b)
	for ; count > 0 && err == nil; count-- {
		var key, value []byte
		key, b, _ = Next(b) // if the key is broken, so is the value
		if value, b, err = Next(b); err == nil {
			name, _, _ := Text(key)
			visit(name, value)
		}
	}
	return err
}

// Text reads a str or a bin. The text shares b's memory.
func Text(b []byte) (text string, rest []byte, ok bool) {
	if len(b) == 0 {
		return "", b, false
	}
	switch lead := b[0]; {
	case lead >= 0xa0 && lead < 0xc0:
		if end := 1 + int(lead&0x1f); end <= len(b) {
			return msgp.UnsafeString(b[1:end]), b[end:], true
		}
	case lead >= 0xd9 && lead <= 0xdb, lead >= 0xc4 && lead <= 0xc6:
		if end, _ := longHeader(b); end > 0 && end <= int64(len(b)) {
			return msgp.UnsafeString(b[1+forms[lead-0xc0].width : end]), b[end:], true
		}
	}
	return "", b, false
}

// Bytes returns the memory of s, which must not be written to.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Time reads the Forward protocol's time: seconds, or an EventTime.
func Time(b []byte) (at time.Time, rest []byte, ok bool) {
	switch {
	case len(b) >= 10 && b[0] == 0xd7 && b[1] == 0:
		b = b[2:]
	case len(b) >= 11 && b[0] == 0xc7 && b[1] == 8 && b[2] == 0:
		b = b[3:]
	case msgp.NextType(b) == msgp.Float64Type:
		seconds, rest, err := msgp.ReadFloat64Bytes(b)
		return time.UnixMicro(int64(seconds * 1e6)), rest, err == nil
	default:
		seconds, rest, err := msgp.ReadInt64Bytes(b)
		return time.Unix(seconds, 0), rest, err == nil
	}
	return time.Unix(int64(binary.BigEndian.Uint32(b)), int64(binary.BigEndian.Uint32(b[4:]))), b[8:], true
}
