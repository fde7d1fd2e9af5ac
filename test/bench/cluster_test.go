//go:build bench

package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
)

const manyBrokers = 30

// brokers is the row in which requests are most of the cost.
func (r *results) brokers(t *testing.T) {
	l := newLoad(t, 1, manyBrokers, 2_000)
	s := startEach(t, rollcalltest.Binary(t), l.servers)
	var healthy cost
	s.scrapeFor(t, warmUp, interval)
	sent := record(l.servers[0], func() { healthy = r.healthy(t, l, s) })
	s.stop(t)
	r.target("30 brokers: CPU, of the baseline's", healthy.cpuOver(r.baseline(t, l, sent)), 1.5)
}

// partitions is the row in which Metadata is.
func (r *results) partitions(t *testing.T) {
	l := newLoad(t, 1, manyBrokers, 200_000)
	kminion, compared := r.measurePeers(t, l)
	s := startEach(t, rollcalltest.Binary(t), l.servers)
	var healthy cost
	s.scrapeFor(t, warmUp, interval)
	sent := record(l.servers[0], func() { healthy = r.healthy(t, l, s) })
	catchingUp := r.catchingUp(t, l, s)
	s.stop(t)
	r.baseline(t, newLoad(t, 1, manyBrokers, l.partitions), sent)
	if compared {
		r.target("200,000 partitions: CPU, of kminion's", healthy.cpuOver(kminion), 1.0/15)
		r.target("200,000 partitions, catching up: CPU, of kminion's", catchingUp.cpuOver(kminion), 1.0/4)
	}
	r.target("200,000 partitions: MB", catchingUp.megabytes(), 64)
}

func (r *results) healthy(t *testing.T, l load, s *subject) cost {
	c := r.measure(t, l, s, "healthy", *window)
	s.shows(t, `rollcall_verdict{.*"healthy"`, 1, len(l.servers))
	s.shows(t, "rollcall_partitions{", l.partitions, len(l.servers))
	s.shows(t, `rollcall_consumer_groups{.*"stable"`, groups, len(l.servers))
	return c
}

func (r *results) baseline(t *testing.T, l load, sent recording) cost {
	intervals := *window / interval
	c := cost{load: l.name, subject: "baseline", state: "healthy", cpu: sent.replay(t, l.servers[0]) / intervals, requests: len(sent.calls) / int(intervals)}
	r.costs = append(r.costs, c)
	return c
}

// catchingUp restarts a broker, and shows its replicas rejoining at an even
// pace that would finish just after the measurement does.
func (r *results) catchingUp(t *testing.T, l load, s *subject) cost {
	const broker = 1
	server := l.servers[0]
	server.Do(func(c *sim.Cluster) { c.SetCatchUp(broker, 1); c.Stop(broker) })
	s.scrapeFor(t, interval, interval)
	server.Do(func(c *sim.Cluster) { c.Start(broker) })
	s.scrapeFor(t, warmUp+interval, interval)

	began := time.Now()
	server.Intercept(func(call sim.Call) sim.Reply {
		if req, ok := call.Request.(*kmsg.MetadataRequest); !ok || req.Topics != nil {
			return sim.Reply{}
		}
		resp := call.Answer().(*kmsg.MetadataResponse)
		rejoin(resp, float64(time.Since(began))/float64(*window+2*interval))
		return sim.Reply{Response: resp}
	})
	defer server.Intercept(nil)
	c := r.measure(t, l, s, "catching up", *window)
	s.shows(t, `rollcall_reason{.*"catching_up"`, 1, 1)
	return c
}

// rejoin fills a share of the short ISRs. It takes the topics in turn, so that
// each answer differs from the last in as many as it can.
func rejoin(resp *kmsg.MetadataResponse, share float64) {
	turns := make([][]*kmsg.MetadataResponseTopicPartition, len(resp.Topics[0].Partitions))
	for _, topic := range resp.Topics {
		turn := 0
		for i, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				turns[turn] = append(turns[turn], &topic.Partitions[i])
				turn++
			}
		}
	}
	short := slices.Concat(turns...)
	for _, p := range short[:int(min(share, 1)*float64(len(short)))] {
		p.ISR = p.Replicas
	}
}
