// Package httplog receives logs at POST /ingest: the records of a shipper's
// http output, as JSON or MessagePack, or plain lines.
package httplog

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/text"
)

// NewHandler returns the handler of POST /ingest.
func NewHandler(store ingest.Store, gate *ingest.Gate, auth access.Auth) http.Handler {
	return &intake.Handler{Input: (*intake.Gate)(gate).Input("http"), Store: store, Auth: auth, Decode: decode, Accepted: accepted}
}

func decode(r intake.Request) error {
	body, err := r.Decoded()
	if err != nil {
		return err
	}
	source := r.Source
	if source.Workload == "" {
		source = record.Merge(source, record.FromTag(r.Header.Get("X-Fluent-Tag")))
	}
	if strings.HasSuffix(r.MediaType, "msgpack") {
		// The entries before a break are kept, and the break is counted as one malformed record.
		_ = r.Records.Entries(source, body)
		return somethingUnderstood(r, "MessagePack records")
	}
	if bytes.HasPrefix(body, []byte{0x1f, 0x8b}) { // a .gz file, posted as it is
		if body, err = r.Decompress("gzip", body); err != nil {
			return err
		}
	}
	if len(body) >= 2 && (body[0] >= 0xEF || body[0] == 0 || body[1] == 0) { // a byte-order mark, or UTF-16 without one
		if body, err = r.ReadDecoded(text.Decode(bytes.NewReader(body))); err != nil {
			return err
		}
	}
	content := msgp.UnsafeString(body)
	if !strings.Contains(r.MediaType, "json") && !looksLikeDocument(content) {
		r.Records.Lines(source, content)
		return nil
	}
	r.Records.JSON(source, content)
	return somethingUnderstood(r, "JSON objects; send plain lines as text/plain")
}

// looksLikeDocument recognises JSON that cannot be read line by line: an array
// of objects, or an object spread over lines. curl sends it as a form by default.
func looksLikeDocument(body string) bool {
	const space = " \t\r\n"
	body = strings.Trim(body, space)
	if rest, ok := strings.CutPrefix(body, "["); ok {
		return strings.HasPrefix(strings.TrimLeft(rest, space), "{") && strings.HasSuffix(rest, "]")
	}
	return (strings.HasPrefix(body, "{\n") || strings.HasPrefix(body, "{\r\n")) && strings.HasSuffix(body, "\n}")
}

func somethingUnderstood(r intake.Request, expected string) error {
	if r.Records.Malformed > 0 && r.Records.Len() == 0 {
		return errors.New("the body holds no valid " + expected)
	}
	return nil
}

func accepted(w http.ResponseWriter, r intake.Request) {
	if r.Records.Malformed == 0 && r.Records.Shortened == 0 {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	// Fluent Bit logs every reply that has a body, so there is one only when it has something to say.
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"accepted":%d,"malformed":%d,"cut":%d}`+"\n", r.Records.Len(), r.Records.Malformed, r.Records.Shortened)
}
