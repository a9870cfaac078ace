// Package alertwatch runs the watch of package why for a new alert, so that the
// alert can name the field that keeps changing and who changes it. It only reads,
// and makes no request for Secrets.
package alertwatch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/why"
)

const (
	// maxPerIncident bounds the watches of one incident. Its objects fail alike, so one that finds something is enough.
	maxPerIncident = 3
	// maxWait is how long an alert may wait for its turn.
	maxWait = 10 * time.Minute
	// overheadTimeout bounds all that a watch does besides watching.
	overheadTimeout = time.Minute

	maxFindings, maxBlindSpots = 3, 3
	maxTextBytes               = 1000
)

// Watcher watches one cluster.
type Watcher struct {
	cfg    Config
	client *kube.Client
	masker *mask.Masker
}

// New loads the kubeconfig, or the pod's service account. It does not yet talk to the server.
func New(cfg Config, masker *mask.Masker, userAgent string) (*Watcher, error) {
	access := kube.Config{Kubeconfig: cfg.Kubeconfig, Context: cfg.Watch.Context, UserAgent: userAgent}
	if cfg.Watch.InCluster {
		// With an empty kubeconfig, and not with none, the client passes over KUBECONFIG and ~/.kube/config.
		access.Kubeconfig = os.DevNull
	}
	client, err := kube.NewClient(access)
	switch {
	case err != nil && cfg.Watch.InCluster:
		return nil, errors.New("watch.in_cluster: no service account is mounted here; outside a pod, set kubeconfig")
	case err != nil:
		return nil, err
	}
	return &Watcher{cfg: cfg, client: client, masker: masker}, nil
}

// Host is the API server's address.
func (w *Watcher) Host() string { return w.client.Host }

// Choose returns the alert of a notification that is to be watched, or nil.
// Placements are the correlator's, and show what has been watched already.
func (w *Watcher) Choose(n model.Notification, placements map[string]model.Placement) *model.Alert {
	if n.Recipient != "" || n.Watched || n.Status() != model.Firing || n.Reason == model.ReasonSilenced {
		return nil
	}
	var watched []model.Object
	for _, p := range placements {
		if p.Incident != n.Incident || p.Watch == nil {
			continue
		}
		if watched = append(watched, p.Watch.Object); len(p.Watch.Findings) > 0 || len(watched) == maxPerIncident {
			return nil
		}
	}
	changes := n.Changes()
	at := slices.IndexFunc(changes, func(a model.Alert) bool {
		// The audit log may have shown the fields already.
		worthIt := a.Status == model.Firing && a.Object.Name != "" && len(a.Evidence.Fields) == 0
		return worthIt && a.Cluster == w.cfg.Watch.Cluster && placements[a.ID].Watch == nil && !slices.Contains(watched, subjectOf(&a))
	})
	if at < 0 {
		return nil
	}
	return &changes[at]
}

// subjectOf returns an alert's object or, if the log does not give its kind, a child whose kind it does give.
func subjectOf(a *model.Alert) model.Object {
	for _, o := range slices.Concat([]model.Object{a.Object}, a.Targets) {
		if o.Name != "" && o.Kind+o.Resource != "" {
			if o.Namespace == "" {
				o.Namespace = a.Object.Namespace
			}
			return o
		}
	}
	return a.Object
}

// Watch blocks for the length of the watch. A failure is part of its result. Waited is how long ago the alert was told.
func (w *Watcher) Watch(ctx context.Context, a *model.Alert, waited time.Duration) model.Watch {
	result := model.Watch{Object: subjectOf(a)}
	report, err := w.run(ctx, result.Object, waited)
	result.At = time.Now().UTC()
	if err != nil {
		result.Error = w.masker.Clean(err.Error(), maxTextBytes)
		return result
	}
	result.Seconds = report.Duration.Round(time.Second).Seconds()
	result.BlindSpots = report.BlindSpots[:min(len(report.BlindSpots), maxBlindSpots)]
	for _, f := range report.Findings[:min(len(report.Findings), maxFindings)] {
		result.Findings = append(result.Findings, model.WatchFinding{Object: f.Object, Changes: f.Changes, Summary: f.Summary, Fields: f.Fields, NextStep: f.NextStep})
	}
	if more := len(report.Findings) - len(result.Findings); more > 0 {
		result.BlindSpots = append(slices.Clip(result.BlindSpots), fmt.Sprintf("%d more kept changing; loopwatch why lists them all.", more))
	}
	return result
}

func (w *Watcher) run(ctx context.Context, object model.Object, waited time.Duration) (*why.Report, error) {
	switch {
	case object.Kind+object.Resource == "":
		return nil, errors.New("the log does not give the object's kind")
	case object.MayShareKind(model.Object{Kind: "Secret", Resource: "secrets"}) && object.Group == "":
		return nil, errors.New("serve never reads Secrets; loopwatch why names the key that changes")
	case waited > maxWait:
		return nil, errors.New("its turn did not come within 10 minutes, since one alert is watched at a time")
	}
	ctx, cancel := context.WithTimeout(ctx, w.cfg.Watch.Duration+overheadTimeout)
	defer cancel()
	watch, err := why.New(ctx, w.client, why.Options{Object: object, For: w.cfg.Watch.Duration, Redactor: objdiff.Redactor{Masker: w.masker}})
	if err != nil {
		return nil, err
	}
	return watch.Run(ctx)
}
