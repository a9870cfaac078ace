package deploytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/rules"
)

const (
	chart         = "configs/helm/loopwatch"
	mainContainer = "spec.template.spec.containers.0."
)

// manifests are a rendered chart's objects, by kind.
type manifests map[string]gjson.Result

// render lints and renders the chart, and checks that it makes exactly these kinds.
func render(t *testing.T, flags []string, kinds ...string) manifests {
	t.Helper()
	helm := need(t, "helm")
	run(t, append([]string{helm, "lint", "--strict", chart}, flags...)...)
	decoder := yaml.NewDecoder(strings.NewReader(run(t, append([]string{helm, "template", "loopwatch", chart, "--namespace", "loopwatch"}, flags...)...)))
	all := manifests{}
	for {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		data, err := json.Marshal(object)
		must(t, err)
		all[gjson.GetBytes(data, "kind").String()] = gjson.ParseBytes(data)
	}
	if got := slices.Sorted(maps.Keys(all)); !slices.Equal(got, kinds) {
		t.Fatalf("the chart makes %v, want %v", got, kinds)
	}
	return all
}

func (m manifests) expect(t *testing.T, kind string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := m[kind].Get(path).String(); got != value {
			t.Errorf("%s: %s = %q, want %q", kind, path, got, value)
		}
	}
}

// load reads settings and rules as the pod would, from its variables and its mounted ConfigMap.
func (m manifests) load(t *testing.T, workload string) config.Config {
	t.Helper()
	mount, folder := m[workload].Get(mainContainer+`volumeMounts.#(name=="settings").mountPath`).String(), t.TempDir()
	for name, content := range m["ConfigMap"].Get("data").Map() {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content.String()), 0o644))
	}
	for _, variable := range m[workload].Get(mainContainer + "env").Array() {
		t.Setenv(variable.Get("name").String(), strings.ReplaceAll(variable.Get("value").String(), mount, folder))
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	cfg, err := config.Load(flags)
	must(t, err)
	_, err = rules.Load(cfg.Rules...)
	must(t, err)
	m.expect(t, workload, map[string]string{
		mainContainer + `ports.#(name=="http").containerPort`:    strings.TrimPrefix(cfg.HTTP.Addr, ":"),
		mainContainer + `ports.#(name=="forward").containerPort`: strings.TrimPrefix(cfg.Forward.Addr, ":"),
		mainContainer + `volumeMounts.#(name=="data").mountPath`: cfg.DataDir,
	})
	return cfg
}

func TestChartOfOneReplica(t *testing.T) {
	m := render(t, nil, "ConfigMap", "PersistentVolumeClaim", "Service", "StatefulSet")
	m.expect(t, "StatefulSet", map[string]string{
		"spec.replicas": "1",
		"spec.volumeClaimTemplates.0.metadata.name":              "data",
		"spec.template.metadata.labels":                          m["Service"].Get("spec.selector").String(),
		"spec.template.spec.automountServiceAccountToken":        "false",
		"spec.template.spec.securityContext.runAsNonRoot":        "true",
		mainContainer + "securityContext.readOnlyRootFilesystem": "true",
		mainContainer + "livenessProbe.httpGet.path":             "/healthz",
		mainContainer + "readinessProbe.httpGet.path":            "/readyz",
		mainContainer + `env.#(name=="GOMEMLIMIT").value`:        "460MiB",
	})
	if cfg := m.load(t, "StatefulSet"); cfg.NATS.URL != "" {
		t.Error("NATS is not embedded")
	}
}

func TestChartOfSeveralReplicas(t *testing.T) {
	m := render(t, []string{"--values", "internal/testing/deploytest/testdata/replicas.yaml"},
		"ConfigMap", "Deployment", "PodDisruptionBudget", "Service", "ServiceMonitor")
	m.expect(t, "Deployment", map[string]string{
		"spec.replicas":                                   "3",
		"spec.template.spec.volumes.#.name":               `["settings","data","tls"]`,
		"spec.template.spec.tolerations.0.key":            "dedicated",
		mainContainer + "image":                           "registry.example.com/loopwatch:1234567",
		mainContainer + "envFrom.0.secretRef.name":        "loopwatch-secrets",
		mainContainer + "readinessProbe.httpGet.scheme":   "HTTPS",
		mainContainer + `env.#(name=="GOMEMLIMIT").value`: "1382MiB",
	})
	m.expect(t, "ServiceMonitor", map[string]string{
		"metadata.labels.release": "monitoring",
		"spec.endpoints":          `[{"interval":"15s","path":"/metrics","port":"http","scheme":"https"}]`,
	})
	t.Setenv("PLATFORM_SLACK", "https://slack.example.com/hook")
	cfg := m.load(t, "Deployment")
	if cfg.NATS.StorageBytes != 4<<30 || cfg.LogFormat != "json" || len(cfg.Rules) != 1 ||
		len(cfg.Sinks.Slack) != 1 || cfg.Sinks.Slack[0].URL != "https://slack.example.com/hook" {
		t.Errorf("the settings load as %+v", cfg)
	}
}

func TestChartRefusesWhatCannotWork(t *testing.T) {
	helm := need(t, "helm")
	for value, want := range map[string]string{
		"replicas=2":              "set settings.nats.url",
		"replicaCount=2":          "replicaCount",
		"rules.team=x":            "team",
		`rules.loopwatch\.yaml=x`: "give the rule file another",
	} {
		if _, err := output(command(helm, "template", chart, "--set", value)); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("--set %s: %v, want an error with %q", value, err, want)
		}
	}
}

func TestValuesForFluentBitsChart(t *testing.T) {
	values := readYAML[struct {
		Env    []struct{ Name, Value string }
		Config map[string]string
	}](t, "configs/helm/fluent-bit-values.yaml")
	settings := func(conf string) (lines []string) {
		for line := range strings.Lines(conf) {
			if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		return lines
	}
	for key, file := range map[string]string{"inputs": "containers.conf", "outputs": "output.conf"} {
		if got, want := settings(values.Config[key]), settings(read(t, "configs/fluent-bit/"+file)); !slices.Equal(got, want) {
			t.Errorf("config.%s is %q, but %s is %q", key, got, file, want)
		}
	}

	variables := map[string]string{}
	for _, variable := range values.Env {
		variables[variable.Name] = variable.Value
	}
	service := render(t, nil, "ConfigMap", "PersistentVolumeClaim", "Service", "StatefulSet")["Service"]
	got := variables["LOOPWATCH_HOST"] + ":" + variables["LOOPWATCH_PORT"]
	if want := fmt.Sprintf("%s.%s.svc:%s", service.Get("metadata.name"), service.Get("metadata.namespace"), service.Get(`spec.ports.#(name=="forward").port`)); got != want {
		t.Errorf("Fluent Bit ships to %s, but the Service is %s", got, want)
	}

	conf := values.Config["service"] + values.Config["inputs"] + values.Config["filters"] + values.Config["outputs"]
	run(t, need(t, "fluent-bit"), "--dry-run", "--config", write(t, "fluent-bit.conf", os.Expand(conf, func(name string) string {
		return cmp.Or(variables[name], "from-the-secret")
	})))
}
