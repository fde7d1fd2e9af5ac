package metadata

import (
	"bytes"
	"encoding/binary"
	"slices"

	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// headBytes hold a partition's error code, index, leader and leader epoch.
	headBytes = 2 + 4 + 4 + 4
	// maxUsual is the longest list of replicas that usualPartitions reads.
	maxUsual = 7
	// usualBytes is the most that it reads for one partition.
	usualBytes = headBytes + 2*(1+4*maxUsual) + 2
)

// partitions reads a topic's n partitions into the builder and the summary.
func (r *reader) partitions(n int) {
	for i := 0; i < n && r.Err() == nil; i++ {
		if i = r.usualPartitions(i, n); i < n {
			p := r.partition()
			orderISR(&p)
			r.builder.Add(&p)
			r.summary.add(i, &p)
		}
	}
}

// orderISR puts an ISR that has every replica in their order. Its own is only
// that in which they last rejoined, and a Topic then holds one list for both.
func orderISR(p *detector.Partition) {
	if len(p.ISR) == len(p.Replicas) && !slices.ContainsFunc(p.ISR, func(id detector.BrokerID) bool { return !slices.Contains(p.Replicas, id) }) {
		p.ISR = p.Replicas
	}
}

// partition keeps one that carries an error: its lists are filled in all the same.
func (r *reader) partition() detector.Partition {
	code := r.Int16()
	p := detector.Partition{Index: r.Int32(), Leader: detector.BrokerID(r.Int32()), LeaderEpoch: -1}
	if r.Version() >= sinceLeaderEpoch {
		p.LeaderEpoch = r.Int32()
	}
	r.ids = r.ids[:0]
	p.Replicas, p.ISR, p.Offline = r.replicas(), r.replicas(), r.replicas()
	r.SkipTags()
	switch {
	case p.Index < 0:
		r.Invalid("a partition has index %d", p.Index)
	case p.Leader < detector.NoBroker:
		r.Invalid("a leader has id %d", p.Leader)
	case code == wire.CodeListenerNotFound && p.Leader == detector.NoBroker:
		p.Leader = detector.UnaddressedLeader
	}
	return p
}

func (r *reader) replicas() []detector.BrokerID {
	start := len(r.ids)
	for list := r.Take(4 * r.Count(detector.MaxReplicas, "replicas of a partition")); len(list) >= 4; list = list[4:] {
		id := brokerID(list)
		if id < 0 {
			r.Invalid("a replica has id %d", id)
		} else if slices.Contains(r.ids[start:], id) {
			r.Invalid("a partition names replica %d twice", id)
		}
		r.ids = append(r.ids, id)
	}
	return r.ids[start:]
}

// usualPartitions is a short cut through partitions from the i-th on, while they
// are at hand, led, plainly sound, and without offline replicas or tags. It
// returns the number of the first that is not.
func (r *reader) usualPartitions(i, n int) int {
	if r.Version() < sinceFlexible {
		return i
	}
	const noOfflineNoTags = 0x0100
	var replicas, isr [maxUsual]detector.BrokerID
	var p detector.Partition
	rest := r.Peek()
	for ; i < n && len(rest) >= usualBytes; i++ {
		p.Index, p.Leader, p.LeaderEpoch = int32(binary.BigEndian.Uint32(rest[2:])), brokerID(rest[6:]), int32(binary.BigEndian.Uint32(rest[10:]))
		assigned, usual := usualList(rest[headBytes:], &replicas)
		at := headBytes + 1 + 4*assigned
		p.Replicas, p.ISR = replicas[:assigned], replicas[:assigned]
		if usual && !bytes.HasPrefix(rest[at:], rest[headBytes:at]) {
			var inSync int
			inSync, usual = usualList(rest[at:], &isr)
			p.ISR = isr[:inSync]
			orderISR(&p)
		}
		if at += 1 + 4*len(p.ISR); !usual || p.Index < 0 || p.Leader < 0 || binary.BigEndian.Uint16(rest[at:]) != noOfflineNoTags {
			break
		}
		rest = rest[at+2:]
		r.builder.Add(&p)
		r.summary.add(i, &p)
	}
	r.Take(len(r.Peek()) - len(rest))
	return i
}

// usualList reads a short list of ids that are not negative, and differ in their low bits.
func usualList(b []byte, ids *[maxUsual]detector.BrokerID) (n int, usual bool) {
	if n = int(b[0] - 1); n > maxUsual {
		return 0, false
	}
	var seen idBits
	for i := range n {
		id := brokerID(b[1+4*i : 5+4*i])
		bit := bitOf(id)
		if id < 0 || seen&bit != 0 {
			return 0, false
		}
		ids[i], seen = id, seen|bit
	}
	return n, true
}

func brokerID(b []byte) detector.BrokerID { return detector.BrokerID(binary.BigEndian.Uint32(b)) }
