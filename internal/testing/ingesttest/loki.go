package ingesttest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// LokiEntry is a line in a Loki.
type LokiEntry struct {
	Labels, Metadata map[string]string
	Time             time.Time
	Line             string
}

// Loki answers query_range by the rules that Loki documents: start is inclusive
// and end exclusive, the limit is at most 5,000 and covers all streams together,
// order holds only within a stream, and there is no cursor. It ignores the query.
type Loki struct {
	// Before, if set, sees each request first, and reports whether it has answered it.
	Before func(http.ResponseWriter, *http.Request) bool

	mu      sync.Mutex
	entries []LokiEntry
	queries int
}

// Add stores entries.
func (l *Loki) Add(entries ...LokiEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entries...)
	slices.SortStableFunc(l.entries, func(a, b LokiEntry) int { return a.Time.Compare(b.Time) })
}

// Queries returns the number of queries answered.
func (l *Loki) Queries() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queries
}

func (l *Loki) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if l.Before != nil && l.Before(w, r) {
		return
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(r.FormValue(name), 10, 64) // a missing one is 0
		return n
	}
	start, end, limit := number("start"), number("end"), int(cmp.Or(number("limit"), 100))
	switch {
	case r.URL.Path != "/loki/api/v1/query_range":
		http.NotFound(w, r)
		return
	case limit > 5000, end <= start, r.FormValue("query") == "", len(r.FormValue("start")) <= 10:
		http.Error(w, "bad parameters", http.StatusBadRequest)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queries++
	search := func(nanos int64) int {
		at, _ := slices.BinarySearchFunc(l.entries, nanos, func(e LokiEntry, nanos int64) int { return cmp.Compare(e.Time.UnixNano(), nanos) })
		return at
	}
	page := slices.Clone(l.entries[search(start):search(end)])
	if r.FormValue("direction") != "forward" {
		slices.Reverse(page)
	}
	streams := streamsOf(page[:min(len(page), limit)], r.Header.Get("X-Loki-Response-Encoding-Flags") == "categorize-labels")
	_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"resultType": "streams", "result": streams}}) // the client will notice
}

type lokiStream struct {
	Stream map[string]string `json:"stream"`
	Values [][]any           `json:"values"`
}

// streamsOf returns the streams in no fixed order.
func streamsOf(page []LokiEntry, categorize bool) []*lokiStream {
	streams := map[string]*lokiStream{}
	for _, e := range page {
		labels, value := maps.Clone(e.Labels), []any{strconv.FormatInt(e.Time.UnixNano(), 10), e.Line}
		if categorize {
			value = append(value, map[string]any{"structuredMetadata": e.Metadata})
		} else {
			maps.Copy(labels, e.Metadata)
		}
		key := fmt.Sprint(labels)
		if streams[key] == nil {
			streams[key] = &lokiStream{Stream: labels}
		}
		streams[key].Values = append(streams[key].Values, value)
	}
	return slices.AppendSeq([]*lokiStream{}, maps.Values(streams))
}

// Position keeps a follower's place in memory.
type Position struct {
	// Before, if set, runs at the start of each Save, and can fail it.
	Before func() error
	// Value is what was last saved. Read it while no follower runs.
	Value []byte
}

// Load returns Value.
func (p *Position) Load(context.Context) ([]byte, error) { return p.Value, nil }

// Save sets Value, and refuses one that a key-value store might.
func (p *Position) Save(_ context.Context, value []byte) error {
	if len(value) >= 512<<10 {
		return fmt.Errorf("a position of %d bytes", len(value))
	}
	if p.Before != nil {
		if err := p.Before(); err != nil {
			return err
		}
	}
	p.Value = value
	return nil
}
