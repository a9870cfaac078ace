package demo

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// The simulated clusters. The canary has been given a new release of the operator.
const (
	MainCluster   = "eu-1"
	CanaryCluster = "us-1"
)

// The releases of the operator.
const (
	OldVersion = "v1.4.2"
	NewVersion = "v1.5.0"
)

// upgradeTime counts from the present. It is just before the new release's fault begins.
const upgradeTime = -3*time.Minute - 5*time.Second

// Cluster is the simulated operator in one named cluster, with the faults that belong there.
type Cluster struct {
	*Operator
	name string
	// upgradeAt is when a pod with the new release takes over, or zero if none does.
	upgradeAt time.Time
}

// Clusters returns both clusters. Between them they have every Story.
func Clusters(seed uint64, present time.Time) []*Cluster {
	cluster := func(name string, seed uint64) *Cluster {
		elsewhere := func(f fault) bool { return !slices.Contains(f.clusters, name) }
		return &Cluster{Operator: newOperator(seed, present, slices.DeleteFunc(faults(), elsewhere)), name: name}
	}
	canary := cluster(CanaryCluster, seed+1)
	canary.upgradeAt = present.Add(upgradeTime)
	canary.pending = append(canary.pending, startUp(canary.upgradeAt)...)
	return []*Cluster{cluster(MainCluster, seed), canary}
}

// Batches gives records to the pods that wrote them. A batch is never empty.
func (c *Cluster) Batches(records []model.Record) []model.Batch {
	const repository = "example.com/" + operatorName + ":"
	old := Source()
	old.Cluster, old.Image = c.name, repository+OldVersion
	upgraded := old
	upgraded.Pod, upgraded.ContainerID, upgraded.Image = operatorName+"-5f9b6d7c84-w2mhv", strings.Repeat("ca11ab1e", 8), repository+NewVersion

	cut := len(records)
	if !c.upgradeAt.IsZero() {
		cut = countBefore(records, c.upgradeAt)
	}
	batches := []model.Batch{{Source: old, Records: records[:cut]}, {Source: upgraded, Records: records[cut:]}}
	return slices.DeleteFunc(batches, func(b model.Batch) bool { return len(b.Records) == 0 })
}

// Ship sends the cluster's log to the Forward port at addr, until ctx ends.
func (c *Cluster) Ship(ctx context.Context, addr string) error {
	shipper, err := Dial(context.WithoutCancel(ctx), addr, model.Source{})
	if err != nil {
		return err
	}
	defer shipper.Close()
	return c.Run(ctx, func(records []model.Record) error {
		for _, b := range c.Batches(records) {
			shipper.source = b.Source
			if err := shipper.Send(b.Records); err != nil {
				return err
			}
		}
		return nil
	})
}
