package deploytest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

const clusterFile = "configs/compose/cluster.yml"

// composeProgram returns the words that call Compose, as a program of its own or as Docker's plugin.
func composeProgram(t *testing.T) []string {
	t.Helper()
	if _, err := output(command("docker", "compose", "version")); err == nil {
		return []string{need(t, "docker"), "compose"}
	}
	return []string{need(t, "docker-compose")}
}

// stack is one compose project.
type stack struct {
	t       *testing.T
	project string
	words   []string
}

// describeStack reads docker-compose.yml and the overrides with the variables as its .env.
func describeStack(t *testing.T, project string, variables map[string]string, overrides ...string) stack {
	t.Helper()
	var env strings.Builder
	for name, value := range variables {
		fmt.Fprintf(&env, "%s=%s\n", name, value)
	}
	words := append(composeProgram(t), "--project-name", project, "--env-file", write(t, "env", env.String()),
		"--profile", "demo", "--file", "docker-compose.yml")
	for _, file := range overrides {
		words = append(words, "--file", file)
	}
	return stack{t, project, words}
}

// newStack is a stack of stand-in images, with a webhook, on free ports. It is removed when the test ends.
func newStack(t *testing.T, im images, name string, variables map[string]string, overrides ...string) stack {
	t.Helper()
	all := map[string]string{
		"FORWARD_PORT": "0", "PAGE_PORT": "0", "FORWARD_PORT_2": "0", "PAGE_PORT_2": "0",
		"LOOPWATCH_WEBHOOK_URL": "http://webhook:8080/cgi-bin/hook", "LOOPWATCH_LOKI_URL": "",
	}
	maps.Copy(all, im.variables)
	maps.Copy(all, variables)
	s := describeStack(t, im.id+name, all, overrides...)

	extra := "services:\n  webhook: {image: '${WEBHOOK_IMAGE}'}\n"
	for service := range strings.FieldsSeq(s.compose("config", "--services")) {
		// The name of a stopped container is asked of no outside resolver, and the build has no network.
		switch service {
		case "loopwatch":
			extra += "  loopwatch: {dns: [127.0.0.1], build: {network: none}}\n"
		case "demo-operator":
		default:
			extra += "  " + service + ": {dns: [127.0.0.1]}\n"
		}
	}
	s.words = append(s.words, "--file", write(t, "test.yml", extra))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose("ps", "--all"), "\n", s.compose("logs", "--no-color", "--tail", "40"))
		}
		s.compose("down", "--volumes", "--timeout", "1")
	})
	return s
}

func (s stack) compose(args ...string) string {
	s.t.Helper()
	return run(s.t, slices.Concat(s.words, args)...)
}

func (s stack) up(services ...string) {
	s.t.Helper()
	s.compose(append([]string{"up", "--detach", "--no-build"}, services...)...)
}

// container returns the id of a service's container.
func (s stack) container(service string) string {
	s.t.Helper()
	return run(s.t, "docker", "ps", "--all", "--quiet",
		"--filter", "label=com.docker.compose.project="+s.project, "--filter", "label=com.docker.compose.service="+service)
}

// address returns the host and port at which a container's port is published.
func (s stack) address(service, port string) string {
	s.t.Helper()
	return run(s.t, "docker", "port", s.container(service), port)
}

func (s stack) awaitHealthy(services ...string) {
	s.t.Helper()
	for _, service := range services {
		container := s.container(service)
		programtest.Eventually(s.t, func() error {
			if health := run(s.t, "docker", "inspect", "--format", "{{.State.Health.Status}}", container); health != "healthy" {
				return fmt.Errorf("%s is %s", service, health)
			}
			return nil
		})
	}
}
