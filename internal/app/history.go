package app

import (
	"context"
	"slices"
	"sync"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// historyReader keeps this replica's index of the history. It reads nothing until
// somebody asks, and then only the records that it has not seen.
type historyReader struct {
	bus *bus.Bus

	mu    sync.Mutex
	index *correlator.HistoryIndex
	// stream and read say how far the index goes.
	stream string
	read   uint64
}

// catchUp must be called with mu held. After an error, the next call goes on where this one stopped.
func (h *historyReader) catchUp(ctx context.Context) (bus.HistoryExtent, error) {
	extent, err := h.bus.HistoryExtent(ctx)
	if err != nil {
		return extent, err
	}
	if h.index == nil || extent.Stream != h.stream || extent.Last < h.read {
		h.index, h.stream, h.read = correlator.NewHistoryIndex(), extent.Stream, 0
	}
	h.index.DropBefore(extent.First)
	for next := max(h.read+1, extent.First); next <= extent.Last; next++ {
		record, found, err := h.bus.HistoryRecord(ctx, next)
		if err != nil {
			return extent, err
		}
		if found {
			h.index.Add(next, record)
		}
		h.read = next
	}
	return extent, nil
}

func (h *historyReader) list(ctx context.Context) (model.History, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	extent, err := h.catchUp(ctx)
	if err != nil {
		return model.History{}, err
	}
	history := h.index.History()
	history.Since, history.Full = extent.Since, extent.Full
	return history, nil
}

func (h *historyReader) recordsOf(ctx context.Context, id string) ([]uint64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := h.catchUp(ctx); err != nil {
		return nil, err
	}
	return h.index.Records(id), nil
}

// History is part of web.History.
func (v viewer) History(ctx context.Context) (model.History, error) {
	b := v.app.backend.Load()
	if b == nil {
		return model.History{}, errStarting
	}
	history, err := b.history.list(ctx)
	if err != nil {
		return model.History{}, err
	}
	// An incident whose log only fell silent may be firing again.
	view, firing := b.bus.View(ctx), map[string]bool{}
	for _, alerts := range [][]model.Alert{view.Alerts, view.Overview.Alerts} {
		for i := range alerts {
			if a := &alerts[i]; a.Status == model.Firing {
				firing[view.Placements[a.ID].Incident] = true
			}
		}
	}
	if reopened := func(in model.PastIncident) bool { return firing[in.ID] }; slices.ContainsFunc(history.Incidents, reopened) {
		history.Incidents = slices.DeleteFunc(slices.Clone(history.Incidents), reopened)
	}
	return history, nil
}

// PastAlerts is part of web.History.
func (v viewer) PastAlerts(ctx context.Context, id string) ([]model.Alert, error) {
	b := v.app.backend.Load()
	if b == nil {
		return nil, errStarting
	}
	sequences, err := b.history.recordsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	var alerts []model.Alert
	for _, sequence := range sequences {
		record, _, err := b.bus.HistoryRecord(ctx, sequence)
		if err != nil {
			return nil, err
		}
		for _, a := range record.Alerts {
			// An alert that fired again has ended twice, and the later end holds.
			alerts = slices.DeleteFunc(alerts, func(earlier model.Alert) bool { return earlier.ID == a.ID })
			v.app.machines.remasker.alert(&a)
			alerts = append(alerts, a)
		}
	}
	return alerts, nil
}
