package detector_test

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"rollcall/detector"
)

type id = detector.BrokerID

// cluster is a puppet: it does nothing by itself, and shows what it is told
// to, at the collector's cadence. Scenarios and property tests pull its strings.
type cluster struct {
	now      time.Time
	poll     time.Duration
	id       string
	mode     detector.Mode
	uncapped bool
	nodes    map[id]*node
	topics   map[string]*topic

	controller    id
	voters        map[id]time.Time // when each stopped fetching; zero while it does
	quorumLost    bool
	noTicks       bool
	offset        int64
	blind         bool
	listAhead     bool // reassignments are read every round, and so ahead of Metadata
	listStale     bool // they are not read again
	moves         *detector.Reassignments
	listedAt      time.Time
	hideTopics    bool
	hidden        int
	denied        map[detector.EvidenceKind]bool
	msk           *detector.MSK
	handovers     []detector.Handover
	stuck         []detector.StuckWrite
	clockStep     time.Duration
	started       bool
	declared      []detector.Declaration
	declaredSoFar int
	clients

	// What the collector holds from its latest poll.
	polled   detector.Observation
	polledAt time.Time
	urgent   bool
}

type node struct {
	rack       string
	listed     bool
	outcome    detector.Outcome
	quietSince time.Time
	cutOffAt   int64 // the offset at which its view stopped; 0 while it has not
	failedDir  bool
	lag, rate  int64
	mismatch   detector.Mismatch
	latency    time.Duration
}

type topic struct {
	config     detector.TopicConfig
	partitions []*partition
}

type partition struct {
	leader                id
	replicas, isr, adding []id
	offline               []id
	observers             int
}

func newCluster(poll time.Duration) *cluster {
	return &cluster{
		now: time.Date(2026, 3, 14, 3, 0, 0, 0, time.UTC), poll: poll, id: "first", mode: detector.KRaft,
		nodes: map[id]*node{}, topics: map[string]*topic{}, denied: map[detector.EvidenceKind]bool{},
		controller: 100, voters: map[id]time.Time{100: {}}, offset: 1000,
	}
}

func (c *cluster) ids() []id { return slices.Sorted(maps.Keys(c.nodes)) }

func (c *cluster) addBroker(b id, rack string) {
	c.nodes[b] = &node{rack: rack, listed: true, outcome: detector.Answered}
}

func (c *cluster) addTopic(name string, minISR, observers int, assignments [][]id) *topic {
	t := &topic{config: detector.TopicConfig{MinISR: minISR}}
	for _, replicas := range assignments {
		p := &partition{replicas: replicas, observers: observers, leader: detector.NoBroker}
		p.isr = slices.DeleteFunc(slices.Clone(p.synchronous()), func(b id) bool { return !c.nodes[b].listed })
		if len(p.isr) > 0 {
			p.leader = p.isr[0]
		}
		t.partitions = append(t.partitions, p)
	}
	c.topics[name] = t
	return t
}

// striped gives one partition to each broker to lead.
func (c *cluster) striped(replicas int) [][]id {
	ids := c.ids()
	var assignments [][]id
	for i := range ids {
		assignments = append(assignments, slices.Concat(ids[i:], ids[:i])[:replicas])
	}
	return assignments
}

func (p *partition) synchronous() []id { return p.replicas[:len(p.replicas)-p.observers] }

func (c *cluster) partitions() []*partition {
	var all []*partition
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		all = append(all, c.topics[name].partitions...)
	}
	return all
}

// leave takes a broker out of an ISR. The last member stays, without a leader.
func (p *partition) leave(b id) {
	if len(p.isr) > 1 {
		p.isr = without(p.isr, b)
	}
	if p.leader == b {
		if p.leader = p.isr[0]; p.leader == b {
			p.leader = detector.NoBroker
		}
	}
}

func without(ids []id, b id) []id {
	return slices.DeleteFunc(slices.Clone(ids), func(other id) bool { return other == b })
}

func (c *cluster) drain(b id) {
	for _, p := range c.partitions() {
		p.leave(b)
	}
}

func (c *cluster) fence(b id) {
	c.drain(b)
	c.nodes[b].listed = false
	c.urgent = c.urgent || c.nodes[b].outcome != detector.Answered
}

func (c *cluster) list(b id) {
	c.nodes[b].listed = true
	for _, p := range c.partitions() {
		if p.leader == detector.NoBroker && slices.Contains(p.isr, b) {
			p.leader = b
		}
	}
}

// shrink drops a follower from up to n ISRs, as its leaders would.
func (c *cluster) shrink(b id, n int) {
	for _, p := range c.partitions() {
		if n > 0 && p.leader != b && p.leader != detector.NoBroker && slices.Contains(p.isr, b) {
			p.leave(b)
			n--
		}
	}
}

// rejoin puts a broker back in up to n ISRs.
func (c *cluster) rejoin(b id, n int) {
	for _, p := range c.partitions() {
		if n > 0 && p.leader != detector.NoBroker && slices.Contains(p.synchronous(), b) && !slices.Contains(p.isr, b) {
			p.isr, p.adding = append(slices.Clone(p.isr), b), without(p.adding, b)
			n--
		}
	}
}

func (c *cluster) setOutcome(b id, outcome detector.Outcome) {
	n := c.nodes[b]
	if n.outcome == detector.Answered {
		n.quietSince = c.now.Add(time.Second)
	}
	n.outcome, c.urgent = outcome, true
}

// observe lets a second go by.
func (c *cluster) observe() detector.Observation {
	c.now = c.now.Add(time.Second)
	if !c.quorumLost && !c.noTicks {
		c.offset += 2
	}
	silent := false
	for _, n := range c.nodes {
		n.lag = max(n.lag+n.rate, 0)
		silent = silent || n.listed && n.outcome != detector.Answered
	}

	for i := range c.stuck {
		c.stuck[i].Age += time.Second
	}

	c.polled.Lags, c.polled.StuckWrites = nil, nil
	due := !c.started || c.urgent || silent || c.now.Sub(c.polledAt) >= c.poll
	if due && !c.blind && c.anyAnswers() {
		c.polled, c.polledAt, c.urgent = c.fetch(), c.now, false
		c.polled.StuckWrites = slices.DeleteFunc(append([]detector.StuckWrite{}, c.stuck...), func(w detector.StuckWrite) bool { return w.Age < c.poll })
	}
	c.readList()
	o := c.polled
	o.At, o.First, o.MetadataAge = c.now, !c.started, c.now.Sub(c.polledAt)
	o.Probes, o.MSK, o.Handovers, o.ClockStep = c.probes(), c.msk, c.handovers, c.clockStep
	if c.blind || !c.anyAnswers() {
		o.Trouble = detector.Trouble{Cause: detector.CauseUnreachable, Detail: "connection refused"}
	}
	if o.Quorum != nil && o.Quorum.Leader != detector.NoBroker {
		o.QuorumAge = o.MetadataAge + time.Millisecond
	}
	o.Declarations, o.Reassignments, o.ReassignmentsAge = c.declared, c.moves, c.now.Sub(c.listedAt)
	c.fill(&o)
	c.started, c.handovers, c.clockStep = true, nil, 0
	return o
}

func (c *cluster) readList() {
	switch {
	case c.listStale:
	case c.listAhead:
		c.moves, c.listedAt = c.fetch().Reassignments, c.now
	default:
		c.moves, c.listedAt = c.polled.Reassignments, c.polledAt
	}
}

func (c *cluster) anyAnswers() bool {
	return slices.ContainsFunc(c.ids(), func(b id) bool { return c.nodes[b].outcome == detector.Answered })
}

func (c *cluster) probes() []detector.Probe {
	var probes []detector.Probe
	for _, b := range c.ids() {
		n := c.nodes[b]
		if n.outcome == 0 {
			continue
		}
		p := detector.Probe{Broker: b, Outcome: n.outcome, Mismatch: n.mismatch}
		if n.outcome == detector.Answered {
			p.Age, p.Latency = n.latency, n.latency
		}
		switch {
		case c.blind:
			p.Outcome = detector.Failed
		case n.outcome == detector.Waiting:
			p.Age = c.now.Sub(n.quietSince)
		case n.outcome != detector.Answered:
		case c.mode == detector.KRaft:
			p.MetadataOffset = cmp.Or(n.cutOffAt, c.offset)
		default:
			p.Dissents = n.cutOffAt > 0 && !n.listed
		}
		probes = append(probes, p)
	}
	return probes
}

func (c *cluster) fetch() detector.Observation {
	o := detector.Observation{
		Metadata:     &detector.Metadata{ClusterID: c.id, Mode: c.mode, Controller: detector.NoBroker, CapsMinISR: !c.uncapped},
		HiddenTopics: c.hidden,
	}
	if c.mode == detector.ZooKeeper {
		o.Metadata.Controller = c.controller
	} else if !c.denied[detector.EvidenceQuorum] {
		o.Quorum = c.quorum()
	}
	for _, b := range c.ids() {
		n := c.nodes[b]
		if n.listed {
			o.Metadata.Brokers = append(o.Metadata.Brokers, detector.Node{ID: b, Rack: n.rack})
		}
		if n.outcome == detector.Answered && !c.denied[detector.EvidenceLogDirs] {
			o.Disks = append(o.Disks, detector.Disks{Broker: b, Dirs: []detector.LogDir{{Path: "/data", Offline: n.failedDir}}})
		}
	}
	for _, kind := range detector.EvidenceKinds() {
		if c.denied[kind] {
			o.Evidence = append(o.Evidence, detector.Evidence{Kind: kind, Permission: "the permission for " + string(kind)})
		}
	}
	if !c.hideTopics {
		c.fetchTopics(&o)
	}
	return o
}

func (c *cluster) fetchTopics(o *detector.Observation) {
	configs, moves := map[string]detector.TopicConfig{}, map[detector.PartitionID]detector.Move{}
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		var partitions []detector.Partition
		for i, p := range c.topics[name].partitions {
			at := detector.PartitionID{Topic: name, Index: int32(i)}
			partitions = append(partitions, detector.Partition{Index: at.Index, Leader: p.leader, Replicas: p.replicas, ISR: p.isr, Offline: p.offline})
			if len(p.adding) > 0 {
				moves[at] = detector.Move{Adding: p.adding}
			}
			for _, b := range p.replicas {
				if n := c.nodes[b]; n.listed && n.lag > 0 && !slices.Contains(p.isr, b) && !c.denied[detector.EvidenceOffsets] {
					o.Lags = append(o.Lags, detector.Lag{Partition: at, Broker: b, Offsets: n.lag})
				}
			}
		}
		o.Metadata.Topics = append(o.Metadata.Topics, detector.NewTopic(name, [16]byte{}, partitions))
		configs[name] = c.topics[name].config
	}
	if !c.denied[detector.EvidenceTopicConfigs] {
		o.Configs = &detector.Configs{Topics: configs}
	}
	if !c.denied[detector.EvidenceReassignments] {
		o.Reassignments = &detector.Reassignments{Moves: moves}
	}
}

func (c *cluster) quorum() *detector.Quorum {
	if c.quorumLost {
		return &detector.Quorum{Leader: detector.NoBroker}
	}
	q := &detector.Quorum{Leader: c.controller}
	for _, v := range slices.Sorted(maps.Keys(c.voters)) {
		voter := detector.Voter{ID: v}
		if stopped := c.voters[v]; !stopped.IsZero() {
			voter.Quiet = c.now.Sub(stopped)
		}
		q.Voters = append(q.Voters, voter)
	}
	return q
}
