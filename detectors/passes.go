package detectors

import "github.com/loopwatch/loopwatch/internal/history"

// passesIn counts the passes of a failure's controller between two times, by the surest sign that shows any.
func passesIn(o *history.Object, failures *history.Track, from, to int64) int64 {
	var most [history.PassByMessage]int64
	for _, t := range o.Tracks {
		if t.Weighs(failures) {
			most[t.Kind] = max(most[t.Kind], t.Sum(from, to))
		}
	}
	return max(most[history.PassByID], most[history.PassByStart], most[history.PassByEnd])
}

// failsOften reports whether at least one in that many of a window's passes failed.
func failsOften(o *history.Object, failures *history.Track, w history.Window, oneIn int64) bool {
	return w.Count*oneIn >= passesIn(o, failures, w.Start, w.Last)
}

// failuresIn counts an object's failures between two times, by the error or conflict that recurs most.
func failuresIn(o *history.Object, from, to int64) (most int64) {
	for _, t := range o.Tracks {
		if t.Kind == history.Errors || t.Kind == history.Conflicts {
			most = max(most, t.Sum(from, to))
		}
	}
	return most
}
