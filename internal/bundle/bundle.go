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
	"os"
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
	Duplicate   Reason = "duplicates"
	Hidden      Reason = "hidden files"
	Other       Reason = "other files"
)

// Reasons lists every Reason.
func Reasons() []Reason {
	return []Reason{NotOperator, Archive, Link, NodeLog, Duplicate, Hidden, Other}
}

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
	// Truncated is set if an archive was not read to its end, so that nothing is known of what is missing.
	Truncated bool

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
