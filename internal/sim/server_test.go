package sim

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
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

func TestHangsUntilItCanAnswer(t *testing.T) {
	quorum := &kmsg.DescribeQuorumRequest{Version: 2}
	for name, tc := range map[string]struct {
		fault, repair func(*Cluster)
		wait          time.Duration
	}{
		"frozen broker": {func(c *Cluster) { c.Freeze(1) }, func(c *Cluster) { c.Thaw(1) }, 5 * time.Second},
		"lost quorum":   {(*Cluster).LoseQuorum, (*Cluster).RestoreQuorum, 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := serve(t, Spec{}, Options{Pipes: &Pipes{}})
				s.Do(tc.fault)
				start := time.Now()
				time.AfterFunc(5*time.Second, func() { s.Do(tc.repair) })
				q := ask[*kmsg.DescribeQuorumResponse](t, s, 1, quorum).Topics[0].Partitions[0]
				if waited := time.Since(start); waited != tc.wait || len(q.CurrentVoters) != 3 {
					t.Errorf("after %v: %+v", waited, q)
				}
				synctest.Wait()
				if stats := s.Stats(); stats.Connections != 1 || stats.Open != 0 || stats.Requests[kmsg.DescribeQuorum] != 1 {
					t.Errorf("%+v", stats)
				}
			})
		})
	}
}

func TestVersionNegotiation(t *testing.T) {
	s := serve(t, Spec{Version: Version{2, 8}, ZooKeeper: true}, Options{Manual: true})
	body, err := exchange(t, s, 1, &kmsg.ApiVersionsRequest{Version: 4})
	var refusal kmsg.ApiVersionsResponse
	if err := errors.Join(err, refusal.ReadFrom(body)); err != nil {
		t.Fatal(err)
	}
	if refusal.ErrorCode != errUnsupportedVersion || len(refusal.ApiKeys) != 1 || refusal.ApiKeys[0].MaxVersion != 3 {
		t.Errorf("%+v", refusal)
	}
	for _, req := range []kmsg.Request{&kmsg.DescribeQuorumRequest{}, &kmsg.MetadataRequest{Version: 12}} {
		if _, err := exchange(t, s, 1, req); !errors.Is(err, io.EOF) {
			t.Errorf("%T is not offered, yet: %v", req, err)
		}
	}
}

func TestIsolatedBrokerServesItsOldView(t *testing.T) {
	s := serve(t, Spec{Topics: Topics(3)}, Options{Manual: true})
	s.Do(func(c *Cluster) { c.Isolate(3) })
	s.Advance(time.Minute)
	for id, want := range map[int32][2]int{1: {2, 1120}, 3: {3, 1000}} {
		brokers := ask[*kmsg.MetadataResponse](t, s, id, &kmsg.MetadataRequest{Version: 12}).Brokers
		offset := ask[*kmsg.ApiVersionsResponse](t, s, id, &kmsg.ApiVersionsRequest{Version: 3}).FinalizedFeaturesEpoch
		if got := [2]int{len(brokers), int(offset)}; got != want {
			t.Errorf("broker %d: brokers and offset %v, want %v", id, got, want)
		}
	}
}

func TestOnlyReplicaMinusTwoReadsAFollower(t *testing.T) {
	s := serve(t, Spec{Topics: Topics(1)}, Options{Manual: true})
	s.Do(func(c *Cluster) { c.StallFetcher(2) })
	s.Advance(time.Minute)
	for replica, want := range map[int32][2]int64{-1: {errNotLeaderOrFollower, -1}, -2: {0, backlog}} {
		p := ask[*kmsg.ListOffsetsResponse](t, s, 2, &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: replica, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: "topic-0000", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: -1}}},
		}}).Topics[0].Partitions[0]
		if got := [2]int64{int64(p.ErrorCode), p.Offset}; got != want {
			t.Errorf("replica id %d: error and offset %v, want %v", replica, got, want)
		}
	}
}

func TestHiddenTopicShowsOnlyInLogDirs(t *testing.T) {
	s := serve(t, Spec{Topics: []Topic{{Name: "secret", Partitions: 2, Hidden: true}}}, Options{Manual: true})
	s.Do(func(c *Cluster) { c.FailLogDir(1) })
	topics := ask[*kmsg.MetadataResponse](t, s, 1, &kmsg.MetadataRequest{Version: 12}).Topics
	dirs := ask[*kmsg.DescribeLogDirsResponse](t, s, 1, &kmsg.DescribeLogDirsRequest{Version: 4}).Dirs
	if len(topics) != 0 || dirs[0].Topics[0].Topic != "secret" || dirs[1].ErrorCode != errStorage {
		t.Errorf("topics %+v, directories %+v", topics, dirs)
	}
}

func TestInterceptorEditsAndGarbles(t *testing.T) {
	s := serve(t, Spec{}, Options{Manual: true})
	s.Intercept(func(call Call) Reply {
		if call.Broker == 1 {
			return Reply{Garble: func(frame []byte) []byte { return frame[:10] }, Close: true}
		}
		answer := call.Answer().(*kmsg.MetadataResponse)
		answer.Brokers = nil
		return Reply{Response: answer}
	})
	req := &kmsg.MetadataRequest{Version: 12}
	if _, err := exchange(t, s, 1, req); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a truncated frame: %v", err)
	}
	if m := ask[*kmsg.MetadataResponse](t, s, 2, req); len(m.Brokers) != 0 || m.ClusterID == nil {
		t.Errorf("%+v", m)
	}
}

func BenchmarkMetadata(b *testing.B) {
	s := serve(b, Spec{Brokers: 30, Topics: Topics(200_000)}, Options{Manual: true})
	req := &kmsg.MetadataRequest{Version: 12}
	for name, change := range map[string]func(*Cluster){
		"unchanged": func(*Cluster) {},
		"changed":   func(c *Cluster) { c.SetClusterID("other") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Do(change)
				if _, err := exchange(b, s, 1, req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
