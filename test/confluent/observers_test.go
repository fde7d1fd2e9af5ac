package confluent

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/sim"
)

func stretched() sim.Placement {
	return sim.Placement{Replicas: racks(1, "east", "west"), Observers: racks(2, "central"), Policy: sim.UnderMinISR}
}

// threeRegions has broker 1 in east, 2 in west, and 3 to 5 in central. Broker 5 is spare.
func threeRegions(placement sim.Placement) sim.Spec {
	return sim.Spec{
		Brokers: 5, Racks: []string{"east", "west", "central", "central", "central"},
		Topics: []sim.Topic{{Name: "ledger", MinISR: 2, Assignment: [][]int32{{1, 2, 3, 4}, {2, 1, 3, 4}}, Placement: placement}},
	}
}

func TestARegionIsLostAndReturns(t *testing.T) {
	watch(t, threeRegions(stretched()), func(r *rig) {
		r.act(func(c *sim.Cluster) { c.Kill(2) })
		r.want("west is lost", detector.ObserverPromoted, detector.ObserverInISR)
		r.wantMetrics("west is lost", map[string]int{"observers_available": 4, "observers_promoted": 2, "under_min_isr_partitions": 0, "suppress": 0})
		r.act(func(c *sim.Cluster) { c.Start(2) })
		r.want("west is back", "")
		r.wantMetrics("west is back", map[string]int{"observers_promoted": 0, "suppress": 0})
	})
}

func TestARollThatPromotesObserversIsMaintenance(t *testing.T) {
	watch(t, threeRegions(stretched()), func(r *rig) {
		for _, id := range []int32{4, 3, 2, 1} {
			r.act(func(c *sim.Cluster) { c.Stop(id) })
			if id > 2 {
				r.want("an observer's broker is stopped", detector.BrokerRestarting)
				r.wantMetrics("an observer's broker is stopped", map[string]int{"observers_available": 2, "under_replicated_partitions": 0, "suppress": 1})
			} else {
				r.want("a replica's broker is stopped", detector.BrokerRestarting, detector.ObserverInISR)
			}
			r.act(func(c *sim.Cluster) { c.Start(id) })
			r.want("it is back", "")
		}
		r.wantNothingWorseThan(detector.Maintenance)
	})
}

func TestAnObserverThatFallsBehindShowsInItsLagAlone(t *testing.T) {
	watch(t, threeRegions(stretched()), func(r *rig) {
		const usual, writesPerSecond = 4 * 25, 2 * 100
		r.wantMetrics("keeping up", map[string]int{"observer_lag_offsets": usual})
		r.Do(func(c *sim.Cluster) { c.StallFetcher(3) })
		const stall = 6 * time.Minute
		r.pass(stall)
		if lag := r.metric(r.scrape(), "observer_lag_offsets"); lag < writesPerSecond*int(stall.Seconds()-60) || lag > writesPerSecond*int(stall.Seconds())+usual {
			r.Errorf("the lag is %d offsets after %v", lag, stall)
		}
		r.wantNothingWorseThan(detector.Healthy)
	})
}

func TestElectingAnObserverThatIsBehindLosesWrites(t *testing.T) {
	spec := threeRegions(sim.Placement{Replicas: racks(1, "east", "west"), Observers: racks(2, "central")})
	spec.Topics[0].MinISR = 1
	watch(t, spec, func(r *rig) {
		r.act(func(c *sim.Cluster) { c.StallFetcher(3); c.Stop(1) })
		r.act(func(c *sim.Cluster) { c.Stop(2) })
		r.act(func(c *sim.Cluster) { c.ElectUnclean("ledger") })
		if a, _ := r.assessment(); !a.Holds(detector.UncleanElection) {
			r.Errorf("reasons: %+v", a.Reasons)
		}
	})
}

func TestMovingAnObserverIsHarmless(t *testing.T) {
	watch(t, threeRegions(stretched()), func(r *rig) {
		r.act(func(c *sim.Cluster) { c.Reassign("ledger", 0, 1, 2, 3, 5) })
		r.want("moved", "")
		r.wantMetrics("moved", map[string]int{"observers_assigned": 4})
		r.wantNothingWorseThan(detector.Healthy)
	})
}

func TestAPlacementIsReadHoweverItIsWritten(t *testing.T) {
	placement := stretched()
	placement.Raw = `{
		"observers": [ {"constraints": {"rack": "central"}, "count": 2} ],
		"replicas": [ {"count": 1, "constraints": {"rack": "west"}}, {"count": 1, "constraints": {"rack": "east"}} ],
		"version": 3, "somethingNew": [null]
	}`
	watch(t, threeRegions(placement), func(r *rig) {
		r.want("steady", "")
		r.wantMetrics("steady", map[string]int{"observers_assigned": 4})
	})
}

func TestAMismatchIsReportedAndNotGuessedAt(t *testing.T) {
	for name, raw := range map[string]string{
		"other counts":  sim.Placement{Replicas: racks(1, "east", "west"), Observers: racks(1, "central")}.String(),
		"swapped roles": sim.Placement{Replicas: racks(2, "central"), Observers: racks(1, "east", "west")}.String(),
		"other racks":   sim.Placement{Replicas: racks(1, "east", "west"), Observers: racks(2, "north")}.String(),
		"not JSON":      `{"version":2,"replicas":[`,
	} {
		t.Run(name, func(t *testing.T) {
			placement := stretched()
			placement.Raw = raw
			watch(t, threeRegions(placement), func(r *rig) {
				r.pass(detector.DefaultConfig().StallBudget)
				r.want("mismatched", detector.ReplicasLagging, detector.PlacementMismatch)
				r.wantMetrics("mismatched", map[string]int{"observers_assigned": 0, "under_replicated_partitions": 2, "suppress": 0})
				r.wantNothingWorseThan(detector.Degraded)
				r.act(func(c *sim.Cluster) { c.SetPlacement("ledger", stretched()) })
				r.want("put right", "")
			})
		})
	}
}

func TestUnknownTaggedFieldsAreHarmless(t *testing.T) {
	var tagged atomic.Int64
	addTags := func(call sim.Call) sim.Reply {
		resp, ok := call.Answer().(*kmsg.MetadataResponse)
		if !ok || !resp.IsFlexible() {
			return sim.Reply{}
		}
		junk := []byte{0xff, 0xff, 0xff, 0xff, 0x7f, 0}
		resp.UnknownTags.Set(10001, junk)
		for i := range resp.Brokers {
			resp.Brokers[i].UnknownTags.Set(10000, nil)
		}
		for _, topic := range resp.Topics {
			for i := range topic.Partitions {
				tagged.Add(int64(topic.Partitions[i].UnknownTags.Len()))
				topic.Partitions[i].UnknownTags.Set(7, make([]byte, 300))
			}
		}
		for i := range resp.Topics {
			resp.Topics[i].UnknownTags.Set(1<<30, junk)
		}
		return sim.Reply{Response: resp}
	}
	watch(t, threeRegions(stretched()), func(r *rig) {
		r.wantMetrics("tagged", map[string]int{"up": 1, "partitions": 2, "observers_assigned": 4, "under_replicated_partitions": 0})
		r.wantNothingWorseThan(detector.Healthy)
	}, func(s *sim.Server) { s.Intercept(addTags) })
	if tagged.Load() == 0 {
		t.Error("the simulator sent no tag of its own for the observers")
	}
}

func TestWithoutDescribeConfigsAnObserverIsAStuckReplica(t *testing.T) {
	watch(t, threeRegions(stretched()), func(r *rig) {
		r.want("at first", detector.ReplicasLagging)
		r.pass(detector.DefaultConfig().StallBudget)
		r.want("after the stall budget", detector.ReplicationStalled)
	}, func(s *sim.Server) { s.Deny(kmsg.DescribeConfigs) })
}
