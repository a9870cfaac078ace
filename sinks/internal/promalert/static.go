package promalert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"
)

// ValidateStatic checks the setting labels, which adds fixed labels beside the sink's own.
func ValidateStatic(labels map[string]string, own []string) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		switch value := labels[name]; {
		case !prom.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, "__") || len(name) > maxValueBytes/2:
			errs = append(errs, fmt.Errorf("labels: %q is not a label's name; use a letter, then letters, digits and underscores", name))
		case slices.Contains(own, name):
			errs = append(errs, fmt.Errorf("labels.%s: loopwatch sets this label itself; choose another name", name))
		case value == "" || len(value) > maxValueBytes:
			errs = append(errs, fmt.Errorf("labels.%s: the value has %d bytes; use 1 to %d", name, len(value), maxValueBytes))
		}
	}
	return errors.Join(errs...)
}
