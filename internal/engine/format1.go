package engine

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
	v1 "github.com/loopwatch/loopwatch/internal/v1"
)

// This file rewrites a snapshot of format 1 as the records of format 2, which are
// then restored like any others. It goes from one stored form to the other, so it
// names the stored fields and none of the structs that the engine works with.

// restoreFormat1 reads a snapshot of the first release. The rewritten records name
// no settings and no reader, so their text is masked anew and their counters are inherited.
func (e *Engine) restoreFormat1(r io.Reader) error {
	old, err := v1.ReadSnapshot(r)
	if err != nil {
		return err
	}
	records := []fields{func(*snapshot.Fields) {}, headOf(old)}
	for _, op := range old.Operators {
		var objects []fields
		stream := latestStream(op)
		for _, o := range op.Objects {
			for _, ofOneKind := range splitByKind(o) {
				objects = append(objects, objectOf(ofOneKind, op, stream, e.rules))
			}
		}
		records = append(append(records, operatorOf(op, len(objects))), objects...)
	}
	return e.restoreRecords(func() ([]byte, error) {
		next := records[0]
		records = records[1:]
		return snapshot.Append(nil, next)
	})
}

// fields is a stored value that is only written.
type fields func(f *snapshot.Fields)

func (write fields) Fields(f *snapshot.Fields) { write(f) }

func writeList[T any](f *snapshot.Fields, name string, items []T, write func(f *snapshot.Fields, item T)) {
	snapshot.Each(f, name, &items, func(item *T) snapshot.Value { return fields(func(f *snapshot.Fields) { write(f, *item) }) })
}

func writeRows(f *snapshot.Fields, name string, columns int, rows ...snapshot.Row) {
	snapshot.Table(f, name, &rows, columns, func(row snapshot.Row) snapshot.Row { return row }, nil)
}

func headOf(old *v1.Snapshot) fields {
	return func(f *snapshot.Fields) {
		snapshot.Int(f, "arrival", &old.Now)
		snapshot.Int(f, "uptime", &old.Uptime)
		snapshot.Int(f, "swept_at", &old.SweptAt)
		snapshot.Int(f, "seen", &old.Seen)
		snapshot.Int(f, "judged", &old.Judged)
		snapshot.Int(f, "batch", &old.Batch)
		snapshot.Ints(f, "batches", &old.Batches)
		writeList(f, "resolved", old.Resolved, func(f *snapshot.Fields, ended v1.Ended) {
			snapshot.Alert(f, "alert", new(&ended.Alert))
			snapshot.Int(f, "at", &ended.At)
		})
		snapshot.Int(f, "operators", new(len(old.Operators)))
	}
}

// latestStream is the key of the container that logged last. Format 1 has one clock for an operator, which becomes that container's.
func latestStream(op *v1.Operator) (key string) {
	for _, other := range slices.Sorted(maps.Keys(op.Streams)) {
		if key == "" || op.Streams[other].Seen > op.Streams[key].Seen {
			key = other
		}
	}
	return key
}

func operatorOf(op *v1.Operator, objects int) fields {
	return func(f *snapshot.Fields) {
		c := &op.Coverage
		snapshot.String(f, "name", &op.Name)
		snapshot.String(f, "cluster", &op.Cluster)
		snapshot.String(f, "admitted_by", &op.AdmittedBy)
		snapshot.Int(f, "newest", &op.Clock)
		snapshot.Int(f, "silence", &op.Silence)
		snapshot.Bool(f, "spoke", &op.Spoke)
		if op.Clock != 0 {
			writeRows(f, "activity", 3, snapshot.Row{c.First, op.Clock})
		}
		snapshot.Int(f, "seen", &op.Seen)
		snapshot.Struct(f, "coverage", fields(func(f *snapshot.Fields) {
			snapshot.Int(f, "lines", &c.Lines)
			snapshot.Int(f, "tied", &c.Tied)
			snapshot.Int(f, "timed", &c.Timed)
			snapshot.Int(f, "by_id", &c.ByID)
			snapshot.Int(f, "by_marker", &c.ByMarker)
			snapshot.Int(f, "by_message", &c.ByMessage)
			writeList(f, "layouts", c.Layouts, func(f *snapshot.Fields, l v1.LayoutCount) {
				snapshot.String(f, "name", &l.Name)
				snapshot.Int(f, "lines", &l.Lines)
			})
			snapshot.Int(f, "first", &c.First)
		}))
		writeList(f, "streams", slices.Sorted(maps.Keys(op.Streams)), func(f *snapshot.Fields, key string) { writeStream(f, op, key) })
		snapshot.Int(f, "objects", &objects)
	}
}

func writeStream(f *snapshot.Fields, op *v1.Operator, key string) {
	s, joiner := &op.Streams[key].Stream, &op.Streams[key].Joiner
	snapshot.String(f, "key", &key)
	snapshot.Struct(f, "source", fields(func(f *snapshot.Fields) {
		snapshot.Struct(f, "times", fields(func(f *snapshot.Fields) {
			snapshot.Int(f, "last", &s.Last)
			snapshot.Int(f, "dated", &s.Dated)
			snapshot.Int(f, "zone", &s.Zone)
		}))
		snapshot.Struct(f, "context", fields(func(f *snapshot.Fields) {
			snapshot.Struct(f, "latest", fields(func(f *snapshot.Fields) {
				snapshot.Object(f, "object", &s.Owner)
				snapshot.String(f, "controller", &s.OwnerController)
				reconcile := text.Hash32(s.OwnerPass)
				snapshot.Int(f, "reconcile_hash", &reconcile)
				snapshot.Int(f, "at", &s.OwnerAt)
				snapshot.Bool(f, "certain", &s.OwnerFirm)
			}))
		}))
	}))
	snapshot.Struct(f, "clock", fields(func(f *snapshot.Fields) {
		newest, previous := min(s.Last/1e6, op.Clock), s.Last/1e6
		if key == latestStream(op) {
			newest, previous = op.Clock, op.Previous
		}
		snapshot.Int(f, "first", &newest)
		snapshot.Int(f, "newest", &newest)
		snapshot.Int(f, "previous", &previous)
		snapshot.Int(f, "silence", &op.Silence)
		snapshot.Bool(f, "spoke", &op.Spoke)
	}))
	snapshot.Int(f, "seen", &op.Streams[key].Seen)
	writeList(f, "held", joiner.Held, func(f *snapshot.Fields, line v1.HeldLine) {
		snapshot.Int(f, "time", &line.Time)
		snapshot.Text(f, "text", &line.Text)
	})
	snapshot.Int(f, "held_size", &joiner.Size)
	snapshot.Int(f, "held_depth", &joiner.Depth)
	snapshot.Bool(f, "in_list", &joiner.InList)
}

// splitByKind makes an object of each kind that shared a name in format 1. An open alert goes with the kind that it names.
func splitByKind(o *v1.Object) []*v1.Object {
	main := *o
	main.Tracks, main.Episodes = nil, nil
	all := []*v1.Object{&main}
	ofKind := func(kind string) *v1.Object {
		if kind == "" || o.Name == "" {
			return &main
		}
		at := slices.IndexFunc(all, func(other *v1.Object) bool { return strings.EqualFold(other.Kind, kind) })
		if at < 0 {
			named := model.Object{Kind: kind, Namespace: o.Namespace, Name: o.Name}
			at = len(all)
			all = append(all, &v1.Object{Object: named, ClusterScoped: o.ClusterScoped, Dirty: o.Dirty, Seen: o.Seen, Last: o.Last, Trace: o.Trace})
		}
		return all[at]
	}
	for _, t := range o.Tracks {
		home := ofKind(t.ObjectKind)
		home.Tracks = append(home.Tracks, t)
	}
	for _, ep := range o.Episodes {
		home := &main
		if ep.Alert != nil {
			home = ofKind(ep.Alert.Object.Kind)
		}
		home.Episodes = append(home.Episodes, ep)
	}
	return all
}

func objectOf(o *v1.Object, op *v1.Operator, stream string, rules *ruleset.Set) fields {
	return func(f *snapshot.Fields) {
		snapshot.Object(f, "object", &o.Object)
		snapshot.Bool(f, "cluster_scoped", &o.ClusterScoped)
		snapshot.Bool(f, "owner", &o.Owned)
		snapshot.Int(f, "lines", &o.Lines)
		snapshot.Int(f, "reconciles", &o.Passes)
		snapshot.Int(f, "conflicts", &o.Conflicts)
		snapshot.Int(f, "errors", &o.Errors)
		if o.Trace != nil {
			snapshot.Struct(f, "trace", traceOf(o.Trace))
		}
		writeList(f, "counters", o.Tracks, func(f *snapshot.Fields, t *v1.Track) { writeCounter(f, t, keyOf(t, o, op, rules)) })
		snapshot.Int(f, "last", &o.Last)
		snapshot.String(f, "stream", &stream)
		snapshot.Int(f, "seen", &o.Seen)
		snapshot.Bool(f, "dirty", &o.Dirty)
		writeList(f, "episodes", o.Episodes, writeEpisode)
		var events []snapshot.Row
		for _, tally := range o.Tallies {
			events = append(events, snapshot.Row{int64(tally.ID), tally.Count, tally.At})
		}
		writeRows(f, "events", 3, events...)
	}
}

// writeEpisode leaves out that a rule ignored the episode: the first judging finds that again.
func writeEpisode(f *snapshot.Fields, ep *v1.Episode) {
	snapshot.String(f, "rule", &ep.Rule)
	snapshot.Int(f, "finished", &ep.Closed)
	if ep.Alert == nil {
		return
	}
	history.StoreRun(f, &ep.Run)
	snapshot.Alert(f, "alert", &ep.Alert)
	snapshot.Bool(f, "migrated", new(true))
	snapshot.Int(f, "changed_at", &ep.Changed)
	snapshot.Int(f, "earlier", &ep.Earlier)
	snapshot.Int(f, "earlier_at", &ep.Split)
}

func traceOf(t *v1.Trace) fields {
	writeStep := func(f *snapshot.Fields, s v1.Step) {
		snapshot.Text(f, "text", &s.Text)
		snapshot.Line(f, "line", &s.Line)
		snapshot.String(f, "action", &s.Action)
		snapshot.Object(f, "target", &s.Target)
		snapshot.Bool(f, "notable", &s.Telling)
		snapshot.Int(f, "count", &s.Count)
		snapshot.Int(f, "at", &s.At)
		snapshot.Int(f, "key", &s.Key)
		snapshot.Int(f, "opening", &s.Lead)
	}
	return func(f *snapshot.Fields) {
		snapshot.Int(f, "troubled_at", &t.Stirred)
		writeList(f, "steps", t.Steps, writeStep)
		writeList(f, "previous", t.Before, writeStep)
		snapshot.Int(f, "left", &t.Left)
		snapshot.Int(f, "next", &t.Next)
		snapshot.Int(f, "interval", &t.Interval)
		snapshot.Int(f, "at", &t.At)
		snapshot.Int(f, "reconcile", &t.Pass)
	}
}

// counterKey is the detector, label and hash of the counter that a track becomes.
type counterKey struct {
	detector, label string
	hash            uint64
}

func keyOf(t *v1.Track, o *v1.Object, op *v1.Operator, rules *ruleset.Set) counterKey {
	note := cmp.Or(t.Note, &v1.Note{})
	switch t.Kind {
	case v1.PassByID, v1.PassByStart, v1.PassByEnd, v1.PassByMessage:
		return counterKey{ruleset.ReconcileLoop, [...]string{"id", "start", "end", "message"}[t.Kind], t.Key}
	case v1.Polls:
		return counterKey{ruleset.ReconcileLoop, "requeue", uint64(note.Pause / 1000)}
	case v1.Conflicts:
		return counterKey{ruleset.ConflictStorm, "", t.Key}
	case v1.Errors:
		// Without an object, an error was counted if it was of a watch, or the log named no objects.
		if o.Name == "" && op.Coverage.Tied*20 < op.Coverage.Lines && !strings.Contains(note.Text, "failed to list") {
			return counterKey{ruleset.StuckError, "unattributed", t.Key}
		}
		return counterKey{ruleset.StuckError, "", t.Key}
	case v1.Creates:
		return counterKey{ruleset.CreateDelete, "create", t.Key}
	case v1.Deletes:
		return counterKey{ruleset.CreateDelete, "delete", t.Key}
	case v1.Changes:
		return counterKey{ruleset.ValueFlap, "", t.Key}
	case v1.Restarts:
		return counterKey{ruleset.OperatorRestarts, "", t.Key}
	}
	for _, rule := range rules.Rules {
		if rule.Match != nil && detect.Hash(rule.Name) == t.Key {
			return counterKey{ruleset.Custom, rule.Name, ruleset.MatchKey(rule.Match)}
		}
	}
	return counterKey{ruleset.Custom, "", t.Key} // its rule is gone
}

// writeCounter leaves out the ids at the edges of earlier batches, which have no times and only served a shuffled backlog.
func writeCounter(f *snapshot.Fields, t *v1.Track, key counterKey) {
	note := cmp.Or(t.Note, &v1.Note{})
	snapshot.String(f, "detector", &key.detector)
	snapshot.String(f, "label", &key.label)
	snapshot.Int(f, "hash", &key.hash)
	snapshot.String(f, "controller", &t.Controller)
	history.StoreSeries(f, &t.Series)
	snapshot.Int(f, "total", &t.Total)
	if note.Line != "" || note.Text != "" && t.Kind != v1.Changes {
		snapshot.Struct(f, "example", &detect.Example{Text: note.Text, Line: note.Line, At: note.At})
	}
	snapshot.Bool(f, "once_per_second", new(t.Kind == v1.PassByMessage))
	snapshot.Bool(f, "in_episode", &t.Proven)
	var reconciles []snapshot.Row
	for _, id := range slices.Backward(t.IDs.Recent[:]) {
		if id != 0 {
			reconciles = append(reconciles, snapshot.Row{t.Latest(), int64(id)})
		}
	}
	writeRows(f, "reconciles", 3, reconciles...)
	snapshot.Int(f, "last_seen", new(max(t.Latest(), note.At)))
	snapshot.Bool(f, "active", &t.Fresh)
	snapshot.Bool(f, "late", &t.Late)
	switch t.Kind {
	case v1.Creates, v1.Deletes:
		snapshot.Struct(f, "state", fields(func(f *snapshot.Fields) {
			snapshot.Object(f, "target", &note.Target)
			snapshot.Bool(f, "done", &note.Done)
		}))
	case v1.Changes:
		snapshot.Struct(f, "state", fieldStateOf(note))
	case v1.Restarts:
		snapshot.Struct(f, "state", containerStateOf(note))
	}
}

func fieldStateOf(note *v1.Note) fields {
	return func(f *snapshot.Fields) {
		snapshot.Text(f, "name", &note.Text)
		snapshot.Object(f, "target", &note.Target)
		snapshot.String(f, "controller", &note.Controller)
		snapshot.Bool(f, "reports_changes", &note.Unchained)
		snapshot.Struct(f, "values", fields(func(f *snapshot.Fields) {
			snapshot.Int(f, "walked", &note.Walks)
			snapshot.Int(f, "brief", &note.Hasty)
			seen := map[string]bool{}
			writeList(f, "samples", note.Samples, func(f *snapshot.Fields, s v1.Sample) {
				snapshot.Int(f, "at", new(s.From*1e6))
				snapshot.Int(f, "value", new(uint32(detect.Hash(s.Text))|1))
				if seen[s.Text] {
					snapshot.Int(f, "verdict", new(1)) // a return to an earlier value
				}
				snapshot.Text(f, "text", &s.Text)
				seen[s.Text] = true
			})
		}))
	}
}

func containerStateOf(note *v1.Note) fields {
	// A start with no banner was that of a new container, and the latest of those have their ids kept in order.
	containers, idOf := note.Containers, map[int64]uint64{}
	for _, sign := range slices.Backward(note.Signs) {
		if last := len(containers) - 1; sign.Life == v1.LifeStart && sign.Key == 0 && last >= 0 {
			idOf[sign.At], containers = containers[last], containers[:last]
		}
	}
	return func(f *snapshot.Fields) {
		snapshot.String(f, "namespace", &note.Target.Namespace)
		snapshot.String(f, "pod", &note.Target.Name)
		writeList(f, "events", note.Signs, func(f *snapshot.Fields, sign v1.Sign) {
			snapshot.Int(f, "at", &sign.At)
			snapshot.String(f, "what", &sign.Life)
			if sign.Life == v1.LifeStart {
				snapshot.Int(f, "banner", &sign.Key)
				snapshot.Bool(f, "inherited", new(true))
			}
			if sign.Life == v1.LifeStart && sign.Key == 0 {
				snapshot.Int(f, "container_id", new(idOf[sign.At]))
			}
			snapshot.Text(f, "cause", &sign.Cause)
			snapshot.Text(f, "object", &sign.About)
		})
	}
}
