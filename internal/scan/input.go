// Package scan reads logs from files, standard input or Loki, runs the engine
// over them with no NATS, and reports what it finds.
package scan

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// errNotText marks an input that is an archive, an image or a program.
var errNotText = errors.New("this is not a text log; if it is an archive, unpack it and scan the folder")

// Input is one log.
type Input struct {
	Name string
	// Size is in bytes, or 0 if unknown.
	Size int64
	// Source is that of the lines that have no prefix.
	Source model.Source
	// Found is set for a file that was not named, but lay in a folder. It is passed over if it is no text.
	Found bool
	Open  func() (io.ReadCloser, error)
}

// Inputs returns the logs that paths name: files, everything under folders, and
// stdin for "-". operator, if not empty, names the operator of them all.
func Inputs(paths []string, stdin io.Reader, operator string) ([]Input, error) {
	var inputs []Input
	for _, path := range paths {
		if path == "-" {
			inputs = append(inputs, FromReader("stdin", stdin, operator))
			continue
		}
		before := len(inputs)
		// The separator makes the walk enter a folder that path links to.
		root := path
		if info, err := os.Stat(path); err != nil {
			return nil, err
		} else if info.IsDir() {
			root += string(filepath.Separator)
		}
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			found := name != root
			switch {
			case err != nil:
				return err
			case found && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case found && strings.HasPrefix(entry.Name(), "."):
				return nil
			}
			// A dangling link in a folder is a pod that has gone.
			if info, err := os.Stat(name); err == nil && (info.Mode().IsRegular() || !found && !info.IsDir()) {
				inputs = append(inputs, Input{
					Name: name, Size: info.Size(), Source: sourceOf(name, operator), Found: found,
					Open: func() (io.ReadCloser, error) { return os.Open(name) },
				})
			}
			return nil
		})
		if err == nil && len(inputs) == before {
			err = fmt.Errorf("%s holds no files", path)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// FromReader returns an input that reads r.
func FromReader(name string, r io.Reader, operator string) Input {
	return Input{Name: name, Source: sourceOf(name, operator), Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// sourceOf names a file's operator: as given, else by a path of the kubelet's, else by the file's name.
func sourceOf(path, operator string) model.Source {
	name := filepath.ToSlash(path)
	if at := strings.LastIndex(name, ".log"); at > strings.LastIndexByte(name, '/')+1 { // also drops what rotation adds
		name = name[:at]
	}
	source, ok := model.SourceFromPath(name + ".log")
	if !ok {
		name = name[strings.LastIndexByte(name, '/')+1:]
		for _, suffix := range []string{".gz", ".zst", ".txt", ".json", ".jsonl", ".out", "-previous", ".previous", "_previous"} {
			name = strings.TrimSuffix(name, suffix)
		}
		if folder := filepath.Base(filepath.Dir(path)); name == "current" || name == "previous" {
			name = cmp.Or(strings.Trim(folder, "./"), "operator")
		}
		if model.WorkloadOf(name) != name {
			source.Pod = name
		} else if operator == "" {
			source.Container = name
		}
	}
	if parts := strings.Split(operator, "/"); operator != "" {
		last := len(parts) - 1
		source.Workload, source.Namespace, source.Cluster = parts[last], "", ""
		if last > 0 {
			source.Namespace, source.Cluster = parts[last-1], strings.Join(parts[:last-1], "/")
		}
	}
	return source
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// decode returns r as UTF-8 text, unpacked if it is gzip or zstd.
func decode(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	r = in
	var err error
	switch head, _ := in.Peek(4); { // a failure comes back on the first Read
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		r, err = gzip.NewReader(in)
	case bytes.Equal(head, []byte("\x28\xb5\x2f\xfd")):
		// With no concurrency the decoder holds nothing that needs closing.
		r, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		return nil, err
	}
	in = bufio.NewReader(text.Decode(r))
	_, _ = in.Peek(1)
	head, _ := in.Peek(min(in.Buffered(), 512))
	if line, _, _ := bytes.Cut(head, []byte("\n")); bytes.Count(line, []byte{0}) > 2 || bytes.HasPrefix(head, []byte("\x89PNG")) || bytes.HasPrefix(head, []byte("%PDF")) {
		return nil, errNotText
	}
	return in, nil
}
