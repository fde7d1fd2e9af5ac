package collector_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// bringBackSlowly restarts brokers after a minute away, to catch up at the given speed.
func (r *rig) bringBackSlowly(speed float64, ids ...int32) {
	for _, id := range ids {
		r.Do(func(c *sim.Cluster) { c.Stop(id); c.SetCatchUp(id, speed) })
	}
	time.Sleep(time.Minute)
	for _, id := range ids {
		r.Do(func(c *sim.Cluster) { c.Start(id) })
	}
	time.Sleep(10 * time.Second)
}

func (r *rig) nextSweep() []detector.Lag {
	r.Helper()
	r.within(5, "a sweep", func() bool { return len(r.o.Lags) > 0 })
	return r.o.Lags
}

func TestLagIsFollowerAgainstLeader(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.bringBackSlowly(1.2, 2)
		lags := r.nextSweep()
		r.must(len(lags) == 30, "every replica")
		r.Do(func(c *sim.Cluster) {
			own, _ := c.Log(2, "topic-0000", 0)
			inSync, _ := c.Log(1, "topic-0000", 0)
			r.must(lags[0] == detector.Lag{Partition: detector.PartitionID{Topic: "topic-0000"}, Broker: 2, Offsets: inSync.End - own.End}, "the true lag")
		})
		r.rounds(4, func() { r.must(r.o.Lags == nil, "one sweep a poll") })
		r.must(r.nextSweep()[0].Offsets < lags[0].Offsets, "falling lag")
	})
}

func TestPartitionIsNamedOnceToALeaderOfTwoLaggards(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.bringBackSlowly(0, 2, 3)
		for _, c := range r.callsDuring(isKey(kmsg.ListOffsets), func() { r.must(len(r.nextSweep()) == 60, "both followers") }) {
			topics := c.Request.(*kmsg.ListOffsetsRequest).Topics
			r.must(len(topics) == 1 && len(topics[0].Partitions) == 30, "30 partitions")
		}
	})
}

func TestUnmeasuredLagIsNotZero(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.bringBackSlowly(0, 2)
		r.onCall(func(c sim.Call) sim.Reply {
			resp, ok := c.Answer().(*kmsg.ListOffsetsResponse)
			if !ok || c.Broker != 2 {
				return sim.Reply{}
			}
			resp.Topics[0].Partitions[0].ErrorCode = 6
			resp.Topics[0].Partitions[1].Offset = -1
			return sim.Reply{Response: resp}
		})
		lags := r.nextSweep()
		r.must(len(lags) == 28 && lags[0].Partition.Index == 2, "no lag for those two")
	})
}

func TestLargeCatchUpKeepsItsSample(t *testing.T) {
	simulate(t, sim.Spec{Topics: sim.Topics(3000)}, func(r *rig) {
		r.bringBackSlowly(0, 2)
		first := r.nextSweep()
		r.must(len(first) == 1000 && first[999].Partition.Topic == "topic-0059", "a sample from end to end")
		r.Do(func(c *sim.Cluster) { c.DeleteTopic("topic-0007") })
		r.nextSweep()
		later := r.nextSweep()
		r.must(len(later) == 1000, "a full sample")
		for _, lag := range first {
			kept := slices.ContainsFunc(later, func(l detector.Lag) bool { return l.Partition == lag.Partition })
			r.must(kept == (lag.Partition.Topic != "topic-0007"), "the rest of the sample is kept")
		}
	})
}

func pairOf(zooKeeper bool) sim.Spec {
	return sim.Spec{ZooKeeper: zooKeeper, Topics: []sim.Topic{{Name: "a", Assignment: [][]int32{{1, 2}}, MinISR: 1, Unclean: true}}}
}

func (r *rig) handoversIn(rounds int) (all []detector.Handover) {
	r.rounds(rounds, func() { all = append(all, r.o.Handovers...) })
	return all
}

func TestUncleanHandoverIsMeasuredHoweverLate(t *testing.T) {
	for _, zooKeeper := range []bool{false, true} {
		simulate(t, pairOf(zooKeeper), func(r *rig) {
			r.Do(func(c *sim.Cluster) { c.Stop(2) })
			r.rounds(20)
			r.onCall(func(c sim.Call) sim.Reply { return sim.Reply{Close: isKey(kmsg.OffsetForLeaderEpoch)(c)} })
			r.Do(func(c *sim.Cluster) { c.Kill(1); c.SetCatchUp(2, 0); c.Start(2) })
			r.must(len(r.handoversIn(90)) == 0, "nothing while it cannot be measured")
			r.onCall(nil)
			got := r.handoversIn(20)
			if len(got) != 1 || got[0].From != 1 || got[0].To != 2 || got[0].Inherited >= got[0].Committed {
				r.Errorf("got %+v, want one handover that lost records", got)
			}
		})
	}
}

func TestLoneLeaderThatReturnsLosesNothing(t *testing.T) {
	simulate(t, pairOf(false), func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(2) })
		r.rounds(20)
		r.Do(func(c *sim.Cluster) { c.Stop(1); c.Start(1) })
		got := r.handoversIn(30)
		if len(got) != 1 || got[0].Committed == 0 || got[0].Inherited < got[0].Committed {
			r.Errorf("got %+v, want one handover without loss", got)
		}
	})
}

func TestRecreatedTopicHasNoHandover(t *testing.T) {
	simulate(t, pairOf(false), func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(2) })
		r.rounds(20)
		r.Do(func(c *sim.Cluster) {
			c.DeleteTopic("a")
			c.CreateTopic(sim.Topic{Name: "a", Assignment: [][]int32{{3, 1}}})
			c.Stop(3)
		})
		r.must(len(r.handoversIn(30)) == 0, "none")
	})
}

func TestOffsetsAreMatchedToTheirPartitionsInAnyOrder(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.bringBackSlowly(0.01, 3)
		r.onCall(func(c sim.Call) sim.Reply {
			if !isKey(kmsg.ListOffsets)(c) {
				return sim.Reply{}
			}
			resp := c.Answer().(*kmsg.ListOffsetsResponse)
			for _, topic := range resp.Topics {
				for i, p := range topic.Partitions {
					if topic.Partitions[i].Offset = 1000; c.Broker == 3 {
						topic.Partitions[i].Offset -= int64(p.Partition)
					}
				}
				slices.Reverse(topic.Partitions)
			}
			resp.Topics = append(resp.Topics, kmsg.ListOffsetsResponseTopic{Topic: "unasked", Partitions: make([]kmsg.ListOffsetsResponseTopicPartition, 1)})
			slices.Reverse(resp.Topics)
			return sim.Reply{Response: resp}
		})
		r.rounds(1)
		lags := r.nextSweep()
		r.must(len(lags) >= 3, "several lags")
		for _, lag := range lags {
			r.must(lag.Offsets == int64(lag.Partition.Index), "each partition's own lag")
		}
	})
}

func TestNoPartOfABrokenAnswerCounts(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.bringBackSlowly(0.01, 3)
		r.nextSweep()
		r.onCall(func(c sim.Call) sim.Reply {
			if !isKey(kmsg.ListOffsets)(c) {
				return sim.Reply{}
			}
			return sim.Reply{Garble: func(frame []byte) []byte {
				frame[len(frame)-1] = 1 // a tagged field that never comes
				return frame
			}}
		})
		r.rounds(15, func() { r.must(r.o.Lags == nil, "no lag") })
	})
}
