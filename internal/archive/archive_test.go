package archive

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
)

type files = bundletest.Files

// unpack reads an archive as a stream or, if it is a zip and seek is set, by its directory.
func unpack(data string, limits Limits, seek bool) (got files, err error) {
	m, got := &Meter{Limits: limits}, files{}
	var damage error
	visit := func(e Entry) error {
		content, err := io.ReadAll(e)
		got[e.Name], damage = string(content), errors.Join(damage, err)
		return nil
	}
	content, compressed, err := m.Decompress(m.Packed(strings.NewReader(data)))
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(content)
	head, _ := in.Peek(512)
	switch format := Recognise(head); {
	case format == None:
		return nil, errors.New("no archive")
	case format == Zip && seek && !compressed:
		err = m.WalkZip(strings.NewReader(data), int64(len(data)), visit)
	default:
		err = m.Walk(in, format, visit)
	}
	return got, errors.Join(err, damage)
}

func two() files { return files{"a/one.log": "one\n", "two.log": "two\n"} }

// forms returns two() in every format.
func forms(t testing.TB) map[string]string {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	tar := two().Tar(t)
	all := map[string]string{
		"tar": tar, "tar.gz": bundletest.Gzip(tar), "tar.zst": string(encoder.EncodeAll([]byte(tar), nil)),
		"two tars": files{"a/one.log": "one\n"}.Tar(t) + files{"two.log": "two\n"}.Tar(t),
		"zip":      two().Zip(t, zip.Deflate), "stored zip": two().Zip(t, zip.Store),
	}
	for _, suffix := range []string{"tar.xz", "tar.bz2"} {
		content, err := os.ReadFile("testdata/two." + suffix)
		if err != nil {
			t.Fatal(err)
		}
		all[suffix] = string(content)
	}
	return all
}

func TestEveryFormatGivesItsFiles(t *testing.T) {
	for name, data := range forms(t) {
		for _, seek := range []bool{false, true} {
			if got, err := unpack(data, DefaultLimits(), seek); err != nil || !maps.Equal(got, two()) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestACutArchiveNeverLosesAFileSilently(t *testing.T) {
	for name, data := range forms(t) {
		for size := 0; size < len(data) && name != "two tars"; size += 1 + len(data)/200 {
			if got, err := unpack(data[:size], DefaultLimits(), true); err == nil && !maps.Equal(got, two()) {
				t.Errorf("%s, cut at %d of %d: got %q and no error", name, size, len(data), got)
			}
		}
	}
	const oneEntry = 1024
	if got, err := unpack(two().Tar(t)[:oneEntry], DefaultLimits(), false); err == nil || got["a/one.log"] != "one\n" {
		t.Errorf("a tar that is cut between two files: got %q, %v", got, err)
	}
}

func TestAZipWithNoDirectoryIsReadUpToTheCut(t *testing.T) {
	// The first file holds what looks like its own end.
	want := files{"a.log": "before" + zipDescriptor + strings.Repeat("after\n", 2000), "b.log": "second\n", "c.log": "third\n"}
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		data := want.Zip(t, method)
		cut, _, _ := strings.Cut(data, "c.log")
		got, err := unpack(cut, DefaultLimits(), true)
		if !errors.Is(err, io.ErrUnexpectedEOF) || got["a.log"] != want["a.log"] || got["b.log"] != want["b.log"] {
			t.Errorf("method %d: got %d files, %v", method, len(got), err)
		}
	}
}

func TestNamesStayInside(t *testing.T) {
	got, err := unpack(files{"../../etc/a.log": "", "/abs/b.log": "", `dir\c.log`: "", "./d.log": ""}.Tar(t), DefaultLimits(), false)
	if names := slices.Sorted(maps.Keys(got)); err != nil || !slices.Equal(names, []string{"abs/b.log", "d.log", "dir/c.log", "etc/a.log"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestEachLimitIsNamed(t *testing.T) {
	many := files{"a.log": "first\n", "z.log": strings.Repeat("\n", 4<<20)}
	for i := range 10 {
		many[fmt.Sprintf("m%d.log", i)] = ""
	}
	for want, limits := range map[string]Limits{
		"more than 5 entries":        {MaxBytes: 1 << 30, MaxEntries: 5, MaxRatio: 1 << 20},
		"unpacks to more than 1 MiB": {MaxBytes: 1 << 20, MaxEntries: 50, MaxRatio: 1 << 20},
		"expands more than 100":      {MaxBytes: 1 << 30, MaxEntries: 50, MaxRatio: 100, FreeBytes: 1 << 20},
	} {
		for _, data := range []string{bundletest.Gzip(many.Tar(t)), many.Zip(t, zip.Deflate)} {
			got, err := unpack(data, limits, true)
			if !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), want) || got["a.log"] != "first\n" || len(got["z.log"]) == len(many["z.log"]) {
				t.Errorf("want %q; got %d files, %v", want, len(got), err)
			}
		}
	}
}

func FuzzWalk(f *testing.F) {
	for _, data := range forms(f) {
		f.Add(data, true)
		f.Add(data, false)
	}
	limits := Limits{MaxBytes: 1 << 20, MaxEntries: 100, MaxRatio: 100, FreeBytes: 1 << 16}
	f.Fuzz(func(t *testing.T, data string, seek bool) {
		got, _ := unpack(data, limits, seek)
		size := 0
		for name, content := range got {
			if size += len(content); strings.HasPrefix(name, "/") || slices.Contains(strings.Split(name, "/"), "..") {
				t.Errorf("the name %q leaves the archive", name)
			}
		}
		// The read that crosses a limit is completed, and plain bytes are not counted.
		if len(got) > limits.MaxEntries || size > len(data)+2*int(limits.MaxBytes) {
			t.Errorf("%d files of %d bytes are past the limits", len(got), size)
		}
	})
}
