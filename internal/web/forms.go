package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/loopwatch/loopwatch/internal/model"
)

// formHandler serves a form that changes something, and then leads back to the incident
// that the form names, or else to the view at fallback. apply returns an error that statusOf knows.
func (s *server) formHandler(fallback string, apply func(*http.Request) error) http.Handler {
	return s.opts.Writes.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxWriteBytes)
		err := r.ParseForm()
		if err != nil {
			err = model.Refuse(model.ErrInvalid, "the form cannot be read: %v", err)
		} else {
			err = apply(r)
		}
		s.snapshots.expire()
		if err != nil {
			s.pageHandler(func(st *pageState, r *http.Request) page { return refusalPage(st, r, err) })(w, r)
			return
		}
		next := fallback
		if id := r.PostForm.Get("alert"); id != "" {
			next = "alerts/" + url.PathEscape(id)
		}
		// http.Redirect would make the address absolute, and so lose a proxy's prefix.
		w.Header().Set("Location", rootOf(r)+next)
		w.WriteHeader(http.StatusSeeOther)
	}))
}

// refusalPage says why a change was not made. For a new silence, it gives back the form with all that was typed.
func refusalPage(st *pageState, r *http.Request, err error) page {
	p := page{Name: "refused", Title: "Nothing was changed", Body: err.Error()}
	if r.PostForm.Has("duration") {
		p = silencesPageWith(st, r, silenceRequestOf(r), err.Error())
	}
	p.status, p.NoRefresh = statusOf(err), true
	return p
}

func silenceRequestOf(r *http.Request) model.SilenceRequest {
	field := r.PostForm.Get
	user, _, _ := r.BasicAuth()
	return model.SilenceRequest{
		Duration: field("duration"), Author: cmp.Or(field("author"), user), Comment: field("comment"),
		Match: model.SilenceMatch{
			Incident: field("alert"), Cluster: field("cluster"), Operator: field("operator"), Rule: field("rule"),
			Kind: field("kind"), Namespace: field("namespace"), Name: field("name"),
		},
	}
}

func (s *server) addSilence(r *http.Request) error {
	_, err := s.source.AddSilence(r.Context(), silenceRequestOf(r))
	return err
}

func (s *server) expireSilence(r *http.Request) error {
	return s.source.ExpireSilence(r.Context(), r.PathValue("id"))
}

func (s *server) dismiss(r *http.Request) error {
	return s.source.Dismiss(r.Context(), r.PostForm.Get("operator"))
}
