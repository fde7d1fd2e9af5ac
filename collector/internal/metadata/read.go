// Package metadata reads Kafka's Metadata answers as they stream in.
//
// A large cluster's answer runs to megabytes and seldom changes, so a topic
// whose bytes hash as they did last time is not parsed again: it keeps its
// *detector.Topic, by which later stages also know to skip it.
package metadata

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"unsafe"

	"rollcall/detector"
	"rollcall/internal/wire"
)

// An answer that passes one of these limits is refused with wire.ErrTooLarge.
const (
	MaxBrokers    = 2_000 // listed, and also named in assignments
	MaxTopics     = 250_000
	MaxPartitions = 1_000_000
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
	*wire.Window
	draft *draft

	// Scratch space for the topic being parsed.
	builder  detector.TopicBuilder
	ids      []detector.BrokerID
	unsorted []detector.Partition
	summary  summary
}

// Read reads an answer of version 5 to 13, and returns nil if w has failed. What
// has not changed since previous, which may be nil, is shared with it.
func Read(w *wire.Window, previous *Catalog) *Answer {
	r := &reader{Window: w, draft: newDraft(previous)}
	answer := r.head()
	for n := r.Count(MaxTopics, "topics"); n > 0 && r.Err() == nil; n-- {
		r.topic()
	}
	r.trailer()
	if r.Err() != nil {
		return nil
	}
	var err error
	if answer.Catalog, err = r.draft.finish(); err != nil {
		r.Fail(err)
		return nil
	}
	return answer
}

// ReadBrokers is Read for an answer of which no topic was asked. It reads none, and gives no Catalog.
func ReadBrokers(w *wire.Window) *Answer {
	r := &reader{Window: w}
	answer := r.head()
	if r.Count(MaxTopics, "topics") == 0 {
		r.trailer()
	}
	if r.Err() != nil {
		return nil
	}
	return answer
}

func (r *reader) head() *Answer {
	r.Int32() // throttle time
	return &Answer{Brokers: r.brokers(), ClusterID: r.name(), Controller: r.controller()}
}

func (r *reader) name() string { return Text(string(r.Name())) }

// Text makes a string from a broker fit for labels and JSON, which must be UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (r *reader) controller() detector.BrokerID {
	id := detector.BrokerID(r.Int32())
	if id < detector.NoBroker {
		r.Invalid("a controller has id %d", id)
	}
	return id
}

func (r *reader) brokers() []detector.Node {
	n := r.Count(MaxBrokers, "brokers")
	nodes := slices.Grow([]detector.Node(nil), n)
	for ; n > 0 && r.Err() == nil; n-- {
		r.Mark()
		node := detector.Node{ID: detector.BrokerID(r.Int32()), Host: r.name(), Port: r.Int32(), Rack: r.name()}
		r.SkipTags()
		if node.ID < 0 || node.Host == "" || node.Port < 1 || node.Port > 65535 {
			r.Invalid("it lists broker %d at host %q, port %d", node.ID, node.Host, node.Port)
		}
		nodes = append(nodes, node)
	}
	if i := sortUnique(nodes, func(a, b detector.Node) int { return cmp.Compare(a.ID, b.ID) }); i >= 0 {
		r.Invalid("it lists broker %d twice", nodes[i].ID)
	}
	return nodes
}

func (r *reader) trailer() {
	r.Mark()
	if r.Version() >= sinceOperations && r.Version() <= untilClusterOps {
		r.Int32()
	}
	if r.Version() >= sinceOverallError {
		if code := r.Int16(); code != 0 {
			r.Invalid("it has error code %d", code)
		}
	}
	r.SkipTags()
	if r.Left() > 0 {
		r.Invalid("%d bytes follow its end", r.Left())
	}
}

func (r *reader) topic() {
	r.Mark()
	code := r.Int16()
	name := r.Name()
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
		r.Fail(err)
	}
}

func (r *reader) fingerprint() fingerprint {
	encoded := r.SinceMark()
	// maphash.Bytes goes 128 bytes at a time, which makes it far slower.
	hash := maphash.Comparable(r.draft.previous.seed, unsafe.String(unsafe.SliceData(encoded), len(encoded)))
	return fingerprint{r.Version(), len(encoded), hash}
}

// skipUnchanged moves past the topic if it is encoded as it was last time.
func (r *reader) skipUnchanged(known *Entry) bool {
	rest := known.encoded.size - len(r.SinceMark())
	if rest < 0 || rest > r.Left() || r.Take(rest) == nil {
		return false
	}
	if r.fingerprint() == known.encoded {
		return true
	}
	r.Unread(rest)
	return false
}

// parseTopic reads what follows a topic's name. It returns nil on an error,
// and for a topic that is coming, going or hidden.
func (r *reader) parseTopic(name string, code int16) *detector.Topic {
	var id [16]byte
	if r.Version() >= sinceTopicID {
		copy(id[:], r.Take(len(id)))
	}
	r.Take(1) // is internal
	r.partitions(r.Count(MaxPartitions, "partitions"))
	if r.Version() >= sinceOperations {
		r.Int32()
	}
	r.SkipTags()
	topic := r.builder.Build(name, id)
	switch {
	case topic.Len() == 0 && isAbsent(code):
		return nil
	case name == "":
		r.Invalid("a topic has no name")
	case topic.Len() == 0 && code != 0:
		r.Invalid("topic %q has error code %d", name, code)
	case r.summary.shuffled:
		topic = r.sorted(topic)
	}
	if r.Err() != nil {
		return nil
	}
	return topic
}

// sorted is for ZooKeeper, which gives partitions in no order.
func (r *reader) sorted(topic *detector.Topic) *detector.Topic {
	r.unsorted = slices.AppendSeq(r.unsorted[:0], topic.Partitions())
	if i := sortUnique(r.unsorted, func(a, b detector.Partition) int { return cmp.Compare(a.Index, b.Index) }); i >= 0 {
		r.Invalid("it has partition %d of topic %q twice", r.unsorted[i].Index, topic.Name)
	}
	for i := range r.unsorted {
		r.builder.Add(&r.unsorted[i])
	}
	return r.builder.Build(topic.Name, topic.ID)
}

func isAbsent(code int16) bool {
	return code == wire.CodeUnknownTopicOrPartition || code == wire.CodeLeaderNotAvailable || code == wire.CodeTopicAuthorizationFailed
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
