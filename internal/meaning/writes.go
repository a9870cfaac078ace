package meaning

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// ruleOutcomeList decides the writes of a line that lists children, each with its outcome.
const ruleOutcomeList = "outcome-list"

// readWrites joins the writes that a message reports with what the line's fields say of them.
func (r *record) readWrites() {
	o, m := r.o, r.message
	writes := m.writes
	o.Rules.Verb = m.verbRule
	if len(writes) == 0 && m.verbRule != ruleNegated && r.eventReason != "" {
		if said := r.messageOf(r.eventReason).writes; len(said) > 0 && said[0].Done { // UpdatedExternalResource
			writes, o.Rules.Verb = said, "event-reason"
		}
	}
	if outcome := r.value(ruleset.RoleOutcome); outcome != "" {
		if listed := r.listedWrites(outcome); listed != nil {
			writes, o.Rules.Verb = listed, ruleOutcomeList
		} else if write, ok := r.readOutcome(outcome); ok && m.verbRule != ruleNegated && m.Rule(ruleset.MeansNoChange) == "" {
			if len(writes) > 0 {
				write.Target = writes[0].Target
			}
			writes, o.Rules.Verb = []model.Write{write}, "outcome-field"
		}
	}
	if len(writes) > 0 {
		o.Write, o.MoreWrites = writes[0], append(o.MoreWrites, writes[1:]...)
	} else if m.stepKind != "" && o.Mark == "" && !o.IsEvent {
		o.Write = model.Write{Action: model.ActionEnsure, Target: model.Object{Kind: m.stepKind}}
		o.Rules.Verb = "step"
		if len(m.mentions) > 0 && m.mentions[0].Kind == m.stepKind {
			o.Target = m.mentions[0].Object
		}
	}
	if o.Action != "" && o.Action != model.ActionStatus && o.Rules.Verb != ruleOutcomeList {
		o.Done = o.Done || strings.Contains(r.eventReason, "Success") || strings.Contains(r.eventReason, "Created") || strings.Contains(r.eventReason, "Deleted")
		r.completeTarget()
	}
}

// readOutcome reads a word such as "configured" or "unchanged", which an operator
// reports after it has compared. It reports false for a word that is no outcome.
func (d *dialect) readOutcome(text string) (write model.Write, ok bool) {
	w := word{Term: d.Term(text), Lower: strings.ToLower(text)}
	switch {
	case strings.HasPrefix(w.Lower, "updatedstatus"): // controller-runtime's CreateOrPatch
		return model.Write{Action: model.ActionStatus, Done: true, Verb: "updated"}, true
	case !w.Is(lexicon.Verbs):
		return write, w.Is(ruleset.WordUnchanged)
	}
	write = writeOf(&w, model.Object{})
	if write.Action == model.ActionUpdate && write.Done {
		write.Effect = model.EffectChanged
	}
	return write, true
}

// listedWrites reads a map from child to outcome, or lines of a child and its outcome as
// kubectl apply prints them. The result is nil if text is neither, and empty if nothing changed.
func (d *dialect) listedWrites(text string) (writes []model.Write) {
	add := func(child, outcome string) bool {
		resource, name, found := strings.Cut(child, "/")
		if !found {
			return false
		}
		write, ok := d.readOutcome(outcome)
		write.Target, _ = d.ParseReference(child)
		if write.Target.Kind == "" { // kubectl spells any kind in lower case
			kind, group, _ := strings.Cut(resource, ".")
			write.Target = model.Object{Group: group, Kind: cmp.Or(d.Term(kind).Kind, kind), Name: name}
			ok = ok && (group != "" || d.IsKnownKind(kind))
		}
		if ok && writes == nil {
			writes = []model.Write{}
		}
		if ok && write.Action != "" {
			writes = append(writes, write)
		}
		return ok
	}
	if strings.HasPrefix(text, "{") {
		for member := (layout.Members{Rest: text}); member.Next(); {
			add(member.Key, member.Value)
		}
		return writes
	}
	for line := range strings.Lines(text) {
		if child, outcome, _ := strings.Cut(strings.TrimSpace(line), " "); !add(child, outcome) {
			break
		}
	}
	return writes
}

// completeTarget takes from the line's fields what its message does not say of the child.
func (r *record) completeTarget() {
	target := &r.o.Target
	// A field is surer than a plain word that only stands where a name would.
	if child := r.childField(); child != nil && (!lexicon.LooksNamed(target.Name) || target.Name == child.Name) {
		*target = model.Object{
			Group: cmp.Or(child.Group, target.Group), Kind: cmp.Or(child.Kind, child.key.Kind, target.Kind),
			Namespace: cmp.Or(child.Namespace, target.Namespace), Name: child.Name,
		}
	}
	if kind := r.kindField(); kind.Kind != "" && kind.Kind != r.o.Object.Kind && !r.IsKnownKind(target.Kind) {
		target.Group, target.Kind = kind.Group, kind.Kind
	}
	// An Event that tells of a delete and gives only its own object's kind, as in "Pod was evicted", means that object.
	if r.o.IsEvent && r.o.Action == model.ActionDelete && target.Name == "" && target.Kind != "" && target.Kind == r.o.Object.Kind {
		*target = r.o.Object
	}
	// What a field only mentions is, on a line that writes, what it writes.
	if mentioned := r.o.Object; r.o.ObjectFrom == model.FromMention && r.chosen.key != nil && (target.Name == "" || target.MayBe(mentioned)) && target.MayShareKind(mentioned) {
		mentioned.Kind = cmp.Or(mentioned.Kind, target.Kind)
		*target = mentioned
	}
}

// childField returns the field that most surely names the child, or nil.
func (r *record) childField() *mention {
	kind, fields := r.o.Target.Kind, r.fieldMentions()
	for _, namesChild := range [...]func(*lexicon.Key) bool{
		// The key is the child's kind, or a noun of the message.
		func(k *lexicon.Key) bool { return k.Kind != "" && k.Kind == kind || r.isNoun(k) },
		// It is a key for a child, or one for an object that the owner has not taken.
		func(k *lexicon.Key) bool { return k.Role != ruleset.RoleNone && k.Role != ruleset.RoleOwner },
		func(k *lexicon.Key) bool { return k.Kind != "" && kind == "" },
		func(k *lexicon.Key) bool { return k.Part == ruleset.RoleName && k.Kind == "" },
	} {
		for i := range fields {
			if namesChild(fields[i].key) && !r.isOwner(&fields[i]) {
				return &fields[i]
			}
		}
	}
	return nil
}

// isNoun reports whether a key is among the words that describe what the message writes.
func (r *record) isNoun(k *lexicon.Key) bool {
	return k.Role == ruleset.RoleNone && len(k.Stem) > 2 && strings.Contains(r.message.nouns, k.Stem)
}

// isOwner reports whether a field names the line's owner, perhaps a second time. A child may have the same name.
func (r *record) isOwner(m *mention) bool {
	if r.o.ObjectFrom != model.FromOwner || m.Name != r.o.Object.Name {
		return false
	}
	isFirstName := m.at == r.place(ruleset.RoleName) && (m.Kind == "" || m.Kind == r.o.Object.Kind || m.at < r.place(ruleset.RoleKind))
	return m.key == r.chosen.key && m.at == r.chosen.at || isFirstName || r.isControllersKind(m.key)
}
