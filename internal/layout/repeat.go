package layout

// repeat remembers the members that ended the previous JSON line. A logger
// writes the same context, object and pass id into every line of a pass, and one
// comparison is quicker than reading them again, by a fifth of the whole (BenchmarkScan).
type repeat struct {
	// text runs from the first of those members to the line's end.
	text string
	// first is that member's place among the fields, which still hold them all,
	// and ends has the offset in text after each.
	first int
	ends  []int
	// lifted is how the line was being read by then: a second "time" is a field only if there was a first.
	lifted [5]bool
	// kept is set if the line being parsed has left all this true.
	kept bool
}

// Forget must be called before the memory of the records parsed so far is reused.
func (l *Line) Forget() { l.repeat.ends = l.repeat.ends[:0] }

// skipRepeat is called where a run of fields starts. It takes those that the
// previous line had too, and returns the rest of s.
func (l *Line) skipRepeat(s string, nested bool) string {
	const maxOwn = 4 // fields at the end that may be the previous line's own
	r, lifted := &l.repeat, [...]bool{nested, l.Stamp.Nanos != 0, l.Level != 0, l.Message != "", l.Logger != ""}
	same := 0
	if r.first == len(l.Fields) && r.lifted == lifted {
		for n := len(r.ends); n > max(0, len(r.ends)-maxOwn) && same == 0; n-- {
			// A value is the same only if it ends in the same place.
			if end := r.ends[n-1]; end < len(s) && (s[end] == ',' || s[end] == '}') && s[:end] == r.text[:end] {
				same = n
			}
		}
	}
	r.text = s
	r.first = len(l.Fields)
	r.ends = r.ends[:same]
	r.lifted = lifted
	l.Fields = l.Fields[:r.first+same]
	if same > 0 {
		return s[r.ends[same-1]:]
	}
	return s
}
