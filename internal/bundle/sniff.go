package bundle

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/jsonlist"
	"github.com/loopwatch/loopwatch/internal/layout"
)

func isBinary(head string) bool {
	line, _, _ := strings.Cut(head[:min(len(head), 512)], "\n")
	return strings.Count(line, "\x00") > 2 || strings.HasPrefix(head, "\x89PNG") || strings.HasPrefix(head, "%PDF")
}

func isDump(head string) bool {
	return strings.HasPrefix(head, sectionStart) || strings.Contains(head, "\n"+sectionStart)
}

func isAudit(head string) bool {
	if audit.Recognise(head) != audit.Lines {
		return true
	}
	// The first line of a copy that was cut to size may be only the end of an event.
	const maxLines = 2
	lines := strings.SplitN(strings.TrimSpace(head), "\n", maxLines+1)
	return slices.ContainsFunc(lines[:min(len(lines), maxLines)], func(line string) bool {
		return audit.MayHold(line) && audit.NewDecoder(func(*audit.Event) {}).Decode(line, 1)
	})
}

const promptLine = `(?:[^{\s].*)?[$#>] \S*(?:kubectl|oc|k|cat) .*\n`

var (
	// prompt is the line of a shell's prompt and command. It may come before manifests.
	prompt       = regexp.MustCompile(`\A\s*` + promptLine)
	yamlManifest = regexp.MustCompile(`\A\s*(?:` + promptLine + `)?(?:(?:---|#.*)?\s*\n)*(?:- )?(?:apiVersion|kind|items|metadata|action):\s`)
	jsonManifest = regexp.MustCompile(`\A\s*(?:` + promptLine + `)?\s*((?:\[\s*)?\{\s*"(\w+)")`)
	// hasObjects tells a list of objects, or of none, from one of a log's records.
	hasObjects = regexp.MustCompile(`"(?:metadata|selfLink)"|"[iI]tems":\s*(?:\[\s*\]|null)`)
	// nodeLine is the journal's prefix of a node's own services, or the place of one of the kubelet's log statements.
	nodeLine = regexp.MustCompile(`\A\S.{14,90} (?:kubelet|kubenswrapper|hyperkube|containerd|crio|dockerd|k3s|rke2|systemd|kernel)(?:\[\d+\])?: | (?:kubelet|pod_workers|kuberuntime_\w+)\.go:\d+\]`)
)

// isManifest reports whether head starts Kubernetes objects, as YAML or as JSON.
func isManifest(head string) bool {
	const maxStart = 2048
	start := head[:min(len(head), maxStart)]
	at := jsonManifest.FindStringSubmatchIndex(start)
	if at == nil {
		return yamlManifest.MatchString(start)
	}
	// A log's keys may be sorted, which puts "kind" first. An exporter prints one Event a line.
	var line layout.Line
	first, _, _ := strings.Cut(head[at[2]:], "\n")
	line.Parse(first)
	return jsonlist.IsListKey(head[at[4]:at[5]]) && !isLogLine(&line) && hasObjects.MatchString(head)
}

// isJSONEvents reports whether head starts Events in today's JSON, which are read as any log is.
func isJSONEvents(head string) bool {
	return layout.MayBeEvent(head) && !strings.Contains(head, `"NodeList"`)
}

func isLogLine(l *layout.Line) bool {
	return l.Layout == layout.Event || l.Layout != layout.Plain && (l.Stamp.Nanos != 0 || l.Level != 0)
}

// headInfo is what a file's head shows.
type headInfo struct {
	// isLog is set if lines of a known layout are no exception in it.
	isLog bool
	// date is its first time that has a year.
	date time.Time
	// firstLine is a hash. A copy has the same, even if it was made later.
	firstLine uint64
}

func inspectHead(head string) (s headInfo) {
	const maxLines, minKnown, hashed = 100, 3, 256
	first, _, _ := strings.Cut(head[:min(len(head), hashed)], "\n")
	s.firstLine = xxhash.Sum64String(first)
	var splitter layout.Splitter
	var entries []layout.Entry
	for line := range strings.Lines(head) {
		if entries = splitter.Push(entries, line, 0); len(entries) >= maxLines {
			break
		}
	}
	var line layout.Line
	known := 0
	for _, entry := range entries {
		if line.Parse(entry.Text); entry.Time == 0 && !isLogLine(&line) {
			continue
		}
		if line.Stamp.NoYear {
			line.Stamp.Nanos = 0
		}
		if at := cmp.Or(entry.Time, line.Stamp.Nanos); at != 0 && s.date.IsZero() {
			s.date = time.Unix(0, at).UTC()
		}
		if known++; known >= minKnown && !s.date.IsZero() {
			break
		}
	}
	s.isLog = known >= minKnown || 2*known > len(entries)
	return s
}

// isNodeLog reports whether a file is the log of a node's own services. The
// kubelet's reads like an operator's, but it is about every pod that fails.
func isNodeLog(name, head string) bool {
	const maxLines, maxLine = 20, 200
	dir, _ := path.Split(name)
	stem := strings.ToLower(stemOf(name))
	stem = stem[strings.LastIndexByte(stem, '_')+1:]
	if slices.Contains([]string{"kubelet", "containerd", "crio", "dockerd", "journal", "syslog", "dmesg", "kern", "messages", "serial"}, stem) {
		return true
	}
	for _, folder := range [...]string{"host_service_logs", "static-pods", "audit_logs", "journald", "systemlogs"} {
		if strings.Contains("/"+dir, "/"+folder+"/") {
			return true
		}
	}
	lines, matches := 0, 0
	for line := range strings.Lines(head) {
		if lines++; lines > maxLines {
			break
		}
		if line = line[:min(len(line), maxLine)]; (strings.Contains(line, "]: ") || strings.Contains(line, "kernel: ") || strings.Contains(line, ".go:")) && nodeLine.MatchString(line) {
			matches++
		}
	}
	return 2*matches >= min(lines, maxLines)
}
