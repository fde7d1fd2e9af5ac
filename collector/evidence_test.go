package collector_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/sim"
)

func TestMissingEvidence(t *testing.T) {
	for kind, api := range map[detector.EvidenceKind]struct {
		key    kmsg.Key
		action string
	}{
		detector.EvidenceQuorum:        {kmsg.DescribeQuorum, "kafka-cluster:DescribeCluster"},
		detector.EvidenceReassignments: {kmsg.ListPartitionReassignments, "kafka-cluster:DescribeCluster"},
		detector.EvidenceTopicConfigs:  {kmsg.DescribeConfigs, "kafka-cluster:DescribeTopicDynamicConfiguration"},
		detector.EvidenceOffsets:       {kmsg.ListOffsets, "kafka-cluster:DescribeTopic"},
		detector.EvidenceLogDirs:       {kmsg.DescribeLogDirs, "kafka-cluster:DescribeCluster"},
	} {
		t.Run(string(kind)+"/refused", func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				r.Deny(api.key)
				r.round()
				r.must(!r.evidence(kind).Available && strings.Contains(r.evidence(kind).Permission, api.action), "the permission")
				r.must(len(r.callsDuring(isKey(api.key), func() { r.rounds(50) })) == 0, "no early retry")
				r.Deny()
				r.within(20, "available", func() bool { return r.evidence(kind).Available })
			})
		})
		t.Run(string(kind)+"/not offered", func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				r.Withdraw(api.key)
				calls := r.callsDuring(isKey(api.key), func() { r.rounds(70) })
				r.must(r.evidence(kind) == detector.Evidence{Kind: kind} && len(calls) == 0, "missing, and never asked for")
				r.must(r.o.Metadata.Mode == detector.KRaft, "still KRaft")
			})
		})
		t.Run(string(kind)+"/slow", func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				r.onCall(func(c sim.Call) sim.Reply { return sim.Reply{Hang: isKey(api.key)(c)} })
				r.rounds(30, func() { r.must(r.evidence(kind).Kind == "" && r.o.MetadataAge < poll+time.Second, "not missing") })
				r.onCall(nil)
				r.within(40, "available", func() bool { return r.evidence(kind).Available })
			})
		})
	}
}

func TestLogDirsRefusedWithoutAnErrorCode(t *testing.T) {
	simulate(t, sim.Spec{ZooKeeper: true, Version: sim.Version{Major: 2, Minor: 8}}, func(r *rig) {
		r.Deny(kmsg.DescribeLogDirs)
		r.round()
		r.must(r.evidence(detector.EvidenceLogDirs).Permission != "" && r.o.Disks == nil, "refused")
	})
}

func (r *rig) leaderless() bool { return r.o.Quorum != nil && r.o.Quorum.Leader == detector.NoBroker }

func TestLostQuorum(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.Do((*sim.Cluster).LoseQuorum)
		r.within(12, "no leader", r.leaderless)
		calls := r.callsDuring(isKey(kmsg.DescribeQuorum), func() { r.rounds(60, func() { r.must(r.leaderless(), "no leader") }) })
		r.must(len(calls) <= 3 && r.evidence(detector.EvidenceQuorum).Available, "few calls left in brokers' queues")
		r.Do((*sim.Cluster).RestoreQuorum)
		r.within(13, "a leader", func() bool { return !r.leaderless() })
	})
}

func TestLookWaitsForWordOnTheQuorum(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.Do((*sim.Cluster).LoseQuorum)
		start := time.Now()
		r.o = r.collector.Look(r.Context())
		r.must(r.leaderless() && r.o.First && r.allAnswered() && time.Since(start) < 8*time.Second, "no leader")
	})
}

func TestOneBrokersFailureIsNotTheQuorums(t *testing.T) {
	for name, fault := range map[string]func(*rig, int32){
		"cut off": func(r *rig, id int32) { r.Do(func(c *sim.Cluster) { c.Isolate(id) }) },
		"frozen":  func(r *rig, id int32) { r.Do(func(c *sim.Cluster) { c.Freeze(id) }) },
		"killed":  func(r *rig, id int32) { r.Do(func(c *sim.Cluster) { c.Kill(id) }) },
		"hanging": func(r *rig, id int32) {
			r.onCall(func(c sim.Call) sim.Reply { return sim.Reply{Hang: c.Broker == id && isKey(kmsg.DescribeQuorum)(c)} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, kraft(), func(r *rig) {
				via := r.asked(isKey(kmsg.DescribeQuorum))
				r.rounds(4)
				fault(r, via)
				r.rounds(30, func() { r.must(!r.leaderless(), "a leader") })
				r.must(r.asked(isKey(kmsg.DescribeQuorum)) != via, "another broker is asked")
			})
		})
	}
}

func TestQuietVoters(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		leader := r.round().Quorum.Leader
		followers := slices.DeleteFunc(slices.Clone(r.o.Quorum.Voters), func(v detector.Voter) bool { return v.ID == leader })
		stopped, unheard := followers[0].ID, followers[1].ID
		r.Do(func(c *sim.Cluster) { c.StopController(int32(stopped)) })
		r.onCall(func(c sim.Call) sim.Reply {
			resp, ok := c.Answer().(*kmsg.DescribeQuorumResponse)
			if !ok {
				return sim.Reply{}
			}
			voters := resp.Topics[0].Partitions[0].CurrentVoters
			for i := range voters {
				if voters[i].ReplicaID == int32(unheard) {
					voters[i].LastFetchTimestamp = -1
				}
			}
			return sim.Reply{Response: resp}
		})
		r.rounds(20)
		want := map[detector.BrokerID]time.Duration{stopped: 20 * time.Second, unheard: 15 * time.Second}
		for _, v := range r.o.Quorum.Voters {
			if (v.Quiet - want[v.ID]).Abs() > time.Second {
				r.Errorf("voter %d quiet for %v, want %v", v.ID, v.Quiet, want[v.ID])
			}
		}
	})
}

func TestReassignmentsComeWithTheMetadataThatShowsThem(t *testing.T) {
	for _, zooKeeper := range []bool{false, true} {
		spec := sim.Spec{ZooKeeper: zooKeeper, Topics: []sim.Topic{{Name: "a", Assignment: [][]int32{{1, 2}}}}}
		simulate(t, spec, func(r *rig) {
			before := r.round().Metadata
			r.must(len(r.callsDuring(isKey(kmsg.ListPartitionReassignments), func() { r.rounds(20) })) == 0, "not asked while whole")
			r.Do(func(c *sim.Cluster) { c.SetCatchUp(3, 0); c.Reassign("a", 0, 1, 3) })
			r.within(5, "new Metadata", func() bool { return r.o.Metadata != before })
			moving := r.o.Reassignments
			want := &detector.Reassignments{Moves: map[detector.PartitionID]detector.Move{
				{Topic: "a"}: {Adding: []detector.BrokerID{3}, Removing: []detector.BrokerID{2}},
			}}
			r.must(cmp.Equal(moving, want), "the move")
			r.rounds(12, func() { r.must(r.o.Reassignments == moving, "the same pointer") })
			r.Do(func(c *sim.Cluster) { c.SetCatchUp(3, 100) })
			r.within(20, "done", func() bool { return r.o.Reassignments == nil })
		})
	}
}

func TestFailedLogDirectory(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.rounds(6)
		r.Do(func(c *sim.Cluster) { c.FailLogDir(2) })
		r.within(5, "offline", func() bool { return r.o.Disks[1].Dirs[1].Offline })
		sound := r.o.Disks[1].Dirs[0]
		r.must(!sound.Offline && sound.TotalBytes > 0 && r.o.Disks[1].Dirs[1].TotalBytes == 0, "sizes for the sound directory alone")
	})
}

func TestHiddenTopics(t *testing.T) {
	spec := sim.Spec{Topics: []sim.Topic{{Name: "seen"}, {Name: "secret", Hidden: true}, {Name: "later"}}}
	simulate(t, spec, func(r *rig) {
		r.within(1, "one", func() bool { return r.o.HiddenTopics == 1 })
		r.Do(func(c *sim.Cluster) { c.SetHidden("later", true) })
		r.within(35, "two", func() bool { return r.o.HiddenTopics == 2 })
		r.Do(func(c *sim.Cluster) { c.SetHidden("later", false); c.SetHidden("secret", false) })
		r.within(5, "none", func() bool { return r.o.HiddenTopics == 0 })
		for _, c := range r.calls {
			req, ok := c.Request.(*kmsg.MetadataRequest)
			r.must(!ok || !req.AllowAutoTopicCreation, "no topic is ever created")
		}
	})
}

func TestNewTopicIsNotHidden(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.onCall(func(c sim.Call) sim.Reply {
			resp, ok := c.Answer().(*kmsg.DescribeLogDirsResponse)
			if !ok || len(resp.Dirs[0].Topics) == 0 {
				return sim.Reply{}
			}
			resp.Dirs[0].Topics[0].Topic = "coming-or-going"
			return sim.Reply{Response: resp}
		})
		r.must(r.collector.Look(r.Context()).HiddenTopics == 0, "none")
	})
}

func TestBrokerSettings(t *testing.T) {
	simulate(t, kraft(), func(r *rig) {
		r.round()
		r.onCall(func(c sim.Call) sim.Reply {
			resp, ok := c.Answer().(*kmsg.DescribeConfigsResponse)
			if !ok {
				return sim.Reply{}
			}
			resp.Resources[0].Configs = []kmsg.DescribeConfigsResponseResourceConfig{
				{Name: "num.recovery.threads.per.data.dir", Value: new("4")},
				{Name: "leader.replication.throttled.rate", Value: new("9223372036854775807")},
				{Name: "follower.replication.throttled.rate", Value: new("1000")},
			}
			return sim.Reply{Response: resp, Hang: c.Broker == 1}
		})
		got, err := r.collector.BrokerSettings(r.Context())
		if err != nil || len(got) != 2 || got[0].Broker != 2 || got[0].RecoveryThreads != 4 || got[0].LeaderThrottle != 0 || got[0].FollowerThrottle != 1000 {
			r.Errorf("got %+v, %v", got, err)
		}
		r.onCall(nil)
		r.Deny(kmsg.DescribeConfigs)
		if _, err := r.collector.BrokerSettings(r.Context()); err == nil || !strings.Contains(err.Error(), "DescribeConfigs on the cluster") {
			r.Errorf("got %v, want the permission", err)
		}
	})
}
