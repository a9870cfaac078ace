package layout

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// KubeEvent is a Kubernetes Event, of either API style.
type KubeEvent struct {
	// ID is the same each time that the Event is sent again with a higher Count.
	ID                       string
	Object                   model.Object
	Container                string
	Reporter                 string
	Reason, Message, Type    string
	Count, FirstAt, LatestAt int64
}

// ParseEvent reads a Kubernetes Event, bare or under an exporter's "event" key.
func ParseEvent(record string) (KubeEvent, bool) {
	if !strings.HasPrefix(trimLeft(record), "{") {
		return KubeEvent{}, false
	}
	members := gjson.Parse(record).Map()
	if inner := members["event"]; inner.IsObject() {
		members = inner.Map()
	}
	about := members["involvedObject"]
	if !about.IsObject() {
		about = members["regarding"]
	}
	if !about.IsObject() {
		return KubeEvent{}, false
	}
	metadata, series := members["metadata"], members["series"]
	at := func(values ...gjson.Result) (nanos int64) {
		for _, value := range values {
			nanos = cmp.Or(nanos, ParseStamp(value.Str).Nanos)
		}
		return nanos
	}
	event := KubeEvent{
		ID: metadata.Get("uid").Str + metadata.Get("name").Str,
		Object: model.Object{
			Group: GroupOf(about.Get("apiVersion").Str), Kind: about.Get("kind").Str,
			Namespace: about.Get("namespace").Str, Name: about.Get("name").Str,
		},
		Reporter: cmp.Or(members["source"].Get("component").Str, members["reportingComponent"].Str,
			members["reportingController"].Str, members["deprecatedSource"].Get("component").Str),
		Reason:  members["reason"].Str,
		Message: cmp.Or(members["message"].Str, members["note"].Str),
		Type:    members["type"].Str,
		Count:   max(members["count"].Int(), series.Get("count").Int(), members["deprecatedCount"].Int(), 1),
		FirstAt: at(members["firstTimestamp"], members["deprecatedFirstTimestamp"], members["eventTime"]),
		LatestAt: at(series.Get("lastObservedTime"), members["lastTimestamp"], members["deprecatedLastTimestamp"],
			members["eventTime"], metadata.Get("creationTimestamp")),
	}
	if _, container, ok := strings.Cut(about.Get("fieldPath").Str, "{"); ok {
		event.Container = strings.TrimSuffix(container, "}")
	}
	return event, true
}

// FromNode reports whether the Event comes from the machinery that runs every
// pod, the kubelet or the scheduler, rather than from a controller.
func (e *KubeEvent) FromNode() bool {
	return e.Reporter == "kubelet" || e.Reporter == "default-scheduler" || e.Reporter == "" && e.Container != ""
}

// GroupOf returns the API group of an apiVersion such as apps/v1. The group
// "extensions" is left out, because its objects are also served by other groups.
func GroupOf(apiVersion string) string {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup || group == "extensions" {
		return ""
	}
	return group
}
