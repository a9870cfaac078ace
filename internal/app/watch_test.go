package app

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/internal/testing/kubetest"
)

func TestANewAlertIsWatchedOnARealAPIServer(t *testing.T) {
	t.Parallel()
	const policy = `{"apiVersion":"audit.k8s.io/v1","kind":"Policy","rules":[{"level":"Metadata","users":["system:serviceaccount:shop:viewer"]}]}`
	cluster := kubetest.Start(t, kubetest.Options{
		Files: map[string]string{"policy.json": policy}, Flags: []string{"--audit-policy-file=policy.json", "--audit-log-path=audit.log"},
	})
	cluster.DefineKind(t, "example.com", "Queue", "queues")
	admin, accounts := cluster.Admin, "/api/v1/namespaces/shop/serviceaccounts"
	admin.Must(t, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"shop"}}`)
	queue := admin.Must(t, http.MethodPost, "/apis/example.com/v1/namespaces/shop/queues", `{"apiVersion":"example.com/v1","kind":"Queue","metadata":{"name":"orders"}}`)
	admin.Must(t, http.MethodPost, accounts, fmt.Sprintf(
		`{"metadata":{"name":"agent","ownerReferences":[{"apiVersion":"example.com/v1","kind":"Queue","name":"orders","uid":%s}]}}`, queue.Get("metadata.uid").Raw))
	var fight sync.WaitGroup
	t.Cleanup(fight.Wait)
	fight.Go(func() {
		for pause.For(t.Context(), 50*time.Millisecond) {
			// A write that fails only makes the fight shorter, which the watch's result would show.
			_, _ = admin.As("platform").Do(http.MethodPatch, accounts+"/agent", `{"imagePullSecrets":[{"name":"pull"}]}`)
			_, _ = admin.As("queue-operator").Do(http.MethodPatch, accounts+"/agent", `{"imagePullSecrets":null}`)
		}
	})

	sinks, cfg := newReceivers(t), testConfig(t)
	cfg.Sinks.Add(sinks.urls)
	cfg.AlertWatch.Kubeconfig = cluster.ServiceAccount(t, "shop", "viewer", "cluster-admin").Kubeconfig(t, "")
	cfg.AlertWatch.Watch.Cluster, cfg.AlertWatch.Watch.Duration = "eu", 4*time.Second
	r := start(t, cfg)
	r.ingest("eu", "queue-operator", loopOn("orders"))
	r.await("the field to be told", sinks.slackHeard("What keeps changing: Reconcile loop on Queue shop/orders"))
	r.await("the webhook to get the field and its manager", func() bool {
		return slices.ContainsFunc(sinks.webhookAlerts(), func(a model.Alert) bool {
			return len(a.Evidence.Fields) > 0 && strings.HasPrefix(a.Evidence.Fields[0].Path, "imagePullSecrets") && slices.Contains(a.Evidence.Fields[0].Managers, "platform")
		})
	})
	if first := sinks.webhookAlerts()[0]; first.Evidence.Watch != nil {
		t.Errorf("the first message waited for the watch: %+v", first)
	}

	r.ingest("us", "elsewhere-operator", loopOn("orders"))
	r.await("the other cluster's alert", func() bool { return len(list[model.Alert](r, "/api/v1/alerts")) == 2 })
	r.ingest("eu", "other-operator", loopOn("absent"))
	watches := map[string]*model.Watch{}
	r.await("the failure to show", func() bool {
		for _, a := range list[model.Alert](r, "/api/v1/alerts") {
			watches[a.Operator] = a.Evidence.Watch
		}
		return watches["eu/ops/other-operator"] != nil
	})
	if found, failed := watches["eu/ops/queue-operator"], watches["eu/ops/other-operator"]; found.Findings[0].Object.Name != "agent" ||
		!strings.Contains(failed.Error, "not found") || watches["us/ops/elsewhere-operator"] != nil {
		t.Errorf("the API shows %+v, %+v and %+v", found, failed, watches["us/ops/elsewhere-operator"])
	}

	requests, err := os.ReadFile(cluster.Dir + "/audit.log")
	if err != nil || !strings.Contains(string(requests), `"resource":"serviceaccounts"`) {
		t.Fatalf("the audit log has none of its requests: %v", err)
	}
	for _, forbidden := range []string{`"resource":"secrets"`, `"verb":"create"`, `"verb":"update"`, `"verb":"patch"`, `"verb":"delete"`} {
		if strings.Contains(string(requests), forbidden) {
			t.Errorf("it made a request with %s", forbidden)
		}
	}
}
