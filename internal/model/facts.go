package model

import (
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/text"
)

// Fact is a part of an alert's evidence in words. Its lines hold text from the cluster, and are not escaped.
type Fact struct {
	Caption string
	Lines   []string
}

// WriteFacts puts into words what an alert knows of the writes to its object: who writes,
// which fields, and what came before and after. Every report shows these alike.
func WriteFacts(a *Alert) (facts []Fact) {
	add := func(caption string, lines ...string) {
		if len(lines) > 0 {
			facts = append(facts, Fact{caption, lines})
		}
	}
	e := &a.Evidence
	var writers, fields []string
	for _, actor := range a.Actors {
		writers = append(writers, describeActor(actor))
	}
	for _, field := range e.Fields {
		fields = append(fields, strings.TrimSuffix(field.Path+": "+strings.Join(field.Values, ", "), ": "))
	}
	add("Writers", writers...)
	if len(FindingsOf(a)) == 0 {
		add("Fields", fields...)
	}
	if e.Watch != nil {
		facts = append(facts, e.Watch.facts()...)
	}
	add("Webhooks", e.Webhooks...)
	if e.Unchanged > 0 {
		add("No-ops", fmt.Sprintf("%s of the latest %s changed nothing", text.Number(e.Unchanged), text.Count(e.Compared, "writes")))
	}
	if p := e.PrecededBy; p != nil {
		line := fmt.Sprintf("%s wrote %s %s earlier", ShortUser(p.Actor), p.Object, text.Duration(max(a.StartedAt.Sub(p.At), time.Millisecond)))
		add("Before", strings.TrimSuffix(line+": "+strings.Join(p.Paths, ", "), ": "))
	}
	if e.FurtherWrites > 0 {
		add("Sets off", "at least "+text.Count(e.FurtherWrites, "further writes")+", to its status and to objects named after it")
	}
	return facts
}

func describeActor(actor Actor) string {
	name := ShortUser(actor.Name)
	var notes []string
	if actor.Workload != "" && actor.Workload != name {
		notes = append(notes, "workload "+actor.Workload)
	}
	if actor.Manager != "" {
		notes = append(notes, "manager "+actor.Manager)
	}
	if len(notes) > 0 {
		name += " (" + strings.Join(notes, ", ") + ")"
	}
	if actor.Count > 0 {
		name += ": " + text.Count(actor.Count, "requests")
	}
	return strings.TrimSpace(name)
}
