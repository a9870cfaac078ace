package correlator

import (
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestJoinsOfTheAuditLog(t *testing.T) {
	widget := model.Actor{Name: "system:serviceaccount:ops:sa", Workload: "ops/widget"}
	later := func(a *model.Alert) { a.StartedAt = a.StartedAt.Add(time.Hour) }
	failing := func(err string) func(*model.Alert) { return func(a *model.Alert) { a.Evidence.Error = err } }
	storm, refused := edited("reconcile-storm", "", audited("widgets", widget)), edited("stuck-error:x", "", audited("configmaps", widget))
	fight := func(name, rival string) model.Alert {
		return edited("write-fight", name, audited("deployments", widget, account(rival)))
	}
	for name, c := range map[string]struct {
		alerts    []model.Alert
		incidents int
		lead      string
	}{
		"a fight, its parent's loop and its pods": {[]model.Alert{
			edited("reconcile-loop", "web"), edited("create-delete", "web-server-0", audited("pods", account("kube-system:statefulset-controller"))), fight("web-server", "a:b"),
		}, 1, "write-fight"},
		"two fights with one rival":            {[]model.Alert{fight("web", "a:b"), fight("api", "a:b")}, 1, "write-fight"},
		"two fights with two rivals":           {[]model.Alert{fight("web", "a:b"), fight("api", "c:d")}, 2, "write-fight"},
		"a storm and the loops on its objects": {[]model.Alert{edited("reconcile-loop", "web"), storm}, 1, "reconcile-storm"},
		"a storm and another kind's loop":      {[]model.Alert{edited("reconcile-loop", "web", kind("Gadget")), storm}, 2, ""},
		"a storm and another operator's loop":  {[]model.Alert{edited("reconcile-loop", "web", of("ops/backup")), storm}, 2, ""},
		"refused creates and the logged error": {[]model.Alert{edited("stuck-error:y", "web"), refused}, 1, "stuck-error"},
		"a refusal and the error that quotes it": {[]model.Alert{
			edited("stuck-error:y", "web", failing(`apply: Job.batch \"a\" is invalid: spec: immutable `)),
			edited("stuck-error:x", "a", audited("jobs", widget), failing(`Job.batch "a" is invalid: spec: immutable`)),
		}, 1, "stuck-error"},
		"refused creates and a different onset": {[]model.Alert{edited("stuck-error:y", "web", later), refused}, 2, ""},
	} {
		incidents, _ := Correlate(c.alerts)
		if len(incidents) != c.incidents || c.lead != "" && incidents[0].Alerts[0].Rule != c.lead {
			t.Errorf("%s: got %d incidents, the first %q", name, len(incidents), incidents[0].Title)
		}
	}
}
