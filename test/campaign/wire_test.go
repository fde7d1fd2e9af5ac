package campaign

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/sim"
)

// playOnTheWire plays a history to the real collector, in fake time.
func playOnTheWire(t *testing.T, seed uint64) (h *history) {
	synctest.Test(t, func(t *testing.T) {
		h = play(seed, func(c *sim.Cluster, under conditions) collection { return newWire(t, c, under) }, true)
	})
	return h
}

// A wire joins the real collector to the simulator's server. The history
// touches the cluster without the server's lock, so each method returns only
// once every other goroutine is blocked.
type wire struct {
	conditions
	pipes     *sim.Pipes
	server    *sim.Server
	collector *collector.Collector

	mu       sync.Mutex
	rng      *rand.Rand
	cutUntil time.Time
}

func newWire(t *testing.T, c *sim.Cluster, under conditions) *wire {
	w := &wire{conditions: under, pipes: &sim.Pipes{}, rng: rand.New(rand.NewPCG(under.seed, 1))}
	w.server = must(sim.Serve(c, sim.Options{Pipes: w.pipes}))
	t.Cleanup(func() { _ = w.server.Close() })
	var keys []kmsg.Key
	for _, kind := range under.denied {
		keys = append(keys, map[detector.EvidenceKind][]kmsg.Key{
			detector.EvidenceQuorum:        {kmsg.DescribeQuorum},
			detector.EvidenceReassignments: {kmsg.ListPartitionReassignments},
			detector.EvidenceTopicConfigs:  {kmsg.DescribeConfigs},
			detector.EvidenceOffsets:       {kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch},
			detector.EvidenceLogDirs:       {kmsg.DescribeLogDirs},
		}[kind]...)
	}
	w.server.Deny(keys...)
	w.server.Intercept(w.network)
	return w
}

// network delays a request, or breaks its connection.
func (w *wire) network(sim.Call) sim.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch luck := w.rng.Float64(); {
	case time.Now().Before(w.cutUntil):
		return sim.Reply{Delay: time.Until(w.cutUntil)}
	case luck < w.lossRate:
		return sim.Reply{Delay: time.Duration(w.rng.Int64N(int64(time.Second))), Close: luck < w.lossRate/5}
	}
	return sim.Reply{}
}

func (w *wire) cut(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutUntil = time.Now().Add(d)
}

func (w *wire) start() {
	w.collector = collector.New(collector.Config{
		Bootstrap: w.server.Addrs(), PollInterval: w.pollInterval, Dialer: collector.Plaintext(w.pipes.DialContext),
	})
}

func (w *wire) stop() {
	w.collector.Close()
	w.settle()
}

func (w *wire) observe() detector.Observation {
	defer w.settle()
	return w.collector.Observe(context.Background())
}

func (w *wire) pass(d time.Duration) {
	w.settle()
	time.Sleep(d)
	w.settle()
}

func (w *wire) settle() {
	w.server.Do(func(*sim.Cluster) {})
	synctest.Wait()
}
