package collector

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
)

// An identity is who a fresh connection found at a member's address.
type identity int

const (
	unidentified identity = iota
	itself
	anotherBroker
	anotherCluster
)

func (i identity) mismatch() detector.Mismatch {
	switch i {
	case anotherBroker:
		return detector.OtherBroker
	case anotherCluster:
		return detector.OtherQuorum
	default:
		return ""
	}
}

// No answer that needs only Describe on topics names the broker that gave it. But
// a partition has one leader in each epoch, and no other broker gives a consumer its
// offsets. So we ask about one partition of every leader, and see whose is answered.
type identityQuestion struct {
	expected  detector.BrokerID
	clusterID string
	*leaderships
}

// leaderships has one partition of each broker that leads any.
type leaderships struct {
	catalog *metadata.Catalog
	queries []query
	leaders []detector.BrokerID // of each query
}

func (c *Collector) identityQuestion(expected detector.BrokerID) identityQuestion {
	ev := c.evidence
	q := identityQuestion{expected, c.view.metadata.ClusterID, &leaderships{}}
	if ev.worthAsking(detector.EvidenceOffsets) {
		if ev.leaderships == nil || ev.leaderships.catalog != c.view.catalog {
			ev.leaderships = findLeaderships(c.view.catalog, c.view.metadata.Brokers)
		}
		q.leaderships = ev.leaderships
	}
	return q
}

func findLeaderships(catalog *metadata.Catalog, brokers []detector.Node) *leaderships {
	l, sought := &leaderships{catalog: catalog}, make([]detector.BrokerID, len(brokers))
	for i, node := range brokers {
		sought[i] = node.ID
	}
	for _, entry := range catalog.Entries {
		if !slices.ContainsFunc(sought, entry.MayBeLedBy) {
			continue
		}
		for p := range entry.Partitions() {
			if i, found := slices.BinarySearch(sought, p.Leader); found {
				sought, l.leaders = slices.Delete(sought, i, i+1), append(l.leaders, p.Leader)
				l.queries = append(l.queries, query{PartitionID: detector.PartitionID{Topic: entry.Name, Index: p.Index}, leaderEpoch: p.LeaderEpoch})
			}
		}
	}
	return l
}

// ask finds another broker only if it serves that one's partition alone, and denies
// leading some other. A proxy that routes each request itself serves them all.
func (q identityQuestion) ask(ctx context.Context, conn *connection) identity {
	if id := conn.intro.ClusterID; id != q.clusterID && id != "" {
		return anotherCluster
	}
	o := newOffsets(q.queries)
	if len(q.queries) == 0 || listOffsets(asConsumer)(ctx, conn, o) != nil {
		return unidentified
	}
	var served []int
	for i, answer := range o.answers {
		if !answer.known {
			continue
		}
		if q.leaders[i] == q.expected {
			return itself
		}
		served = append(served, i)
	}
	if len(served) == 1 && slices.ContainsFunc(o.answers, offset.denied) && q.stillHolds(ctx, conn, served[0]) {
		return anotherBroker
	}
	return unidentified
}

// stillHolds has the broker itself say who leads a partition: a topic that is made again repeats its epochs.
func (l *leaderships) stillHolds(ctx context.Context, conn *connection, i int) bool {
	asked := l.queries[i]
	answer, err := conn.readMetadata(ctx, []kmsg.MetadataRequestTopic{{Topic: &asked.Topic}}, nil)
	if err != nil || answer.Catalog.Topic(asked.Topic) == nil {
		return false
	}
	for p := range answer.Catalog.Topic(asked.Topic).PartitionsAt([]int32{asked.Index}) {
		return p.Leader == l.leaders[i]
	}
	return false
}

// mismatch leaves out whatever has taken over the last address of a broker that is away.
func (c *Collector) mismatch(m *member) detector.Mismatch {
	if !m.reachable() {
		return ""
	}
	claimsToBeIt := slices.ContainsFunc(m.last.intro.Brokers, func(n detector.Node) bool { return n.ID == m.id })
	switch {
	case m.otherQuorum && (m.listed || claimsToBeIt):
		return detector.OtherQuorum
	case !c.inOtherCluster(m):
		return m.dial.identity.mismatch()
	case (m.listed || m.listsAtItsAddress(m.id)) && c.mostAreInOurCluster():
		return detector.OtherQuorum
	}
	return ""
}

func (m *member) listsAtItsAddress(id detector.BrokerID) bool {
	return slices.ContainsFunc(m.last.intro.Brokers, func(n detector.Node) bool { return n.ID == id && addressOf(n) == m.address })
}

func (c *Collector) inOtherCluster(m *member) bool {
	id := m.last.intro.ClusterID
	return id != c.view.metadata.ClusterID && id != "" || m.dial.identity == anotherCluster
}

// mostAreInOurCluster is false when the whole cluster has been replaced, which is no one broker's fault.
func (c *Collector) mostAreInOurCluster() bool {
	lead := 0
	for _, m := range c.members {
		if m.reachable() && c.inOtherCluster(m) {
			lead--
		} else if m.reachable() {
			lead++
		}
	}
	return lead >= 0
}
