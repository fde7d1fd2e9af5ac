package detector

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestTheShortCutCountsAsTheFullCountDoes(t *testing.T) {
	shortCuts := 0
	for seed := range uint64(3000) {
		topic, short := randomTopic(seed)
		_, full := randomTopic(seed)
		shortRules, fullRules := short.rulesFor(topic.Name, seed%2 == 0), full.rulesFor(topic.Name, seed%2 == 0)
		for r := row(topic.words); len(r) > 0; {
			short.countPartition(&shortRules, r.partition())
			rest := short.countPlain(&shortRules, r.next())
			short.flushSlots()
			for shortCuts--; len(r) > len(rest); r = r.next() {
				full.countPartition(&fullRules, r.partition())
				shortCuts++
			}
			if !reflect.DeepEqual(short.counts, full.counts) || !reflect.DeepEqual(shortRules, fullRules) {
				t.Fatalf("seed %d: they differ with %d words left", seed, len(r))
			}
		}
	}
	if shortCuts < 3000 {
		t.Errorf("only %d partitions took the short cut", shortCuts)
	}
}

// randomTopic gives a topic that is mostly sound, with a little of everything that is not.
func randomTopic(seed uint64) (*Topic, *counter) {
	const name, brokers = "orders", 10
	r := rand.New(rand.NewPCG(seed, 0))
	rarely := func() bool { return r.IntN(12) == 0 }
	c := newCounter(new(DefaultConfig()), newTopicChanges(), &Observation{}, nil)
	racks := r.IntN(5)
	for rack := range racks {
		c.racks[string(rune('a'+rack))] = rack + 1
	}
	// In half of the clusters, ids 0 and 256 want the same slot.
	step := []BrokerID{1, 32}[r.IntN(2)]
	for id := BrokerID(0); id < brokers*step; id += step {
		c.brokers[id] = &brokerCounts{id: id, listed: !rarely(), rack: r.IntN(racks + 1)}
		c.slots.offer(c.brokers[id])
	}
	if !rarely() {
		c.configs = map[string]TopicConfig{name: {MinISR: 1 + r.IntN(3)}}
	}
	if rarely() {
		c.changes.Lowered[name] = 2
	}
	if rarely() {
		c.changes.Joining[name] = []joiner{{Partition: 5, Broker: step}}
	}
	if rarely() {
		c.moves, c.withMoves[name] = map[PartitionID]Move{{name, 9}: {Adding: []BrokerID{step}}}, true
	}

	partitions, size := make([]Partition, 20), 1+r.IntN(4)
	for i := range partitions {
		if rarely() {
			size = 1 + r.IntN(brokers-1)
		}
		var ids []BrokerID
		for _, id := range r.Perm(brokers) {
			ids = append(ids, BrokerID(id)*step)
		}
		p := Partition{Index: int32(i), Leader: ids[r.IntN(size)], Replicas: ids[:size], ISR: slices.Clone(ids[:size])}
		if rarely() {
			r.Shuffle(size, reflect.Swapper(p.ISR))
		}
		switch r.IntN(16) {
		case 0:
			p.ISR = p.ISR[1:]
		case 1:
			p.ISR[0] = ids[size]
		case 2:
			p.Offline = ids[:1]
		case 3:
			p.Leader = []BrokerID{NoBroker, UnaddressedLeader, ids[size]}[r.IntN(3)]
		}
		partitions[i] = p
	}
	return NewTopic(name, [16]byte{}, partitions), c
}
