package demo

import (
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
)

// A Story is something that happens to a simulated cluster. It waits only for
// the cluster and the clock, never for a verdict: what rollcall says is its own.
type Story struct {
	Name    string
	Summary string

	cluster sim.Spec
	play    func(*stage)
	// tellings is how often one daemon may be told it, or 0 for no limit. rollcall remembers
	// crashes and the time in which clients failed, and would hold them against a later telling.
	tellings int
	// msk is set where the cluster is on Amazon MSK.
	msk *mskmock.Cluster
	// parts, if set, are played in place of play, each on a cluster of its own.
	parts []part
}

// Stories lists every story, the default first.
func Stories() []Story {
	return append([]Story{
		{Name: "roll", Summary: "A sound rolling restart, then one that moves on too early.", cluster: threeZones(), play: rolls, tellings: 4},
		{Name: "crash", Summary: "A broker crashes, and heals by itself.", cluster: threeZones(), play: crash, tellings: 1},
		{Name: "never-returns", Summary: "A broker is stopped in good order, and does not come back.", cluster: threeZones(), play: neverReturns},
		{Name: "flapping", Summary: "A broker freezes again and again, never for long enough to be dropped.", cluster: threeZones(), play: flapping, tellings: 1},
		{Name: "lost-quorum", Summary: "The KRaft quorum is lost, while Metadata looks perfectly healthy.", cluster: threeZones(), play: lostQuorum},
		{Name: "confluent", Summary: "A stretched Confluent cluster loses a region, and an observer stands in.", cluster: threeRegions(), play: lostRegion, tellings: 1},
		fleetStory(),
	}, mskStories()...)
}

func briskly() sim.Timing {
	return sim.Timing{
		Drain: 2 * time.Second, Session: 6 * time.Second, Boot: 2 * time.Second,
		Recovery: 3 * time.Second, Promotion: time.Second, Rebalance: 20 * time.Second, CatchUp: 3,
	}
}

func threeZones() sim.Spec {
	return sim.Spec{
		Racks:  []string{"az-a", "az-b", "az-c"},
		Topics: []sim.Topic{{Name: "orders", Partitions: 12}, {Name: "payments", Partitions: 6}, {Name: "__consumer_offsets", Partitions: 12}},
		Timing: briskly(),
	}
}

func rolls(s *stage) {
	s.chapter("A sound rolling restart")
	for id := range int32(3) {
		s.restart(id+1, "for an upgrade")
	}
	s.conclude()

	s.chapter("A roll that moves on too early")
	s.act(on(1, (*sim.Cluster).Stop), "Broker 1 is stopped for an upgrade.")
	s.pause(4 * time.Second)
	s.act(func(c *sim.Cluster) { c.SetCatchUp(1, 0); c.Start(1) }, "Broker 1 is started again. A forgotten throttle keeps it from catching up.")
	s.pause(6 * time.Second)
	s.act(on(2, (*sim.Cluster).Stop), "The deploy script sees an open port, and stops broker 2.")
	s.pause(12 * time.Second)
	s.act(func(c *sim.Cluster) { c.SetCatchUp(1, 10); c.Start(2) }, "Whoever was paged lifts the throttle and starts broker 2.")
	s.awaitWhole()
	s.conclude()
}

func crash(s *stage) {
	s.chapter("A crash that heals")
	s.act(on(2, (*sim.Cluster).Kill), "Broker 2 is killed. Kafka goes on listing it until its session lapses.")
	s.pause(12 * time.Second)
	s.act(on(2, (*sim.Cluster).Start), "Its supervisor starts it again.")
	s.awaitWhole()
	s.conclude()
}

func neverReturns(s *stage) {
	s.chapter("A broker that never returns")
	s.act(on(3, (*sim.Cluster).Stop), "Broker 3 is stopped for an upgrade. The new version will not start.")
	s.pause(restartBudget + 8*time.Second)
	s.act(func(c *sim.Cluster) { c.SetCatchUp(3, 10); c.Start(3) }, "Whoever was paged rolls broker 3 back.")
	s.awaitWhole()
	s.conclude()
}

func flapping(s *stage) {
	s.chapter("A broker that flaps")
	s.say("Broker 2 begins to freeze for 5s of every 6. Its session never lapses, so Metadata shows nothing.")
	for range 13 {
		s.kafka.Do(on(2, (*sim.Cluster).Freeze))
		s.pause(5 * time.Second)
		s.kafka.Do(on(2, (*sim.Cluster).Thaw))
		s.pause(time.Second)
	}
	s.say("Whoever was paged stops the job that had broker 2 swapping.")
	s.pause(10 * time.Second) // the page outlasts the pauses between the freezes
	s.awaitWhole()
	s.conclude()
}

func lostQuorum(s *stage) {
	s.chapter("A lost quorum")
	s.act(on(1003, (*sim.Cluster).StopController), "One of the three controllers is stopped. Two are still a majority.")
	s.pause(12 * time.Second)
	s.act(on(1002, (*sim.Cluster).StopController), "A second controller fails. Every broker still answers, and no partition is under-replicated.")
	s.pause(14 * time.Second)
	s.act(func(c *sim.Cluster) { c.StartController(1002); c.StartController(1003) }, "Whoever was paged starts both controllers.")
	s.await((*sim.Cluster).HasQuorum)
	s.awaitWhole()
	s.conclude()
}

// threeRegions has one synchronous replica in each of east and west, and both must acknowledge a write.
func threeRegions() sim.Spec {
	return sim.Spec{
		Brokers: 4, Racks: []string{"east", "west", "central", "central"}, Confluent: true, Timing: briskly(),
		Topics: []sim.Topic{{
			Name: "ledger", MinISR: 2,
			Assignment: [][]int32{{1, 2, 3, 4}, {2, 1, 3, 4}, {1, 2, 3, 4}, {2, 1, 3, 4}},
			Placement: sim.Placement{
				Replicas:  []sim.RackCount{{Rack: "east", Count: 1}, {Rack: "west", Count: 1}},
				Observers: []sim.RackCount{{Rack: "central", Count: 2}},
				Policy:    sim.UnderMinISR,
			},
		}},
	}
}

func lostRegion(s *stage) {
	s.chapter("A region is lost")
	s.say("ledger has a replica in east and one in west, with min ISR 2. Its two observers in central are outside the ISR, as they should be.")
	s.pause(3 * time.Second)
	s.act(on(2, (*sim.Cluster).Kill), "The west region, with broker 2, goes dark.")
	s.await(func(c *sim.Cluster) bool { return c.Writable("ledger", 0) })
	s.say("The observer on broker 4 is promoted into the ISR. The one on broker 3 stays asynchronous.")
	s.pause(10 * time.Second)
	s.act(on(2, (*sim.Cluster).Start), "West returns.")
	s.await((*sim.Cluster).Whole)
	s.say("Broker 2 has caught up, and the observer is demoted.")
	s.awaitWhole()
	s.conclude()
}

func on(id int32, act func(*sim.Cluster, int32)) func(*sim.Cluster) {
	return func(c *sim.Cluster) { act(c, id) }
}
