package source

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

// eventsNamespace stands in for the namespace of a controller known only by its Events.
const eventsNamespace = "events"

// Route splits a batch by the operator that its lines belong to, which is not
// always their sender: Kubernetes Events come from an exporter, and lines sent
// with no identity may carry it in a prefix. Equal batches are split alike.
func Route(b model.Batch) []model.Batch {
	anonymous := b.Source.Pod == ""
	// A shipper with no parser for the runtime's files sends lines still wrapped.
	wrapped := anonymous || len(b.Records) > 0 && layout.IsWrapped(b.Records[0].Line)
	if !wrapped && !slices.ContainsFunc(b.Records, func(r model.Record) bool { return layout.MayBeEvent(r.Line) }) {
		return []model.Batch{b}
	}
	var routed []model.Batch
	index := map[model.Source]int{}
	add := func(entries []layout.Entry) {
		for _, entry := range entries {
			source := *entry.Source
			if !anonymous {
				source = b.Source
			}
			if target, ok := EventSource(entry.Text, source.Cluster); ok {
				source = target
			}
			at, ok := index[source]
			if !ok {
				at = len(routed)
				index[source] = len(routed)
				routed = append(routed, model.Batch{Source: source, Distinct: b.Distinct})
			}
			record := model.Record{Line: entry.Text, Partial: entry.Partial}
			if entry.Time != 0 {
				record.Time = time.Unix(0, entry.Time)
			}
			routed[at].Records = append(routed[at].Records, record)
		}
	}
	splitter := layout.Splitter{Base: b.Source, Bare: !wrapped}
	var entries []layout.Entry
	for _, record := range b.Records {
		var at int64
		if !record.Time.IsZero() {
			at = record.Time.UnixNano()
		}
		if record.Partial {
			entries = append(entries[:0], layout.Entry{Source: &b.Source, Time: at, Text: record.Line, Partial: true})
		} else {
			entries = splitter.Push(entries[:0], record.Line, at)
		}
		add(entries)
	}
	add(splitter.Flush(nil))
	return routed
}

// EventSource returns whom a line is judged under, if it is a Kubernetes Event:
// the workload of the pod that the kubelet reports on, or else the controller that sent it.
func EventSource(line, cluster string) (model.Source, bool) {
	if !layout.MayBeEvent(line) {
		return model.Source{}, false
	}
	event, ok := layout.ParseEvent(line)
	if ok && event.FromNode() && event.Object.Kind == "Pod" {
		return model.Source{Cluster: cluster, Namespace: event.Object.Namespace, Pod: event.Object.Name, Container: event.Container}, true
	}
	// A leader election's Event is from "pod_id".
	reporter, _, _ := strings.Cut(strings.ReplaceAll(event.Reporter, "/", "."), "_")
	return model.Source{Cluster: cluster, Namespace: eventsNamespace, Workload: cmp.Or(model.WorkloadOf(reporter), model.UnknownOperator)}, ok
}
