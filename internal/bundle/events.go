package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

// event has the fields of both APIs for Events.
type event struct {
	InvolvedObject      reference   `json:"involvedObject,omitzero"`
	Regarding           reference   `json:"regarding,omitzero"`
	Reason              string      `json:"reason,omitempty"`
	Message             string      `json:"message,omitempty"`
	Note                string      `json:"note,omitempty"`
	Type                string      `json:"type,omitempty"`
	Source              reporter    `json:"source,omitzero"`
	DeprecatedSource    reporter    `json:"deprecatedSource,omitzero"`
	ReportingComponent  string      `json:"reportingComponent,omitempty"`
	ReportingController string      `json:"reportingController,omitempty"`
	Count               json.Number `json:"count,omitempty"`
	DeprecatedCount     json.Number `json:"deprecatedCount,omitempty"`
	First               string      `json:"firstTimestamp,omitempty"`
	DeprecatedFirst     string      `json:"deprecatedFirstTimestamp,omitempty"`
	Last                string      `json:"lastTimestamp,omitempty"`
	DeprecatedLast      string      `json:"deprecatedLastTimestamp,omitempty"`
	EventTime           string      `json:"eventTime,omitempty"`
	Series              struct {
		Count json.Number `json:"count"`
		Last  string      `json:"lastObservedTime"`
	} `json:"series,omitzero"`
}

type reference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	FieldPath  string `json:"fieldPath,omitempty"`
}

type reporter struct {
	Component string `json:"component"`
}

type sortedEvent struct {
	at, count int64
	line      []byte
}

// addEvent keeps an Event as one line of today's JSON, which is read as any log's is.
func (c *collector) addEvent(o *object) {
	o.InvolvedObject, o.Regarding = cmp.Or(o.InvolvedObject, o.Regarding), reference{}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // strings and numbers cannot fail
		Metadata metadata `json:"metadata"`
		event
	}{o.metadata, o.event})
	e, _ := layout.ParseEvent(line.String())
	m, id := &c.manifests, strings.Join([]string{e.ID, e.Object.String(), e.Reason}, " ")
	if e.LatestAt != 0 {
		m.noteTime(time.Unix(0, e.LatestAt).UTC())
	}
	if e.ID == "" {
		id = line.String()
	}
	if m.events == nil {
		m.events = map[string]sortedEvent{}
	}
	if e.Count > m.events[id].count {
		m.events[id] = sortedEvent{e.LatestAt, e.Count, line.Bytes()}
		m.eventBytes += line.Len()
	}
	if m.eventBytes > maxEventBytes {
		c.flushEvents()
	}
}

// flushEvents makes a log of the Events that have gathered.
func (c *collector) flushEvents() {
	m := &c.manifests
	if len(m.events) == 0 {
		return
	}
	var lines bytes.Buffer
	for _, e := range slices.SortedFunc(maps.Values(m.events), func(a, b sortedEvent) int { return cmp.Or(cmp.Compare(a.at, b.at), bytes.Compare(a.line, b.line)) }) {
		lines.Write(e.line)
	}
	m.events, m.eventBytes = nil, 0
	log := Log{Name: "the Events of " + c.root.name, Source: withOperator(model.Source{Container: "events"}, c.Operator), Trusted: true}
	var err error
	log.Open, log.Size, err = c.spool.add(&lines)
	c.gap(log.Name, err)
	c.Events = append(c.Events, log)
}
