// Package kubectl builds the commands that alerts offer. Each only reads, and runs
// as it stands. Its words are fixed here, or are names that pass Kubernetes' own
// rules, so log text cannot choose a command or add to one. Where a name is not
// valid or a kind is not known, there is no command.
package kubectl

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Command is a command line, or empty where none can be built.
type Command string

// Offer puts the command, between backticks, in place of the %s in a sentence. With no command it returns "".
func (c Command) Offer(sentence string) string {
	if c == "" {
		return ""
	}
	return strings.Replace(sentence, "%s", "`"+string(c)+"`", 1)
}

// Sentences joins those that are not empty.
func Sentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// Prose makes log text fit to stand in a sentence beside commands, which backticks mark.
func Prose(s string) string { return strings.ReplaceAll(s, "`", "'") }

var (
	// Roles and their like may have colons in their names, and so do users.
	validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.:-]{0,251}[a-z0-9])?$`)
	// Namespaces, containers and subresources are named by DNS labels.
	validLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	validType  = regexp.MustCompile(`^[a-z][a-z0-9]{1,62}(\.[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?)?$`)
)

// IsName reports whether s is a valid name for an object.
func IsName(s string) bool { return validName.MatchString(s) }

// Ref is an object as kubectl needs it.
type Ref struct {
	// typ is empty where the kind is unknown, and name where it is not valid.
	typ, name string
	// scope is the flag that says where to look.
	scope string
	// located is true if the object's namespace is known, or it is known to have none.
	located bool
}

// Object refers to an object that a controller reconciles. One with no namespace
// is taken to have none only if the log or its kind shows that.
func Object(o model.Object, clusterScoped bool) Ref {
	builtin, isBuiltin := model.BuiltinKindOf(o)
	var r Ref
	r.typ = cmp.Or(o.Resource, strings.ToLower(o.Kind))
	// With its group, a kind cannot be taken for another project's of the same name.
	if o.Group != "" && !isBuiltin {
		r.typ += "." + o.Group
	}
	if !validType.MatchString(r.typ) {
		r.typ = ""
	}
	if IsName(o.Name) {
		r.name = o.Name
	}
	switch {
	case builtin.ClusterScoped, o.Namespace == "" && clusterScoped && !isBuiltin:
		r.located = true
	case validLabel.MatchString(o.Namespace):
		r.scope, r.located = " -n "+o.Namespace, true
	default:
		r.scope = " --all-namespaces"
	}
	return r
}

// Child refers to a child, which is in its owner's namespace unless it names its own.
func Child(child, owner model.Object) Ref {
	if child.Namespace == "" {
		child.Namespace = owner.Namespace
	}
	return Object(child, false)
}

// get returns a kubectl get of the one object. If its namespace is unknown, that searches all of them by name.
func (r Ref) get(flags string) Command {
	if !r.located {
		return r.list(flags)
	}
	return r.named("get", flags)
}

func (r Ref) named(verb, flags string) Command {
	if r.typ == "" || r.name == "" || !r.located {
		return ""
	}
	return Command("kubectl " + verb + " " + r.typ + " " + r.name + r.scope + flags)
}

// list selects the object by its name, which also works while it does not exist.
func (r Ref) list(flags string) Command {
	if r.typ == "" || r.name == "" {
		return ""
	}
	return Command("kubectl get " + r.typ + r.scope + " --field-selector metadata.name=" + r.name + flags)
}

// Get prints the object.
func (r Ref) Get() Command { return r.get(" -o yaml") }

// Describe prints the object with its Events.
func (r Ref) Describe() Command { return r.named("describe", "") }

// List lists all objects of its kind that are in the same place.
func (r Ref) List() Command {
	if r.typ == "" {
		return ""
	}
	return Command("kubectl get " + r.typ + r.scope)
}

// Why watches the object and all that it owns, and names the fields that keep changing with
// their managers. Where too little is known for that, it watches all in the same place.
func (r Ref) Why() Command {
	if r.typ == "" || r.name == "" || !r.located {
		return Command("loopwatch why" + cmp.Or(r.scope, " --all-namespaces"))
	}
	return Command("loopwatch why " + r.typ + "/" + r.name + r.scope)
}

// WatchLifetime prints a line whenever the object, or with no name any of its kind, is created or deleted.
func (r Ref) WatchLifetime() Command {
	const flags = " --watch --output-watch-events"
	if list := r.List(); r.name == "" && list != "" {
		return list + flags
	}
	return r.list(flags)
}

// Events lists the object's Events. It needs no kind.
func (r Ref) Events() Command {
	if r.name == "" {
		return ""
	}
	return Command("kubectl get events" + cmp.Or(r.scope, " --all-namespaces") + " --field-selector involvedObject.name=" + r.name)
}

// PreviousLog prints the log of a pod's container before its last restart.
func PreviousLog(namespace, pod, container string) Command {
	if !validLabel.MatchString(namespace) || !IsName(pod) {
		return ""
	}
	command := "kubectl logs " + pod + " -n " + namespace
	if validLabel.MatchString(container) {
		command += " -c " + container
	}
	return Command(command + " --previous")
}

// CanI asks whether a user may do something, in a namespace or, with none, in all.
func CanI(user, verb, resource, subresource, namespace string) Command {
	verbs := []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	if !IsName(user) || !slices.Contains(verbs, verb) || !validType.MatchString(resource) {
		return ""
	}
	command := "kubectl auth can-i " + verb + " " + resource + " --as " + user
	if validLabel.MatchString(subresource) {
		command += " --subresource " + subresource
	}
	if validLabel.MatchString(namespace) {
		return Command(command + " -n " + namespace)
	}
	return Command(command + " --all-namespaces")
}

// Commands that name no object.
const (
	APIResources Command = "kubectl api-resources"
	Webhooks     Command = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"
)
