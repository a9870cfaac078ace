package audit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
)

var operator = audittest.Account("ops/queue-operator")

// sample is three writes, with a read between them.
func sample() []string {
	return audittest.Log{
		{User: operator, Pod: "queue-operator-0", Verb: "update", Object: "example.com/queues:shop/orders/status", Sent: 7,
			Reply: audittest.Object("Queue", 8, `"status":{"items":[{"name":"a"}],"note":"say \"{hi}\" \\"}`)},
		{At: time.Second, User: operator, Verb: "get", Object: "pods:shop/a"},
		{At: 2 * time.Second, User: operator, Verb: "create", Object: "configmaps:shop/", Code: 403, Reason: "Forbidden", Message: `User "a" cannot create`},
		{At: 3 * time.Second, User: operator, Verb: "patch", Object: "apps/deployments:shop/web", Query: "dryRun=All&fieldManager=a%20b"},
	}.Lines()
}

// collect returns a decoder that keeps copies of its writes.
func collect(writes *[]Event) *Decoder {
	return NewDecoder(func(e *Event) {
		var clone Event
		if err := clone.Parse(string(e.Append(nil))); err != nil {
			panic(err)
		}
		if clone.Cluster, clone.Line = e.Cluster, e.Line; e.Verb != "" {
			*writes = append(*writes, clone)
		}
	})
}

func stream(t testing.TB, head string, r io.Reader) (writes []Event, stats Stats) {
	t.Helper()
	d := collect(&writes)
	if err := d.Stream(r, Recognise(head), nil); err != nil {
		t.Fatal(err)
	}
	return writes, d.Stats
}

// read decodes a file as scan does: as a stream, or line by line.
func read(t testing.TB, file string) (writes []Event, stats Stats) {
	t.Helper()
	if Recognise(file) != Lines {
		return stream(t, file, strings.NewReader(file))
	}
	d := collect(&writes)
	for i, line := range strings.Split(file, "\n") {
		if MayHold(line) {
			d.Decode(line, i+1)
		}
	}
	return writes, d.Stats
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

func indent(document string) string { return gjson.Get(document, "@pretty").Raw }

// each puts every line, changed by change, into format, and joins the results.
func each(format, separator string, change func(string) string) string {
	var parts []string
	for _, line := range sample() {
		parts = append(parts, fmt.Sprintf(format, change(line)))
	}
	return strings.Join(parts, separator)
}

func same(s string) string { return s }

func csvOf(rows [][]string) string {
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(rows) // to memory
	return out.String()
}

var azureColumns = [][2]string{
	{"AuditId", "auditID"}, {"Stage", "stage"}, {"RequestUri", "requestURI"}, {"Verb", "verb"}, {"User", "user"}, {"UserAgent", "userAgent"},
	{"ObjectRef", "objectRef"}, {"ResponseStatus", "responseStatus"}, {"ResponseObject", "responseObject"},
	{"RequestReceivedTime", "requestReceivedTimestamp"}, {"StageReceivedTime", "stageTimestamp"},
}

func azureRow(line string) string {
	row := `{"PodName":"kube-apiserver-0","RequestObject":"skipped-too-big-size-object"`
	for _, column := range azureColumns {
		row += fmt.Sprintf(",%q:%s", column[0], quote(gjson.Get(line, column[1]).String()))
	}
	return row + `,"_ResourceId":"/subscriptions/s/providers/microsoft.containerservice/managedclusters/prod"}`
}

func azureTable() string {
	rows := make([][]string, 1+len(sample()))
	for _, column := range azureColumns {
		rows[0] = append(rows[0], strings.Replace(column[0], "Time", "Time [UTC]", 1))
		for i, line := range sample() {
			rows[i+1] = append(rows[i+1], gjson.Get(line, column[1]).String())
		}
	}
	return csvOf(rows)
}

func zipped(s string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, s) // to memory
	w.Close()
	return base64.StdEncoding.EncodeToString(out.Bytes())
}

type envelope struct{ name, text, cluster string }

func envelopes() []envelope {
	subscription := `{"messageType":"DATA_MESSAGE","logGroup":"/aws/eks/prod/cluster","logEvents":[` + each(`{"id":"1","message":%s}`, ",", quote) + "]}"
	azure := `{"category":"kube-audit","properties":{"log":%s,"pod":"p"},"resourceId":"/SUBSCRIPTIONS/S/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/PROD"}`
	inCSV := func(s string) string { return strings.TrimSpace(csvOf([][]string{{s}})) }
	return []envelope{
		{name: "lines", text: each("%s\n", "", same)},
		{name: "CRLF", text: each("%s \r\n", "", same)},
		{name: "no line breaks", text: each("%s", "", same)},
		{name: "indented", text: each("%s", "", indent)},
		{name: "sorted keys", text: each("%s", "", func(s string) string { return gjson.Get(s, `@pretty:{"sortKeys":true}`).Raw })},
		{name: "EventList", text: audittest.EventList(sample())},
		{name: "an array", text: indent("[" + each("%s", ",", same) + "]")},
		{name: "among klog lines", text: each("I0302 09:00:00.1 1 httplog.go:1] {\"a\" auditID=\"x\"\n%s\n", "", same)},
		{name: "CRI", text: each("2026-03-02T09:00:00Z stdout F %s\n", "", same)},
		{name: "filter-log-events", text: indent(`{"events":[` + each(`{"logStreamName":"kube-apiserver-audit-0f","message":%s}`, ",", quote) + `],"searchedLogStreams":[]}`)},
		{name: "aws logs tail", text: each("2026-03-02T09:00:00+00:00 kube-apiserver-audit-0f %s\n", "", same)},
		{name: "aws logs tail --format json", text: each("2026-03-02T09:00:00+00:00 kube-apiserver-audit-0f \n%s", "", indent)},
		{name: "Insights", text: indent(`{"results":[` + each(`[{"field":"@message","value":%s},{"field":"@ptr","value":"x"}]`, ",", quote) + `],"status":"Complete"}`)},
		{name: "Insights console", text: indent("[" + each(`{"@timestamp":"2026-03-02 09:00:00.000","@message":%s}`, ",", same) + "]")},
		{name: "Insights CSV", text: "@message,@timestamp\r\n" + each("%s,2026-03-02 09:00:00.000\r\n", "", inCSV)},
		{name: "subscription", text: `{"messageType":"CONTROL_MESSAGE","logEvents":[{"message":"CWL CONTROL MESSAGE"}]}` + subscription, cluster: "prod"},
		{name: "Lambda", text: `{"awslogs":{"data":"` + zipped(subscription) + `"}}`, cluster: "prod"},
		{name: "Firehose", text: `{"requestId":"r","records":[{"data":"` + zipped(subscription) + `"}]}`, cluster: "prod"},
		{name: "Event Hub", text: `{"records":[` + each(azure, ",", func(s string) string { return quote(s + "\n") }) + "]}", cluster: "prod"},
		{name: "Azure blob", text: each(azure+"\n", "", quote), cluster: "prod"},
		{name: "AzureDiagnostics", text: indent("[" + each(`{"Category":"kube-audit","log_s":%s}`, ",", quote) + "]")},
		{name: "AKSAudit", text: indent("[" + each("%s", ",", azureRow) + "]"), cluster: "prod"},
		{name: "AKSAudit after a prompt", text: "$ az monitor log-analytics query\n" + indent("["+each("%s", ",", azureRow)+"]"), cluster: "prod"},
		{name: "AKSAudit CSV", text: azureTable()},
		{name: "oc adm node-logs", text: each("master-0 %s\n", "", same)},
		{name: "ViaQ", text: each(`{"@timestamp":"x","openshift":{"sequence":1},%s`+"\n", "", func(s string) string { return s[1:] })},
		{name: "OTLP", text: indent(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + each(`{"before":[{"key":"a"}],"body":{"stringValue":%s},"attributes":[{"key":"a"}]}`, ",", quote) + "]}]}]}")},
		{name: "a list after the event", text: indent("[" + each(`{"log":%s,"tags":[{}]}`, ",", quote) + "]")},
		{name: "a string in a string", text: each(`{"line":%s}`+"\n", "", func(s string) string { return quote(`{"cluster":"prod","log":` + quote(s) + "}") }), cluster: "prod"},
	}
}

func TestEveryEnvelopeGivesTheSameEvents(t *testing.T) {
	want, _ := read(t, strings.Join(sample(), "\n"))
	if len(want) != 3 {
		t.Fatalf("the plain log gives %d writes", len(want))
	}
	for _, envelope := range envelopes() {
		whole, stats := read(t, envelope.text)
		trickled, _ := stream(t, envelope.text, iotest.OneByteReader(strings.NewReader(envelope.text)))
		if !reflect.DeepEqual(trickled, whole) {
			t.Errorf("%s: a byte at a time gives\n%+v, and whole\n%+v", envelope.name, trickled, whole)
		}
		for i := range min(len(whole), len(want)) {
			want[i].Line, want[i].Cluster = whole[i].Line, envelope.cluster
		}
		if !reflect.DeepEqual(whole, want) || stats != (Stats{Events: 4}) {
			t.Errorf("%s: %+v\ngot  %+v\nwant %+v", envelope.name, stats, whole, want)
		}
	}
}

const gkeEntry = `{"insertId":"7c1e","timestamp":"2026-03-02T09:00:00.0041Z","labels":{"command.gke.io/dryRun":"All"},
	"resource":{"type":"k8s_cluster","labels":{"cluster_name":"prod"}},
	"protoPayload":{"@type":"type.googleapis.com/google.cloud.audit.AuditLog","serviceName":"k8s.io","authorizationInfo":[{"granted":true}],
		"methodName":"com.example.v1.queues.status.update","resourceName":"example.com/v1/namespaces/shop/queues/orders/status",
		"authenticationInfo":{"principalEmail":"a@example.com"},"requestMetadata":{"callerSuppliedUserAgent":"kubectl/v1"},
		"status":{"code":10,"message":"Operation cannot be fulfilled"}}}`

func TestSpellingsOfATime(t *testing.T) {
	want := time.Date(2026, 3, 2, 14, 0, 5, 4e6, time.UTC)
	for _, spelt := range []string{
		"2026-03-02T14:00:05.004Z", "2026-03-02T15:00:05.004+01:00", "2026-03-02T15:00:05.004+0100", "2026-03-02T14:00:05.004",
		"2026-03-02 14:00:05.004Z", "2026-03-02 15:00:05.004+01:00", "2026-03-02 14:00:05.004+0000", "2026-03-02 14:00:05.004000 UTC",
		"2026-03-02 14:00:05.004", "3/2/2026, 2:00:05.004 PM",
	} {
		if got := timeOf(quote(spelt)); !got.Equal(want) {
			t.Errorf("%s is read as %v", spelt, got)
		}
	}
}

func TestGKE(t *testing.T) {
	var entry any
	if err := json.Unmarshal([]byte(gkeEntry), &entry); err != nil {
		t.Fatal(err)
	}
	document, _ := yaml.Marshal(entry)
	other := strings.Replace(gkeEntry, `"k8s.io"`, `"compute.googleapis.com"`, 1)
	for name, file := range map[string]string{
		"JSON":                "[" + other + ",\n" + gkeEntry + "]",
		"JSON after a prompt": "$ gcloud logging read\n" + indent("["+gkeEntry+"]"),
		"YAML":                "---\n" + string(document) + "---\ninsertId: {a\n",
	} {
		writes, stats := read(t, file)
		if len(writes) != 1 || name == "YAML" && stats.Broken != 1 {
			t.Fatalf("%s: %+v, %+v", name, writes, stats)
		}
		got := writes[0]
		got.ID, got.Line, got.Signs = 0, 0, 0
		want := Event{
			Time: time.Date(2026, 3, 2, 9, 0, 0, 4100000, time.UTC).UnixNano(), Cluster: "prod", Verb: Update, User: "a@example.com", Manager: "kubectl", ByHand: true,
			Object: model.Object{Group: "example.com", Resource: "queues", Namespace: "shop", Name: "orders"}, Subresource: "status", DryRun: true,
			Code: 409, Reason: ReasonConflict, Message: "Operation cannot be fulfilled",
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, want)
		}
	}
}

func TestLegacyLines(t *testing.T) {
	line := `2026-03-02T09:00:00.25Z AUDIT: id="1" stage=%q ip="10.0.0.7" method="update" user="a" groups="\"b\",\"c\"" as="<self>" uri=%q response=%q` + "\n"
	file := fmt.Sprintf(line, "RequestReceived", "/api/v1/nodes/a", "<deferred>") + `2026-03-02T09:00:00Z AUDIT: id="2" sta` + "\n"
	for _, uri := range []string{"/api/v1/nodes/a/status", "/apis/apps/v1/namespaces/shop/deployments/web?timeout=1s", "/api/v1/namespaces/shop/finalize", "/api/v1/namespaces/shop", "/logs"} {
		file += fmt.Sprintf(line, "ResponseComplete", uri, "200")
	}
	writes, stats := read(t, file)
	var got []string
	for _, w := range writes {
		got = append(got, fmt.Sprint(w.Line, " ", w.Object.Group, " ", w.Object, " ", w.Subresource, " ", w.Code))
	}
	want := []string{"3  nodes a status 200", "4 apps deployments shop/web  200", "5  namespaces shop finalize 200", "6  namespaces shop  200"}
	if !slices.Equal(got, want) || stats != (Stats{Events: 6, Broken: 1}) {
		t.Errorf("got %q, %+v", got, stats)
	}
}

func TestABrokenEventCostsOnlyItself(t *testing.T) {
	lines := sample()
	for name, join := range map[string]func(cut string) string{
		"lines":   func(cut string) string { return lines[2] + "\n" + cut + "\n" + lines[3] + "\n" },
		"a list":  func(cut string) string { return `{"items":[` + lines[2] + "," + cut + "," + lines[3] + "]}" },
		"strings": func(cut string) string { return "[" + quote(lines[2]) + "," + quote(cut) + "," + quote(lines[3]) + "]" },
	} {
		for end := strings.Index(lines[0], `"requestURI"`); end < len(lines[0])-1; end++ {
			file := join(lines[0][:end])
			writes, stats := stream(t, file, strings.NewReader(file))
			if len(writes) != 2 || stats.Broken != 1 {
				t.Fatalf("%s, cut after %q: %d writes, %+v", name, lines[0][max(0, end-20):end], len(writes), stats)
			}
		}
	}
	for _, wrong := range [][2]string{{`"verb":"update"`, `"verb":5`}, {`"user":{`, `"user":[],"x":{`}, {`"stageTimestamp":"`, `"stageTimestamp":"x`}} {
		if writes, stats := read(t, strings.Replace(lines[0], wrong[0], wrong[1], 1)+"\n"+lines[2]); len(writes) != 1 || stats.Broken != 1 {
			t.Errorf("with %s: %d writes, %+v", wrong[1], len(writes), stats)
		}
	}
}

func TestLargeEventsAndDocumentsAreStreamed(t *testing.T) {
	sized := func(bytes int) string {
		return audittest.Request{User: operator, Verb: "update", Object: "configmaps:shop/big", Body: `{"data":{"a":"` + strings.Repeat("x", bytes) + `"}}`}.Line()
	}
	for _, c := range []struct {
		lines     []string
		want      Stats
		maxBuffer int
	}{
		{slices.Repeat(sample(), 2000), Stats{Events: 8000}, readBytes},
		{[]string{sized(3 << 20), sample()[0]}, Stats{Events: 2}, 4 << 20},
		{[]string{sized(MaxEventBytes), sample()[0]}, Stats{Events: 1, Broken: 1}, MaxEventBytes},
	} {
		d, largest := NewDecoder(func(*Event) {}), 0
		err := d.Stream(strings.NewReader(audittest.EventList(c.lines)), JSON, func(b []byte) ([]byte, error) {
			largest = max(2*len(b), readBytes)
			return append(make([]byte, 0, largest), b...), nil
		})
		if err != nil || d.Stats != c.want || largest > c.maxBuffer {
			t.Errorf("%v, %+v with a buffer of %d; want %+v", err, d.Stats, largest, c.want)
		}
	}
}

func TestOtherLogsAreLeftAlone(t *testing.T) {
	for _, log := range []string{
		`{"level":"info","msg":"HTTP","verb":"GET","auditID":"7c1e"}`,
		`E0302 09:00:00.1 1 timeout.go:1] "Post-timeout activity" auditID="7c1e" err={"a":`,
		"{\n  \"kind\": \"Event\",\n  \"apiVersion\": \"v1\",\n  \"message\": \"auditID is set\"\n}",
		"a request:\n{\n  \"auditID\": \"7c1e\"\n}\n",
		`{"kind":"EventList","items":[{"involvedObject":{"kind":"Pod"}}]}`,
	} {
		if Recognise(log) != Lines || holdsEvents(log) {
			t.Errorf("taken for an audit log: %s", log)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for _, envelope := range envelopes() {
		f.Add(envelope.text)
	}
	f.Add(gkeEntry)
	f.Add("---\ninsertId: a\nprotoPayload:\n  serviceName: k8s.io\n")
	f.Add(`2026-03-02T09:00:00Z AUDIT: id="1" method="update" user="a" uri="/api/v1/nodes/a" response="200"`)
	f.Fuzz(func(t *testing.T, input string) {
		d := NewDecoder(func(e *Event) {
			encoded := string(e.Append(nil))
			var back Event
			if err := back.Parse(encoded); err != nil || string(back.Append(nil)) != encoded || len(encoded) > 32<<10 {
				t.Fatalf("%d bytes do not come back (%v): %+v", len(encoded), err, e)
			}
			if shown := fmt.Sprint(e.User, e.Object, e.Manager, e.Message, e.Webhooks, e.Body.Fields()); strings.ContainsAny(shown, "\x1b\n") {
				t.Fatalf("not printable: %q", shown)
			}
		})
		d.Decode(input, 1)
		_ = d.Stream(iotest.HalfReader(strings.NewReader(input)), Recognise(input), nil) // a table's row can be too long
		var e Event
		if e.Parse("\x01"+input) == nil {
			e.Body.Fields()
		}
	})
}
