package detector

import "slices"

// A member is one assigned replica of the partition being counted.
type member struct {
	*brokerCounts
	role role
	// inSync means in the ISR and listed. An ISR can name a broker that is gone.
	inSync bool
}

func (m member) missing() bool          { return m.role == synchronous && !m.inSync }
func (m member) promotedObserver() bool { return m.role == observer && m.inSync }

// partition is a Partition with its roles and min ISR worked out.
type partition struct {
	Partition
	members []member

	synchronous, inSync, missing, promoted int
	minISR                                 int
	led                                    bool
	// mismatched means that its placement does not say who the observers are.
	mismatched bool
}

// fragile partitions go down in every restart. The present ISR plays no part.
func (p *partition) fragile() bool { return p.synchronous <= p.minISR }

func (c *counter) countPartition(t *topicRules, raw Partition) {
	if len(raw.Replicas) == 0 && raw.Leader != NoBroker {
		c.figures.Partitions++
		c.unassigned++
		return
	}
	if len(raw.ISR) < len(raw.Replicas) {
		c.shrunk++
	}
	p := partition{Partition: raw}
	c.assignRoles(t, &p)
	for _, m := range p.members {
		if m.role == synchronous {
			p.synchronous++
		}
		if m.inSync {
			p.inSync++
		}
		if m.missing() {
			p.missing++
		}
		if m.promotedObserver() {
			p.promoted++
		}
		p.led = p.led || m.id == p.Leader && m.listed
	}
	p.led = p.led || p.Leader == UnaddressedLeader
	p.minISR = t.minISR(len(p.members), p.synchronous)

	c.countHealth(t, &p)
	c.countWeakness(t, &p)
	for _, m := range p.members {
		c.countMember(t, &p, m)
	}
	t.notePlain(&p)
}

// assignRoles decides which replicas are observers and which are being added.
func (c *counter) assignRoles(t *topicRules, p *partition) {
	var move Move
	moving := false
	if t.hasMoves {
		move, moving = c.moves[PartitionID{t.name, p.Index}]
	}
	c.members = c.members[:0]
	for _, id := range p.Replicas {
		m := member{brokerCounts: c.brokerOf(id)}
		m.inSync = m.listed && slices.Contains(p.ISR, id)
		if slices.Contains(move.Adding, id) || !m.inSync && t.joining(p.Index, id) {
			m.role, moving = adding, true
		}
		c.members = append(c.members, m)
	}
	p.members = c.members

	if moving {
		c.figures.Reassigning++
		c.moving.add(t.name)
		t.moving = true
	}
	if t.Placement != nil {
		if p.mismatched = !c.markObservers(t.Placement, p.members, move.Removing); p.mismatched && !moving {
			c.mismatched.add(t.name)
		}
	}
}

func (c *counter) countHealth(t *topicRules, p *partition) {
	f := &c.figures
	f.Partitions++
	if p.missing > 0 {
		f.UnderReplicated++
	}
	if p.led && len(p.Replicas) > 0 && p.Leader != p.Replicas[0] {
		f.LeaderImbalance++
	}
	if p.promoted > 0 {
		c.promoted.add(t.name)
	}
	if t.earlierMinISR > 0 && p.minISR > t.MinISR {
		c.lowered.add(t.name)
	}

	margin := p.inSync - p.minISR
	switch {
	case !p.led:
		f.Offline++
		margin = -p.minISR
		c.noteHarm(t, p)
	case margin < 0:
		f.UnderMinISR++
		c.noteHarm(t, p)
	case margin == 0:
		f.AtMinISR++
	}
	if !p.fragile() && !t.ignored && (f.MinISRMargin == nil || margin < *f.MinISRMargin) {
		f.MinISRMargin = new(margin)
	}
}

func (c *counter) noteHarm(t *topicRules, p *partition) {
	h := harmed{topic: t.name, offline: !p.led, fragile: p.fragile(), ignored: t.ignored, isNew: t.isNew, worked: t.worked, partitions: 1}
	for _, m := range p.members {
		// Without a leader, the ISR may still name the broker that left last.
		if m.missing() || !p.led && m.role == synchronous {
			h.culprits = withID(h.culprits, m.id)
		}
	}
	for i := t.firstHarm; i < len(c.harms); i++ {
		like := &c.harms[i]
		if like.offline == h.offline && like.fragile == h.fragile && (!h.fragile || slices.Equal(like.culprits, h.culprits)) {
			like.partitions++
			like.culprits = withID(like.culprits, h.culprits...)
			return
		}
	}
	c.harms = append(c.harms, h)
}

func (c *counter) countWeakness(t *topicRules, p *partition) {
	switch {
	case p.synchronous <= 1:
		t.single.add(1, p.synchronous, p.minISR)
	case p.fragile():
		t.noSpare.add(1, p.synchronous, p.minISR)
	case p.minISR == 1 && !t.assumed:
		t.minISROne.add(1, p.synchronous, p.minISR)
	}
	if p.fragile() {
		c.figures.Fragile++
		c.fragile.add(t.name)
	}
	// A placement puts replicas together on purpose.
	if len(c.racks) > 1 && t.Placement == nil && racksUsed(p.members) < min(p.synchronous, len(c.racks)) {
		t.sharedRack.add(1, p.synchronous, p.minISR)
	}
}

// racksUsed counts a replica whose rack is not known as having one to itself.
func racksUsed(members []member) int {
	used := 0
	for i, m := range members {
		sameRack := func(other member) bool { return other.role == synchronous && other.rack == m.rack }
		if m.role == synchronous && (m.rack == 0 || !slices.ContainsFunc(members[:i], sameRack)) {
			used++
		}
	}
	return used
}

func (c *counter) countMember(t *topicRules, p *partition, m member) {
	offline := slices.Contains(p.Offline, m.id)
	shared := m.inSync && len(p.ISR) > 1
	m.replicas++
	if offline {
		m.offline++
	}
	if shared {
		m.Shared++
	}
	if !p.led {
		m.Leaderless++
	}
	if m.id == p.Replicas[0] {
		m.preferred++
	}
	if m.id == p.Leader && m.listed {
		m.Led++
		if shared {
			m.SharedLed++
		}
	}

	if m.missing() {
		countMissing(t, p, m)
	} else if !m.inSync && m.listed {
		c.excused[replica{PartitionID{t.name, p.Index}, m.id}] = m.role
	}
	if m.role == observer {
		c.figures.Observers.count(m.listed && !offline, m.inSync)
		m.promoted = m.promoted || m.inSync
	}
	if !t.ignored {
		countNeed(t, p, m)
	}
}

func countMissing(t *topicRules, p *partition, m member) {
	if m.Missing++; m.Missing == 1 {
		m.laggingBehind = p.Leader
	} else if m.laggingBehind != p.Leader {
		m.laggingBehind = NoBroker
	}
	if p.missing > 1 && p.inSync <= p.minISR {
		m.inOverlap++
	}
	if !m.listed && p.led && slices.Contains(p.ISR, m.id) {
		m.keptInISR++
	}
	if t.isNew {
		m.inNewTopics++
	} else if p.mismatched && m.listed {
		m.maybeObservers++
	}
	if p.promoted > 0 && !t.ignored {
		m.replaced.add(t.name)
		for _, other := range p.members {
			if other.promotedObserver() {
				m.standIns = withID(m.standIns, other.id)
			}
		}
	}
}

// countNeed notes whether the partition could do without this replica.
func countNeed(t *topicRules, p *partition, m member) {
	left := p.inSync
	if m.inSync {
		left--
	}
	switch {
	case t.assumed && left > 0:
		m.assumed.add(t.name)
	case left >= p.minISR:
	case p.fragile() && !internalTopic(t.name):
		m.neededByFragile.add(t.name)
	default:
		m.needed.add(t.name)
	}
}

// withID adds to a sorted set.
func withID(set []BrokerID, ids ...BrokerID) []BrokerID {
	for _, id := range ids {
		if i, found := slices.BinarySearch(set, id); !found {
			set = slices.Insert(set, i, id)
		}
	}
	return set
}

// markObservers marks the observers among a partition's replicas: the tail of
// its assignment, less the replicas being removed. Changing a placement moves
// nothing, so the two can disagree; then it marks none and reports false.
func (c *counter) markObservers(placement *Placement, members []member, removing []BrokerID) bool {
	staying := make([]*member, 0, len(members))
	for i := range members {
		if !slices.Contains(removing, members[i].id) {
			staying = append(staying, &members[i])
		}
	}
	head := replicasIn(placement.Synchronous)
	if head == 0 || len(staying) != head+replicasIn(placement.Observers) ||
		!c.fitRacks(staying[:head], placement.Synchronous) || !c.fitRacks(staying[head:], placement.Observers) {
		return false
	}
	for _, m := range staying[head:] {
		m.role = observer
	}
	return true
}

func replicasIn(racks []RackCount) int {
	sum := 0
	for _, r := range racks {
		sum += max(r.Count, 0)
	}
	return sum
}

// fitRacks catches a swap of roles that keeps the counts. A broker whose rack
// we have never seen fits anywhere.
func (c *counter) fitRacks(members []*member, wanted []RackCount) bool {
	unplaced := 0
	for _, m := range members {
		if m.rack != 0 {
			unplaced++
		}
	}
	for _, want := range wanted {
		fitting := 0
		for _, m := range members {
			if m.rack != 0 && (want.Rack == "" || m.rack == c.racks[want.Rack]) {
				fitting++
			}
		}
		unplaced -= min(fitting, want.Count)
	}
	return unplaced <= 0
}

func (o *Observers) count(available, promoted bool) {
	o.Assigned++
	if available {
		o.Available++
	}
	if promoted {
		o.Promoted++
	}
}
