package demo

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// FightPlot says what the simulated audit log shows.
const FightPlot = "Argo CD and an autoscaler fight over Deployment checkout/web, and neither logs it"

// turnInterval is the time from one side's write to the other's.
const turnInterval = 15 * time.Second

// Fight is the audit log of a GitOps tool that resets the replicas which an autoscaler has raised.
type Fight struct {
	turns int
	due   time.Time
}

// NewFight returns a fight that has gone on for some minutes.
func NewFight(present time.Time) *Fight { return &Fight{due: present.Add(-4 * time.Minute)} }

// Until returns the events before end that no earlier call returned.
func (f *Fight) Until(end time.Time) (events []string) {
	sides := [...]side{
		{"kube-system:horizontal-pod-autoscaler", "kube-controller-manager", "update", "scale", "Scale", 6},
		{"argocd:argocd-application-controller", "argocd-controller", "patch", "", "Deployment", 2},
	}
	for ; f.due.Before(end); f.due, f.turns = f.due.Add(turnInterval), f.turns+1 {
		events = append(events, sides[f.turns%2].event(f.turns, f.due))
	}
	return events
}

type side struct {
	account, manager, verb, subresource, kind string
	replicas                                  int
}

func (s side) event(turn int, at time.Time) string {
	return fmt.Sprintf(`{"level":"RequestResponse","auditID":"demo-%d","stage":"ResponseComplete","requestURI":%q,"verb":%q,`+
		`"user":{"username":"system:serviceaccount:%s"},"userAgent":"%s/v0.0.0",`+
		`"objectRef":{"resource":"deployments","namespace":"checkout","name":"web","apiGroup":"apps","subresource":%q},"responseStatus":{"code":200},`+
		`"responseObject":{"kind":%q,"metadata":{"resourceVersion":"%d"},"spec":{"replicas":%d}},"stageTimestamp":%q}`,
		turn, strings.TrimSuffix("/apis/apps/v1/namespaces/checkout/deployments/web/"+s.subresource, "/"), s.verb,
		s.account, s.manager, s.subresource, s.kind, 1000+turn, s.replicas, at.UTC().Format(time.RFC3339Nano))
}

// Run posts the events so far, and then each new one, to the loopwatch at a base URL, as the API server's webhook does.
func (f *Fight) Run(ctx context.Context, url string) error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for ready := false; ; {
		if ready = ready || call(ctx, http.MethodGet, url+"/readyz", "") == nil; ready {
			list := `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + strings.Join(f.Until(time.Now()), ",") + "]}"
			if err := call(ctx, http.MethodPost, url+"/audit/"+MainCluster, list); err != nil && ctx.Err() == nil {
				return fmt.Errorf("delivering the simulated audit log: %w", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func call(ctx context.Context, method, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return nil
}
