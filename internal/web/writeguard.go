package web

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/loopwatch/loopwatch/internal/access"
)

// WriteGuard says which requests may change something. It checks no credential:
// that is for the handler around it. The zero value allows none.
type WriteGuard int

// The guards, from the strictest.
const (
	// WriteNever allows no request.
	WriteNever WriteGuard = iota
	// WriteLocal allows those that are addressed to localhost. Any other Host may be a
	// stranger's domain that resolves to this machine, which a browser takes for one site.
	WriteLocal
	// WriteAlways allows any Host.
	WriteAlways
)

// Check says why a client that sent r may change nothing, or returns nil. A
// page calls it to learn whether to offer its forms.
func (g WriteGuard) Check(r *http.Request) error {
	switch {
	case g == WriteNever:
		return errors.New("this loopwatch takes no changes; set http.ui_auth, or see http.allow_writes")
	case g == WriteLocal && !access.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
		return errors.New("with no credential set, changes must be addressed to localhost or 127.0.0.1; set http.ui_auth, or see http.allow_writes")
	}
	return nil
}

// Handler answers 403 to a request that Check refuses, or that another site's page has made.
func (g WriteGuard) Handler(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := errors.Join(origins.Check(r), g.Check(r)); err != nil {
			writeError(w, http.StatusForbidden, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
