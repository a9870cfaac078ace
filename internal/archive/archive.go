// Package archive reads compressed files, tar and zip as streams, within limits.
// It recognises them by their content, and writes nothing to disk.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// maxWindow bounds the memory that a compressed stream may ask for. It covers xz -9 and zstd --long.
const maxWindow = 128 << 20

// Decompress returns the content of r if it is gzip, zstd, xz or bzip2, and otherwise r's own bytes.
func (m *Meter) Decompress(r io.Reader) (content io.Reader, compressed bool, err error) {
	in := bufio.NewReader(r)
	switch head, _ := in.Peek(4); { // a failure comes back on the first Read
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		r, err = gzip.NewReader(in)
	case isZstd(head):
		// With no concurrency the decoder holds nothing that needs closing.
		r, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case bytes.Equal(head, []byte("\xfd7zX")):
		r, err = xz.NewReader(in, maxWindow)
	case len(head) == 4 && string(head[:3]) == "BZh" && head[3] >= '1' && head[3] <= '9':
		r = bzip2.NewReader(in)
	default:
		return in, false, nil
	}
	return m.limited(r), true, err
}

// isZstd also knows the skippable frame that pzstd begins with.
func isZstd(head []byte) bool {
	return string(head) == "\x28\xb5\x2f\xfd" || string(head) == "\x50\x2a\x4d\x18"
}

// Format is a kind of archive.
type Format uint8

// The formats.
const (
	None Format = iota
	Tar
	Zip
)

// Recognise returns the format of what starts with head, once it is decompressed. It wants 512 bytes.
func Recognise(head []byte) Format {
	const blockSize, magicAt = 512, 257
	switch {
	case bytes.HasPrefix(head, []byte(zipEntry)), bytes.HasPrefix(head, []byte(zipEnd)):
		return Zip
	case len(head) < blockSize || bytes.IndexByte(head[:blockSize], 0) < 0:
		return None
	case bytes.HasPrefix(head[magicAt:], []byte("ustar")):
		return Tar
	}
	// The oldest tar format has no magic, but its header has a checksum.
	if _, err := tar.NewReader(bytes.NewReader(head)).Next(); err == nil {
		return Tar
	}
	return None
}

// Entry is a regular file in an archive. Folders, links and devices are left out.
type Entry struct {
	// Name has forward slashes, and neither starts with one nor holds "..".
	Name    string
	ModTime time.Time
	// Reader is valid during the visit. It fails where the entry is damaged.
	io.Reader
}

// cleanName also bounds a name's length, which an archive does not.
func cleanName(name string) string {
	const maxName = 1024
	name = name[max(0, len(name)-maxName):]
	return strings.Clone(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

// Walk visits the files of an archive that is read as a stream, until it ends, fails, or visit returns an error.
func (m *Meter) Walk(r io.Reader, format Format, visit func(Entry) error) error {
	if format == Zip {
		return m.walkZipStream(bufio.NewReader(r), visit)
	}
	// A tar ends in zeros, which another tar may follow. A compressed one has its checksum after them.
	for in := bufio.NewReader(r); ; {
		if err := m.walkTar(in, visit); err != nil {
			return err
		}
		for next := byte(0); next == 0; {
			var err error
			if next, err = in.ReadByte(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		_ = in.UnreadByte() // just read, so it cannot fail
	}
}

func (m *Meter) walkTar(r io.Reader, visit func(Entry) error) error {
	// Package tar would take a cut between two entries for a proper end.
	files := tar.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if n == 0 {
			err = unexpected(err)
		}
		return n, err
	}))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = m.CountEntry()
		}
		if err == nil && (header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse) {
			err = visit(Entry{cleanName(header.Name), header.ModTime, m.withHoles(header, files)})
		}
		if err != nil {
			return err
		}
	}
}

// withHoles counts a sparse entry as it is read, since that unpacks to more than the stream holds.
func (m *Meter) withHoles(header *tar.Header, content io.Reader) io.Reader {
	sparse := header.Typeflag == tar.TypeGNUSparse
	for key := range header.PAXRecords {
		sparse = sparse || strings.HasPrefix(key, "GNU.sparse.")
	}
	if sparse {
		return m.limited(content)
	}
	return content
}
