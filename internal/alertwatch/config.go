package alertwatch

import (
	"errors"
	"fmt"
	"time"
)

const minDuration, maxDuration = time.Second, 2 * time.Minute

// Config holds the settings of the watch. It is off unless Kubeconfig or InCluster is set.
type Config struct {
	Kubeconfig string `mapstructure:"kubeconfig"`
	Watch      struct {
		// InCluster reaches the API server as the pod's service account.
		InCluster bool `mapstructure:"in_cluster"`
		// Context is the kubeconfig's, if not its current one.
		Context string `mapstructure:"context"`
		// Cluster is the name that the shipper gives the cluster. No other's alerts are watched.
		Cluster  string        `mapstructure:"cluster"`
		Duration time.Duration `mapstructure:"duration"`
	} `mapstructure:"watch"`
}

// DefaultConfig has the watch off.
func DefaultConfig() Config {
	var c Config
	c.Watch.Duration = 30 * time.Second
	return c
}

// Enabled reports whether there is a cluster to watch.
func (c Config) Enabled() bool { return c.Kubeconfig != "" || c.Watch.InCluster }

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	var errs []error
	if c.Kubeconfig != "" && c.Watch.InCluster {
		errs = append(errs, errors.New("watch.in_cluster: kubeconfig is set too; keep one"))
	}
	if c.Watch.Context != "" && c.Kubeconfig == "" {
		errs = append(errs, errors.New("watch.context: it names a context of kubeconfig, which is not set"))
	}
	if c.Watch.Duration < minDuration || c.Watch.Duration > maxDuration {
		errs = append(errs, fmt.Errorf("watch.duration: %s is out of range; use 1s to 2m", c.Watch.Duration))
	}
	return errors.Join(errs...)
}
