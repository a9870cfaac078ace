package app

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// patience is how long a test waits for what normally takes a few seconds.
const patience = 90 * time.Second

// transcript is a buffer that an App writes while a test reads it.
type transcript struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buffer.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buffer.String()
}

// running is an App under test.
type running struct {
	*App
	t           testing.TB
	client      *http.Client
	stdout, log transcript
	// stop drains the App, and returns what Run did.
	stop func() error
}

func testConfig(t testing.TB) config.Config {
	cfg := config.Default()
	cfg.DataDir = t.TempDir()
	cfg.HTTP.Addr, cfg.Forward.Addr = "127.0.0.1:0", "127.0.0.1:0"
	cfg.Notify.GroupWait = 0
	return cfg
}

// pullingConfig is testConfig, pulling from a Loki that holds no lines.
func pullingConfig(t testing.TB) config.Config {
	emptyLoki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"streams","result":[]}}`)
	}))
	t.Cleanup(emptyLoki.Close)
	cfg := testConfig(t)
	cfg.LokiPull.URL, cfg.LokiPull.Query = secret.Value(emptyLoki.URL), `{namespace="operators"}`
	return cfg
}

func (r *running) options() Options {
	return Options{Stdout: &r.stdout, Logger: slog.New(slog.NewTextHandler(&r.log, nil)), Version: "v-test"}
}

// launch runs an App until the test ends.
func launch(t testing.TB, cfg config.Config) *running {
	t.Helper()
	r := &running{t: t, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	var err error
	if r.App, err = New(cfg, r.options()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.Cleanup(func() {
		if err := r.stop(); err != nil || t.Failed() {
			t.Errorf("Run returned %v, and logged:\n%s", err, &r.log)
		}
	})
	return r
}

// start also waits until the App is ready.
func start(t testing.TB, cfg config.Config) *running {
	t.Helper()
	r := launch(t, cfg)
	r.awaitReady()
	return r
}

func (r *running) awaitReady() {
	r.t.Helper()
	r.await("readiness", func() bool {
		status, _ := r.request(http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
}

func (r *running) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// request takes headers as pairs of name and value.
func (r *running) request(method, path, body string, headers ...string) (status int, answer string) {
	r.t.Helper()
	request, err := http.NewRequest(method, r.URL()+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

func (r *running) get(path string) string {
	r.t.Helper()
	status, answer := r.request(http.MethodGet, path, "")
	if status != http.StatusOK {
		r.t.Fatalf("GET %s: %d %s", path, status, answer)
	}
	return answer
}

func list[T any](r *running, path string) (items []T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.get(path)), &items); err != nil {
		r.t.Fatal(err)
	}
	return items
}

// metric sums the series whose name and labels start with prefix.
func (r *running) metric(prefix string) (sum float64) {
	r.t.Helper()
	for line := range strings.SplitSeq(r.get("/metrics"), "\n") {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			if err != nil {
				r.t.Fatal(err)
			}
			sum += value
		}
	}
	return sum
}

func (r *running) dial(source model.Source) *demo.Shipper {
	r.t.Helper()
	shipper, err := demo.Dial(r.t.Context(), r.ForwardAddr(), source)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = shipper.Close() })
	return shipper
}

func (r *running) send(source model.Source, records []model.Record) {
	r.t.Helper()
	if err := r.dial(source).Send(records); err != nil {
		r.t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), name), content)
}
