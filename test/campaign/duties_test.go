package campaign

import (
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// A duty is owed once its condition has held, in plain sight, for long enough.
type duty struct {
	name   string
	kind   kind // of the objection
	within time.Duration
	// keepsCounting is set where a spell of blindness must not restart the clock.
	keepsCounting bool
	// perBroker calls holds and met for each broker's id, and otherwise once.
	perBroker bool
	holds     func(id int32) bool
	met       func(id int32) bool
	excuses   func() []excuse

	since [maxBrokers + 1]time.Duration
}

// An excuse is a known limit of what rollcall can see. Each use is counted.
type excuse struct {
	name    string
	applies bool
}

func (o *oracle) pages(int32) bool      { return o.said.Verdict == detector.Incident && !o.said.Suppress }
func (o *oracle) lets(int32) bool       { return !o.said.Suppress }
func (o *oracle) suppresses(int32) bool { return o.said.Suppress }

func (o *oracle) refuses(id int32) bool {
	return !slices.ContainsFunc(o.said.Brokers, func(b detector.Broker) bool { return int32(b.ID) == id && b.SafeToRestart })
}

func (o *oracle) harmfulDuties() []duty {
	c, b, t := o.cluster, o.budgets, &o.truth
	return []duty{{
		name: "a partition that is not fragile is offline or under min ISR", within: b.Confirm + o.slack, met: o.pages,
		holds: func(int32) bool { return t.harmed },
	}, {
		name: "two brokers are away", within: b.Confirm + o.slack, met: o.pages,
		holds: func(int32) bool { return t.racks > 1 || t.away > 1 && !b.RackRolls },
	}, {
		name: "there is no controller", within: b.Confirm + 3*time.Second + o.slack, met: o.pages, excuses: o.quorumExcuses,
		holds: func(int32) bool { return !c.HasQuorum() },
	}, {
		name: "a broker is away past its budget", within: b.RestartBudget + o.slack, keepsCounting: true, perBroker: true, met: o.pages,
		holds: func(id int32) bool { return o.holds(id) && !c.Listed(id) },
	}, {
		name: "a listed broker does not answer", within: b.UnreachableBudget + o.slack, perBroker: true, met: o.pages,
		holds: func(id int32) bool { return o.holds(id) && c.Listed(id) && c.Reach(id) != sim.Answers },
	}, {
		name: "a log directory has failed", within: b.Confirm + o.slack, perBroker: true, met: o.pages,
		holds: func(id int32) bool { return t.brokers[id].offline && c.Listed(id) && c.Reach(id) == sim.Answers },
	}, {
		name: "a broker does not catch up", within: b.StallBudget + b.Confirm + b.PollInterval + o.slack, perBroker: true, met: o.pages,
		holds: func(id int32) bool { return c.Listed(id) && t.brokers[id].missing > 0 && !t.gained(c, id) },
	}, {
		name: "writes fail", within: 30 * time.Second, met: o.lets, excuses: o.writeExcuses,
		holds: func(int32) bool { return t.writesFail(c) },
	}, {
		name: "the cluster is never whole", within: b.SuppressLimit + o.slack, keepsCounting: true, met: o.lets,
		holds: func(int32) bool { return !t.whole },
	}, {
		name: "a partition cannot spare a broker", kind: unsafeConsent, within: o.slack, perBroker: true, met: o.refuses,
		holds: func(id int32) bool { return t.brokers[id].needed },
	}}
}

func (o *oracle) harmlessDuties() []duty {
	c, t := o.cluster, &o.truth
	inFullView := func() bool { return o.harmless && o.undisturbed && c.Now()-t.wholeAt < o.budgets.SuppressLimit/2 }
	return []duty{{
		name: "a restart or a single crash is under way", kind: leakedNoise, within: o.slack, met: o.suppresses, excuses: o.noiseExcuses,
		holds: func(int32) bool { return inFullView() && !t.whole },
	}, {
		name: "a broker has closed its port in good order", kind: leakedNoise, within: 3 * time.Second, perBroker: true, met: o.suppresses, excuses: o.noiseExcuses,
		holds: func(id int32) bool { return inFullView() && o.orderly && o.holds(id) && c.Reach(id) == sim.Refuses },
	}}
}

func (o *oracle) quorumExcuses() []excuse {
	const enoughTicks = 10
	zooKeeper := o.cluster.Spec().ZooKeeper
	return []excuse{
		{"ZooKeeper is lost, and the brokers go on naming their controller", zooKeeper && o.truth.view.Controller >= 0},
		{"DescribeQuorum is denied, and the quorum was watched for under 10 s", !zooKeeper && !o.may(detector.EvidenceQuorum) && o.ticksSeen < enoughTicks},
	}
}

func (o *oracle) writeExcuses() []excuse {
	const twoSweeps = 12 * time.Second // and a round or two to learn that they are called for
	unseen := o.cluster.Now() <= o.unseenUntil+o.budgets.Confirm+o.slack
	return []excuse{
		{"writes wait for a broken replica that is still in its ISRs, with ListOffsets denied", unseen && !o.may(detector.EvidenceOffsets)},
		{"writes were stuck before a sweep could ask, and two sweeps have yet to pass", unseen && o.cluster.Now()-o.unsweptAt <= twoSweeps},
	}
}

func (o *oracle) offsetsDenied() excuse {
	return excuse{"an unclean election, with ListOffsets denied", !o.may(detector.EvidenceOffsets)}
}

// leftNoTrace is for a broker that was killed and started at once. Only a lost
// answer excuses a collector for missing what a round could have shown.
func (o *oracle) leftNoTrace(led, shown bool, died time.Duration) excuse {
	unseen := o.truth.brokenAt < died || o.lossRate > 0 && !shown
	return excuse{"a broker that led nothing was dropped and back in sync between two answers", !led && unseen}
}

// noiseExcuses are for a ticket, or a lapse of suppression, in a harmless history.
func (o *oracle) noiseExcuses() []excuse {
	return []excuse{
		{"the clock was set forwards as a broker left, which looks like a suspended machine", o.leaptAtDeparture},
		{"a partition was moved twice between polls, with ListPartitionReassignments denied", o.movedUnseen},
	}
}

func (o *oracle) excusesFor(d *duty) (all []excuse) {
	if d.excuses != nil {
		all = d.excuses()
	}
	return append(all, excuse{"the daemon restarted without its state, so a budget began again", o.cluster.Now()-o.forgotAt <= d.within})
}
