//go:build linux

package costtest

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

const (
	poll, hotPeriod = 30 * time.Second, 500 * time.Millisecond
	loops           = 3
	chunkLines      = 2000
)

// load is the log of objects polled every 30 s with four lines a pass, one pass
// in a hundred conflicting, and three more objects in a loop.
type load struct {
	lines, objects int
	layout         string
	// lifetime, if set, is the number of polls after which an object is replaced by one of a new name.
	lifetime int
	// timed adds a duration to each line, so that no two are alike and the reader's cache never helps.
	timed bool
	// start is the first line's time. If zero, the log ends about now.
	start time.Time
}

func (l load) chunks() iter.Seq[[]model.Record] {
	step := poll / time.Duration(l.objects)
	if l.start.IsZero() {
		l.start = time.Now().Add(-time.Duration(l.lines/4) * time.Second / (time.Second/step + loops*time.Second/hotPeriod + 1)).Add(-10 * time.Minute)
	}
	return func(yield func([]model.Record) bool) {
		var chunk []model.Record
		pass := func(name string, at time.Duration, conflicts bool) {
			id := sha256.Sum256(fmt.Append(nil, name, at))
			for i, message := range [...]string{"start reconciling", "reconciled StatefulSet", "reconciled CronJob for backup", "update status successfully"} {
				line := logtest.Line{
					At: l.start.Sub(logtest.Start()) + at, Message: message, Name: name, Fields: []string{"statefulSetName", "sts-" + name},
					Pass: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
				}
				if l.timed {
					line.Fields = append(line.Fields, "duration", fmt.Sprintf("%d.%d%dms", id[21], id[22], id[23+i]))
				}
				if i == 3 && conflicts && id[20] < 3 {
					line.Message, line.Error = "Reconciler error", logtest.Conflict
				}
				chunk = append(chunk, model.Record{Time: l.start.Add(at), Line: line.Write(l.layout)})
			}
		}
		for i, hot, left := 0, time.Duration(0), l.lines; left > 0; i++ {
			at := time.Duration(i) * step
			for ; hot <= at; hot += hotPeriod {
				for n := range loops {
					pass(fmt.Sprint("hot-", n), hot, false)
				}
			}
			object := i % l.objects
			if l.lifetime > 0 {
				object += (i/l.objects + object) / l.lifetime * l.objects
			}
			if pass(fmt.Sprintf("queue-%06d", object), at, true); len(chunk) >= min(chunkLines, left) {
				if !yield(chunk[:min(len(chunk), left)]) {
					return
				}
				chunk, left = nil, left-len(chunk)
			}
		}
	}
}
