package collector

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// commitSample is about how many partitions of one leader a sweep asks about, during and after a disturbance.
	commitSample = 100
	// peaceSample is how many it asks about otherwise, over all leaders.
	peaceSample = 300
	// commitAftermath is how long a disturbance counts once all is well. It covers the default linger.
	commitAftermath = 30 * time.Minute
	// commitInterval is the least time between sweeps.
	commitInterval = 5 * time.Second
	// Up to maxSuspects partitions that were stuck are asked about every round for suspectFor, so that a fault that returns is timed from its start.
	maxSuspects = 100
	suspectFor  = 10 * time.Minute
	// denialMargin is how much newer than a denial the Metadata must be that still names that leader.
	denialMargin = 2 * time.Second
	// newPartitionGrace is for a first leader to make its logs, which Metadata does not wait for.
	newPartitionGrace = time.Minute
	// Steps of the golden ratio spread draws evenly, and keep time with no pattern of assignment.
	goldenRatio = 0x9E3779B9
)

// When a leader's followers stop fetching, acks=all writes fail at once, and
// Metadata shows nothing for 30 to 45 seconds. So each sweep notes where a sample
// of logs end, and what is not yet committed is asked about every round until it is.
type commitState struct {
	request
	swept, disturbedAt time.Time
	// draw moves the sample on, so that it finds the partitions that take writes.
	draw uint32
	// open is nil before the first sweep.
	open map[detector.PartitionID]openWrite
	// suspects holds when each was last stuck.
	suspects map[detector.PartitionID]time.Time
	// stuck is how many were last reported.
	stuck    int
	measured []detector.StuckWrite
}

// An openWrite is the end of a leader's log, which was not yet committed when it was seen.
type openWrite struct {
	epoch int32
	end   int64
	seen  time.Time
	// denied means that the leader said it was not, and then there is no end.
	denied bool
}

type commitPlan struct {
	sweep   bool // it has a new sample
	queries queries
	// perLeader is room for a leader's usual part of the sample.
	perLeader int
	leaders   map[*endpoint]detector.BrokerID
	// alone are the partitions with no follower in the ISR. Under min ISR they commit nothing, by design.
	alone map[detector.PartitionID]bool
	// deferred are open writes that wait for a broker that does not answer. They stay open.
	deferred map[detector.PartitionID]openWrite
	viewRead time.Time
}

func (c *Collector) watchCommits() {
	s := &c.evidence.commits
	// One slow answer is no disturbance, and must not cost half an hour of large sweeps.
	gone := func(m *member) bool {
		return !m.silentSince.IsZero() && (!m.reachable() || due(m.silentSince, 2*roundInterval))
	}
	if len(c.view.catalog.Behind) > 0 || s.stuck > 0 || slices.ContainsFunc(c.members, gone) {
		s.disturbedAt = time.Now()
	}
	maps.DeleteFunc(s.suspects, func(_ detector.PartitionID, stuckAt time.Time) bool { return time.Since(stuckAt) > suspectFor })
	sweep := due(s.swept, max(c.config.PollInterval, commitInterval))
	if !s.due(roundInterval) || !sweep && len(s.open)+len(s.suspects) == 0 || !c.evidence.worthAsking(detector.EvidenceOffsets) {
		return
	}
	if sweep {
		s.swept = time.Now()
	}
	plan := c.planCommits(sweep)
	c.run(&s.request, 2*offsetsTimeout, func(ctx context.Context) func() {
		ends := askEach(ctx, plan.queries, listOffsets(asDebugger))
		between := time.Now()
		committed := askEach(ctx, plan.queries, listOffsets(asConsumer))
		return func() {
			s.record(plan, ends, committed, between)
			c.noteOffsetAccess(ends)
			for e, id := range plan.leaders {
				if slices.ContainsFunc(ends[e].answers, offset.offline) {
					c.suspectDisks(id)
				}
				if slices.ContainsFunc(committed[e].answers, offset.denied) {
					c.redial(id)
				}
			}
		}
	})
}

// undecided reports whether some write is open, and none has been found stuck.
func (s *commitState) undecided() bool { return len(s.open) > 0 && s.stuck == 0 }

// planCommits takes the open writes, the suspects and, for a sweep, a new sample. It leaves
// out whatever waits for a broker that does not answer: the probes have that in hand.
func (c *Collector) planCommits(sweep bool) commitPlan {
	s, serving := &c.evidence.commits, c.servingEndpoints()
	size := s.sampleSize(len(serving))
	share := uint32(min(float64(size)/float64(c.view.catalog.Partitions+1), 1) * math.MaxUint32)
	followed := map[string][]int32{}
	for id := range s.open {
		followed[id.Topic] = append(followed[id.Topic], id.Index)
	}
	for id := range s.suspects {
		followed[id.Topic] = append(followed[id.Topic], id.Index)
	}
	absent := func(id detector.BrokerID) bool { return serving[id] == nil }

	plan := commitPlan{
		sweep: sweep, queries: queries{}, leaders: map[*endpoint]detector.BrokerID{}, viewRead: c.view.read,
		alone: map[detector.PartitionID]bool{}, deferred: map[detector.PartitionID]openWrite{},
	}
	if sweep && len(serving) > 0 {
		plan.perLeader = size / len(serving) * 5 / 4
	}
	var indexes []int32
	for _, entry := range c.view.catalog.Entries {
		if indexes = append(indexes[:0], followed[entry.Name]...); sweep {
			indexes = s.appendDrawn(indexes, entry.Len(), share)
		}
		slices.Sort(indexes)
		for p := range entry.PartitionsAt(slices.Compact(indexes)) {
			switch id := (detector.PartitionID{Topic: entry.Name, Index: p.Index}); {
			case p.Leader < 0:
			case !absent(p.Leader) && !slices.ContainsFunc(p.ISR, absent):
				plan.include(serving[p.Leader], id, p)
			case s.open[id] != openWrite{}:
				plan.deferred[id] = s.open[id]
			}
		}
	}
	return plan
}

func (s *commitState) sampleSize(leaders int) int {
	if time.Since(s.disturbedAt) > commitAftermath {
		return min(commitSample*leaders, peaceSample)
	}
	return commitSample * leaders
}

// appendDrawn uses up a draw for each of n partitions, and appends the indexes of those that it picks:
// a share of them, out of math.MaxUint32.
func (s *commitState) appendDrawn(indexes []int32, n int, share uint32) []int32 {
	draw := s.draw
	for i := range int32(n) { //nolint:gosec // no more than MaxPartitions
		if draw += goldenRatio; draw <= share {
			indexes = append(indexes, i)
		}
	}
	s.draw = draw
	return indexes
}

func (plan commitPlan) include(leader *endpoint, id detector.PartitionID, p detector.Partition) {
	list := plan.queries[leader]
	if list == nil {
		list = make([]query, 0, plan.perLeader)
	}
	if len(list) < 4*commitSample {
		plan.queries[leader], plan.leaders[leader] = append(list, query{PartitionID: id, leaderEpoch: p.LeaderEpoch}), p.Leader
		if len(p.ISR) < 2 {
			plan.alone[id] = true
		}
	}
}

// A reading is what a leader said of one partition.
type reading struct{ end, watermark offset }

// committed is how far the log is. A new leader withholds that until its followers have all that it inherited.
func (r reading) committed() (value int64, known bool) {
	if r.watermark.code == wire.CodeOffsetNotAvailable {
		return -1, r.end.known
	}
	return r.watermark.value, r.end.known && r.watermark.known
}

// follow returns the write that is open after a reading, if one is. w is the one that was, or zero.
func (r reading) follow(w openWrite, epoch int32, alone bool, now time.Time) (next openWrite, answered bool) {
	same := !w.seen.IsZero() && w.epoch == epoch
	switch committed, known := r.committed(); {
	case r.end.offline(): // before Kafka 3.7, KRaft leaves a leader in place when its directory fails
		if !same {
			w = openWrite{epoch: epoch, seen: now}
		}
		return w, true
	case r.watermark.denied():
		if !same || !w.denied {
			w = openWrite{epoch: epoch, seen: now, denied: true}
		}
		return w, true
	case !known:
		return w, false
	case alone || committed >= r.end.value:
		return openWrite{}, true
	case same && !w.denied && committed < w.end && w.end <= r.end.value:
		return w, true
	default:
		return openWrite{epoch: epoch, end: r.end.value, seen: now}, true
	}
}

// waited is how long it is known to have waited.
func (w openWrite) waited(now, viewRead time.Time) time.Duration {
	switch {
	case w.denied && viewRead.Sub(w.seen) < denialMargin: // the partition may have moved, or been deleted
		return 0
	case w.denied && w.epoch == 0:
		return age(now, w.seen) - newPartitionGrace
	}
	return age(now, w.seen)
}

func (s *commitState) record(plan commitPlan, ends, committed map[*endpoint]*offsets, now time.Time) {
	earlier, stuck := s.open, []detector.StuckWrite{}
	s.open = plan.deferred
	complete := earlier != nil && len(plan.deferred) == 0
	for e, list := range plan.queries {
		for i, q := range list {
			w, answered := reading{ends[e].answers[i], committed[e].answers[i]}.follow(earlier[q.PartitionID], q.leaderEpoch, plan.alone[q.PartitionID], now)
			// A busy partition always has a record in flight, and would be followed for ever.
			if w.seen.IsZero() || w.seen.Equal(now) && !plan.sweep && s.suspects[q.PartitionID].IsZero() {
				continue
			}
			s.open[q.PartitionID], complete = w, complete && answered
			if waited := w.waited(now, plan.viewRead); answered && waited > detector.Slowness {
				stuck = append(stuck, detector.StuckWrite{Partition: q.PartitionID, Leader: plan.leaders[e], Age: waited})
			}
		}
	}
	if len(stuck) > 0 || complete && (plan.sweep || s.stuck > 0) {
		slices.SortFunc(stuck, func(a, b detector.StuckWrite) int { return comparePartitions(a.Partition, b.Partition) })
		s.measured, s.stuck = stuck, len(stuck)
		s.suspect(stuck, now)
	}
}

func (s *commitState) suspect(stuck []detector.StuckWrite, now time.Time) {
	if s.suspects == nil {
		s.suspects = map[detector.PartitionID]time.Time{}
	}
	for _, w := range stuck {
		if _, known := s.suspects[w.Partition]; known || len(s.suspects) < maxSuspects {
			s.suspects[w.Partition] = now
		}
	}
}
