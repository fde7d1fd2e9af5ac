//go:build !linux

package testtool

import "syscall"

// Only Linux can do it; elsewhere a test that is killed leaves its children behind.
func dieWithParent() *syscall.SysProcAttr { return nil }
