package deploytest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestTheStackOnDocker(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	composeProgram(t)
	im := newImages(t)
	if !t.Run("build", func(t *testing.T) { newStack(t, im, "build", nil).compose("build", "--force-rm", "loopwatch") }) {
		return
	}
	t.Run("the image alone", func(t *testing.T) {
		t.Parallel()
		testImage(t, im)
	})
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		testSingle(t, im)
	})
	t.Run("a cluster with one container stopped and one cut off", func(t *testing.T) {
		t.Parallel()
		testCluster(t, im)
	})
}

// testImage runs the image as the chart does: on its embedded NATS, read-only and unprivileged.
func testImage(t *testing.T, im images) {
	container := run(t, "docker", "run", "--detach", "--read-only", "--cap-drop=ALL", "--network=none", im.variables["LOOPWATCH_IMAGE"])
	t.Cleanup(func() { run(t, "docker", "rm", "--force", "--volumes", container) })
	programtest.Eventually(t, func() error {
		_, err := output(command("docker", "exec", container, "loopwatch", "healthcheck"))
		return err
	})
	run(t, "docker", "stop", "--time", "30", container)
	if got := run(t, "docker", "inspect", "--format", "{{.Config.User}} {{.State.ExitCode}}", container); got != "65532:65532 0" {
		t.Errorf("user and exit status: %s", got)
	}
}

func testSingle(t *testing.T, im images) {
	variables, wanted := map[string]string{}, []string{"loopwatch", "webhook"}
	if im.variables["FLUENT_BIT_IMAGE"] != "" {
		variables["LOOPWATCH_FORWARD_SHARED_KEY"] = "a-key-for-this-test"
	}
	withLoki := im.variables["LOKI_IMAGE"] != ""
	if withLoki {
		variables["LOOPWATCH_LOKI_URL"] = "http://loki:3100/insert/loki/api/v1/push?disable_message_parsing=1"
		wanted = append(wanted, "loki")
	}
	s := newStack(t, im, "single", variables)
	s.up(wanted...)
	s.awaitHealthy("loopwatch")
	if varz := run(t, "docker", "exec", s.container("nats"), "wget", "-qO-", "http://127.0.0.1:8222/varz"); !gjson.Get(varz, "jetstream.config.sync_always").Bool() {
		t.Errorf("NATS does not sync every write: %s", gjson.Get(varz, "jetstream.config"))
	}

	operator := s.startDemo(im, "loopwatch")
	id := s.awaitLoops(operator)[0]
	s.awaitShown("loopwatch", id)

	if withLoki {
		s.awaitHealthy("loki")
		programtest.Eventually(t, func() error {
			query := fmt.Sprintf(`query={job="loopwatch",detector="reconcile-loop",status="firing",operator=%q}`, operator)
			lines := run(t, "docker", "exec", s.container("loki"), "wget", "-qO-", "--post-data", query, "http://127.0.0.1:3100/select/logsql/query")
			if !strings.Contains(lines, id) {
				return fmt.Errorf("alert %s is not in the stand-in for Loki: %s", id, lines)
			}
			return nil
		})
	}

	// New containers on the old volumes still know the alert.
	s.compose("rm", "--stop", "--force", "loopwatch", "nats")
	s.up("loopwatch")
	s.awaitShown("loopwatch", id)
}

func testCluster(t *testing.T, im images) {
	s := newStack(t, im, "cluster", nil, clusterFile)
	s.up("loopwatch", "loopwatch-2", "webhook")
	s.awaitHealthy("loopwatch", "loopwatch-2")
	// Several operators, so that both replicas' partitions get some.
	shipSeveral := func(service, prefix string) (operators []string) {
		for i := range 4 {
			operators = append(operators, ship(t, s.address(service, "24224"), fmt.Sprint(prefix, i)))
		}
		return operators
	}
	before := shipSeveral("loopwatch", "before-")
	s.awaitLoops(before...)

	network, cutOff := s.project+"_default", s.container("loopwatch")
	run(t, "docker", "kill", s.container("nats-2"))
	run(t, "docker", "network", "disconnect", network, cutOff)
	all := slices.Concat(before, []string{s.startDemo(im, "loopwatch-2")}, shipSeveral("loopwatch-2", "during-"))
	ids := s.awaitLoops(all...)
	s.awaitShown("loopwatch-2", ids...)

	// The replica that comes back shows what it missed, and raises nothing anew.
	run(t, "docker", "network", "connect", "--alias", "loopwatch", network, cutOff)
	s.awaitShown("loopwatch", ids...)
	s.awaitLoops(all...)
}

// startDemo has the real Fluent Bit ship the simulated operator's log or, where
// there is none, sends it to the replica itself. It returns the operator's name.
func (s stack) startDemo(im images, replica string) string {
	if im.variables["FLUENT_BIT_IMAGE"] == "" {
		s.t.Log("fluent-bit is not on PATH, so the test itself ships the log")
		return ship(s.t, s.address(replica, "24224"), demo.Source().Namespace)
	}
	s.up("--no-deps", "demo-operator", "fluent-bit")
	return demo.Source().Operator()
}

// awaitLoops waits until the webhook has been told of each operator's hot loop,
// and returns the alerts' ids. One loop under two ids fails the test.
func (s stack) awaitLoops(operators ...string) []string {
	s.t.Helper()
	ids, webhook := make([]string, len(operators)), s.container("webhook")
	programtest.Eventually(s.t, func() error {
		received, err := output(command("docker", "exec", webhook, "cat", "/tmp/received"))
		if err != nil {
			return err
		}
		for _, alert := range gjson.Get(received, "..#.alerts|@flatten|#.detail").Array() {
			at := slices.Index(operators, alert.Get("operator").String())
			if at < 0 || alert.Get("rule").String() != "reconcile-loop" || alert.Get("object.name").String() != "orders" {
				continue
			}
			if id := alert.Get("id").String(); ids[at] == "" {
				ids[at] = id
			} else if id != ids[at] {
				s.t.Fatalf("the loop of %s was raised as %s and as %s", operators[at], ids[at], id)
			}
		}
		if at := slices.Index(ids, ""); at >= 0 {
			return fmt.Errorf("the webhook has not been told of the loop of %s", operators[at])
		}
		return nil
	})
	return ids
}

// awaitShown waits until a replica has a page for each alert.
func (s stack) awaitShown(replica string, ids ...string) {
	s.t.Helper()
	address := s.address(replica, "9880")
	for _, id := range ids {
		programtest.Eventually(s.t, func() error {
			_, err := programtest.Get("http://" + address + "/alerts/" + id)
			return err
		})
	}
}
