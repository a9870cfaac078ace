package text

import "github.com/cespare/xxhash/v2"

// Hash32 returns a short hash that is 0 only for the empty text. Checkpoints store it, so it must not change.
func Hash32(s string) uint32 {
	if s == "" {
		return 0
	}
	return uint32(xxhash.Sum64String(s)) | 1
}
