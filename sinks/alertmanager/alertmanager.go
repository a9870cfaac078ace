// Package alertmanager hands alerts to Alertmanager's API v2, and repeats them
// while they fire, so that teams keep their own routing and silences.
package alertmanager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/post"
	"github.com/loopwatch/loopwatch/sinks/internal/promalert"
)

const (
	// leaseIntervals is how many resends may be missed before Alertmanager ends an alert itself.
	leaseIntervals = 4
	// requestAlerts bounds one request.
	requestAlerts = 200
	// maxEnded bounds the resolutions kept for repeating.
	maxEnded = 10000
)

// Config holds one Alertmanager's settings. Its URL is the base address or that of the alerts API.
type Config struct {
	sinks.Endpoint `mapstructure:",squash"`
	// Labels are fixed labels for every alert.
	Labels map[string]string `mapstructure:"labels"`
	// ResendInterval is how often firing alerts are repeated; zero means a minute.
	ResendInterval time.Duration `mapstructure:"resend_interval"`
}

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	own := []string{"alertname", "alert_id", "job", "detector", "severity", "operator", "namespace", "name"}
	errs := []error{post.Validate(c.Endpoint), promalert.ValidateStatic(c.Labels, own)}
	if c.ResendInterval != 0 && c.ResendInterval < time.Second {
		errs = append(errs, fmt.Errorf("resend_interval: %s is too short; use 1s or more, such as 1m", c.ResendInterval))
	}
	return errors.Join(errs...)
}

type sink struct {
	client   *post.Client
	links    sinks.Links
	labels   prom.LabelSet
	interval time.Duration
	// ended holds recent resolutions by keyOf. They are repeated for one
	// lease, and keep a stale list of firing alerts from reviving them.
	ended map[string]prom.Alert
}

// New returns an Alertmanager sink, which is also a sinks.Refresher.
func New(cfg Config, links sinks.Links) (sinks.Sink, error) {
	client, err := post.New(cfg.Endpoint, "/api/v2/alerts")
	if err != nil {
		return nil, err
	}
	return &sink{
		client: client, links: links, labels: promalert.Set(cfg.Labels),
		interval: cmp.Or(cfg.ResendInterval, time.Minute), ended: map[string]prom.Alert{},
	}, nil
}

func (s *sink) Wants(n model.Notification) bool {
	return n.Changed > 0 && n.Reason != model.ReasonPast
}

func (s *sink) Send(ctx context.Context, n model.Notification) error {
	now := time.Now()
	var alerts []prom.Alert
	for _, a := range n.Changes() {
		if a.PreviousSeverity != "" {
			// Severity is a label, so to Alertmanager this is another alert, and the former one must end.
			former := a
			former.Severity, former.Status = a.PreviousSeverity, model.Resolved
			alerts = append(alerts, s.note(former, now))
		}
		alerts = append(alerts, s.note(a, now))
	}
	return s.post(ctx, alerts)
}

// note converts a change, and remembers it if it is an end.
func (s *sink) note(a model.Alert, now time.Time) prom.Alert {
	alert := s.convert(a, now)
	delete(s.ended, keyOf(a))
	if !active(a) && len(s.ended) < maxEnded {
		s.ended[keyOf(a)] = alert
	}
	return alert
}

// keyOf tells alerts apart as Alertmanager does.
func keyOf(a model.Alert) string { return a.ID + " " + string(a.Severity) }

func (s *sink) RefreshInterval() time.Duration { return s.interval }

func (s *sink) Refresh(ctx context.Context, firing []model.Alert) error {
	now := time.Now()
	maps.DeleteFunc(s.ended, func(_ string, a prom.Alert) bool { return now.Sub(a.EndsAt) > leaseIntervals*s.interval })
	alerts := slices.Collect(maps.Values(s.ended))
	for _, a := range firing {
		if _, ended := s.ended[keyOf(a)]; !ended {
			alerts = append(alerts, s.convert(a, now))
		}
	}
	return s.post(ctx, alerts)
}

// convert takes the end from the wall clock, as Alertmanager does: log time may be far behind, or ahead.
func (s *sink) convert(a model.Alert, now time.Time) prom.Alert {
	alert := prom.Alert{
		Labels: s.labels.Merge(promalert.Labels(a)), Annotations: promalert.Annotations(a, s.links),
		StartsAt: a.StartedAt, EndsAt: now.UTC(), GeneratorURL: s.links.Page(a.ID),
	}
	if a.StartedAt.IsZero() || a.StartedAt.After(now) {
		alert.StartsAt = now.UTC()
	}
	if active(a) {
		alert.EndsAt = alert.EndsAt.Add(leaseIntervals * s.interval)
	}
	return alert
}

// active is false for a silenced alert too. Alertmanager would go on repeating it to its own receivers.
func active(a model.Alert) bool { return a.Status == model.Firing && len(a.SilencedBy) == 0 }

// post goes on after a permanent refusal, which concerns only the alerts of that request.
func (s *sink) post(ctx context.Context, alerts []prom.Alert) error {
	var refused error
	for chunk := range slices.Chunk(alerts, requestAlerts) {
		body, err := json.Marshal(chunk)
		if err != nil {
			return &sinks.Error{Reason: "encode the alerts: " + err.Error(), Permanent: true}
		}
		if _, err = s.client.Post(ctx, "application/json", body, nil); sinks.IsPermanent(err) {
			refused = err
		} else if err != nil {
			return err
		}
	}
	return refused
}
