package bus

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	defaultHeartbeatInterval = 500 * time.Millisecond
	// maxMissedRounds is how many rounds a member may be silent before its work is shared out. That
	// outlasts its move from a NATS server that hangs, and is over before most elections in NATS are.
	maxMissedRounds = 10
	// maxMissedRoundsV1 is the same for a member of format 1, which beats every 2 s and takes 8 s to move.
	maxMissedRoundsV1 = 28
	// roundsPerMove is how many rounds of silence a member adds to the others' count after it has itself
	// moved from a server that hung. It heard nobody during the move, which takes longer than that, so
	// a takeover would otherwise wait for the move and then for all of maxMissedRounds.
	roundsPerMove = 4
	// discoveryTime is how long a newcomer listens for the others before it takes work.
	discoveryTime = 300 * time.Millisecond
)

// heartbeat is what members tell each other. It is not stored, so it costs no
// disk write and goes on while JetStream elects a leader.
type heartbeat struct {
	Member string `json:"member"`
	// Process differs on each start.
	Process string `json:"process"`
	// Jobs are those that the member can run. They differ during a rollout.
	Jobs []string `json:"jobs"`
	// Running are the jobs that the member runs, or has not finished stopping.
	Running []string `json:"running,omitempty"`
	// Format is the newest that the member can store. Those of format 1 do not say.
	Format int `json:"format,omitempty"`
	// Round marks the regular beat, as against the answer to a newcomer.
	Round   bool `json:"round,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
}

// roster is one member's knowledge of the others. It measures their silence in
// its own beats that came back, not by the clock: a member that was paused or
// cut off has heard nobody, and must not conclude that they are gone.
type roster struct {
	self   heartbeat
	others map[string]*peer
	// rounds counts this member's own beats that have come back.
	rounds int
	// unanswered counts the beats that it has sent since the last came back.
	unanswered int
	// reconnects is how often it had reconnected to NATS when the last came back.
	reconnects uint64
}

type peer struct {
	heartbeat
	missed int
}

// hear takes in a heartbeat of another process, and reports whether that needs an introduction.
func (r *roster) hear(beat heartbeat) (newcomer bool) {
	switch {
	case beat.Member == r.self.Member:
		return beat.Round // it clashes with this one, and must learn of that
	case beat.Leaving:
		delete(r.others, beat.Member)
		return false
	}
	known := r.others[beat.Member]
	r.others[beat.Member] = &peer{heartbeat: beat}
	return known == nil || known.Process != beat.Process
}

// endRound is called when this member's own regular beat has come back, with the number of times
// that it has reconnected. It drops the members that have been silent for too long, and returns them.
func (r *roster) endRound(reconnects uint64) (silent []string) {
	elapsed := 1
	// A shorter gap is a move from a server that died, and costs no time. A longer
	// one is an outage of NATS, after which the others may need all their time to come back.
	if leftHungServer := reconnects != r.reconnects && r.unanswered > roundsPerMove && r.unanswered <= 2*roundsPerMove; leftHungServer {
		elapsed += roundsPerMove
	}
	r.unanswered, r.reconnects = 0, reconnects
	r.rounds++
	for member, other := range r.others {
		limit := maxMissedRounds
		if other.Format < 2 {
			limit = maxMissedRoundsV1
		}
		if other.missed += elapsed; other.missed > limit {
			delete(r.others, member)
			silent = append(silent, member)
		}
	}
	return silent
}

// runsElsewhere reports whether another member says that it runs a job.
func (r *roster) runsElsewhere(job string) bool {
	for _, other := range r.others {
		if slices.Contains(other.Running, job) {
			return true
		}
	}
	return false
}

// clashes reports whether another process has this member's id, as happens
// when a data folder is copied, and it is this one that should give way.
func (r *roster) clashes(beat heartbeat) bool {
	return beat.Member == r.self.Member && beat.Process > r.self.Process && !beat.Leaving
}

// hearsOlderFormat reports whether a member of an older release is running.
func (r *roster) hearsOlderFormat() bool {
	for _, other := range r.others {
		if other.Format < r.self.Format {
			return true
		}
	}
	return false
}

// owns reports whether a job falls to this member. Jobs with adjacent slots go to
// different members. One of an older format, which woke up after an upgrade, gets none.
func (r *roster) owns(job string, slot uint64) bool {
	able := []string{r.self.Member}
	for member, other := range r.others {
		if other.Format >= r.self.Format && slices.Contains(other.Jobs, job) {
			able = append(able, member)
		}
	}
	slices.Sort(able)
	return able[slot%uint64(len(able))] == r.self.Member
}

// exchangeHeartbeats sends and hears heartbeats, and assigns the tasks whenever the roster
// may have changed. After ctx has ended it goes on until they have all stopped, so that the
// other replicas take each job over when it is ready for that, and no sooner.
func (b *Bus) exchangeHeartbeats(ctx context.Context, r *roster, tasks *taskGroup) error {
	heard := make(chan *nats.Msg, 1024)
	sub, err := b.conn.ChanSubscribe(membersSubject, heard)
	if err != nil {
		return err
	}
	defer unsubscribe(sub)
	rounds := time.NewTicker(b.heartbeatInterval)
	defer rounds.Stop()

	var (
		discoveryOver <-chan time.Time
		discovered    bool
	)
	b.announce(r.self, true)
	for stop := ctx.Done(); stop != nil || len(r.self.Running) > 0; {
		select {
		case <-stop:
			stop, r.self.Jobs = nil, nil
		case <-tasks.ended:
		case <-rounds.C:
			r.unanswered++
			b.announce(r.self, true)
		case <-discoveryOver:
			discovered = true
		case msg := <-heard:
			var beat heartbeat
			if json.Unmarshal(msg.Data, &beat) != nil {
				continue
			}
			if discoveryOver == nil && beat.Process == r.self.Process {
				discoveryOver = time.After(discoveryTime)
			}
			b.noteHeartbeat(r, beat)
			if b.upgrading() {
				b.tryUpgrade(ctx, r)
			}
		}
		if !discovered {
			continue
		}
		if running := tasks.assign(ctx, r); !slices.Equal(running, r.self.Running) {
			r.self.Running = running
			b.announce(r.self, false)
		}
	}
	r.self.Leaving = true
	b.announce(r.self, false)
	_ = b.conn.FlushTimeout(time.Second) // unheard, the others take over after their time-out
	return nil
}

func (b *Bus) noteHeartbeat(r *roster, beat heartbeat) {
	before := len(r.others)
	switch {
	case beat.Process != r.self.Process:
		b.hearPeer(r, beat)
	case beat.Round:
		for _, member := range r.endRound(b.conn.Stats().Reconnects) {
			b.log.Warn("a replica has fallen silent, so its jobs are taken over", "member", member)
		}
	}
	b.metrics.replicas.Set(float64(1 + len(r.others)))
	if len(r.others) != before {
		b.log.Info("the number of replicas has changed", "replicas", 1+len(r.others))
	}
}

func (b *Bus) hearPeer(r *roster, beat heartbeat) {
	if r.clashes(beat) {
		err := b.folder.renameMember()
		b.log.Warn("another replica has this member id, so this one takes a new one", "was", r.self.Member, "member", b.folder.member)
		if err != nil {
			b.log.Warn("cannot keep the new member id", "error", err)
		}
		r.self.Member = b.folder.member
	}
	if !r.hear(beat) {
		return
	}
	b.announce(r.self, false)
	switch {
	case beat.Format >= formatVersion:
	case b.upgrading():
		b.log.Info("a replica of an older release is running, so this one takes no job until that has stopped", "member", beat.Member)
	default:
		b.log.Warn("a replica of an older release cannot read the stored format; upgrade or stop it", "member", beat.Member)
	}
}

// announce sends a heartbeat. One that is lost is made up for by the next.
func (b *Bus) announce(beat heartbeat, round bool) {
	beat.Round = round
	if b.upgrading() {
		beat.Jobs = nil // so that the older replicas keep them all
	}
	if data, err := json.Marshal(beat); err == nil {
		_ = b.conn.Publish(membersSubject, data)
	}
}

// unsubscribe can fail only on a closed connection, which has no subscriptions.
func unsubscribe(sub *nats.Subscription) { _ = sub.Unsubscribe() }
