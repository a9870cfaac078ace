// Package auditlog receives the API server's audit webhook at POST /audit and
// POST /audit/CLUSTER. It also takes the exports in JSON, YAML and CSV that scan reads.
package auditlog

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxBodyBytes is far above limits.max_body_bytes, since the API server does
// not bound a batch's size, and only one event of it is held at a time.
const maxBodyBytes = 1 << 30

// NewHandler returns the handler of POST /audit and POST /audit/{cluster}.
func NewHandler(store ingest.Store, gate *ingest.Gate, auth access.Auth) http.Handler {
	return &intake.Handler{
		Input: (*intake.Gate)(gate).Input("audit"), Store: store, Auth: auth, MaxStreamBytes: maxBodyBytes, Decode: decode,
		Accepted: func(w http.ResponseWriter, _ intake.Request) { w.WriteHeader(http.StatusOK) },
	}
}

func decode(r intake.Request) error {
	stream := r.Stream
	if stream == nil {
		body, err := r.Decoded()
		if err != nil {
			return err
		}
		stream = bytes.NewReader(body)
	}
	in := bufio.NewReader(text.Decode(stream))
	head, _ := in.Peek(256) // a failure comes back on a later Read
	isList := bytes.Contains(head, []byte(`"EventList"`))
	events, err := r.Records.Audit(r.Source, in, r.Grow)
	// A list of broken events is accepted, since the API server would only send it again.
	if err == nil && events == 0 && !isList {
		return errors.New("the body holds no audit events; post logs to /ingest")
	}
	return err
}
