package why

import (
	"fmt"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/text"
)

// explain says in words what keeps happening to a subject, and what ends it.
func explain(s *subject, redactor objdiff.Redactor) (summary, cure string) {
	const deleterUnknown = " A watch does not show who deletes; the audit log does."
	var creator string
	if s.creator != "" {
		creator = by(redactor.Managers([]string{s.creator}))
	}
	rounds := fmt.Sprintf("It was created %s%s, and deleted %s.", count(s.creates, "times"), creator, count(s.deletes, "times"))
	if s.lifetimes != nil {
		rounds = fmt.Sprintf("%s were created under new names%s, and each was deleted after about %s.",
			count(s.creates, "objects"), creator, text.Duration(s.medianLifetime()))
	}
	switch s.pattern {
	case GarbageCollected:
		return rounds + " The garbage collector deletes it, because " + s.missingOwner + ".",
			"An owner must exist, with the uid that the reference gives, in the child's own namespace or at cluster scope. " +
				"The controller should correct the reference, or leave it out and clean up by a label and a finalizer."
	case Recreated, Replaced:
		if s.resource.Kind == "Pod" && byKubernetes([]string{s.creator}) {
			return rounds, "Kubernetes only replaces a pod that something else deletes or evicts: look at the pod's Events, and at its operator, " +
				"a descheduler or an autoscaler." + deleterUnknown
		}
		return rounds, "Look for a controller that prunes what it has just made, or that takes the server's defaults for drift and replaces the object; " +
			"or for a second controller or a GitOps tool that deletes it." + deleterUnknown
	case Rewritten:
		return "It gets new versions in which no field differs" + managersSentence("Its managers are", redactor.Managers(s.body.managers)) + ".",
			"Only the record of who manages which field changes. Look for a server-side apply that sends empty or null fields, " +
				"or for two managers that take the same fields from each other. The controller should skip a write that changes nothing."
	case Unread:
		return "It kept changing, but its fields were not read" + managersSentence("It was written by", redactor.Managers(s.writers)) + ".",
			"Ask about this object alone."
	}

	lead := s.fields[0]
	path, managers := redactor.Path(lead.Path), redactor.Managers(lead.Managers())
	summary = path + " " + lead.pattern.Phrase()
	switch s.pattern {
	case Heartbeat:
		return path + " is a heartbeat" + managersSentence("It is written by", managers) + ".", "Nothing needs mending: this object is meant to keep changing."
	case objdiff.Fight:
		summary += ": " + list(managers)
	case objdiff.Removed:
		others := slices.DeleteFunc(redactor.Managers(s.body.managers), func(m string) bool { return slices.Contains(managers, m) })
		summary += managersSentence("It is set by", managers) + managersSentence("The object is also managed by", others)
	default:
		summary += managersSentence("It is written by", managers)
	}
	if len(s.body.managers) == 0 {
		summary += ". The object has no managed fields, so only the audit log shows who writes it"
	}
	return summary + ".", lead.pattern.Cure(lead.Path, lead.Managers())
}

func by(managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return " by " + list(managers)
}

// managersSentence ends a sentence and begins another, which names the managers. With none, it does nothing.
func managersSentence(opening string, managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return ". " + opening + " " + list(managers)
}

// list joins names, and counts those beyond the first few.
func list(names []string) string {
	const maxNames = 8
	return text.List(names, maxNames)
}

func count(n int, plural string) string { return text.Count(int64(n), plural) }

// scope names what is watched.
func scope(subject model.Object) string {
	switch {
	case subject.Name != "":
		return subject.String()
	case subject.Namespace != "":
		return "the namespace " + subject.Namespace
	}
	return "the cluster"
}
