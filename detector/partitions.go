package detector

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// newTopicGrace is how long a topic that we saw being created has to come into sync.
const newTopicGrace = time.Minute

// partitions follows the topics from one answer to the next, and counts their
// partitions whenever something has changed.
type partitions struct {
	Changes topicChanges `json:"churn"`
	// ObserverLag is from the latest sweep.
	ObserverLag int64 `json:"observer_lag,omitempty"`
	// ISRsShrink is set for good by the first ISR that leaves out a replica.
	// Until then, ISRsStayFull is set by one that should have.
	ISRsShrink   bool         `json:"isrs_shrink,omitempty"`
	ISRsStayFull bool         `json:"isrs_stay_full,omitempty"`
	Moves        moveProgress `json:"moves,omitzero"`

	// The latest counts, and their inputs.
	counts        *counts
	metadata      *Metadata
	configs       *Configs
	reassignments *Reassignments
}

// topicChanges is what was learned by comparing one answer with the one
// before. Each map is by topic name.
type topicChanges struct {
	New map[string]newTopic `json:"young"`
	// Joining holds replicas that were seen to join an assignment, and have
	// yet to reach its ISR. It stands in for the list of reassignments where
	// that is refused, and bridges the moment until it is read elsewhere.
	Joining map[string][]joiner `json:"joining"`
	// Lowered holds the min ISR that a topic had before it was lowered in the
	// open event.
	Lowered map[string]int `json:"lowered"`
}

// moveProgress is a change in the number of partitions being moved, or a new low in their lag.
type moveProgress struct {
	At         time.Time `json:"at"`
	Partitions int       `json:"partitions"`
	LeastLag   int64     `json:"least_lag,omitempty"`
}

type newTopic struct {
	Created time.Time `json:"born"`
	// Worked means that it has been seen unharmed.
	Worked bool `json:"sound,omitempty"`
}

type joiner struct {
	Partition int32     `json:"partition"`
	Broker    BrokerID  `json:"broker"`
	Since     time.Time `json:"since"`
	// LeftOut is since when the list of reassignments has not named it.
	LeftOut time.Time `json:"left_out,omitzero"`
}

func newTopicChanges() topicChanges {
	return topicChanges{New: map[string]newTopic{}, Joining: map[string][]joiner{}, Lowered: map[string]int{}}
}

func (p *partitions) count(t *tick, o *Observation, listed []listing, eventOpen bool) *counts {
	if o.Reassignments != p.reassignments && p.reassignments != nil && o.Reassignments != nil {
		p.Changes.keepFinished(t, p.reassignments, o.Reassignments)
		p.Changes.dropJoined(o.Metadata)
	}
	if o.Metadata != p.metadata {
		p.Changes.dropJoined(o.Metadata)
		// Topics that appear where none were shown may only have become visible.
		if p.metadata != nil && len(p.metadata.Topics) > 0 {
			p.Changes.compareTopics(t, p.metadata, o.Metadata)
		}
	}
	if o.Configs != p.configs && o.Configs != nil {
		p.Changes.dropRestored(o.Metadata, o.Configs)
		if p.configs != nil && eventOpen {
			p.Changes.findLowered(p.configs, o.Configs)
		}
	}
	expired := p.Changes.expire(t, o.Reassignments, t.now.Add(-o.ReassignmentsAge))
	if expired || p.counts == nil || o.Metadata != p.metadata || o.Configs != p.configs || o.Reassignments != p.reassignments {
		p.counts = newCounter(t.config, p.Changes, o, listed).count(o.Metadata)
	}
	p.metadata, p.configs, p.reassignments = o.Metadata, o.Configs, o.Reassignments
	p.Changes.noteWorking(o.Metadata, p.counts)
	return p.counts
}

// eventClosed lets a min ISR that was lowered in the event count as it now is.
func (p *partitions) eventClosed() {
	clear(p.Changes.Lowered)
	p.counts = nil
}

func (p *partitions) interrupt(g gap) {
	if g.voidsMetadata {
		p.metadata, p.reassignments = nil, nil
	}
	if g.voidsConfigs {
		p.configs = nil
	}
}

// isrNotReported looks for what Kafka never shows: a leader with no replicas, or a
// crashed broker that is still in all its ISRs. MSK Express may show that, and is judged rightly.
func (p *partitions) isrNotReported(t *tick, n *counts, brokers brokerViews, msk *MSK) bool {
	p.ISRsShrink = p.ISRsShrink || n.shrunk > 0
	keptInISRs := func(b *brokerView) bool {
		return msk == nil && !strings.HasSuffix(b.Host, ".amazonaws.com") && b.keptInISRs()
	}
	p.ISRsStayFull = !p.ISRsShrink && (p.ISRsStayFull || strings.HasPrefix(t.clusterID, "redpanda.") || brokers.any(keptInISRs))
	return p.ISRsStayFull || n.unassigned > 0 && n.unassigned == n.figures.Partitions
}

// keptInISRs reports whether the cluster has replaced a crashed broker as a leader, and left it in its ISRs.
func (b *brokerView) keptInISRs() bool {
	if b.departure() != Crash || !b.stopped() || b.counts.Led+b.counts.Leaderless > 0 {
		return false
	}
	if !b.Listed {
		// A ZooKeeper-mode controller unlists a broker a moment before it changes any partition.
		return b.counts.keptInISR > 0 && b.gone() && b.t.asked.Sub(b.Absence.Away.Unlisted) >= 2*round
	}
	// One that came back at once can be in them again a moment before it answers us, or before it next fails.
	return b.counts.Shared > 0 && b.Probes.SilentSince.Before(b.WholeSince) && b.t.lasted(b.WholeSince, 2*round)
}

// followMoves returns how long the reassignments have made no progress.
func (p *partitions) followMoves(t *tick, n *counts, l lags) time.Duration {
	moving, m := n.figures.Reassigning, &p.Moves
	if moving == 0 {
		*m = moveProgress{}
		return 0
	}
	if moving != m.Partitions || l.adding > 0 && (m.LeastLag == 0 || l.adding < m.LeastLag) {
		*m = moveProgress{At: t.now, Partitions: moving, LeastLag: l.adding}
	}
	return t.age(m.At)
}

// lags is a sweep added up: by broker over the missing replicas, over all
// observers, and over all replicas that are being added.
type lags struct {
	byBroker          map[BrokerID]lagSum
	observers, adding int64
}

type lagSum struct {
	offsets  int64
	replicas int
}

// sumLags keeps the observers' lag from sweep to sweep, while any is outside its ISR.
func (p *partitions) sumLags(n *counts, sweep []Lag) lags {
	if observers := n.figures.Observers; len(sweep) > 0 || observers.Available == observers.Promoted {
		p.ObserverLag = 0
	}
	var sums map[BrokerID]lagSum
	var added int64
	for _, lag := range sweep {
		switch n.excused[replica{lag.Partition, lag.Broker}] {
		case synchronous:
			sums = with(sums, lag.Broker, lagSum{sums[lag.Broker].offsets + lag.Offsets, sums[lag.Broker].replicas + 1})
		case observer:
			p.ObserverLag += lag.Offsets
		case adding:
			added += lag.Offsets
		}
	}
	return lags{byBroker: sums, observers: p.ObserverLag, adding: added}
}

func (c topicChanges) compareTopics(t *tick, before, after *Metadata) {
	var assigned [][]BrokerID // by partition index; reused between topics
	for i, topic := range after.Topics {
		if i < len(before.Topics) && before.Topics[i] == topic {
			continue
		}
		old := before.topic(topic.Name)
		if old == nil || old.ID != topic.ID {
			c.New[topic.Name] = newTopic{Created: t.now}
			delete(c.Joining, topic.Name)
			delete(c.Lowered, topic.Name)
		} else if !topic.AssignedLike(old) {
			assigned = old.assignments(assigned)
			c.findJoiners(t, topic, assigned)
		}
	}
}

func (c topicChanges) findJoiners(t *tick, topic *Topic, assigned [][]BrokerID) {
	for p := range topic.Partitions() {
		if p.Index < 0 || int(p.Index) >= len(assigned) || assigned[p.Index] == nil {
			continue
		}
		for _, id := range p.Replicas {
			if !slices.Contains(assigned[p.Index], id) && !slices.Contains(p.ISR, id) {
				c.Joining[topic.Name] = append(c.Joining[topic.Name], joiner{Partition: p.Index, Broker: id, Since: t.now})
			}
		}
	}
}

// keepFinished makes joiners of the replicas whose move has left the list: Metadata may be a poll behind it.
func (c topicChanges) keepFinished(t *tick, before, after *Reassignments) {
	for at, move := range before.Moves {
		for _, id := range move.Adding {
			known := func(j joiner) bool { return j.Partition == at.Index && j.Broker == id }
			if !after.adds(at, id) && !slices.ContainsFunc(c.Joining[at.Topic], known) {
				c.Joining[at.Topic] = append(c.Joining[at.Topic], joiner{Partition: at.Index, Broker: id, Since: t.now})
			}
		}
	}
}

func (r *Reassignments) adds(at PartitionID, id BrokerID) bool {
	return slices.Contains(r.Moves[at].Adding, id)
}

// dropJoined forgets the joiners that have reached their ISR or left their assignment.
func (c topicChanges) dropJoined(m *Metadata) {
	for name := range c.Joining {
		outside := map[replica]bool{}
		if topic := m.topic(name); topic != nil {
			for p := range topic.Partitions() {
				for _, id := range p.Replicas {
					outside[replica{PartitionID{name, p.Index}, id}] = !slices.Contains(p.ISR, id)
				}
			}
		}
		c.dropJoiners(name, func(j joiner) bool { return !outside[replica{PartitionID{name, j.Partition}, j.Broker}] })
	}
}

// expire ends the grace of new topics, and forgets the joiners that a later list of reassignments
// leaves out and still later Metadata shows outside their ISR. It reports whether there were any.
func (c topicChanges) expire(t *tick, list *Reassignments, listAsked time.Time) bool {
	before := len(c.New)
	maps.DeleteFunc(c.New, func(_ string, n newTopic) bool { return t.lasted(n.Created, newTopicGrace) })
	expired := len(c.New) < before
	for name, joiners := range c.Joining {
		for i, j := range joiners {
			since(&joiners[i].LeftOut, list != nil && listAsked.After(j.Since) && !list.adds(PartitionID{name, j.Partition}, j.Broker), t.now)
		}
		c.dropJoiners(name, func(j joiner) bool {
			drop := !j.LeftOut.IsZero() && t.asked.Sub(j.LeftOut) >= round && t.lasted(j.Since, blindPolls*t.config.PollInterval)
			expired = expired || drop
			return drop
		})
	}
	return expired
}

func (c topicChanges) dropJoiners(topic string, drop func(joiner) bool) {
	if c.Joining[topic] = slices.DeleteFunc(c.Joining[topic], drop); len(c.Joining[topic]) == 0 {
		delete(c.Joining, topic)
	}
}

func (c topicChanges) dropRestored(m *Metadata, configs *Configs) {
	maps.DeleteFunc(c.Lowered, func(name string, earlier int) bool {
		return configs.Topics[name].MinISR >= earlier || m.topic(name) == nil
	})
}

func (c topicChanges) findLowered(before, after *Configs) {
	for name, config := range after.Topics {
		_, isNew := c.New[name]
		if was := before.Topics[name].MinISR; config.MinISR < was && !isNew {
			c.Lowered[name] = max(was, c.Lowered[name])
		}
	}
}

func (c topicChanges) noteWorking(m *Metadata, n *counts) {
	for name, entry := range c.New {
		if topic := m.topic(name); !entry.Worked && topic != nil && topic.Len() > 0 && !n.harmsTopic(name) {
			c.New[name] = newTopic{Created: entry.Created, Worked: true}
		}
	}
}

// topic returns nil if there is none of that name.
func (m *Metadata) topic(name string) *Topic {
	i, found := slices.BinarySearchFunc(m.Topics, name, func(t *Topic, name string) int { return strings.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return m.Topics[i]
}

// assignments fills reused with the replicas of each partition, by index.
func (t *Topic) assignments(reused [][]BrokerID) [][]BrokerID {
	assigned := slices.Grow(reused[:0], t.Len())[:t.Len()]
	clear(assigned)
	for p := range t.Partitions() {
		if p.Index >= 0 && int(p.Index) < len(assigned) {
			assigned[p.Index] = p.Replicas
		}
	}
	return assigned
}
