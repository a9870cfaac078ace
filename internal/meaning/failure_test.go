package meaning_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// failureCases give the failure and the rule that decided.
func failureCases() []example {
	return []example{
		{klog("W", logtest.Conflict), "conflict, line-rule"},
		{klog("I", "Requeue shop/orders after a conflict"), "conflict, line-rule"},
		{info("m", fmt.Sprintf("error=%q", logtest.Conflict)), "conflict, conflict-in-error"},
		{info("retrying", fmt.Sprintf("reason=%q", logtest.Conflict)), "conflict, conflict-in-error"},
		{"2026-03-02 09:00:00,000 c.e.Q [ERROR] It failed.\ncom.example.ClientException: 409\nbody: " + logtest.Conflict, "conflict, conflict-in-error"},
		{logfmt("error", "m", `error="retry later: conflict of ports"`), "error, error-level"},
		{klog("E", `"m" err="Operation cannot be fulfilled on queues \"orders\": StorageError"`), "error, error-level"},
		{klog("W", "Failed to watch *v1.Pod: pods is forbidden"), "error, line-rule"},
		{kubeEvent("Warning", "A", "it is full"), "error, warning-event"},
		{recorded("Warning", "A", "it is full"), "error, warning-event"},
		{`2026-03-02T09:00:00Z	DEBUG	events	Warning	{"object": {"kind":"Queue","name":"orders"}, "reason": "Full", "message": "it is full"}`, "error, warning-event"},
		{logfmt("warn", "m", `error="no way"`), "error, warning-level"},
		{logfmt("warn", "the backup failed", ""), "error, warning-level"},
		{info("Reconciler error", `error="no way"`), "error, error-field"},
		{info("cannot connect", `error="no way"`), "error, error-field"},
		{logfmt("debug", "will try again", `error="no way"`), "error, error-field"},
		{info("trying again", `reason="failed to connect"`), "error, error-field"},
		{info("Failed pods are many", ""), "error, worded-as-error"},
		{info("the backup failed: no disk", ""), "error, worded-as-error"},
		{info("we failed to connect", ""), "error, worded-as-error"},
		{info("the backup failed: disk error", ""), "error, worded-as-error"},
		{info("Failed pods: 3", ""), "error, worded-as-error"},
		{logfmt("warn", "retrying, failure 0", ""), "error, warning-level"},
		{info("the sync failed", ""), "error, worded-as-error"},
		{info("Failed to connect, ignoring", ""), "error, worded-as-error"},
		// Not failures.
		{info("done", `error=""`), ""},
		{logfmt("warn", "done", `err=<nil>`), ""},
		{info("trying again", `reason="a lag"`), ""},
		{info("Failed pods: 0", ""), "zero-count"},
		{info("failed: 0", ""), "zero-count"},
		{info("Handlers ran: 1 succeeded; 0 failed.", ""), "zero-count"},
		{logfmt("warn", "synced without error", ""), "zero-count"},
		{logfmt("warn", "ready: no, error: no disk", ""), "error, warning-level"},
		{info("state is updated from error to starting", ""), "state-named-error"},
		{logfmt("warn", "moved to error", ""), "state-named-error"},
		{logfmt("warn", "the state is error", ""), "state-named-error"},
		{logfmt("warn", "phase: Failed", ""), "state-named-error"},
		{logfmt("warn", "update status failed", ""), "error, warning-level"},
		{klog("E", "Failed to create a folder; this error might be expected if you are not root"), "line-rule"},
		{klog("E", "got 503, but it is expected to be 200"), "error, error-level"},
		{klog("F", "no folder, this is expected"), "error, error-level"},
		{klog("I", "failed to acquire lease shop/queues"), "line-rule"},
		{kubeEvent("Normal", "A", "failed to wait"), "normal-event"},
		{info("Queue not found, ignoring", `error="not found"`), "played-down"},
		{logfmt("debug", "failed to connect", ""), "debug-level"},
		{info("the backup failed", ""), "said-in-passing"},
		{info("Saving attach error to the status", ""), "said-in-passing"},
		{info("looked", `error="no way"`), "said-in-passing"},
		{info("Unable to find the policy, already deleted", ""), "said-in-passing"},
	}
}

func TestFailures(t *testing.T) {
	check(t, failureCases(), func(o *model.Observation) string { return list(string(o.Failure), ruleName(o.Rules.Failure)) })
}

func TestErrorsAndTheirCauses(t *testing.T) {
	failing := func(err string) string { return logfmt("error", "m", fmt.Sprintf("error=%q", err)) }
	const java, python = "2026-03-02 09:00:00,000 ERROR [main] m\n", "[2026-03-02 09:00:00,000] kopf.objects [ERROR] m\nTraceback (most recent call last):\n  File \"a.py\"\n"
	check(t, []example{
		{failing("no disk"), ""},
		{failing("failed to create store: creating pool: cannot mount: no disk"), "no disk"},
		{failing("pool: no disk"), ""},
		{failing("the mount failed: no disk"), "no disk"},
		{logfmt("error", "the mount failed: no disk", ""), "no disk"},
		{info("ignoring: not found", ""), ""},
		{failing("failed to check: readyz"), ""},
		{failing("failed for db, err: no disk"), "no disk"},
		{failing(`sync failed: Service "web" is invalid: spec: check failed: too few`), `Service "web" is invalid: spec: check failed: too few, refusal`},
		{failing(`failed to parse "a: b": bad value`), ""},
		{failing(`failed on {a: b c}`), ""},
		{failing(`getting it: secrets "keys" not found`), `secrets "keys" not found, wait`},
		{failing("dial tcp: connection refused"), "wait"},
		{failing(`pods is forbidden: role "a" not found`), "refusal"},
		{logfmt("error", "the pod is not ready", `error="0 of 1"`), "wait"},
		{logfmt("error", "not found", fmt.Sprintf("error=%q", logtest.Conflict)), ""},
		{java + "a.OuterException: it broke\n\tat a.B.c(B.java:1)\nCaused by: java.net.ConnectException: Connection refused\n\t... 3 more", "java.net.ConnectException: Connection refused, wait"},
		{java + "a.OnlyException: it broke\n\tat a.B.c(B.java:1)", ""},
		{python + "KeyError: 'a'\nThe above exception was the direct cause of the following exception:\nkopf.TemporaryError: later", "error KeyError: 'a'"},
		{python + "KeyError: 'a'\nDuring handling of the above exception, another exception occurred:\nValueError: no size", "ValueError: no size"},
		{python + "a.ApiException: (403)\nReason: Forbidden\nHTTP response body: {\"message\":\"pods is forbidden: no\"}", "pods is forbidden: no, refusal"},
		{`{"level":"error","msg":"m","exc_info":"Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'"}`, "error KeyError: 'a'"},
		{`{"level":"error","msg":"m","error":{"message":"KeyError: 'a'"}}`, "error KeyError: 'a'"},
		{klog("E", "\"m\" err=<\n\tKeyError: 'a'\n >"), "error KeyError: 'a'"},
		{"2026-03-02T09:00:00Z ERROR queues::sync: it broke\nCaused by:\n    0: reading it\n    1: no disk\nStack backtrace:\n   0: main", "no disk"},
	}, func(o *model.Observation) string {
		return list(when(o.Error == "KeyError: 'a'" && o.Cause == "", "error "+o.Error), o.Cause, string(o.ErrorClass))
	})
}

func TestDistressAndCompletion(t *testing.T) {
	check(t, []example{
		{info("Removed unknown replica", own), "distress"},
		{info("the backup failed", own), "distress"},
		{logfmt("error", "completed", own), "distress"},
		{info("m", own+"phase=Failed"), "distress"},
		{info("pod is not stuck", own), ""},
		{info("not ready; pod is stuck", own), "distress"},
		{info("Job report completed", own), "completion"},
		{info("Deleting completed Job", own), "completion"},
		{info("Deleted finished Job", own), "completion"},
		{info("m", own+"phase=Succeeded"), "completion"},
		{info("Waiting for the Job to complete", own), ""},
		{info("Reconciliation finished", own), ""},
		{info("server-side apply completed", own), ""},
		{info("finished updating", own), ""},
	}, func(o *model.Observation) string {
		return list(when(o.Distress, "distress"), when(o.Completion, "completion"))
	})
}

func TestALoggedEventsErrorIsItsOwnMessage(t *testing.T) {
	line := klog("I", `Event(v1.ObjectReference{Kind:"Queue", Namespace:"shop", Name:"orders"}): type: 'Warning' reason: 'Broken' no disk`)
	if got := read(newReader(t), line)[0].Error; !strings.HasSuffix(got, "no disk") || strings.Contains(got, "ObjectReference") {
		t.Errorf("got %q", got)
	}
}
