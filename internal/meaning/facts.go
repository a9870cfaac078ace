package meaning

import (
	"cmp"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// facts is what one walk over a line's fields finds. Indexes are -1 for none.
type facts struct {
	keys       []*key
	controller *controller
	ownerKind  string
	// kind is from a key that may describe the owner or a child.
	kind            string
	namespace, name int
	// owner is the field that named the object, and ownerName that name.
	owner     int
	ownerName string

	passID, err string
	// message replaces the line's own, where that has none or only an Event's type.
	message  string
	reason   string
	outcome  string
	requeue  time.Duration
	conflict bool
	// site is a hash of the place in the code that logged the line.
	site uint64
	// echo is set for the line that an Event recorder logs, and warning if that Event is one.
	echo, warning bool

	// The controller of the line before, which is most often this one's too.
	lastName       string
	lastDeclared   bool
	lastController *controller
}

func (d *dialect) gather(f *facts, l *layout.Line) {
	*f = facts{
		namespace: -1, name: -1, owner: -1,
		lastName: f.lastName, lastDeclared: f.lastDeclared, lastController: f.lastController,
	}
	var declared, component string
	hasObject := false
	for i := range l.Fields {
		field := &l.Fields[i]
		// Lines tend to repeat the keys of those before them, place for place.
		if i == len(d.lastKeys) {
			d.lastKeys = append(d.lastKeys, nil)
		}
		k := d.lastKeys[i]
		if k == nil || k.raw != field.Key {
			k = d.keys.get(field.Key, d, (*dialect).readKey)
			d.lastKeys[i] = k
		}
		switch k.role {
		case ruleset.RoleNamespace:
			if f.namespace < 0 {
				f.namespace = i
			}
		case ruleset.RoleName:
			if f.name < 0 {
				f.name = i
			}
		case ruleset.RoleOwnerKind:
			f.ownerKind = kindOf(field.Value)
		case ruleset.RoleController:
			setOnce(&declared, field.Value)
		case ruleset.RolePass:
			setOnce(&f.passID, field.Value)
		case ruleset.RoleError:
			setOnce(&f.err, errorText(field))
		case ruleset.RoleOutcome:
			setOnce(&f.outcome, field.Value)
		case ruleset.RoleRequeue:
			f.requeue, _ = time.ParseDuration(field.Value) // a time or a bare number says too little
		case ruleset.RoleKind:
			if field.Value == "Warning" || field.Value == "Normal" {
				f.warning = field.Value == "Warning"
			} else if kind := kindOf(field.Value); isCapitalised(kind) && (k.stem != "type" || kind != field.Value || d.isCommonKind(kind)) {
				setOnce(&f.kind, kind)
			}
		case ruleset.RoleTime:
			l.Stamp = cmp.Or(layout.ParseStamp(field.Value), l.Stamp)
		case ruleset.RoleLevel:
			l.Level = cmp.Or(layout.ParseLevel(field.Value), l.Level)
		case ruleset.RoleMessage:
			l.Message = field.Value
		case ruleset.RoleObject:
			hasObject = hasObject || k.stem == "object"
		case ruleset.RoleIgnore:
			switch k.stem {
			case "component":
				component = field.Value
			case "caller":
				f.site = hash(field.Value)
			}
		case ruleset.RoleNone:
			d.gatherLoose(f, l, field, k)
		default:
		}
	}
	f.keys = d.lastKeys[:len(l.Fields)]
	if f.echo = hasObject && isCapitalised(f.reason); f.echo {
		f.warning = f.warning || l.Message == "Warning"
		f.message = l.Get("message")
	} else {
		f.warning = false
	}
	switch {
	case declared != "":
		f.setController(d, declared, true)
	case l.Logger != "":
		f.setController(d, l.Logger, false)
	default:
		f.setController(d, component, false)
	}
}

func (d *dialect) gatherLoose(f *facts, l *layout.Line, field *layout.Field, k *key) {
	switch {
	case k.stem == "reason" || k.stem == "message":
		if f.conflict = f.conflict || len(field.Value) > 20 && d.isConflict(field.Value); f.conflict {
			setOnce(&f.err, field.Value)
		}
		if k.stem == "reason" {
			f.reason = field.Value
			if first, _, more := strings.Cut(field.Value, " "); more && d.Words[first]&ruleset.WordFail != 0 {
				setOnce(&f.err, field.Value)
			}
		}
	case l.Message == "" && k.any&ruleset.WordPass != 0: // go-kit lines may use a key as their message
		setOnce(&f.message, field.Key)
	}
}

func (f *facts) setController(d *dialect, name string, declared bool) {
	if f.lastController == nil || name != f.lastName || declared != f.lastDeclared {
		f.lastName, f.lastDeclared = strings.Clone(name), declared
		if declared {
			name = "=" + name
		}
		f.lastController = d.controllers.get(name, d, (*dialect).readController)
	}
	f.controller = f.lastController
}

func setOnce(target *string, value string) {
	if *target == "" {
		*target = value
	}
}

func errorText(field *layout.Field) string {
	if field.Nested {
		if message := cmp.Or(member(field.Value, "message"), member(field.Value, "msg")); message != "" {
			return message
		}
	}
	switch field.Value {
	case "<nil>", "nil", "null", "None", "none", "false", "0", "{}", "[]", "<":
		return ""
	}
	return field.Value
}

// kindOf finds the kind in its many spellings: *v1.Pod, "apps/v1, Kind=Deployment", serving.knative.dev.Route.
func kindOf(s string) string {
	for at := len(s) - 1; at >= 0; at-- {
		if c := s[at]; c == '=' || c == '.' || c == '/' || c == '*' {
			return s[at+1:]
		}
	}
	return s
}

func (d *dialect) isCommonKind(kind string) bool {
	return kind != "" && d.Kinds[strings.ToLower(kind)] != ""
}

// childNames hashes the names that a line's fields hold besides its object's,
// so that one step logged for several children is not taken for a repeat.
func (d *dialect) childNames(l *layout.Line, f *facts) (sum uint64) {
	for i, k := range f.keys {
		switch value := l.Fields[i].Value; {
		case k.last&ruleset.WordPlace != 0 && k.role == ruleset.RoleNone && i != f.owner:
			sum = mix(sum, hash(value))
		case i == f.owner || value == f.ownerName || k.any&(ruleset.WordVolatile|ruleset.WordState) != 0 || k.side != 0 || value == "" || value[0]-'0' < 10:
		case k.role == ruleset.RoleNone, k.role == ruleset.RoleChild, k.role == ruleset.RoleName, k.role == ruleset.RoleKind, k.stem == "component":
			if l.Fields[i].Nested {
				value = member(value, "name")
			}
			if value != "true" && value != "false" && !strings.Contains(value, " ") && !isGenerated(value) {
				sum = mix(sum, hash(value))
			}
		}
	}
	return sum
}

// readKubeEvent reads a Kubernetes Event. It reports false if the line is none after all.
func (d *dialect) readKubeEvent(e *model.Observation) bool {
	event, ok := layout.ParseEvent(e.Raw)
	if !ok {
		return false
	}
	e.Message = strings.TrimPrefix(event.Message, "(combined from similar events): ")
	p := d.phrases.get(e.Message, d, (*dialect).readPhrase)
	e.Stamp, e.Level, e.Template, e.Signature = model.Stamp{Nanos: event.LatestAt}, model.LevelInfo, p.template, mix(p.signature, 1)
	e.Object, e.ObjectFrom, e.ClusterScoped, e.IsEvent = event.Object, model.FromOwner, event.Object.Namespace == "", true
	e.Witness, e.Controller = model.WitnessEvent, event.Reporter
	e.Series = model.EventSeries{ID: hash(event.ID+event.Object.Name+event.Reason) | 1, Count: event.Count, Since: event.FirstAt}
	if event.Type == "Warning" {
		e.Level = model.LevelWarn
	}
	switch {
	case p.nothing:
		e.Background = true
	case event.FromNode():
		e.Background, e.Process = true, kubeletLife(&event)
	case p.conflict:
		e.Failure, e.Error = model.FailureConflict, e.Message
	case e.Level == model.LevelWarn:
		e.Failure, e.Error = model.FailureError, e.Message
	default:
		e.Action, e.Done, e.Target = p.action, p.done || reportsDone(event.Reason), p.target
		p.addChange(e)
	}
	return true
}

func reportsDone(reason string) bool {
	return strings.Contains(reason, "Success") || strings.Contains(reason, "Created") || strings.Contains(reason, "Deleted")
}

func kubeletLife(event *layout.KubeEvent) model.ProcessEvent {
	switch {
	case event.Reason == "BackOff" && strings.Contains(event.Message, "restarting failed container"):
		return model.CrashLoopBackOff
	case event.Reason == "Killing" && strings.Contains(event.Message, "will be restarted"), strings.HasPrefix(event.Reason, "OOMKill"):
		return model.ProcessCrashed
	case event.Reason == "Killing":
		return model.ProcessStopping
	case event.Reason == "Started":
		return model.ProcessStarted
	}
	return ""
}
