package layout

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxSources bounds the processes whose lines a Splitter keeps apart at a time.
const maxSources = 4096

// Splitter makes records of lines in which those of several processes may be
// mixed, told apart by their prefixes or by the sections of kubectl cluster-info dump.
type Splitter struct {
	// Base is the source of lines that say nothing of their own.
	Base model.Source
	// Bare is set where lines are known to have no wrapping.
	Bare bool

	unwrapper Unwrapper
	lines     int
	index     map[model.Source]*process
	processes []*process
	// latest is the process of the previous line.
	latest *process
	// section is the container whose part of a dump is being read, if any.
	section model.Source
}

type process struct {
	// prefix is what its lines say of their source.
	prefix, source model.Source
	joiner         Joiner
}

// Push adds the next line, with its envelope's time or 0, and appends to out
// the records that it completes. Records of one process share a Source pointer.
// The splitter keeps no reference to line.
func (s *Splitter) Push(out []Entry, line string, at int64) []Entry {
	s.lines++
	var w Unwrapped
	if s.Bare {
		w.Text = Clean(line)
	} else {
		w = s.unwrapper.Unwrap(line)
	}
	if w.Source.Pod == "" {
		w.Source = s.section
	}
	if !s.Bare && strings.HasSuffix(trimRight(w.Text), " ====") {
		w.Text = s.cutSectionMark(w.Text)
	}
	if s.latest == nil || w.Source.Pod != s.latest.prefix.Pod || w.Source.Pod != "" && w.Source != s.latest.prefix {
		if len(s.processes) >= maxSources {
			out, s.index, s.processes = s.Flush(out), nil, nil
		}
		s.switchTo(w.Source)
	}
	return s.latest.joiner.Push(out, Entry{Source: &s.latest.source, Line: s.lines, Time: cmp.Or(w.Time, at), Text: w.Text}, w.Partial)
}

// cutSectionMark follows the marks that kubectl cluster-info dump puts around
// each container's log. It returns the text before the mark: the end of a log
// whose last line has no line break.
func (s *Splitter) cutSectionMark(line string) string {
	if before, _, found := strings.Cut(line, "==== END logs for "); found {
		s.section = model.Source{}
		return before
	}
	before, mark, found := strings.Cut(line, "==== START logs for ")
	if !found {
		return line
	}
	mark = strings.TrimSuffix(trimRight(mark), " ====")
	container, pod, found := strings.Cut(strings.TrimPrefix(mark, "container "), " of pod ")
	if !found { // old releases name only the pod
		container, pod = "", mark
	}
	namespace, pod, _ := strings.Cut(pod, "/")
	s.section = model.Source{Namespace: namespace, Pod: pod, Container: container}.Clone()
	return before
}

func (s *Splitter) switchTo(prefix model.Source) {
	s.latest = s.index[prefix]
	if s.latest != nil {
		return
	}
	prefix = prefix.Clone()
	s.latest = &process{prefix: prefix, source: s.Base}
	if prefix.Pod != "" {
		s.latest.source = model.Source{
			Cluster: s.Base.Cluster, Namespace: cmp.Or(prefix.Namespace, s.Base.Namespace), Workload: s.Base.Workload,
			Pod: prefix.Pod, Container: prefix.Container,
		}
	}
	if s.index == nil {
		s.index = map[model.Source]*process{}
	}
	s.index[prefix], s.processes = s.latest, append(s.processes, s.latest)
}

// Flush appends what is still held, as no more lines will follow.
func (s *Splitter) Flush(out []Entry) []Entry {
	for _, p := range s.processes {
		out = p.joiner.Flush(out)
	}
	return out
}
