package sim

import "slices"

// control makes the changes to a partition that have to go through the controller.
func (c *Cluster) control(p *partition, rebalance bool) {
	c.removeDeparted(p)
	if p.leader < 0 || !c.eligible(p.replica(p.leader)) {
		c.elect(p, p.topic.Unclean)
	}
	if c.led(p) && !p.replica(p.leader).broker.isolated {
		c.resizeISR(p)
		c.finishReassignment(p)
	}
	if rebalance {
		c.electPreferred(p)
	}
	c.settleObservers(p)
}

// eligible reports whether the controller would have this replica in an ISR.
func (c *Cluster) eligible(r *replica) bool {
	return r.broker.listed && !r.broker.drained && !c.knownFailed(r)
}

// knownFailed reports whether the controller was told of a replica's failed directory.
func (c *Cluster) knownFailed(r *replica) bool {
	return r.onFailedDir() && (c.spec.ZooKeeper || c.spec.Version.AtLeast(3, 7))
}

func (c *Cluster) hasELR() bool { return !c.spec.ZooKeeper && c.spec.Version.AtLeast(4, 1) }

// removeDeparted leaves the last member in the ISR, unless there are eligible leader replicas.
func (c *Cluster) removeDeparted(p *partition) {
	for _, id := range p.isr {
		if !c.eligible(p.replica(id)) && (len(p.isr) > 1 || c.hasELR()) {
			c.shrink(p, id)
			if id != p.leader && (c.spec.ZooKeeper || !c.spec.Version.AtLeast(3, 6)) {
				p.newEpoch()
			}
		}
	}
}

func (c *Cluster) shrink(p *partition, id int32) {
	p.isr = without(p.isr, id)
	if c.hasELR() && len(p.isr) < c.minISR(p) {
		p.elr = with(p.elr, id)
	}
	c.view = nil
}

func (c *Cluster) expand(p *partition, id int32) {
	p.isr, p.elr = with(p.isr, id), without(p.elr, id)
	if len(p.isr) >= c.minISR(p) {
		p.elr = nil
	}
	c.view = nil
}

// distrust bars a broker that comes back from a crash from being elected out of an ELR.
func (c *Cluster) distrust(b *broker) {
	for p := range c.partitions() {
		if slices.Contains(p.elr, b.id) {
			p.elr = without(p.elr, b.id)
		}
	}
}

func (c *Cluster) elect(p *partition, unclean bool) {
	if c.spec.ZooKeeper && len(p.assigned) == 1 && p.leader >= 0 && p.replicas[0].broker.drained {
		return // a controlled shutdown skips partitions that have nowhere to go
	}
	candidates := [][]int32{p.isr, p.elr, nil, nil}
	if len(p.isr)+len(p.elr) == 0 {
		candidates[2] = []int32{p.lastLeader}
	}
	if unclean {
		candidates[3] = p.assigned
	}
	leader := c.firstEligible(p, candidates)
	if leader == p.leader {
		return
	}
	if leader >= 0 && !slices.Contains(p.isr, leader) {
		c.lostWrites += int64(max(0, p.committedAt(c.now)-p.replica(leader).offset))
		p.isr, p.elr = []int32{leader}, without(p.elr, leader)
	}
	c.setLeader(p, leader)
}

func (c *Cluster) firstEligible(p *partition, candidates [][]int32) int32 {
	for _, ids := range candidates {
		for i, id := range p.assigned {
			if slices.Contains(ids, id) && c.eligible(&p.replicas[i]) {
				return id
			}
		}
	}
	return -1
}

func (c *Cluster) electPreferred(p *partition) {
	if first := &p.replicas[0]; p.leader != first.broker.id && p.inISR(first) && c.eligible(first) {
		c.setLeader(p, first.broker.id)
	}
}

// setLeader makes the new leader's log the truth.
func (c *Cluster) setLeader(p *partition, id int32) {
	if p.leader >= 0 {
		p.lastLeader = p.leader
	}
	if p.leader = id; id >= 0 {
		p.end = p.replica(id).offset
		p.epochs = slices.DeleteFunc(p.epochs, func(e epochStart) bool { return e.offset > p.end })
		for i := range p.replicas {
			r := &p.replicas[i]
			r.offset, r.syncedAt = min(r.offset, p.end), c.now
		}
	}
	p.newEpoch()
	c.view = nil
}

func (p *partition) newEpoch() {
	if p.epoch++; p.leader >= 0 {
		p.epochs = append(p.epochs, epochStart{p.epoch, p.end})
	}
}

// resizeISR is the leader's part: it admits followers that have caught up, and
// drops those that have been behind for too long.
func (c *Cluster) resizeISR(p *partition) {
	for i := range p.replicas {
		switch r := &p.replicas[i]; {
		case !p.inISR(r) && !r.observer && c.caughtUp(p, r):
			c.expand(p, r.broker.id)
		case p.inISR(r) && c.now-r.syncedAt >= c.spec.Timing.ReplicaLag:
			c.shrink(p, r.broker.id)
		}
	}
}

func (c *Cluster) caughtUp(p *partition, r *replica) bool {
	return r.offset >= p.end && c.eligible(r) && c.fetches(p, r)
}

// finishReassignment waits until dropping the old replicas does not shrink the ISR.
func (c *Cluster) finishReassignment(p *partition) {
	if p.target == nil {
		return
	}
	leaving := without(p.assigned, p.target...)
	isr := without(p.isr, leaving...)
	waiting := without(p.adding, isr...)
	if observers := p.topic.Placement.observers(); observers > 0 {
		waiting = without(waiting, p.target[len(p.target)-observers:]...)
	}
	if len(waiting) > 0 || len(isr) == 0 || len(leaving) > len(p.adding) && len(isr) < len(p.target) {
		return
	}
	target := p.target
	p.target, p.adding, p.isr, p.elr = nil, nil, isr, without(p.elr, leaving...)
	c.assign(p, target)
	if slices.Contains(leaving, p.leader) {
		c.setLeader(p, c.firstEligible(p, [][]int32{isr}))
	} else if len(leaving) > 0 {
		p.newEpoch()
	}
}

// ElectPreferred gives each partition back to its first replica, where that is in sync.
func (c *Cluster) ElectPreferred() {
	for p := range c.partitions() {
		if c.quorum.up && !p.pinned {
			c.accrue(p)
			c.electPreferred(p)
		}
	}
	c.disturb()
}

// ElectUnclean gives each of a topic's leaderless partitions to any live replica.
func (c *Cluster) ElectUnclean(name string) {
	for _, p := range c.topic(name).partitions {
		if c.quorum.up && p.leader < 0 {
			c.accrue(p)
			c.elect(p, true)
		}
	}
	c.disturb()
}
