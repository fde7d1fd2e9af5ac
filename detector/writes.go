package detector

import (
	"cmp"
	"slices"
	"time"
)

// writes follows what Metadata is slow to show: writes that wait.
type writes struct {
	Stuck *stuck `json:"stuck,omitempty"`
	// Flowed is the latest sweep that found writes safe.
	Flowed time.Time  `json:"flowed,omitzero"`
	Delay  writeDelay `json:"hold_up,omitzero"`
}

// stuck lasts while sweep after sweep finds writes that a leader cannot commit.
type stuck struct {
	Since time.Time `json:"since"`
	// Swept is the latest sweep that kept it, and Found the latest that found a write waiting.
	Swept   time.Time  `json:"swept"`
	Found   time.Time  `json:"found,omitzero"`
	Leaders []BrokerID `json:"leaders"`
	// Proven means that a sweep found it when writes had not been seen to flow for timing.writesStuck.
	Proven bool `json:"proven,omitempty"`
}

// A writeDelay is a stretch in which writes have waited on one broker or another.
// Faults in a row may each be short, and still add up to an outage.
type writeDelay struct {
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
}

type writeView struct {
	harm harmReport
	safe bool
	// stuck is nil while writes are not.
	stuck   *stuck
	delayed time.Duration
}

func (w *writes) assess(t *tick, n *counts, brokers brokerViews, found []StuckWrite) writeView {
	harm := weighHarm(n, brokers)
	atRisk := harm.offline.partitions+harm.underMinISR.partitions > 0 || brokers.any((*brokerView).delaysWrites)
	if t.visibility == full {
		// In this order: a sweep is read in the light of the delay until now, and then adds to it.
		w.noteStuck(t, n, brokers, found, atRisk)
		w.noteDelay(t, brokers)
	}
	return writeView{harm: harm, safe: w.Stuck == nil && !atRisk, stuck: w.Stuck, delayed: w.Delay.Last.Sub(w.Delay.Since)}
}

func (w *writes) areStuck() bool { return w.Stuck != nil }

// noteStuck is given nil in a round without a sweep. atRisk is what Metadata and the probes show.
func (w *writes) noteStuck(t *tick, n *counts, brokers brokerViews, swept []StuckWrite, atRisk bool) {
	if w.Stuck != nil && t.lasted(w.Stuck.Swept, max(timing.outOfTouch, blindPolls*t.config.PollInterval)) {
		w.Stuck = nil
	}
	if swept == nil {
		return
	}
	found := stuck{Since: t.now, Swept: t.now, Found: t.now}
	if w.Stuck != nil {
		found.Since, found.Proven = w.Stuck.Since, w.Stuck.Proven
	}
	for _, write := range swept {
		// Under min ISR nothing is committed by design, and the harm is judged as such.
		if topic := write.Partition.Topic; t.config.ignores(topic) || n.harmsTopic(topic) {
			continue
		}
		found.Leaders = withID(found.Leaders, write.Leader)
		if began := t.now.Add(-write.Age); began.Before(found.Since) {
			found.Since = began
		}
	}
	switch {
	case len(found.Leaders) > 0:
		// It may have begun before the sweeps did, or behind a broker that was silent.
		long := w.Flowed.IsZero() || t.lasted(w.Flowed, timing.writesStuck) || t.lasted(found.Since, timing.writesStuck)
		found.Proven = found.Proven || long && !brokers.any(found.mayWaitFor)
		w.Stuck = new(found)
	case found.Proven && atRisk:
		// Metadata has caught up. Suppression must not resume for the confirm time.
		w.Stuck.Swept = t.now
	case found.Proven && !w.Flowed.After(w.Stuck.Swept):
		// A change of leader hides a stuck write from one sweep.
		w.Flowed = t.now
	case atRisk || !w.Delay.Last.IsZero() || brokers.any((*brokerView).justLeft):
		// A sweep passes over what waited for a silent broker or has changed leader, so this one shows little.
		w.Stuck = nil
	default:
		w.Stuck, w.Flowed = nil, t.now
	}
}

func (w *writes) noteDelay(t *tick, brokers brokerViews) {
	if t.lasted(w.Delay.Last, timing.delayGap) {
		w.Delay = writeDelay{}
	}
	isStuck := w.Stuck != nil && !brokers.any(w.Stuck.mayWaitFor)
	if !isStuck && !brokers.any((*brokerView).delaysWrites) {
		return
	}
	if w.Delay.Last = t.now; w.Delay.Since.IsZero() {
		w.Delay.Since = t.now
	}
	if isStuck && w.Stuck.Since.Before(w.Delay.Since) {
		w.Delay.Since = w.Stuck.Since
	}
}

func (v writeView) stuckAt(leader BrokerID) bool {
	return v.stuck != nil && slices.Contains(v.stuck.Leaders, leader)
}

// delaysWrites reports whether a broker has stopped working but keeps its
// place: writes wait for it until the cluster drops it.
func (b *brokerView) delaysWrites() bool {
	return b.cutOff() || b.mismatched() || b.silent() && b.counts.Shared+b.counts.Led > 0
}

func (b *brokerView) justLeft() bool {
	return b.gone() && !b.t.lasted(b.Absence.Away.Start, timing.delayGap)
}

// mayWaitFor reports whether a broker's return can explain it. One that left in order held up no write while it was away.
func (s *stuck) mayWaitFor(b *brokerView) bool {
	return b.catchingUp() && !b.t.lasted(b.StateSince, timing.rejoinDelay) && (b.departure() != Orderly || !s.Since.Before(b.StateSince))
}

// harmReport is the harm that was counted, weighed against the absences.
type harmReport struct {
	offline, underMinISR, fragile damage
	topics                        []Harm
	// lagging are the brokers in that state that harm a partition which is not fragile.
	lagging []BrokerID
}

// damage adds up harm of one kind.
type damage struct {
	partitions int
	topics     topicList
	culprits   []BrokerID
}

func weighHarm(n *counts, brokers brokerViews) harmReport {
	var r harmReport
	for _, h := range n.harms {
		culprits := brokers.named(h.culprits)
		excuse := h.excuse(culprits)
		r.list(h, excuse)
		if excuse == NoExcuse && !h.fragile {
			r.lagging = withID(r.lagging, culprits.that((*brokerView).lagging).ids()...)
		}
		switch {
		case excuse == ExcuseFragile:
			r.fragile.add(h)
		case excuse != NoExcuse:
		case h.offline:
			r.offline.add(h)
		default:
			r.underMinISR.add(h)
		}
	}
	r.keepWorst()
	return r
}

func (h harmed) excuse(culprits brokerViews) Excuse {
	absent := culprits.any((*brokerView).absent)
	switch {
	case h.ignored:
		return ExcuseIgnored
	case h.isNew && (!h.worked || !absent):
		// The grace is for a topic's first moments, not for a working topic that lost a broker.
		return ExcuseNew
	case h.fragile && !internalTopic(h.topic) && absent && culprits[0].departure() == Orderly && culprits.asOne():
		return ExcuseFragile
	default:
		return NoExcuse
	}
}

func (m *damage) add(h harmed) {
	m.partitions += h.partitions
	m.topics.add(h.topic)
	m.culprits = withID(m.culprits, h.culprits...)
}

// list adds to the entry for a topic and excuse. A topic's harms are adjacent.
func (r *harmReport) list(h harmed, excuse Excuse) {
	i := len(r.topics) - 1
	for i >= 0 && r.topics[i].Topic == h.topic && r.topics[i].Excuse != excuse {
		i--
	}
	if i < 0 || r.topics[i].Topic != h.topic {
		r.topics = append(r.topics, Harm{Topic: h.topic, Excuse: excuse})
		i = len(r.topics) - 1
	}
	if h.offline {
		r.topics[i].Offline += h.partitions
	} else {
		r.topics[i].UnderMinISR += h.partitions
	}
}

func (r *harmReport) keepWorst() {
	order := []Excuse{NoExcuse, ExcuseFragile, ExcuseNew, ExcuseIgnored}
	slices.SortStableFunc(r.topics, func(a, b Harm) int {
		return cmp.Or(
			slices.Index(order, a.Excuse)-slices.Index(order, b.Excuse), compareInternalFirst(a.Topic, b.Topic),
			b.Offline-a.Offline, b.UnderMinISR-a.UnderMinISR)
	})
	kept := map[Excuse]int{}
	r.topics = slices.DeleteFunc(r.topics, func(h Harm) bool {
		kept[h.Excuse]++
		return kept[h.Excuse] > MaxNamedTopics
	})
}
