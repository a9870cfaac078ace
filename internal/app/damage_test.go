package app

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/demo"
)

// pullingFrom returns settings whose data folder holds position as the Loki pull's.
func pullingFrom(t *testing.T, position string) config.Config {
	cfg := pullingConfig(t)
	a, err := prepare(cfg, Options{Stdout: io.Discard, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	b, err := bus.Open(t.Context(), cfg.NATS, cfg.DataDir, prometheus.NewRegistry(), a.log)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	b.Run(ctx, a.machines.on(b), bus.Job{Name: "loki-pull", Run: func(ctx context.Context, p *bus.Position) error {
		defer stop()
		if err := p.Save(ctx, []byte(position)); err != nil {
			t.Error(err)
		}
		return nil
	}})
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func (r *running) awaitUnready(says string) {
	r.t.Helper()
	r.await("/readyz to say "+says, func() bool {
		status, answer := r.request(http.MethodGet, "/readyz", "")
		return status == http.StatusServiceUnavailable && strings.Contains(answer, says)
	})
}

func TestADamagedLokiPositionFailsReadinessUntilItIsDiscarded(t *testing.T) {
	t.Parallel()
	cfg := pullingFrom(t, "\x01garbled")
	r := launch(t, cfg)
	r.awaitUnready("Loki position is damaged; restore a backup into an empty data folder or NATS account (not over the old data), or start once with LOOPWATCH_NATS_DISCARD_DAMAGED_STATE=true")
	if _, page := r.request(http.MethodGet, "/", ""); !strings.Contains(page, "loki-pull has stopped") {
		t.Error("the page does not say that the pull has stopped")
	}
	for _, cfg.NATS.DiscardDamagedState = range []bool{true, false} {
		if err := r.stop(); err != nil {
			t.Fatal(err)
		}
		r = start(t, cfg)
		r.await("a poll", func() bool { return r.metric("loopwatch_loki_pull_position_timestamp_seconds") > 0 })
	}
}

func TestANewerLokiPositionFailsReadinessAndIsKept(t *testing.T) {
	t.Parallel()
	cfg := pullingFrom(t, "\x7f")
	cfg.NATS.DiscardDamagedState = true
	launch(t, cfg).awaitUnready("Loki position has version 127")
}

func TestANewerSinkRecordFailsReadiness(t *testing.T) {
	t.Parallel()
	r := start(t, testConfig(t))
	if err := r.backend.Load().bus.Store(consoleSink).Put(t.Context(), "record", []byte(`{"version":99}`)); err != nil {
		t.Fatal(err)
	}
	r.send(demo.Source(), demo.New(1, time.Now()).Until(time.Now()))
	r.awaitUnready("record of sink console has version 99")
}

func TestALossShowsOnThePageTheProbeAndTheMetrics(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	if err := start(t, cfg).stop(); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(cfg.DataDir, "jetstream", "$G", "streams", "LOOPWATCH_NOTIFICATIONS")); err != nil {
		t.Fatal(err)
	}
	r := start(t, cfg)
	for path, says := range map[string]string{
		"/": "Data was lost or damaged", "/readyz": "ok\nData was lost or damaged", "/metrics": `loopwatch_data_losses_total{stream="LOOPWATCH_NOTIFICATIONS"} 1`,
	} {
		if status, answer := r.request(http.MethodGet, path, ""); status != http.StatusOK || !strings.Contains(answer, says) {
			t.Errorf("%s answers %d, and does not say %q", path, status, says)
		}
	}
}
