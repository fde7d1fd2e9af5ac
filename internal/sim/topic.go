package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
)

const (
	writeRate = 100.0          // offsets a second, in each partition that is not idle
	retryRate = 1.0            // the same, while the producer waits for a follower that does not come
	backlog   = 60 * writeRate // what a partition that is not idle holds at the cluster's start
)

type topic struct {
	Topic
	id         [16]byte
	partitions []*partition
}

func (c *Cluster) newTopic(spec Topic) {
	if c.byName[spec.Name] != nil {
		panic(fmt.Sprintf("sim: topic %q exists", spec.Name))
	}
	c.created++
	if spec.Assignment == nil {
		spec.Assignment = c.spread(cmp.Or(spec.Partitions, 1), cmp.Or(spec.Replicas, min(3, len(c.brokers))))
	}
	t := &topic{Topic: spec}
	t.MinISR = cmp.Or(t.MinISR, min(2, max(1, len(t.Assignment[0])-t.Placement.observers()-1)))
	copy(t.id[:], "simulate")
	binary.BigEndian.PutUint64(t.id[8:], uint64(c.created))
	for _, replicas := range t.Assignment {
		c.newPartition(t, replicas)
	}
	c.topics = append(c.topics, t)
	c.byName[t.Name] = t
	c.view = nil
}

// spread puts each partition's replicas on consecutive brokers, which are in
// different racks.
func (c *Cluster) spread(partitions, replicas int) [][]int32 {
	if replicas > len(c.brokers) {
		panic(fmt.Sprintf("sim: %d replicas on %d brokers", replicas, len(c.brokers)))
	}
	assignment := make([][]int32, partitions)
	for p := range assignment {
		assignment[p] = make([]int32, replicas)
		for r := range replicas {
			assignment[p][r] = int32((c.created-1+p+r)%len(c.brokers) + 1)
		}
	}
	return assignment
}

// newPartition starts with the live replicas in the ISR, so one that is
// created during a restart is born under-replicated.
func (c *Cluster) newPartition(t *topic, assigned []int32) {
	p := &partition{topic: t, index: int32(len(t.partitions)), leader: -1, at: c.now}
	if c.now == 0 && !t.Idle {
		p.end = backlog
	}
	c.assign(p, assigned)
	for i := range p.replicas {
		r := &p.replicas[i]
		r.offset = p.end
		if c.eligible(r) && !r.observer {
			p.isr = append(p.isr, r.broker.id)
		}
	}
	if len(p.isr) == 0 {
		p.isr = assigned[:1:1]
	} else {
		p.leader = p.isr[0]
	}
	t.partitions = append(t.partitions, p)
}

// assign sets a partition's replicas, keeping the logs of those that it had.
func (c *Cluster) assign(p *partition, assigned []int32) {
	replicas := make([]replica, len(assigned))
	for i, id := range assigned {
		replicas[i] = replica{broker: c.broker(id), dir: int(p.index) % 2, syncedAt: c.now}
		if old := p.replica(id); old != nil {
			replicas[i] = *old
		}
		if p.target == nil {
			replicas[i].observer = i >= len(assigned)-p.topic.Placement.observers()
		}
	}
	p.assigned, p.replicas = slices.Clone(assigned), replicas
	c.view = nil
}

func (c *Cluster) partitions() iter.Seq[*partition] {
	return func(yield func(*partition) bool) {
		for _, t := range c.topics {
			for _, p := range t.partitions {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// minISR is the number that the partition's leader enforces.
func (c *Cluster) minISR(p *partition) int {
	if c.spec.Version.AtLeast(3, 7) {
		return min(p.topic.MinISR, len(p.assigned))
	}
	return p.topic.MinISR
}

// CreateTopic adds a topic.
func (c *Cluster) CreateTopic(t Topic) {
	c.newTopic(t)
	c.disturb()
}

// DeleteTopic removes a topic. One made later under its name has another id.
func (c *Cluster) DeleteTopic(name string) {
	t := c.topic(name)
	c.topics = slices.DeleteFunc(c.topics, func(other *topic) bool { return other == t })
	delete(c.byName, name)
	c.view = nil
	c.disturb()
}

// AddPartition adds a partition to a topic.
func (c *Cluster) AddPartition(name string, replicas ...int32) {
	c.newPartition(c.topic(name), replicas)
	c.disturb()
}

// SetMinISR changes a topic's min.insync.replicas.
func (c *Cluster) SetMinISR(name string, n int) {
	c.topic(name).MinISR = n
	c.disturb()
}

// SetPlacement changes a topic's placement. As on real brokers, no replica moves.
func (c *Cluster) SetPlacement(name string, placement Placement) {
	c.topic(name).Placement = placement
	c.disturb()
}

// SetHidden takes away, or gives back, the client's permission to describe a topic.
func (c *Cluster) SetHidden(name string, hidden bool) {
	c.topic(name).Hidden = hidden
	c.view = nil
}

// Config returns a topic's present settings, and whether it exists.
func (c *Cluster) Config(name string) (Topic, bool) {
	if t := c.byName[name]; t != nil {
		return t.Topic, true
	}
	return Topic{}, false
}

// Reassign starts moving a partition to the given brokers. Until the new
// replicas are in sync, Metadata shows them together with the old ones.
func (c *Cluster) Reassign(name string, index int32, target ...int32) {
	p := c.topic(name).partitions[index]
	c.accrue(p)
	settled := without(p.assigned, p.adding...)
	leaving := without(p.assigned, target...)
	p.target, p.adding = slices.Clone(target), without(target, settled...)
	c.assign(p, slices.Concat(target, leaving))
	c.disturb()
}

// Reassignment is a move in progress.
type Reassignment struct {
	Topic                      string
	Partition                  int32
	Replicas, Adding, Removing []int32
}

// Reassignments lists the moves in progress.
func (c *Cluster) Reassignments() []Reassignment {
	var moves []Reassignment
	for _, p := range c.moving {
		if p.target != nil {
			moves = append(moves, Reassignment{p.topic.Name, p.index, p.assigned, p.adding, without(p.assigned, p.target...)})
		}
	}
	return moves
}

// Pin sets a partition's state to one captured from a real cluster. The
// controller and the leader never change it again.
func (c *Cluster) Pin(name string, index, leader int32, replicas, isr []int32) {
	p := c.topic(name).partitions[index]
	c.accrue(p)
	c.assign(p, replicas)
	p.pinned, p.isr = true, slices.Clone(isr)
	if leader != p.leader {
		c.setLeader(p, leader)
	}
	c.disturb()
}

// without returns a copy of ids that lacks the others. Views share these
// slices with the model, so none is ever edited in place.
func without(ids []int32, others ...int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(others, id) })
}

func with(ids []int32, id int32) []int32 { return append(slices.Clip(ids), id) }
