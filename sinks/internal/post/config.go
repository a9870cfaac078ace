package post

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/sinks"
)

// Validate reports every mistake in e that shows without reading a file.
func Validate(e sinks.Endpoint) error {
	errs := []error{OneOf("url", e.URL != "", e.URLFile), e.Auth.Validate("auth"), e.TLS.Validate("tls")}
	if e.URL != "" {
		_, err := parseURL(e.URL.Reveal())
		errs = append(errs, err)
	} else if e.URLFile == "" {
		errs = append(errs, errors.New("url: it is missing; set url or url_file"))
	}
	if e.Timeout < 0 {
		errs = append(errs, fmt.Errorf("timeout: %s is negative; use a duration such as 15s", e.Timeout))
	}
	if e.Auth.Username != "" && (e.Auth.Token != "" || e.Auth.TokenFile != "") {
		errs = append(errs, errors.New("auth: it has both a token and a username; keep one"))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			errs = append(errs, fmt.Errorf("headers: %q is not a header's name; use letters, digits and dashes", name))
		} else if !httpguts.ValidHeaderFieldValue(e.Headers[name].Reveal()) {
			errs = append(errs, fmt.Errorf("headers.%s: the value holds a line break or control character; remove it", name))
		}
	}
	return errors.Join(errs...)
}

// OneOf refuses a credential that is given both inline and as a file.
func OneOf(key string, inline bool, file string) error {
	if inline && file != "" {
		return fmt.Errorf("%[1]s: %[1]s_file is set as well; keep one", key)
	}
	return nil
}

// parseURL never repeats the address, which may be the credential.
func parseURL(address string) (*url.URL, error) {
	u, ok := access.ParseURL(address)
	if !ok {
		return nil, errors.New("url: it is not a full address; begin with http:// or https:// and a host")
	}
	return u, nil
}

// completePath appends to a base address whatever it lacks of the API's path.
func completePath(u *url.URL, api string) *url.URL {
	base := strings.TrimRight(u.EscapedPath(), "/")
	for end := len(api); end > 0; end = strings.LastIndexByte(api[:end], '/') {
		if strings.HasSuffix(base, api[:end]) {
			return u.JoinPath(api[end:])
		}
	}
	return u.JoinPath(api)
}
