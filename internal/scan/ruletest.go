package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Test runs a rule file's test through the engine, and returns how the alerts differ from those expected.
func (s *Scanner) Test(ctx context.Context, t *ruleset.Test) (mismatches []string, err error) {
	offline, err := s.newOfflineEngine()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sorter, sink := sortAudit()
	defer sink.close(sorter)
	var p *pipeline
	for round := range t.Times {
		sink.take = func(e *audit.Event) error {
			e.Time, e.ID = e.Time+int64(round)*int64(t.Every), e.ID+uint64(round)
			return sorter.Add(e)
		}
		logs := &bundle.Contents{Logs: []bundle.Log{bundle.FromReader(t.Name, strings.NewReader(t.Log), t.Operator)}}
		if t.File != "" {
			logs, err = bundle.Open(ctx, []string{t.File}, bundle.Options{Operator: t.Operator, Limits: archive.DefaultLimits()})
		}
		if err == nil {
			p = s.newPipeline(logs, false, sink)
			err = p.read(ctx, slices.Concat(p.pickOperators(), inputsOf(logs.Events)), func(observations []model.Observation, d source.Delivery) error {
				return offline.observe(shift(observations, round, t.Every), d)
			})
			err = errors.Join(err, logs.Close())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Origin, err)
		}
	}
	if err := offline.observeAudit(ctx, sorter, nil, s.Now()); err != nil {
		return nil, err
	}
	offline.Finish()
	result := p.result(offline.Engine)
	if !result.Understood() {
		mismatches = append(mismatches, "no line of the log was understood, or none has a time")
	}
	return append(mismatches, differences(t.Expect, slices.Concat(result.Alerts, result.Advice))...), nil
}

// shift makes observations what they would be that many rounds later: with later times and new ids.
func shift(observations []model.Observation, round int, every time.Duration) []model.Observation {
	for i := range observations {
		o := &observations[i]
		for _, at := range [...]*int64{&o.Stamp.Nanos, &o.Envelope} {
			if *at != 0 {
				*at += int64(round) * int64(every)
			}
		}
		if o.ReconcileID != "" {
			o.ReconcileID += "/" + strconv.Itoa(round)
			o.Reconcile = text.Hash32(o.ReconcileID)
		}
	}
	return observations
}

func differences(expected []ruleset.Expectation, alerts []model.Alert) (mismatches []string) {
	for _, want := range expected {
		at := slices.IndexFunc(alerts, func(a model.Alert) bool {
			return a.Rule == want.Rule && want.Covers(a.Operator, a.Object) &&
				(want.Severity == "" || want.Severity == a.Severity) && (want.Status == "" || want.Status == a.Status)
		})
		if at >= 0 {
			alerts = slices.Delete(alerts, at, at+1)
			continue
		}
		object := model.Object{Kind: want.Kind, Namespace: want.Namespace, Name: want.Name}
		mismatches = append(mismatches, strings.Join(strings.Fields(fmt.Sprintf("missing: %s %s %s %s", want.Rule, want.Severity, want.Status, object)), " "))
	}
	for _, a := range alerts {
		if !a.Advice { // a test may expect advice, but need not
			mismatches = append(mismatches, fmt.Sprintf("unexpected: %s %s %s: %s", a.Rule, a.Severity, a.Status, a.Summary))
		}
	}
	return mismatches
}
