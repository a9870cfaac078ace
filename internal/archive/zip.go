package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
)

// The signatures of a zip's records.
const (
	zipEntry      = "PK\x03\x04"
	zipDescriptor = "PK\x07\x08"
	zipDirectory  = "PK\x01\x02"
	zipEnd        = "PK\x05\x06"
)

// maxDirectoryBytes bounds the directory of a zip that is held in memory. One with a larger directory is read as a stream.
const maxDirectoryBytes = 32 << 20

// ErrEncrypted ends the walk of a zip that needs a password.
var ErrEncrypted = errors.New("it is encrypted; unpack it with its password and scan the folder")

// WalkZip is Walk for a zip that can be read anywhere, so that a damaged entry
// costs only itself. One whose directory is lost is read as a stream.
func (m *Meter) WalkZip(r io.ReaderAt, size int64, visit func(Entry) error) error {
	metered := &meteredFile{ReaderAt: r, meter: m, opening: true}
	files, err := zip.NewReader(metered, size)
	if m.packed, metered.opening = 0, false; err != nil {
		return m.Walk(io.NewSectionReader(metered, 0, size), Zip, visit)
	}
	for _, file := range files.File {
		if err := m.CountEntry(); err != nil {
			return err
		}
		if !file.Mode().IsRegular() {
			continue
		}
		if file.Flags&flagEncrypted != 0 {
			return ErrEncrypted
		}
		var content io.Reader
		if content, err = file.Open(); err != nil {
			content = readerFunc(func([]byte) (int, error) { return 0, err })
		}
		// Entries may overlap, and then the same bytes must not earn room twice.
		m.packed = min(m.packed, size)
		if err := visit(Entry{cleanName(file.Name), file.Modified, m.limited(content)}); err != nil {
			return err
		}
	}
	return nil
}

type meteredFile struct {
	io.ReaderAt
	meter *Meter
	// opening is set while the directory is read.
	opening bool
}

func (f *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.opening && f.meter.packed > maxDirectoryBytes {
		return 0, ErrLimit
	}
	n, err := f.ReaderAt.ReadAt(p, offset)
	f.meter.packed += int64(n)
	return n, err
}

// The flags of an entry.
const (
	flagEncrypted = 1 << 0
	// flagDescriptor says that the entry's size comes after its content.
	flagDescriptor = 1 << 3
)

// localHeader follows the signature of each entry.
type localHeader struct {
	Version, Flags, Method, Time, Date uint16
	CRC, PackedSize, Size              uint32
	NameSize, ExtraSize                uint16
}

// walkZipStream reads a zip by the header before each entry, which the standard
// library cannot. It is for a pipe, and for a zip that is cut short.
func (m *Meter) walkZipStream(in *bufio.Reader, visit func(Entry) error) error {
	for {
		switch signature, err := in.Peek(4); {
		case err != nil:
			return unexpected(err)
		case string(signature) == zipDirectory, string(signature) == zipEnd:
			return nil
		case string(signature) != zipEntry:
			return zip.ErrFormat
		}
		if err := m.CountEntry(); err != nil {
			return err
		}
		if err := m.readZipEntry(in, visit); err != nil {
			return unexpected(err)
		}
	}
}

func (m *Meter) readZipEntry(in *bufio.Reader, visit func(Entry) error) error {
	var h localHeader
	_, _ = in.Discard(len(zipEntry)) // peeked, so it cannot fail
	if err := binary.Read(in, binary.LittleEndian, &h); err != nil {
		return err
	}
	nameAndExtra := make([]byte, int(h.NameSize)+int(h.ExtraSize))
	if _, err := io.ReadFull(in, nameAndExtra); err != nil {
		return err
	}
	name := string(nameAndExtra[:h.NameSize])
	var content io.Reader
	switch {
	case h.Flags&flagEncrypted != 0:
		return ErrEncrypted
	case h.Method == zip.Deflate:
		content = flate.NewReader(in) // it reads no further than its own end
	case h.Method != zip.Store:
		return fmt.Errorf("%s: %w", cleanName(name), zip.ErrAlgorithm)
	case h.Flags&flagDescriptor != 0:
		content = untilDescriptor(in)
	default:
		content = io.LimitReader(in, int64(h.PackedSize))
	}
	if content = m.limited(content); !strings.HasSuffix(name, "/") {
		if err := visit(Entry{Name: cleanName(name), Reader: content}); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, content); err != nil || h.Flags&flagDescriptor == 0 {
		return err
	}
	return skipDescriptor(in)
}

// untilDescriptor reads a stored entry of unknown size. It ends at a descriptor that gives the size read so far.
func untilDescriptor(in *bufio.Reader) io.Reader {
	const sizeAt, minDescriptor = 8, 12
	var size uint32
	return readerFunc(func(p []byte) (int, error) {
		if _, err := in.Peek(minDescriptor); err != nil {
			return 0, unexpected(err)
		}
		ahead, _ := in.Peek(in.Buffered())
		if string(ahead[:4]) == zipDescriptor && binary.LittleEndian.Uint32(ahead[sizeAt:]) == size {
			return 0, io.EOF
		}
		safe := len(ahead) - len(zipDescriptor) + 1
		if at := bytes.Index(ahead[1:], []byte(zipDescriptor)); at >= 0 {
			safe = at + 1
		}
		n, err := in.Read(p[:min(len(p), safe)])
		size += uint32(n)
		return n, err
	})
}

// skipDescriptor moves on to the next record. A descriptor may have a signature, and its sizes take four bytes or eight.
func skipDescriptor(in *bufio.Reader) error {
	for _, size := range [...]int{16, 24, 12, 20} {
		if ahead, _ := in.Peek(size + 4); bytes.HasSuffix(ahead, []byte(zipEntry)) || bytes.HasSuffix(ahead, []byte(zipDirectory)) {
			_, err := in.Discard(size)
			return err
		}
	}
	return io.ErrUnexpectedEOF
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
