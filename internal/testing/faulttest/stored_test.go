//go:build unix

package faulttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// An archive holds a data folder as a crash left it, and what it must yield.
const (
	archivedData     = "data"
	archivedExpected = "expected.json"
)

// expected is what the release that wrote a folder made of it. Only the first archive lacks what follows Alerts.
type expected struct {
	// Lines include some that no checkpoint covers.
	Lines map[string]int64 `json:"lines"`
	// Alerts are in the checkpoints, and wait in the webhook's queue.
	Alerts []model.Alert `json:"alerts"`

	// API holds the answers of the API by path, and Waiting the bodies that the webhook gets once it is up.
	API     map[string][]map[string]any `json:"api"`
	Waiting []map[string]any            `json:"waiting"`
	// Threads are those of the open incidents in Slack.
	Threads []string `json:"threads"`
	// Rules are those that were in force.
	Rules string `json:"rules"`
	// LastStart is a further start of an operator. With its stored restart history, it makes Restarts.
	LastStart model.Batch `json:"last_start"`
	Restarts  model.Alert `json:"restarts"`
}

// TestStoredFolders opens the data folders of every release. When a stored format
// changes, keep the archives that are there, and add one, or write anew one that is not yet released:
//
//	go test ./internal/testing/faulttest -run TestStoredFolders -write-folder v0.2.0
func TestStoredFolders(t *testing.T) {
	t.Parallel()
	if *writeFolder != "" {
		writeArchive(t, filepath.Join("testdata", *writeFolder+".tar.gz"))
	}
	archives, _ := filepath.Glob("testdata/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("testdata holds no data folder")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			openArchive(t, archive)
		})
	}
}

func openArchive(t *testing.T, archive string) {
	dir, hook, slack := t.TempDir(), newRecorder(t), newChannel(t)
	must(t, extract(archive, dir))
	content, err := os.ReadFile(filepath.Join(dir, archivedExpected))
	must(t, err)
	var want expected
	must(t, json.Unmarshal(content, &want))

	hook.down.Store(true)
	slack.setRules(want.Rules)
	r := slack.replica(programtest.Loopwatch(t), "loopwatch", filepath.Join(dir, archivedData), hook.webhook).start()
	eventually(t, func() error { return r.hasLines(want.Lines) })
	var alerts []model.Alert
	must(t, r.getJSON("/api/v1/alerts", &alerts))
	for _, alert := range want.Alerts {
		if at := slices.IndexFunc(alerts, sameID(alert)); alert.Status == model.Firing && (at < 0 || alerts[at].Count < alert.Count) {
			t.Errorf("alert %s has not come back whole: %s", alert.ID, alert.Summary)
		}
	}
	for path, items := range want.API {
		compareAPI(t, r, path, items)
	}

	hook.down.Store(false)
	hook.awaitExactly(t, want.Alerts)
	if want.API != nil {
		compareWaiting(t, r, hook, want)
		slack.endAllAlerts(r)
		slack.awaitEnds(want.Threads)
		r.post(want.LastStart)
		if got := r.awaitRestarts(); got.Count != want.Restarts.Count || !got.StartedAt.Equal(want.Restarts.StartedAt) {
			t.Errorf("the restart history gives %q, want %q", got.Summary, want.Restarts.Summary)
		}
	}
	if log := r.log(); strings.Contains(log, "level=ERROR") {
		t.Error("opening the folder logged an error")
	}
}

// compareAPI checks that each item of an earlier answer is still there, with every field.
func compareAPI(t *testing.T, r *replica, path string, want []map[string]any) {
	var got []map[string]any
	must(t, r.getJSON(path, &got))
	for _, item := range want {
		// No silence lasts longer than a year.
		if end, err := time.Parse(time.RFC3339, fmt.Sprint(item["expires_at"])); err == nil && time.Until(end) < time.Hour {
			continue
		}
		at := slices.IndexFunc(got, func(other map[string]any) bool { return other["id"] == item["id"] && other["name"] == item["name"] })
		if at < 0 {
			t.Errorf("%s lacks %v", path, item)
			continue
		}
		// A release may word its prose anew, and the sink that is down has been tried again.
		for _, field := range []string{"summary", "next_step", "blind_spot", "last_error_at"} {
			if got[at][field] != nil && got[at][field] != "" {
				delete(item, field)
			}
		}
		// The threshold is not stored. It is that of the rule in force, whose default a release may change.
		if evidence, ok := item["evidence"].(map[string]any); ok && got[at]["evidence"].(map[string]any)["threshold"] != nil {
			delete(evidence, "threshold")
			delete(evidence, "threshold_per_minute")
		}
		for _, difference := range differences(fmt.Sprint(path, " ", cmp.Or(item["id"], item["name"])), item, got[at]) {
			t.Error(difference)
		}
	}
}

// compareWaiting checks that the notifications which waited are sent as they were, and that their incidents stand.
func compareWaiting(t *testing.T, r *replica, hook *recorder, want expected) {
	r.awaitRecorded("webhook")
	for _, difference := range differences("the waiting notifications", asList(want.Waiting), asList(hook.all())) {
		t.Error(difference)
	}
	told := map[any]any{}
	for _, body := range want.Waiting {
		for _, alert := range body["alerts"].([]any) {
			told[alert.(map[string]any)["detail"].(map[string]any)["id"]] = body["groupKey"]
		}
	}
	eventually(t, func() error {
		for _, alert := range r.awaitAlerts(len(want.Alerts)) {
			if alert.Incident != told[alert.ID] {
				return fmt.Errorf("alert %s was told in incident %s, and is now in %s", alert.ID, told[alert.ID], alert.Incident)
			}
		}
		return nil
	})
}

// differences lists the values in one piece of JSON that another lacks or has changed. The other may have more fields.
func differences(path string, want, got any) (all []string) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			all = append(all, differences(path+"."+key, value, object[key])...)
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			return []string{fmt.Sprintf("%s has %d items, want %d", path, len(list), len(want))}
		}
		for i := range want {
			all = append(all, differences(fmt.Sprintf("%s[%d]", path, i), want[i], list[i])...)
		}
	default:
		if got != want {
			all = []string{fmt.Sprintf("%s is %v, want %v", path, got, want)}
		}
	}
	return all
}

func asList(objects []map[string]any) (list []any) {
	for _, object := range objects {
		list = append(list, object)
	}
	return list
}

func (r *replica) awaitRestarts() (found model.Alert) {
	r.t.Helper()
	eventually(r.t, func() error {
		var alerts []model.Alert
		err := r.getJSON("/api/v1/alerts", &alerts)
		at := slices.IndexFunc(alerts, func(a model.Alert) bool { return a.Detector == "operator-restarts" })
		if at < 0 {
			return fmt.Errorf("the restarts have raised no alert (%w)", err)
		}
		found = alerts[at]
		return nil
	})
	return found
}

// recorder is a webhook that also keeps the bodies that it takes.
type recorder struct {
	*webhook
	bodies []map[string]any
}

func newRecorder(t *testing.T) *recorder {
	h := &recorder{webhook: newWebhook(t)}
	take := h.Config.Handler
	h.Close()
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var content bytes.Buffer
		r.Body = io.NopCloser(io.TeeReader(r.Body, &content))
		refused := h.refused.Load()
		take.ServeHTTP(w, r)
		h.mu.Lock()
		defer h.mu.Unlock()
		if body := map[string]any{}; h.refused.Load() == refused && json.Unmarshal(content.Bytes(), &body) == nil {
			h.bodies = append(h.bodies, body)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *recorder) all() []map[string]any {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.bodies)
}
