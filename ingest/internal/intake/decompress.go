package intake

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// zstdWindow is the largest window that HTTP allows zstd (RFC 9659).
	zstdWindow = 8 << 20
	// snappyRatio is above the best that snappy can do: 64 bytes from 3.
	snappyRatio = 22
	snappyMagic = "\xff\x06\x00\x00sNaPpY"
)

// codecs holds idle decompressors, which are costly to make.
type codecs struct{ gzip, zstd sync.Pool }

// Decompress undoes the named compression. No name means none.
func (j *Job) Decompress(name string, b []byte) (out []byte, err error) {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "", "identity", "text": // the last is Fluentd's word for none
		return b, nil
	case "gzip", "x-gzip":
		out, err = j.gunzip(b)
	case "zstd":
		out, err = j.unzstd(b)
	case "snappy", "x-snappy-framed":
		out, err = j.unsnappy(b)
	case "deflate", "zlib":
		// HTTP's deflate has a zlib header, and Loki's has none.
		var r io.Reader
		if r, err = zlib.NewReader(bytes.NewReader(b)); err != nil {
			r = flate.NewReader(bytes.NewReader(b))
		}
		out, err = j.ReadDecoded(r)
	default:
		return nil, Refusal(Unsupported, "compression %.40q is not known; use gzip, zstd, snappy or deflate", name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return out, nil
}

func (j *Job) gunzip(b []byte) ([]byte, error) {
	pool := &j.input.gate.codecs.gzip
	r, ok := pool.Get().(*gzip.Reader)
	if !ok {
		r = new(gzip.Reader)
	}
	defer pool.Put(r)
	if err := r.Reset(bytes.NewReader(b)); err != nil {
		return nil, err
	}
	return j.ReadDecoded(r)
}

func (j *Job) unzstd(b []byte) (out []byte, err error) {
	if err := j.take(zstdWindow); err != nil {
		return nil, err
	}
	defer j.give(zstdWindow)
	pool := &j.input.gate.codecs.zstd
	r, ok := pool.Get().(*zstd.Decoder)
	if !ok {
		// With a concurrency of one it starts no goroutine, and so needs no Close.
		if r, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow)); err != nil {
			return nil, err
		}
	}
	defer pool.Put(r)
	if err := r.Reset(bytes.NewReader(b)); err != nil {
		return nil, err
	}
	return j.ReadDecoded(r)
}

func (j *Job) unsnappy(b []byte) ([]byte, error) {
	if bytes.HasPrefix(b, []byte(snappyMagic)) {
		return j.ReadDecoded(snappy.NewReader(bytes.NewReader(b)))
	}
	size, err := snappy.DecodedLen(b)
	switch {
	case err != nil, size > snappyRatio*len(b):
		return nil, snappy.ErrCorrupt
	case int64(size) > j.input.Limits.MaxDecodedBytes:
		return nil, j.input.decodedTooLarge()
	}
	out, err := j.buffer(size)
	if err != nil {
		return nil, err
	}
	return snappy.Decode(out[:size], b)
}
