//go:build !linux

package kubetest

import "syscall"

// endWithParent asks for nothing: only Linux can end a process with its parent.
func endWithParent() *syscall.SysProcAttr { return nil }
