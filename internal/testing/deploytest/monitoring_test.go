package deploytest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

const (
	dashboardFile = "configs/grafana/loopwatch.json"
	rulesFile     = "configs/prometheus/rules.yaml"
)

// query is an expression, and the template that words its results.
type query struct{ expr, wording string }

// dashboardQueries returns the queries for one type of data source.
func dashboardQueries(t *testing.T, source string) []query {
	t.Helper()
	var queries []query
	var visit func(parent gjson.Result)
	visit = func(parent gjson.Result) {
		for _, panel := range parent.Get("panels").Array() {
			visit(panel)
			for _, target := range panel.Get("targets").Array() {
				if panel.Get("datasource.type").String() == source {
					queries = append(queries, query{target.Get("expr").String(), target.Get("legendFormat").String()})
				}
			}
		}
	}
	dashboard := read(t, dashboardFile)
	visit(gjson.Parse(dashboard))
	if !gjson.Valid(dashboard) || len(queries) == 0 {
		t.Fatalf("%s is not JSON, or has no query for %s", dashboardFile, source)
	}
	return queries
}

func ruleQueries(t *testing.T) []query {
	t.Helper()
	type rule struct {
		Expr        string
		Annotations map[string]string
	}
	var queries []query
	for _, group := range readYAML[struct{ Groups []struct{ Rules []rule } }](t, rulesFile).Groups {
		for _, r := range group.Rules {
			queries = append(queries, query{r.Expr, fmt.Sprint(r.Annotations)})
		}
	}
	return queries
}

// labels lists the labels by which the query selects, groups, joins or words its results.
func (q query) labels() []string {
	var labels []string
	uses := regexp.MustCompile(`(?:by|on) \(([\w, ]+)\)|(\w+)=~?"|\{\{ ?(?:\.|\$labels\.)?(\w+) ?\}\}`)
	for _, match := range uses.FindAllStringSubmatch(q.expr+" "+q.wording, -1) {
		labels = append(labels, strings.Split(match[1]+match[2]+match[3], ", ")...)
	}
	return labels
}

// Loki fails a query that makes more than 500 series, as one for each alert or operator can.
func TestLokiQueriesMakeFewSeries(t *testing.T) {
	for _, q := range dashboardQueries(t, "loki") {
		if strings.HasPrefix(q.expr, "{") {
			continue // lines, not series
		}
		if !regexp.MustCompile(`^sum( by \((detector|severity|status)\) )?\(count_over_time\([^()]*\)\)$`).MatchString(q.expr) {
			t.Errorf("%s is not a sum by a label with few values", q.expr)
		}
	}
}

func TestPromtoolAcceptsRulesAndQueries(t *testing.T) {
	t.Parallel()
	promtool := need(t, "promtool")
	asRules := "groups:\n- name: dashboard\n  rules:\n"
	for i, q := range dashboardQueries(t, "prometheus") {
		asRules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(q.expr, "$__rate_interval", "1m"))
	}
	run(t, promtool, "check", "rules", rulesFile, write(t, "dashboard.yaml", asRules))
	run(t, promtool, "test", "rules", "internal/testing/deploytest/testdata/rules_test.yaml")
}

// lokiFields is a server for Loki's push API that notes the names of labels and structured metadata.
type lokiFields struct{ names sync.Map }

func (l *lokiFields) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	body, decodeErr := snappy.Decode(nil, body)
	var request push.PushRequest
	if err := errors.Join(readErr, decodeErr, request.Unmarshal(body)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, stream := range request.Streams {
		for _, label := range (query{expr: stream.Labels}).labels() {
			l.names.Store(label, true)
		}
		for _, entry := range stream.Entries {
			for _, pair := range entry.StructuredMetadata {
				l.names.Store(pair.Name, true)
			}
			// The dashboard takes this one from the line.
			if gjson.Get(entry.Line, "summary").Exists() {
				l.names.Store("summary", true)
			}
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

func TestQueriesUseWhatARunningServerGives(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	fields := &lokiFields{}
	loki := httptest.NewServer(fields)
	t.Cleanup(loki.Close)

	server := programtest.NewServer(t, "--loki-url", loki.URL).Start()
	ship(t, server.ForwardAddr, "databases")
	// Refusals are counted by reason, so their metric appears with the first.
	response, err := http.Post(server.URL("/loki/api/v1/push"), "application/json", strings.NewReader("not JSON"))
	must(t, err)
	must(t, response.Body.Close())

	forPrometheus, forLoki := append(dashboardQueries(t, "prometheus"), ruleQueries(t)...), dashboardQueries(t, "loki")
	for field := range gjson.Get(read(t, dashboardFile), `panels.#(type=="table").transformations.#(id=="groupBy").options.fields`).Map() {
		forLoki = append(forLoki, query{expr: "the table of alerts", wording: "{{" + field + "}}"})
	}
	programtest.Eventually(t, func() error {
		metrics, err := programtest.Get(server.URL("/metrics"))
		errs := []error{err}
		for _, q := range forPrometheus {
			errs = append(errs, checkAgainst(metrics, q))
		}
		for _, q := range forLoki {
			for _, label := range q.labels() {
				if _, ok := fields.names.Load(label); !ok {
					errs = append(errs, fmt.Errorf("%s: Loki was given no %s", q.expr, label))
				}
			}
		}
		return errors.Join(errs...)
	})
}

// checkAgainst reports the metrics and labels of a query that a scrape lacks.
func checkAgainst(metrics string, q query) error {
	var errs []error
	names := regexp.MustCompile(`\b(?:loopwatch|process|go)_\w+`).FindAllString(q.expr, -1)
	if len(names) == 0 {
		return fmt.Errorf("%s: names no metric of loopwatch", q.expr)
	}
	for _, name := range names {
		series := regexp.MustCompile(`(?m)^` + name + `[{ ].*`).FindString(metrics)
		if series == "" {
			errs = append(errs, fmt.Errorf("%s: there is no metric %s", q.expr, name))
			continue
		}
		for _, label := range q.labels() {
			addedByPrometheus := label == "job" || label == "instance" || label == "namespace"
			if !addedByPrometheus && !regexp.MustCompile(`[{,]`+label+`="`).MatchString(series) {
				errs = append(errs, fmt.Errorf("%s: %s has no label %s", q.expr, name, label))
			}
		}
	}
	return errors.Join(errs...)
}
