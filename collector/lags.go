package collector

import (
	"context"
	"iter"
	"slices"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
)

// lagSample is the most replicas of one broker that a sweep measures.
const lagSample = 1_000

type lagState struct {
	request
	// sampled holds each broker's laggards of the last sweep.
	sampled  map[detector.BrokerID][]laggard
	measured []detector.Lag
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

// A pair is where to find the two offsets that make a lag.
type pair struct {
	partition            detector.PartitionID
	broker               detector.BrokerID
	follower, leader     *endpoint
	atFollower, atLeader int
}

func (c *Collector) measureLags() {
	ev, s := c.evidence, &c.evidence.lags
	if !s.due(c.config.PollInterval) || !ev.worthAsking(detector.EvidenceOffsets) {
		return
	}
	followers := slices.DeleteFunc(slices.Clone(c.view.catalog.Behind), func(id detector.BrokerID) bool { return c.serving(id) == nil })
	if len(followers) == 0 {
		s.sampled = nil
		c.tryOffsets()
		return
	}
	sw := c.planSweep(followers)
	c.run(&s.request, 2*offsetsTimeout, func(ctx context.Context) func() {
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

// tryOffsets finds out, before they are needed, whether offsets can be had, unless a sweep for stuck writes is about to.
func (c *Collector) tryOffsets() {
	if c.evidence.access[detector.EvidenceOffsets].Available || c.evidence.commits.job.out() {
		return
	}
	for _, entry := range c.view.catalog.Entries {
		for p := range entry.Partitions() {
			if leader := c.serving(p.Leader); leader != nil {
				trial := queries{leader.endpoint: {{PartitionID: detector.PartitionID{Topic: entry.Name, Index: p.Index}, leaderEpoch: anyEpoch}}}
				c.run(&c.evidence.lags.request, offsetsTimeout, func(ctx context.Context) func() {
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
	s.sampled = map[detector.BrokerID][]laggard{}
	for _, id := range followers {
		s.sampled[id] = sample(laggardsOf(c.view.catalog, id), previous[id])
		sw.pairs = slices.Grow(sw.pairs, len(s.sampled[id]))
		for _, l := range s.sampled[id] {
			if follower, leader := serving[id], serving[l.leader]; leader != nil {
				sw.pairs = append(sw.pairs, pair{partition: l.partition, broker: id, follower: follower, leader: leader})
			}
		}
	}
	slices.SortStableFunc(sw.pairs, func(a, b pair) int { return comparePartitions(a.partition, b.partition) })
	for i := range sw.pairs {
		p := &sw.pairs[i]
		p.atFollower, p.atLeader = sw.followers.include(p.follower, p.partition), sw.leaders.include(p.leader, p.partition)
	}
	return sw
}

// include returns the position of a partition's query. They must come in order: Kafka
// refuses a partition that is named twice, as it would be for two followers.
func (qs queries) include(e *endpoint, id detector.PartitionID) int {
	list := qs[e]
	if len(list) == 0 || list[len(list)-1].PartitionID != id {
		list = append(list, query{PartitionID: id, leaderEpoch: anyEpoch})
		qs[e] = list
	}
	return len(list) - 1
}

// laggardsOf yields a broker's laggards in order of partition.
func laggardsOf(catalog *metadata.Catalog, id detector.BrokerID) iter.Seq[laggard] {
	return func(yield func(laggard) bool) {
		for _, entry := range catalog.Entries {
			for _, l := range entry.Laggards {
				if l.Broker == id && !yield(laggard{detector.PartitionID{Topic: entry.Name, Index: l.Partition}, l.Leader}) {
					return
				}
			}
		}
	}
}

// sample keeps what is left of the previous sample, and fills it up evenly from the rest. All three are in order.
func sample(laggards iter.Seq[laggard], previous []laggard) []laggard {
	var unread []laggard
	wasSampled := func(l laggard) bool {
		for ; len(unread) > 0; unread = unread[1:] {
			if order := comparePartitions(unread[0].partition, l.partition); order >= 0 {
				return order == 0
			}
		}
		return false
	}
	vacancies, others := lagSample, 0
	unread = previous
	for l := range laggards {
		if wasSampled(l) {
			vacancies--
		} else {
			others++
		}
	}

	chosen, credit := make([]laggard, 0, lagSample-max(vacancies-others, 0)), 0
	unread = previous
	for l := range laggards {
		if wasSampled(l) {
			chosen = append(chosen, l)
		} else if credit += vacancies; credit >= others {
			chosen, credit = append(chosen, l), credit-others
		}
	}
	return chosen
}

func (sw *sweep) lags(behind, ahead map[*endpoint]*offsets) (lags []detector.Lag) {
	for _, p := range sw.pairs {
		if follower, leader := behind[p.follower].answers[p.atFollower], ahead[p.leader].answers[p.atLeader]; follower.known && leader.known {
			lags = append(lags, detector.Lag{Partition: p.partition, Broker: p.broker, Offsets: max(leader.value-follower.value, 0)})
		}
	}
	return lags
}
