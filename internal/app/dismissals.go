package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

func (v viewer) dismissed() []string {
	view, _ := v.view(context.Background()) // it is empty while starting
	return view.Overview.Dismissed
}

// Dismiss is part of web.Dismisser.
func (v viewer) Dismiss(ctx context.Context, operator string) error {
	view, err := v.view(ctx)
	if err != nil {
		return err
	}
	cluster, wholeCluster := strings.CutSuffix(operator, "*")
	named := func(o model.Operator) bool {
		return o.Name == operator || wholeCluster && (cluster == "" || strings.HasSuffix(cluster, "/")) && strings.HasPrefix(o.Name, cluster)
	}
	if !slices.ContainsFunc(view.Operators, named) {
		if len(view.Missing) > 0 {
			return errPartitionsMissing
		}
		return model.Refuse(model.ErrNotFound, "no cluster or operator has this name; /api/v1/operators lists them")
	}
	shows := func(view bus.View) bool { return slices.Contains(view.Overview.Dismissed, operator) }
	switch view, err = v.command(ctx, correlator.Dismiss(operator), shows); {
	case err != nil:
		return fmt.Errorf("store the dismissal: %w", err)
	case !shows(view) && !view.CorrelatorMissing:
		return errors.New("the dismissal has not taken effect; if its logs have really stopped, try again in a minute")
	}
	v.app.log.Info("dismissed until it is heard again", "operator", operator)
	return nil
}
