// Package metadata reads Kafka's Metadata answers as they stream in.
//
// A large cluster's answer runs to megabytes and seldom changes, so a topic
// whose bytes hash as they did last time is not parsed again: it keeps its
// *detector.Topic, by which later stages also know to skip it.
package metadata

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/wire"
)

// An answer that passes one of these limits is refused with wire.ErrTooLarge.
const (
	MaxBrokers    = 2_000 // listed, and also named in assignments
	MaxTopics     = 250_000
	MaxPartitions = 1_000_000
	MaxTopicBytes = 32 << 20
	MaxNameBytes  = 1_000 // a topic, host, rack or cluster id
)

// The versions of Metadata that brought each field.
const (
	sinceLeaderEpoch  = 7
	sinceOperations   = 8
	sinceFlexible     = 9
	sinceTopicID      = 10
	untilClusterOps   = 10
	sinceOverallError = 13
)

// An Answer is one broker's Metadata.
type Answer struct {
	ClusterID  string
	Controller detector.BrokerID
	Brokers    []detector.Node // in order of id
	Catalog    *Catalog
}

type reader struct {
	window
	version int16
	draft   *draft

	// Scratch space for the topic being parsed.
	partitions      []detector.Partition
	ids             []detector.BrokerID
	laggards        []Laggard
	holders, behind idSet
}

// Read reads the body of an answer of version 5 to 13. What has not changed
// since previous, which may be nil, is shared with it.
func Read(body *io.LimitedReader, version int16, previous *Catalog) (*Answer, error) {
	r := &reader{window: newWindow(body, version >= sinceFlexible), version: version, draft: newDraft(previous)}
	r.int32() // throttle time
	answer := &Answer{Brokers: r.brokers(), ClusterID: r.name(), Controller: r.controller()}
	for n := r.count(MaxTopics, "topics"); n > 0 && r.err == nil; n-- {
		r.topic()
	}
	r.trailer()
	if r.err != nil {
		return nil, r.err
	}
	var err error
	if answer.Catalog, err = r.draft.finish(); err != nil {
		return nil, err
	}
	return answer, nil
}

func (r *reader) name() string { return Text(string(r.text())) }

// Text makes a string from a broker fit for labels and JSON, which must be UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (r *reader) controller() detector.BrokerID {
	id := detector.BrokerID(r.int32())
	if id < detector.NoBroker {
		r.invalid("a controller has id %d", id)
	}
	return id
}

func (r *reader) brokers() []detector.Node {
	var nodes []detector.Node
	for n := r.count(MaxBrokers, "brokers"); n > 0 && r.err == nil; n-- {
		r.mark()
		node := detector.Node{ID: detector.BrokerID(r.int32()), Host: r.name(), Port: r.int32(), Rack: r.name()}
		r.skipTags()
		if node.ID < 0 || node.Host == "" || node.Port < 1 || node.Port > 65535 {
			r.invalid("it lists broker %d at host %q, port %d", node.ID, node.Host, node.Port)
		}
		nodes = append(nodes, node)
	}
	if i := sortUnique(nodes, func(a, b detector.Node) int { return cmp.Compare(a.ID, b.ID) }); i >= 0 {
		r.invalid("it lists broker %d twice", nodes[i].ID)
	}
	return nodes
}

func (r *reader) trailer() {
	r.mark()
	if r.version >= sinceOperations && r.version <= untilClusterOps {
		r.int32()
	}
	if r.version >= sinceOverallError {
		if code := r.int16(); code != 0 {
			r.invalid("it has error code %d", code)
		}
	}
	r.skipTags()
	if r.left() > 0 {
		r.invalid("%d bytes follow its end", r.left())
	}
}

func (r *reader) topic() {
	r.mark()
	code := r.int16()
	name := r.text()
	slot, known := r.draft.previous.find(name)
	entry := known
	if known == nil {
		entry = r.summarize(r.parseTopic(Text(string(name)), code), nil)
	} else if !r.skipUnchanged(known) {
		entry = r.summarize(r.parseTopic(known.Name, code), known)
	}
	if entry == nil {
		return
	}
	if err := r.draft.add(slot, entry); err != nil {
		r.fail(err)
	}
}

func (r *reader) fingerprint() fingerprint {
	encoded := r.sinceMark()
	return fingerprint{r.version, len(encoded), maphash.Bytes(r.draft.previous.seed, encoded)}
}

// skipUnchanged moves past the topic if it is encoded as it was last time.
func (r *reader) skipUnchanged(known *Entry) bool {
	rest := known.encoded.size - len(r.sinceMark())
	if rest < 0 || rest > r.left() || r.take(rest) == nil {
		return false
	}
	if r.fingerprint() == known.encoded {
		return true
	}
	r.next -= rest
	return false
}

// parseTopic reads what follows a topic's name. It returns nil on an error,
// and for a topic that is coming, going or hidden.
func (r *reader) parseTopic(name string, code int16) *detector.Topic {
	var id [16]byte
	if r.version >= sinceTopicID {
		copy(id[:], r.take(len(id)))
	}
	r.take(1) // is internal
	r.partitions, r.ids = r.partitions[:0], r.ids[:0]
	inOrder := true
	for i, n := 0, r.count(MaxPartitions, "partitions"); i < n && r.err == nil; i++ {
		r.partitions = slices.Grow(r.partitions, 1)[:i+1]
		r.partition(&r.partitions[i])
		inOrder = inOrder && int(r.partitions[i].Index) == i
	}
	if r.version >= sinceOperations {
		r.int32()
	}
	r.skipTags()
	if !inOrder { // as with ZooKeeper
		if i := sortUnique(r.partitions, func(a, b detector.Partition) int { return cmp.Compare(a.Index, b.Index) }); i >= 0 {
			r.invalid("it has partition %d of topic %q twice", r.partitions[i].Index, name)
		}
	}
	switch {
	case len(r.partitions) == 0 && isAbsent(code):
		return nil
	case name == "":
		r.invalid("a topic has no name")
	case len(r.partitions) == 0 && code != 0:
		r.invalid("topic %q has error code %d", name, code)
	}
	if r.err != nil {
		return nil
	}
	return detector.NewTopic(name, id, r.partitions)
}

func isAbsent(code int16) bool {
	return code == wire.CodeUnknownTopicOrPartition || code == wire.CodeLeaderNotAvailable || code == wire.CodeTopicAuthorizationFailed
}

// partition keeps one that carries an error: its lists are filled in all the same.
func (r *reader) partition(p *detector.Partition) {
	head := r.take(2 + 4 + 4)
	if head == nil {
		return
	}
	code := int16(binary.BigEndian.Uint16(head))
	p.Index, p.Leader, p.LeaderEpoch = int32(binary.BigEndian.Uint32(head[2:])), detector.BrokerID(binary.BigEndian.Uint32(head[6:])), -1
	if r.version >= sinceLeaderEpoch {
		p.LeaderEpoch = r.int32()
	}
	if !r.usualLists(p) {
		p.Replicas, p.ISR, p.Offline = r.replicas(), r.replicas(), r.replicas()
	}
	r.skipTags()
	switch {
	case p.Index < 0:
		r.invalid("a partition has index %d", p.Index)
	case p.Leader < detector.NoBroker:
		r.invalid("a leader has id %d", p.Leader)
	case code == wire.CodeListenerNotFound && p.Leader == detector.NoBroker:
		p.Leader = detector.UnaddressedLeader
	}
}

// usualLists reads a partition's lists straight from the window, if they are
// short, plainly sound and without offline replicas. Otherwise it reads nothing.
func (r *reader) usualLists(p *detector.Partition) bool {
	const maxUsual = 8
	if !r.flexible || len(r.buf)-r.next <= 2*(1+4*maxUsual) {
		return false
	}
	start := len(r.ids)
	r.ids = slices.Grow(r.ids, 2*maxUsual)
	b, ids := r.buf[r.next:], r.ids[start:start+2*maxUsual]
	var ends [2]int
	at, end := 0, 0
	for list := range ends {
		n := b[at] - 1
		if at++; n > maxUsual {
			return false
		}
		var seen uint64 // by an id's low bits
		for range n {
			id := detector.BrokerID(binary.BigEndian.Uint32(b[at:]))
			bit := uint64(1) << (id & 63)
			if id < 0 || seen&bit != 0 {
				return false
			}
			ids[end], seen, at, end = id, seen|bit, at+4, end+1
		}
		ends[list] = end
	}
	if b[at] != 1 {
		return false
	}
	r.next, r.ids = r.next+at+1, r.ids[:start+end]
	p.Replicas, p.ISR, p.Offline = ids[:ends[0]], ids[ends[0]:end], nil
	return true
}

func (r *reader) replicas() []detector.BrokerID {
	ids, start := r.ids, len(r.ids)
	for list := r.take(4 * r.count(detector.MaxReplicas, "replicas of a partition")); len(list) >= 4; list = list[4:] {
		id := detector.BrokerID(binary.BigEndian.Uint32(list))
		if id < 0 {
			r.invalid("a replica has id %d", id)
		} else if slices.Contains(ids[start:], id) {
			r.invalid("a partition names replica %d twice", id)
		}
		ids = append(ids, id)
	}
	r.ids = ids
	return ids[start:]
}

// sortUnique sorts s, and returns the index of an element that occurs twice, or -1.
func sortUnique[T any](s []T, compare func(a, b T) int) int {
	unordered := func() int {
		for i := 1; i < len(s); i++ {
			if compare(s[i-1], s[i]) >= 0 {
				return i
			}
		}
		return -1
	}
	if unordered() < 0 {
		return -1
	}
	slices.SortFunc(s, compare)
	return unordered()
}
