package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxSymptoms is how many symptoms of one incident are each worth a message.
	maxSymptoms = 8
	// maxHold caps the growing wait between follow-ups.
	maxHold = 12 * time.Hour

	// A crowd has surged when it is surgeFactor times the number last told, and surgeObjects more.
	surgeFactor  = 3
	surgeObjects = 10
	// A surge is told once nothing has joined for the follow-up interval over
	// surgeLull, and at the latest after the interval over surgeWait: 1m and 5m by default.
	surgeLull = 15
	surgeWait = 3
)

// thread is an open incident, and what people have been told of it. A past
// incident stays open for a while, to take the rest of its backlog quietly.
type thread struct {
	theme
	ID    string    `json:"id"`
	Since time.Time `json:"since"`
	// Members holds an outline of each firing alert, or of each alert if the incident is past.
	Members map[string]model.Alert `json:"members"`
	Objects int                    `json:"objects"`
	// Peak is the most objects that there have been, and PeakTitle the title at that time.
	Peak      int    `json:"peak"`
	PeakTitle string `json:"peak_title"`
	// Sent counts notifications, to keep their ids apart.
	Sent int `json:"sent"`

	// The rest is what people know, from the notifications that were not quiet.
	ToldAt      time.Time      `json:"told_at"`
	ToldObjects int            `json:"told_objects"`
	Symptoms    []string       `json:"symptoms"`
	Severity    model.Severity `json:"severity"`
	// Joined counts the objects that have joined since ToldAt, the last of them at JoinedAt.
	Joined   int       `json:"joined,omitempty"`
	JoinedAt time.Time `json:"joined_at,omitzero"`
	// Surged is set while the last follow-up is one that told of a surge, which may not have been over.
	Surged bool `json:"surged,omitempty"`
	// Hold is the least time from ToldAt to a follow-up.
	Hold time.Duration `json:"hold"`
}

// join adds alerts to the incident, and opens it if they are its first.
func (in *thread) join(r *round, alerts []model.Alert) {
	if len(alerts) == 0 {
		return
	}
	news := in.learn(alerts)
	before := in.Objects
	for _, a := range alerts {
		in.Members[a.ID] = outline(a)
	}
	members := in.recount()
	if in.Objects > before {
		in.Joined, in.JoinedAt = in.Joined+in.Objects-before, r.now
	}
	if in.Objects >= in.Peak {
		in.Peak, in.PeakTitle = in.Objects, Title(members, in.Objects)
	}
	reason, opening := model.ReasonUpdated, in.ID == ""
	if start := earliestStart(alerts); opening || start.Before(in.Since) {
		in.Since = start
	}
	if opening {
		reason, in.ID, in.Hold = model.ReasonOpened, incidentID(alerts), r.cfg.FollowUpInterval
	}
	if in.Past {
		in.emit(r, model.ReasonPast, !opening, alerts)
		return
	}
	in.emit(r, reason, !news && !in.followUp(r), alerts)
}

// learn reports whether the alerts bring a new symptom or a worse severity.
func (in *thread) learn(alerts []model.Alert) (news bool) {
	for _, a := range alerts {
		if s := symptom(a); len(in.Symptoms) < maxSymptoms && !slices.Contains(in.Symptoms, s) {
			in.Symptoms, news = append(in.Symptoms, s), true
		}
		if a.Severity.Rank() > in.Severity.Rank() {
			in.Severity, news = a.Severity, true
		}
	}
	return news
}

// leave takes out the members that have ended, and ends the incident with the last.
func (in *thread) leave(r *round, ended map[string]model.Alert) {
	var leaving []model.Alert
	for id, a := range ended {
		if _, member := in.Members[id]; member {
			leaving = append(leaving, a)
			delete(in.Members, id)
		}
	}
	if len(leaving) == 0 {
		return
	}
	if len(in.recount()) == 0 {
		in.emit(r, model.ReasonResolved, false, leaving)
		return
	}
	in.emit(r, model.ReasonUpdated, true, leaving)
}

// revisit speaks of an incident because time has passed.
func (in *thread) revisit(r *round) {
	switch {
	case len(in.Members) == 0:
	case in.followUp(r):
		in.emit(r, model.ReasonUpdated, false, nil)
	case r.cfg.ReminderInterval > 0 && r.now.Sub(in.ToldAt) >= r.cfg.ReminderInterval:
		in.emit(r, model.ReasonReminder, false, nil)
	}
}

// followUp reports whether it is time to say that objects have joined or left,
// and if so puts off the next time. That takes newcomers who are a quarter of
// the number last told, or the recovery of half of a crowd.
func (in *thread) followUp(r *round) bool {
	grown := in.Joined > 0 && in.Joined*4 >= in.ToldObjects
	shrunk := in.ToldObjects >= 4 && in.Objects*2 <= in.ToldObjects
	if !grown && !shrunk || r.now.Sub(in.ToldAt) < in.Hold {
		return in.followUpEarly(r)
	}
	in.Hold, in.Surged = max(min(2*in.Hold, maxHold), r.cfg.FollowUpInterval), false
	return true
}

// followUpEarly reports whether the number last told is too far out to wait for
// the hold. A surge is worth one message, and one more if it then grows by a
// quarter. Each raises the number told, so a crowd of any size takes only a few.
func (in *thread) followUpEarly(r *round) bool {
	lull := r.now.Sub(in.JoinedAt) >= r.cfg.FollowUpInterval/surgeLull
	overdue := r.now.Sub(in.ToldAt) >= r.cfg.FollowUpInterval/surgeWait
	switch {
	case in.Objects >= max(surgeFactor*in.ToldObjects, in.ToldObjects+surgeObjects) && (lull || overdue):
		in.Surged = true
	case in.Surged && in.Objects*4 >= in.ToldObjects*5 && lull:
		in.Surged = false
	default:
		return false
	}
	return true
}

// recount counts the incident's objects, and returns its members in no order.
func (in *thread) recount() []model.Alert {
	members := slices.Collect(maps.Values(in.Members))
	in.Objects = len(perObject(members))
	return members
}
