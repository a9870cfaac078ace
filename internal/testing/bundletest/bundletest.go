// Package bundletest writes files as a folder, a tar or a zip, for tests.
package bundletest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Files has each file's content under its path. An archive holds them in the order of their paths.
type Files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Folder writes the files to a temporary folder, and returns its path.
func (f Files) Folder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// Tar returns the files as a tar.
func (f Files) Tar(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name])), Mode: 0o600}))
		_, err := io.WriteString(w, f[name])
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

// Zip returns the files as a zip, with the method zip.Store or zip.Deflate.
func (f Files) Zip(t testing.TB, method uint16) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		must(t, err)
		_, err = io.WriteString(entry, f[name])
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

// Gzip returns s compressed.
func Gzip(s string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, s) // a buffer cannot fail
	_ = w.Close()
	return out.String()
}

// File writes one temporary file, and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	return filepath.Join(Files{name: content}.Folder(t), name)
}
