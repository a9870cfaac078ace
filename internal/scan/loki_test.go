package scan_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/scantest"
)

func TestLokiGivesWhatAFileDoes(t *testing.T) {
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := func(key string) int64 {
			n, _ := strconv.ParseInt(r.FormValue(key), 10, 64)
			return n
		}
		var values [][2]string
		for _, line := range scantest.HotLoop() {
			if at := logtest.Start().Add(line.At).UnixNano(); at >= number("start") && at < number("end") && int64(len(values)) < number("limit") {
				values = append(values, [2]string{strconv.FormatInt(at, 10), line.Write("json")})
			}
		}
		streams := []any{}
		if len(values) > 0 {
			streams = append(streams, map[string]any{"stream": map[string]string{"namespace": "ops", "pod": "queues-0"}, "values": values})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"resultType": "streams", "result": streams}})
	}))
	defer loki.Close()

	cfg := lokipull.DefaultConfig()
	cfg.URL, cfg.Query, cfg.PageSize = secret.Value(loki.URL), `{namespace="ops"}`, 200
	from, to := logtest.Start().Add(-time.Hour), logtest.Start().Add(time.Hour)
	var reached time.Time
	r, err := scantest.NewScanner(t).Loki(t.Context(), cfg, from, to, slog.New(slog.DiscardHandler), func(at time.Time) { reached = at })
	if got := verdicts(r.Alerts); err != nil || got != theLoop || !reached.Equal(to) {
		t.Errorf("got %q, %v, having reached %s", got, err, reached)
	}
}
