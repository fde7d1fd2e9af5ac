package collector_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

func TestStartsWhileKafkaIsDown(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2); c.Kill(3) })
		r.rounds(20, func() { r.must(r.o.Metadata == nil && r.o.Trouble.Cause == detector.CauseUnreachable, "blind") })
		r.Do(func(c *sim.Cluster) { c.Start(1); c.Start(2); c.Start(3) })
		r.within(10, "sight", func() bool { return r.fresh() && r.allAnswered() && r.o.Trouble.Cause == "" })
	})
}

func TestMetadataAgesWhenTheClusterDies(t *testing.T) {
	for cause, fault := range map[detector.Cause]func(*sim.Cluster, int32){
		detector.CauseUnreachable: (*sim.Cluster).Kill,
		detector.CauseTimeout:     (*sim.Cluster).Freeze,
	} {
		inBothModes(t, func(r *rig) {
			r.round()
			r.Do(func(c *sim.Cluster) { fault(c, 1); fault(c, 2); fault(c, 3) })
			r.rounds(20)
			r.must(r.o.MetadataAge >= 20*time.Second && r.o.Trouble.Cause == cause && !r.answered(1), string(cause))
		})
	}
}

func TestFrozenBootstrapAddressCostsLittle(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.CutPath(1) })
		r.round()
		r.must(r.fresh() && time.Since(r.began) < 2*time.Second && r.probe(1).Outcome == detector.Waiting, "a quick first round")
	})
}

func TestFollowsAddressesAndOutlivesTheBootstrapList(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.round()
		for id := int32(1); id <= 3; id++ {
			r.Move(id)
			r.within(2, "found at its new address", func() bool { return len(r.o.Probes) == 3 && r.allAnswered() })
		}
		r.rounds(20, func() { r.must(r.allAnswered() && r.o.MetadataAge < poll, "sight") })
	})
}

func TestFallsBackOnTheBootstrapList(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.onDial(func(address string) (string, time.Duration, error) {
			if address == "kafka.test:9092" {
				address = r.Addr(1)
			}
			return address, 0, nil
		})
		r.bootstrap("kafka.test:9092")
		r.rounds(10)
		r.must(len(r.dials["kafka.test:9092"]) <= 2, "the list is left alone while the brokers answer")
		r.Move(1)
		r.Move(2)
		r.Move(3)
		r.within(3, "found again", func() bool { return r.fresh() && r.allAnswered() })
	})
}

func TestDecommissionedBrokerIsForgotten(t *testing.T) {
	simulate(t, sim.Spec{Topics: []sim.Topic{{Name: "a", Assignment: [][]int32{{1, 2}}}}}, func(r *rig) {
		r.round()
		r.Do(func(c *sim.Cluster) { c.Stop(2); c.Stop(3) })
		r.rounds(10)
		r.must(len(r.o.Probes) == 2 && r.probe(2).Outcome == detector.Failed, "only the broker with replicas is still probed")
	})
}

func TestLeavesACutOffSource(t *testing.T) {
	inBothModes(t, func(r *rig) {
		source := r.asked(isFullMetadata)
		r.Do(func(c *sim.Cluster) { c.Isolate(source) })
		r.within(25, "unlisted", func() bool { return !r.listed(source) })
		r.rounds(30, func() { r.must(!r.listed(source) && r.answered(source), "its view never wins") })
		if r.o.Metadata.Mode == detector.ZooKeeper {
			r.must(r.probe(source).Dissents && !r.probe(other(source)).Dissents, "it alone dissents")
			r.Do(func(c *sim.Cluster) { c.Rejoin(source) })
			r.within(10, "agreement", func() bool { return r.listed(source) && !r.probe(source).Dissents })
		}
	})
}

func TestStartsThroughACutOffBroker(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.Isolate(1) })
		time.Sleep(30 * time.Second)
		r.bootstrap(r.Addr(1))
		r.round()
		r.must(!r.listed(1) && r.answered(1), "the others' view")
	})
}

func TestTwoZooKeeperBrokersThatEachClaimControl(t *testing.T) {
	simulate(t, sim.Spec{Brokers: 2, ZooKeeper: true, Topics: sim.Topics(4)}, func(r *rig) {
		old := int32(r.round().Metadata.Controller)
		r.Do(func(c *sim.Cluster) { c.Isolate(old) })
		r.within(25, "the new controller's view", func() bool { return !r.listed(old) })
	})
}

func TestOlderViewNeverReplacesOurs(t *testing.T) {
	for name, fault := range map[string]func(*sim.Cluster, int32){"dead": (*sim.Cluster).Kill, "silent": (*sim.Cluster).CutPath} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(r *rig) {
				r.onDial(redirect("kafka.test:9092", r.Addr(1)))
				r.bootstrap("kafka.test:9092")
				r.round()
				r.Do(func(c *sim.Cluster) { c.Isolate(1) })
				r.within(25, "unlisted", func() bool { return !r.listed(1) })
				r.Do(func(c *sim.Cluster) { fault(c, 2); fault(c, 3) })
				r.rounds(60, func() { r.must(!r.listed(1) && r.o.MetadataAge < 3*poll, "the newer view, and no blindness") })

				r.Do(func(c *sim.Cluster) { c.Kill(1) })
				r.rounds(20)
				r.must(r.o.MetadataAge > 3*poll, "blindness once nobody answers")
			})
		})
	}
}

func TestCutOffBrokerThatRejoinsIsHeardAgain(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.round()
		r.Do(func(c *sim.Cluster) { c.Isolate(1) })
		r.within(25, "unlisted", func() bool { return !r.listed(1) })
		r.Do(func(c *sim.Cluster) { c.Kill(2); c.Kill(3) })
		r.rounds(40)
		r.Do(func(c *sim.Cluster) { c.Rejoin(1) })
		r.within(20, "its view", func() bool { return r.listed(1) && !r.listed(2) })
	})
}

func TestClusterBuiltAgainUnderTheSameID(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		time.Sleep(time.Hour)
		r.round()
		rebuilt := r.serve(sim.Spec{Topics: sim.Topics(120)})
		r.onDial(func(address string) (string, time.Duration, error) {
			if i := slices.Index(r.Addrs(), address); i >= 0 {
				address = rebuilt.Addrs()[i]
			}
			return address, 0, nil
		})
		r.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2); c.Kill(3) })
		r.within(16, "its view, though its offset is lower", func() bool { return len(r.o.Metadata.Topics) == 3 })
	})
}

func TestSourceThatHangsOnMetadataCostsARoundOrTwo(t *testing.T) {
	inBothModes(t, func(r *rig) {
		source := r.asked(isFullMetadata)
		r.onCall(func(c sim.Call) sim.Reply { return sim.Reply{Hang: c.Broker == source && isFullMetadata(c)} })
		r.rounds(90, func() { r.must(r.o.MetadataAge < poll+2*time.Second && r.allAnswered(), "Metadata from another") })
	})
}

func TestRefreshBringsThePollForward(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.rounds(2)
		r.must(!r.fresh(), "no poll yet")
		r.collector.Refresh()
		r.within(1, "a poll", r.fresh)
	})
}

func redirect(from, to string) func(string) (string, time.Duration, error) {
	return func(address string) (string, time.Duration, error) {
		if address == from {
			address = to
		}
		return address, 0, nil
	}
}

func TestAnotherClusterAtAnOldAddress(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		stranger := r.serve(sim.Spec{ClusterID: "stranger", Topics: sim.Topics(1)})
		stranger.Advance(time.Hour) // its offset is far ahead of ours
		home := r.round().Metadata.ClusterID
		r.onDial(redirect(r.Addr(2), stranger.Addr(2)))
		r.Do(func(c *sim.Cluster) { c.Kill(2) })
		r.rounds(40, func() {
			r.must(r.o.Metadata.ClusterID == home && r.probe(2).Outcome == detector.Failed, "it neither wins nor passes for broker 2")
		})

		r.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(3) })
		r.rounds(9, func() { r.must(r.o.Metadata.ClusterID == home, "patience") })
		r.within(8, "the only cluster that answers", func() bool { return r.o.Metadata.ClusterID == "stranger" })
		r.must(r.o.Configs == nil || len(r.o.Configs.Topics) == 1, "none of the old cluster's evidence")
		// A new broker is dialled more often than one second allows, so a question may wait for the next.
		r.within(1, "its own evidence", func() bool { return r.o.Configs != nil && len(r.o.Configs.Topics) == 1 })

		r.Do(func(c *sim.Cluster) { c.Start(1); c.Start(3) })
		r.within(20, "our own again", func() bool { return r.o.Metadata.ClusterID == home })
	})
}

func TestSameAddressesAnotherCluster(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.round()
		r.Do(func(c *sim.Cluster) { c.SetClusterID("rebuilt") })
		r.within(16, "the new id", func() bool { return r.o.Metadata.ClusterID == "rebuilt" })
		r.rounds(20, func() { r.must(r.allAnswered() && r.o.MetadataAge < poll, "sight") })
	})
}

// A probe may fail while an earlier source is being asked, after the sources were ranked.
func TestConnectionsBreakAtAnyMomentOfARound(t *testing.T) {
	inBothModes(t, func(r *rig) {
		var mu sync.Mutex
		rng := rand.New(rand.NewPCG(1, 1))
		r.round()
		r.onCall(func(sim.Call) sim.Reply {
			mu.Lock()
			defer mu.Unlock()
			if rng.IntN(3) > 0 {
				return sim.Reply{}
			}
			return sim.Reply{Delay: time.Duration(rng.Int64N(int64(time.Second))), Close: true}
		})
		r.rounds(500)
		r.onCall(nil)
		r.within(12, "sight", func() bool { return r.fresh() && r.allAnswered() })
	})
}
