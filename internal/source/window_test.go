package source

import (
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestAWindowKeepsItsPartOfALogAndOfAnEventsSeries(t *testing.T) {
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	at := func(minutes int) int64 { return start.Add(time.Duration(minutes) * time.Minute).UnixNano() }
	w := &Window{From: start.Add(10 * time.Minute), Until: start.Add(20 * time.Minute)}
	kept := w.keep([]model.Observation{
		{Line: 1, Time: at(9)}, {Line: 2, Time: at(10)}, {Line: 3}, {Line: 4, Time: at(21)},
		{Line: 5, Time: at(40), Series: model.EventSeries{ID: 1, Count: 400, Since: at(0)}},
		{Line: 6, Time: at(5), Series: model.EventSeries{ID: 2, Count: 400, Since: at(0)}},
	})
	if len(kept) != 3 || kept[0].Line != 2 || kept[1].Line != 3 {
		t.Fatalf("kept %+v", kept)
	}
	if event := kept[2]; event.Time != at(20) || event.Series != (model.EventSeries{ID: 1, Count: 100, Since: at(10)}) {
		t.Errorf("the series is %+v, up to %d", event.Series, event.Time)
	}
	if first, last := w.Seen(); first.UnixNano() != at(5) || last.UnixNano() != at(21) {
		t.Errorf("it saw %s to %s", first, last)
	}
}
