package campaign

import (
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// A requirement falls due once its condition has held, in plain sight, for long enough.
type requirement struct {
	name string
	kind kind // of the objection
	// within is how long it may hold without a break.
	within time.Duration
	// inAll, if set, is how long it may hold in stretches. Blind spells only pause that
	// clock, and so does a break of up to bridges. Each stretch is let off a poll.
	inAll, bridges time.Duration
	// runsBlind is set where the time counts even while nothing can be seen.
	runsBlind bool
	// perBroker calls holds and met for each broker's id, and otherwise once.
	perBroker bool
	holds     func(id int32) bool
	met       func(id int32) bool
	limits    func() []knownLimit

	clocks [maxBrokers + 1]clock
}

type clock struct {
	since time.Duration // the start of the present stretch
	// total has run since began, and last grew at grewAt.
	total, began, grewAt time.Duration
}

// A knownLimit is something that cannot be seen from a client's side. Each use is counted.
type knownLimit struct {
	name    string
	applies bool
}

func (o *oracle) pages(int32) bool { return o.said.Verdict == detector.Incident && !o.said.Suppress }
func (o *oracle) tickets(int32) bool {
	return o.said.Verdict == detector.Degraded && o.lets(0) || o.pages(0)
}
func (o *oracle) lets(int32) bool       { return !o.said.Suppress }
func (o *oracle) suppresses(int32) bool { return o.said.Suppress }

func (o *oracle) refuses(id int32) bool {
	return !slices.ContainsFunc(o.said.Brokers, func(b detector.Broker) bool { return int32(b.ID) == id && b.SafeToRestart })
}

func (o *oracle) harmfulRequirements() []requirement {
	const zooKeeperSession, shortBreak = 18 * time.Second, 30 * time.Second
	c, b, t := o.cluster, o.budgets, &o.truth
	zooKeeperLost := func() bool { return !c.HasQuorum() && t.view.Controller >= 0 }
	return []requirement{{
		name: "a partition that is not fragile is offline or under min ISR", met: o.pages,
		within: b.Confirm + o.slack, inAll: b.Confirm, bridges: shortBreak,
		holds: func(int32) bool { return t.harmed },
	}, {
		name: "two brokers are away", met: o.pages,
		within: b.Confirm + o.slack, inAll: b.Confirm, bridges: shortBreak,
		holds: func(int32) bool { return t.racks > 1 || t.away > 1 && !b.RackRolls },
	}, {
		name: "there is no controller", met: o.pages, limits: o.quorumLimits,
		within: b.Confirm + 3*time.Second + o.slack, inAll: b.Confirm + 3*time.Second, bridges: shortBreak,
		holds: func(int32) bool { return !c.HasQuorum() && !zooKeeperLost() },
	}, {
		name: "ZooKeeper is lost", met: o.tickets, limits: o.zooKeeperLimits,
		within: zooKeeperSession + b.PollInterval + o.slack,
		holds:  func(int32) bool { return zooKeeperLost() },
	}, {
		name: "a broker is away past its budget", perBroker: true, met: o.pagesUnlessDeclared,
		within: b.RestartBudget + o.slack, runsBlind: true,
		holds: func(id int32) bool { return o.holds(id) && !c.Listed(id) },
	}, {
		name: "a listed broker does not answer", perBroker: true, met: o.pages,
		within: b.UnreachableBudget + o.slack, inAll: max(b.UnreachableBudget, failureBudget), bridges: shortBreak,
		holds: func(id int32) bool { return o.holds(id) && c.Listed(id) && t.answeredAt[id] < o.judgedAt },
	}, {
		name: "a broker serves an outdated view", perBroker: true, met: o.pages, limits: o.addressLimits,
		within: b.UnreachableBudget + o.slack, inAll: max(b.UnreachableBudget, failureBudget), bridges: shortBreak,
		holds: func(id int32) bool {
			return o.holds(id) && !c.Listed(id) && c.HasQuorum() && c.Reach(id) == sim.Answers && len(c.View(id).Brokers) > len(t.view.Brokers)
		},
	}, {
		name: "another broker, or another quorum, answers at a broker's address", perBroker: true, met: o.pages, limits: o.identityLimits,
		within: b.Confirm + dialRetry + o.slack,
		holds: func(id int32) bool {
			there := c.AnsweredBy(id)
			misdirected := there != id && c.Listed(id) && t.brokers[there].leads > 0
			return o.holds(id) && c.Reach(id) == sim.Answers && (misdirected || c.HasOwnQuorum(id))
		},
	}, {
		name: "a log directory has failed", perBroker: true, met: o.pages,
		within: b.Confirm + o.slack, inAll: b.Confirm, bridges: shortBreak,
		holds: func(id int32) bool { return t.brokers[id].offline && c.Listed(id) && c.Reach(id) == sim.Answers },
	}, {
		name: "a broker does not catch up", perBroker: true, met: o.pagesUnlessDeclared,
		within: b.StallBudget + b.Confirm + b.PollInterval + o.slack, inAll: b.StallBudget + b.Confirm + b.PollInterval,
		holds: func(id int32) bool { return c.Listed(id) && t.brokers[id].missing > 0 && !t.gained(c, id) },
	}, {
		name: "only new connections fail", perBroker: true, met: o.pages,
		within: 2 * time.Minute, inAll: 2 * time.Minute,
		holds: func(id int32) bool { return c.Listed(id) && c.DropsNewConnections(id) },
	}, {
		name: "writes fail, so nothing may be held back", met: o.lets, limits: o.writeLimits,
		within: 30 * time.Second,
		holds:  func(int32) bool { return t.writesFail(c) },
	}, {
		name: "the cluster is never whole", met: o.lets,
		within: b.SuppressLimit + o.slack, runsBlind: true,
		holds: func(int32) bool { return !t.whole && !o.onlyDeclaredAreShort() },
	}, {
		name: "a partition cannot spare a broker", kind: unsafeConsent, perBroker: true, met: o.refuses,
		within: o.slack,
		holds:  func(id int32) bool { return t.brokers[id].needed },
	}}
}

func (o *oracle) harmlessRequirements() []requirement {
	c, t := o.cluster, &o.truth
	inFullView := func() bool { return o.harmless && o.undisturbed && c.Now()-t.wholeAt < o.budgets.SuppressLimit/2 }
	return []requirement{{
		name: "a restart or a single crash is under way", kind: leakedNoise, within: o.slack, met: o.suppresses, limits: o.noiseLimits,
		holds: func(int32) bool { return inFullView() && !t.whole },
	}, {
		name: "a broker has closed its port in good order", kind: leakedNoise, within: 3 * time.Second, perBroker: true, met: o.suppresses, limits: o.noiseLimits,
		holds: func(id int32) bool { return inFullView() && o.orderly && o.holds(id) && c.Reach(id) == sim.Refuses },
	}}
}

func (o *oracle) quorumLimits() []knownLimit {
	const enoughTicks = 10
	unproven := !o.cluster.Spec().ZooKeeper && !o.may(detector.EvidenceQuorum) && o.ticksSeen < enoughTicks
	return []knownLimit{{"DescribeQuorum is denied, and the quorum was watched for under 10 s", unproven}}
}

func (o *oracle) addressLimits() []knownLimit {
	unknown := slices.ContainsFunc(o.cluster.Brokers(), func(id int32) bool { return o.holds(id) && o.truth.listedAt[id] <= o.startedAt })
	return []knownLimit{{"a broker with an outdated view was unlisted before the daemon started, so its address is unknown", unknown}}
}

func (o *oracle) identityLimits() []knownLimit {
	return []knownLimit{{offsetsHideFailure, !o.may(detector.EvidenceOffsets) && !o.truth.answersForAnotherQuorum(o.cluster)}}
}

func (o *oracle) zooKeeperLimits() []knownLimit {
	return []knownLimit{{"ZooKeeper is lost, with DescribeConfigs denied", !o.may(detector.EvidenceTopicConfigs)}}
}

func (o *oracle) writeLimits() []knownLimit {
	unseen := o.cluster.Now() <= o.unseenUntil+o.budgets.Confirm+o.slack
	return []knownLimit{{offsetsHideFailure, unseen && !o.may(detector.EvidenceOffsets)}}
}

const offsetsHideFailure = "writes fail at brokers that answer, with ListOffsets denied"

func (o *oracle) offsetsDenied() knownLimit {
	return knownLimit{"records are lost, with ListOffsets denied", !o.may(detector.EvidenceOffsets)}
}

// leftNoTrace is for a broker that was killed and started at once. Only a lost
// answer excuses a collector for missing what a round could have shown.
func (o *oracle) leftNoTrace(led, shown bool, died time.Duration) knownLimit {
	unseen := o.truth.brokenAt < died || o.lossRate > 0 && !shown
	return knownLimit{"a broker that led nothing was dropped and back in sync between two answers", !led && unseen}
}

// noiseLimits are for a ticket, or a lapse of suppression, in a harmless history.
func (o *oracle) noiseLimits() []knownLimit {
	return []knownLimit{
		{"the clock was set forwards during a restart, which looks like a suspended machine", o.leapt},
		{"a partition was moved twice between polls, with ListPartitionReassignments denied", o.movedUnseen},
	}
}

// forgot is for a clock that had begun to run at the given time.
func (o *oracle) forgot(began time.Duration) knownLimit {
	return knownLimit{"the daemon restarted without its state, so a budget began again", o.forgotAt >= began}
}
