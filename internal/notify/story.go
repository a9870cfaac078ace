package notify

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxApart is how many incidents one rule may lead for one operator at a time.
// Further objects share one more, so that errors which all differ cannot flood a channel.
const maxApart = 10

// ObjectKey is equal for the alerts of one operator that concern one object.
// It leaves the kind out, because not every line names it.
func ObjectKey(a model.Alert) string {
	return a.Object.Namespace + "/" + a.Object.Name
}

// symptom is equal for objects that ail alike. One error is one symptom
// whatever it strikes; a loop is the same only among objects of one kind.
func symptom(a model.Alert) string {
	if a.Evidence.ErrorKey != "" {
		return a.Rule + " " + a.Evidence.ErrorKey
	}
	return a.Rule + " " + strings.ToLower(cmp.Or(a.Object.Kind, a.Controller)) + " " + a.Evidence.Field
}

// byTelling puts first the alerts that say most about a cause. A reconcile loop
// comes last, because each of the other symptoms brings one with it.
func byTelling(a, b model.Alert) int {
	order := []string{"operator-restarts", "stuck-error", "create-delete", "value-flap", "conflict-storm", "custom", "reconcile-loop"}
	return cmp.Or(
		cmp.Compare(slices.Index(order, a.Detector), slices.Index(order, b.Detector)),
		cmp.Compare(a.Rule, b.Rule),
		byFiring(a, b),
	)
}

func byFiring(a, b model.Alert) int {
	return cmp.Or(a.FiredAt.Compare(b.FiredAt), cmp.Compare(a.ID, b.ID))
}

// perObject splits alerts by object, keeping their order.
func perObject(alerts []model.Alert) [][]model.Alert {
	var objects [][]model.Alert
	index := map[string]int{}
	for _, a := range alerts {
		key := ObjectKey(a)
		if _, seen := index[key]; !seen {
			index[key] = len(objects)
			objects = append(objects, nil)
		}
		objects[index[key]] = append(objects[index[key]], a)
	}
	return objects
}

// theme says which objects belong in an incident. An object's story is its
// most telling symptom.
type theme struct {
	Rule string `json:"rule"`
	Past bool   `json:"past,omitempty"`
	// Crowd marks the incident that takes whatever is beyond maxApart.
	Crowd bool `json:"crowd,omitempty"`
	// Stories holds when an object of the incident last had each story.
	Stories map[string]time.Time `json:"stories"`
}

func (t theme) about() theme { return t }

// place finds, among an operator's open incidents, the one for an object whose
// most telling alert is lead. If there is none it returns -1 and the theme for a new one.
func place[T interface{ about() theme }](open []T, lead model.Alert, past bool, now time.Time) (int, theme) {
	story, apart, crowd := symptom(lead), 0, -1
	for i, candidate := range open {
		t := candidate.about()
		_, alike := t.Stories[story]
		switch {
		case t.Past != past:
		case alike:
			return i, t
		case t.Rule == lead.Rule && t.Crowd:
			crowd = i
		case t.Rule == lead.Rule:
			apart++
		}
	}
	if apart < maxApart {
		crowd = -1
	}
	return crowd, theme{Rule: lead.Rule, Past: past, Crowd: apart >= maxApart, Stories: map[string]time.Time{story: now}}
}

// Title names the symptoms of one operator's alerts, and their object or, where
// objects is above one, their number. alerts must not be empty.
func Title(alerts []model.Alert, objects int) string {
	alerts = slices.SortedFunc(slices.Values(alerts), byTelling)
	var names []string
	object, sameKind := alerts[0].Object, true
	for _, a := range alerts {
		name := strings.ReplaceAll(a.Detector, "-", " ")
		switch a.Detector {
		case "custom":
			name = a.Rule
		case "create-delete":
			name = "create-delete churn"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		object.Kind = cmp.Or(object.Kind, a.Object.Kind)
		sameKind = sameKind && strings.EqualFold(a.Object.Kind, object.Kind)
	}
	if len(names) > 3 {
		names = append(names[:2], fmt.Sprintf("%d more symptoms", len(names)-2))
	}
	what := names[len(names)-1]
	if len(names) > 1 {
		what = strings.Join(names[:len(names)-1], ", ") + " and " + what
	}
	first, size := utf8.DecodeRuneInString(what)
	what = string(unicode.ToUpper(first)) + what[size:]

	where := "on " + object.String()
	switch {
	case objects > 1 && sameKind && object.Kind != "":
		where = "on " + text.Count(int64(objects), object.Kind+" objects")
	case objects > 1:
		where = "on " + text.Count(int64(objects), "objects")
	case object.Name == "":
		where = "in " + alerts[0].Operator
	}
	return text.Cut(what+" "+where, maxNameBytes)
}

// digest makes an id of 16 hex digits.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
