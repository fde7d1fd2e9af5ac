package sim

import (
	"cmp"
	"fmt"
	"time"
)

// Spec describes a cluster at its start, when it is whole. The zero value is
// three Kafka 4.3 brokers under three dedicated KRaft controllers, with no topics.
type Spec struct {
	ClusterID string
	Brokers   int      // numbered from 1
	Racks     []string // dealt to the brokers in turn
	Topics    []Topic
	Version   Version
	ZooKeeper bool
	// Voters are the KRaft controllers. One with a broker's id is a combined node.
	Voters []int32
	// Confluent brokers know the placement setting, and add a tagged field
	// to the Metadata of a partition that has observers.
	Confluent bool
	// KeepISR makes Metadata show every replica of a led partition in its ISR,
	// whatever the truth. MSK Express may behave so.
	KeepISR bool
	Timing  Timing
}

// Topic describes a topic. Its zero values are one partition, three replicas
// (fewer on a smaller cluster), a min ISR of up to two, and a steady producer.
type Topic struct {
	Name       string
	Partitions int
	Replicas   int
	// Assignment, if given, replaces Partitions and Replicas. Observers come last.
	Assignment [][]int32
	MinISR     int
	Idle       bool // nobody writes to it
	Unclean    bool // unclean.leader.election.enable
	Hidden     bool // the client may not describe it
	Placement  Placement
}

// Timing holds how long things take. A zero field gets what real brokers
// take at their default settings.
type Timing struct {
	Drain      time.Duration // a stopping broker stays listed after leaving its ISRs
	Session    time.Duration // a dead broker stays listed
	Boot       time.Duration // from the start of a process to its registration
	ReplicaLag time.Duration // a follower that falls behind stays in the ISR
	Election   time.Duration // the quorum replaces its leader
	Recovery   time.Duration // a quorum that was lost commits again
	Rebalance  time.Duration // between elections of preferred leaders
	Promotion  time.Duration // an observer joins an ISR that needs it
	// CatchUp is a lagging follower's speed. See Cluster.SetCatchUp.
	CatchUp float64
}

// Version is a release of Apache Kafka.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// AtLeast reports whether v is the given release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

func (s Spec) withDefaults() Spec {
	s.ClusterID = cmp.Or(s.ClusterID, "rollcall-simulated-001")
	s.Brokers = cmp.Or(s.Brokers, 3)
	if s.ZooKeeper {
		s.Version = cmp.Or(s.Version, Version{3, 9})
		s.Timing.Session = cmp.Or(s.Timing.Session, 16*time.Second)
		s.Voters = nil
	} else if s.Voters == nil {
		s.Voters = []int32{1001, 1002, 1003}
	}
	s.Version = cmp.Or(s.Version, Version{4, 3})
	s.Timing = s.Timing.withDefaults()
	return s
}

func (t Timing) withDefaults() Timing {
	return Timing{
		Drain:      cmp.Or(t.Drain, 3*time.Second),
		Session:    cmp.Or(t.Session, 9*time.Second),
		Boot:       cmp.Or(t.Boot, 4*time.Second),
		ReplicaLag: cmp.Or(t.ReplicaLag, 35*time.Second),
		Election:   cmp.Or(t.Election, 1500*time.Millisecond),
		Recovery:   cmp.Or(t.Recovery, 10*time.Second),
		Rebalance:  cmp.Or(t.Rebalance, 5*time.Minute),
		Promotion:  cmp.Or(t.Promotion, time.Second),
		CatchUp:    cmp.Or(t.CatchUp, 5),
	}
}

// Topics describes that many partitions, in topics of 50 named topic-0000 onwards.
func Topics(partitions int) []Topic {
	const size = 50
	var topics []Topic
	for left := partitions; left > 0; left -= size {
		topics = append(topics, Topic{Name: fmt.Sprintf("topic-%04d", len(topics)), Partitions: min(left, size)})
	}
	return topics
}
