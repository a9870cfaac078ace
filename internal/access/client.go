package access

import (
	"crypto/tls"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/secret"
)

// NewClient returns a client for requests that carry credentials. It honours
// the proxy variables, and gives each request timeout to finish.
func NewClient(tlsConfig *tls.Config, timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second,
		},
		// A redirect would turn a POST into a GET, or take the credentials elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Retryable reports whether a request that failed is worth repeating, and the wait
// that its answer asks for, or zero.
func Retryable(response *http.Response) (retryable bool, after time.Duration) {
	status, value := response.StatusCode, response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		after = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		after = max(time.Until(date), 0)
	}
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests, after
}

// Redactor returns a replacer that takes the credentials in a request's Authorization header,
// and any other secrets, out of an answer. A proxy's error page may repeat them.
func Redactor(header http.Header, others ...string) *strings.Replacer {
	const minSecretBytes = 4 // anything shorter would garble ordinary words
	_, password, _ := (&http.Request{Header: header}).BasicAuth()
	_, token, _ := strings.Cut(header.Get("Authorization"), " ")
	secrets := append([]string{password, token}, others...)
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, s := range secrets {
		if len(s) >= minSecretBytes {
			pairs = append(pairs, s, secret.Value(s).String())
		}
	}
	return strings.NewReplacer(pairs...)
}
