// Package logtest writes the logs of imagined operators, for tests and benchmarks.
package logtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Conflict is the API server's answer to a write that lost a race.
const Conflict = `Operation cannot be fulfilled on queues.example.com "orders": the object has been modified; please apply your changes to the latest version and try again`

// Start is when every log begins.
func Start() time.Time { return time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC) }

// Layouts lists what Log.Lines can write.
func Layouts() []string { return []string{"json", "console", "klog", "logfmt"} }

// Line is one line of a controller-runtime operator for Queues in the namespace shop.
type Line struct {
	At      time.Duration
	Message string
	// Name is the Queue's, or empty for a line about none.
	Name, Pass string
	// Error makes the line an error's.
	Error string
	// Fields are further keys and values, in turn.
	Fields []string
}

// Log is lines in any order.
type Log []Line

// Passes returns count passes over one Queue, a period apart, each of the given
// lines. With none given, a pass is one line that starts it.
func Passes(name string, from, period time.Duration, count int, steps ...Line) (log Log) {
	if len(steps) == 0 {
		steps = []Line{{Message: "Reconciling"}}
	}
	for i := range count {
		at := from + time.Duration(i)*period
		for _, step := range steps {
			step.At, step.Name, step.Pass = at+step.At, name, fmt.Sprintf("%s-%d-%d", name, at, i)
			log = append(log, step)
		}
	}
	return log
}

// BackOff returns count failures of one Queue, retried as controller-runtime does.
func BackOff(name string, from time.Duration, count int, err string) (log Log) {
	for pause := 5 * time.Millisecond; count > 0; count-- {
		log = append(log, Passes(name, from, 0, 1, Line{Message: "Reconciler error", Error: err})...)
		from, pause = from+pause, min(2*pause, 1000*time.Second)
	}
	return log
}

// Starts returns the first lines of a process, at each of the times.
func Starts(times ...time.Duration) (log Log) {
	for _, at := range times {
		log = append(log, Line{At: at, Message: "starting manager"}, Line{At: at + time.Second, Message: "attempting to acquire leader lease shop/queues..."})
	}
	return log
}

// WithoutIDs returns the log as a release before reconcile ids would write it.
func (l Log) WithoutIDs() Log {
	l = slices.Clone(l)
	for i := range l {
		l[i].Pass = ""
	}
	return l
}

// Sorted returns the lines in order of time.
func (l Log) Sorted() Log {
	return slices.SortedStableFunc(slices.Values(l), func(a, b Line) int { return cmp.Compare(a.At, b.At) })
}

// Lines writes the log in order of time.
func (l Log) Lines(layout string) (lines []string) {
	for _, line := range l.Sorted() {
		lines = append(lines, line.Write(layout))
	}
	return lines
}

// Text is Lines as one text.
func (l Log) Text(layout string) string { return strings.Join(l.Lines(layout), "\n") + "\n" }

// Write writes the line in a layout.
func (l Line) Write(layout string) string {
	var pairs []string
	if l.Name != "" {
		pairs = []string{"controller", "queue", "controllerGroup", "example.com", "controllerKind", "Queue", "Queue", "shop/" + l.Name, "namespace", "shop", "name", l.Name}
	}
	if l.Pass != "" {
		pairs = append(pairs, "reconcileID", l.Pass)
	}
	level := "info"
	if pairs = append(pairs, l.Fields...); l.Error != "" {
		level, pairs = "error", append(pairs, "error", l.Error)
	}
	var members, assignments []string
	for pair := range slices.Chunk(pairs, 2) {
		value := strconv.Quote(pair[1])
		assignments = append(assignments, " "+pair[0]+"="+value)
		if pair[0] == "Queue" {
			value = fmt.Sprintf(`{"name":%q,"namespace":"shop"}`, l.Name)
		}
		members = append(members, strconv.Quote(pair[0])+":"+value)
	}
	at := Start().Add(l.At)
	stamp := at.Format("2006-01-02T15:04:05.000Z")
	switch layout {
	case "console":
		return fmt.Sprintf("%s\t%s\t%s\t{%s}", stamp, strings.ToUpper(level), l.Message, strings.Join(members, ", "))
	case "klog":
		return fmt.Sprintf("%s%s       1 controller.go:88] %q%s", strings.ToUpper(level[:1]), at.Format("0102 15:04:05.000000"), l.Message, strings.Join(assignments, ""))
	case "logfmt":
		return fmt.Sprintf("time=%s level=%s msg=%q%s", stamp, level, l.Message, strings.Join(assignments, ""))
	}
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"level":%q,"ts":%q,"msg":%q`, level, stamp, l.Message)}, members...), ",") + "}"
}
