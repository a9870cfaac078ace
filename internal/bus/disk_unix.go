//go:build linux || darwin

package bus

import "syscall"

// diskSize returns the size of the file system that holds path, or zero if it is unknown.
func diskSize(path string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(path, &stat) != nil {
		return 0
	}
	return int64(stat.Blocks * uint64(stat.Bsize))
}
