// Package bundle finds the logs in what a user gives to scan: files, pipes,
// folders, archives and the support bundles among them. It names each log's pod
// from its path, drops copies, and reads the manifests that lie beside the logs.
// It does not decide which workloads are operators.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Log is one file's text, or one container's part of a dump.
type Log struct {
	Name string
	// Size is that of the text in bytes, or 0 if it is not known.
	Size int64
	// Source is that of the lines that have no prefix.
	Source model.Source
	// Named is set for a file or pipe that the user named. Trusted is set where the log is
	// taken for an operator's whatever it holds: it is named, or lies in a folder that is no bundle.
	Named, Trusted bool
	// OfContainer is set where its path or its place in a dump shows that all its lines are Source's.
	OfContainer bool
	// Audit is set for a file in a folder or an archive that starts as an audit log does.
	Audit bool
	// Pipe is set for a log that can be read only once, and may still be written.
	Pipe bool
	// Open returns the text as UTF-8.
	Open func() (io.ReadCloser, error)
}

// Reason says why something was passed over. It is a noun in the plural.
type Reason string

// The reasons, in the order in which a report gives them.
const (
	NotOperator Reason = "workloads"
	Archive     Reason = "archives"
	Link        Reason = "links"
	NodeLog     Reason = "node logs"
	Copy        Reason = "duplicates"
	Hidden      Reason = "hidden files"
	Other       Reason = "other files"
)

// Reasons lists every Reason.
func Reasons() []Reason { return []Reason{NotOperator, Archive, Link, NodeLog, Copy, Hidden, Other} }

// Contents is what was found.
type Contents struct {
	// IsBundle is set where the logs are a cluster's, and not ones that the user chose.
	IsBundle bool
	Logs     []Log
	// Events has the Kubernetes Events of the manifests, as logs in order of time.
	Events []Log
	// Pods are in order of namespace and name.
	Pods  []Pod
	Kinds Kinds
	// Date is about when the bundle was collected, or zero.
	Date time.Time
	// Skipped names what was passed over.
	Skipped map[Reason][]string
	// Gaps says what could not be read, and why.
	Gaps []error
	// Cut is set if an archive was not read to its end, so that nothing is known of what is missing.
	Cut bool

	spool spool
}

// Close frees the temporary file, after which the logs cannot be opened.
func (c *Contents) Close() error { return c.spool.Close() }

// Options say how to read.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Operator, if not empty, names the operator of every log, as [cluster/]namespace/workload.
	Operator string
	// Live takes a pipe for a log, with no wait to see what it starts with.
	Live bool
	// WholeFiles takes a named text file for a log, even if it is a dump or a manifest.
	WholeFiles bool
	Limits     archive.Limits
	// Files, if not nil, counts the files that have been looked at.
	Files *atomic.Int64
}

// Open looks through paths. An archive is read to its end here, and its logs are kept
// compressed in memory or in one temporary file. Once ctx ends, reading any other log fails
// with ctx's error. The error is for a named path that gave nothing; other failures are Gaps.
func Open(ctx context.Context, paths []string, options Options) (*Contents, error) {
	c := &collector{ctx: ctx, Options: options, Contents: &Contents{Skipped: map[Reason][]string{}}}
	for _, path := range paths {
		if err := c.addPath(path); err != nil && ctx.Err() == nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	c.finish()
	return c.Contents, nil
}

// FromReader returns a trusted log that reads r, which may be compressed.
func FromReader(name string, r io.Reader, operator string) Log {
	return Log{
		Name: name, Source: withOperator(sourceOfNamed(name), operator), Named: true, Trusted: true, Pipe: true,
		Open: func() (io.ReadCloser, error) { return openText(io.NopCloser(r), archive.DefaultLimits()) },
	}
}

// collector gathers the Contents.
type collector struct {
	*Contents
	Options
	ctx context.Context

	manifests manifests
	// sniffer is for files, and partSniffer for the parts of one.
	sniffer, partSniffer sniffer
	// root is the named path that is being read, and files are the logs found so far.
	root  *root
	files []*file
	// dates are those of the first logs, and modified is the latest time of a file in an archive.
	dates    []time.Time
	modified time.Time
}

// root is one path that the user named.
type root struct {
	name string
	// prefix is what precedes its files' paths on disk. A layout may begin there.
	prefix string
	// isBundle is set if it holds pods' logs or manifests, and so more than operators' logs.
	isBundle bool
	// hasLayout is set if its pods' logs lie in a known layout. Its other folders are then unlikely to be pods.
	hasLayout bool
}

// file is a log whose pod may not be known yet.
type file struct {
	Log
	root *root
	// path is below the root.
	path  string
	place placement
	head  summary
	// onDisk is the file's path with no links in it, if it is in a folder.
	onDisk string
}

func (c *collector) addPath(path string) error {
	c.root = &root{name: path}
	if path == "-" {
		c.root.name = "stdin"
		return c.addPipe(c.Stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return c.addFolder(path)
	case info.Mode().IsRegular():
		return c.addNamedFile(path, info.Size())
	}
	// Opening a named pipe waits for its writer, so it is done by the first read.
	return c.addPipe(&lazyFile{path: path})
}

func (c *collector) skip(why Reason, name string) { c.Skipped[why] = append(c.Skipped[why], name) }

// gap notes that something could not be read to its end, unless that is because the scan was interrupted.
func (c *collector) gap(name string, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.Gaps = append(c.Gaps, Gap(name, err))
	}
}

// Gap words a failure to read something to its end.
func Gap(name string, err error) error {
	var unreadable *os.PathError
	switch {
	case errors.As(err, &unreadable) && unreadable.Op != "write":
		return fmt.Errorf("%s could not be read: %w", name, unreadable.Err)
	case errors.Is(err, ErrNotText), errors.Is(err, archive.ErrEncrypted):
		return fmt.Errorf("%s: %w", name, err)
	case errors.Is(err, archive.ErrLimit), errors.Is(err, errSpool):
		return fmt.Errorf("%s was read only in part, %w", name, err)
	}
	return fmt.Errorf("%s is damaged or cut short, and was read up to there: %w", name, err)
}

func (c *collector) finish() {
	c.flushEvents()
	c.Pods, c.Kinds = slices.SortedFunc(maps.Values(c.manifests.pods), comparePods), c.manifests.kinds
	// An archive's order is by chance, and must not change a result.
	slices.SortStableFunc(c.files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	placeFiles(c.files, c.Pods)
	c.files = slices.DeleteFunc(c.files, func(f *file) bool {
		useless := !f.Trusted && f.root.isBundle && f.place == unplaced && !f.head.isLog
		if useless {
			c.skip(Other, f.Name)
		}
		return useless
	})
	for _, f := range c.withoutCopies(c.files) {
		f.Trusted = f.Trusted || !f.root.isBundle || c.Operator != ""
		f.Source.Image = imageOf(c.Pods, f.Source)
		f.Source, f.OfContainer = withOperator(f.Source, c.Operator), f.place != unplaced
		c.IsBundle = c.IsBundle || !f.Trusted
		c.Logs = append(c.Logs, f.Log)
	}
	c.Date = c.date()
}

// date prefers the API server's times to the logs', and those to the archive's.
func (c *collector) date() time.Time {
	const firstRelease = 2014 // an archive that is made to be reproducible has a fixed, earlier date
	switch {
	case !c.manifests.latest.IsZero():
		return c.manifests.latest
	case len(c.dates) > 0:
		return slices.SortedFunc(slices.Values(c.dates), time.Time.Compare)[len(c.dates)/2]
	case c.modified.Year() >= firstRelease:
		return c.modified
	}
	return time.Time{}
}

func withOperator(source model.Source, operator string) model.Source {
	if operator == "" {
		return source
	}
	if source.Pod == "" { // the container was only the file's name
		source.Container = ""
	}
	parts := strings.Split(operator, "/")
	last := len(parts) - 1
	source.Workload, source.Namespace, source.Cluster = parts[last], "", ""
	if last > 0 {
		source.Namespace, source.Cluster = parts[last-1], strings.Join(parts[:last-1], "/")
	}
	return source
}
