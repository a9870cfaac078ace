// Package lokipush receives logs at POST /loki/api/v1/push, as JSON or as a
// snappy-compressed protocol buffer. Any tenant is accepted, and plays no part
// in an operator's name.
package lokipush

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/loki"
	"github.com/loopwatch/loopwatch/ingest/internal/protobuf"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/access"
)

// Field numbers of PushRequest, of its StreamAdapter, and of that one's EntryAdapter.
const (
	requestStreams = 1

	streamLabels  = 1
	streamEntries = 2

	entryTime     = 1
	entryLine     = 2
	entryMetadata = 3
)

// NewHandler returns the handler of POST /loki/api/v1/push.
func NewHandler(store ingest.Store, gate *ingest.Gate, auth access.Auth) http.Handler {
	return &intake.Handler{Input: (*intake.Gate)(gate).Input("loki_push"), Store: store, Auth: auth, Decode: decode}
}

func decode(r intake.Request) (err error) {
	add := func(e loki.Entry) {
		if !e.Alert {
			r.Records.Line(record.Merge(e.Source, r.Source), e.Time, e.Line)
		}
	}
	body, isJSON := r.Body, r.MediaType == "application/json"
	// A protocol buffer is always in snappy, and a header that says so adds no second layer.
	if isJSON || !strings.EqualFold(r.Header.Get("Content-Encoding"), "snappy") {
		if body, err = r.Decoded(); err != nil {
			return err
		}
	}
	if isJSON {
		return decodeJSON(&r.Records, msgp.UnsafeString(body), add)
	}
	if body, err = r.Decompress("snappy", body); err != nil {
		return fmt.Errorf("%w (JSON needs Content-Type: application/json)", err)
	}
	var skipped error
	err = protobuf.EachOf(body, requestStreams, func(stream []byte) error {
		if err := decodeStream(&r.Records, stream, add); err != nil {
			r.Records.Malformed++
			skipped = err
		}
		return r.Records.Err()
	})
	return cmp.Or(err, unlessAnyKept(&r.Records, skipped))
}

// unlessAnyKept lets a malformed stream fail its request only if no other
// stream gave a line: shippers drop the whole of a request that gets 400.
func unlessAnyKept(records *record.Collector, skipped error) error {
	if records.Len() > 0 {
		return nil
	}
	return skipped
}

func decodeJSON(records *record.Collector, body string, add func(loki.Entry)) error {
	if err := records.CheckJSON(body); err != nil {
		return err
	}
	streams := gjson.Get(body, "streams")
	if !streams.IsArray() {
		return errors.New(`the body has no "streams" array`)
	}
	var skipped error
	streams.ForEach(func(_, stream gjson.Result) bool {
		malformed, err := loki.EachEntry(stream, add)
		if err != nil {
			malformed, skipped = 1, err
		}
		records.Malformed += malformed
		return records.Err() == nil
	})
	return unlessAnyKept(records, skipped)
}

func decodeStream(records *record.Collector, message []byte, add func(loki.Entry)) error {
	var stream loki.Stream
	err := protobuf.EachOf(message, streamLabels, func(labels []byte) error { return parseLabels(msgp.UnsafeString(labels), &stream) })
	if err != nil {
		return err
	}
	return protobuf.EachOf(message, streamEntries, func(message []byte) error {
		if entry, err := decodeEntry(stream, message); err == nil {
			add(entry)
		} else {
			records.Malformed++
		}
		return records.Err()
	})
}

func decodeEntry(stream loki.Stream, message []byte) (loki.Entry, error) {
	var at time.Time
	var line string
	err := protobuf.Each(message, func(f protobuf.Field) error {
		switch f.Number {
		case entryLine:
			line = f.Text()
		case entryTime:
			seconds, nanos, err := protobuf.Pair(f.Bytes)
			at = time.Unix(int64(seconds.Uint), int64(nanos.Uint))
			return err
		case entryMetadata:
			name, value, err := protobuf.Pair(f.Bytes)
			stream.Metadata(name.Text(), value.Text())
			return err
		}
		return nil
	})
	return stream.Entry(at, line), err
}

// parseLabels reads {name="value", name="value"}, whose values are quoted as in Go.
func parseLabels(labels string, stream *loki.Stream) error {
	rest := strings.TrimPrefix(strings.TrimSpace(labels), "{")
	for {
		if rest = strings.TrimLeft(rest, ", "); rest == "}" || rest == "" {
			return nil
		}
		name, after, _ := strings.Cut(rest, "=")
		after = strings.TrimLeft(after, " ")
		quoted, err := strconv.QuotedPrefix(after)
		if err != nil {
			return errors.New(`a stream's labels are not of the form {name="value"}`)
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		stream.Label(strings.Trim(name, `" `), value)
		rest = after[len(quoted):]
	}
}
