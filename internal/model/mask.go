package model

import "slices"

// Mask passes the alert's log text through text, and its raw lines through
// line, which may drop one by returning "". The alert gets slices of its own.
func (a *Alert) Mask(text, line func(string) string) {
	e := &a.Evidence
	a.Summary, a.NextStep, e.Error = text(a.Summary), text(a.NextStep), text(e.Error)
	e.Cycle, e.Values, e.Lines = mapped(e.Cycle, text), mapped(e.Values, text), mapped(e.Lines, line)
	if v := a.Version; v != nil {
		a.Version = &Version{Image: text(v.Image), Previous: text(v.Previous), Since: v.Since, Next: text(v.Next)}
	}
	e.Fields = maskedFields(e.Fields, text)
	if e.Watch != nil {
		e.Watch = e.Watch.masked(text)
	}
}

func maskedFields(fields []FieldChange, text func(string) string) []FieldChange {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Values = mapped(fields[i].Values, text)
	}
	return fields
}

func mapped(texts []string, change func(string) string) (changed []string) {
	for _, s := range texts {
		if s = change(s); s != "" {
			changed = append(changed, s)
		}
	}
	return changed
}
