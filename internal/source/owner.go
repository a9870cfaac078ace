package source

import (
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// ownerReach is how long after a line that names its owner the lines that name none are taken to be about it too.
	ownerReach = int64(10 * time.Second)
	// failureReach is the same for a line that fails, or that mentions a child.
	failureReach = int64(2 * time.Second)
	// closeReach is the same for a line that names another owner, but not for certain.
	// It is also how long before an owner's failure the same failure may be logged under a child.
	closeReach = int64(time.Second)
	// blameLines is how many lines before an owner's failure that may be.
	blameLines = 4
)

// owner is the object that a process was last seen to reconcile.
type owner struct {
	object     model.Object
	controller string
	// reconcile is the hash of the reconcile's id, or 0.
	reconcile uint32
	// at is the time of the line that named it, in Unix nanoseconds.
	at      int64
	certain bool
}

func (o *owner) Fields(f *snapshot.Fields) {
	snapshot.Object(f, "object", &o.object)
	snapshot.String(f, "controller", &o.controller)
	snapshot.Int(f, "reconcile_hash", &o.reconcile)
	snapshot.Int(f, "at", &o.at)
	snapshot.Bool(f, "certain", &o.certain)
}

// standsAlone reports whether a line means the same whatever lines came before it.
func standsAlone(line *model.Observation) bool {
	return line.Background || line.Witness != model.WitnessLog || line.ObjectFrom == model.FromOwner && line.OwnerCertain
}

// follow takes the process's next line. One that names its owner becomes the owner, and one that does not may be given this one.
func (o *owner) follow(line *model.Observation) {
	if line.ObjectFrom == model.FromOwner && o.interruptedBy(line) {
		line.ObjectFrom = model.FromMention
	}
	if line.ObjectFrom == model.FromOwner {
		// An Event is logged some time after it was recorded, so it says less about the next line than a reconcile under way does.
		if !line.IsEvent || line.Time-o.at > ownerReach {
			certain := line.OwnerCertain || o.certain && line.Object.Name == o.object.Name
			*o = owner{line.Object, line.Controller, line.Reconcile, line.Time, certain}
		}
		return
	}
	if line.Background || !o.owns(line) {
		return
	}
	// "Reconciling Service x", within the reconcile of another object, is a step and no start.
	if line.ObjectFrom == model.FromMention && line.Mark != "" {
		line.Mark = ""
		line.Write = model.Write{Action: model.ActionEnsure, Target: line.Object}
	}
	line.Object = o.object
	line.ObjectFrom = model.FromContext
	line.ClusterScoped = false
	if line.Controller == "" {
		line.Controller = o.controller
	}
}

// interruptedBy reports whether a line names another object in passing, in the
// midst of this owner's reconcile. That may be an object which all reconciles use.
func (o *owner) interruptedBy(line *model.Observation) bool {
	inPassing := !line.OwnerCertain && !line.IsEvent && line.Failure == "" && line.Object.Name != o.object.Name
	return inPassing && o.certain && o.at <= line.Time && line.Time-o.at <= closeReach && sameController(line.Controller, o.controller)
}

// owns reports whether a line that names no owner is part of this owner's reconcile.
func (o *owner) owns(line *model.Observation) bool {
	mentions := line.ObjectFrom == model.FromMention
	switch {
	case o.object.Name == "", mentions && line.Object.Name == o.object.Name && line.Object.Kind == "":
		return false
	case line.ReconcileID != "":
		return line.Reconcile == o.reconcile
	}
	reach := ownerReach
	if line.Failure != "" || mentions {
		reach = failureReach
	}
	if line.Time-o.at > reach || o.at-line.Time > failureReach || !sameController(line.Controller, o.controller) {
		return false
	}
	// A line about an object that is not named after the owner is that object's own
	// if it reports a failure, or starts or ends a reconcile in another namespace.
	elsewhere := line.Object.Namespace != "" && line.Object.Namespace != o.object.Namespace
	unrelated := mentions && !strings.Contains(line.Object.Name, o.object.Name)
	isItsOwn := unrelated && (line.Failure != "" || (line.Mark != "" && elsewhere))
	return !isItsOwn
}

// sameController reports whether two names could be one controller's, as widget.crud and Widget are.
func sameController(a, b string) bool {
	if a == b || a == "" || b == "" {
		return true
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	return strings.Contains(a, b) || strings.Contains(b, a)
}

// isOwnersFailure reports whether a line is the failure of the object being reconciled.
func isOwnersFailure(line *model.Observation) bool {
	return line.Failure != "" && line.ObjectFrom == model.FromOwner && line.Witness == model.WitnessLog
}

// isOpenFailure reports whether a line is a failure that the next lines may show to be an owner's.
func isOpenFailure(line *model.Observation) bool {
	return line.Failure != "" && line.ObjectFrom != model.FromOwner && !line.Background
}

// blame gives an earlier line to an owner that has just failed, if it reports the same failure under a child's name or under none.
func blame(earlier, failed *model.Observation) bool {
	if !isOpenFailure(earlier) || earlier.Failure != failed.Failure || failed.Time-earlier.Time > closeReach {
		return false
	}
	namesIt := earlier.ObjectFrom == model.FromMention && strings.Contains(failed.Error, earlier.Object.Name)
	if !namesIt && !strings.Contains(failed.Error, earlier.Error) {
		return false
	}
	earlier.Object = failed.Object
	earlier.ObjectFrom = model.FromContext
	earlier.ClusterScoped = false
	return true
}
