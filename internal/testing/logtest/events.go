package logtest

import (
	"fmt"
	"strings"
	"time"
)

// Events writes the log as the Kubernetes Events that a component would record:
// one for each message on each Queue, whose count rises with every repeat.
func (l Log) Events(component string) (lines []string) {
	first, counts := map[string]time.Duration{}, map[string]int{}
	stamp := func(at time.Duration) string { return Start().Add(at).Format(time.RFC3339) }
	for _, line := range l.Sorted() {
		reason, _, _ := strings.Cut(line.Message, " ")
		name := line.Name + "." + reason
		if counts[name]++; counts[name] == 1 {
			first[name] = line.At
		}
		lines = append(lines, fmt.Sprintf(`{"metadata":{"uid":%q,"name":%[1]q},"involvedObject":{"kind":"Queue","namespace":"shop","name":%q},`+
			`"reason":%q,"message":%q,"type":"Normal","source":{"component":%q},"count":%d,"firstTimestamp":%q,"lastTimestamp":%q}`,
			name, line.Name, reason, line.Message, component, counts[name], stamp(first[name]), stamp(line.At)))
	}
	return lines
}

// EndingAt returns the log moved in time, so that its last line is written at the given time.
func (l Log) EndingAt(end time.Time) Log {
	l = l.Sorted()
	shift := end.Sub(Start()) - l[len(l)-1].At
	for i := range l {
		l[i].At += shift
	}
	return l
}
