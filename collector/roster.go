package collector

import (
	"cmp"
	"slices"
	"time"

	"rollcall/detector"
)

const (
	// crashWatch outlasts Kafka's session timeouts, so that Metadata is read
	// every second from a crash until the cluster drops the broker.
	crashWatch = 30 * time.Second
	// returnWatch covers the rejoining of ISRs after a quick restart.
	returnWatch = 5 * time.Second
)

// A member is an expected broker whose address we know.
type member struct {
	id   detector.BrokerID
	node detector.Node // as last listed
	*endpoint
	// arrived is the round in which it was first listed at its address.
	arrived    int
	listed     bool
	unlistedAt time.Time
	// displaced is set when another broker has since been listed at its address.
	displaced   bool
	silentSince time.Time // zero while it answers

	dial        dialState
	coordinator coordinatorState
}

// updateRoster follows a new answer. An unlisted broker keeps its last address
// for as long as an assignment names it.
func (c *Collector) updateRoster(listed, earlier []detector.Node, holders []detector.BrokerID) {
	var members []*member
	for _, node := range listed {
		members = append(members, c.listedMember(node))
	}
	for _, m := range c.members {
		if slices.Contains(members, m) {
			continue
		}
		if _, holds := slices.BinarySearch(holders, m.id); holds {
			if m.listed {
				m.listed, m.unlistedAt = false, time.Now()
			}
			members = append(members, m)
		}
	}
	for _, node := range slices.Concat(c.strays(), earlier) {
		_, holds := slices.BinarySearch(holders, node.ID)
		if holds && !slices.ContainsFunc(members, func(m *member) bool { return m.id == node.ID }) {
			members = append(members, &member{id: node.ID, node: node, endpoint: c.endpointAt(addressOf(node))})
		}
	}
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
	for _, m := range members {
		m.displaced = slices.ContainsFunc(members, func(other *member) bool {
			return other.endpoint == m.endpoint && (other.listed && !m.listed || other.listed == m.listed && other.arrived > m.arrived)
		})
	}
	c.members = members
}

func (c *Collector) listedMember(node detector.Node) *member {
	m := c.member(node.ID)
	if m == nil {
		m = &member{id: node.ID}
	}
	if e := c.endpointAt(addressOf(node)); e != m.endpoint || !m.listed {
		if m.endpoint != nil && e != m.endpoint {
			c.config.Logger.Info().Int32("broker", int32(m.id)).Str("from", m.address).Str("to", e.address).Msg("broker changed address")
		}
		m.dial.job.abandon()
		m.endpoint, m.arrived, m.dial = e, c.rounds, dialState{}
		if !m.silentSince.IsZero() {
			m.silentSince = time.Now()
		}
	}
	m.node, m.listed = node, true
	return m
}

// member returns nil for a broker whose address we don't know.
func (c *Collector) member(id detector.BrokerID) *member {
	i, found := slices.BinarySearchFunc(c.members, id, func(m *member, id detector.BrokerID) int { return cmp.Compare(m.id, id) })
	if !found {
		return nil
	}
	return c.members[i]
}

// answers reports whether the member's address answers, and it is the member that does.
func (c *Collector) answers(m *member) bool { return m.answering() && c.isItself(m) }

// isItself is for a member whose address is reachable.
func (c *Collector) isItself(m *member) bool {
	if m.otherQuorum || m.dial.identity.mismatch() != "" || m.last.intro.ClusterID != c.view.metadata.ClusterID {
		return false
	}
	return m.dial.identity == itself || !m.displaced && !m.disowned()
}

// disowned reports whether the broker at the member's address lists another id there.
func (m *member) disowned() bool {
	claimed := false
	for _, node := range m.last.intro.Brokers {
		if node.Port == m.node.Port && node.Host == m.node.Host {
			if node.ID == m.id {
				return false
			}
			claimed = true
		}
	}
	return claimed
}

// serving returns the member if it is listed and answers, and otherwise nil.
func (c *Collector) serving(id detector.BrokerID) *member {
	if m := c.member(id); m != nil && m.listed && c.answers(m) {
		return m
	}
	return nil
}

// noteSilences brings Metadata forward when a broker starts or stops answering.
func (c *Collector) noteSilences() {
	for _, m := range c.members {
		if m.last == nil && !m.waiting() || !m.refusedSince.IsZero() {
			continue
		}
		switch answers := c.answers(m); {
		case answers && !m.silentSince.IsZero():
			if m.last.reconnected { // and not just a slow answer
				c.polls.hurryUntil = time.Now().Add(returnWatch)
			}
			m.silentSince, c.polls.wanted = time.Time{}, c.rounds
		case !answers && m.silentSince.IsZero():
			m.silentSince = time.Now()
			c.polls.wanted = c.rounds
		}
	}
}

func (m *member) newlySilent() bool {
	return m.listed && !m.silentSince.IsZero() && time.Since(m.silentSince) < crashWatch
}

func (c *Collector) servingEndpoints() map[detector.BrokerID]*endpoint {
	serving := make(map[detector.BrokerID]*endpoint, len(c.members))
	for _, m := range c.members {
		if m.listed && c.answers(m) {
			serving[m.id] = m.endpoint
		}
	}
	return serving
}
