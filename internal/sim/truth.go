package sim

// Writable reports whether an acks=all write to a partition would be acknowledged promptly.
func (c *Cluster) Writable(topic string, index int32) bool {
	return c.writable(c.topic(topic).partitions[index])
}

func (c *Cluster) writable(p *partition) bool {
	if !c.led(p) || len(p.isr) < c.minISR(p) {
		return false
	}
	for _, id := range p.isr {
		if !c.fetches(p, p.replica(id)) {
			return false
		}
	}
	return true
}

// Unwritable counts the partitions that would not acknowledge an acks=all
// write. Fragile ones, which cannot spare any replica, are counted apart.
func (c *Cluster) Unwritable() (sturdy, fragile int) {
	for p := range c.partitions() {
		switch {
		case c.writable(p):
		case len(p.assigned)-len(p.adding)-p.topic.Placement.observers() <= c.minISR(p):
			fragile++
		default:
			sturdy++
		}
	}
	return sturdy, fragile
}

// LostWrites returns how many committed offsets unclean elections have thrown away.
func (c *Cluster) LostWrites() int64 { return c.lostWrites }

// HasQuorum reports whether the controller can commit a change.
func (c *Cluster) HasQuorum() bool { return c.quorum.up }

// Listed reports whether the controller has a broker in its list.
func (c *Cluster) Listed(id int32) bool { return c.broker(id).listed }

// Whole reports whether every synchronous replica is in its ISR, on a broker
// that is running and is not about to stop.
func (c *Cluster) Whole() bool {
	for p := range c.partitions() {
		for i := range p.replicas {
			r := &p.replicas[i]
			if r.broker.phase != running || !c.works(r) || !p.inISR(r) && !r.observer && !p.isAdding(r) {
				return false
			}
		}
	}
	return true
}
