package detector

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A rule is one row of the table of reasons.
type rule struct {
	reason  Reason
	verdict Verdict
	traits  trait
	// needs is the visibility that it takes to tell. With less, an incident
	// reason that held goes on holding, and any other does not.
	needs visibility
	// summary and action are for its alert, if it has one.
	summary, action string
	// detect finds the condition, and the time from which it is due.
	detect func(*facts) match
	// explain states it, and what happens next.
	explain func(*facts, match) (fact, next string)
	// waived is for a reason that is only a budget spent. It reports whether a declaration or a new setting
	// now allows what these brokers paged for. held means that the reason held until this step.
	waived func(f *facts, named brokerViews, held bool) bool
}

type trait uint8

const (
	// suppresses: restart noise may be held back while it holds.
	suppresses trait = 1 << iota
	// confirmed: it must last for the confirm time, so that an election is no page.
	confirmed
	// remembered: it reports the past, so an event can run out while it holds.
	remembered
	// needsISRs: it would be wrong of brokers that do not report true ISRs.
	needsISRs
)

func (r rule) is(t trait) bool { return r.traits&t != 0 }

// A match is a rule's condition as one step finds it.
type match struct {
	found bool
	// due is the time from which it holds. Zero means at once.
	due time.Time
	// since is when it began. Zero means when it was first found.
	since time.Time
	// excused means that it is found in new topics alone, so no clock runs.
	excused bool
	// declaredUntil is set while a declaration keeps the confirm time from starting.
	declaredUntil time.Time
	// otherPage is when it pages for something that this sentence would not foretell: now, in an incident. It is for explain.
	otherPage time.Time

	brokers    brokerViews
	topics     topicList
	partitions int
}

// rules is the table of reasons, the gravest first.
var rules = slices.Concat(incidentRules, clientRules, []rule{recoveringRule}, milderRules)

var incidentRules = []rule{
	{
		reason: PartitionsOffline, verdict: Incident, traits: confirmed, needs: full,
		summary: "partitions have no leader, so they can be neither read nor written",
		action:  "Start the brokers that are down, beginning with the last to stop. Do not force an unclean election.",
		detect:  func(f *facts) match { return f.writes.harm.offline.match(f.brokers) },
		explain: func(_ *facts, m match) (string, string) {
			return m.partitionsThat("has", "have", "no leader"), "reads and writes fail until an in-sync replica is back"
		},
	},
	{
		reason: UnderMinISR, verdict: Incident, traits: confirmed | needsISRs, needs: full,
		summary: "partitions are under min ISR, so acks=all writes to them fail",
		action:  "Start the brokers that are down, and lift any throttle on those that are catching up.",
		detect:  func(f *facts) match { return f.writes.harm.underMinISR.match(f.brokers) },
		explain: func(f *facts, m match) (string, string) {
			switch fact := m.partitionsThat("is", "are", "under min ISR"); {
			case len(m.brokers) == 0:
				return fact, "acks=all writes fail until min ISR is no more than the number of replicas"
			case f.counts.lowered.count > 0:
				return fact, "that goes by min ISR as it was before it was lowered, until a replica is back in sync"
			default:
				return fact, "acks=all writes fail until a replica is back in sync"
			}
		},
	},
	{
		reason: MultipleBrokersDown, verdict: Incident, traits: confirmed, needs: full,
		summary: "more than one broker is down",
		action:  "Find what is stopping brokers, halt it, and start them again.",
		detect: func(f *facts) match {
			away := f.brokers.that((*brokerView).unlisted)
			return match{found: !away.asOne(), brokers: away, declaredUntil: f.rackDeclaredUntil(away)}
		},
		waived: func(f *facts, named brokerViews, held bool) bool {
			return !f.rackDeclaredUntil(named).IsZero() || held && len(named) > 1 && named.all((*brokerView).unlisted) && named.asOne()
		},
		explain: func(_ *facts, m match) (string, string) {
			return m.brokers.are() + " away at the same time", "restart no other broker until they are back"
		},
	},
	{
		reason: NoController, verdict: Incident, traits: confirmed, needs: brokersOnly,
		summary: "there is no controller, so no leader can be replaced",
		action:  "Bring back a majority of the controllers, or of ZooKeeper.",
		detect:  func(f *facts) match { return match{found: f.controller.missing()} },
		explain: func(f *facts, _ match) (string, string) {
			fact, advice := "ZooKeeper names no controller", "check ZooKeeper"
			if f.controller.kraft {
				fact, advice = "the controller quorum has committed nothing for "+span(f.controller.stalled), f.voters.advice()
			}
			return fact, advice + ", as no failed leader can be replaced until a controller is back"
		},
	},
	{
		reason: LogDirOffline, verdict: Incident, traits: confirmed, needs: full,
		summary: "a broker has lost a log directory",
		action:  "Check that broker's disks for errors and free space. Repair the volume, then restart that broker.",
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool {
				if dirs := f.logDirs(b.ID); dirs != nil {
					return b.Listed && slices.ContainsFunc(dirs, func(dir LogDir) bool { return dir.Offline })
				}
				// With ZooKeeper, a controlled shutdown looks the same for a moment.
				return b.Listed && b.answers() && !b.gone() && b.counts.offline > 0 && b.counts.offline < b.counts.replicas
			})
		},
		explain: func(_ *facts, m match) (string, string) {
			return m.brokers.have() + " a failed log directory", "its replicas stay offline until the disk is mended and the broker restarted"
		},
	},
	{
		reason: ObserverPromoted, verdict: Incident, traits: confirmed, needs: full,
		summary: "an observer stands in for a replica that crashed",
		action:  "Bring back the crashed broker; the observer steps down by itself.",
		detect: func(f *facts) match {
			m := f.brokers.match(func(b *brokerView) bool { return b.departure() == Crash && b.counts.replaced.count > 0 })
			var names []string
			for _, b := range m.brokers {
				names = append(names, b.counts.replaced.names...)
			}
			m.topics = topicsNamed(names)
			return m
		},
		explain: func(f *facts, m match) (string, string) {
			standIns := f.brokers.that(func(observer *brokerView) bool {
				return m.brokers.any(func(b *brokerView) bool { return slices.Contains(b.counts.standIns, observer.ID) })
			})
			next := "writes go on, perhaps more slowly, until the synchronous replicas are back in sync"
			if !f.writesSafe() {
				next = "that lasts until the synchronous replicas are back in sync"
			}
			return fmt.Sprintf("%s %s promoted in %s after %s crashed", standIns.observers(), agree(len(standIns), "was", "were"), m.topics, m.brokers), next
		},
	},
	{
		reason: UncleanElection, verdict: Incident, traits: remembered, needs: full,
		summary: "an unclean election has lost acknowledged writes",
		action:  "Copy the former leader's log before it starts again, and tell the topic's owners.",
		detect:  func(f *facts) match { return f.losses.UncleanElections.match(f.brokers) },
		explain: func(f *facts, m match) (string, string) {
			lost := f.losses.UncleanElections
			return fmt.Sprintf("%s took over in %s without at least %s that had been committed", m.brokers, m.topics, count(lost.Offsets, "offset")),
				"those records are lost, and this holds until " + f.clock(lost.Last.Add(f.config.aftermath()))
		},
	},
	{
		reason: RecordsLost, verdict: Incident, traits: remembered, needs: full,
		summary: "a broker has come back without records of which it held the only replica",
		action:  "Stop that broker and put its old disk back, or restore the topics and tell their owners.",
		detect:  func(f *facts) match { return f.losses.Truncations.match(f.brokers) },
		explain: func(f *facts, m match) (string, string) {
			lost := f.losses.Truncations
			return fmt.Sprintf("%s back without at least %s of %s, which no other replica holds", m.brokers.are(), count(lost.Offsets, "offset"), m.topics),
				"those records are lost unless its disk comes back, and this holds until " + f.clock(lost.Last.Add(f.config.aftermath()))
		},
	},
	{
		reason: BrokerMismatch, verdict: Incident, traits: confirmed, needs: full,
		summary: "what answers at a broker's address is another broker, or follows another quorum",
		action:  "Stop that broker. Check its advertised.listeners, its node.id and the controllers that it names.",
		detect:  func(f *facts) match { return f.brokers.match((*brokerView).mismatched) },
		explain: func(_ *facts, m match) (string, string) {
			if split := m.brokers.that(func(b *brokerView) bool { return b.probe.Mismatch == OtherQuorum }); len(split) > 0 {
				return split.are() + " following another controller quorum than the rest", "writes that are acknowledged there never reach this cluster"
			}
			return "the address of " + m.brokers.String() + " leads to another broker", "clients cannot reach the partitions that it leads"
		},
	},
	{
		reason: BrokerUnreachable, verdict: Incident, traits: needsISRs, needs: full,
		summary: "a broker that the cluster still lists does not answer",
		action:  "Check that broker's listener, certificate and network path from a client's side.",
		detect: func(f *facts) match {
			if !f.brokers.any((*brokerView).answers) {
				return match{} // the fault may be ours, and NoData will say so
			}
			silent := f.brokers.that(func(b *brokerView) bool { return b.counts.replicas > 0 && b.silent() })
			return silent.byDeadline(func(b *brokerView) time.Time { return b.Probes.SilentSince.Add(f.config.UnreachableBudget) })
		},
		explain: func(f *facts, m match) (string, string) {
			return m.brokers.are() + " listed but silent for " + span(f.age(m.due)+f.config.UnreachableBudget),
				"clients may be cut off too until that ends"
		},
	},
	{
		reason: MetadataDiverged, verdict: Incident, needs: full,
		summary: "a broker is giving clients an outdated view of the cluster",
		action:  "Restore that broker's path to the controllers, or stop it so that clients move on.",
		detect: func(f *facts) match {
			cutOff := f.brokers.that((*brokerView).cutOff)
			return cutOff.byDeadline(func(b *brokerView) time.Time { return b.Probes.StaleSince.Add(f.config.UnreachableBudget) })
		},
		explain: func(f *facts, m match) (string, string) {
			return m.brokers.have() + " served an outdated view of the cluster for " + span(f.age(m.due)+f.config.UnreachableBudget),
				"clients that believe it will fail until it reaches the controller again"
		},
	},
	{
		reason: BrokerOverdue, verdict: Incident, needs: full,
		summary: "a broker has not come back in time",
		action:  "Read that broker's log. If it is recovering its logs, let it finish; if it is not running, start it.",
		detect:  func(f *facts) match { return f.brokers.byDeadline((*brokerView).overdueAt) },
		waived: func(f *facts, named brokerViews, held bool) bool {
			return named.all(func(b *brokerView) bool { return b.declared() || held && f.now.Before(b.overdueAt()) })
		},
		explain: func(_ *facts, m match) (string, string) {
			return m.brokers.are() + " overdue: away " + span(m.brokers.longestAway()),
				"restart no other broker until " + agree(len(m.brokers), "it is", "they are") + " back in sync"
		},
	},
	{
		reason: ReplicationStalled, verdict: Incident, needs: full,
		summary: "replicas are out of sync and not catching up",
		action:  "Look for a replication throttle, a full disk or fetcher errors on that broker.",
		detect:  func(f *facts) match { return f.brokers.byDeadline((*brokerView).stallsAt) },
		waived: func(f *facts, named brokerViews, held bool) bool {
			// Progress puts off the deadline too, but that is a recovery.
			return named.all(func(b *brokerView) bool {
				return b.declared() || held && f.now.Before(b.stallsAt()) && b.CatchUp.Stalled > 0
			})
		},
		explain: func(_ *facts, m match) (string, string) {
			return fmt.Sprintf("%s made no progress for %s: %s", m.brokers.have(), span(m.brokers.longestStall()), m.brokers.backlog()),
				"restart no other broker until replication moves"
		},
	},
	{
		reason: RepeatedCrashes, verdict: Incident, traits: remembered | needsISRs, needs: full,
		summary: "brokers have crashed twice within an hour",
		action:  "Look for a shared cause: out-of-memory kills, liveness probes, too short a grace period.",
		detect: func(f *facts) match {
			c := f.history.crashes
			return match{found: !c.Repeated.IsZero() && f.age(c.Repeated) < f.config.aftermath(), brokers: f.brokers.named(c.Brokers)}
		},
		explain: func(f *facts, m match) (string, string) {
			fact := "two crashes within an hour"
			if len(m.brokers) > 0 {
				fact += ", of " + m.brokers.String()
			}
			return fact, "look for a common cause, as this holds until " + f.clock(f.history.crashes.Repeated.Add(f.config.aftermath()))
		},
	},
	{
		reason: RestartLoop, verdict: Incident, traits: remembered, needs: full,
		summary: "a broker keeps restarting",
		action:  "Find what keeps restarting that broker, and halt it.",
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool { return f.history.restarts[b.ID] > f.config.MaxRestarts })
		},
		waived: func(f *facts, named brokerViews, held bool) bool {
			return held && f.history.restarts != nil && named.all(func(b *brokerView) bool { return f.history.restarts[b.ID] <= f.config.MaxRestarts })
		},
		explain: func(f *facts, m match) (string, string) {
			return fmt.Sprintf("%s restarted more than %s in one event", m.brokers.have(), count(f.config.MaxRestarts, "time")),
				"this holds until the cluster has been whole for " + span(f.config.Linger)
		},
	},
}

// clientRules page for failures that add up, where no row of incidentRules explains them.
var clientRules = []rule{
	{
		reason: ClientsFailing, verdict: Incident, needs: full,
		summary: "clients keep failing to write, read or commit",
		action:  "Restart no other broker. Check those named for long pauses, a slow disk, a changed setting or a broken path.",
		detect: func(f *facts) match {
			m := f.clients.failures.match(f, f.judged.holds(ClientsFailing), f.judged.LastCause)
			if m.found {
				m.due = earliest(f.clients.unbrokenDue, m.due)
			}
			return m
		},
		explain: func(f *facts, m match) (string, string) {
			return f.clients.failures.explain(f, m), "this holds until that has stayed away"
		},
	},
	{
		reason: ConnectionsFailing, verdict: Incident, needs: full,
		summary: "brokers keep their old connections, but take no new ones",
		action:  "Restart no client. Check those brokers' certificates, logins and connection limits, and the path to them.",
		detect: func(f *facts) match {
			return f.clients.connectFailures.match(f, f.judged.holds(ConnectionsFailing), f.judged.LastCause)
		},
		explain: func(f *facts, m match) (string, string) {
			return f.clients.connectFailures.explain(f, m), "a client that is connected works only until it reconnects"
		},
	},
}

func (v failureView) explain(f *facts, m match) string {
	fact := "clients have been failing for " + span(v.total(f.tick)) + " of the last " + span(failureWindow)
	if len(m.brokers) > 0 {
		fact += ", at " + m.brokers.String()
	}
	return fact + ": most recently, " + v.last().What
}

// recoveringRule keeps an incident open that no other rule explains any longer.
var recoveringRule = rule{
	reason: Recovering, verdict: Incident, traits: remembered, needs: full,
	detect: func(f *facts) match {
		if open := f.judged.Incident; open == nil || open.Explained.Equal(f.now) {
			return match{}
		}
		// Waiting for a declared broker would keep the page open for hours, with nothing left to do.
		mended := later(f.wholeness.WholeSince, f.wholeness.OnlyDeclaredSince)
		recovered := !mended.IsZero() && f.lasted(later(mended, f.judged.LastCause), f.config.Confirm)
		return match{found: !recovered, brokers: f.brokers.that(func(b *brokerView) bool { return b.gone() || b.behind() })}
	},
	explain: func(f *facts, m match) (string, string) {
		fact, whole := "the incident's cause has cleared", "the cluster"
		awaited := m.brokers.that(func(b *brokerView) bool { return !b.declared() })
		gone := awaited.that((*brokerView).gone)
		outOfTouch := f.brokers.that(func(b *brokerView) bool { return b.unanswering() || b.cutOff() })
		switch {
		case len(gone) > 0:
			fact = "the incident is not over: " + gone.are() + " still away"
		case len(outOfTouch) > 0:
			fact = "the incident is not over: " + outOfTouch.are() + " out of touch"
		case !f.controller.seen && slices.Contains(f.judged.Incident.Reasons, NoController):
			fact = "the incident is not over: no controller has been seen yet"
		case len(awaited) > 0:
			fact += ", but " + awaited.are() + " not yet in sync"
		case len(m.brokers) > 0:
			fact = "all that is left of the incident is the declared maintenance of " + m.brokers.String()
		}
		if len(awaited) < len(m.brokers) {
			whole = "the rest of the cluster"
		}
		return fact, "it ends once " + whole + " has stayed whole for " + span(f.config.Confirm)
	},
}

var milderRules = []rule{
	{
		reason: NoData, verdict: Unknown,
		detect: func(f *facts) match { return match{found: f.visibility == blind} },
		explain: func(f *facts, _ match) (string, string) {
			fact := "no broker has given usable metadata yet"
			if f.observed.Metadata != nil {
				fact = "no broker has given usable metadata for " + span(f.observed.MetadataAge)
				if probes := f.observed.Probes; len(probes) > 0 && !slices.ContainsFunc(probes, func(p Probe) bool { return p.Outcome == Answered }) {
					fact = "no broker answers, and none has given usable metadata for " + span(f.observed.MetadataAge)
				}
			}
			if detail := f.observed.Trouble.Detail; detail != "" {
				fact += " (" + strings.TrimSuffix(detail, ".") + ")"
			}
			return fact, "nothing is suppressed until one does"
		},
	},
	{
		reason: NoTopics, verdict: Unknown,
		detect: func(f *facts) match { return match{found: f.visibility == brokersOnly} },
		explain: func(*facts, match) (string, string) {
			return "the cluster shows no topics: it is empty, or we lack Describe on them", "nothing is suppressed until one appears"
		},
	},
	{
		reason: ClusterIDChanged, verdict: Unknown,
		detect: func(f *facts) match { return match{found: f.visibility == otherCluster} },
		explain: func(f *facts, _ match) (string, string) {
			return fmt.Sprintf("cluster %s answers in place of %s", f.observed.Metadata.ClusterID, f.clusterID),
				"it is adopted at " + f.clock(f.otherSince.Add(f.config.memory())) + " if that lasts"
		},
	},
	{
		reason: ISRNotReported, verdict: Unknown,
		detect: func(f *facts) match { return match{found: f.isrNotReported} },
		explain: func(*facts, match) (string, string) {
			return "these brokers do not report which replicas are in sync, as with Redpanda and Event Hubs",
				"a restart cannot be told from an incident, so nothing is suppressed"
		},
	},
	{
		reason: ZooKeeperUnreachable, verdict: Degraded, needs: brokersOnly,
		summary: "the brokers get no answer from ZooKeeper",
		detect:  func(f *facts) match { return match{found: f.controller.zooKeeperLost > 0} },
		explain: func(f *facts, _ match) (string, string) {
			return "the brokers have had no answer from ZooKeeper for " + span(f.controller.zooKeeperLost),
				"writes go on, but no failed leader can be replaced, so restart no broker"
		},
	},
	{
		reason: LoginRefused, verdict: Degraded, needs: brokersOnly,
		summary: "every broker refuses rollcall's login, and may refuse other clients' too",
		detect: func(f *facts) match {
			// Once the old connections have gone too, NoData will say so.
			return match{found: f.observed.LoginRefused >= leastFailureBudget && f.observed.Trouble.Cause == ""}
		},
		explain: func(f *facts, _ match) (string, string) {
			return "every broker has refused our login on new connections for " + span(f.observed.LoginRefused),
				"either our credentials have lapsed or no client can log in, so nothing is suppressed"
		},
	},
	{
		reason: DepartureUnseen, verdict: Degraded, needs: full,
		summary: "a broker is away, and rollcall did not see how it left",
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool { return b.gone() && b.Absence.Unseen && !b.declared() })
		},
		explain: func(f *facts, m match) (string, string) {
			next := "nothing is suppressed"
			if page := f.ifNotBack(m); page != "" {
				next += ", and it " + page
			}
			return fmt.Sprintf("%s away and nobody saw why: missed for %s, %s", m.brokers.are(), span(m.brokers.longestAway()), f.forClients()), next
		},
	},
	{
		reason: ReplicasLagging, verdict: Degraded, traits: confirmed, needs: full,
		summary: "replicas are out of sync, and no restart explains it",
		detect: func(f *facts) match {
			lagging := f.brokers.that(func(b *brokerView) bool { return b.behind() && !b.backFromRestart() })
			if m := lagging.match(func(b *brokerView) bool { return b.counts.Missing > b.counts.inNewTopics }); m.found {
				return m
			}
			return match{found: len(lagging) > 0, excused: true, brokers: lagging}
		},
		explain: func(f *facts, m match) (string, string) {
			if m.excused {
				return m.brokers.are() + " lagging in a new topic: " + m.brokers.backlog(), "it has a minute to settle"
			}
			fact := m.brokers.are() + " lagging with no restart to explain it: " + m.brokers.backlog()
			// Then the fault is more likely the leader's than theirs.
			if leader := f.brokers.find(m.brokers[0].counts.laggingBehind); leader != nil && len(m.brokers) > 1 &&
				!m.brokers.any(func(b *brokerView) bool { return b.counts.laggingBehind != leader.ID }) {
				fact += ", all behind their leader, " + leader.String()
			}
			return fact, f.ifNoProgress(m)
		},
	},
	{
		reason: BrokerCrashed, verdict: Degraded, traits: suppresses | needsISRs, needs: full,
		summary: "a broker stopped without a controlled shutdown",
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool { return b.departure() == Crash })
		},
		explain: func(f *facts, m match) (string, string) {
			switch are := agree(len(m.brokers), "is", "are"); {
			case m.brokers.any((*brokerView).gone):
				return fmt.Sprintf("%s crashed: %s", m.brokers, clauses(m.brokers.awayFor(), f.forClients(), f.ifNotBack(m))), ""
			case m.brokers.any((*brokerView).behind):
				return fmt.Sprintf("%s crashed and %s back: %s", m.brokers, are, clauses(m.brokers.backlog(), f.forClients(), f.ifNoProgress(m))), ""
			default:
				return fmt.Sprintf("%s crashed and %s back in sync", m.brokers, are), "another crash within the hour pages"
			}
		},
	},
	{
		reason: CatchupSlow, verdict: Degraded, traits: suppresses, needs: full,
		summary: "a broker is catching up, but slowly",
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool {
				return b.catchingUp() && !b.stalled() && !b.declared() && b.CatchUp.Spent >= f.config.CatchupBudget
			})
		},
		explain: func(f *facts, m match) (string, string) {
			return fmt.Sprintf("%s still catching up after more than %s: %s",
				m.brokers.are(), span(f.config.CatchupBudget), clauses(m.brokers.backlog(), f.ifNoProgress(m))), ""
		},
	},
	{
		reason: BrokerRestarting, verdict: Maintenance, traits: suppresses, needs: full,
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool { return b.restarting() && f.now.Before(b.overdueAt()) })
		},
		explain: func(f *facts, m match) (string, string) {
			where := "shutting down"
			if m.brokers.any((*brokerView).unlisted) {
				where = m.brokers.awayFor()
			}
			doing := "restarting"
			if m.brokers.all((*brokerView).declared) {
				doing = "in declared maintenance"
			}
			return fmt.Sprintf("%s %s: %s", m.brokers.are(), doing, clauses(where, f.forClients(), f.ifNotBack(m))), ""
		},
	},
	{
		reason: CatchingUp, verdict: Maintenance, traits: suppresses, needs: full,
		detect: func(f *facts) match {
			return f.brokers.match(func(b *brokerView) bool { return b.backFromRestart() && !b.stalled() })
		},
		explain: func(f *facts, m match) (string, string) {
			return fmt.Sprintf("%s back and catching up: %s", m.brokers.are(), clauses(m.brokers.backlog(), f.forClients(), f.ifNoProgress(m))), ""
		},
	},
}

func (v brokerViews) match(test func(*brokerView) bool) match {
	found := v.that(test)
	return match{found: len(found) > 0, brokers: found}
}

// byDeadline matches the brokers whose deadline has passed or, failing that, the
// one whose deadline comes first. A zero deadline is none.
func (v brokerViews) byDeadline(deadline func(*brokerView) time.Time) match {
	var m match
	for _, b := range v {
		if due := deadline(b); !due.IsZero() && (!m.found || due.Before(m.due)) {
			m = match{found: true, due: due, brokers: brokerViews{b}}
		}
	}
	if late := v.that(func(b *brokerView) bool { return m.found && b.t.lasted(deadline(b), 0) }); len(late) > 0 {
		m.brokers = late
	}
	return m
}

func (d damage) match(brokers brokerViews) match {
	return match{found: d.partitions > 0, brokers: brokers.named(d.culprits), topics: d.topics, partitions: d.partitions}
}
