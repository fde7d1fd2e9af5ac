package sim

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// Pipes is a network in memory, for testing/synctest. The zero value is ready
// to use. Make it inside the bubble.
type Pipes struct {
	mu        sync.Mutex
	addrs     int
	listeners map[string]*pipeListener
}

// DialContext connects as net.Dialer does.
func (n *Pipes) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[addr]
	n.mu.Unlock()
	var err error = syscall.ECONNREFUSED
	if l != nil {
		client, server := net.Pipe()
		select {
		case l.conns <- server:
			return client, nil
		case <-l.done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: err}
}

// Listen listens on an address of the form ip:port.
func (n *Pipes) Listen(addr string) (net.Listener, error) {
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil {
		return nil, err
	}
	l := &pipeListener{addr: net.TCPAddrFromAddrPort(parsed), conns: make(chan net.Conn), done: make(chan struct{})}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners == nil {
		n.listeners = map[string]*pipeListener{}
	}
	n.listeners[addr] = l
	return l, nil
}

func (n *Pipes) newAddr() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addrs++
	return fmt.Sprintf("127.0.0.1:%d", 9000+n.addrs)
}

type pipeListener struct {
	addr  net.Addr
	conns chan net.Conn
	done  chan struct{}
	once  sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.done) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return l.addr }
