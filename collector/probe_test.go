package collector_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/sim"
)

func TestFirstRoundSeesEverything(t *testing.T) {
	for _, spec := range []sim.Spec{
		{Version: sim.Version{Major: 2, Minor: 8}, ZooKeeper: true},
		{Version: sim.Version{Major: 3, Minor: 6}},
		{Version: sim.Version{Major: 3, Minor: 9}, ZooKeeper: true},
		{Version: sim.Version{Major: 4, Minor: 3}},
	} {
		spec.Topics = sim.Topics(120)
		t.Run(spec.Version.String(), func(t *testing.T) {
			simulate(t, spec, func(r *rig) {
				r.bootstrap("127.0.0.1:1", r.Addr(2))
				o := r.round()
				r.must(r.fresh() && len(o.Metadata.Brokers) == 3 && len(o.Metadata.Topics) == 3, "three brokers and three topics")
				r.must(len(o.Probes) == 3 && r.allAnswered() && o.Trouble == detector.Trouble{}, "three answers, and no trouble")
				r.must(o.Metadata.CapsMinISR == spec.Version.AtLeast(3, 7), "min ISR capped from 3.7")
				r.must(o.Configs != nil && o.Configs.Topics["topic-0002"].MinISR == 2, "topic settings")
				r.must(len(o.Disks) == 3 && len(o.Disks[0].Dirs) == 2, "log directories")
				for _, kind := range detector.EvidenceKinds() {
					r.must(r.evidence(kind).Available == (kind != detector.EvidenceQuorum || !spec.ZooKeeper), string(kind))
				}
				if spec.ZooKeeper {
					r.must(o.Metadata.Mode == detector.ZooKeeper && o.Metadata.Controller > 0 && o.Quorum == nil && len(o.Evidence) == 5, "a controller")
				} else {
					r.must(o.Metadata.Mode == detector.KRaft && o.Metadata.Controller == detector.NoBroker, "no random controller")
					r.must(o.Quorum.Leader > 1000 && len(o.Quorum.Voters) == 3 && o.Probes[0].MetadataOffset > 0, "a quorum")
				}
			})
		})
	}
}

func TestQuietClusterSharesEverythingAndKeepsConnections(t *testing.T) {
	inBothModes(t, func(r *rig) {
		first := r.round()
		r.rounds(9)
		before := r.Stats()
		polls := r.callsDuring(isFullMetadata, func() {
			r.rounds(100, func() {
				r.must(r.o.Metadata == first.Metadata && r.o.Configs == first.Configs, "the same pointers")
				r.must(r.allAnswered() && r.o.MetadataAge < poll && !r.o.Probes[0].Dissents, "answers")
			})
		})
		synctest.Wait()
		if got := r.Stats().Connections - before.Connections; len(polls) != 20 || got > 3*4 || r.Stats().Open > before.Open {
			r.Errorf("%d polls and %d new connections, want 20 and a passing one to each broker every 30 s", len(polls), got)
		}
		r.collector.Close()
		synctest.Wait()
		r.must(r.Stats().Open == 0, "no connection left")
	})
}

func TestCrashIsWatchedEverySecondUntilTheBrokerIsDropped(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.rounds(2)
		r.Do(func(c *sim.Cluster) { c.Kill(2) })
		r.within(25, "unlisted", func() bool {
			r.must(r.probe(2).Outcome == detector.Failed && r.fresh(), "a failed probe, and fresh Metadata")
			return !r.listed(2)
		})
		dials := len(r.dials[r.Addr(2)])
		polls := r.callsDuring(isFullMetadata, func() { r.rounds(20) })
		r.must(len(polls) <= 5 && len(r.dials[r.Addr(2)])-dials == 20, "the usual polls, and a dial a second")
		r.must(r.probe(2).Outcome == detector.Failed && len(r.o.Disks) == 2, "its address is still probed, and its disks are forgotten")

		r.Do(func(c *sim.Cluster) { c.Start(2) })
		r.within(10, "it answers", func() bool { return r.answered(2) })
		r.must(r.fresh(), "Metadata in the same round")
		r.rounds(3, func() { r.must(r.fresh() && r.listed(2), "Metadata every second") })
	})
}

func TestProbeOfFrozenBrokerStaysOutAcrossRounds(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.Do(func(c *sim.Cluster) { c.CutPath(3) })
		for second := range 5 {
			r.round()
			p := r.probe(3)
			r.must(p.Outcome == detector.Waiting && p.Age.Truncate(time.Second) == time.Duration(second)*time.Second, "waiting, with its age")
			r.must(r.fresh(), "Metadata from another broker")
		}
		r.within(2, "timed out", func() bool { return r.probe(3).Outcome == detector.Failed })
		r.rounds(40)
		polls := r.callsDuring(isFullMetadata, func() { r.rounds(20) })
		r.must(len(polls) == 4, "the usual polls, once the silence is old")
	})
}

func TestLateAnswerIsReported(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onCall(func(c sim.Call) sim.Reply {
			if c.Broker == 1 {
				return sim.Reply{Delay: 1500*time.Millisecond + time.Microsecond}
			}
			return sim.Reply{}
		})
		r.rounds(2, func() { r.must(r.probe(1).Outcome == detector.Waiting, "waiting") })
		r.round()
		p := r.probe(1)
		r.must(p.Outcome == detector.Answered && p.Latency == 1500*time.Millisecond && p.Age >= 2*time.Second, "the late answer")
	})
}

func TestOneSlowAnswerCostsLittle(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.rounds(3)
		r.onCall(func(sim.Call) sim.Reply { return sim.Reply{Delay: 400 * time.Millisecond} })
		r.round()
		r.onCall(nil)
		r.rounds(2)
		extra := r.callsDuring(isFullMetadata, func() { r.rounds(10) })
		r.must(len(extra) == 2, "the usual polls")
	})
}

func TestDistantClusterIsSeenInEveryRound(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.onCall(func(sim.Call) sim.Reply { return sim.Reply{Delay: 350 * time.Millisecond} })
		r.round()
		r.must(r.o.Metadata != nil && r.allAnswered() && r.o.Configs != nil, "a full first round")
		r.rounds(60, func() { r.must(r.o.MetadataAge < 2*poll, "Metadata") })
		r.must(len(r.o.Evidence) >= 4, "evidence")
	})
}

func TestReapedConnectionIsNoFailure(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.round()
		r.rounds(12, func() {
			r.must(r.allAnswered() && r.o.Trouble.Cause == "" && r.o.MetadataAge < poll, "no sign of it")
			r.Disconnect(1)
			r.Disconnect(2)
			r.Disconnect(3)
		})
	})
}

func TestProbesDoNotQueueBehindSlowRequests(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onCall(func(c sim.Call) sim.Reply {
			if isKey(kmsg.ApiVersions)(c) {
				return sim.Reply{}
			}
			return sim.Reply{Delay: 3 * time.Second}
		})
		r.rounds(60, func() { r.must(r.allAnswered() && r.o.MetadataAge < 3*poll, "answers, and slow Metadata") })
	})
}

func TestVersionsAreNegotiatedAgainAfterARestart(t *testing.T) {
	simulate(t, sim.Spec{Brokers: 1, Topics: sim.Topics(3), Version: sim.Version{Major: 4, Minor: 3}}, func(r *rig) {
		before := r.round().Metadata
		r.Do(func(c *sim.Cluster) { c.SetVersion(1, sim.Version{Major: 3, Minor: 6}) })
		r.Disconnect(1)
		polls := r.callsDuring(isFullMetadata, func() { r.rounds(5) })
		r.must(len(polls) == 1 && polls[0].Request.GetVersion() == 12 && r.o.Trouble.Cause == "", "Metadata v12")
		r.must(r.o.Metadata.Topics[0] == before.Topics[0], "the same topic in another encoding")
	})
}

func TestSessionsAreRenewedWithoutAGap(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.onDial(func(address string) (string, time.Duration, error) {
			time.Sleep(600 * time.Millisecond)
			return address, 20 * time.Second, nil
		})
		r.rounds(120, func() { r.must(r.allAnswered() && r.probe(1).Age < time.Second || r.o.First, "prompt answers") })
		r.must(r.Stats().Open <= 9, "old connections closed")
	})
}

func TestSessionsThatCannotBeRenewedAreBlindness(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.onDial(func(address string) (string, time.Duration, error) { return address, 100 * time.Second, nil })
		r.rounds(5)
		r.onDial(refuse(detector.CauseSASL, r.Addrs()...))
		dials := len(r.dials[r.Addr(1)])
		r.rounds(88, func() { r.must(r.allAnswered(), "answers while the sessions last") })
		r.must(len(r.dials[r.Addr(1)])-dials <= 3+5, "a renewal every ten seconds, and a fresh connection every thirty")
		r.rounds(30, func() { r.must(len(r.o.Probes) == 0 || r.allAnswered(), "no broker is blamed") })
		r.must(r.o.Trouble.Cause == detector.CauseSASL && r.o.MetadataAge > 3*poll, "blind")
	})
}

// Several connections log in again at once, so the probe's may wait for its turn, and then for the refusal.
func TestWaitingForALoginThatIsRefusedIsNoSilence(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.onDial(func(address string) (string, time.Duration, error) { return address, 30 * time.Second, nil })
		r.rounds(5)
		refusal := refuse(detector.CauseSASL, r.Addrs()...)
		r.onDial(func(address string) (string, time.Duration, error) {
			time.Sleep(1500 * time.Millisecond)
			return refusal(address)
		})
		r.rounds(50, func() {
			r.must(!slices.ContainsFunc(r.o.Probes, func(p detector.Probe) bool { return p.Outcome != detector.Answered }), "no broker is blamed")
		})
		r.must(r.o.Trouble.Cause == detector.CauseSASL && r.o.MetadataAge > 3*poll, "blind")

		r.onDial(nil)
		r.within(5, "every broker again", func() bool { return len(r.o.Probes) == 3 && r.allAnswered() })
		r.Do(func(c *sim.Cluster) { c.Freeze(2) })
		r.within(2, "a real silence", func() bool { return r.probe(2).Outcome == detector.Waiting })
	})
}

func refuse(cause detector.Cause, addresses ...string) func(string) (string, time.Duration, error) {
	return func(address string) (string, time.Duration, error) {
		if slices.Contains(addresses, address) {
			return "", 0, &collector.DialError{Trouble: detector.Trouble{Cause: cause, Detail: "no"}, Err: errors.New("no")}
		}
		return address, 0, nil
	}
}

func TestOneBrokerThatRefusesUsIsRejected(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onDial(refuse(detector.CauseTLS, r.Addr(2)))
		r.Disconnect(2)
		r.round()
		r.must(len(r.o.Probes) == 2, "its probe is left out until we know")
		r.round()
		r.rounds(20, func() { r.must(r.probe(2).Outcome == detector.Rejected && r.o.Trouble.Cause == "", "rejected") })
		r.onDial(nil)
		r.within(1, "accepted again", r.allAnswered)
	})
}

func TestOurOwnBadCredentialsAreBlindness(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onDial(refuse(detector.CauseSASL, r.Addrs()...))
		r.Disconnect(2)
		blameless := func() { r.must(r.probe(2).Outcome == 0 || r.answered(2), "broker 2 is not blamed") }
		r.rounds(20, blameless)
		r.must(r.o.Trouble.Cause == detector.CauseSASL && r.o.MetadataAge > 3*poll, "blind")
		r.onDial(nil)
		r.rounds(3, blameless)
		r.must(r.allAnswered() && r.o.MetadataAge < poll && r.o.Trouble.Cause == "", "sight")
	})
}

func TestExplainedButOrdinaryDialErrorIsAFailure(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onDial(refuse(detector.CauseDNS, r.Addr(2)))
		r.Disconnect(2)
		r.within(1, "failed", func() bool { return r.probe(2).Outcome == detector.Failed })
	})
}
