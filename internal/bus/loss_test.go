package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/model"
)

// killedCopy returns a copy of an idle replica's data folder, as kill -9 would leave it.
func (r *replica) killedCopy() string {
	dir := r.t.TempDir()
	must(r.t, os.CopyFS(dir, os.DirFS(r.folder.path)))
	return dir
}

// messageFiles returns the files that hold a stream's messages, oldest first.
func messageFiles(t *testing.T, dir, stream string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(streamPath(dir, stream), "msgs", "*.blk"))
	if len(files) == 0 {
		t.Fatalf("%s has no files", stream)
	}
	return files
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(content), 0o600))
}

func flipMiddle(content []byte) []byte {
	content[len(content)/2] ^= 0xFF
	return content
}

// expectLoss waits until a loss in a stream shows in the log, the metrics and the problems.
func (r *replica) expectLoss(stream, says string) {
	r.t.Helper()
	eventually(r.t, func() error {
		shown := slices.ContainsFunc(r.Problems(), func(p model.StorageProblem) bool { return !p.LostAt.IsZero() && strings.Contains(p.Text, says) })
		counted := testutil.ToFloat64(r.metrics.losses.WithLabelValues(stream)) > 0
		if logged := strings.Contains(r.output.String(), `level=ERROR msg="stored data is lost`); !shown || !counted || !logged {
			return fmt.Errorf("a loss in %s with %q: counted %t, logged %t, problems %v", stream, says, counted, logged, r.Problems())
		}
		return nil
	})
}

func (r *replica) expectNoProblems() {
	r.t.Helper()
	if problems := r.Problems(); len(problems) > 0 {
		r.t.Errorf("problems: %v", problems)
	}
}

// busyFolder returns a replica that runs no job, and whose streams all hold something.
func busyFolder(t *testing.T, cfg Config) *replica {
	dir := t.TempDir()
	r := open(t, cfg, dir)
	q := r.queue("hook")
	r.run(tallies("v1"))
	r.send("operator", "fire a", "fire b")
	awaitPending(t, q, 2)
	r.stop()

	r = open(t, cfg, dir)
	for i, s := range slices.Repeat(r.streams, 3) {
		subject := strings.Replace(s.CachedInfo().Config.Subjects[0], ">", "more"+strconv.Itoa(i), 1)
		_, err := r.write(t.Context(), subject, seal(encodeTick(0)), nil)
		must(t, err)
	}
	return r
}

func TestEveryStreamReportsDamageAfterAKill(t *testing.T) {
	t.Parallel()
	cfg := smallConfig(1)
	whole := busyFolder(t, cfg)
	open(t, cfg, whole.killedCopy()).expectNoProblems()

	newest := func(t *testing.T, dir, stream string) string {
		files := messageFiles(t, dir, stream)
		return files[len(files)-1]
	}
	for name, harm := range map[string]func(t *testing.T, dir, stream string){
		"a flipped byte": func(t *testing.T, dir, stream string) { rewrite(t, newest(t, dir, stream), flipMiddle) },
		"a cut file": func(t *testing.T, dir, stream string) {
			rewrite(t, newest(t, dir, stream), func(content []byte) []byte { return content[:len(content)-1] })
		},
		"a removed file":   func(t *testing.T, dir, stream string) { must(t, os.Remove(newest(t, dir, stream))) },
		"a removed stream": func(t *testing.T, dir, stream string) { must(t, os.RemoveAll(streamPath(dir, stream))) },
		"damaged metadata": func(t *testing.T, dir, stream string) {
			rewrite(t, filepath.Join(streamPath(dir, stream), server.JetStreamMetaFile), flipMiddle)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := whole.killedCopy()
			for _, s := range whole.streams {
				harm(t, dir, s.name)
			}
			r := open(t, cfg, dir)
			for _, s := range whole.streams {
				r.expectLoss(s.name, s.name)
			}

			again := open(t, cfg, r.killedCopy())
			if len(again.Problems()) != len(whole.streams) || strings.Contains(again.output.String(), "stored data is lost") {
				t.Errorf("after a restart the losses should be shown, and not reported anew: %v", again.Problems())
			}
		})
	}
}

func TestMessagesThatReuseLostSequencesAreRead(t *testing.T) {
	t.Parallel()
	cfg, in := smallConfig(1), make(inbox)
	r := open(t, cfg, t.TempDir())
	q := r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	for i := range 4 {
		r.send("operator", "fire "+strconv.Itoa(i))
		in.expect(t, "v1-"+strconv.Itoa(i))
	}
	awaitPending(t, q, 0)
	r.cancel()
	r.runs.Wait()
	dir := r.killedCopy()
	for _, stream := range []string{logStreams + "0", updateStream, notificationStream} {
		for _, file := range messageFiles(t, dir, stream) {
			must(t, os.Truncate(file, 10))
		}
	}

	// The streams grow past their readers' bookmarks before those look.
	r = open(t, cfg, dir)
	var ids []string
	for i := range 20 {
		ids = append(ids, "queued-"+strconv.Itoa(i))
		r.notify(model.Notification{ID: ids[i]})
		r.send("operator", "line")
	}
	r.send("operator", "fire new")
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	in.expect(t, append(ids, "v1-new")...)
	r.awaitLines(map[string]int64{"operator": 25})
	r.awaitReady()
}

func TestAGapInALogStreamIsReportedAndPassed(t *testing.T) {
	t.Parallel()
	for name, missing := range map[string]uint64{"at the start": 0, "in the middle": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, cfg := t.TempDir(), smallConfig(1)
			r := open(t, cfg, dir).run(tallies("v1"))
			r.send("operator", "checkpointed")
			r.awaitLines(map[string]int64{"operator": 1})
			r.stop()

			r = open(t, cfg, dir)
			logs := r.partitions[0].stream
			missing += stateOf(t, logs).LastSeq + 1
			for range 3 {
				r.send("operator", "unread")
			}
			// The process that stored the lines would still have them in memory.
			r.stop()
			r = open(t, cfg, dir)
			must(t, r.partitions[0].stream.DeleteMsg(t.Context(), missing))
			r.run(tallies("v1"))
			r.expectLoss(logs.name, fmt.Sprintf("messages %d to %[1]d", missing))
			r.awaitLines(map[string]int64{"operator": 3})
			r.awaitReady()
		})
	}
}

func TestAGapInTheHistoryIsReported(t *testing.T) {
	t.Parallel()
	cfg := smallConfig(1)
	r := busyFolder(t, cfg)
	must(t, r.history.DeleteMsg(t.Context(), 2))
	open(t, cfg, r.killedCopy()).expectLoss(historyStream, "lacks 1 record")
}

func TestLostUpdatesAreSentAgain(t *testing.T) {
	t.Parallel()
	dir, cfg, in := t.TempDir(), smallConfig(1), make(inbox)
	r := open(t, cfg, dir)
	r.queue("hook")
	r.runOnly(r.firstPartition(tallies("v1")))
	r.send("operator", "fire a")
	eventually(t, func() error {
		if stateOf(t, r.correlator.stream).Msgs == 0 {
			return fmt.Errorf("%s is empty", updateStream)
		}
		return nil
	})
	r.stop()
	must(t, os.RemoveAll(streamPath(dir, updateStream)))

	r = open(t, cfg, dir)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	in.expect(t, "v1-a")
}

func TestASinkThatLosesItsPositionMissesNothing(t *testing.T) {
	t.Parallel()
	cfg, in := smallConfig(1), make(inbox)
	r := open(t, cfg, t.TempDir())
	r.queue("hook")
	r.queue("newer")
	r.notify(model.Notification{ID: "waiting"})
	must(t, r.control.Purge(t.Context(), jetstream.WithPurgeSubject(controlSubjects+"job.sink-hook")))

	r = open(t, cfg, r.killedCopy())
	r.expectLoss(controlStream, "has lost 1 record")
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	in.expect(t, "waiting")
}

func TestAChangeWhileStoppedIsReportedAtTheStart(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(1)
	r := open(t, cfg, dir)
	must(t, r.Store("hook").Put(t.Context(), "thread", []byte("1.2")))
	r.stop()
	rewrite(t, messageFiles(t, dir, sinkStateStream)[0], flipMiddle)
	open(t, cfg, dir).expectLoss(sinkStateStream, "1.blk was changed")
}

func TestADamagedWatermarkIsNoLoss(t *testing.T) {
	t.Parallel()
	cfg := smallConfig(1)
	dir := busyFolder(t, cfg).killedCopy()
	rewrite(t, filepath.Join(dir, embeddedWatermarks), func(content []byte) []byte {
		return []byte(strings.Replace(string(content), `" 0 `, `" 0 9`, 1))
	})
	r := open(t, cfg, dir)
	r.expectNoProblems()
	mustContain(t, r.output.String(), "a file of the data folder is damaged")
	if again := open(t, cfg, r.killedCopy()); strings.Contains(again.output.String(), "damaged") {
		t.Error("the file was not mended")
	}
}

func TestAnExternalNATSThatComesBackShorter(t *testing.T) {
	t.Parallel()
	options := &server.Options{}
	first, cfg := startNATS(t, 1, options)
	r, other := open(t, cfg, t.TempDir()), open(t, cfg, t.TempDir())
	for range 5 {
		r.send("operator", "line")
		other.send("operator", "line")
	}
	first.Shutdown()
	first.WaitForShutdown()
	logs := r.partitions[0].stream
	rewrite(t, messageFiles(t, options.StoreDir, logs.name)[0], func(content []byte) []byte { return content[:len(content)/2] })
	must(t, dropIndexes(options.StoreDir, logs.name))

	startNATS(t, 1, &server.Options{Port: options.Port, StoreDir: options.StoreDir})
	for _, each := range []*replica{r, other} {
		eventually(t, func() error { return each.Append(t.Context(), []model.Batch{batchOf("operator", "line")}) })
	}
	r.expectLoss(logs.name, "newest messages, 6 to 9")
	must(t, other.inspectAll(t.Context()))
	if cuts := cutsOf(other.partitions[0].stream.CachedInfo()); !slices.Equal(cuts, []uint64{5}) || len(other.Problems()) != 1 {
		t.Errorf("the other replica sees the cuts %v, and the problems %v", cuts, other.Problems())
	}
	r.run(tallies("v1")).awaitLines(map[string]int64{"operator": 7})
}

func TestAReplicatedStreamMustStayShortToCountAsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stream{replicated: true}
		for i, c := range []struct{ seems, is bool }{{true, false}, {false, false}, {true, false}, {true, true}} {
			if got := s.isShort(c.seems); got != c.is {
				t.Errorf("inspection %d gave %t", i, got)
			}
			time.Sleep(checkInterval)
		}
	})
}
