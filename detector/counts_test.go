package detector_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/detector"
)

func TestATopicGivesBackItsPartitions(t *testing.T) {
	want := []detector.Partition{
		{Index: 1, Leader: 0, LeaderEpoch: 7, Replicas: []id{0, 1, 2}, ISR: []id{0, 2}, Offline: []id{1}},
		{Index: 0, Leader: detector.NoBroker, LeaderEpoch: -1},
		{Index: 2, Replicas: make([]id, detector.MaxReplicas), ISR: make([]id, detector.MaxReplicas), Offline: make([]id, detector.MaxReplicas)},
	}
	got := slices.Collect(detector.NewTopic("orders", [16]byte{}, want).Partitions())
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestATopicGivesThePartitionsThatItHasOfThoseAskedFor(t *testing.T) {
	topic := detector.NewTopic("orders", [16]byte{}, []detector.Partition{{Index: 0}, {Index: 1, Replicas: []id{1, 2}}, {Index: 3}, {Index: 4}})
	var got []int32
	for p := range topic.PartitionsAt([]int32{1, 2, 4, 9}) {
		got = append(got, p.Index)
	}
	if !slices.Equal(got, []int32{1, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestBrokersWhoseIDsShareTheirLowByteAreCountedApart(t *testing.T) {
	s := newStage(t)
	for _, command := range []string{"brokers 1 257 513", "topic orders", "wait 5s", "stop 257"} {
		s.run(command)
	}
	var missing []int
	for _, b := range s.latest.Brokers {
		missing = append(missing, b.MissingReplicas)
	}
	if want := []int{0, 3, 0}; !slices.Equal(missing, want) {
		t.Errorf("missing replicas = %v, want %v", missing, want)
	}
}

func TestListsOfTopicsAreCappedWithInternalTopicsFirst(t *testing.T) {
	s := newStage(t)
	s.run("brokers 1 2 3")
	s.run("topic orders")
	for i := range 50 {
		s.run(fmt.Sprintf("topic A-%02d on=2", i))
	}
	for _, command := range []string{"topic __consumer_offsets on=2", "wait 5s", "kill 2", "wait 15s"} {
		s.run(command)
	}
	offline, c := s.latest.Reasons[0], s.latest.Cluster
	if len(offline.Topics) != detector.MaxNamedTopics || len(c.Harmed) > 2*detector.MaxNamedTopics || len(c.FragileTopics) != detector.MaxNamedTopics {
		t.Errorf("named %d, harmed %d, fragile %d", len(offline.Topics), len(c.Harmed), len(c.FragileTopics))
	}
	if c.FragileTopics[0] != "__consumer_offsets" || c.Harmed[0].Topic != "__consumer_offsets" || c.Offline != 51 {
		t.Errorf("first fragile %s, first harmed %s, offline %d", c.FragileTopics[0], c.Harmed[0].Topic, c.Offline)
	}
}

// BenchmarkStep judges 200,000 partitions on 30 brokers.
func BenchmarkStep(b *testing.B) {
	c := newCluster(time.Second)
	for n := range id(30) {
		c.addBroker(n, fmt.Sprint("rack-", n%3))
	}
	for i := range 4000 {
		c.addTopic(fmt.Sprintf("topic-%04d", i), 2, 0, slices.Concat(c.striped(3), c.striped(3)[:20]))
	}
	o := c.observe()
	o.First = false
	for _, changed := range []bool{false, true} {
		b.Run(fmt.Sprint("changed=", changed), func(b *testing.B) {
			d := detector.New(detector.DefaultConfig())
			for b.Loop() {
				if o.At = o.At.Add(time.Second); changed {
					o.Metadata = new(*o.Metadata)
				}
				d.Step(o)
			}
		})
	}
}

// BenchmarkQuietStep judges a small cluster in which nothing happens, as a daemon does for hundreds.
func BenchmarkQuietStep(b *testing.B) {
	c := newCluster(time.Second)
	for n := range id(3) {
		c.addBroker(n, fmt.Sprint("rack-", n))
	}
	c.addTopic("orders", 2, 0, c.striped(3))
	c.noTicks = true
	o, d := c.observe(), detector.New(detector.DefaultConfig())
	o.First = false
	b.ReportAllocs()
	for b.Loop() {
		if o.At = o.At.Add(time.Second); d.Step(o).Verdict != detector.Healthy {
			b.Fatal("it is not quiet")
		}
	}
}
