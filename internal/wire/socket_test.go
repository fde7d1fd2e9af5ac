package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"rollcall/internal/testkit/testtool"
)

func connected(t *testing.T) (ours, theirs *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testtool.Must(t, err)
	defer listener.Close()
	ours, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	testtool.Must(t, err)
	theirs, err = listener.AcceptTCP()
	testtool.Must(t, err)
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func TestASocketCarriesMoreThanItsBuffersHold(t *testing.T) {
	ours, theirs := connected(t)
	sent := make([]byte, 16*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		heard, _ := io.ReadAll(theirs)
		_, _ = theirs.Write(heard)
		_ = theirs.Close()
	}()
	socket := direct(ours)
	if n, err := socket.Write(sent); n != len(sent) || err != nil {
		t.Fatalf("wrote %d bytes: %v", n, err)
	}
	testtool.Must(t, ours.CloseWrite())
	if echo, err := io.ReadAll(socket); err != nil || !bytes.Equal(echo, sent) {
		t.Errorf("%d bytes came back, and not those sent: %v", len(echo), err)
	}
}

// Errors are shown to users, and tell a timeout from a broker that has hung up.
func TestASocketFailsAsPackageNetDoes(t *testing.T) {
	for name, fault := range map[string]func(ours, theirs *net.TCPConn) error{
		"deadline": func(ours, _ *net.TCPConn) error { return ours.SetDeadline(time.Unix(1, 0)) },
		"closed":   func(ours, _ *net.TCPConn) error { return ours.Close() },
		"ended":    func(_, theirs *net.TCPConn) error { return theirs.Close() },
		"reset":    func(_, theirs *net.TCPConn) error { return errors.Join(theirs.SetLinger(0), theirs.Close()) },
	} {
		outcome := func(wrap func(net.Conn) io.ReadWriter) string {
			ours, theirs := connected(t)
			socket, done := wrap(ours), make(chan error)
			go func() { done <- fault(ours, theirs) }()
			read, readErr := socket.Read(make([]byte, 1))
			testtool.Must(t, <-done)
			written, writeErr := socket.Write([]byte{1})
			text := fmt.Sprintf("%d %T %[2]v (%T); %d %T %[5]v (%T)", read, readErr, errors.Unwrap(readErr), written, writeErr, errors.Unwrap(writeErr))
			return strings.ReplaceAll(text, fmt.Sprintf("%s->%s", ours.LocalAddr(), ours.RemoteAddr()), "ADDRESSES")
		}
		if got, want := outcome(direct), outcome(func(conn net.Conn) io.ReadWriter { return conn }); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}
