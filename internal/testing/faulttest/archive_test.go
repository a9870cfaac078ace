//go:build unix

package faulttest

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// writeArchive has loopwatch store alerts from logs and from an audit log, open incidents with their threads, one that
// is over, a silence, waiting notifications, a restart history that is one short of an alert, and unread lines.
func writeArchive(t *testing.T, path string) {
	binary := programtest.Loopwatch(t)
	dir, hook, slack := t.TempDir(), newRecorder(t), newChannel(t)
	data := filepath.Join(dir, archivedData)
	hook.down.Store(true)
	r := slack.replica(binary, "writer", data, hook.webhook).start()

	const ignoreMail = "ignore: [{name: mail}]"
	past := stuck("asia", "mail", "quota is exceeded")
	r.post(past)
	slack.awaitPost("shop/mail")
	slack.setRules(ignoreMail, r)
	slack.awaitPost("Ignored: ")
	now := time.Now()

	starts := recent("restarting", logtest.Starts(0, 5*time.Minute, 10*time.Minute, 15*time.Minute))
	want := expected{Lines: map[string]int64{}, API: map[string][]map[string]any{}, LastStart: starts, Rules: ignoreMail}
	last := len(starts.Records) - len(logtest.Starts(0))
	starts.Records, want.LastStart.Records = starts.Records[:last], starts.Records[last:]
	sick := model.Batch{Source: demo.Source(), Records: demo.New(1, now).Until(now)}
	sick.Source.Cluster = "eu"
	// Two clusters fail alike. If the writer tells of them apart, a later release must not merge them.
	for _, batch := range []model.Batch{sick, starts, stuck("eu", "orders", "no disk"), stuck("us", "orders", "no disk")} {
		r.post(batch)
		want.Lines[batch.Source.Operator()] = int64(len(batch.Records))
	}
	want.Lines[past.Source.Operator()] = int64(len(past.Records))
	writes := fight("prod")
	r.post(writes)
	want.Lines[audit.Source("prod").Operator()] = int64(len(writes.Records))
	r.silence("planned-work", "366d")
	want.Alerts = r.awaitAlerts(len(scan(t, sick.Records)) + 4)
	for _, story := range demo.Stories() {
		slack.awaitPost(story.Object)
	}
	for _, object := range []string{"shop/orders", "shop/web"} {
		slack.awaitPost(object)
	}
	eventually(t, func() error {
		if hook.refused.Load() < 4 { // by then every group wait is over
			return errors.New("the webhook has hardly been tried")
		}
		return nil
	})
	r.awaitRecorded("slack")
	for _, list := range []string{"alerts", "history", "operators", "silences", "sinks"} {
		want.API["/api/v1/"+list] = r.awaitList("/api/v1/" + list)
	}
	for _, p := range slack.all() {
		if p.Thread == "" && !strings.Contains(p.Text, "shop/mail") { // that incident is over
			want.Threads = append(want.Threads, p.TS)
		}
	}
	must(t, r.end(syscall.SIGTERM))
	unread := recent("healthy", logtest.Passes("orders", 0, time.Minute, 5))
	r.start().post(unread)
	r.kill()
	want.Lines[unread.Source.Operator()] = int64(len(unread.Records))

	// The writer goes on with a copy, to show what the folder must lead to.
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(data)))
	hook.down.Store(false)
	r = slack.replica(binary, "writer", copied, hook.webhook).start()
	r.awaitRecorded("webhook")
	want.Waiting = hook.all()
	r.post(want.LastStart)
	want.Restarts = r.awaitRestarts()

	keepForGood(t, data)
	content, err := json.Marshal(want)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, archivedExpected), content, 0o600))
	must(t, compress(dir, path))
}

// awaitList waits until a list of the API has items, and returns them.
func (r *replica) awaitList(path string) (items []map[string]any) {
	r.t.Helper()
	eventually(r.t, func() error {
		if err := r.getJSON(path, &items); err != nil || len(items) == 0 {
			return fmt.Errorf("%s lists nothing (%w)", path, err)
		}
		return nil
	})
	return items
}

// keepForGood lifts the streams' age limits, which would empty them long before the archive is opened.
func keepForGood(t *testing.T, dataDir string) {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dataDir})
	must(t, err)
	s.Start()
	defer s.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(s))
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	streams := js.ListStreams(t.Context())
	for info := range streams.Info() {
		if info.Config.MaxAge > 0 {
			info.Config.MaxAge = 0
			_, err := js.UpdateStream(t.Context(), info.Config)
			must(t, err)
		}
	}
	must(t, streams.Err())
}

func compress(dir, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), zipped.Close(), file.Close())
}

func extract(path, dir string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(zipped); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = extractEntry(filepath.Join(dir, header.Name), header.FileInfo(), archive)
		}
	}
	return err
}

func extractEntry(path string, info fs.FileInfo, r io.Reader) error {
	if info.IsDir() {
		return os.MkdirAll(path, 0o700)
	}
	content, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// fight returns an audit log, which ends now, of two writers that undo each other's count of replicas.
func fight(cluster string) model.Batch {
	const rounds, period = 30, 20 * time.Second
	write := func(at time.Duration, account string, version, replicas int) audittest.Request {
		return audittest.Request{
			At: at, User: audittest.Account(account), Verb: "patch", Object: "apps/deployments:shop/web",
			Reply: audittest.Object("Deployment", version, fmt.Sprintf(`"spec":{"replicas":%d}`, replicas)),
		}
	}
	log := audittest.Repeat(time.Since(logtest.Start())-rounds*period, period, rounds, func(i int) audittest.Log {
		return audittest.Log{write(0, "argocd/controller", 2*i+1, 2), write(period/2, "ops/scaler", 2*i+2, 5)}
	})
	batch := model.Batch{Source: model.Source{Cluster: cluster}}
	for _, line := range log.Lines() {
		batch.Records = append(batch.Records, model.Record{Time: time.Now(), Line: line})
	}
	return batch
}
