package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxLoggedVersions bounds the versions of one stream. A file can hold several runs of an operator.
	maxLoggedVersions = 8
	// Versions that are first seen less than minRelease apart are of one start, or of containers that were found together.
	minRelease = 60_000
	// soonAfterChange is how long after a change an episode is said to follow it, unless its own pace is slower.
	soonAfterChange = 30 * 60_000
	// rolloutOverlap is how long the old pod may work on after the new one has started.
	rolloutOverlap = 2 * 60_000
)

// release is a version of an operator, and when it was first seen to run.
type release struct {
	version string
	since   int64
}

func (r *release) Fields(f *snapshot.Fields) {
	snapshot.Text(f, "version", &r.version)
	snapshot.Int(f, "since", &r.since)
}

// noteVersion keeps the version that a start-up line gives, if it is the first of that start.
func (e *Engine) noteVersion(s *stream, line *model.Observation) {
	at := line.Millis()
	if slices.ContainsFunc(s.logged, func(r release) bool { return r.since <= at && at-r.since < minRelease }) {
		return
	}
	s.logged = append(s.logged, release{e.masker.Clean(line.Version, detect.MaxName), at})
	s.logged = changesAmong(s.logged)
	s.logged = s.logged[max(len(s.logged)-maxLoggedVersions, 0):]
}

// changesAmong sorts releases, and leaves those that differ from the one before.
func changesAmong(releases []release) (changes []release) {
	slices.SortFunc(releases, func(a, b release) int {
		return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.version, b.version))
	})
	for _, r := range releases {
		if n := len(changes); n == 0 || (changes[n-1].version != r.version && r.since-changes[n-1].since >= minRelease) {
			changes = append(changes, r)
		}
	}
	return changes
}

// releases returns the versions of an operator's containers that have the same name as one of them, in order of time.
// Where that one is nil or a sidecar, it takes the container that has logged most.
func (e *Engine) releases(op *operator, of *stream) []release {
	isSidecar := func(s *stream) bool { return slices.Contains(e.rules.Admission.Sidecars, s.container) }
	if of == nil || isSidecar(of) {
		of = nil
		for _, s := range op.streams {
			if !isSidecar(s) && (of == nil || cmp.Or(cmp.Compare(s.lines, of.lines), strings.Compare(s.key, of.key)) > 0) {
				of = s
			}
		}
	}
	var images, logged []release
	for _, s := range op.streams {
		if of == nil || s.container != of.container {
			continue
		}
		logged = append(logged, s.logged...)
		if s.image != "" && s.clock.first != 0 {
			images = append(images, release{s.image, s.clock.first})
		}
	}
	if len(images) > 0 {
		return changesAmong(images)
	}
	return changesAmong(logged)
}

// versionAt describes the release with that index.
func versionAt(releases []release, i int) *model.Version {
	version := &model.Version{Image: releases[i].version}
	if i > 0 {
		version.Previous = releases[i-1].version
		version.Since = instant(releases[i].since)
	}
	return version
}

// runningAt returns the index of the release that ran at a time, or -1.
func runningAt(releases []release, at int64) int {
	next, _ := slices.BinarySearchFunc(releases, at+1, func(r release, at int64) int { return cmp.Compare(r.since, at) })
	return next - 1
}

// underWay is a time just after a run's start. Its first bucket or two may hold the old version's last polls.
func underWay(run history.Run) int64 { return min(run.Start+2*history.SlotMillis, run.Fired) }

// currentVersion returns the version that an operator runs, or nil.
func (e *Engine) currentVersion(op *operator) *model.Version {
	if releases := e.releases(op, nil); len(releases) > 0 {
		return versionAt(releases, len(releases)-1)
	}
	return nil
}

// versionDuring returns the version that had an episode, and the one before if the episode
// began soon after the change. was is what its alert said before, since old containers are forgotten.
func (j *judgement) versionDuring(run history.Run, was *model.Version) *model.Version {
	if was != nil && was.Previous != "" && was.Since.UnixMilli() <= underWay(run) {
		return &model.Version{Image: was.Image, Previous: was.Previous, Since: was.Since}
	}
	releases := j.releases(j.object.operator, j.object.operator.streams[j.object.stream])
	if first := runningAt(releases, underWay(run)); first > 0 && run.Start-releases[first].since <= max(soonAfterChange, 2*run.Period()) {
		return versionAt(releases, first)
	}
	if last := runningAt(releases, max(underWay(run), run.Last-rolloutOverlap)); last >= 0 {
		return &model.Version{Image: releases[last].version}
	}
	return nil
}

// versionAfter adds the version that was rolled out as an episode settled, if there is one.
func (j *judgement) versionAfter(run history.Run, during *model.Version) *model.Version {
	releases := j.releases(j.object.operator, j.object.operator.streams[j.object.stream])
	next := runningAt(releases, max(underWay(run), run.Last-rolloutOverlap)) + 1
	if during == nil || next == 0 || next == len(releases) {
		return during
	}
	if releases[next].since > run.Last+max(rolloutOverlap, 2*run.Period()) {
		return during // the episode had ended before that release
	}
	if during.Image != releases[next-1].version {
		// It outlived the version that it began with, so that change is not the one to tell of.
		return &model.Version{Image: releases[next-1].version, Next: releases[next].version}
	}
	ended := *during
	ended.Next = releases[next].version
	return &ended
}
