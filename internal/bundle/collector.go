package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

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
	head  headInfo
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
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err)) // the name of the system call tells a user nothing
	case info.IsDir():
		return c.addFolder(path)
	case info.Mode().IsRegular():
		return c.addNamedFile(path, info.Size())
	}
	// Opening a named pipe waits for its writer, so it is done by the first read.
	return c.addPipe(&lazyFile{path: path})
}

func (c *collector) skip(reason Reason, name string) {
	c.Skipped[reason] = append(c.Skipped[reason], name)
}

// gap notes that something could not be read to its end, unless that is because the scan was interrupted.
func (c *collector) gap(name string, err error) {
	if err != nil && c.ctx.Err() == nil {
		c.Gaps = append(c.Gaps, Gap(name, err))
	}
}

// finish names each log's pod, drops the duplicates and what is no log, and fills in the Contents.
func (c *collector) finish() {
	c.flushEvents()
	c.Pods, c.Kinds = slices.SortedFunc(maps.Values(c.manifests.pods), comparePods), c.manifests.kinds
	// An archive's order is by chance, and must not change a result.
	slices.SortStableFunc(c.files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	placeFiles(c.files, c.Pods)
	c.files = slices.DeleteFunc(c.files, func(f *file) bool {
		isOther := !f.Trusted && f.root.isBundle && f.place == unplaced && !f.head.isLog
		if isOther {
			c.skip(Other, f.Name)
		}
		return isOther
	})
	for _, f := range c.withoutDuplicates(c.files) {
		f.Trusted = f.Trusted || !f.root.isBundle || c.Operator != ""
		f.Source.Image = imageOf(c.Pods, f.Source)
		f.Source = withOperator(f.Source, c.Operator)
		f.OfContainer = f.place != unplaced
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

// withOperator names a source after --operator, if that is given.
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
