package bundle

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/jsonlist"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/text"
)

// ErrNotText marks an input that is an image, a program or an archive of an unknown kind.
var ErrNotText = errors.New("this is not a text log, nor a tar or zip that can be read here; if it is an archive, unpack it and scan the folder")

// headBytes is how much of a file is looked at to tell what it is.
const headBytes = audit.HeadBytes

// content is a file that has been opened and looked at.
type content struct {
	// Reader has an archive's bytes, or else the text as UTF-8, from the start.
	*bufio.Reader
	format     archive.Format
	compressed bool
	// head is the start of the text. It is valid until the first read.
	head string
}

// sniffer opens one file after another, with one buffer.
type sniffer struct{ buffer *bufio.Reader }

func (s *sniffer) open(meter *archive.Meter, r io.Reader) (*content, error) {
	const tarHeader = 512
	r, compressed, err := meter.Decompress(r)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReader(r)
	head, _ := raw.Peek(tarHeader) // a failure comes back on a later read
	if format := archive.Recognise(head); format != archive.None {
		return &content{Reader: raw, format: format, compressed: compressed}, nil
	}
	c := s.text(text.Decode(raw))
	if strings.Contains(c.head, "\r") && !strings.Contains(c.head, "\n") && !isBinary(c.head) { // as some old editors end lines
		c = new(sniffer).text(transform.NewReader(c, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		})))
	}
	c.compressed = compressed
	return c, nil
}

func (s *sniffer) text(r io.Reader) *content {
	if s.buffer == nil {
		s.buffer = bufio.NewReaderSize(nil, headBytes)
	}
	s.buffer.Reset(r)
	head, _ := s.buffer.Peek(headBytes)
	return &content{Reader: s.buffer, head: text.Borrow(head)}
}

// openText returns a log as UTF-8. It waits for no more than the first bytes, since the log may be live.
func openText(file io.ReadCloser, limits archive.Limits) (io.ReadCloser, error) {
	meter := &archive.Meter{Limits: limits}
	r, _, err := meter.Decompress(meter.Packed(file))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	in := bufio.NewReader(text.Decode(r))
	_, _ = in.Peek(1)
	if head, _ := in.Peek(in.Buffered()); isBinary(text.Borrow(head)) {
		return nil, errors.Join(ErrNotText, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{in, file}, nil
}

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
	const looked = 2
	lines := strings.SplitN(strings.TrimSpace(head), "\n", looked+1)
	return slices.ContainsFunc(lines[:min(len(lines), looked)], func(line string) bool {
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
	const enough = 2048
	start := head[:min(len(head), enough)]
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

// summary is what a file's head shows.
type summary struct {
	// isLog is set if lines of a known layout are no exception in it.
	isLog bool
	// date is its first time that has a year.
	date time.Time
	// firstLine is a hash. A copy has the same, even if it was made later.
	firstLine uint64
}

func summarise(head string) (s summary) {
	const maxLines, enough, hashed = 100, 3, 256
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
		if known++; known >= enough && !s.date.IsZero() {
			break
		}
	}
	s.isLog = known >= enough || 2*known > len(entries)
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

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
