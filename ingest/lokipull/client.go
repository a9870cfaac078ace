// Package lokipull reads logs out of Loki through query_range: without end, from
// a durable position, or once over a range of time.
package lokipull

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/loki"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	inputName = "loki_pull"
	queryPath = "/loki/api/v1/query_range"
	// maxRetryAfter caps the wait that Loki may ask for.
	maxRetryAfter = 5 * time.Minute
)

// client makes single queries.
type client struct {
	cfg     Config
	address url.URL
	auth    access.Auth
	http    *http.Client
}

func newClient(cfg Config) (*client, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	address, err := cfg.address()
	if err != nil {
		return nil, err
	}
	if base := strings.TrimRight(address.Path, "/"); !strings.HasSuffix(base, "/query_range") {
		address.Path = strings.TrimSuffix(strings.TrimSuffix(base, "/push"), "/loki/api/v1") + queryPath
	}
	auth, authErr := cfg.Auth.Load("loki_pull.auth")
	tlsConfig, tlsErr := cfg.TLS.Load("loki_pull.tls")
	if err := errors.Join(authErr, tlsErr); err != nil {
		return nil, err
	}
	return &client{cfg: cfg, address: *address, auth: auth, http: access.NewClient(tlsConfig, cfg.Timeout)}, nil
}

// queryError is the failure of a query that reached a server.
type queryError struct {
	error
	permanent    bool // the same query would fail again
	rangeTooWide bool // Loki refuses to read so long a time
	timedOut     bool // or Loki found its answer too large; either may pass with fewer lines
	retryAfter   time.Duration
}

// page is one answer: its entries in order of time, and its size.
type page struct {
	entries []loki.Entry
	bytes   int
}

// query asks for at most limit of the entries in [start, end). They live in job's memory.
func (c *client) query(ctx context.Context, job *intake.Job, start, end int64, limit int) (page, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var connecting atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})
	request := c.request(ctx, start, end, limit)
	response, err := c.http.Do(request)
	if err != nil {
		err = fmt.Errorf("query Loki at %s: %w", c.address.Host, errors.Unwrap(err)) // the wrapper quotes the whole address
		if connecting.Load() {
			return page{}, err
		}
		return page{}, markTimeout(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page{}, c.failure(request, response)
	}
	body, err := job.ReadDecoded(job.From(response.Body, cancel))
	if err != nil {
		return page{}, markTimeout(fmt.Errorf("read Loki's answer: %w", err))
	}
	entries, err := c.decode(job, msgp.UnsafeString(body))
	if err != nil {
		return page{}, queryError{error: fmt.Errorf("the answer from %s is not Loki's answer to a log query: %w", c.address.Host, err), permanent: true}
	}
	return page{entries, len(body)}, nil
}

func markTimeout(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return queryError{error: err, timedOut: true}
	}
	return err
}

func (c *client) request(ctx context.Context, start, end int64, limit int) *http.Request {
	address := c.address
	params := address.Query()
	params.Set("query", c.cfg.Query)
	params.Set("start", strconv.FormatInt(start, 10))
	params.Set("end", strconv.FormatInt(end, 10))
	params.Set("limit", strconv.Itoa(limit))
	params.Set("direction", "forward")
	address.RawQuery = params.Encode()
	request := (&http.Request{Method: http.MethodGet, URL: &address, Header: http.Header{
		"User-Agent": {"loopwatch"},
		// Without this, fields parsed from a line, such as its object's namespace, pass for the stream's labels.
		"X-Loki-Response-Encoding-Flags": {"categorize-labels"},
	}}).WithContext(ctx)
	if c.cfg.Tenant != "" {
		request.Header.Set("X-Scope-OrgID", c.cfg.Tenant)
	}
	if password, ok := address.User.Password(); ok {
		request.SetBasicAuth(address.User.Username(), password) // net/http would do so on a copy, where failure cannot see it
	}
	c.auth.Apply(request)
	return request
}

func (c *client) failure(request *http.Request, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status says enough without it
	detail := text.Cut(strings.TrimSpace(text.Printable(access.Redactor(request.Header).Replace(string(body)))), 300)
	status := response.StatusCode
	says := func(phrase string) bool { return bytes.Contains(body, []byte(phrase)) }
	switch {
	case says("multiple org IDs"):
		detail = "to read several tenants at once, set multi_tenant_queries_enabled in Loki's querier"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		detail = "check the credentials and the tenant"
	case status == http.StatusNotFound, status >= 300 && status < 400:
		detail = "check the address; it was asked for " + c.address.Path
	}
	retryable, after := access.Retryable(response)
	return queryError{
		error:        fmt.Errorf("%s answered %d %s: %s", c.address.Host, status, http.StatusText(status), detail),
		permanent:    !retryable,
		rangeTooWide: says("would read too many bytes") || says("query too large to execute") || says("query time range exceeds the limit"),
		timedOut:     status == http.StatusGatewayTimeout || says("larger than max"),
		retryAfter:   min(after, maxRetryAfter),
	}
}

func (c *client) decode(job *intake.Job, body string) (entries []loki.Entry, err error) {
	if err := job.Records.CheckJSON(body); err != nil {
		return nil, err
	}
	if kind := gjson.Get(body, "data.resultType").Str; kind != "streams" {
		return nil, fmt.Errorf(`its resultType is %.20q, not "streams"`, kind)
	}
	var streams []gjson.Result
	gjson.Get(body, "data.result").ForEach(func(_, stream gjson.Result) bool {
		streams = append(streams, stream)
		return len(streams) <= c.cfg.PageSize
	})
	// Entries of one time keep their stream's order, and streams are put in a
	// fixed one, so that the same entries always make the same batches.
	slices.SortStableFunc(streams, func(a, b gjson.Result) int { return cmp.Compare(a.Get("stream").Raw, b.Get("stream").Raw) })
	for _, stream := range streams {
		malformed, err := loki.EachEntry(stream, func(e loki.Entry) {
			if len(entries) <= c.cfg.PageSize {
				entries = append(entries, e)
			}
		})
		if err != nil || malformed > 0 {
			return nil, errors.New("it holds a malformed stream")
		}
	}
	slices.SortStableFunc(entries, func(a, b loki.Entry) int { return a.Time.Compare(b.Time) })
	return entries, nil
}
