package detector

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// counts are what one pass over the partitions found. That pass alone knows min
// ISR, observers, reassignments and fragility. It knows nothing of time or
// absences, so counts stand until their inputs change, and assessments share them.
type counts struct {
	// figures are those of the cluster that need nothing more.
	figures Cluster
	brokers map[BrokerID]*brokerCounts
	harms   []harmed
	// shrunk counts the ISRs that leave out a replica, and unassigned the leaders that name none.
	shrunk, unassigned int

	fragile, promoted, mismatched, moving, lowered topicList
	// excused holds the replicas outside their ISR that are not missing.
	excused map[replica]role
}

// of gives zeroes for a broker that is neither listed nor assigned anything.
func (n *counts) of(id BrokerID) *brokerCounts {
	if b := n.brokers[id]; b != nil {
		return b
	}
	return &brokerCounts{}
}

func (n *counts) harmsTopic(name string) bool {
	_, found := slices.BinarySearchFunc(n.harms, name, func(h harmed, name string) int { return cmp.Compare(h.topic, name) })
	return found
}

type replica struct {
	PartitionID
	broker BrokerID
}

// role is what an assigned replica is there for.
type role uint8

const (
	synchronous role = iota
	observer
	adding
)

// brokerCounts are the counts of one broker.
type brokerCounts struct {
	replicaCounts
	id     BrokerID
	listed bool
	// rack numbers its rack from 1; it is 0 where that is not known.
	rack int

	replicas, preferred, offline int
	// Some of the missing replicas may be no fault: those in new topics, and
	// those that might be observers, under a placement that does not match.
	inNewTopics, maybeObservers int
	// inOverlap counts its missing replicas whose partition lacks another too, and has none to spare.
	inOverlap int
	// keptInISR counts the ISRs that name it beside a leader, though it is not listed.
	keptInISR int
	// laggingBehind is the one leader of all its missing replicas, or NoBroker.
	laggingBehind BrokerID
	// replaced is where an observer stands in for it, and standIns are those observers' brokers.
	replaced topicList
	standIns []BrokerID
	// promoted means that one of its own observers is in an ISR.
	promoted bool

	// Where writes would stop without it, and where only an assumed min ISR
	// could say whether they would.
	needed, neededByFragile, assumed topicList
}

// replicaCounts are those that are compared from step to step.
type replicaCounts struct {
	// Shared counts the ISRs that it is in with others, and SharedLed those of
	// them that it leads.
	Shared    int `json:"shared"`
	SharedLed int `json:"shared_led"`
	Led       int `json:"led"`
	Missing   int `json:"missing"`
	// Leaderless counts its replicas of partitions that have no leader.
	Leaderless int `json:"leaderless,omitempty"`
}

func (b *brokerCounts) certainlyMissing() int { return b.Missing - b.inNewTopics - b.maybeObservers }

// harmed is those partitions of one topic that are harmed in the same way.
type harmed struct {
	topic      string
	partitions int
	offline    bool
	fragile    bool
	ignored    bool
	// isNew means that the topic is in its grace, and worked that it was seen unharmed in that.
	isNew, worked bool
	// culprits are the brokers whose replicas they lack. Fragile partitions
	// are grouped only where those are the same.
	culprits []BrokerID
}

// A counter is a count under way.
type counter struct {
	*counts
	config  *Config
	changes topicChanges
	configs map[string]TopicConfig
	moves   map[PartitionID]Move
	// withMoves holds the topics that moves names.
	withMoves map[string]bool
	// racks numbers the racks that are known, those of absent brokers too.
	racks map[string]int
	// recent is a direct-mapped cache before the map of brokers, whose hashing would
	// otherwise be most of the cost of a count.
	recent [256]*brokerCounts
	slots  slots
	// members is reused from one partition to the next.
	members []member
}

func newCounter(config *Config, changes topicChanges, o *Observation, listed []listing) *counter {
	c := &counter{
		counts: &counts{brokers: map[BrokerID]*brokerCounts{}, excused: map[replica]role{}},
		config: config, changes: changes, racks: map[string]int{}, withMoves: map[string]bool{},
	}
	if o.Configs != nil {
		c.configs = o.Configs.Topics
	}
	if o.Reassignments != nil {
		c.moves = o.Reassignments.Moves
	}
	for id := range c.moves {
		c.withMoves[id.Topic] = true
	}
	for _, b := range listed {
		if b.rack != "" && c.racks[b.rack] == 0 {
			c.racks[b.rack] = len(c.racks) + 1
		}
		c.brokers[b.id] = &brokerCounts{id: b.id, listed: b.listed, rack: c.racks[b.rack]}
		c.slots.offer(c.brokers[b.id])
	}
	return c
}

func (c *counter) brokerOf(id BrokerID) *brokerCounts {
	slot := &c.recent[uint8(id)] //nolint:gosec // the low byte is what is wanted
	if *slot == nil || (*slot).id != id {
		if c.brokers[id] == nil {
			c.brokers[id] = &brokerCounts{id: id}
		}
		*slot = c.brokers[id]
	}
	return *slot
}

func (c *counter) count(m *Metadata) *counts {
	c.figures.Topics = len(m.Topics)
	for _, topic := range m.Topics {
		c.countTopic(topic, m.CapsMinISR)
	}
	c.flushSlots()

	kinds := WeaknessKinds()
	slices.SortStableFunc(c.figures.Weaknesses, func(a, b Weakness) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), compareInternalFirst(a.Topic, b.Topic))
	})
	// A broker that is neither listed nor assigned anything was decommissioned.
	maps.DeleteFunc(c.brokers, func(_ BrokerID, b *brokerCounts) bool { return !b.listed && b.replicas == 0 })
	return c.counts
}

// topicRules is how the partitions of one topic are judged, and what has been
// found in them so far.
type topicRules struct {
	TopicConfig
	name string
	// assumed means that its settings could not be read.
	assumed bool
	capped  bool
	// earlierMinISR is set if it was lowered in the open event.
	earlierMinISR          int
	isNew, worked, ignored bool
	joiners                []joiner
	hasMoves               bool

	// firstHarm is where its entries begin in the harms.
	firstHarm                              int
	single, noSpare, minISROne, sharedRack weakPartitions
	moving                                 bool
	plain                                  plain
}

type weakPartitions struct{ count, replicas, minISR int }

func (w *weakPartitions) add(count, replicas, minISR int) {
	if count > 0 && (w.count == 0 || replicas < w.replicas) {
		w.replicas, w.minISR = replicas, minISR
	}
	w.count += count
}

func (c *counter) countTopic(topic *Topic, capped bool) {
	t := c.rulesFor(topic.Name, capped)
	for r := row(topic.words); len(r) > 0; r = c.countPlain(&t, r.next()) {
		c.countPartition(&t, r.partition())
	}
	c.noteWeaknesses(&t, topic.Len())
}

func (c *counter) rulesFor(name string, capped bool) topicRules {
	config, read := c.configs[name]
	entry, isNew := c.changes.New[name]
	if !read {
		c.figures.MinISRAssumed++
	}
	return topicRules{
		TopicConfig: config, name: name, assumed: !read, capped: capped,
		earlierMinISR: c.changes.Lowered[name], joiners: c.changes.Joining[name], hasMoves: c.withMoves[name],
		isNew: isNew, worked: entry.Worked, ignored: c.config.ignores(name), firstHarm: len(c.harms),
	}
}

// minISR is the number of in-sync replicas that an acks=all write needs.
func (t *topicRules) minISR(assigned, synchronous int) int {
	const usualReplicas, usualMinISR = 3, 2
	switch {
	case t.assumed && synchronous >= usualReplicas:
		return usualMinISR
	case t.assumed:
		return 1
	}
	configured := t.MinISR
	if t.capped {
		configured = min(configured, assigned)
	}
	// Lowering a min ISR that could never be met is a repair, not a risk.
	return max(configured, min(t.earlierMinISR, synchronous), 1)
}

func (t *topicRules) joining(partition int32, id BrokerID) bool {
	return slices.ContainsFunc(t.joiners, func(j joiner) bool { return j.Partition == partition && j.Broker == id })
}

func (c *counter) noteWeaknesses(t *topicRules, partitions int) {
	note := func(kind WeaknessKind, w weakPartitions) {
		if w.count > 0 {
			c.figures.Weaknesses = append(c.figures.Weaknesses, Weakness{
				Kind: kind, Topic: t.name, Partitions: w.count, Replicas: w.replicas, MinISR: w.minISR,
				Internal: internalTopic(t.name), Ignored: t.ignored,
			})
		}
	}
	note(SingleReplica, t.single)
	note(NoSpareReplica, t.noSpare)
	note(MinISROne, t.minISROne)
	note(SharedRack, t.sharedRack)
	if t.UncleanElection {
		note(UncleanElectionEnabled, weakPartitions{count: partitions - t.single.count, minISR: t.MinISR})
	}
	if t.Throttled && !t.moving {
		note(LeftoverThrottle, weakPartitions{count: partitions, minISR: t.MinISR})
	}
}

// A plain partition is whole, can spare a replica, and has no special roles.
// Once one has been counted in full, the others of its topic and size can tell
// nothing new but who holds them. Nearly all are such, so they get a short cut.
type plain struct{ replicas, minISR int }

func (t *topicRules) notePlain(p *partition) {
	ordinary := !t.assumed && !t.hasMoves && t.Placement == nil
	if ordinary && p.led && p.inSync == len(p.members) && !p.fragile() {
		t.plain = plain{p.inSync, p.minISR}
	}
}

// slots count the plain partitions of listed brokers, by the low byte of their
// ids. The partitions of a broker whose slot is taken are counted in full.
type slots [256]slot

type slot struct {
	id                       BrokerID
	replicas, preferred, led int32
	// rack has one bit set, or none while the slot is empty.
	rack uint64
}

func (s *slots) of(id BrokerID) *slot { return &s[uint8(id)] } //nolint:gosec // the low byte is what is wanted

func (s *slots) offer(b *brokerCounts) {
	if b.listed {
		*s.of(b.id) = slot{id: b.id, rack: 1 << (b.rack & 63)}
	}
}

// countPlain does what countPartition would for the plain partitions with which r begins, and returns the rest.
func (c *counter) countPlain(t *topicRules, r row) row {
	n, counted := t.plain.replicas, 0
	size, lengths, racks := headerWords+n, packLengths(n, 0, 0)|wholeISR, min(n, len(c.racks))
	for ; len(r) > 0 && r.lengths() == lengths; r = r[size:] {
		leader, replicas := r.leader(), r[headerWords:size]
		if !c.slots.holdPlain(leader, replicas, racks) {
			break
		}
		for _, id := range replicas {
			c.slots.of(id).replicas++
		}
		c.slots.of(replicas[0]).preferred++
		c.slots.of(leader).led++
		if counted++; leader != replicas[0] {
			c.figures.LeaderImbalance++
		}
	}
	if c.figures.Partitions += counted; t.plain.minISR == 1 {
		t.minISROne.add(counted, n, 1)
	}
	return r
}

// holdPlain reports whether the replicas have slots and are on that many racks, and one of them leads.
func (s *slots) holdPlain(leader BrokerID, replicas []BrokerID, racks int) bool {
	var used uint64
	for _, id := range replicas {
		slot := s.of(id)
		if slot.id != id || slot.rack == 0 {
			return false
		}
		used |= slot.rack
	}
	return slices.Contains(replicas, leader) && bits.OnesCount64(used) >= racks
}

// flushSlots moves the slots' counts to the brokers'.
func (c *counter) flushSlots() {
	for i, s := range c.slots {
		if s.replicas == 0 {
			continue
		}
		b := c.brokers[s.id]
		b.replicas, b.Shared = b.replicas+int(s.replicas), b.Shared+int(s.replicas)
		b.Led, b.SharedLed = b.Led+int(s.led), b.SharedLed+int(s.led)
		b.preferred += int(s.preferred)
		c.slots[i] = slot{id: s.id, rack: s.rack}
	}
}
