package confluent

import (
	"slices"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

type ids = []int32

const none = -1

// A row is a partition as Confluent's own tools described it, and the gravest
// reason that rollcall should give. The simulator is pinned to the first three
// columns; the observers are for rollcall to work out.
type row struct {
	leader                   int32
	replicas, isr, observers ids
	want                     detector.Reason
}

func (r *rig) pin(topic string, index int32, p row) {
	r.Do(func(c *sim.Cluster) { c.Pin(topic, index, p.leader, p.replicas, p.isr) })
}

// wantFigures holds the metrics to the rows, given the brokers that are down.
func (r *rig) wantFigures(when string, down ids, rows ...row) {
	r.Helper()
	want := map[string]int{"observers_available": 0, "observers_promoted": 0, "under_replicated_partitions": 0, "offline_partitions": 0}
	var advisories []detector.Advisory
	for _, p := range rows {
		missing := 0
		for _, id := range p.replicas {
			up := !slices.Contains(down, id)
			inSync := up && slices.Contains(p.isr, id)
			if slices.Contains(p.observers, id) {
				want["observers_assigned"]++
				want["observers_available"] += one(up)
				want["observers_promoted"] += one(inSync)
			} else {
				missing += one(!inSync)
			}
		}
		want["under_replicated_partitions"] += min(missing, 1)
		want["offline_partitions"] += one(p.leader == none)
	}
	if want["observers_promoted"] > 0 {
		advisories = append(advisories, detector.ObserverInISR)
	}
	r.wantMetrics(when, want)
	r.want(when, rows[0].want, advisories...)
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// A lesson is one topic of Confluent's multi-region tutorial, step by step.
// Brokers 1 and 2 are in west, 3 and 4 in east. The steps were captured in
// separate runs, so the order of replicas changes between them.
type lesson struct {
	topic                        sim.Topic
	steady, oneDown, westDown    row
	unclean, swapped, westReturn row
}

func tutorial() []lesson {
	const restarting, offline, twoDown = detector.BrokerRestarting, detector.PartitionsOffline, detector.MultipleBrokersDown
	async := func(policy sim.Policy) sim.Placement {
		return sim.Placement{Replicas: racks(2, "west"), Observers: racks(2, "east"), Policy: policy}
	}
	steady := row{2, ids{2, 1, 3, 4}, ids{2, 1}, ids{3, 4}, ""}
	reordered := row{2, ids{2, 1, 3, 4}, ids{1, 2}, ids{3, 4}, ""}
	promoted := row{2, ids{2, 1, 3, 4}, ids{2, 4}, ids{3, 4}, restarting}
	leaderless := row{none, ids{2, 1, 3, 4}, ids{1}, ids{3, 4}, offline}
	elected := row{3, ids{2, 1, 3, 4}, ids{3, 4}, ids{3, 4}, twoDown}
	return []lesson{{
		topic:      sim.Topic{Name: "single-region", MinISR: 1, Placement: sim.Placement{Replicas: racks(2, "west")}},
		steady:     row{2, ids{2, 1}, ids{2, 1}, nil, ""},
		oneDown:    row{2, ids{1, 2}, ids{2}, nil, restarting},
		westDown:   row{none, ids{2, 1}, ids{1}, nil, offline},
		westReturn: row{2, ids{2, 1}, ids{1, 2}, nil, ""},
	}, {
		topic:      sim.Topic{Name: "multi-region-sync", MinISR: 1, Placement: sim.Placement{Replicas: racks(2, "west", "east")}},
		steady:     row{1, ids{1, 2, 3, 4}, ids{1, 2, 3, 4}, nil, ""},
		oneDown:    row{2, ids{1, 2, 3, 4}, ids{2, 3, 4}, nil, restarting},
		westDown:   row{3, ids{1, 2, 3, 4}, ids{3, 4}, nil, twoDown},
		westReturn: row{1, ids{1, 2, 3, 4}, ids{3, 4, 2, 1}, nil, ""},
	}, {
		topic:  sim.Topic{Name: "multi-region-async", MinISR: 1, Placement: async("")},
		steady: steady, oneDown: row{2, ids{1, 2, 4, 3}, ids{2}, ids{4, 3}, restarting},
		westDown: leaderless, unclean: elected, westReturn: steady,
	}, {
		topic:  sim.Topic{Name: "multi-region-async-op-under-min-isr", MinISR: 2, Placement: async(sim.UnderMinISR)},
		steady: steady, oneDown: promoted,
		westDown: row{4, ids{2, 1, 4, 3}, ids{4, 3}, ids{4, 3}, twoDown}, westReturn: reordered,
	}, {
		topic:  sim.Topic{Name: "multi-region-async-op-under-replicated", MinISR: 1, Placement: async(sim.UnderReplicated)},
		steady: steady, oneDown: promoted,
		westDown: row{4, ids{1, 2, 3, 4}, ids{4, 3}, ids{3, 4}, twoDown}, westReturn: reordered,
	}, {
		topic:  sim.Topic{Name: "multi-region-async-op-leader-is-observer", MinISR: 1, Placement: async(sim.LeaderIsObserver)},
		steady: steady, oneDown: row{2, ids{2, 1, 3, 4}, ids{2}, ids{3, 4}, restarting},
		westDown: row{none, ids{1, 2, 4, 3}, ids{2}, ids{4, 3}, offline}, westReturn: steady,
	}, {
		topic:  sim.Topic{Name: "multi-region-default", MinISR: 1, Placement: async("")},
		steady: steady, oneDown: row{2, ids{1, 2, 3, 4}, ids{2}, ids{3, 4}, restarting},
		westDown: leaderless, unclean: elected,
		swapped:    row{3, ids{3, 4, 2, 1}, ids{3, 4}, ids{2, 1}, twoDown},
		westReturn: row{3, ids{3, 4, 2, 1}, ids{3, 4}, ids{2, 1}, ""},
	}}
}

func (l lesson) cluster() sim.Spec {
	l.topic.Assignment = [][]int32{l.steady.replicas}
	return sim.Spec{
		Brokers: 4, Racks: []string{"west", "west", "east", "east"},
		ZooKeeper: true, Version: sim.Version{Major: 3, Minor: 5}, Topics: []sim.Topic{l.topic},
	}
}

func TestTheTutorialStepByStep(t *testing.T) {
	for _, l := range tutorial() {
		t.Run(l.topic.Name, func(t *testing.T) { watch(t, l.cluster(), l.play) })
	}
}

func (l lesson) play(r *rig) {
	step := func(name string, p row, down ...int32) {
		r.Helper()
		r.pin(l.topic.Name, 0, p)
		r.pass(settle)
		r.wantFigures(name, down, p)
	}
	step("steady", l.steady)
	r.Do(func(c *sim.Cluster) { c.Stop(1) })
	step("broker 1 down", l.oneDown, 1)
	r.wantNothingWorseThan(detector.Maintenance)

	r.Do(func(c *sim.Cluster) { c.Kill(2) })
	r.pass(17 * time.Second)
	step("west down", l.westDown, 1, 2)
	if l.unclean.replicas != nil {
		step("unclean election", l.unclean, 1, 2)
	}
	if l.swapped.replicas != nil {
		r.act(func(c *sim.Cluster) {
			c.SetPlacement(l.topic.Name, sim.Placement{Replicas: racks(2, "east"), Observers: racks(2, "west")})
		})
		r.want("the placement is changed, and nothing has moved", detector.MultipleBrokersDown, detector.PlacementMismatch)
		step("roles swapped", l.swapped, 1, 2)
	}
	r.act(func(c *sim.Cluster) { c.Start(1); c.Start(2) })
	step("west back", l.westReturn)
}

func TestTheTutorialsFirstStepAsACrash(t *testing.T) {
	for _, l := range tutorial() {
		t.Run(l.topic.Name, func(t *testing.T) {
			watch(t, l.cluster(), func(r *rig) {
				r.Do(func(c *sim.Cluster) { c.Kill(1) })
				r.pass(17 * time.Second)
				r.pin(l.topic.Name, 0, l.oneDown)
				r.pass(settle)
				if l.oneDown.want = detector.BrokerCrashed; slices.Contains(l.oneDown.isr, 4) && l.oneDown.observers != nil {
					l.oneDown.want = detector.ObserverPromoted
				}
				r.wantFigures("broker 1 killed", ids{1}, l.oneDown)
			})
		})
	}
}

// Left to itself, the simulator must promote and demote as the tutorial shows.
// Which observer it picks is its own affair.
func TestTheSimulatorFollowsTheTutorial(t *testing.T) {
	for _, l := range tutorial() {
		c := sim.New(l.cluster())
		step := func(name string, want row) {
			c.Advance(6 * time.Minute)
			got := c.ControllerView().Topics[0].Partitions[0]
			if (got.Leader == none) != (want.leader == none) || len(got.ISR) != len(want.isr) || len(got.Observers) != len(want.observers) {
				t.Errorf("%s, %s: %+v, want the like of %+v", l.topic.Name, name, got, want)
			}
		}
		step("steady", l.steady)
		c.Stop(1)
		step("broker 1 down", l.oneDown)
		c.Stop(2)
		step("west down", l.westDown)
		if l.unclean.replicas != nil {
			c.ElectUnclean(l.topic.Name)
			step("unclean election", l.unclean)
		}
		c.Start(1)
		c.Start(2)
		step("west back", l.westReturn)
	}
}

// The source numbers these brokers 11, 12 and 13 in west, and 21, 22 and 23 in east.
func TestTwoDataCentresWithObserversInBoth(t *testing.T) {
	plain := sim.Placement{Replicas: racks(2, "west-f", "east-f")}
	observed := sim.Placement{Replicas: plain.Replicas, Observers: racks(1, "west-o", "east-o"), Policy: sim.UnderMinISR}
	for _, c := range []struct {
		topic            sim.Topic
		steady, westDown row
		underMinISR      int
	}{{
		sim.Topic{Name: "t1", MinISR: 3, Placement: plain},
		row{1, ids{1, 2, 4, 5}, ids{1, 2, 4, 5}, nil, ""},
		row{4, ids{1, 2, 4, 5}, ids{4, 5}, nil, detector.UnderMinISR}, 1,
	}, {
		sim.Topic{Name: "t1-obs", MinISR: 3, Placement: observed},
		row{1, ids{1, 2, 5, 4, 3, 6}, ids{4, 5, 2, 1}, ids{3, 6}, ""},
		row{5, ids{1, 2, 5, 4, 3, 6}, ids{4, 5, 6}, ids{3, 6}, detector.MultipleBrokersDown}, 0,
	}} {
		c.topic.Assignment = [][]int32{c.steady.replicas}
		spec := sim.Spec{Brokers: 6, Racks: []string{"west-f", "west-f", "west-o", "east-f", "east-f", "east-o"}, Topics: []sim.Topic{c.topic}}
		watch(t, spec, func(r *rig) {
			r.pin(c.topic.Name, 0, c.steady)
			r.pass(settle)
			r.wantFigures(c.topic.Name+", steady", nil, c.steady)
			r.Do(func(c *sim.Cluster) { c.Kill(1); c.Kill(2); c.Kill(3) })
			r.pass(10 * time.Second)
			r.pin(c.topic.Name, 0, c.westDown)
			r.pass(settle)
			r.wantFigures(c.topic.Name+", west down", ids{1, 2, 3}, c.westDown)
			r.wantMetrics(c.topic.Name, map[string]int{"under_min_isr_partitions": c.underMinISR})
		})
	}
}

func TestSteadyClustersAreHealthy(t *testing.T) {
	for name, c := range map[string]struct {
		racks     []string
		placement sim.Placement
		rows      []row
	}{
		"one rack in both roles": {
			[]string{"rack-0", "rack-1", "rack-2", "rack-0", "rack-1", "rack-2"},
			sim.Placement{Replicas: racks(1, "rack-0", "rack-1", "rack-2"), Observers: racks(1, "rack-2"), Policy: sim.UnderMinISR},
			[]row{
				{4, ids{4, 2, 3, 6}, ids{4, 2, 3}, ids{6}, ""},
				{1, ids{1, 5, 6, 3}, ids{1, 5, 6}, ids{3}, ""},
				{4, ids{4, 2, 3, 6}, ids{4, 2, 3}, ids{6}, ""},
			},
		},
		"the reference page": {
			[]string{"us-west", "us-west", "us-west", "us-east", "us-east"},
			sim.Placement{Replicas: racks(3, "us-west"), Observers: racks(2, "us-east")},
			[]row{
				{1, ids{1, 2, 3, 4, 5}, ids{1, 2, 3}, ids{4, 5}, ""},
				{2, ids{2, 3, 1, 5, 4}, ids{2, 3, 1}, ids{5, 4}, ""},
				{3, ids{3, 1, 2, 4, 5}, ids{3, 1, 2}, ids{4, 5}, ""},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			topic := sim.Topic{Name: "test", MinISR: 2, Placement: c.placement}
			for _, p := range c.rows {
				topic.Assignment = append(topic.Assignment, p.replicas)
			}
			watch(t, sim.Spec{Brokers: len(c.racks), Racks: c.racks, Topics: []sim.Topic{topic}}, func(r *rig) {
				for index, p := range c.rows {
					r.pin(topic.Name, int32(index), p)
				}
				r.pass(detector.DefaultConfig().StallBudget + settle)
				r.wantFigures("steady", nil, c.rows...)
				r.wantNothingWorseThan(detector.Healthy)
			})
		})
	}
}
