package bundle

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

// placement says how surely a log's pod is known.
type placement uint8

const (
	// unplaced is for a log whose pod is not known.
	unplaced placement = iota
	// byTree is for a path that has the shape of NAMESPACE/POD/CONTAINER.
	byTree
	// byLayout is for a path or a mark that only one tool writes.
	byLayout
)

var (
	// suffixes are what compression, rotation and the file's type add to a name, and then what marks the previous container's log.
	suffixes = regexp.MustCompile(`(?:[-._]previous(?:\.insecure)?)?(?:\.log.*|(?:\.(?:txt|jsonl?|ndjson|out))?(?:\.(?:gz|zst|xz|bz2))?)$`)
	// gatherLog is must-gather's POD/CONTAINER/CONTAINER/logs, and the variants that other gather images write.
	gatherLog = regexp.MustCompile(`(?:^|/)namespaces/([^/]+)/pods/([^/]+)/(.+)$`)
	// troubleshootLog is troubleshoot.sh's.
	troubleshootLog = regexp.MustCompile(`(?:^|/)cluster-resources/pods/logs/([^/]+)/([^/]+)/([^/]+)$`)
	// nameWord is a part of a file's name, between separators.
	nameWord = regexp.MustCompile(`[^-_.]+`)
)

// stemOf returns a file's name without its suffixes.
func stemOf(name string) string {
	base := path.Base(name)
	return cmp.Or(base[:suffixes.FindStringIndex(base)[0]], base)
}

func hasLogSuffix(name string) bool { return strings.Contains(path.Base(name), ".log") }

// mayBeLogName reports whether a file has a suffix that logs have, or none.
func mayBeLogName(name string) bool {
	return stemOf(name) != path.Base(name) || path.Ext(name) == ""
}

// isGenericPart reports whether a part of a path names no namespace, pod or container.
func isGenericPart(part string) bool {
	switch part {
	case "logs", "log", "pod", "pods", "containers", "podlogs", "pod-logs", "pod_logs", "rotated", "current", "previous", "previous.insecure":
		return true
	}
	return strings.Trim(part, "0123456789") == "" // the kubelet numbers a container's logs
}

// containerIn returns the container that the parts of a path below a pod's folder name, or "".
func containerIn(parts []string) string {
	for i, part := range parts {
		if i == len(parts)-1 {
			part = stemOf(part)
		}
		if !isGenericPart(part) {
			return part
		}
	}
	return ""
}

// sourceOfLayout reads a pod from a path of the kubelet's, must-gather's or troubleshoot.sh's.
func sourceOfLayout(name string) (model.Source, placement) {
	if !hasLogSuffix(name) {
		return model.Source{}, unplaced
	}
	if source, ok := model.SourceFromPath(path.Join(path.Dir(name), stemOf(name)+".log")); ok {
		return source, byLayout
	}
	for _, pattern := range [...]*regexp.Regexp{gatherLog, troubleshootLog} {
		if m := pattern.FindStringSubmatch(name); m != nil {
			return model.Source{Namespace: m[1], Pod: m[2], Container: containerIn(strings.Split(m[3], "/"))}, byLayout
		}
	}
	return model.Source{}, unplaced
}

// sourceOfNamed names a file that the user has named: by a known layout, else by its own name.
func sourceOfNamed(name string) model.Source {
	if absolute, err := filepath.Abs(name); err == nil {
		if source, place := sourceOfLayout(filepath.ToSlash(absolute)); place != unplaced {
			return source
		}
	}
	return sourceOfName(filepath.ToSlash(name))
}

// sourceOfName takes a file's name for that of a pod or a container.
func sourceOfName(name string) model.Source {
	stem := stemOf(name)
	if stem == "current" || stem == "previous" {
		stem = cmp.Or(strings.Trim(path.Base(path.Dir(name)), "./"), "operator")
	}
	if model.WorkloadOf(stem) != stem {
		return model.Source{Pod: stem}
	}
	return model.Source{Container: stem}
}

// hasRandomSuffix reports whether a name ends in a suffix that Kubernetes generated for a pod.
// A number does not count, since folders for dates and test runs end in one too.
func hasRandomSuffix(name string) bool {
	return layout.IsName(name) && strings.Trim(name[len(model.WorkloadOf(name)):], "-0123456789") != ""
}
