package detector

import (
	"iter"
	"math/bits"
	"slices"
)

// Metadata is one broker's view of the cluster. It names at least one broker.
type Metadata struct {
	ClusterID string
	Mode      Mode
	// Controller is meaningful with ZooKeeper alone: a KRaft broker names a
	// random one, which the collector replaces with NoBroker.
	Controller BrokerID
	// CapsMinISR is set from Kafka 3.7, which caps min.insync.replicas at
	// the number of replicas.
	CapsMinISR bool
	// Brokers are the listed brokers, in order of id.
	Brokers []Node
	// Topics are in order of name.
	Topics []*Topic
}

// Mode is where a cluster keeps its metadata.
type Mode string

// The two modes.
const (
	KRaft     Mode = "kraft"
	ZooKeeper Mode = "zookeeper"
)

// A Node is a broker as Metadata lists it.
type Node struct {
	ID   BrokerID
	Host string
	Port int32
	Rack string
}

// A Topic holds its partitions in one flat array: at 200,000 partitions, three
// slices apiece would cost more than the rest of the daemon together.
type Topic struct {
	Name string
	// ID tells a topic from an earlier one of the same name. It is zero where
	// the cluster has no topic ids.
	ID [16]byte

	// Each partition is a header, then its replicas, ISR and offline replicas.
	// An ISR that is the same list as the replicas, as nearly all are, is left out.
	words      []BrokerID
	partitions int
	// assignment is a hash of the indexes and replicas.
	assignment uint64
}

// A Partition is a view into its Topic. Its slices must not be modified.
type Partition struct {
	Index       int32
	Leader      BrokerID
	LeaderEpoch int32
	Replicas    []BrokerID
	ISR         []BrokerID
	Offline     []BrokerID
}

const (
	// MaxReplicas is the longest replica list that a Topic can hold.
	MaxReplicas = 1<<lengthBits - 1

	lengthBits  = 10
	headerWords = 4 // index, leader, epoch, and the three lengths in one word
	// wholeISR is set in that word where the ISR is left out.
	wholeISR = 1 << (3 * lengthBits)
)

// NewTopic packs partitions as a TopicBuilder does.
func NewTopic(name string, id [16]byte, partitions []Partition) *Topic {
	var b TopicBuilder
	for i := range partitions {
		b.Add(&partitions[i])
	}
	return b.Build(name, id)
}

// A TopicBuilder makes one Topic after another in the same scratch space. Its zero value is ready.
type TopicBuilder struct{ draft Topic }

// Add appends a partition. It keeps none of its slices, and panics if one is longer than MaxReplicas.
func (b *TopicBuilder) Add(p *Partition) {
	if len(p.Replicas)|len(p.ISR)|len(p.Offline) > MaxReplicas {
		panic("detector: a replica list is longer than MaxReplicas")
	}
	t := &b.draft
	isr, lengths := p.ISR, packLengths(len(p.Replicas), len(p.ISR), len(p.Offline))
	if slices.Equal(p.ISR, p.Replicas) {
		isr, lengths = nil, packLengths(len(p.Replicas), 0, len(p.Offline))|wholeISR
	}
	t.words = append(t.words, BrokerID(p.Index), p.Leader, BrokerID(p.LeaderEpoch), lengths)
	// The lists are so short that copying them whole would take longer.
	words, assignment := t.words, mix(t.assignment, ^BrokerID(p.Index))
	for _, id := range p.Replicas {
		words, assignment = append(words, id), mix(assignment, id)
	}
	for _, id := range isr { //nolint:staticcheck // as above
		words = append(words, id)
	}
	words = append(words, p.Offline...)
	t.words, t.assignment = words, assignment
	t.partitions++
}

// Build returns a Topic of the partitions added since the last.
func (b *TopicBuilder) Build(name string, id [16]byte) *Topic {
	t := b.draft
	b.draft = Topic{words: t.words[:0]}
	t.Name, t.ID, t.words = name, id, slices.Clone(t.words)
	return &t
}

func packLengths(replicas, isr, offline int) BrokerID {
	return BrokerID(replicas | isr<<lengthBits | offline<<(2*lengthBits))
}

func mix(hash uint64, word BrokerID) uint64 {
	const oddMultiplier = 0x9E3779B97F4A7C15
	return bits.RotateLeft64((hash^uint64(word))*oddMultiplier, 29) //nolint:gosec // any bits will do
}

// AssignedLike reports whether two topics have the same replicas, by a 64-bit
// hash. It reads neither's partitions.
func (t *Topic) AssignedLike(other *Topic) bool { return t.assignment == other.assignment }

// Len is the number of partitions.
func (t *Topic) Len() int { return t.partitions }

// Partitions yields the partitions in the order in which they were added.
func (t *Topic) Partitions() iter.Seq[Partition] {
	return func(yield func(Partition) bool) {
		for r := row(t.words); len(r) > 0 && yield(r.partition()); {
			r = r.next()
		}
	}
}

// PartitionsAt yields those with the given indexes. Both must be in ascending order.
func (t *Topic) PartitionsAt(indexes []int32) iter.Seq[Partition] {
	return func(yield func(Partition) bool) {
		r := row(t.words)
		for _, index := range indexes {
			for len(r) > 0 && r.index() < index {
				r = r.next()
			}
			if len(r) > 0 && r.index() == index && !yield(r.partition()) {
				return
			}
		}
	}
}

// A row is a topic's words, from the start of one partition.
type row []BrokerID

func (r row) index() int32      { return int32(r[0]) }
func (r row) leader() BrokerID  { return r[1] }
func (r row) lengths() BrokerID { return r[3] }

// ends gives where its replicas, its ISR and its offline replicas end.
func (r row) ends() (replicas, isr, offline int) {
	lengths := int(r.lengths())
	replicas = headerWords + lengths&MaxReplicas
	isr = replicas + lengths>>lengthBits&MaxReplicas
	return replicas, isr, isr + lengths>>(2*lengthBits)&MaxReplicas
}

func (r row) next() row {
	_, _, end := r.ends()
	return r[end:]
}

func (r row) partition() Partition {
	replicas, isr, offline := r.ends()
	p := Partition{
		Index: r.index(), Leader: r.leader(), LeaderEpoch: int32(r[2]),
		Replicas: r[headerWords:replicas:replicas], ISR: r[replicas:isr:isr], Offline: r[isr:offline:offline],
	}
	if r.lengths()&wholeISR != 0 {
		p.ISR = p.Replicas
	}
	return p
}

// Equal reports whether two topics say the same, in the same order.
func (t *Topic) Equal(other *Topic) bool {
	return t == other || t.Name == other.Name && t.ID == other.ID && slices.Equal(t.words, other.words)
}

// A PartitionID names a partition.
type PartitionID struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`
}
