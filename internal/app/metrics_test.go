package app

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
)

func linesWith(log []model.Record, texts ...string) int {
	for _, text := range texts {
		log = filter(log, func(r model.Record) bool { return strings.Contains(r.Line, text) })
	}
	return len(log)
}

func TestObjectSeriesAreBoundedAndKeepTheLoops(t *testing.T) {
	var operators []model.Operator
	for i := range 2 * maxObjectSeries {
		polled := model.Activity{Object: model.Object{Name: "polled"}, Passes: 1000}
		operators = append(operators, model.Operator{Name: fmt.Sprint("ops/", i), Busiest: []model.Activity{polled, polled}})
	}
	operators[0].Fastest = []model.Activity{
		{Object: model.Object{Name: "looping"}, Passes: 200, PerMinute: 20, ThresholdPerMinute: 15},
		{Object: model.Object{Name: "calm"}, Passes: 20, PerMinute: 2, ThresholdPerMinute: 15},
	}
	m := newEngineMetrics(prometheus.NewRegistry())
	m.setOperators(m.add(), operators, engine.Stats{})
	served, err := testutil.CollectAndFormat(m, expfmt.TypeTextPlain, "loopwatch_object_reconciles_total")
	if series := string(served); err != nil || strings.Count(series, "{") != maxObjectSeries || !strings.Contains(series, "looping") || strings.Contains(series, "calm") {
		t.Errorf("%v: %.500s", err, series)
	}
}

func TestMetricsAreRightAndDocumented(t *testing.T) {
	t.Parallel()
	r := start(t, pullingConfig(t))

	operator := demo.New(1, time.Now())
	log := operator.Until(time.Now())
	r.send(demo.Source(), log)
	r.send(model.Source{Namespace: "shop", Pod: "storefront-0"}, []model.Record{{Time: time.Now(), Line: "GET /cart 200"}})
	const labels = `{operator="databases/database-operator"}`
	for series, want := range map[string]float64{
		"loopwatch_records_received_total":                        float64(len(log) + 1),
		"loopwatch_records_processed_total":                       float64(len(log) + 1),
		"loopwatch_records_skipped_total":                         1,
		"loopwatch_operators":                                     1,
		"loopwatch_tracked_objects":                               float64(operator.Objects() + 2), // with the operator, and its kind as a whole
		"loopwatch_operator_lines_total" + labels:                 float64(len(log)),
		"loopwatch_operator_passes_visible" + labels:              1,
		"loopwatch_operator_last_line_timestamp_seconds" + labels: float64(log[len(log)-1].Time.UnixMilli()) / 1000,
		`loopwatch_alert_firing{cluster="",detector="stuck-error",kind="Database",name="warehouse",object_namespace="analytics"`: 1,
		`loopwatch_reconciles_total{controller="database",operator="databases/database-operator"}`:                               float64(linesWith(log, "Reconciling Database")),
		`loopwatch_reconcile_failures_total{controller="database",`:                                                              float64(linesWith(log, "Reconciler error")),
		`loopwatch_object_reconciles_total{kind="Database",name="orders"`:                                                        float64(linesWith(log, "Reconciling Database", `"orders"`)),
		`loopwatch_alert_occurrences_total{cluster="",detector="stuck-error",kind="Database",name="warehouse"`:                   float64(linesWith(log, "Reconciler error", `"warehouse"`)),
		`loopwatch_build_info{version="v-test"}`:                                                                                 1,
	} {
		r.await(fmt.Sprint(series, " to be ", want), func() bool { return r.metric(series) == want })
	}
	r.await("a delivery", func() bool { return r.metric("loopwatch_sink_deliveries_total") > 0 })

	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	served := r.get("/metrics")
	for _, name := range regexp.MustCompile(`# TYPE (loopwatch_\w+)`).FindAllStringSubmatch(served, -1) {
		if !strings.Contains(string(page), "`"+name[1]+"`") {
			t.Errorf("docs/configuration.md lacks %s", name[1])
		}
	}
	for _, name := range regexp.MustCompile("`(loopwatch_\\w+)`").FindAllStringSubmatch(string(page), -1) {
		if !strings.Contains(served, "# TYPE "+name[1]+" ") {
			t.Errorf("%s is documented, but not served", name[1])
		}
	}
}

func TestAlertSeriesAreBoundedAndLeaveWithTheirPartition(t *testing.T) {
	m := newEngineMetrics(prometheus.NewRegistry())
	alerts := []model.Alert{{Status: model.Resolved}, {Status: model.Firing, Historic: true}}
	for i := range 2 * maxAlertSeries {
		alerts = append(alerts, model.Alert{Status: model.Firing, Detector: "stuck-error", Severity: model.Warning, Object: model.Object{Name: fmt.Sprint("not UTF-8 \xff", i)}})
	}
	partition := m.add()
	m.setAlerts(partition, alerts)
	m.setOperators(partition, []model.Operator{{Name: "a/b"}}, engine.Stats{})

	if got := testutil.CollectAndCount(m, "loopwatch_alert_firing"); got != maxAlertSeries {
		t.Errorf("%d series, want %d", got, maxAlertSeries)
	}
	if err := testutil.CollectAndCompare(m, strings.NewReader(`# HELP loopwatch_alerts_firing Alerts that are firing.
# TYPE loopwatch_alerts_firing gauge
loopwatch_alerts_firing{detector="stuck-error",severity="warning"} 1000
`), "loopwatch_alerts_firing"); err != nil {
		t.Error(err)
	}
	m.remove(partition)
	if got := testutil.CollectAndCount(m, "loopwatch_alert_firing", "loopwatch_operator_lines_total"); got != 0 {
		t.Errorf("%d series outlast their partition", got)
	}
}
