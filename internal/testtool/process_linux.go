package testtool

import "syscall"

// serverAttributes make a server die with its test. Linux shares out the CPU by session,
// so a session of its own also keeps it from being starved by a compiler or a starting JVM.
func serverAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
}
