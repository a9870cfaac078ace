package lexicon

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Controller is what a controller's or a logger's name says.
type Controller struct {
	// Name is empty for a logger that is no controller's.
	Name string
	// Short is Name without a word such as "controller", and Whole all of the logger's name. Both are Normal.
	Short, Whole string
	// Serves has the kind that a framework's convention spells: controllers.Widget, or managed/widget.example.com.
	Serves model.Object
	// Object is the one that a logger is named after, if any.
	Object model.Object
}

// ReadLogger finds a controller's name in a logger's: controllers.Widget, widget-controller, controller_widget.
func (x *Lexicon) ReadLogger(raw string) *Controller {
	c := &Controller{Whole: ruleset.Normal(raw), Object: x.objectInLogger(raw)}
	parts := strings.FieldsFunc(strings.TrimPrefix(raw, "controller-runtime"), func(r rune) bool { return r == '.' || r == '/' || r == ':' })
	for i := 0; i < len(parts) && c.Name == ""; i++ {
		part, lower := parts[i], toLower(parts[i])
		for _, affix := range [...]string{"controllers", "controller", "reconciler"} {
			switch {
			case i+1 < len(parts) && (lower == affix || affix == "controllers" && strings.HasSuffix(lower, affix)):
				c.Name = parts[i+1]
				if IsCapitalised(c.Name) && !strings.HasSuffix(c.Name, "Reconciler") && !strings.HasSuffix(c.Name, "Controller") {
					c.Serves.Kind = c.Name
				}
			case lower != affix && strings.HasSuffix(lower, affix):
				c.Name = strings.TrimRight(part[:len(part)-len(affix)], "-_")
			case strings.HasPrefix(lower, affix+"-"), strings.HasPrefix(lower, affix+"_"):
				c.Name = part[len(affix)+1:]
			}
		}
	}
	c.Short = ruleset.Normal(c.Name)
	return c
}

// objectInLogger reads Kind/name.ns, manager.ns/name, and keys as in queues.namespace=shop.name=orders.
func (x *Lexicon) objectInLogger(logger string) (o model.Object) {
	for pair := range strings.FieldsFuncSeq(logger, func(r rune) bool { return strings.ContainsRune(".,/[] ", r) }) {
		if key, value, _ := strings.Cut(pair, "="); x.Term(key).Role == ruleset.RoleName {
			o.Name = cmp.Or(o.Name, value)
		} else if x.Term(key).Role == ruleset.RoleNamespace {
			o.Namespace = cmp.Or(o.Namespace, value)
		}
	}
	if reference, ok := x.ParseReference(logger); ok && reference.Kind != "" && reference.Namespace != "" {
		return reference
	}
	head, name, _ := strings.Cut(logger, "/")
	dot := strings.LastIndexByte(head, '.')
	if namespace := head[dot+1:]; dot > 0 && IsNamespace(namespace) && IsNamespace(name) && !x.Term(namespace).Is(ruleset.WordLibrary) {
		return model.Object{Namespace: namespace, Name: name}
	}
	return o
}

// ReadController reads the value of a controller field. That is whatever its author chose, so it is rarely a kind.
func (x *Lexicon) ReadController(raw string) *Controller {
	c := x.ReadLogger(raw)
	c.Name = raw
	c.Short = cmp.Or(c.Short, c.Whole)
	c.Serves = model.Object{}
	if _, kind, found := strings.Cut(raw, "kind="); found {
		c.Serves.Kind = kind
	} else if resource, found := strings.CutPrefix(raw, "managed/"); found {
		c.Serves.Kind, c.Serves.Group, _ = strings.Cut(resource, ".")
	}
	return c
}

// SpeaksOf reports whether the controller's name holds a word, which is Normal.
func (c *Controller) SpeaksOf(word string) bool {
	return c.Whole != "" && strings.Contains(c.Whole, word)
}
