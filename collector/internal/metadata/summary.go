package metadata

import (
	"cmp"
	"slices"

	"rollcall/detector"
)

// A summary is what has been found in the partitions of the topic being parsed.
type summary struct {
	shuffled, hasLoneReplica, hasSingleReplica bool
	laggards                                   []Laggard
	leaders                                    idBits
	holders, behind                            idSet
}

// add takes the i-th partition.
func (s *summary) add(i int, p *detector.Partition) {
	s.leaders |= bitOf(p.Leader)
	s.shuffled = s.shuffled || int(p.Index) != i
	s.hasSingleReplica = s.hasSingleReplica || len(p.Replicas) == 1
	if len(p.Offline) == 0 && slices.Equal(p.ISR, p.Replicas) {
		return
	}
	s.hasLoneReplica = s.hasLoneReplica || IsLone(*p)
	for _, id := range p.Replicas {
		if offline := slices.Contains(p.Offline, id); offline || !slices.Contains(p.ISR, id) {
			s.behind.add(id)
			if !offline && p.Leader >= 0 {
				s.laggards = append(s.laggards, Laggard{p.Index, id, p.Leader})
			}
		}
	}
}

// summarize describes the topic just parsed, if any. known is its earlier entry, if any.
func (r *reader) summarize(topic *detector.Topic, known *Entry) *Entry {
	if topic == nil {
		return nil
	}
	s := &r.summary
	if s.shuffled {
		slices.SortStableFunc(s.laggards, func(a, b Laggard) int { return cmp.Compare(a.Partition, b.Partition) })
	}
	entry := &Entry{
		Topic: topic, leaders: s.leaders, encoded: r.fingerprint(),
		Behind: s.behind.drain(), Laggards: append([]Laggard(nil), s.laggards...),
		HasLoneReplica: s.hasLoneReplica, HasSingleReplica: s.hasSingleReplica,
	}
	s.shuffled, s.hasLoneReplica, s.hasSingleReplica, s.leaders, s.laggards = false, false, false, 0, s.laggards[:0]

	if known != nil && topic.AssignedLike(known.Topic) {
		entry.Holders = known.Holders
		return entry
	}
	for p := range topic.Partitions() {
		s.holders.addAll(p.Replicas)
	}
	entry.Holders = s.holders.drain()
	return entry
}

// IsLone reports whether a replicated partition is down to an ISR of one.
func IsLone(p detector.Partition) bool { return len(p.ISR) == 1 && len(p.Replicas) > 1 }
