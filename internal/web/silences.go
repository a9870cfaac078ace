package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const maxWriteBytes = 16 << 10

// Silencer reads and changes the silences that all replicas share. A change that
// has returned is stored, and shows in the next reading unless the correlator is
// away. Its errors are fit to show, and WriteStatus gives their HTTP status.
type Silencer interface {
	// Silences has the active ones first, and then those that expired in the last week.
	Silences(ctx context.Context) ([]model.Silence, error)
	AddSilence(ctx context.Context, request model.SilenceRequest) (model.Silence, error)
	ExpireSilence(ctx context.Context, id string) error
	// Gap is as in Source.
	Gap() string
}

// Dismisser takes a cluster or an operator to be retired until it is heard again: its logs-stopped
// alert ends, and it is no longer listed. Give an operator's name, or model.AllOperators
// of a cluster, which is also the operator of that cluster's logs-stopped alert.
type Dismisser interface {
	Dismiss(ctx context.Context, operator string) error
}

// History reads the incidents that are over.
type History interface {
	History(ctx context.Context) (model.History, error)
	// PastAlerts returns the stored alerts of an incident, given its id or an
	// alert's, or none if it is not in the history. Each has its Incident set.
	PastAlerts(ctx context.Context, id string) ([]model.Alert, error)
}

// MountSilenceAPI adds the JSON routes under /api/v1/silences to mux, each wrapped in authenticate.
func MountSilenceAPI(mux *http.ServeMux, silencer Silencer, guard WriteGuard, authenticate func(http.Handler) http.Handler) {
	api := silenceAPI{silencer}
	mux.Handle("GET /api/v1/silences", authenticate(list(silencer.Silences, silencer.Gap)))
	mux.Handle("POST /api/v1/silences", authenticate(guard.Handler(http.HandlerFunc(api.add))))
	mux.Handle("DELETE /api/v1/silences/{id}", authenticate(guard.Handler(http.HandlerFunc(api.expire))))
}

// DismissalHandler serves POST /api/v1/dismissals.
func DismissalHandler(dismisser Dismisser, guard WriteGuard) http.Handler {
	return guard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			// Cluster may be empty, for the one with no name.
			Cluster  *string `json:"cluster"`
			Operator string  `json:"operator"`
		}
		err := readJSON(w, r, &request)
		switch {
		case err != nil:
		case (request.Cluster == nil) == (request.Operator == ""):
			err = fmt.Errorf("%w: give either cluster, or operator with its full name", model.ErrInvalid)
		case request.Cluster != nil:
			err = dismisser.Dismiss(r.Context(), model.AllOperators(*request.Cluster))
		default:
			err = dismisser.Dismiss(r.Context(), request.Operator)
		}
		if err != nil {
			refuse(w, WriteStatus(err), err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}))
}

type silenceAPI struct{ Silencer }

func (api silenceAPI) add(w http.ResponseWriter, r *http.Request) {
	var request model.SilenceRequest
	if err := readJSON(w, r, &request); err != nil {
		refuse(w, WriteStatus(err), err)
		return
	}
	if user, _, _ := r.BasicAuth(); strings.TrimSpace(request.Author) == "" {
		request.Author = user
	}
	silence, err := api.AddSilence(r.Context(), request)
	if err != nil {
		refuse(w, WriteStatus(err), err)
		return
	}
	answerJSON(w, http.StatusCreated, silence)
}

func (api silenceAPI) expire(w http.ResponseWriter, r *http.Request) {
	if err := api.ExpireSilence(r.Context(), r.PathValue("id")); err != nil {
		refuse(w, WriteStatus(err), err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// readJSON refuses unknown keys, because a misspelt matcher would make a silence wider than was meant.
func readJSON(w http.ResponseWriter, r *http.Request, value any) error {
	decoder := json.NewDecoder(text.Decode(http.MaxBytesReader(w, r.Body, maxWriteBytes)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("the value "+mismatch.Field), mismatch.Value)
	}
	if err != nil {
		return fmt.Errorf("%w: the body cannot be read: %s", model.ErrInvalid, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// WriteStatus returns the HTTP status for an error of a request to change something.
func WriteStatus(err error) int {
	switch {
	case errors.Is(err, model.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, model.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, model.ErrLimitReached):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

func refuse(w http.ResponseWriter, status int, err error) {
	answerJSON(w, status, map[string]string{"error": err.Error()})
}

func answerJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only when the client has gone
}
