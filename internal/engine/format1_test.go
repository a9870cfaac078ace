package engine

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// acrossTheUpgrade are the logs of which the first release had read all before the
// start when it wrote testdata/format1.gob.gz. format1.json.gz is what it reported then.
func acrossTheUpgrade() map[string]log {
	passes := logtest.Passes
	logs := map[string]log{
		"loop":      passes("orders", -5*minute, 200*ms, 3000),
		"markers":   passes("orders", -5*minute, second, 600, line{Message: "Reconciling"}, line{Message: "Reconciled"}).WithoutIDs(),
		"conflicts": passes("orders", -5*minute, 6*second, 100, failure(logtest.Conflict)),
		"churn":     passes("orders", -5*minute, 20*second, 30, child("Created Service", "web"), child("Deleted Service", "web")),
		"stuck":     passes("orders", -90*minute, 16*minute, 8, failure("no disk")),
		"failing":   passes("orders", -40*minute, 16*minute, 5, failure("no disk")),
		"restarts":  logtest.Starts(-30*hour, -20*hour, -10*hour, 10*minute),
		"crashing":  logtest.Starts(-4*hour, -3*hour, -2*hour, -hour, 10*minute),
		"backup":    passes("orders", -71*hour, 24*hour, 4, line{Message: "backup skipped"}),
		"over":      passes("orders", -3*hour, 100*ms, 900),
	}
	for i := range 100 {
		logs["flap"] = append(logs["flap"], passes("orders", time.Duration(i-50)*6*second, 0, 1, replicas(2+i%2))...)
	}
	return logs
}

func unzipped(t *testing.T, path string) []byte {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestFormat1OpensWholeAndItsCountsGoOn(t *testing.T) {
	r := newRig(t, loadRules(t, `alerts: [{rule: backup, match: {contains: skipped}, when: {count: 4, within: 4d}}]`), DefaultConfig(), second)
	if err := r.Restore(bytes.NewReader(unzipped(t, "testdata/format1.gob.gz"))); err != nil {
		t.Fatal(err)
	}
	r.restart()
	before := r.Alerts()
	operators := r.Operators()
	for i := range operators { // format 1 reported no paces
		operators[i].Fastest = nil
		for j := range operators[i].Busiest {
			operators[i].Busiest[j].PerMinute, operators[i].Busiest[j].ThresholdPerMinute = 0, 0
		}
	}
	reported, err := json.Marshal(map[string]any{"Alerts": before, "Operators": operators})
	if want := unzipped(t, "testdata/format1.json.gz"); err != nil || !bytes.Equal(reported, want) {
		t.Errorf("got  %s\nwant %s", reported, want)
	}

	for name, l := range acrossTheUpgrade() {
		l = slices.DeleteFunc(l, func(l line) bool { return l.At < 0 })
		r.send(from(model.Source{Namespace: "ops", Pod: name + "-operator-0", Container: "manager"}, chunks(l, "json", 500))...)
	}
	var got []string
	for _, a := range r.Alerts() {
		kept := slices.ContainsFunc(before, func(old model.Alert) bool { return old.ID == a.ID })
		got = append(got, fmt.Sprint(strings.TrimSuffix(a.Operator[len("ops/"):], "-operator"), " ", a.Count, " ", a.Status, " ", kept))
	}
	slices.Sort(got)
	expect(t, "alerts, and whether each has kept its id", strings.Join(got, "; "),
		"backup 4 firing false; churn 30 firing true; conflicts 100 firing true; crashing 4 firing true; failing 5 firing false; flap 98 firing true; "+
			"loop 3000 firing true; markers 600 firing true; over 900 resolved true; restarts 3 firing false; stuck 8 firing true")
}
