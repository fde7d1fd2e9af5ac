package metadata

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/wire"
)

// A Catalog is the topics of one answer. It is never modified.
type Catalog struct {
	// Entries are in order of name.
	Entries []*Entry
	// Holders and Behind are the union of the entries'.
	Holders, Behind []detector.BrokerID
	Partitions      int

	index *index
	seed  maphash.Seed
}

// An index is shared by catalogs for as long as no topic comes or goes.
type index struct {
	slots map[string]int // into Entries
}

// An Entry is a topic, with what the collector needs to plan its requests.
type Entry struct {
	*detector.Topic
	// Holders are the brokers that its assignments name, in order of id.
	Holders []detector.BrokerID
	// Behind are those of them with a replica that is offline or outside its ISR.
	Behind []detector.BrokerID
	// Laggards are its replicas that are outside the ISR and could be catching up.
	Laggards []Laggard
	// HasLoneReplica is set when IsLone holds for one of its partitions.
	HasLoneReplica bool
	// HasSingleReplica is set when one of its partitions has no other.
	HasSingleReplica bool

	leaders idBits
	encoded fingerprint
}

// MayBeLedBy is false only if the broker leads none of its partitions.
func (e *Entry) MayBeLedBy(id detector.BrokerID) bool { return e.leaders&bitOf(id) != 0 }

// idBits is a set of broker ids that tells them apart by their low bits alone.
type idBits uint64

func bitOf(id detector.BrokerID) idBits { return 1 << (id & 63) }

// A Laggard is a replica that is online and outside its ISR, and whose partition has a leader.
type Laggard struct {
	Partition      int32
	Broker, Leader detector.BrokerID
}

type fingerprint struct {
	version int16
	size    int
	hash    uint64
}

// Slot returns a topic's place in Entries. A nil Catalog has no topics.
func (c *Catalog) Slot(name string) (slot int, known bool) {
	if c != nil {
		slot, known = c.index.slots[name]
	}
	return slot, known
}

// HasTopicsOf reports whether no topic has come or gone since an earlier catalog, which may be nil.
func (c *Catalog) HasTopicsOf(earlier *Catalog) bool {
	return earlier != nil && c.index == earlier.index
}

// Topic returns the entry of that name, or nil.
func (c *Catalog) Topic(name string) *Entry {
	if slot, ok := c.Slot(name); ok {
		return c.Entries[slot]
	}
	return nil
}

// Topics returns the topics in order of name.
func (c *Catalog) Topics() []*detector.Topic {
	topics := make([]*detector.Topic, len(c.Entries))
	for i, entry := range c.Entries {
		topics[i] = entry.Topic
	}
	return topics
}

const noSlot = -1

func (c *Catalog) find(name []byte) (slot int, entry *Entry) {
	if slot, ok := c.index.slots[string(name)]; ok {
		return slot, c.Entries[slot]
	}
	return noSlot, nil
}

// A draft is a Catalog being read. Topics that the previous one had go into
// their old slots, so that there is seldom anything to sort.
type draft struct {
	previous   *Catalog
	kept       []*Entry
	added      []*Entry
	recreated  bool // a kept topic has another id
	partitions int
}

func newDraft(previous *Catalog) *draft {
	if previous == nil {
		previous = &Catalog{index: new(index), seed: maphash.MakeSeed()}
	}
	return &draft{previous: previous, kept: make([]*Entry, len(previous.Entries))}
}

func (d *draft) add(slot int, entry *Entry) error {
	if d.partitions += entry.Len(); d.partitions > MaxPartitions {
		return fmt.Errorf("%w: the limit is %d partitions", wire.ErrTooLarge, MaxPartitions)
	}
	if slot == noSlot {
		d.added = append(d.added, entry)
		return nil
	}
	if d.kept[slot] != nil {
		return duplicate(entry)
	}
	if old := d.previous.Entries[slot]; entry != old {
		d.recreated = d.recreated || entry.ID != old.ID
		// Another broker, or another version, may encode the same topic differently.
		if entry.Equal(old.Topic) {
			entry.Topic = old.Topic
		}
	}
	d.kept[slot] = entry
	return nil
}

func duplicate(entry *Entry) error {
	return fmt.Errorf("%w: it has topic %q twice", wire.ErrProtocol, entry.Name)
}

func (d *draft) finish() (*Catalog, error) {
	if len(d.added) == 0 && slices.Equal(d.kept, d.previous.Entries) {
		return d.previous, nil
	}
	c := &Catalog{Entries: d.kept, Partitions: d.partitions, index: d.previous.index, seed: d.previous.seed}
	if len(d.added) > 0 || d.recreated || slices.Contains(d.kept, nil) {
		c.Entries = append(slices.DeleteFunc(d.kept, func(e *Entry) bool { return e == nil }), d.added...)
		if i := sortUnique(c.Entries, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) }); i >= 0 {
			return nil, duplicate(c.Entries[i])
		}
		c.index = &index{make(map[string]int, len(c.Entries))}
		for slot, entry := range c.Entries {
			c.index.slots[entry.Name] = slot
		}
	}
	var holders, behind idSet
	for _, entry := range c.Entries {
		holders.addAll(entry.Holders)
		behind.addAll(entry.Behind)
	}
	if c.Holders, c.Behind = holders.drain(), behind.drain(); len(c.Holders) > MaxBrokers {
		return nil, fmt.Errorf("%w: the limit is %d brokers", wire.ErrTooLarge, MaxBrokers)
	}
	return c, nil
}

// An idSet gathers broker ids, and stops growing once it holds more than MaxBrokers.
type idSet struct {
	sorted []detector.BrokerID
	// recent spares nearly every search: it holds the complement of the last
	// id added with each low byte, which is never zero.
	recent [256]detector.BrokerID
}

func (s *idSet) add(id detector.BrokerID) {
	if s.recent[uint8(id)] != ^id {
		s.insert(id)
	}
}

func (s *idSet) insert(id detector.BrokerID) {
	s.recent[uint8(id)] = ^id
	if i, found := slices.BinarySearch(s.sorted, id); !found && len(s.sorted) <= MaxBrokers {
		s.sorted = slices.Insert(s.sorted, i, id)
	}
}

func (s *idSet) addAll(ids []detector.BrokerID) {
	for _, id := range ids {
		s.add(id)
	}
}

// drain empties the set, and returns what it held.
func (s *idSet) drain() []detector.BrokerID {
	ids := append([]detector.BrokerID(nil), s.sorted...)
	for _, id := range ids {
		s.recent[uint8(id)] = 0
	}
	s.sorted = s.sorted[:0]
	return ids
}
