package alertwatch

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
)

// newWatcher reaches a server that refuses everything, and counts its requests.
func newWatcher(t *testing.T) (*Watcher, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, "no entry with password=hunter2", http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	cfg := DefaultConfig()
	cfg.Kubeconfig = filepath.Join(t.TempDir(), "config")
	content := `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":"` + server.URL + `"}}]}`
	if err := os.WriteFile(cfg.Kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	masker, _ := mask.New(nil) // no pattern, no error
	w, err := New(cfg, masker, "test")
	if err != nil {
		t.Fatal(err)
	}
	return w, &requests
}

func TestChoose(t *testing.T) {
	w, _ := newWatcher(t)
	a, b := sinktest.Alert("a"), sinktest.Alert("b")
	nameless, elsewhere, explained := a, a, a
	nameless.Object, elsewhere.Cluster, explained.Evidence.Fields = model.Object{}, "us", []model.FieldChange{{Path: "spec"}}
	watched := func(o model.Object, findings int) model.Placement {
		return model.Placement{Incident: "incident1", Watch: &model.Watch{Object: o, Findings: make([]model.WatchFinding, findings)}}
	}
	quiet := watched(model.Object{Name: "other"}, 0)
	for name, c := range map[string]struct {
		n          model.Notification
		placements map[string]model.Placement
		want       string
	}{
		"the first change":          {sinktest.Opened(a, b), nil, a.ID},
		"one that can be watched":   {sinktest.Opened(nameless, elsewhere, explained, b), nil, b.ID},
		"not one object twice":      {sinktest.Opened(a, b), map[string]model.Placement{"x": watched(a.Object, 0)}, b.ID},
		"none once one has found":   {sinktest.Opened(a), map[string]model.Placement{"x": watched(b.Object, 1)}, ""},
		"none beyond the limit":     {sinktest.Opened(a), map[string]model.Placement{"x": quiet, "y": quiet, "z": quiet}, ""},
		"none that has ended":       {sinktest.Resolved(sinktest.Opened(a)), nil, ""},
		"none that is now silenced": {sinktest.Silenced(sinktest.Opened(a)), nil, ""},
	} {
		var got string
		if chosen := w.Choose(c.n, c.placements); chosen != nil {
			got = chosen.ID
		}
		if got != c.want {
			t.Errorf("%s: chose %q, want %q", name, got, c.want)
		}
	}
}

func TestAWatchThatCannotBeMadeSaysWhy(t *testing.T) {
	w, requests := newWatcher(t)
	for want, c := range map[string]struct {
		kind   string
		waited time.Duration
	}{"kind": {}, "never reads Secrets": {kind: "secret"}, "turn did not come": {"Widget", time.Hour}} {
		a := sinktest.Alert("a")
		a.Object.Kind = c.kind
		if got := w.Watch(t.Context(), &a, c.waited).Error; !strings.Contains(got, want) || requests.Load() > 0 {
			t.Errorf("after %d requests it says %q, want %q", requests.Load(), got, want)
		}
	}
	a := sinktest.Alert("a")
	a.Object.Kind, a.Targets = "", []model.Object{{Kind: "Service", Name: "web"}}
	if got := w.Watch(t.Context(), &a, 0); got.Object.String() != "Service shop/web" || got.Error == "" || strings.Contains(got.Error, "hunter2") {
		t.Errorf("a refusal gives %+v", got)
	}
}

func TestInClusterDoesNotFallBackOnAKubeconfig(t *testing.T) {
	w, _ := newWatcher(t)
	t.Setenv("KUBECONFIG", w.cfg.Kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	cfg := DefaultConfig()
	cfg.Watch.InCluster = true
	if _, err := New(cfg, w.masker, "test"); err == nil || !strings.HasPrefix(err.Error(), "watch.in_cluster") {
		t.Errorf("outside a pod it gives %v", err)
	}
}
