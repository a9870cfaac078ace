package deploytest

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type service struct {
	Image       string
	Environment map[string]string
	Ports       []port
}

// port is a published port, as address:port.
type port string

// UnmarshalYAML reads the short form that docker-compose prints, and the long one of docker compose.
func (p *port) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*p = port(node.Value[:strings.LastIndexByte(node.Value, ':')])
		return nil
	}
	var long map[string]string
	err := node.Decode(&long)
	*p = port(long["host_ip"] + ":" + long["published"])
	return err
}

func services(t *testing.T, variables map[string]string, overrides ...string) map[string]service {
	t.Helper()
	var file struct{ Services map[string]service }
	must(t, yaml.Unmarshal([]byte(describeStack(t, "loopwatch", variables, overrides...).compose("config")), &file))
	return file.Services
}

func TestOnlyForwardFollowsTheBindVariable(t *testing.T) {
	t.Parallel()
	for bind, want := range map[string][]port{
		"":        {"127.0.0.1:24224", "127.0.0.1:24225", "127.0.0.1:3000", "127.0.0.1:9880", "127.0.0.1:9881"},
		"0.0.0.0": {"0.0.0.0:24224", "0.0.0.0:24225", "127.0.0.1:3000", "127.0.0.1:9880", "127.0.0.1:9881"},
	} {
		var got []port
		for _, s := range services(t, map[string]string{"LOOPWATCH_BIND": bind}, clusterFile) {
			got = append(got, s.Ports...)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("with LOOPWATCH_BIND=%s the published ports are %v, want %v", bind, got, want)
		}
	}
}

// An override cannot refer to the first file's settings, so it has to repeat them.
func TestTheClusterAgreesWithTheSingleStack(t *testing.T) {
	t.Parallel()
	single, cluster := services(t, nil), services(t, nil, clusterFile)
	for twin, original := range map[string]string{"loopwatch-2": "loopwatch", "nats-2": "nats", "nats-3": "nats"} {
		a, b := cluster[twin], cluster[original]
		if a.Image != b.Image || !reflect.DeepEqual(a.Environment, b.Environment) {
			t.Errorf("%s is %+v, but %s is %+v", twin, a, original, b)
		}
	}
	for name, s := range single {
		if !regexp.MustCompile(`:(\d+\.\d+\.\d+.*|local)$`).MatchString(s.Image) {
			t.Errorf("the image of %s, %s, is not pinned", name, s.Image)
		}
	}
}

func TestTheDocsNameEveryVariable(t *testing.T) {
	t.Parallel()
	variables := map[string]bool{}
	for _, match := range regexp.MustCompile(`\$\{(\w+)`).FindAllStringSubmatch(read(t, "docker-compose.yml")+read(t, clusterFile), -1) {
		variables[match[1]] = true
	}
	docs := read(t, "docs/deployment.md")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("docs/deployment.md does not name %s", name)
		}
	}
	for _, match := range regexp.MustCompile(`(?m)^#?(\w+)=`).FindAllStringSubmatch(read(t, ".env.example"), -1) {
		if !variables[match[1]] {
			t.Errorf(".env.example sets %s, which the stack does not use", match[1])
		}
	}
}
