package record

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func newCollector() *Collector {
	return &Collector{MaxLine: 256, MaxDepth: 16, Spend: func(int) error { return nil }}
}

// describe gives each record as "operator|line".
func describe(c *Collector) (lines []string) {
	for _, batch := range c.Batches() {
		for _, r := range batch.Records {
			lines = append(lines, batch.Source.Operator()+"|"+r.Line)
		}
	}
	return lines
}

func TestShapes(t *testing.T) {
	const pod = `"kubernetes":{"pod_name":"op-0","namespace_name":"ns"}`
	for name, test := range map[string]struct{ line, want string }{
		"an operator's own line":         {`{"level":"info", "msg":"m","stream":"stdout","log":"x"}`, `unknown|{"level":"info", "msg":"m","stream":"stdout","log":"x"}`},
		"its own kubernetes key":         {`{"message":"m","kubernetes":{"version":"1.33"}}`, `unknown|{"message":"m","kubernetes":{"version":"1.33"}}`},
		"its own logfmt":                 {`time="2026-01-15T10:00:00Z" level=info msg="a b"`, `unknown|time="2026-01-15T10:00:00Z" level=info msg="a b"`},
		"broken JSON":                    {`{"log":"cut sho`, `unknown|{"log":"cut sho`},
		"leading space and CRLF":         {"\tat Main.run\r\n", "unknown|\tat Main.run"},
		"Docker":                         {`{"log":"x\n","stream":"stderr","time":"2026-01-15T10:00:00Z"}`, "unknown|x"},
		"a stack trace in one record":    {`{"log":"panic: x\n\n\tmain.go:1\n"}`, "unknown|panic: x unknown| unknown|\tmain.go:1"},
		"a blank line":                   {`{"log":"",` + pod + `}`, "ns/op|"},
		"Fluentd":                        {`{"stream":"stdout","message":"x","docker":{"container_id":"1"},` + pod + `}`, "ns/op|x"},
		"Vector":                         {`{"cluster":"eu","file":"f","kubernetes":{"pod_name":"op-0","pod_namespace":"ns"},"message":"x","source_type":"kubernetes_logs"}`, "eu/ns/op|x"},
		"a parser's message, and extra":  {`{"logtag":"F","message":"x","env":"prod"}`, "unknown|x"},
		"a merged message":               {`{"logtag":"F","message":"m","level":"info"}`, `unknown|{"message":"m","level":"info"}`},
		"a merge key, and extra":         {`{"log_processed":{"a":1},"env":"prod",` + pod + `}`, `ns/op|{"a":1}`},
		"the shipper's cluster":          {`{"_p":"F","log":"{\"cluster\":\"eu\"}","cluster":"eu"}`, `eu/unknown|{"cluster":"eu"}`},
		"the operator's cluster":         {`{"msg":"m","cluster":"db",` + pod + `}`, `ns/op|{"msg":"m","cluster":"db"}`},
		"the same, with the line kept":   {`{"log":"{\"n\":1,\"cluster\":\"db\"}","n":1,"cluster":"db",` + pod + `}`, `ns/op|{"n":1,"cluster":"db"}`},
		"both clusters":                  {`{"msg":"m","cluster":"db",` + pod + `,"cluster":"eu"}`, `eu/ns/op|{"msg":"m","cluster":"db"}`},
		"an Event's cluster":             {`{"regarding":{"kind":"Pod"},"note":"n","cluster":"eu"}`, `eu/unknown|{"regarding":{"kind":"Pod"},"note":"n"}`},
		"a list of Events":               {`{"kind":"List","items":[{"involvedObject":{},"message":"m"}]}`, `unknown|{"involvedObject":{},"message":"m"}`},
		"key_value around logfmt":        {`stream="stderr" _p="F" log="level=info msg="a" name="b"" kubernetes="map[pod_name:"op-0"]"`, `op|level=info msg="a" name="b"`},
		"a pod's map longer than a line": {`{"log":"x","kubernetes":{"annotations":{"a":"` + strings.Repeat("x", 300) + `"},"pod_name":"op-0"}}`, "op|x"},
		"a name unfit to show":           {`{"log":"x","kubernetes":{"pod_name":"a\u001b[2J\n"}}`, "a[2J |x"},
	} {
		c := newCollector()
		c.Line(model.Source{}, time.Time{}, test.line)
		if got := strings.Join(describe(c), " "); got != test.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, test.want)
		}
	}
}

func TestDateSpellings(t *testing.T) {
	want := time.Date(2026, 1, 15, 10, 0, 0, 250e6, time.UTC)
	for _, keys := range []string{
		`"date":1768471200.25`, `"date":1768471200250`, `"date":"2026-01-15T10:00:00.250000Z"`, `"date":"2026-01-15 10:00:00.250000"`,
		`"timestamp":"2026-01-15T11:00:00.25+01:00"`, `"@timestamp":1768471200.25`,
	} {
		c := newCollector()
		c.JSON(model.Source{}, `{`+keys+`,"log":"x"}`)
		if got := c.Batches()[0].Records[0].Time; !got.Equal(want) {
			t.Errorf("%s: %v", keys, got)
		}
	}
}

func TestPiecesAreJoinedPerStream(t *testing.T) {
	c := newCollector()
	for i, piece := range [][3]string{
		{"stderr", "P", "a"}, {"stdout", "F", "between"}, {"stderr", "P", "b"}, {"stderr", "F", "c"},
		{"stdout", "P", strings.Repeat("x", 200)}, {"stdout", "F", strings.Repeat("x", 200)}, {"stderr", "P", "never ends"},
	} {
		c.Record(model.Source{Pod: "p"}, time.Unix(int64(100+i), 1), []Field{{Key: "stream", Value: piece[0]}, {Key: "logtag", Value: piece[1]}, {Key: "message", Value: piece[2]}})
	}
	want := []string{"p|abc", "p|between", "p|" + strings.Repeat("x", 253) + "…", "p|never ends"}
	if got := describe(c); !slices.Equal(got, want) || c.Shortened != 1 || c.Batches()[0].Records[0].Time.Unix() != 100 {
		t.Errorf("got %q, %d cut", got, c.Shortened)
	}
}

func TestMalformedJSONSparesItsNeighbours(t *testing.T) {
	const a, b = `{"log":"a"}`, `{"log":"b"}`
	for _, body := range []string{
		a + "\n{\"log\":\"cut\n" + b, a + "\n{\"log\":1\n" + b, a + "\nplain text\r\n" + b, a + `{"log":}` + b, "[" + a + `,{"log" 1},` + b + "]",
		a + `{"x":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}" + b, "[" + a + "," + b + `,{"log":"cu`,
	} {
		c := newCollector()
		c.JSON(model.Source{}, body)
		if got := describe(c); !slices.Equal(got, []string{"unknown|a", "unknown|b"}) || c.Malformed != 1 {
			t.Errorf("%q: got %q, %d malformed", body, got, c.Malformed)
		}
	}
}

func TestLabels(t *testing.T) {
	id := strings.Repeat("a", 64)
	for labels, want := range map[string]string{
		"namespace=ns pod=op-0 container=c cluster=eu app=other":                              "{eu ns  op-0 c  }",
		"k8s.namespace.name=ns k8s.pod.name=op-0 k8s.container.name=c k8s.cluster.name=eu":    "{eu ns  op-0 c  }",
		"kubernetes_namespace_name=ns kubernetes_pod_name=op-0 container_id=containerd://123": "{ ns  op-0  123 }",
		"instance=ns/op-0:c job=loki.source.kubernetes.pods":                                  "{ ns  op-0 c  }",
		"instance=10.0.0.1:8080 job=ns/op":                                                    "{ ns op    }",
		"filename=/var/log/pods/ns_op-0_5d3f0c9e-7b1a-4c52-8e64-2f9a1b7c3d80/c/0.log":         "{ ns  op-0 c  }",
		"tag=kube.var.log.pods.ns_op-0_5d3f0c9e-7b1a-4c52-8e64-2f9a1b7c3d80.c.0.log":          "{ ns  op-0 c  }",
		"log.file.path=/var/log/containers/op-0_ns_c-" + id + ".log":                          "{ ns  op-0 c " + id + " }",
		"k8s_namespace_name=ns k8s_deployment_name=op service_name=other":                     "{ ns op    }",
		"service.name=op":                            "{  op    }",
		"service_name=unknown_service":               "{      }",
		"job=fluent-bit service_name=fluent-bit":     "{      }",
		"pod=op-0 container_image=example.com/op:v1": "{   op-0   example.com/op:v1}",
		"k8s.pod.name=op-0 container.image.name=example.com/op container.image.tag=v1": "{   op-0   example.com/op:v1}",
	} {
		var l Labels
		for label := range strings.FieldsSeq(labels) {
			name, value, _ := strings.Cut(label, "=")
			l.Set(name, value)
		}
		if got := fmt.Sprint(Sanitize(l.Source())); got != want {
			t.Errorf("%s: got %s, want %s", labels, got, want)
		}
	}
}
