//go:build unix

package faulttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// replica is a `loopwatch serve`. Each run has new ports, which its log names.
type replica struct {
	*process
	url, forwardAddr string
}

func newReplica(t *testing.T, name, dataDir string, hook *webhook, env ...string) *replica {
	return &replica{process: newProcess(t, name, []string{
		programtest.Loopwatch(t), "serve", "--data-dir", dataDir, "--webhook-url", hook.URL,
		"--http-addr", "127.0.0.1:0", "--forward-addr", "127.0.0.1:0",
	}, env...)}
}

func (r *replica) start() *replica {
	r.t.Helper()
	r.launch()
	r.awaitReady()
	return r
}

func (r *replica) awaitReady() {
	r.t.Helper()
	ports := regexp.MustCompile(`(?s)url=(http://127\.0\.0\.1:\d+).*addr=(127\.0\.0\.1:\d+)`)
	eventually(r.t, func() error {
		found := ports.FindStringSubmatch(r.log()[r.logStart:])
		if found == nil {
			return fmt.Errorf("%s has not named its ports", r.name)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.url, r.forwardAddr = found[1], found[2]
		return nil
	})
	// Load comes before readiness, as it does from a shipper that is retrying.
	r.wake()
	r.awaitStatus("/readyz", http.StatusOK)
}

func (r *replica) get(path string) (status int, body string, err error) {
	answer, err := (&http.Client{Timeout: 10 * time.Second}).Get(r.url + path)
	if err != nil {
		return 0, "", err
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	return answer.StatusCode, string(content), err
}

func (r *replica) awaitStatus(path string, want int) {
	r.t.Helper()
	eventually(r.t, func() error {
		status, body, err := r.get(path)
		if err == nil && status != want {
			err = fmt.Errorf("%s of %s answers %d, want %d: %s", path, r.name, status, want, body)
		}
		return err
	})
}

func (r *replica) getJSON(path string, value any) error {
	status, body, err := r.get(path)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s of %s answers %d: %s", path, r.name, status, body)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), value)
}

// metric sums the series that start with prefix.
func (r *replica) metric(prefix string) (sum float64, series int) {
	_, body, _ := r.get("/metrics") // callers poll, and see no series
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum, series = sum+value, series+1
		}
	}
	return sum, series
}

// running counts the partitions that the replica has claimed and loaded.
func (r *replica) running() int {
	_, series := r.metric("loopwatch_partition_fill_ratio{")
	return series
}

func (r *replica) awaitRunning(partitions int) {
	r.t.Helper()
	eventually(r.t, func() error {
		if got := r.running(); got != partitions {
			return fmt.Errorf("%s runs %d partitions, want %d", r.name, got, partitions)
		}
		return nil
	})
}

// awaitAllJobs waits until the replica has loaded every partition and the correlator, and has every other job.
func (r *replica) awaitAllJobs(partitions int) {
	r.t.Helper()
	eventually(r.t, func() error {
		owned, jobs := r.metric("loopwatch_job_owned{")
		_, correlators := r.metric("loopwatch_correlator_fill_ratio")
		if running := r.running(); running != partitions || correlators != 1 || int(owned) != jobs {
			return fmt.Errorf("%s runs %d partitions and %d correlators, and has %v of %d jobs", r.name, running, correlators, owned, jobs)
		}
		return nil
	})
}

var errAsleep = errors.New("the replica is down or paused")

// send delivers a batch over Forward, and returns nil once it is acknowledged.
func (r *replica) send(batch model.Batch) error {
	r.mu.Lock()
	awake, addr := r.awake, r.forwardAddr
	r.mu.Unlock()
	if awake.Err() != nil {
		return errAsleep
	}
	shipper, err := demo.Dial(awake, addr, batch.Source)
	if err != nil {
		return err
	}
	defer shipper.Close()
	defer context.AfterFunc(awake, func() { shipper.Close() })()
	return shipper.Send(batch.Records)
}
