package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// alertQuery is a request for a list of alerts.
type alertQuery struct {
	// values holds no empty value. A filter that is given several times passes any of its values.
	values url.Values
	advice bool
	// limit is 0 for no limit.
	limit int
}

// parseAlertQuery reports every bad value, each with the name of its parameter.
func parseAlertQuery(raw string) (alertQuery, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return alertQuery{}, fmt.Errorf("the query cannot be read: %w", err)
	}
	for key := range values {
		values[key] = slices.DeleteFunc(values[key], func(value string) bool { return value == "" })
	}
	q := alertQuery{values: values}
	errs := []error{q.checkChoice("status", string(model.Firing), string(model.Resolved)), q.checkChoice("detector", detectorNames()...)}

	// To ask for a detector that only gives advice is to ask for advice.
	q.advice = slices.Contains(values["detector"], ruleset.NeedlessWrites)
	if value := values.Get("advice"); value != "" {
		if q.advice, err = strconv.ParseBool(value); err != nil {
			errs = append(errs, fmt.Errorf("advice: %q is neither true nor false", value))
		}
	}
	if value := values.Get("limit"); value != "" {
		if q.limit, err = strconv.Atoi(value); err != nil || q.limit < 1 {
			errs = append(errs, fmt.Errorf("limit: %q is not a whole number from 1 up", value))
		}
	}
	return q, errors.Join(errs...)
}

func (q alertQuery) checkChoice(key string, choices ...string) error {
	for _, value := range q.values[key] {
		if last := len(choices) - 1; !slices.Contains(choices, value) {
			return fmt.Errorf("%s: %q is no %[1]s; use %[3]s or %s", key, value, strings.Join(choices[:last], ", "), choices[last])
		}
	}
	return nil
}

func detectorNames() []string {
	names := []string{ruleset.Custom, ruleset.LogsStopped}
	for _, d := range detect.List(detectors.Builtin()) {
		names = append(names, d.Spec().Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// allows reports whether a filter is unset, or one of its values fits.
func (q alertQuery) allows(key string, fits func(wanted string) bool) bool {
	return len(q.values[key]) == 0 || slices.ContainsFunc(q.values[key], fits)
}

func (q alertQuery) allowsValue(key, value string) bool {
	return q.allows(key, func(wanted string) bool { return wanted == value })
}

func (q alertQuery) allowsOperator(cluster, operator string) bool {
	return q.allowsValue("cluster", cluster) && q.allows("operator", func(wanted string) bool { return ruleset.MatchOperator(wanted, operator) })
}

func (q alertQuery) passes(a *model.Alert) bool {
	return (q.advice || !a.Advice) &&
		q.allowsValue("status", string(a.Status)) &&
		q.allowsValue("detector", a.Detector) &&
		q.allowsOperator(a.Cluster, model.OperatorInCluster(a))
}

// runOnHistory is run for the incidents that are over. The latest to end comes
// first, so one that ends between two requests shifts no later page.
func (q alertQuery) runOnHistory(all []model.PastIncident) (incidents []model.PastIncident, next string, err error) {
	if after := q.values.Get("after"); after != "" {
		at := slices.IndexFunc(all, func(in model.PastIncident) bool { return in.ID == after })
		if at < 0 {
			return nil, "", fmt.Errorf("after: %q names no incident; give the id of the last page's last one, or follow its Link header", after)
		}
		all = all[at+1:]
	}
	incidents = filter(all, func(in model.PastIncident) bool {
		return q.allowsValue("status", string(model.Resolved)) && q.allowsValue("detector", in.Detector) &&
			slices.ContainsFunc(in.Troubles, func(t model.Trouble) bool { return q.allowsOperator(t.Cluster, t.Operator) })
	})
	if q.limit == 0 || len(incidents) <= q.limit {
		return incidents, "", nil
	}
	return incidents[:q.limit], q.startingAfter(incidents[q.limit-1].ID), nil
}

// startingAfter returns the query for the page that follows a cursor.
func (q alertQuery) startingAfter(cursor string) string {
	values := maps.Clone(q.values)
	values.Set("after", cursor)
	return values.Encode()
}

// run picks from alerts that are sorted by byNewest. It also returns the query for the next page, if there is one.
//
// The whole list has the firing alerts first. Pages do not, since an alert
// that resolved between two requests would then be listed twice.
func (q alertQuery) run(sorted []*model.Alert) (alerts []*model.Alert, next string, err error) {
	after := q.values.Get("after")
	if after != "" {
		if sorted, err = skipPast(sorted, after); err != nil {
			return nil, "", err
		}
	}
	alerts = filter(sorted, q.passes)
	if after == "" && q.limit == 0 {
		// "firing" sorts before "resolved".
		slices.SortStableFunc(alerts, func(a, b *model.Alert) int { return cmp.Compare(a.Status, b.Status) })
	}
	if q.limit == 0 || len(alerts) <= q.limit {
		return alerts, "", nil
	}
	last := alerts[q.limit-1]
	return alerts[:q.limit], q.startingAfter(last.ID + "@" + last.FiredAt.UTC().Format(time.RFC3339Nano)), nil
}

// skipPast returns the alerts that follow a cursor: an alert's id, or ID@FIRED_AT, which holds even once that alert is gone.
func skipPast(sorted []*model.Alert, cursor string) ([]*model.Alert, error) {
	id, stamp, timed := strings.Cut(cursor, "@")
	if !timed {
		if at := slices.IndexFunc(sorted, func(a *model.Alert) bool { return a.ID == id }); at >= 0 {
			return sorted[at+1:], nil
		}
	} else if firedAt, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		at, found := slices.BinarySearchFunc(sorted, &model.Alert{ID: id, FiredAt: firedAt}, byNewest)
		if found {
			at++
		}
		return sorted[at:], nil
	}
	return nil, fmt.Errorf("after: %q names no alert; give the id of the last page's last alert, or follow its Link header", cursor)
}
