package lokipull

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

// stock is a Loki with its default settings, which never answers if the result passes 4 MiB.
type stock struct {
	loki       *ingesttest.Loki
	unanswered *int
}

func (s stock) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if s.loki.ServeHTTP(reply, r); reply.Body.Len() > 4<<20 {
		*s.unanswered++
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return reply.Result(), nil
}

// logLong is scene.log for lines of a given size.
func (s *scene) logLong(count, size int, age, step time.Duration) {
	entries := make([]ingesttest.LokiEntry, count)
	for i := range entries {
		line := fmt.Sprint(len(s.want), strings.Repeat("x", size))
		entries[i] = ingesttest.LokiEntry{Labels: map[string]string{"namespace": "ns", "pod": "op-0"}, Time: time.Now().Add(-age - time.Duration(i)*step), Line: line}
		s.want = append(s.want, line)
	}
	s.loki.Add(entries...)
}

func (s *scene) readLast(d time.Duration) error {
	emit := func(b model.Batch) error { return s.Append(s.t.Context(), []model.Batch{b}) }
	return s.follower.client.read(s.t.Context(), time.Now().Add(-d), time.Now(), s.Log, emit, nil)
}

func TestPagesStayWithinWhatLokiAnswers(t *testing.T) {
	for name, c := range map[string]struct{ count, size, unanswered int }{
		"ordinary lines never wait":           {4000, 1500, 0},
		"long lines wait once, even at first": {700, 8000, 1},
	} {
		for mode, read := range map[string]func(*scene) error{
			"once":      func(s *scene) error { return s.readLast(2 * time.Minute) },
			"following": func(s *scene) error { return s.run(70 * time.Second) },
		} {
			t.Run(name+", "+mode, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, unanswered := newScene(t, maxPageSize), 0
					s.follower.client.cfg.Overlap = 0
					s.follower.client.http.Transport = stock{&s.loki, &unanswered}
					s.logLong(c.count, c.size, time.Minute, time.Millisecond)
					s.check(read(s))
					if unanswered != c.unanswered {
						t.Errorf("%d queries went unanswered, want %d", unanswered, c.unanswered)
					}
				})
			})
		}
	}
}

func TestALoweredLimitLosesNoLinesOfOneNanosecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, timeouts := newScene(t, 100), 0
		s.log(60, 30, time.Minute, time.Second)
		s.loki.Before = func(w http.ResponseWriter, _ *http.Request) bool {
			if timeouts++; timeouts <= 4 {
				w.WriteHeader(http.StatusGatewayTimeout)
			}
			return timeouts <= 4
		}
		s.check(s.readLast(2 * time.Minute))
	})
}

func TestAQueryThatWouldReadTooMuchIsNarrowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, widest := newScene(t, 100), int64(time.Minute)
		s.log(50, 1, time.Second, time.Minute)
		s.loki.Before = func(w http.ResponseWriter, r *http.Request) bool {
			start, _ := strconv.ParseInt(r.FormValue("start"), 10, 64)
			end, _ := strconv.ParseInt(r.FormValue("end"), 10, 64)
			if end-start > widest {
				http.Error(w, "the query would read too many bytes (query: 2 GiB, limit: 1 GiB)", http.StatusBadRequest)
			}
			return end-start > widest
		}
		s.check(s.readLast(time.Hour))

		widest = 0
		if err := s.readLast(time.Hour); err == nil || !strings.Contains(err.Error(), "too many bytes") {
			t.Errorf("where no window is narrow enough, got %v", err)
		}
	})
}

func TestSeveralTenantsNameLokisSetting(t *testing.T) {
	s := newScene(t, 100)
	s.follower.client.cfg.Tenant = "a|b"
	s.loki.Before = func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "multiple org IDs present", http.StatusBadRequest)
		return true
	}
	if err := s.readLast(time.Hour); err == nil || !strings.Contains(err.Error(), "multi_tenant_queries_enabled") {
		t.Errorf("got %v", err)
	}
}
