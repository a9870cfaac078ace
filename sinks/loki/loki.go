// Package loki stores each alert's firing and resolving as a line in Loki,
// through an acknowledged push.
package loki

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/post"
	"github.com/loopwatch/loopwatch/sinks/internal/promalert"
)

// statusBlocked is Loki's answer while ingestion is blocked: a 2xx, though nothing was stored.
const statusBlocked = 260

type sink struct {
	cfg    Config
	client *post.Client
}

// New returns a Loki sink.
func New(cfg Config) (sinks.Sink, error) {
	client, err := post.New(cfg.Endpoint, "/loki/api/v1/push")
	if err != nil {
		return nil, err
	}
	return &sink{cfg: cfg, client: client}, nil
}

func (s *sink) Wants(n model.Notification) bool {
	return n.Changed > 0 && n.Reason != model.ReasonSilenced && !n.Watched
}

func (s *sink) Send(ctx context.Context, n model.Notification) error {
	body, err := s.encode(n)
	if err != nil {
		return &sinks.Error{Reason: "encode the push: " + err.Error(), Permanent: true}
	}
	header := http.Header{}
	if s.cfg.Tenant != "" {
		header.Set("X-Scope-OrgID", s.cfg.Tenant)
	}
	answer, err := s.client.Post(ctx, "application/x-protobuf", snappy.Encode(nil, body), header)
	if answer.Status == statusBlocked {
		return &sinks.Error{Reason: "HTTP 260: Loki has blocked ingestion for this tenant"}
	}
	return err
}

// encode depends on n alone. A retry is then the same labels, time and text,
// which Loki stores once. The time is the notification's, because Loki refuses
// one as old as a backlog can be.
func (s *sink) encode(n model.Notification) ([]byte, error) {
	var request push.PushRequest
	for _, a := range n.Changes() {
		line, err := json.Marshal(a)
		if err != nil {
			return nil, err
		}
		labels, metadata := s.labelsOf(a, n.Incident)
		at := slices.IndexFunc(request.Streams, func(stream push.Stream) bool { return stream.Labels == labels })
		if at < 0 {
			at, request.Streams = len(request.Streams), append(request.Streams, push.Stream{Labels: labels})
		}
		request.Streams[at].Entries = append(request.Streams[at].Entries, push.Entry{Timestamp: n.At, Line: string(line), StructuredMetadata: metadata})
	}
	return request.Marshal()
}

// labelsOf divides an alert's fields into stream labels and structured metadata.
func (s *sink) labelsOf(a model.Alert, incident string) (string, push.LabelsAdapter) {
	// The inputs know loopwatch's own alerts by this job, and never read them back.
	fields, chosen := boundedFields(a), map[string]string{"job": "loopwatch"}
	for _, name := range s.cfg.alertLabels() {
		chosen[name] = fields[name]
	}
	labels := promalert.Set(s.cfg.Labels).Merge(promalert.Set(chosen))

	maps.Copy(fields, map[string]string{"alert_id": a.ID, "incident": incident, "name": a.Object.Name, "controller": a.Controller})
	rest := promalert.Set(fields)
	var metadata push.LabelsAdapter
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if _, isLabel := labels[name]; !isLabel {
			metadata = append(metadata, push.LabelAdapter{Name: string(name), Value: string(rest[name])})
		}
	}
	return labels.String(), metadata
}
