package sim

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func serve(t testing.TB, spec Spec, options Options) *Server {
	t.Helper()
	s, err := Serve(New(spec), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func dial(t testing.TB, s *Server, id int32) (net.Conn, error) {
	if s.options.Pipes != nil {
		return s.options.Pipes.DialContext(t.Context(), "tcp", s.Addr(id))
	}
	return net.Dial("tcp", s.Addr(id))
}

// exchange sends one request on a new connection, and returns the body of the answer.
func exchange(t testing.TB, s *Server, id int32, req kmsg.Request) ([]byte, error) {
	conn, err := dial(t, s, id)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, req, 7)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil, err
	}
	return frame[4+count(req.IsFlexible() && req.Key() != kmsg.ApiVersions.Int16()):], nil
}

func ask[R kmsg.Response](t testing.TB, s *Server, id int32, req kmsg.Request) R {
	t.Helper()
	body, err := exchange(t, s, id, req)
	if err != nil {
		t.Fatal(err)
	}
	resp := req.ResponseKind()
	if err := resp.ReadFrom(body); err != nil {
		t.Fatal(err)
	}
	return resp.(R)
}

func TestPortRefusesAndReturns(t *testing.T) {
	s := serve(t, Spec{Topics: Topics(3)}, Options{Manual: true})
	s.Do(func(c *Cluster) { c.Kill(2) })
	if _, err := dial(t, s, 2); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("dialling a dead broker: %v", err)
	}
	s.Do(func(c *Cluster) { c.Start(2) })
	s.Advance(time.Minute)
	for version := range int16(14) {
		m := ask[*kmsg.MetadataResponse](t, s, 2, &kmsg.MetadataRequest{Version: version})
		if len(m.Brokers) != 3 || len(m.Topics[0].Partitions[2].ISR) != 3 || version > 0 && m.ControllerID < 1 {
			t.Errorf("version %d: %+v", version, m)
		}
	}
}
