package model

import "slices"

// Mask passes the alert's log text through maskText, and its raw lines through
// maskLine, which may drop one by returning "". The alert gets slices of its own.
func (a *Alert) Mask(maskText, maskLine func(string) string) {
	e := &a.Evidence
	a.Summary, a.NextStep, e.Error = maskText(a.Summary), maskText(a.NextStep), maskText(e.Error)
	e.Cycle, e.Values, e.Lines = mapStrings(e.Cycle, maskText), mapStrings(e.Values, maskText), mapStrings(e.Lines, maskLine)
	if v := a.Version; v != nil {
		a.Version = &Version{Image: maskText(v.Image), Previous: maskText(v.Previous), Since: v.Since, Next: maskText(v.Next)}
	}
	e.Fields = maskedFields(e.Fields, maskText)
	if e.Watch != nil {
		e.Watch = e.Watch.masked(maskText)
	}
}

func maskedFields(fields []FieldChange, maskText func(string) string) []FieldChange {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Values = mapStrings(fields[i].Values, maskText)
	}
	return fields
}

func mapStrings(texts []string, change func(string) string) (changed []string) {
	for _, s := range texts {
		if s = change(s); s != "" {
			changed = append(changed, s)
		}
	}
	return changed
}
