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
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
)

// An archive holds a data folder as a crash left it, and what it must yield.
const (
	archivedData     = "data"
	archivedExpected = "expected.json"
)

type expected struct {
	// Lines include some that no checkpoint covers.
	Lines map[string]int64 `json:"lines"`
	// Alerts are in the checkpoints, and wait in the webhook's queue.
	Alerts []model.Alert `json:"alerts"`
}

// TestStoredFolders opens the data folder of every release. When a stored format
// changes, keep the archives that are there, and add one:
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
			dir, hook := t.TempDir(), newWebhook(t)
			must(t, extract(archive, dir))
			content, err := os.ReadFile(filepath.Join(dir, archivedExpected))
			must(t, err)
			var want expected
			must(t, json.Unmarshal(content, &want))

			r := newReplica(t, "loopwatch", filepath.Join(dir, archivedData), hook).start()
			eventually(t, func() error { return r.hasLines(want.Lines) })
			var alerts []model.Alert
			must(t, r.getJSON("/api/v1/alerts", &alerts))
			for _, alert := range want.Alerts {
				if at := slices.IndexFunc(alerts, sameID(alert)); alert.Status == model.Firing && (at < 0 || alerts[at].Count < alert.Count) {
					t.Errorf("alert %s has not come back whole: %s", alert.ID, alert.Summary)
				}
			}
			hook.awaitExactly(t, want.Alerts)
			if log := r.log(); strings.Contains(log, "level=ERROR") {
				t.Error("opening the folder logged an error")
			}
		})
	}
}

func writeArchive(t *testing.T, path string) {
	dir, hook, logs := t.TempDir(), newWebhook(t), newLoad(t, 1)
	hook.down.Store(true)
	r := newReplica(t, "writer", filepath.Join(dir, archivedData), hook).start()
	chunks := logs.logs[0]
	checkpointed, unread := chunks[:len(chunks)-1], chunks[len(chunks)-1]
	for _, chunk := range checkpointed {
		must(t, r.send(chunk))
	}
	want := expected{Lines: logs.lines}
	eventually(t, func() error {
		want.Alerts = nil
		if err := r.getJSON("/api/v1/alerts", &want.Alerts); err != nil || len(want.Alerts) < len(logs.episodes) || hook.refused.Load() == 0 {
			return fmt.Errorf("%d alerts so far (%w)", len(want.Alerts), err)
		}
		return nil
	})
	must(t, r.end(syscall.SIGTERM))
	must(t, r.start().send(unread))
	r.kill()

	keepForGood(t, filepath.Join(dir, archivedData))
	content, err := json.Marshal(want)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, archivedExpected), content, 0o600))
	must(t, compress(dir, path))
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
