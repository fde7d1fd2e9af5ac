package detector

import (
	"math/bits"
	"slices"
)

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

// countAsPlain does what countPartition would, or else nothing and returns false.
func (c *counter) countAsPlain(t *topicRules, r row) bool {
	var holders [8]*tally
	replicasEnd, isrEnd, end := r.ends()
	replicas, isr := r[headerWords:replicasEnd], r[replicasEnd:isrEnd]
	n := len(replicas)
	if n == 0 || n > len(holders) || n != t.plain.replicas || n != len(isr) || end > isrEnd {
		return false
	}
	var leads *tally
	var racks uint64
	for i, id := range replicas {
		holder := c.tallyOf(id)
		if !holder.listed || isr[i] != id && !slices.Contains(isr, id) {
			return false
		}
		if id == r.leader() {
			leads = holder
		}
		holders[i], racks = holder, racks|1<<(holder.rack&63)
	}
	if leads == nil || bits.OnesCount64(racks) < min(n, len(c.racks)) {
		return false
	}

	c.figures.Partitions++
	if leads != holders[0] {
		c.figures.LeaderImbalance++
	}
	if t.plain.minISR == 1 {
		t.minISROne.add(n, 1)
	}
	holders[0].preferred++
	leads.Led++
	leads.SharedLed++
	for _, holder := range holders[:n] {
		holder.replicas++
		holder.Shared++
	}
	return true
}
