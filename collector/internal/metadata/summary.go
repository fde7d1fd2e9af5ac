package metadata

import (
	"slices"

	"rollcall/detector"
)

// summarize describes the topic just parsed, if any. known is its earlier entry, if any.
func (r *reader) summarize(topic *detector.Topic, known *Entry) *Entry {
	if topic == nil {
		return nil
	}
	entry := &Entry{Topic: topic, encoded: r.fingerprint()}
	for i := range r.partitions {
		p := &r.partitions[i]
		entry.HasLoneReplica = entry.HasLoneReplica || IsLone(*p)
		if len(p.Offline) == 0 && slices.Equal(p.ISR, p.Replicas) {
			continue
		}
		for _, id := range p.Replicas {
			if offline := slices.Contains(p.Offline, id); offline || !slices.Contains(p.ISR, id) {
				r.behind.add(id)
				if !offline && p.Leader >= 0 {
					r.laggards = append(r.laggards, Laggard{p.Index, id, p.Leader})
				}
			}
		}
	}
	entry.Behind, entry.Laggards, r.laggards = r.behind.drain(), append([]Laggard(nil), r.laggards...), r.laggards[:0]

	if known != nil && topic.AssignedLike(known.Topic) {
		entry.Holders = known.Holders
		return entry
	}
	for i := range r.partitions {
		r.holders.addAll(r.partitions[i].Replicas)
	}
	entry.Holders = r.holders.drain()
	return entry
}

// IsLone reports whether a replicated partition is down to an ISR of one.
func IsLone(p detector.Partition) bool { return len(p.ISR) == 1 && len(p.Replicas) > 1 }
