package bus

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	heartbeatInterval = 2 * time.Second
	// missedBeats is how many rounds a member may be silent before its work is shared out.
	missedBeats = 6
	// greetingTime is how long a newcomer listens for the others before it takes work.
	greetingTime = 300 * time.Millisecond
)

// heartbeat is what members tell each other. It is not stored, so it costs no
// disk write and goes on while JetStream elects a leader.
type heartbeat struct {
	Member string `json:"member"`
	// Process differs on each start.
	Process string `json:"process"`
	// Jobs are those that the member can run. They differ during a rollout.
	Jobs []string `json:"jobs"`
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
}

type peer struct {
	heartbeat
	missed int
}

// hear takes a heartbeat in, and reports whether its sender needs an introduction.
func (r *roster) hear(beat heartbeat) (newcomer bool) {
	switch {
	case beat.Process == r.self.Process && beat.Round:
		r.rounds++
		for member, other := range r.others {
			if other.missed++; other.missed > missedBeats {
				delete(r.others, member)
			}
		}
	case beat.Process == r.self.Process:
	case beat.Member == r.self.Member:
		return beat.Round
	case beat.Leaving:
		delete(r.others, beat.Member)
	default:
		known := r.others[beat.Member]
		r.others[beat.Member] = &peer{heartbeat: beat}
		return known == nil || known.Process != beat.Process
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

// exchangeHeartbeats sends and hears heartbeats until ctx ends, and calls share whenever
// the roster may have changed.
func (b *Bus) exchangeHeartbeats(ctx context.Context, r *roster, share func()) error {
	heard := make(chan *nats.Msg, 1024)
	sub, err := b.conn.ChanSubscribe(membersSubject, heard)
	if err != nil {
		return err
	}
	defer unsubscribe(sub)
	rounds := time.NewTicker(b.beat)
	defer rounds.Stop()

	// Nobody else can reach an embedded server.
	settled := b.server != nil
	var greeted <-chan time.Time
	b.announce(r.self, true)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-rounds.C:
			b.announce(r.self, true)
			continue
		case <-greeted:
			settled = true
		case msg := <-heard:
			var beat heartbeat
			if json.Unmarshal(msg.Data, &beat) != nil {
				continue
			}
			if greeted == nil && beat.Process == r.self.Process {
				greeted = time.After(greetingTime)
			}
			b.noteHeartbeat(r, beat)
			if b.upgrading() {
				b.tryUpgrade(ctx, r)
			}
		}
		if settled {
			share()
		}
	}
}

func (b *Bus) noteHeartbeat(r *roster, beat heartbeat) {
	if r.clashes(beat) {
		err := b.folder.renameMember()
		b.log.Warn("another replica has this member id, so this one takes a new one", "was", r.self.Member, "member", b.folder.member)
		if err != nil {
			b.log.Warn("cannot keep the new member id", "error", err)
		}
		r.self.Member = b.folder.member
	}
	before := len(r.others)
	if r.hear(beat) {
		b.announce(r.self, false)
		if beat.Format < formatVersion && b.upgrading() {
			b.log.Info("a replica of an older release is running, so this one takes no job until that has stopped", "member", beat.Member)
		} else if beat.Format < formatVersion {
			b.log.Warn("a replica of an older release cannot read the stored format; upgrade or stop it", "member", beat.Member)
		}
	}
	b.metrics.replicas.Set(float64(1 + len(r.others)))
	if len(r.others) != before {
		b.log.Info("the number of replicas has changed", "replicas", 1+len(r.others))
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
