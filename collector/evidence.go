package collector

import (
	"context"
	"errors"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// requestTimeout is for a request that a broker answers by itself.
	requestTimeout = 5 * time.Second
	// refusalRetry is slow because each refusal is a line in the broker's authorizer log.
	refusalRetry = time.Minute
)

// evidence is what we know of one cluster beyond its Metadata. Each kind is
// fetched by a request: a job that is never started while its last is out.
type evidence struct {
	life context.Context
	end  context.CancelFunc
	// started holds the requests that may be out and are worth waiting for.
	started batch
	access  map[detector.EvidenceKind]access

	forwarding    forwarding
	quorum        quorumState
	reassignments reassignmentState
	configs       configState
	lags          lagState
	handovers     handoverState
	truncations   truncationState
	commits       commitState
	coordinators  coordinators
	groups        groupState
	leaderships   *leaderships
	disks         map[detector.BrokerID]*diskState
	hidden        hiddenState
}

type access struct {
	detector.Evidence
	learned time.Time
}

func newEvidence(parent context.Context) *evidence {
	ev := &evidence{access: map[detector.EvidenceKind]access{}, disks: map[detector.BrokerID]*diskState{}}
	ev.life, ev.end = context.WithCancel(parent)
	return ev
}

// A request is one kind of question, and when it was last put.
type request struct {
	job  *job
	last time.Time
}

func (e *request) due(interval time.Duration) bool { return !e.job.out() && due(e.last, interval) }

func (c *Collector) run(e *request, timeout time.Duration, w work) {
	e.job, e.last = c.jobs.start(c.evidence.life, timeout, w), time.Now()
	c.evidence.started = append(c.evidence.started, e.job)
}

// expireEvidence makes due every kind of evidence that Refresh does not.
func (c *Collector) expireEvidence() {
	var never time.Time
	ev := c.evidence
	ev.commits.swept, ev.commits.last, ev.truncations.last = never, never, never
	for _, m := range c.members {
		m.dial.next, m.coordinator.request.last, m.coordinator.groups.counted = never, never, never
	}
	ev.reassignments.asked, ev.lags.last, ev.handovers.last, ev.hidden.last = never, never, never, never
	ev.configs.expire()
	for _, d := range ev.disks {
		d.last = never
	}
}

// undecided reports whether something has failed that may yet prove to be a moment's wait.
func (c *Collector) undecided() bool {
	return c.evidence.commits.undecided() || slices.ContainsFunc(c.members, func(m *member) bool { return m.dial.undecided() || m.coordinator.undecided() })
}

// startRequests starts those that are due, and returns them.
func (c *Collector) startRequests() batch {
	ev := c.evidence
	ev.started = slices.DeleteFunc(ev.started, func(j *job) bool { return !j.out() })
	earlier := len(ev.started)
	if c.view.metadata == nil {
		return nil
	}
	if sources := c.sources(c.view.source); len(sources) > 0 && sources[0].standing <= outsider &&
		sources[0].last.intro.ClusterID == c.view.metadata.ClusterID {
		c.readConfigs(sources)
		c.forward()
		c.findHiddenTopics(sources[0].endpoint)
		c.tryGroups(runnerUp(sources)) // so that the settings do not queue behind it
	}
	c.readDisks()
	c.watchCommits()
	c.measureLags()
	c.watchHandovers()
	c.watchTruncations()
	c.askCoordinators()
	c.dialAfresh()
	return ev.started[earlier:]
}

// runRequests starts those that are due, then those that had to wait for them.
// It reports whether all of these were back by the deadline.
func (c *Collector) runRequests(ctx context.Context, deadline time.Time) bool {
	for started := c.startRequests(); len(started) > 0; started = c.startRequests() {
		if !c.jobs.await(ctx, deadline, started.done) || passed(deadline) {
			return false
		}
	}
	return true
}

// finishRequests reports whether, by the deadline, none is out and none is due.
func (c *Collector) finishRequests(ctx context.Context, deadline time.Time) bool {
	return c.jobs.await(ctx, deadline, c.evidence.started.done) && c.runRequests(ctx, deadline)
}

func (c *Collector) reportEvidence(o *detector.Observation, now time.Time) {
	ev := c.evidence
	for _, kind := range detector.EvidenceKinds() {
		if a, known := ev.access[kind]; known {
			a.Available = a.Available && !c.outOfReach(kind, now)
			o.Evidence = append(o.Evidence, a.Evidence)
		}
	}
	o.QuorumAge, o.ZooKeeperWait, o.LoginRefused = ev.quorum.age(now), c.zooKeeperWait(now), c.loginRefused(now)
	o.Dials, o.Coordinators, o.Groups = c.reportDials(now), c.reportCoordinators(now), c.reportGroups()
	o.Quorum, o.Configs, o.Reassignments = ev.quorum.report(now), ev.configs.published, ev.reassignments.latest
	o.ReassignmentsAge = ev.reassignments.age(now)
	o.ConfigsAsOf, o.Disks, o.HiddenTopics = c.ConfigsAsOf(), c.reportDisks(), len(ev.hidden.topics)
	o.Lags, ev.lags.measured = ev.lags.measured, nil
	o.Handovers, ev.handovers.measured = ev.handovers.measured, nil
	o.StuckWrites, ev.commits.measured = ev.commits.measured, nil
	o.Truncations, ev.truncations.measured = ev.truncations.measured, nil
	o.Rebalanced, ev.groups.rebalanced = ev.groups.rebalanced, nil
}

// outOfReach reports whether evidence that the cluster grants cannot be had all the same.
func (c *Collector) outOfReach(kind detector.EvidenceKind, now time.Time) bool {
	switch ev := c.evidence; kind {
	case detector.EvidenceLogDirs:
		return ev.hidden.tooLarge || slices.ContainsFunc(c.members, func(m *member) bool { return ev.disks[m.id] != nil && ev.disks[m.id].tooLarge })
	case detector.EvidenceTopicConfigs:
		// Every call has been cut off, and no broker is left that may be asked.
		return !ev.configs.job.out() && c.zooKeeperWait(now) > 0
	default:
		return false
	}
}

// worthAsking is false for a while after a refusal.
func (ev *evidence) worthAsking(kind detector.EvidenceKind) bool {
	a := ev.access[kind]
	return a.Available || due(a.learned, refusalRetry)
}

func (ev *evidence) grant(kind detector.EvidenceKind) {
	ev.access[kind] = access{detector.Evidence{Kind: kind, Available: true}, time.Now()}
}

// withhold records a refusal, a lack of support or an answer over our limits, and reports whether err is one of those.
func (ev *evidence) withhold(kind detector.EvidenceKind, err error) bool {
	switch {
	case errors.Is(err, errDenied):
		ev.access[kind] = access{detector.Evidence{Kind: kind, Permission: permissionFor(kind)}, time.Now()}
	case errors.Is(err, wire.ErrUnsupported), errors.Is(err, wire.ErrTooLarge):
		ev.access[kind] = access{detector.Evidence{Kind: kind}, time.Now()}
	default:
		return false
	}
	return true
}

func permissionFor(kind detector.EvidenceKind) string {
	switch kind {
	case detector.EvidenceTopicConfigs:
		return "DescribeConfigs on every topic (MSK IAM: kafka-cluster:DescribeTopicDynamicConfiguration)"
	case detector.EvidenceOffsets:
		return "Describe on every topic (MSK IAM: kafka-cluster:DescribeTopic)"
	case detector.EvidenceGroups:
		return "Describe on groups named " + probeGroupPrefix + "* and on the topic " + offsetsTopic + " (MSK IAM: kafka-cluster:DescribeGroup and DescribeTopic)"
	default:
		return "Describe on the cluster (MSK IAM: kafka-cluster:DescribeCluster)"
	}
}
