package sim

import (
	"slices"
	"time"
)

// noOpInterval is how often an idle KRaft controller appends to the metadata log.
const noOpInterval = 500 * time.Millisecond

// quorum is the KRaft controllers, or ZooKeeper and the broker that it made controller.
type quorum struct {
	voters   []voter
	severed  bool // the voters cannot reach each other, or ZooKeeper is down
	resigned bool // ZooKeeper mode: no broker takes the controller's role

	up       bool          // it commits changes
	since    time.Duration // when up last changed
	offset   int64         // of the metadata log, at that time
	leader   int32
	epoch    int32
	electing bool
	electAt  time.Duration
	lost     bool // it has been without a majority since it was last up
}

type voter struct {
	id      int32
	stopped bool // dedicated controllers only
	gone    bool
	seenAt  time.Duration
	offset  int64
}

func newQuorum(spec Spec) quorum {
	q := quorum{up: true, offset: 1000, leader: 1, epoch: 1}
	for _, id := range spec.Voters {
		q.voters = append(q.voters, voter{id: id})
	}
	if len(q.voters) > 0 {
		q.leader = q.voters[0].id
	}
	return q
}

func (q *quorum) voter(id int32) *voter {
	if i := slices.IndexFunc(q.voters, func(v voter) bool { return v.id == id }); i >= 0 {
		return &q.voters[i]
	}
	return nil
}

func (c *Cluster) metadataOffset() int64 {
	if !c.quorum.up {
		return c.quorum.offset
	}
	return c.quorum.offset + int64((c.now-c.quorum.since)/noOpInterval)
}

func (c *Cluster) setQuorumUp(up bool) {
	q := &c.quorum
	q.offset = c.metadataOffset()
	q.up, q.since = up, c.now
}

// settleQuorum takes at most one step, and reports whether it did.
func (c *Cluster) settleQuorum() bool {
	if c.spec.ZooKeeper {
		return c.settleZooKeeper()
	}
	q := &c.quorum
	candidate, majority := c.countVoters()
	switch {
	case q.up && (!majority || q.voter(q.leader).gone):
		c.setQuorumUp(false)
		q.leader = -1
		return true
	case q.up:
	case !majority:
		q.lost, q.electing = true, false
	case !q.electing:
		q.electing, q.electAt = true, c.now+c.spec.Timing.Election
		if q.lost {
			q.electAt = c.now + c.spec.Timing.Recovery
		}
		return true
	case c.due(q.electAt):
		q.leader, q.electing, q.lost = candidate, false, false
		q.epoch++
		q.offset++
		c.setQuorumUp(true)
		return true
	}
	return false
}

func (c *Cluster) countVoters() (candidate int32, majority bool) {
	present := 0
	for i := range c.quorum.voters {
		v := &c.quorum.voters[i]
		gone := v.stopped || c.isBroker(v.id) && !c.broker(v.id).connected()
		if gone && !v.gone {
			v.seenAt, v.offset = c.now, c.metadataOffset()
		}
		if v.gone = gone; !gone {
			candidate = v.id
			present++
		}
	}
	return candidate, !c.quorum.severed && 2*present > len(c.quorum.voters)
}

// settleZooKeeper keeps a listed broker as controller. Without ZooKeeper,
// brokers go on naming the last one that they heard of.
func (c *Cluster) settleZooKeeper() bool {
	q := &c.quorum
	if up := !q.severed && !q.resigned; up != q.up {
		c.setQuorumUp(up)
		return true
	}
	leader := q.leader
	switch {
	case q.resigned:
		leader = -1
	case q.up && (leader < 0 || !c.broker(leader).listed):
		leader = -1
		if i := slices.IndexFunc(c.brokers, func(b *broker) bool { return b.listed }); i >= 0 {
			leader = c.brokers[i].id
		}
	}
	if leader == q.leader {
		return false
	}
	q.leader, c.view = leader, nil
	q.epoch++
	return true
}

// Quorum is what the active KRaft controller says of the metadata log.
type Quorum struct {
	Leader, Epoch int32
	Offset        int64
	Voters        []Fetcher
	Observers     []Fetcher // the listed brokers that are not voters
}

// Fetcher is a node that copies the metadata log.
type Fetcher struct {
	ID        int32
	Offset    int64
	FetchedAt time.Duration
}

// Quorum describes the KRaft quorum, and reports whether it has a leader.
func (c *Cluster) Quorum() (Quorum, bool) {
	q := Quorum{Leader: c.quorum.leader, Epoch: c.quorum.epoch, Offset: c.metadataOffset()}
	for _, v := range c.quorum.voters {
		f := Fetcher{v.id, q.Offset, c.now}
		if v.gone {
			f = Fetcher{v.id, v.offset, v.seenAt}
		}
		q.Voters = append(q.Voters, f)
	}
	for _, b := range c.brokers {
		if b.listed && c.quorum.voter(b.id) == nil {
			f := Fetcher{b.id, c.MetadataOffset(b.id), c.now}
			if b.unheard {
				f.FetchedAt = b.unheardAt
			}
			q.Observers = append(q.Observers, f)
		}
	}
	return q, c.quorum.up
}
