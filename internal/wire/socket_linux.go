package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// A socket reads and writes without telling the Go scheduler. The calls never block, and one that
// it is told of wakes its monitor thread to poll every 20 µs, and to move work between threads.
// Waiting, deadlines and closing are still package net's.
type socket struct {
	conn net.Conn
	raw  syscall.RawConn

	// These are the call under way, and attempt is bound once so that none allocates.
	trap    uintptr
	buf     []byte
	n       int
	errno   syscall.Errno
	attempt func(fd uintptr) (done bool)
}

// direct returns a cheaper way to use conn, if it has one, for one goroutine at a time.
func direct(conn net.Conn) io.ReadWriter {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{conn: conn, raw: raw}
	s.attempt = func(fd uintptr) bool {
		for {
			n, _, errno := syscall.RawSyscall(s.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(s.buf))), uintptr(len(s.buf))) //nolint:gosec // s holds the buffer
			if s.n, s.errno = int(n), errno; errno != syscall.EINTR {
				return errno != syscall.EAGAIN
			}
		}
	}
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.call("read", syscall.SYS_READ, s.raw.Read, p)
	if err == nil && n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := s.call("write", syscall.SYS_WRITE, s.raw.Write, p[written:])
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// call fails with the error that package net would give.
func (s *socket) call(op string, trap uintptr, whenReady func(func(uintptr) bool) error, p []byte) (int, error) {
	s.trap, s.buf = trap, p
	err := whenReady(s.attempt)
	s.buf = nil
	switch {
	case err != nil:
		err = errors.Unwrap(err)
	case s.errno != 0:
		err = os.NewSyscallError(op, s.errno)
	default:
		return s.n, nil
	}
	return 0, &net.OpError{Op: op, Net: "tcp", Source: s.conn.LocalAddr(), Addr: s.conn.RemoteAddr(), Err: err}
}
