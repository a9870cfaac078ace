package engine

import (
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// episode is one rule's state for one object.
type episode struct {
	rule string
	// fingerprint is that of the rule as it was last judged by, or 0 if that is not known.
	fingerprint uint64
	// finished is the end of the latest episode that nothing can change any more.
	finished int64
	// cutShort counts the alerts that a change of rules has ended. It gives their successors other ids.
	cutShort int

	// current is the episode that goes on. Its Fired is 0 if there is none.
	current history.Run
	// alert is the current episode's. There is none while a rule ignores it, or while there are too many.
	alert   *model.Alert
	ignored bool
	// advice is set if the rule's findings are advice, and counted while the alert is in its operator's count of open ones.
	advice, counted bool
	// migrated is set for a current episode that an earlier release has found, by criteria of its own.
	migrated bool
	// changedAt is the engine's uptime when the current episode last grew.
	changedAt int64
	// earlier sums the counts of episodes before the current one that have no alert
	// yet, because late records may join them to it. earlierAt is the uptime when that sum last changed.
	earlier, earlierAt int64

	// ended is the previous episode, while late records can still change it.
	ended *endedEpisode
}

type endedEpisode struct {
	run   history.Run
	alert *model.Alert
	// at is the engine's uptime when it ended.
	at int64
}

func (ep *episode) open() bool { return ep.current.Fired != 0 }

// active reports whether time alone can change anything.
func (ep *episode) active() bool { return ep.open() || ep.ended != nil }

func (ep *episode) clearCurrent() {
	*ep = episode{
		rule: ep.rule, fingerprint: ep.fingerprint, finished: ep.finished, cutShort: ep.cutShort,
		ended: ep.ended, advice: ep.advice, counted: ep.counted,
	}
}

func (ep *episode) Fields(f *snapshot.Fields) {
	snapshot.String(f, "rule", &ep.rule)
	snapshot.Int(f, "fingerprint", &ep.fingerprint)
	snapshot.Int(f, "finished", &ep.finished)
	snapshot.Int(f, "cut_short", &ep.cutShort)
	history.StoreRun(f, &ep.current)
	snapshot.Alert(f, "alert", &ep.alert)
	snapshot.Bool(f, "ignored", &ep.ignored)
	snapshot.Bool(f, "advice", &ep.advice)
	snapshot.Bool(f, "migrated", &ep.migrated)
	snapshot.Int(f, "changed_at", &ep.changedAt)
	snapshot.Int(f, "earlier", &ep.earlier)
	snapshot.Int(f, "earlier_at", &ep.earlierAt)
	snapshot.Pointer(f, "ended", &ep.ended)
}

func (ep *endedEpisode) Fields(f *snapshot.Fields) {
	history.StoreRun(f, &ep.run)
	snapshot.Alert(f, "alert", &ep.alert)
	snapshot.Int(f, "at", &ep.at)
}
