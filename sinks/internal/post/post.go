// Package post makes the sinks' HTTP requests: it adds credentials, sorts
// failures into permanent and temporary ones, and keeps secrets out of errors.
package post

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
)

const (
	defaultTimeout = 15 * time.Second
	// maxAnswerBytes is how much of an answer is read, and maxQuoteBytes how much an error repeats.
	maxAnswerBytes = 256 << 10
	maxQuoteBytes  = 300
)

// Client posts to one address.
type Client struct {
	url    string
	header http.Header
	client *http.Client
	hide   *strings.Replacer
}

// New reads the endpoint's files. If api is set, the address may be a base that lacks that path.
func New(e sinks.Endpoint, api string) (*Client, error) {
	address, urlErr := secret.Resolve("url", e.URL, e.URLFile)
	auth, authErr := e.Auth.Load("auth")
	tlsConfig, tlsErr := e.TLS.Load("tls")
	if err := errors.Join(urlErr, authErr, tlsErr); err != nil {
		return nil, err
	}
	u, err := parseURL(address.Reveal())
	if err != nil {
		return nil, err
	}
	secrets := secretsIn(u, api == "")
	if api != "" {
		u = completePath(u, api)
	}

	header, credentials := authorize(u, e.Headers, auth)
	if !httpguts.ValidHeaderFieldValue(header.Get("Authorization")) {
		return nil, errors.New("auth.token: it holds a line break or control character; give the token alone")
	}
	secrets, u.User = append(secrets, credentials...), nil

	return &Client{
		url: u.String(), header: header, hide: access.Redactor(header, secrets...),
		client: access.NewClient(tlsConfig, cmp.Or(e.Timeout, defaultTimeout)),
	}, nil
}

// authorize returns the headers of every request, and the custom ones' values, which may be credentials.
func authorize(u *url.URL, custom map[string]secret.Value, auth access.Auth) (header http.Header, secrets []string) {
	request := &http.Request{Header: http.Header{"User-Agent": {"loopwatch"}}}
	for name, value := range custom {
		request.Header.Set(name, value.Reveal())
		secrets = append(secrets, value.Reveal())
	}
	if u.User != nil {
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
	auth.Apply(request)
	return request.Header, secrets
}

// secretsIn lists the parts of an address that may be credentials. A hook's path is one.
func secretsIn(u *url.URL, hook bool) []string {
	const minTokenBytes = 8
	parts := slices.Concat(slices.Collect(maps.Values(u.Query()))...)
	if hook {
		parts = append(parts, strings.Split(u.EscapedPath(), "/")...)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < minTokenBytes })
}

// Answer is a reply with a 2xx status.
type Answer struct {
	Status int
	Body   []byte
}

// Post sends body once. Any status but 2xx gives a *sinks.Error, which is
// permanent unless the status is 408, 425, 429 or 5xx.
func (c *Client) Post(ctx context.Context, contentType string, body []byte, extra http.Header) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return Answer{}, c.unanswered(err)
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", contentType)
	maps.Copy(request.Header, extra)
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := c.client.Do(request)
	if err != nil {
		return Answer{}, c.unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status is the verdict, even if the body is cut short

	status := response.StatusCode
	if status/100 == 2 {
		return Answer{Status: status, Body: reply}, nil
	}
	reason := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if status/100 == 3 {
		reason += ": redirects are not followed; set url to the final address"
	} else if quote := c.Quote(string(reply)); quote != "" {
		reason += ": " + quote
	}
	temporary, after := access.Retryable(response)
	return Answer{}, &sinks.Error{Reason: reason, Permanent: !temporary, EndpointAtFault: !temporary && !blamesContent(status), RetryAfter: after}
}

// blamesContent reports whether a status says that the body is at fault. Any other refusal
// may well come from an ingress that has lost its route, or be for a credential that has expired.
func blamesContent(status int) bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, status)
}

// Quote makes a destination's own words safe to log and show.
func (c *Client) Quote(words string) string {
	return text.Cut(strings.Join(strings.Fields(text.Printable(c.hide.Replace(words))), " "), maxQuoteBytes)
}

// unanswered drops the address, which net/http puts in every error.
func (c *Client) unanswered(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		if wrapped.Timeout() {
			return &sinks.Error{Reason: "no answer within " + text.Duration(c.client.Timeout)}
		}
		err = wrapped.Err
	}
	return &sinks.Error{Reason: "no answer: " + c.Quote(err.Error())}
}
