package collector_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/sim"
)

// memoryCap is for all that a bad peer's story allocates, freed or not, the simulator's share included.
const memoryCap = 32 << 20

func saying(text string) sim.Reply {
	return sim.Reply{Garble: func([]byte) []byte { return []byte(text) }, Close: true}
}

func overwriting(at int, value uint32) sim.Reply {
	return sim.Reply{Garble: func(frame []byte) []byte {
		binary.BigEndian.PutUint32(frame[at:], value)
		return frame
	}}
}

func reframed(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func always(reply sim.Reply) sim.Interceptor { return func(sim.Call) sim.Reply { return reply } }

func toMetadata(reply sim.Reply) sim.Interceptor {
	return func(c sim.Call) sim.Reply {
		if !isFullMetadata(c) {
			return sim.Reply{}
		}
		return reply
	}
}

func spoiling(spoil func(*kmsg.MetadataResponse)) sim.Interceptor {
	return func(c sim.Call) sim.Reply {
		if !isFullMetadata(c) {
			return sim.Reply{}
		}
		resp := c.Answer().(*kmsg.MetadataResponse)
		spoil(resp)
		return sim.Reply{Response: resp}
	}
}

var (
	cutShort = sim.Reply{Garble: func(frame []byte) []byte { return frame[:len(frame)/2] }, Close: true}
	// claimsBillions has an array of two billion brokers, after the header and the throttle time.
	claimsBillions = sim.Reply{Garble: func(frame []byte) []byte { return reframed(binary.AppendUvarint(frame[:13], 1<<31-1)) }}
)

var badPeers = []struct {
	name  string
	reply sim.Interceptor
	cause detector.Cause
	says  string
}{
	{"HTTP", always(saying("HTTP/1.1 400 Bad Request\r\n\r\n")), detector.CauseProtocol, "speaks HTTP"},
	{"TLS", always(saying("\x15\x03\x03\x00\x02\x02\x50")), detector.CauseTLS, "speaks TLS"},
	{"SSH", always(saying("SSH-2.0-OpenSSH_9.2\r\n")), detector.CauseProtocol, `the text "SSH-"`},
	{"zeros", always(saying(strings.Repeat("\x00", 64))), detector.CauseProtocol, "ends too soon"},
	{"negative length", always(overwriting(0, 1<<32-5)), detector.CauseProtocol, "length is negative"},
	{"gigabytes of versions", always(overwriting(0, 1<<31-1)), detector.CauseTooLarge, "claims 2147483647 bytes"},
	{"gigabytes of Metadata", toMetadata(overwriting(0, 1<<31-1)), detector.CauseTooLarge, "the limit is 134217728"},
	{"a length within the limit", toMetadata(overwriting(0, 100<<20)), detector.CauseProtocol, "bytes follow its end"},
	{"billions of brokers", toMetadata(claimsBillions), detector.CauseTooLarge, "the limit is 2000 brokers"},
	{"wrong correlation id", always(overwriting(4, 12345)), detector.CauseProtocol, "correlation id 12345"},
	{"truncated versions", always(cutShort), detector.CauseUnreachable, "before the end of the answer"},
	{"truncated Metadata", toMetadata(cutShort), detector.CauseUnreachable, "before the end of the answer"},
	{
		"Metadata that ends with its frame", toMetadata(sim.Reply{Garble: func(frame []byte) []byte { return reframed(frame[:len(frame)/2]) }}),
		detector.CauseProtocol, "ends too soon",
	},
	{"duplicate broker", spoiling(func(m *kmsg.MetadataResponse) { m.Brokers[1].NodeID = 1 }), detector.CauseProtocol, "broker 1 twice"},
	{"negative broker", spoiling(func(m *kmsg.MetadataResponse) { m.Brokers[1].NodeID = -7 }), detector.CauseProtocol, "broker -7"},
	{"duplicate topic", spoiling(func(m *kmsg.MetadataResponse) { m.Topics = slices.Repeat(m.Topics, 2) }), detector.CauseProtocol, "twice"},
	{"duplicate partition", spoiling(func(m *kmsg.MetadataResponse) { m.Topics[0].Partitions[1].Partition = 0 }), detector.CauseProtocol, "partition 0 of"},
	{"negative replica", spoiling(func(m *kmsg.MetadataResponse) { m.Topics[0].Partitions[0].ISR = []int32{-3} }), detector.CauseProtocol, "id -3"},
	{"no brokers", spoiling(func(m *kmsg.MetadataResponse) { m.Brokers = nil }), detector.CauseNoBrokers, "lists no brokers"},
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func (r *rig) blames(cause detector.Cause, says string) bool {
	return r.o.Trouble.Cause == cause && strings.Contains(r.o.Trouble.Detail, says) && strings.Contains(r.o.Trouble.Detail, "127.0.0.1:")
}

func TestBadPeerIsNamedAtOnceAndNeverHealthy(t *testing.T) {
	for _, peer := range badPeers {
		t.Run(peer.name, func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				judge, before := detector.New(detector.DefaultConfig()), allocated()
				verdictIs := func(v detector.Verdict) bool { return judge.Step(r.o).Verdict == v }
				r.onCall(peer.reply)
				r.round()
				r.must(time.Since(r.began) < 2*time.Second && r.blames(peer.cause, peer.says), "named in the first round")
				r.rounds(20, func() { r.must(verdictIs(detector.Unknown) && r.blames(peer.cause, peer.says), "unknown, and why") })

				r.onCall(nil)
				r.within(6, "healthy once it behaves", func() bool { return verdictIs(detector.Healthy) })

				r.onCall(peer.reply)
				r.within(17, "unknown when it turns bad again", func() bool { return verdictIs(detector.Unknown) })
				r.must(r.blames(peer.cause, peer.says), "named again")
				if spent := allocated() - before; spent > memoryCap {
					r.Errorf("%d bytes allocated", spent)
				}
			})
		})
	}
}

// Each of these answers is within its limit, and every broker is asked for it at once.
func TestFloodFromEveryBrokerTakesLittleMemory(t *testing.T) {
	const head = 4 + 4 + 1 + 4 // to the end of the throttle time
	// longTag claims a field of 30 MiB after the given ones, and stops.
	longTag := func(fields ...byte) sim.Reply {
		return sim.Reply{Garble: func(frame []byte) []byte {
			binary.BigEndian.PutUint32(frame, 100<<20)
			return binary.AppendUvarint(slices.Concat(frame[:head], fields, []byte{1, 0}), 30<<20)
		}}
	}
	const many = 50_000
	zeros := make([]byte, many)
	manyElements := sim.Reply{Garble: func(frame []byte) []byte {
		return reframed(append(binary.AppendUvarint(frame[:head], many), zeros...))
	}}
	for key, flood := range map[kmsg.Key]sim.Reply{
		kmsg.ListOffsets: longTag(1), kmsg.ListGroups: longTag(0, 0, 1), kmsg.DescribeLogDirs: longTag(0, 0, 1), kmsg.DescribeGroups: manyElements,
	} {
		t.Run(key.Name(), func(t *testing.T) {
			simulate(t, sim.Spec{Brokers: 6, Topics: []sim.Topic{{Name: sim.OffsetsTopic, Partitions: 6}}}, func(r *rig) {
				r.onCall(func(c sim.Call) sim.Reply {
					if !isKey(key)(c) {
						return sim.Reply{}
					}
					return flood
				})
				before := allocated()
				floods := r.callsDuring(isKey(key), func() { r.rounds(2) })
				r.must(len(floods) >= 6 && r.allAnswered() && r.o.Metadata != nil, "a flood from each broker, and a view all the same")
				if spent := allocated() - before; spent > memoryCap {
					r.Errorf("%d bytes allocated", spent)
				}
			})
		})
	}
}

func TestOneBadPeerDoesNotBlindUs(t *testing.T) {
	for _, peer := range badPeers {
		t.Run(peer.name, func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				bad, good := r.asked(isFullMetadata), r.o.Metadata
				r.onCall(func(c sim.Call) sim.Reply {
					if c.Broker != bad {
						return sim.Reply{}
					}
					return peer.reply(c)
				})
				r.rounds(12, func() {
					r.must(r.o.Metadata == good && r.o.MetadataAge <= poll && r.answered(other(bad)), "the others' word")
				})
			})
		})
	}
}

// A dribbler delivers each byte after a pause.
type dribbler struct {
	net.Conn
	pause time.Duration
}

func (d dribbler) Read(p []byte) (int, error) {
	time.Sleep(d.pause)
	return d.Conn.Read(p[:min(len(p), 1)])
}

func (r *rig) dribble(pause time.Duration) {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := r.pipes.DialContext(ctx, network, address)
		return dribbler{conn, pause}, err
	}
	r.collector = collector.New(collector.Config{Bootstrap: r.Addrs(), Dialer: collector.Plaintext(dial)})
	r.Cleanup(r.collector.Close)
}

func TestDribbledAnswers(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.dribble(time.Microsecond)
		r.within(1, "whole, if they come in time", func() bool { return r.fresh() && r.allAnswered() && r.o.Metadata.Topics[0].Len() == 30 })
	})
	simulate(t, kraft(), func(r *rig) {
		r.dribble(70 * time.Millisecond) // so that no read ends at the very instant of a deadline
		r.round()
		r.must(time.Since(r.began) < 6*time.Second, "no more time for being under way")
		r.rounds(30, func() { r.must(r.o.Metadata == nil && r.blames(detector.CauseTimeout, "ApiVersions"), "a timeout") })
	})
}

func TestGarbledEvidenceLeavesMetadataAlone(t *testing.T) {
	noise := sim.Reply{Garble: func(frame []byte) []byte { return reframed(append(frame[:9], bytes.Repeat([]byte{0xfe}, 64)...)) }}
	const tooLarge = 2
	for i, reply := range []sim.Reply{noise, cutShort, overwriting(0, 1<<31-1), {Hang: true}} {
		inBothModes(t, func(r *rig) {
			r.onCall(func(c sim.Call) sim.Reply {
				if isKey(kmsg.ApiVersions)(c) || isKey(kmsg.Metadata)(c) {
					return sim.Reply{}
				}
				return reply
			})
			r.Do(func(c *sim.Cluster) { c.StallFetcher(2) })
			r.round()
			r.rounds(50, func() {
				r.must(r.allAnswered() && r.o.MetadataAge <= poll && r.o.Trouble.Cause == "", "sight")
				r.must(len(r.o.Disks)+len(r.o.Lags) == 0, "no evidence")
				for _, e := range r.o.Evidence {
					r.must(i == tooLarge && e == detector.Evidence{Kind: e.Kind}, "missing only if too large, and never refused")
				}
			})
			r.onCall(nil)
			r.Do(func(c *sim.Cluster) { c.CreateTopic(sim.Topic{Name: "new"}) }) // with ZooKeeper, settings wait for Metadata to change
			r.Disconnect(1)
			r.Disconnect(2)
			r.Disconnect(3)
			if i == tooLarge {
				r.rounds(60) // missing evidence is asked for once a minute
			}
			r.within(12, "evidence", func() bool { return len(r.o.Evidence) >= 4 && r.o.Configs != nil && r.minISR("topic-0000") == 2 })
		})
	}
}

func TestHostNameCannotBreakOutOfItsLine(t *testing.T) {
	simulate(t, sim.Spec{Brokers: 1, Topics: sim.Topics(1)}, func(r *rig) {
		r.onCall(spoiling(func(m *kmsg.MetadataResponse) { m.Brokers[0].Host = "a\n\x1b[2J\xff" }))
		r.round()
		r.onCall(nil)
		r.Do(func(c *sim.Cluster) { c.Kill(1) })
		r.bootstrap(r.o.Metadata.Brokers[0].Host + ":1")
		r.round()
		r.must(strings.HasPrefix(r.o.Trouble.Detail, "a [2J\uFFFD:1") && !strings.ContainsAny(r.o.Trouble.Detail, "\n\x1b"), "plain text")
	})
}
