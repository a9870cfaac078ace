//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

var released = flag.String("released", "", "the path of an earlier release's binary, to upgrade from")

// channel plays Slack's API for a bot, and holds the settings and rules of the replicas that post to it.
type channel struct {
	t               *testing.T
	settings, rules string

	mu    sync.Mutex
	posts []post
}

// post is a message. Thread is empty if it starts one, which then goes by its TS.
type post struct {
	Text   string `json:"text"`
	Thread string `json:"thread_ts"`
	TS     string `json:"ts"`
}

func newChannel(t *testing.T) *channel {
	c := &channel{t: t, settings: filepath.Join(t.TempDir(), "loopwatch.yaml"), rules: filepath.Join(t.TempDir(), "rules.yaml")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var p post
		if json.NewDecoder(r.Body).Decode(&p) != nil {
			return // the sender was killed
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		p.TS = fmt.Sprint(time.Now().UnixNano(), ".", len(c.posts))
		c.posts = append(c.posts, p)
		fmt.Fprintf(w, `{"ok":true,"ts":%q}`, p.TS)
	}))
	t.Cleanup(server.Close)
	settings := fmt.Sprintf("rules: [%q]\nnotify: {reminder_interval: 0s}\nsinks:\n  slack: [{url: %q, channel: C1, auth: {token: made-up}}]\n", c.rules, server.URL)
	must(t, errors.Join(os.WriteFile(c.settings, []byte(settings), 0o600), os.WriteFile(c.rules, nil, 0o600)))
	return c
}

// replica returns a replica that runs a binary, and also posts to the channel.
func (c *channel) replica(binary, name, dataDir string, hook *webhook, env ...string) *replica {
	r := newReplica(c.t, name, dataDir, hook, env...)
	r.program.Args[0] = binary
	r.program.Args = append(r.program.Args, "--config", c.settings)
	return r
}

// endAllAlerts has the replicas ignore every object.
func (c *channel) endAllAlerts(replicas ...*replica) {
	c.setRules(`ignore: [{name: "?*"}]`, replicas...)
}

// setRules writes the rule file, and has the replicas read it again.
func (c *channel) setRules(rules string, replicas ...*replica) {
	must(c.t, os.WriteFile(c.rules, []byte(rules), 0o600))
	for _, r := range replicas {
		r.program.Signal(syscall.SIGHUP)
	}
}

func (c *channel) all() []post {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.posts)
}

func (c *channel) threads() (started []string) {
	for _, p := range c.all() {
		if p.Thread == "" {
			started = append(started, p.TS)
		}
	}
	return started
}

func (c *channel) awaitPost(part string) {
	c.t.Helper()
	eventually(c.t, func() error {
		if posts := c.all(); !slices.ContainsFunc(posts, func(p post) bool { return strings.Contains(p.Text, part) }) {
			return fmt.Errorf("none of %v holds %q", posts, part)
		}
		return nil
	})
}

// awaitEnds waits for the end of the incident in each thread, and checks that no other thread was started.
func (c *channel) awaitEnds(threads []string) {
	c.t.Helper()
	eventually(c.t, func() error {
		posts := c.all()
		for _, thread := range threads {
			if !slices.ContainsFunc(posts, func(p post) bool { return p.Thread == thread && strings.HasPrefix(p.Text, "Ignored: ") }) {
				return fmt.Errorf("thread %s has not ended: %v", thread, posts)
			}
		}
		return nil
	})
	for _, p := range c.all() {
		if p.Thread == "" && !slices.Contains(threads, p.TS) {
			c.t.Errorf("another thread was started: %s", p.Text)
		}
	}
}

// recent returns a log of a cluster's operator, moved so that it ends now.
func recent(cluster string, log logtest.Log) model.Batch {
	batch := model.Batch{Source: model.Source{Cluster: cluster, Namespace: "ops", Pod: "queue-operator-0", Container: "manager"}}
	for _, line := range log.EndingAt(time.Now()) {
		batch.Records = append(batch.Records, model.Record{Time: logtest.Start().Add(line.At), Line: line.Write("json")})
	}
	return batch
}

func stuck(cluster, name, cause string) model.Batch {
	return recent(cluster, logtest.BackOff(name, 0, 20, cause))
}

// post sends a batch over HTTP, which can name its cluster, until it is acknowledged.
func (r *replica) post(batch model.Batch) {
	r.t.Helper()
	var body strings.Builder
	for _, record := range batch.Records {
		must(r.t, json.NewEncoder(&body).Encode(map[string]any{
			"date": record.Time.UTC().Format(time.RFC3339Nano), "log": record.Line, "cluster": batch.Source.Cluster,
			"kubernetes": map[string]string{"namespace_name": batch.Source.Namespace, "pod_name": batch.Source.Pod, "container_name": batch.Source.Container},
		}))
	}
	eventually(r.t, func() error {
		answer, err := http.Post(r.url+"/ingest", "application/x-ndjson", strings.NewReader(body.String()))
		if err != nil {
			return err
		}
		if answer.Body.Close(); answer.StatusCode/100 != 2 {
			return errors.New(answer.Status)
		}
		return nil
	})
}

// awaitAlerts waits until the replica lists so many alerts, and returns them.
func (r *replica) awaitAlerts(count int) (alerts []model.Alert) {
	r.t.Helper()
	eventually(r.t, func() error {
		alerts = nil
		if err := r.getJSON("/api/v1/alerts", &alerts); err != nil || len(alerts) != count {
			return fmt.Errorf("%s lists %d alerts, want %d (%w)", r.name, len(alerts), count, err)
		}
		return nil
	})
	return alerts
}

// awaitRecorded waits until a sink's deliveries have all been recorded. A kill before that may repeat one.
func (r *replica) awaitRecorded(sink string) {
	r.t.Helper()
	eventually(r.t, func() error {
		var sinks []model.SinkHealth
		err := r.getJSON("/api/v1/sinks", &sinks)
		if !slices.ContainsFunc(sinks, func(s model.SinkHealth) bool { return s.Name == sink && s.Pending == 0 }) {
			return fmt.Errorf("the sinks are %+v (%w)", sinks, err)
		}
		return nil
	})
}

func (r *replica) jobs(name string) float64 {
	owned, _ := r.metric(`loopwatch_job_owned{job_name="` + name)
	return owned
}

// startPair starts two replicas on one NATS, waits until they have shared out the jobs, and returns first the one that runs the correlator.
func startPair(t *testing.T, slack *channel, hook *webhook) (owner, other *replica) {
	external := newCluster(t, 1).start()
	owner = slack.replica(programtest.Loopwatch(t), "a", t.TempDir(), hook, external.setting()).start()
	other = slack.replica(programtest.Loopwatch(t), "b", t.TempDir(), hook, external.setting()).start()
	owner.awaitRunning(2)
	other.awaitRunning(2)
	// The correlator falls to the same replica as the first partition, but may be slower to get there.
	if other.jobs("partition-0") == 1 {
		owner, other = other, owner
	}
	eventually(t, func() error {
		if _, loaded := owner.metric("loopwatch_correlator_fill_ratio"); loaded != 1 {
			return errors.New("the correlator has not reached its owner")
		}
		return nil
	})
	return owner, other
}

func TestKillingTheCorrelatorLosesNoMessageAndStartsNoSecondThread(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	hook, slack := newWebhook(t), newChannel(t)
	victim, survivor := startPair(t, slack, hook)
	survivor.post(stuck("c0", "orders", "no disk"))
	slack.awaitPost("shop/orders")
	survivor.awaitRecorded("slack")

	// These are on their way to the correlator, or in its group wait, when it dies.
	survivor.post(stuck("c1", "orders", "no disk"))
	survivor.post(stuck("c2", "mail", "quota is exceeded"))
	survivor.awaitAlerts(3)
	victim.kill()
	if _, page, err := survivor.get("/"); err != nil || !strings.Contains(page, "No answer came from the correlator") {
		t.Errorf("the page does not say that the correlator is down (%v)", err)
	}
	// And these arrive while it is down.
	for _, cluster := range []string{"c3", "c4", "c5", "c6"} {
		survivor.post(stuck(cluster, "orders", "no disk"))
	}

	alerts := survivor.awaitAlerts(7)
	hook.awaitExactly(t, alerts)
	slack.awaitPost("shop/mail")
	threads := slack.threads()
	if len(threads) != 2 {
		t.Errorf("two incidents have the posts %v", slack.all())
	}
	slack.endAllAlerts(survivor)
	slack.awaitEnds(threads)
}

// silence adds one for an object's name, and returns its id.
func (r *replica) silence(name, duration string) string {
	r.t.Helper()
	answer, err := http.Post(r.url+"/api/v1/silences", "application/json", strings.NewReader(`{"match":{"name":"`+name+`"},"duration":"`+duration+`"}`))
	must(r.t, err)
	defer answer.Body.Close()
	var silence model.Silence
	if err := json.NewDecoder(answer.Body).Decode(&silence); err != nil || answer.StatusCode != http.StatusCreated {
		r.t.Fatalf("adding a silence: %s, %v", answer.Status, err)
	}
	return silence.ID
}

func TestKillingTheCorrelatorLosesNoSilence(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	hook, slack := newWebhook(t), newChannel(t)
	victim, survivor := startPair(t, slack, hook)
	survivor.post(stuck("c0", "orders", "no disk"))
	slack.awaitPost("shop/orders")
	victim.silence("orders", "1h")
	slack.awaitPost("Silenced: ")
	survivor.awaitRecorded("slack")

	// The first is in the dead owner's checkpoint, the second only in its stream, and the third comes while it is down.
	victim.silence("before", "1h")
	victim.kill()
	during := survivor.silence("during", "1h")
	for _, name := range []string{"before", "during", "heard"} {
		survivor.post(stuck("c1", name, name+" is broken in its own way"))
	}
	slack.awaitPost("shop/heard")
	eventually(t, func() error {
		alerts := survivor.awaitAlerts(4)
		if silenced := slices.DeleteFunc(alerts, func(a model.Alert) bool { return len(a.SilencedBy) == 0 }); len(silenced) != 3 {
			return fmt.Errorf("%d alerts are silenced", len(silenced))
		}
		return nil
	})
	if posts := slack.all(); len(posts) != 3 {
		t.Errorf("Slack got %v", posts)
	}

	lift, err := http.NewRequest(http.MethodDelete, survivor.url+"/api/v1/silences/"+during, nil)
	must(t, err)
	answer, err := http.DefaultClient.Do(lift)
	must(t, err)
	must(t, answer.Body.Close())
	slack.awaitPost("No longer silenced: ")
}

// TestARollingUpgrade needs the binary of the previous release:
//
//	go test ./internal/testing/faulttest -run TestARollingUpgrade -released /path/to/loopwatch
func TestARollingUpgrade(t *testing.T) {
	if *released == "" {
		t.Skip("give the previous release's binary with -released")
	}
	t.Parallel()
	hook, slack, external := newWebhook(t), newChannel(t), newCluster(t, 1).start()
	dirs := map[string]string{"a": t.TempDir(), "b": t.TempDir()}
	run := func(binary, name string) *replica {
		return slack.replica(binary, name, dirs[name], hook, external.setting())
	}
	oldA, oldB := run(*released, "a").start(), run(*released, "b").start()
	oldA.awaitRunning(2)
	hook.down.Store(true)
	oldA.post(stuck("c0", "orders", "no disk"))
	oldB.post(stuck("c1", "orders", "no disk"))
	slack.awaitPost("c0/ops")
	slack.awaitPost("c1/ops")
	oldA.awaitRecorded("slack")

	must(t, oldA.end(syscall.SIGTERM))
	newA := run(programtest.Loopwatch(t), "a").start()
	newA.post(stuck("c2", "mail", "quota is exceeded"))
	slack.awaitPost("shop/mail")
	newA.awaitAlerts(3)
	newA.awaitRecorded("slack")
	if jobs := newA.jobs(""); jobs > 0 {
		t.Errorf("the new replica took %v jobs beside an old one", jobs)
	}

	// The old replica has yet to tell of this one when it stops.
	newA.post(stuck("c3", "logs", "the volume is gone"))
	before := newA.awaitAlerts(4)
	must(t, oldB.end(syscall.SIGTERM))
	newA.awaitLog("the stored format has been raised")
	oldB.launch()
	oldB.awaitLog("written by a newer release")
	if oldB.end(syscall.Signal(0)) == nil {
		t.Error("the old release exited with success")
	}
	newB := run(programtest.Loopwatch(t), "b").start()

	hook.down.Store(false)
	hook.awaitExactly(t, before)
	slack.awaitPost("shop/logs")
	threads := slack.threads()
	if len(threads) != 4 {
		t.Errorf("four incidents have the posts %v", slack.all())
	}
	for _, after := range newB.awaitAlerts(4) {
		if at := slices.IndexFunc(before, sameID(after)); at < 0 || after.Count != before[at].Count || after.Status != model.Firing {
			t.Errorf("the upgrade has changed %+v", after)
		}
	}
	slack.endAllAlerts(newA, newB)
	slack.awaitEnds(threads)
}
