package intake

import (
	"math/bits"
	"sync"
)

const (
	// minBuffer is the size of the smallest buffer.
	minBuffer = 16 << 10
	// maxReused is the size above which memory is not kept for the next job. Shippers' chunks are below it.
	maxReused = 4 << 20
)

// buffers holds idle buffers, by size. Sizes are powers of two.
type buffers [33]sync.Pool

func roundUp(size int) int { return 1 << bits.Len(uint(max(size, minBuffer)-1)) }

func (p *buffers) get(size int) *[]byte {
	if buffer, ok := p[bits.Len(uint(size))].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 0, size))
}

func (p *buffers) put(buffer *[]byte) {
	if size := cap(*buffer); size <= maxReused {
		p[bits.Len(uint(size))].Put(buffer)
	}
}
