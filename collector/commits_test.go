package collector_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/sim"
)

func (r *rig) nextCommitSweep() []detector.StuckWrite {
	r.Helper()
	r.within(5, "a sweep", func() bool { return r.o.StuckWrites != nil })
	return r.o.StuckWrites
}

func TestStuckWritesAreSeenBeforeMetadataShowsThem(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(3) })
		r.rounds(20, func() { r.must(len(r.o.StuckWrites) == 0, "nothing stuck in a clean stop") })
		r.Do(func(c *sim.Cluster) { c.StallFetcher(2) })
		r.within(11, "stuck writes", func() bool { return len(r.o.StuckWrites) > 0 })
		r.Do(func(c *sim.Cluster) {
			unwritable, _ := c.Unwritable()
			r.must(len(r.o.StuckWrites) == unwritable, "each that is stuck, and no other")
		})
		w := r.nextCommitSweep()[0]
		r.must(w.Leader == 1 && w.Age.Round(time.Second) == 2*poll, "the leader, and an age that adds up")

		r.Do(func(c *sim.Cluster) { c.ResumeFetcher(2) })
		r.must(len(r.nextCommitSweep()) == 0, "none once the follower fetches")
	})
}

func TestAStuckWriteOutlastsABriefSilence(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(3) })
		r.rounds(20)
		r.Do(func(c *sim.Cluster) { c.StallFetcher(2) })
		r.within(11, "stuck writes", func() bool { return len(r.o.StuckWrites) > 0 })
		r.Do(func(c *sim.Cluster) { c.CutPath(2) })
		r.rounds(6, func() { r.must(r.o.StuckWrites == nil, "no sweep that could not ask is given as clean") })
		r.Do(func(c *sim.Cluster) { c.RestorePath(2) })
		r.within(10, "a sweep", func() bool { return r.o.StuckWrites != nil })
		r.must(len(r.o.StuckWrites) > 0 && r.o.StuckWrites[0].Age > 2*poll, "its whole age")
	})
}

func TestALeaderWithAFailedDirectoryCommitsNothing(t *testing.T) {
	spec := sim.Spec{Version: sim.Version{Major: 3, Minor: 6}, Topics: []sim.Topic{{Name: "orders", Assignment: [][]int32{{1, 2, 3}, {2, 1, 3}}}}}
	simulate(t, spec, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(3) })
		r.rounds(10)
		r.Do(func(c *sim.Cluster) { c.FailLogDir(2) })
		r.within(11, "stuck writes", func() bool { return len(r.o.StuckWrites) > 0 })
		r.must(slices.ContainsFunc(r.o.Disks[1].Dirs, func(d detector.LogDir) bool { return d.Offline }), "the directory, ahead of its turn")
		stuck := r.nextCommitSweep()
		r.must(len(stuck) == 1 && stuck[0].Leader == 2 && stuck[0].Age.Round(time.Second) == 2*poll, "the one that it leads")

		r.Do(func(c *sim.Cluster) { c.RepairLogDir(2) })
		r.must(len(r.nextCommitSweep()) == 0, "none once it is mended")
	})
}

func TestWritesThatWaitForASilentBrokerAreLeftToTheProbes(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.rounds(5)
		r.Do(func(c *sim.Cluster) { c.Kill(2) })
		r.rounds(30, func() { r.must(len(r.o.StuckWrites) == 0, "none") })
	})
}

func TestCommitsAreWatchedOnlyInAndAfterADisturbance(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		asked := func() int { return len(r.callsDuring(isKey(kmsg.ListOffsets), func() { r.rounds(10) })) }
		r.rounds(10)
		r.must(asked() == 0, "no request to a cluster at peace")
		r.Do(func(c *sim.Cluster) { c.Stop(3); c.Start(3) })
		r.rounds(60)
		time.Sleep(25 * time.Minute)
		r.must(asked() == 2*2*3, "two requests a broker and poll, for the linger")
		time.Sleep(5 * time.Minute)
		r.must(asked() == 0, "none after it")
	})
}

func TestSampleFindsTheFewBusyPartitionsOfALargeCluster(t *testing.T) {
	topics := sim.Topics(3000)
	for i := range topics {
		topics[i].Idle = i != 41
	}
	simulate(t, sim.Spec{Topics: topics}, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Stop(3) })
		r.rounds(10)
		r.Do(func(c *sim.Cluster) { c.StallFetcher(2) })
		calls := r.callsDuring(isKey(kmsg.ListOffsets), func() {
			r.within(16, "stuck writes", func() bool { return len(r.o.StuckWrites) > 0 })
		})
		for _, c := range calls {
			partitions := 0
			for _, topic := range c.Request.(*kmsg.ListOffsetsRequest).Topics {
				partitions += len(topic.Partitions)
			}
			r.must(partitions < 200, "a sample")
		}
	})
}
