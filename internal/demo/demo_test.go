package demo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func present() time.Time { return time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC) }

func TestLogDependsOnlyOnTheSeed(t *testing.T) {
	whole := New(1, present()).Until(present())

	var pieces []model.Record
	operator := New(1, present())
	for at := present().Add(-Past); !at.After(present()); at = at.Add(750 * time.Millisecond) {
		pieces = append(pieces, operator.Until(at)...)
	}
	if !slices.Equal(whole, pieces) {
		t.Errorf("the log read in pieces (%d lines) differs from the log read at once (%d lines)", len(pieces), len(whole))
	}
	if slices.Equal(whole, New(2, present()).Until(present())) {
		t.Error("two seeds gave the same log")
	}
}

func TestLinesAreJSONInOrderOfTime(t *testing.T) {
	last := present().Add(-Past)
	for _, record := range New(1, present()).Until(present()) {
		var line struct{ TS time.Time }
		if err := json.Unmarshal([]byte(record.Line), &line); err != nil {
			t.Fatalf("%v: %s", err, record.Line)
		}
		if line.TS.Before(last) || !line.TS.Before(present()) {
			t.Fatalf("out of place after %v: %s", last, record.Line)
		}
		last = line.TS
	}
	if present().Sub(last) > time.Second {
		t.Errorf("the log ends at %v, well before its present", last)
	}
}

func TestOnlyTheCanaryIsUpgradedAndOnlyItLoops(t *testing.T) {
	var got []string
	for _, cluster := range Clusters(1, present()) {
		for _, b := range cluster.Batches(cluster.Until(present())) {
			loops := slices.ContainsFunc(b.Records, func(r model.Record) bool { return strings.Contains(r.Line, "Pod template differs") })
			starts := strings.Contains(b.Records[0].Line, "starting manager")
			got = append(got, fmt.Sprint(b.Source.Cluster, " ", b.Source.Image, " starts=", starts, " loops=", loops))
		}
	}
	want := []string{
		"eu-1 example.com/database-operator:v1.4.2 starts=true loops=false",
		"us-1 example.com/database-operator:v1.4.2 starts=true loops=false",
		"us-1 example.com/database-operator:v1.5.0 starts=true loops=true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func openTestLog(t *testing.T, folder string) *LogFile {
	t.Helper()
	log, err := OpenLog(folder)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func write(t *testing.T, log *LogFile, records ...model.Record) {
	t.Helper()
	if err := log.Write(records); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestLogFileNamesItsPod(t *testing.T) {
	log := openTestLog(t, filepath.Join(t.TempDir(), "new")+"/")
	write(t, log, model.Record{Time: present(), Line: "hello"})

	if source, _ := model.SourceFromPath(log.Path()); source != Source() {
		t.Errorf("%s names %+v, want %+v", log.Path(), source, Source())
	}
	if got, want := read(t, log.Path()), "2026-03-04T12:00:00.000000000Z stderr F hello\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLogFileIsBounded(t *testing.T) {
	folder := t.TempDir()
	log := openTestLog(t, folder)
	log.maxBytes = 100 // two lines
	for _, line := range []string{"a", "b", "c", "d", "e"} {
		write(t, log, model.Record{Time: present(), Line: line})
	}

	if files, _ := os.ReadDir(folder); len(files) != 2 {
		t.Errorf("the folder holds %v, want the log and one predecessor", files)
	}
	kept := strings.ReplaceAll(read(t, log.Path()+".1")+read(t, log.Path()), "2026-03-04T12:00:00.000000000Z stderr F ", "")
	if kept != "c\nd\ne\n" {
		t.Errorf("kept %q, want the last three lines", kept)
	}
}

func TestSecondRunDoesNotRepeatThePast(t *testing.T) {
	folder := t.TempDir()
	first := openTestLog(t, folder)
	write(t, first, model.Record{Time: present(), Line: "first"})
	if err := os.Chtimes(first.Path(), present(), present()); err != nil {
		t.Fatal(err)
	}

	write(t, openTestLog(t, folder),
		model.Record{Time: present().Add(-time.Minute), Line: "again"},
		model.Record{Time: present().Add(time.Minute), Line: "second"})
	if got := read(t, first.Path()); strings.Contains(got, "again") || !strings.Contains(got, "first") || !strings.Contains(got, "second") {
		t.Errorf("got %q, want the first and the second line only", got)
	}
}
