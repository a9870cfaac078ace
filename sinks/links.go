package sinks

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/model"
)

// logsMargin widens a link's time range, to show what came before and after.
const logsMargin = 5 * time.Minute

var (
	placeholder = regexp.MustCompile(`\{[a-z_]+\}`)
	// notInName is what no Kubernetes name holds. It is dropped, and not only
	// escaped, because the address is likely to carry a query.
	notInName = regexp.MustCompile(`[^A-Za-z0-9._:/-]`)
	notInURL  = regexp.MustCompile(`[^A-Za-z0-9._~:/?#@!$&'()*+,;=%-]`)
)

// Links makes the addresses that a message points to. Any may be unset.
type Links struct {
	// ExternalURL is the address of loopwatch's page.
	ExternalURL string
	// LogsURL is the address of an alert's logs, with placeholders.
	LogsURL string
	// RunbookURL is the address of what to do about an alert, with the same placeholders.
	RunbookURL string
}

// Validate reports every mistake in the addresses.
func (l Links) Validate() error {
	var errs []error
	if l.ExternalURL != "" && (!isWebAddress(l.ExternalURL) || strings.ContainsAny(l.ExternalURL, "?#")) {
		errs = append(errs, errors.New("external_url: give the page's full address with no query or password, such as https://loopwatch.example.com"))
	}
	return errors.Join(append(errs,
		validateTemplate("logs_url", l.LogsURL, "https://logs.example.com/?q={name}"),
		validateTemplate("runbook_url", l.RunbookURL, "https://wiki.example.com/runbooks/{rule}"))...)
}

func validateTemplate(key, template, example string) error {
	var errs []error
	known := slices.Sorted(maps.Keys(placeholders(model.Alert{})))
	for _, name := range placeholder.FindAllString(template, -1) {
		if !slices.Contains(known, name) {
			errs = append(errs, fmt.Errorf("%s: %s is not a placeholder; use %s", key, name, strings.Join(known, ", ")))
		}
	}
	if template != "" && !isWebAddress(placeholder.ReplaceAllString(template, "x")) {
		errs = append(errs, fmt.Errorf("%s: give a full address with no password, such as %s", key, example))
	}
	return errors.Join(errs...)
}

func isWebAddress(address string) bool {
	u, ok := access.ParseURL(address)
	return ok && u.User == nil && address == strings.TrimSpace(address)
}

// Page returns the address of the incident that holds an alert, or "".
func (l Links) Page(alertID string) string {
	if l.ExternalURL == "" {
		return ""
	}
	return encodeUnsafe(strings.TrimRight(l.ExternalURL, "/")) + "/alerts/" + url.PathEscape(alertID)
}

// Logs returns the address of an alert's logs, or "".
func (l Links) Logs(a model.Alert) string { return fill(l.LogsURL, a) }

// Runbook returns the address of an alert's runbook, or "".
func (l Links) Runbook(a model.Alert) string { return fill(l.RunbookURL, a) }

func fill(template string, a model.Alert) string {
	if template == "" {
		return ""
	}
	values := placeholders(a)
	return encodeUnsafe(placeholder.ReplaceAllStringFunc(template, func(name string) string {
		return url.QueryEscape(notInName.ReplaceAllString(values[name], ""))
	}))
}

func placeholders(a model.Alert) map[string]string {
	namespace, workload, found := strings.Cut(model.TrimCluster(a.Cluster, a.Operator), "/")
	if !found {
		namespace, workload = "", namespace
	}
	from, to := a.StartedAt.Add(-logsMargin).UTC(), a.LastSeenAt.Add(logsMargin).UTC()
	return map[string]string{
		"{cluster}": a.Cluster, "{operator}": a.Operator, "{operator_namespace}": namespace, "{workload}": workload,
		"{rule}": a.Rule, "{detector}": a.Detector, "{kind}": a.Object.Kind, "{namespace}": a.Object.Namespace, "{name}": a.Object.Name,
		"{from}": from.Format(time.RFC3339), "{to}": to.Format(time.RFC3339),
		"{from_ms}": strconv.FormatInt(from.UnixMilli(), 10), "{to_ms}": strconv.FormatInt(to.UnixMilli(), 10),
	}
}

// encodeUnsafe lets an address be written as a browser shows it, with quotes, braces and spaces.
func encodeUnsafe(address string) string {
	return notInURL.ReplaceAllStringFunc(address, url.PathEscape)
}
