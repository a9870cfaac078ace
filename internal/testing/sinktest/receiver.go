// Package sinktest holds the contract that every sink keeps, and what the
// sinks' own tests share: a receiver on loopback and sample notifications.
package sinktest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/sinks"
)

// Request is what a Receiver was sent.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Receiver is an HTTP server that records requests, and answers as Slack's API
// does for success until it is told otherwise.
type Receiver struct {
	URL string

	mu       sync.Mutex
	requests []Request
	script   []http.HandlerFunc
}

// NewReceiver starts a Receiver for the length of a test.
func NewReceiver(t *testing.T) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		answer := Answer(http.StatusOK, `{"ok":true,"ts":"1700000000.000100"}`)
		r.mu.Lock()
		r.requests = append(r.requests, Request{request.URL.Path, request.Header, body})
		if len(r.script) > 0 {
			answer, r.script = r.script[0], r.script[1:]
		}
		r.mu.Unlock()
		answer(w, request)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Endpoint returns settings that point at a path of the Receiver.
func (r *Receiver) Endpoint(path string) sinks.Endpoint {
	return sinks.Endpoint{URL: secret.Value(r.URL + path)}
}

// Next sets the answers to the coming requests, one each.
func (r *Receiver) Next(answers ...http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = append(r.script, answers...)
}

// Requests returns all that has arrived.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Answer makes a fixed answer. Headers are names and values in turn.
func Answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Store is a sinks.Store in memory, whose writes can be made to fail.
type Store struct {
	Values   map[string][]byte
	PutError error
}

// Get implements sinks.Store.
func (s *Store) Get(_ context.Context, key string) ([]byte, error) { return s.Values[key], nil }

// Put implements sinks.Store.
func (s *Store) Put(_ context.Context, key string, value []byte) error {
	if s.Values == nil {
		s.Values = map[string][]byte{}
	}
	if s.PutError == nil {
		s.Values[key] = value
	}
	return s.PutError
}

// Delete implements sinks.Store.
func (s *Store) Delete(_ context.Context, key string) error {
	delete(s.Values, key)
	return nil
}
