package post

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/loopwatch/loopwatch/sinks"
)

// Validate reports every mistake in e that shows without reading a file.
func Validate(e sinks.Endpoint) error {
	errs := []error{
		OneOf("url", e.URL != "", e.URLFile),
		OneOf("token", e.Token != "", e.TokenFile),
		OneOf("password", e.Password != "", e.PasswordFile),
	}
	if e.URL != "" {
		_, err := parseURL(e.URL.Reveal())
		errs = append(errs, err)
	} else if e.URLFile == "" {
		errs = append(errs, errors.New("url: it is missing; set url or url_file"))
	}
	if e.Timeout < 0 {
		errs = append(errs, fmt.Errorf("timeout: %s is negative; use a duration such as 15s", e.Timeout))
	}
	if e.Username != "" && (e.Token != "" || e.TokenFile != "") {
		errs = append(errs, errors.New("username: a token is set as well; keep one"))
	}
	if e.Username == "" && (e.Password != "" || e.PasswordFile != "") {
		errs = append(errs, errors.New("username: it is missing, though a password is set; set both"))
	}
	if (e.TLS.CertFile == "") != (e.TLS.KeyFile == "") {
		errs = append(errs, errors.New("tls: a client certificate needs cert_file and key_file; set both"))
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
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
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

func loadTLS(files sinks.TLS) (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if files.CAFile != "" {
		pem, err := os.ReadFile(files.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls.ca_file: %w", err)
		}
		cfg.RootCAs = x509.NewCertPool()
		if !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca_file: %s holds no certificate; give a PEM file", files.CAFile)
		}
	}
	if files.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}
