package meaning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// mention is an object that a line names, in a field or in its message.
type mention struct {
	model.Object
	// at is the index of the field, or of the word.
	at int
	// key is the field's. whole is set if the field or its siblings give the namespace, or show that there is none.
	key   *lexicon.Key
	whole bool
	// The rest describes a name in a message.

	quoted     bool
	plain      bool // it is an ordinary word, with no hyphen or digit
	labelled   bool // it follows a label, such as "name:"
	introduced bool // it follows a noun, such as "cluster"
	led        bool // it follows a verb of reconciling, such as "syncing"
	inCause    bool // it comes after "because", or after a failure's colon
}

// tie says how firmly a rule ties a line to its object.
type tie uint8

const (
	mentioned tie = iota
	owner
	certainOwner
)

// The rules that other decisions refer to.
const ruleLine, ruleRequest, ruleSubject = "line-rule", "request-key", "subject-of-message"

// objectRule chooses a line's object. It has one of three ways: to find it, or to
// test the mentions in the line's fields or in its message, of which the first counts.
type objectRule struct {
	name               string
	tie                tie
	find               func(*record) mention
	inField, inMessage func(*record, *mention) bool
}

// objectRules is the list of rules for the object. The first that holds decides.
var objectRules = [...]objectRule{
	{name: "controller-runtime-keys", tie: certainOwner, find: (*record).objectInRuntimeKeys},
	{name: "controller-kind-key", tie: certainOwner, inField: func(r *record, m *mention) bool { return r.isControllersKind(m.key) }},
	{name: ruleLine, tie: certainOwner, find: (*record).objectInLineRule},
	{name: ruleRequest, tie: certainOwner, inField: (*record).isRequest},
	{name: "namespace-and-name", tie: owner, inField: func(r *record, m *mention) bool {
		isName := m.key.Role == ruleset.RoleName || m.key.Part == ruleset.RoleName && m.at == r.place(ruleset.RoleNamespace)+1
		return (m.whole || isName) && r.mayBeOwner(m)
	}},
	{name: "line-head", tie: certainOwner, find: (*record).objectInHead},
	{name: "owner-key", tie: owner, inField: func(r *record, m *mention) bool {
		return m.key.Role == ruleset.RoleOwner || !m.whole && r.isSpelt(m.key)
	}},
	{name: "name-key", tie: owner, inField: func(r *record, m *mention) bool {
		return (isNameKey(m.key) || m.key.Last.Is(ruleset.WordSubject)) && r.mayBeOwner(m)
	}},
	{name: "key-beside-namespace", tie: owner, inField: func(r *record, m *mention) bool {
		hasRival := slices.ContainsFunc(r.mentions, func(other mention) bool { return other.at != m.at && r.mayBeOwner(&other) })
		return r.mayBeOwner(m) && (m.at == r.place(ruleset.RoleNamespace)+1 || !hasRival && r.value(ruleset.RoleNamespace) != "")
	}},
	{name: "labels-in-message", tie: owner, inMessage: func(_ *record, m *mention) bool { return m.labelled && m.Namespace != "" }},
	{name: ruleSubject, tie: owner, inMessage: (*record).isSubject},
	{name: "child-key", inField: func(r *record, m *mention) bool {
		return r.isPlaced(m) && !m.key.Foreign && (m.key.Kind != "" || m.key.Role != ruleset.RoleNone || r.isNoun(m.key))
	}},
	{name: "name-in-message", inMessage: (*record).isMentioned},
	{name: "lone-name-key", inField: func(r *record, m *mention) bool {
		return (isNameKey(m.key) || r.message.Mark != "" && m.key.Role == ruleset.RoleNone) && m.key.Kind == "" && !m.key.Foreign
	}},
	{name: "name-in-error", find: (*record).objectInError},
}

func isNameKey(k *lexicon.Key) bool {
	return k.Role == ruleset.RoleName || k.Part == ruleset.RoleName || k.Role == ruleset.RoleObject
}

// isRequest reports whether a field is the reconcile's request. Its name counts even
// with no namespace, if it comes before the plain name, which is then a child's.
func (r *record) isRequest(m *mention) bool {
	if m.key.Role == ruleset.RoleChild { // "resource" is the object only where the line starts or ends a reconcile
		return m.whole && m.key.Generic && r.message.Mark != "" && r.message.stepKind == ""
	}
	return m.key.Generic && (m.whole || m.key.Part == ruleset.RoleName && m.at < r.place(ruleset.RoleName))
}

// mayBeOwner reports whether a field has a namespace, and nothing marks it as a child's.
func (r *record) mayBeOwner(m *mention) bool {
	switch k := m.key; {
	case !r.isPlaced(m) || k.Foreign || k.Kind != "" || k.Role == ruleset.RoleChild:
		return false
	case r.IsKnownKind(m.Kind) && r.value(ruleset.RoleOwnerKind) == "" && !r.controller.SpeaksOf(ruleset.Normal(m.Kind)):
		return r.controller.Serves.Kind == "" && len(r.message.writes) == 0
	}
	// Of two custom resources, the one that the verb acts on is the child.
	return !r.isNoun(m.key) || !slices.ContainsFunc(r.mentions, func(other mention) bool { return other.whole && other.at > m.at })
}

// isPlaced reports whether the line gives a namespace for a name, even an empty one.
func (r *record) isPlaced(m *mention) bool {
	namespace := r.value(ruleset.RoleNamespace)
	return m.whole || r.place(ruleset.RoleNamespace) >= 0 && (namespace == "" || layout.IsName(namespace))
}

// isSpelt reports whether a key is what the message reconciles, or the end of the controller's name.
func (r *record) isSpelt(k *lexicon.Key) bool {
	isNoun := k.Stem == r.message.normalNoun && k.Kind == ""
	return k.Role == ruleset.RoleNone && len(k.Stem) > 3 && (isNoun || strings.HasSuffix(cmp.Or(r.controller.Short, r.controller.Whole), k.Stem))
}

// isSubject reports whether a name in the message is what is being reconciled.
func (r *record) isSubject(m *mention) bool {
	operative, fails := r.message.operative, r.message.failure.fails
	switch {
	case m.inCause || r.writeTo(m) != "":
		return false
	case r.IsKnownKind(m.Kind): // more often a child, unless its reconcile fails
		return operative && fails && (m.Namespace != "" || m.quoted)
	case m.Namespace != "":
		return operative || fails || m.Kind != ""
	case m.plain:
		return m.Kind != "" && m.Kind == r.message.noun
	}
	return operative && (m.quoted || m.introduced) || m.quoted && m.Kind != ""
}

// isMentioned reports whether a name in the message is firm enough to stand for an object.
func (r *record) isMentioned(m *mention) bool {
	isKnown, action := r.IsKnownKind(m.Kind), r.writeTo(m)
	switch {
	case m.inCause:
		return false
	case m.Namespace != "":
		return true
	case m.plain:
		return false
	case action == model.ActionCreate || action == model.ActionDelete: // a child that comes and goes is no reconcile's object
		return m.Kind != "" && !isKnown
	}
	return m.quoted || m.led || m.introduced && (action != "" || r.message.operative || !isKnown)
}

// writeTo returns what the message does to a child that it names.
func (r *record) writeTo(m *mention) model.Action {
	if writes := r.message.writes; len(writes) > 0 && writes[0].Target.Name == m.Name && writes[0].Action != model.ActionStatus {
		return writes[0].Action
	}
	return ""
}

// objectInRuntimeKeys is the quick way for controller-runtime, which logs the object under its kind, and then as namespace and name.
func (r *record) objectInRuntimeKeys() mention {
	at := r.place(ruleset.RoleName) - 2
	if at < 0 || r.place(ruleset.RoleNamespace) != at+1 || r.line.Fields[at].Key != r.value(ruleset.RoleOwnerKind) {
		return mention{}
	}
	return mention{Object: model.Object{Namespace: r.value(ruleset.RoleNamespace), Name: r.value(ruleset.RoleName)}, key: r.keys[at], at: at, whole: true}
}

func (r *record) objectInLineRule() (m mention) {
	if group := r.message.Group; r.message.ObjectRule != "" {
		kind := cmp.Or(r.Term(group("kind")).Kind, group("kind"))
		m.Object = model.Object{Group: layout.GroupOf(group("api_version")), Kind: kind, Namespace: group("namespace"), Name: group("name")}
	}
	return m
}

// objectInHead finds an object in a line's tags, as in [ns/name], or in its logger's name.
func (r *record) objectInHead() mention {
	for _, tag := range r.line.Tags {
		if o, ok := r.ParseReference(tag); ok && o.Namespace != "" {
			return mention{Object: o}
		}
		if r.line.Layout == layout.Python && r.IsName(tag) { // kopf's cluster-scoped objects
			return mention{Object: model.Object{Name: tag}}
		}
	}
	return mention{Object: r.loggers.get(r.line.Logger, r.ReadLogger).Object}
}

// objectInError finds the object that a conflict is about, or one that an error names with its namespace.
func (r *record) objectInError() (found mention) {
	if r.o.Failure == "" {
		return found
	}
	for _, m := range r.messageOf(r.o.Error).mentions {
		if r.o.Failure == model.FailureConflict && m.quoted {
			found = m // the API server's words come last
		} else if m.Namespace != "" && (!m.inCause || m.introduced) && found.Name == "" {
			found = m
		}
	}
	return found
}

// choose sets r.chosen by a rule, and reports whether the rule holds.
func (r *record) choose(rule *objectRule) bool {
	if rule.find != nil {
		r.chosen = rule.find(r)
		return r.chosen.Name != ""
	}
	mentions, holds := r.message.mentions, rule.inMessage
	if holds == nil {
		mentions, holds = r.fieldMentions(), rule.inField
	}
	for i := range mentions {
		if holds(r, &mentions[i]) {
			r.chosen = mentions[i]
			return true
		}
	}
	return false
}

// readObject finds the line's object. It reports whether more than prose says that the line is about it.
func (r *record) readObject() (isOwned bool) {
	first := 0
	for first < len(objectRules) && !r.choose(&objectRules[first]) {
		first++
	}
	if first == len(objectRules) {
		return false
	}
	o, m, rule := r.o, &r.chosen, &objectRules[first]
	o.Object = m.Object
	o.ObjectFrom = model.FromMention
	o.Rules.Object = rule.name
	if rule.name == ruleLine {
		o.Rules.Object = r.message.ObjectRule
	}
	// The line's namespace is the object's, unless it stands with another name.
	if !m.whole && m.Namespace == "" && r.isPlaced(m) && (rule.name != ruleRequest || r.value(ruleset.RoleName) == m.Name) {
		o.Object.Namespace = r.value(ruleset.RoleNamespace)
		m.whole = m.key != nil
	}
	o.ClusterScoped = m.whole && o.Object.Namespace == ""
	if rule.tie >= owner {
		o.ObjectFrom = model.FromOwner
		o.OwnerCertain = rule.tie == certainOwner || m.key != nil && m.key.Role == ruleset.RoleName
	}
	r.readKind(rule.tie >= owner)
	return rule.tie >= owner && rule.inMessage == nil
}

// readKind gives the object the kind that the line shows it to have. Two known kinds are never one
// object, so a key or a word counts only if it is spelt as kinds are, or something else confirms it.
func (r *record) readKind(isOwner bool) {
	o, k, noun := &r.o.Object, r.chosen.key, r.message.noun
	if declared := r.value(ruleset.RoleOwnerKind); isOwner && declared != "" {
		o.Group = r.value(ruleset.RoleOwnerGroup)
		o.Kind = declared[strings.LastIndexByte(declared, '.')+1:]
		o.Resource = ""
		return
	}
	isNounKey := k != nil && k.Role == ruleset.RoleNone && !k.Generic && !k.Any.Is(ruleset.WordPass)
	isConfirmed := isNounKey && (r.isControllersKind(k) || k.Stem == r.message.normalNoun)
	switch {
	case o.Kind != "" || o.Resource != "":
	case isOwner && r.controller.Serves.Kind != "" && (!isNounKey || isConfirmed):
		o.Kind, o.Group = r.controller.Serves.Kind, r.controller.Serves.Group
	case isOwner && lexicon.IsCapitalised(noun) && r.message.normalNoun == r.controller.Short:
		o.Kind = noun // "Reconciling Queue", says the queue controller
	case !isNounKey || k.Last.Is(ruleset.WordSubject): // "cluster" is short for many kinds
	case k.Kind != "" && (!isConfirmed || r.IsKnownKind(k.Stem)):
		o.Kind = k.Kind
	case isConfirmed:
		o.Kind = cmp.Or(k.Spelt, k.Stem)
	case r.chosen.whole:
		o.Kind = k.Spelt
	}
}
