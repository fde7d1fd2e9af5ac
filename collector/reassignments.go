package collector

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
)

type reassignmentState struct {
	asked time.Time
	// catalog is the Metadata that we had when we last asked.
	catalog *metadata.Catalog
	latest  *detector.Reassignments
	// asOf is when the question that latest answers was sent.
	asOf time.Time
}

func (r *reassignmentState) age(now time.Time) time.Duration {
	if r.latest == nil {
		return 0
	}
	return now.Sub(r.asOf)
}

func (c *Collector) forgetSettledReassignments() {
	if len(c.view.catalog.Behind) == 0 {
		c.evidence.reassignments.latest, c.evidence.reassignments.catalog = nil, nil
	}
}

func (c *Collector) reassignmentsAreDue() bool {
	ev, r := c.evidence, &c.evidence.reassignments
	switch {
	case !ev.worthAsking(detector.EvidenceReassignments) || ev.quorum.missed:
		return false
	case len(c.view.catalog.Behind) == 0:
		return !ev.access[detector.EvidenceReassignments].Available && due(r.asked, c.config.PollInterval)
	default:
		return r.catalog != c.view.catalog || due(r.asked, c.config.PollInterval)
	}
}

func (c *Collector) readReassignments(via *endpoint) {
	ev := c.evidence
	ev.reassignments.asked, ev.reassignments.catalog = time.Now(), c.view.catalog
	c.run(&ev.forwarding.request, quorumHang, func(ctx context.Context) func() {
		moves, err := listReassignments(ctx, via.controlSlot)
		return func() { c.noteReassignments(via, moves, err) }
	})
}

func listReassignments(ctx context.Context, from *slot) (map[detector.PartitionID]detector.Move, error) {
	req := &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: int32(quorumHang.Milliseconds())}
	resp, err := ask[*kmsg.ListPartitionReassignmentsResponse](ctx, from, req)
	if err != nil {
		return nil, err
	}
	moves := map[detector.PartitionID]detector.Move{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			id := detector.PartitionID{Topic: metadata.Text(t.Topic), Index: p.Partition}
			moves[id] = detector.Move{Adding: brokerIDs(p.AddingReplicas), Removing: brokerIDs(p.RemovingReplicas)}
		}
	}
	return moves, codeError(resp.ErrorCode)
}

func brokerIDs(ids []int32) (brokers []detector.BrokerID) {
	for _, id := range ids {
		brokers = append(brokers, detector.BrokerID(id))
	}
	return brokers
}

func (c *Collector) noteReassignments(via *endpoint, moves map[detector.PartitionID]detector.Move, err error) {
	ev, r := c.evidence, &c.evidence.reassignments
	if err != nil {
		if ev.withhold(detector.EvidenceReassignments, err) {
			r.latest = nil
		}
		ev.forwarding.avoid = via
		c.logFailure(via, err)
		return
	}
	ev.grant(detector.EvidenceReassignments)
	r.asOf = r.asked
	same := func(a, b detector.Move) bool {
		return slices.Equal(a.Adding, b.Adding) && slices.Equal(a.Removing, b.Removing)
	}
	if r.latest == nil || !maps.EqualFunc(r.latest.Moves, moves, same) {
		r.latest = &detector.Reassignments{Moves: moves}
	}
	c.forgetSettledReassignments()
}
