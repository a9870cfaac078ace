package intake

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Request is an HTTP request whose body has been read.
type Request struct {
	*Job
	Header http.Header
	// MediaType is Content-Type in lower case, without parameters.
	MediaType string
	// Body is as it was sent, still compressed.
	Body []byte
	// Stream takes the place of Body for a Handler that streams, unless the body is compressed.
	Stream io.Reader
	// Source is what the address says: ?operator=namespace/name and ?cluster=, or {cluster} in its path.
	Source model.Source
}

// Decoded returns the body with its Content-Encoding undone.
func (r Request) Decoded() ([]byte, error) {
	return r.Decompress(r.Header.Get("Content-Encoding"), r.Body)
}

// Handler does for an HTTP input all but the decoding.
type Handler struct {
	Input *Input
	Store Store
	Auth  access.Auth
	// MaxStreamBytes, if set, is the limit on a body that Decode reads as it arrives.
	MaxStreamBytes int64
	// Decode adds the request's records to its job.
	Decode func(Request) error
	// Accepted answers a request whose records are stored. Nil means 204.
	Accepted func(http.ResponseWriter, Request)
	// Refused answers a request of that media type whose records are not stored. Nil means plain text.
	Refused func(w http.ResponseWriter, mediaType string, status int, message string)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setReadDeadline(w, time.Now().Add(h.Input.Limits.IdleTimeout))
	err := h.serve(w, r)
	if err == nil {
		return
	}
	h.Input.Refuse(r.RemoteAddr, err)
	status, message := http.StatusBadRequest, err.Error()
	switch ReasonOf(err) {
	case Unauthorized:
		status, message = http.StatusUnauthorized, access.SetChallenge(w.Header())
	case TooLarge:
		status = http.StatusRequestEntityTooLarge
	case Unsupported:
		status = http.StatusUnsupportedMediaType
	case Unavailable:
		message = "the records could not be stored; try again" // the cause is for loopwatch's own log
		fallthrough
	case Busy, TooSlow:
		status = http.StatusServiceUnavailable // the one status that every shipper retries
		w.Header().Set("Retry-After", "5")
	}
	if h.Refused == nil {
		http.Error(w, message, status)
	} else {
		h.Refused(w, mediaTypeOf(r), status, message)
	}
}

func setReadDeadline(w http.ResponseWriter, at time.Time) {
	// This fails only on a writer that has no connection, and so cannot be slow.
	_ = http.NewResponseController(w).SetReadDeadline(at)
}

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) error {
	if !h.Auth.Allows(r) {
		return Refusal(Unauthorized, "credentials are missing or do not match http.ingest_auth")
	}
	streams := h.MaxStreamBytes > 0 && r.Header.Get("Content-Encoding") == ""
	if !streams && r.ContentLength > h.Input.Limits.MaxBodyBytes {
		return h.Input.BodyTooLarge()
	}
	source, err := sourceOf(r)
	if err != nil {
		return err
	}
	request := Request{Job: h.Input.Begin(r.Context()), Header: r.Header, MediaType: mediaTypeOf(r), Source: source}
	defer request.End()
	body := request.From(r.Body, func() { setReadDeadline(w, time.Now()) })
	if streams {
		request.Stream = http.MaxBytesReader(w, io.NopCloser(body), h.MaxStreamBytes)
	} else if request.Body, err = request.ReadBody(body); err != nil {
		return h.readFailure(fmt.Errorf("body: %w", err))
	}
	err = h.readFailure(h.Decode(request))
	if err := cmp.Or(request.Records.Err(), err); err != nil {
		return err
	}
	if err := request.Store(h.Store); err != nil {
		return err
	}
	if h.Accepted == nil {
		w.WriteHeader(http.StatusNoContent)
	} else {
		h.Accepted(w, request)
	}
	return nil
}

// readFailure turns an error that reading a body can give into its refusal, and returns any other as it is.
func (h *Handler) readFailure(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Refusal(TooSlow, "the body did not arrive within limits.idle_timeout (%s)", h.Input.Limits.IdleTimeout)
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Refusal(TooLarge, "larger than %d bytes; send less at a time", limit.Limit)
	}
	return err
}

func sourceOf(r *http.Request) (model.Source, error) {
	query := r.URL.Query()
	source := model.Source{Cluster: cmp.Or(r.PathValue("cluster"), query.Get("cluster"))}
	if !query.Has("operator") {
		return source, nil
	}
	parts := strings.SplitN(query.Get("operator"), "/", 4)
	if len(parts) > 3 || slices.Contains(parts, "") {
		return source, errors.New("?operator= must be name, namespace/name or cluster/namespace/name")
	}
	slices.Reverse(parts)
	for i, field := range []*string{&source.Workload, &source.Namespace, &source.Cluster}[:len(parts)] {
		*field = parts[i]
	}
	return source, nil
}
