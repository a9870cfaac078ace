package meaning

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// record is the record being read. It is reused, so that reading allocates little.
type record struct {
	*dialect
	line layout.Line
	// o is the observation that is being filled in.
	o       *model.Observation
	message *message

	// keys are those of line.Fields, and places has, for each role, one more than the index of its first field.
	keys   []*lexicon.Key
	places [ruleset.Roles]uint8
	// mentions are the objects that the fields name, once hasMentions is set. chosen is the object.
	mentions    []mention
	hasMentions bool
	chosen      mention

	controller *lexicon.Controller
	// eventType and eventReason are set for a Kubernetes Event, and for a line that repeats one.
	eventType, eventReason string
	// names is memory for Observation.Names that has not been handed out yet.
	names []model.Object
}

// read fills in the meaning of r.line.
func (r *record) read(o *model.Observation) {
	r.o = o
	r.keys = nil
	r.places = [ruleset.Roles]uint8{}
	r.chosen = mention{}
	r.mentions = r.mentions[:0]
	r.hasMentions = false
	r.eventType = ""
	r.eventReason = ""
	if r.line.Layout == layout.Event {
		if event, ok := layout.ParseEvent(o.Raw); ok {
			r.readKubeEvent(&event)
			return
		}
	}
	r.readKeys()
	r.readHead()
	if r.message.Rule(ruleset.MeansNothing) != "" {
		o.Background = true
		return
	}
	r.readFailure()
	isOwned := r.readObject()
	r.readProcess(isOwned)
	if o.Background {
		return
	}
	r.readMark()
	r.readEffects()
	o.OwnerCertain = o.ObjectFrom == model.FromOwner && (o.OwnerCertain || o.Mark != "" || o.ReconcileID != "")
	o.Signature = mix(o.Signature, hash(r.controller.Whole)+hash(o.Caller))
	if o.ReconcileID == "" { // with an id, no reconcile is counted by its lines
		o.Signature = mix(o.Signature, r.childNames())
	}
}

// readHead reads the time, level, message and controller, and what the message says by itself.
func (r *record) readHead() {
	o, l := r.o, &r.line
	o.Stamp = l.Stamp
	o.Level = l.Level
	o.Message = cmp.Or(r.value(ruleset.RoleMessage), l.Message)
	o.Caller = r.caller()
	if value := r.value(ruleset.RoleTime); value != "" {
		o.Stamp = cmp.Or(layout.ParseStamp(value), o.Stamp)
	}
	if value := r.value(ruleset.RoleLevel); value != "" {
		o.Level = cmp.Or(layout.ParseLevel(value), o.Level)
	}
	// An Event recorder logs the Event's parts as fields.
	if reason := r.value(ruleset.RoleReason); lexicon.IsCapitalised(reason) && l.Get("object") != "" {
		r.eventType, r.eventReason = cmp.Or(l.Get("type"), o.Message), reason
		o.Message, o.IsEvent = cmp.Or(l.Get("message"), o.Message), true
	}
	for i := 0; i < len(r.keys) && o.Message == ""; i++ {
		if r.keys[i].Role == ruleset.RoleNone && r.keys[i].Any.Is(ruleset.WordPass) { // go-kit lines may use a key as their message
			o.Message = l.Fields[i].Key
		}
	}
	r.setMessage(o.Message)
	m := r.message
	if m.Rule(ruleset.MeansEvent) != "" {
		o.IsEvent = true
		r.eventType = m.Group("type")
		r.eventReason = m.Group("reason")
	}
	if declared := r.value(ruleset.RoleController); declared != "" {
		r.controller = r.controllers.get(declared, r.ReadController)
	} else {
		r.controller = r.loggers.get(cmp.Or(l.Logger, l.Get("component")), r.ReadLogger)
	}
	o.Controller = r.controller.Name
	o.ReconcileID = cmp.Or(m.Group("pass_id"), r.value(ruleset.RolePass))
	o.RequeueAfter = m.requeue
	if value := r.value(ruleset.RoleRequeue); value != "" {
		pause, _ := time.ParseDuration(value) // a time or a bare number says too little
		o.RequeueAfter = cmp.Or(pause, m.requeue)
	}
	o.Background, o.AboutReconcile = m.background, m.operative
}

func (r *record) setMessage(text string) {
	r.message = r.messageOf(text)
	r.o.Template = r.message.template
	r.o.Signature = r.message.signature
	r.o.Statement = r.message.statement
	r.o.Message = strings.TrimPrefix(text, combinedPrefix)
	r.o.Combined = r.message.combined
}

// readProcess tells lines about the process from lines about an object, which may use
// the same words. isOwned is set where more than prose says that the line is about an object.
func (r *record) readProcess(isOwned bool) {
	o := r.o
	o.Process = r.message.Process
	if o.Process == "" && o.ObjectFrom == model.NoObject && o.Level >= model.LevelError && r.messageOf(o.Error).Process == model.LeaderLost {
		o.Process = model.LeaderLost
	}
	if o.Level == model.LevelFatal && o.Process != model.LeaderLost {
		o.Process = model.ProcessCrashed
	} else if isOwned && (o.Process != model.ProcessWarning || o.IsEvent) {
		o.Process = ""
	}
	o.Background = o.Process != "" || o.Background && !isOwned
	if o.Background && !isOwned {
		o.Object = model.Object{}
		o.ObjectFrom = model.NoObject
		o.OwnerCertain = false
		o.ClusterScoped = false
		o.Rules.Object = "background"
	}
	if !isOwned && (o.Process == model.ProcessStarted || r.message.Rule(ruleset.MeansVersion) != "") {
		o.Version, _, _ = strings.Cut(cmp.Or(r.message.Group("version"), r.value(ruleset.RoleVersion)), " ")
	}
}

// readEffects reads what the line says was written, why, and which values and states it reports.
func (r *record) readEffects() {
	o, m := r.o, r.message
	if o.Failure == "" {
		r.readWrites()
		r.readValues()
		o.Diff = cmp.Or(r.value(ruleset.RoleDiff), m.Group("diff"))
		if m.endsInDiff {
			o.Diff = cmp.Or(o.Diff, r.line.Tail)
		}
		o.Differs = (m.differs || showsSomething(o.Diff)) && m.verbRule != ruleNegated && m.Rule(ruleset.MeansNoChange) == ""
	}
	if o.Action != "" || o.Mark != "" || o.AboutReconcile && o.Failure == "" {
		o.Reason = m.Group("because")
		if !o.IsEvent { // an Event's reason names what happened, not why
			o.Reason = cmp.Or(o.Reason, r.value(ruleset.RoleReason))
		}
	}
	o.Distress = o.Failure != "" || m.distress
	o.Completion = m.completion && o.Failure == ""
	for _, value := range o.Values {
		if o.Action == model.ActionUpdate && o.Effect == "" && value.From != "" {
			o.Effect = model.EffectChanged
		}
		state := r.Term(value.Text) // as in phase=Failed
		o.Distress = o.Distress || state.Is(ruleset.WordDistress|ruleset.WordFail)
		o.Completion = o.Completion || state.Is(ruleset.WordCompletion)
	}
	writesChild := o.Action != "" && o.Action != model.ActionEnsure && o.Action != model.ActionStatus
	if o.ObjectFrom != model.FromOwner || writesChild || len(o.Values) > 0 || o.Distress || o.Completion {
		r.readNames()
	}
	if o.Combined {
		o.Target.Name, o.MoreWrites = "", nil
	}
}

// showsSomething reports whether a patch or a diff is more than an empty one.
func showsSomething(diff string) bool {
	return !slices.Contains([]string{"", "null", "nil", "none", "map", "0", "false"}, strings.Trim(diff, `{}[]<>" `))
}

// readNames lists the line's names, of which one may prove to be its subject.
func (r *record) readNames() {
	const maxNames, block = 8, 256
	if cap(r.names) < maxNames {
		r.names = make([]model.Object, 0, block)
	}
	var node string
	add := func(o model.Object) {
		isListed := slices.ContainsFunc(r.names, func(n model.Object) bool {
			return n.Name == o.Name && (o.Namespace == "" || n.Namespace == o.Namespace)
		})
		if len(r.names) < maxNames && o.Name != "" && o.Name != node && !isListed {
			r.names = append(r.names, o)
		}
	}
	fields := r.fieldMentions()
	if at := slices.IndexFunc(fields, func(m mention) bool { return m.key.Kind == "Node" }); at >= 0 && fields[at].Name != r.o.Target.Name {
		node = fields[at].Name
	}
	add(r.o.Target)
	for i := range r.message.mentions {
		if m := &r.message.mentions[i]; !m.plain || r.IsKnownKind(m.Kind) {
			add(m.Object)
		}
	}
	for i := range fields {
		if m := fields[i]; lexicon.LooksNamed(m.Name) || m.whole || m.key.Role != ruleset.RoleNone || m.key.Part == ruleset.RoleName || m.key.Kind != "" {
			m.Kind = cmp.Or(m.Kind, m.key.Kind)
			add(m.Object)
		}
	}
	r.o.Names, r.names = slices.Clip(r.names), r.names[len(r.names):]
}

// readKubeEvent reads a Kubernetes Event. The other fields of its record say nothing.
func (r *record) readKubeEvent(event *layout.KubeEvent) {
	o := r.o
	r.setMessage(event.Message)
	r.eventType, r.eventReason = event.Type, event.Reason
	o.Witness = model.WitnessEvent
	o.IsEvent = true
	o.Controller = event.Reporter
	o.Signature = mix(o.Signature, 1)
	o.Object = event.Object
	o.ObjectFrom = model.FromOwner
	o.ClusterScoped = event.Object.Namespace == ""
	o.Rules.Object = "involved-object"
	o.Series = model.EventSeries{ID: hash(event.ID+event.Object.Name+event.Reason) | 1, Count: event.Count, Since: event.FirstAt}
	o.Stamp = (model.Stamp{Nanos: event.LatestAt})
	o.Level = model.LevelInfo
	if event.Type == "Warning" {
		o.Level = model.LevelWarn
	}
	switch {
	case r.message.Rule(ruleset.MeansNothing) != "":
		o.Background = true
	case event.FromNode():
		o.Background, o.Process = true, kubeletProcess(event)
	default:
		r.readFailure()
		r.readEffects()
	}
}

func kubeletProcess(event *layout.KubeEvent) model.ProcessEvent {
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
