package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const maxWriteBytes = 16 << 10

// MountSilenceAPI adds the JSON routes under /api/v1/silences to mux, each wrapped in authenticate.
func MountSilenceAPI(mux *http.ServeMux, silencer Silencer, guard WriteGuard, authenticate func(http.Handler) http.Handler) {
	api := silenceAPI{silencer}
	mux.Handle("GET /api/v1/silences", authenticate(list(silencer.Silences, silencer.Gap)))
	mux.Handle("POST /api/v1/silences", authenticate(guard.Handler(endpoint(api.add))))
	mux.Handle("DELETE /api/v1/silences/{id}", authenticate(guard.Handler(endpoint(api.expire))))
}

type silenceAPI struct{ Silencer }

func (api silenceAPI) add(w http.ResponseWriter, r *http.Request) error {
	var request model.SilenceRequest
	if err := readJSON(w, r, &request); err != nil {
		return err
	}
	if user, _, _ := r.BasicAuth(); strings.TrimSpace(request.Author) == "" {
		request.Author = user
	}
	silence, err := api.AddSilence(r.Context(), request)
	if err != nil {
		return err
	}
	w.WriteHeader(http.StatusCreated)
	writeValue(w, silence)
	return nil
}

func (api silenceAPI) expire(w http.ResponseWriter, r *http.Request) error {
	if err := api.ExpireSilence(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// DismissalHandler serves POST /api/v1/dismissals.
func DismissalHandler(dismisser Dismisser, guard WriteGuard) http.Handler {
	return guard.Handler(endpoint(func(w http.ResponseWriter, r *http.Request) error {
		var request struct {
			// Cluster may be empty, for the one with no name.
			Cluster  *string `json:"cluster"`
			Operator string  `json:"operator"`
		}
		if err := readJSON(w, r, &request); err != nil {
			return err
		}
		if (request.Cluster == nil) == (request.Operator == "") {
			return model.Refuse(model.ErrInvalid, "give either cluster, or operator with its full name")
		}
		if request.Cluster != nil {
			request.Operator = model.AllOperators(*request.Cluster)
		}
		if err := dismisser.Dismiss(r.Context(), request.Operator); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	}))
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
		return model.Refuse(model.ErrInvalid, "the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
