package engine

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// mostBatches is how many recent batches are known again when a shipper repeats them.
const mostBatches = 1 << 15

// Ingest takes a batch that has been through Route. at is the stream's time for
// it. The engine keeps no reference to the batch.
func (e *Engine) Ingest(b model.Batch, at time.Time) {
	if len(b.Records) == 0 {
		return
	}
	e.Now = at.UnixMilli()
	name := b.Source.Operator()
	op := e.operator(name, b.Source.Cluster, func() string { return e.admit(name, &b) })
	switch {
	case op == nil:
		e.stats.SkippedLines += int64(len(b.Records))
		return
	case !b.Distinct && e.repeats(&b):
		e.stats.RepeatedBatches++
		return
	}
	e.Batch++
	stream, isNew := op.stream(&b.Source, e.Seen)
	// Records are read a few at a time, so that their events stay in the processor's cache.
	const run = 256
	for records := b.Records; len(records) > 0; {
		entries := e.entries[:0]
		for len(records) > 0 && (len(entries) < run || !layout.Opens(records[0].Line) && len(entries) < 16*run) {
			entry := layout.Entry{Source: &b.Source, Text: layout.Clean(records[0].Line)}
			if !records[0].Time.IsZero() {
				entry.Time = records[0].Time.UnixNano()
			}
			entries, records = stream.Joiner.Push(entries, entry, false), records[1:]
		}
		for i := range entries {
			entries[i].Source = &b.Source // a joined record's may be an earlier batch's
		}
		events := e.reader.Read(e.events[:0], entries)
		stream.Resolve(events, at, true)
		if isNew && len(events) > 0 {
			e.noteContainer(op, &events[0])
			isNew = false
		}
		e.observe(op, events)
		clear(entries)
		clear(events)
		e.entries, e.events = entries, events
	}
	// What the next batch needs of this one is now part of the state.
	stream.Owner.Name, stream.OwnerController = e.masker.Clean(stream.Owner.Name, longestName), e.masker.Clean(stream.OwnerController, longestName)
	for i := range stream.Joiner.Held {
		if held := &stream.Joiner.Held[i]; held.Source != nil {
			held.Source, held.Text = nil, e.masker.Clean(held.Text, layout.MaxRecord)
		}
	}
}

// noteContainer takes a new container in a pod for a start, which an operator
// with no banner gives no other sign of. A pod that keeps its name when it is
// replaced is left out: there a new container may be a deployment.
func (e *Engine) noteContainer(op *operator, first *model.Observation) {
	source := first.Source
	if source.ContainerID != "" && len(source.Pod)-len(model.WorkloadOf(source.Pod)) > len("-999") {
		e.count(op, &model.Observation{Source: source, Time: first.Time, Process: model.ContainerSeen, Background: true})
	}
}

// repeats reports whether a batch equals a recent one, and remembers it.
func (e *Engine) repeats(b *model.Batch) bool {
	s := &b.Source
	sum := xxhash.Sum64String(strings.Join([]string{s.Cluster, s.Namespace, s.Workload, s.Pod, s.Container, s.ContainerID}, "\x00"))
	var link [24]byte
	for i := range b.Records {
		binary.LittleEndian.PutUint64(link[0:], sum)
		binary.LittleEndian.PutUint64(link[8:], uint64(b.Records[i].Time.UnixNano()))
		binary.LittleEndian.PutUint64(link[16:], xxhash.Sum64String(b.Records[i].Line))
		sum = xxhash.Sum64(link[:])
	}
	if _, ok := e.seen[sum]; ok {
		return true
	}
	if len(e.Batches) == mostBatches {
		for _, old := range e.Batches[:mostBatches/8] {
			delete(e.seen, old)
		}
		e.Batches = slices.Delete(e.Batches, 0, mostBatches/8)
	}
	e.seen[sum], e.Batches = struct{}{}, append(e.Batches, sum)
	return false
}

// admit says why a workload counts as an operator, or "" if nothing shows that it does.
func (e *Engine) admit(name string, b *model.Batch) string {
	if by := e.admitByName(name); by != "" {
		return by
	}
	if first := b.Records[0].Line; layout.MayBeEvent(first) {
		if event, ok := layout.ParseEvent(first); ok {
			if event.FromNode() {
				return ""
			}
			return "events"
		}
	}
	// A controller's vocabulary is on line after line, so a sample finds it. The
	// stride is prime, so as not to keep step with a pass.
	const head, stride = 32, 13
	for i := range b.Records {
		if (i < head || i%stride == 0) && slices.ContainsFunc(e.set.Admission.Phrases, func(texts []string) bool { return containsAll(b.Records[i].Line, texts) }) {
			return "vocabulary"
		}
	}
	return ""
}

func (e *Engine) admitByName(name string) string {
	if matchesAny(e.cfg.Operators.Include, name) {
		return "configuration"
	}
	workload := "-" + name[strings.LastIndexByte(name, '/')+1:] + "-"
	if slices.ContainsFunc(e.set.Admission.Names, func(word string) bool { return strings.Contains(workload, "-"+word+"-") }) {
		return "name"
	}
	return ""
}

func matchesAny(patterns []string, operator string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return pattern != "" && ruleset.MatchOperator(pattern, operator) })
}

func containsAll(line string, texts []string) bool {
	for _, text := range texts {
		if !strings.Contains(line, text) {
			return false
		}
	}
	return true
}
