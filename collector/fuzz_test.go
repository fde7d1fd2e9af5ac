package collector_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// FuzzAnswers patches every answer of one kind while a broker restarts. Whatever
// comes of that, rounds end on time and the detector can judge them.
func FuzzAnswers(f *testing.F) {
	keys := []kmsg.Key{
		kmsg.ApiVersions, kmsg.Metadata, kmsg.DescribeQuorum, kmsg.DescribeConfigs, kmsg.DescribeLogDirs,
		kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch, kmsg.ListPartitionReassignments,
	}
	for i := range keys {
		f.Add(uint8(i), i%2 == 1, uint16(40), []byte{0x80, 0xff})
	}
	f.Fuzz(func(t *testing.T, choice uint8, zooKeeper bool, at uint16, patch []byte) {
		topics := []sim.Topic{{Name: "a", Partitions: 2}, {Name: "b", Assignment: [][]int32{{1, 2}}, MinISR: 1}, {Name: "c", Hidden: true}}
		simulate(t, sim.Spec{ZooKeeper: zooKeeper, Topics: topics}, func(r *rig) {
			const header = 8
			patched := sim.Reply{Garble: func(frame []byte) []byte {
				copy(frame[header+int(at)%(len(frame)-header):], patch)
				return frame
			}}
			r.onCall(func(c sim.Call) sim.Reply {
				if !isKey(keys[int(choice)%len(keys)])(c) {
					return sim.Reply{}
				}
				return patched
			})
			judge := detector.New(detector.DefaultConfig())
			step := func() {
				r.must(slices.IsSortedFunc(r.o.Probes, func(a, b detector.Probe) int { return int(a.Broker) - int(b.Broker) }), "probes in order")
				judge.Step(r.o)
			}
			r.rounds(1, step)
			r.Do(func(c *sim.Cluster) { c.Stop(2); c.Reassign("a", 0, 1, 2) })
			r.rounds(6, step)
			r.Do(func(c *sim.Cluster) { c.SetCatchUp(2, 0.5); c.Start(2); c.Stop(1); c.Start(1) })
			r.rounds(12, step)
		})
	})
}
