package collector

import (
	"context"
	"slices"

	"rollcall/detector"
)

// lagSample is the most replicas of one broker that a sweep measures.
const lagSample = 1_000

type lagState struct {
	errand
	// sampled holds, for each broker with too many to measure, those of the last sweep.
	sampled  map[detector.BrokerID]map[detector.PartitionID]bool
	measured []detector.Lag
	// laggards is scratch space, since a large broker has tens of thousands.
	laggards []laggard
}

// A laggard is a replica outside its ISR.
type laggard struct {
	partition detector.PartitionID
	leader    detector.BrokerID
}

// A sweep is one measurement of the laggards.
type sweep struct {
	followers, leaders queries
	pairs              []pair
}

type pair struct {
	partition        detector.PartitionID
	broker           detector.BrokerID
	follower, leader *endpoint
}

func (c *Collector) measureLags() {
	ev, s := c.evidence, &c.evidence.lags
	if !s.due(c.config.PollInterval) || !ev.worthAsking(detector.EvidenceOffsets) {
		return
	}
	followers := slices.DeleteFunc(slices.Clone(c.view.catalog.Behind), func(id detector.BrokerID) bool { return c.serving(id) == nil })
	if len(followers) == 0 {
		s.sampled, s.laggards = nil, nil
		c.tryOffsets()
		return
	}
	sw := c.planSweep(followers)
	c.run(&s.errand, 2*offsetsTimeout, func(ctx context.Context) func() {
		// Followers go first, so that the time between the two can only overstate a lag.
		// The leader's end offset stands in for its high watermark, which stops under min ISR.
		behind := askEach(ctx, sw.followers, listOffsets(asDebugger))
		ahead := askEach(ctx, sw.leaders, listOffsets(asDebugger))
		lags := sw.lags(behind, ahead)
		return func() {
			s.measured = lags
			c.noteOffsetAccess(behind, ahead)
		}
	})
}

// tryOffsets finds out, before they are needed, whether offsets can be had.
func (c *Collector) tryOffsets() {
	if c.evidence.access[detector.EvidenceOffsets].Available {
		return
	}
	for _, entry := range c.view.catalog.Entries {
		for p := range entry.Partitions() {
			if leader := c.serving(p.Leader); leader != nil {
				trial := queries{leader.endpoint: {{PartitionID: detector.PartitionID{Topic: entry.Name, Index: p.Index}, leaderEpoch: anyEpoch}}}
				c.run(&c.evidence.lags.errand, offsetsTimeout, func(ctx context.Context) func() {
					answers := askEach(ctx, trial, listOffsets(asDebugger))
					return func() { c.noteOffsetAccess(answers) }
				})
				return
			}
		}
	}
}

func (c *Collector) planSweep(followers []detector.BrokerID) *sweep {
	s, sw := &c.evidence.lags, &sweep{followers: queries{}, leaders: queries{}}
	previous, serving := s.sampled, c.servingEndpoints()
	s.sampled = map[detector.BrokerID]map[detector.PartitionID]bool{}
	for _, id := range followers {
		s.laggards = c.appendLaggards(s.laggards[:0], id)
		laggards := s.laggards
		if len(laggards) > lagSample {
			laggards, s.sampled[id] = sample(laggards, previous[id])
		}
		for _, l := range laggards {
			if follower, leader := serving[id], serving[l.leader]; leader != nil {
				q := query{PartitionID: l.partition, leaderEpoch: anyEpoch}
				sw.pairs = append(sw.pairs, pair{l.partition, id, follower, leader})
				sw.followers[follower], sw.leaders[leader] = append(sw.followers[follower], q), append(sw.leaders[leader], q)
			}
		}
	}
	// Kafka refuses a partition that is named twice, as it would be for two followers.
	for e, list := range sw.leaders {
		slices.SortFunc(list, func(a, b query) int { return comparePartitions(a.PartitionID, b.PartitionID) })
		sw.leaders[e] = slices.Compact(list)
	}
	return sw
}

func (c *Collector) appendLaggards(laggards []laggard, id detector.BrokerID) []laggard {
	for _, entry := range c.view.catalog.Entries {
		for _, l := range entry.Laggards {
			if l.Broker == id {
				laggards = append(laggards, laggard{detector.PartitionID{Topic: entry.Name, Index: l.Partition}, l.Leader})
			}
		}
	}
	return laggards
}

// sample keeps what is left of the previous sample, and fills it up evenly from the rest.
func sample(laggards []laggard, previous map[detector.PartitionID]bool) ([]laggard, map[detector.PartitionID]bool) {
	chosen := make(map[detector.PartitionID]bool, lagSample)
	for _, l := range laggards {
		if previous[l.partition] {
			chosen[l.partition] = true
		}
	}
	vacancies, others, credit := lagSample-len(chosen), len(laggards)-len(chosen), 0
	return slices.DeleteFunc(laggards, func(l laggard) bool {
		if chosen[l.partition] {
			return false
		}
		if credit += vacancies; credit < others {
			return true
		}
		credit -= others
		chosen[l.partition] = true
		return false
	}), chosen
}

func (sw *sweep) lags(behind, ahead map[*endpoint]*offsets) (lags []detector.Lag) {
	for _, p := range sw.pairs {
		follower, ok := behind[p.follower].of[p.partition]
		leader, alsoOK := ahead[p.leader].of[p.partition]
		if ok && alsoOK {
			lags = append(lags, detector.Lag{Partition: p.partition, Broker: p.broker, Offsets: max(leader-follower, 0)})
		}
	}
	return lags
}
