//go:build !linux && !darwin

package bus

// diskSize returns zero: the size of the file system is unknown here.
func diskSize(string) int64 { return 0 }
