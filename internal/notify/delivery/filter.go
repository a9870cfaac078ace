package delivery

import (
	"errors"
	"fmt"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
)

// Filter is a sink's match setting: which alerts it gets, and from which clusters.
type Filter struct {
	Match `mapstructure:",squash"`
	// Cluster is a list of patterns, as those of Match are. An alert from no named cluster has the empty name.
	Cluster []string `mapstructure:"cluster"`
}

func (f Filter) isSet() bool { return f.Match.isSet() || len(f.Cluster) > 0 }

func (f Filter) takes(a model.Alert) bool {
	return f.Match.takes(a) && passes(f.Cluster, pattern.Match, a.Cluster)
}

func (f Filter) each(visit func(key string, index int, bare string)) {
	f.Match.each(visit)
	for i, each := range f.Cluster {
		bare, _ := cutExclusion(each)
		visit("cluster", i, bare)
	}
}

func (f Filter) validate() error {
	errs := []error{f.Match.validate()}
	for _, each := range f.Cluster {
		if bare, _ := cutExclusion(each); bare == "" || strings.ContainsAny(bare, `|^$()[]{}+\`) {
			errs = append(errs, fmt.Errorf("cluster: %q is no pattern; use a cluster's name, with * and ?, and quote a leading exclamation mark", each))
		}
	}
	return errors.Join(errs...)
}
