package deploytest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// outageLines is more than the shippers' queues hold in these tests.
const outageLines = 20_000

// outage is a node whose shipper has another output besides loopwatch, which is down at first.
type outage struct {
	t      *testing.T
	dir    string
	server *programtest.Server
}

func newOutage(t *testing.T, program string) (o outage, path string) {
	programtest.Slow(t)
	path = need(t, program)
	t.Parallel()
	return outage{t, t.TempDir(), programtest.NewServer(t)}, path
}

// snippet returns the first block of code in docs/inputs.md that holds a text, aimed at the test's server and folder.
func (o outage) snippet(holding string) string {
	o.t.Helper()
	for _, block := range regexp.MustCompile("(?s)```[\\w ]*\n(.*?)```").FindAllStringSubmatch(read(o.t, "docs/inputs.md"), -1) {
		if strings.Contains(block[1], holding) {
			_, forwardPort, _ := net.SplitHostPort(o.server.ForwardAddr)
			return strings.NewReplacer(
				"loopwatch.monitoring:9880", o.server.HTTPAddr, "loopwatch.monitoring", "127.0.0.1", "24224", forwardPort, "/var/", o.dir+"/",
			).Replace(block[1])
		}
	}
	o.t.Fatalf("docs/inputs.md has no snippet with %q", holding)
	return ""
}

func (o outage) write(name, content string) string {
	path := filepath.Join(o.dir, name)
	must(o.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(o.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// writeLog writes an operator's log as the container runtime does.
func (o outage) writeLog(name string) {
	var log strings.Builder
	for i := range outageLines {
		at := time.Now().Add(time.Duration(i-outageLines) * time.Millisecond).UTC().Format(time.RFC3339Nano)
		fmt.Fprintf(&log, `%s stderr F {"level":"info","ts":%q,"msg":"Reconciling","controller":"widget","namespace":"shop","name":"w%d","reconcileID":"pass-%d"}`+"\n", at, at, i, i)
	}
	o.write(name, log.String())
}

// verify runs the shipper, whose other output writes files that match the pattern.
// That output must get every line, unchanged, while loopwatch is down, and loopwatch every line once it is up.
func (o outage) verify(pattern string, args ...string) {
	shipper := programtest.New(o.t, args...)
	shipper.Dir, shipper.Env = o.dir, []string{"PATH=" + os.Getenv("PATH")}
	shipper.Start()
	programtest.Eventually(o.t, func() error {
		files, err := filepath.Glob(filepath.Join(o.dir, pattern))
		lines := 0
		for _, file := range files {
			content, _ := os.ReadFile(file) // it may be renamed meanwhile
			lines += strings.Count(string(content), "Reconciling")
			if strings.Contains(string(content), "eu-1") {
				o.t.Fatal("the cluster's name was added to the other output's records")
			}
		}
		if err == nil && lines != outageLines {
			err = fmt.Errorf("with loopwatch down, the other output has %d lines of %d", lines, outageLines)
		}
		return err
	})

	o.server.Start()
	programtest.Eventually(o.t, func() error {
		if got := o.server.Metric("loopwatch_records_received_total"); got < outageLines {
			return fmt.Errorf("after the outage, loopwatch has %.0f lines of %d", got, outageLines)
		}
		operators, err := programtest.Get(o.server.URL("/api/v1/operators"))
		if err == nil && !strings.Contains(operators, `"eu-1/ops/widget-operator"`) {
			err = fmt.Errorf("the operator is not named with its cluster: %s", operators)
		}
		return err
	})
}

func containerLog() string {
	return "log/containers/widget-operator-7c9d5b8f64-x2lqp_ops_manager-" + strings.Repeat("ab", 32) + ".log"
}

func TestFluentBitThroughAnOutage(t *testing.T) {
	o, program := newOutage(t, "fluent-bit")
	o.writeLog(containerLog())
	// The memory limits are far below the log's size, so that without storage on disk the input would pause.
	input := "    Read_from_Head On\n    multiline.parser cri\n    Mem_Buf_Limit 256K\n"
	service := "[SERVICE]\n    Flush 1\n    storage.max_chunks_up 2\n    scheduler.base 1\n"
	config := strings.Replace(o.snippet("storage.path"), "[SERVICE]\n", service, 1) + input + o.snippet("Require_ack_response") +
		"[OUTPUT]\n    Name file\n    Match *\n    File other.out\n"
	config = strings.Replace(config, "kube.*", "kube.var.log.containers."+filepath.Base(containerLog()), 1)
	o.verify("other.out", program, "--config", o.write("fluent-bit.conf", config))
}

func TestFluentdThroughAnOutage(t *testing.T) {
	o, program := newOutage(t, "fluentd")
	o.writeLog(containerLog())
	config := fmt.Sprintf(`<source>
  @type tail
  path %s
  tag kubernetes.var.log.containers.%s
  read_from_head true
  <parse>
    @type regexp
    expression /^\S+ (?<stream>\S+) F (?<log>.*)$/
  </parse>
</source>
`, containerLog(), filepath.Base(containerLog()))
	other := "@type file\n path other\n <buffer []>\n @type memory\n flush_mode interval\n flush_interval 1s\n </buffer>"
	config += strings.Replace(o.snippet("@type copy"), "# your output, as it was", other, 1)
	o.verify("other*.log", program, "--no-supervisor", "--config", o.write("fluent.conf", config))
}

func TestTheCollectorThroughAnOutage(t *testing.T) {
	o, program := newOutage(t, "otelcol-contrib")
	o.writeLog("log/pods/ops_widget-operator-7c9d5b8f64-x2lqp_0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10/manager/0.log")
	// The Collector merges its files. The queue is made far smaller than the log.
	rest := `
receivers:
  file_log/loopwatch: {start_at: beginning}
  file_log: {include: [log/pods/*/*/*.log], start_at: beginning}
exporters:
  file: {path: other.out}
  otlp_http/loopwatch: {sending_queue: {queue_size: 2, num_consumers: 1}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    logs: {receivers: [file_log], exporters: [file]}
`
	o.verify("other.out", program, "--config", o.write("ours.yaml", o.snippet("otlp_http")), "--config", o.write("rest.yaml", rest))
}
