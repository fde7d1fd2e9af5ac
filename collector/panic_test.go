package collector_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
)

// A faultyConn panics on one kind of request, or else when it is closed.
type faultyConn struct {
	net.Conn
	on string
}

func (c faultyConn) Write(request []byte) (int, error) {
	if kmsg.NameForKey(int16(binary.BigEndian.Uint16(request[4:]))) == c.on {
		panic("a fault in " + c.on)
	}
	return c.Conn.Write(request)
}

func (c faultyConn) Close() error {
	err := c.Conn.Close()
	if c.on == "Close" {
		panic("a fault in " + c.on)
	}
	return err
}

func TestPanicInTheBackgroundReachesTheCaller(t *testing.T) {
	for _, on := range []string{"Dial", "ApiVersions", "Metadata", "DescribeConfigs", "ListOffsets", "Close"} {
		t.Run(on, func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				dial := func(ctx context.Context, network, address string) (net.Conn, error) {
					if on == "Dial" {
						panic("a fault in " + on)
					}
					conn, err := r.pipes.DialContext(ctx, network, address)
					return faultyConn{conn, on}, err
				}
				r.collector = collector.New(collector.Config{Bootstrap: r.Addrs(), Dialer: collector.Plaintext(dial)})
				defer r.collector.Close()
				defer func() {
					if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "a fault in "+on) || !strings.Contains(got, "panic_test.go") {
						t.Errorf("recovered %s, want the fault and its stack", got)
					}
				}()
				r.rounds(3)
			})
		})
	}
}
