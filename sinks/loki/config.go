package loki

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/post"
	"github.com/loopwatch/loopwatch/sinks/internal/promalert"
)

// maxLabels is Loki's default limit of 15, less the service_name that it adds.
const maxLabels = 14

var validTenant = regexp.MustCompile(`^[A-Za-z0-9!_.*'()-]{0,150}$`)

// Config holds one Loki's settings. Its URL is the base address or that of the push API.
type Config struct {
	sinks.Endpoint `mapstructure:",squash"`
	// Tenant is sent as X-Scope-OrgID.
	Tenant string `mapstructure:"tenant"`
	// Labels are fixed labels for every stream.
	Labels map[string]string `mapstructure:"labels"`
	// AlertLabels are the fields of an alert that become stream labels; the
	// others become structured metadata. Unset, it is cluster, operator,
	// namespace, detector, severity and status.
	AlertLabels []string `mapstructure:"alert_labels"`
}

func (c Config) alertLabels() []string {
	if c.AlertLabels == nil {
		return []string{"cluster", "operator", "namespace", "detector", "severity", "status"}
	}
	return c.AlertLabels
}

// boundedFields are the fields with few enough values to be labels.
func boundedFields(a model.Alert) map[string]string {
	return map[string]string{
		"cluster": a.Cluster, "operator": a.Operator, "namespace": a.Object.Namespace, "kind": a.Object.Kind,
		"detector": a.Detector, "rule": a.Rule, "severity": string(a.Severity), "status": string(a.Status),
	}
}

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	// A fixed cluster label is allowed: it stands in where the logs name none.
	own := slices.DeleteFunc(append([]string{"job"}, c.alertLabels()...), func(name string) bool { return name == "cluster" })
	errs := []error{post.Validate(c.Endpoint), promalert.ValidateStatic(c.Labels, own)}
	if !validTenant.MatchString(c.Tenant) {
		errs = append(errs, errors.New("tenant: name one tenant, in at most 150 letters, digits and !-_.*'()"))
	}
	fields := slices.Sorted(maps.Keys(boundedFields(model.Alert{})))
	for _, name := range c.alertLabels() {
		if !slices.Contains(fields, name) {
			errs = append(errs, fmt.Errorf("alert_labels: %q cannot be a label; choose from %s", name, strings.Join(fields, ", ")))
		}
	}
	if total := 1 + len(c.Labels) + len(c.alertLabels()); total > maxLabels {
		errs = append(errs, fmt.Errorf("labels: with job and alert_labels there are %d, and Loki takes %d; remove some", total, maxLabels))
	}
	return errors.Join(errs...)
}
