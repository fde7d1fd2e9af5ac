package detector

import (
	"cmp"
	"slices"
	"time"
)

// brokers remembers the expected brokers, and takes each through its absences.
type brokers struct {
	// Expected is in order of id.
	Expected []*broker `json:"brokers"`
	// views are this step's, from probe until advance hands them over.
	views brokerViews
}

type broker struct {
	ID     BrokerID `json:"id"`
	Host   string   `json:"host,omitempty"`
	Port   int32    `json:"port,omitempty"`
	Rack   string   `json:"rack,omitempty"`
	Listed bool     `json:"listed"`

	Probes  probeHistory `json:"hearing"`
	Absence *absence     `json:"absence,omitempty"`
	CatchUp *catchUp     `json:"catch_up,omitempty"`
	// WholeSince is since when it has been listed with nothing missing.
	WholeSince time.Time `json:"whole_since,omitzero"`
	// LastCounts are from the latest full view.
	LastCounts replicaCounts `json:"before"`
	// Counted is set once a restart is counted, until it has answered and
	// is listed: views that disagree about one restart must not make it two.
	Counted bool `json:"counted,omitempty"`

	State      BrokerState `json:"state"`
	StateSince time.Time   `json:"state_since"`
}

func compareBrokers(a, b *broker) int { return cmp.Compare(a.ID, b.ID) }

// A listing is what the partition counts need to know of a broker.
type listing struct {
	id     BrokerID
	rack   string
	listed bool
}

// list notes who is listed, and where.
func (s *brokers) list(t *tick, m *Metadata) []listing {
	for _, node := range m.Brokers {
		b := s.expect(t, node.ID)
		b.Host, b.Port, b.Rack = node.Host, node.Port, node.Rack
	}
	listings := make([]listing, len(s.Expected))
	for i, b := range s.Expected {
		_, listed := slices.BinarySearchFunc(m.Brokers, b.ID, func(n Node, id BrokerID) int { return cmp.Compare(n.ID, id) })
		if listed && !b.Listed {
			b.Probes.Relisted, b.Probes.SilentSince, b.Probes.Returning = t.now, time.Time{}, b.Absence != nil
		}
		b.Listed = listed
		listings[i] = listing{b.ID, b.Rack, b.Listed}
	}
	return listings
}

// expect returns a broker, remembering it from now on.
func (s *brokers) expect(t *tick, id BrokerID) *broker {
	i, found := slices.BinarySearchFunc(s.Expected, id, func(b *broker, id BrokerID) int { return cmp.Compare(b.ID, id) })
	if !found {
		// One first heard of as a gap ends may have been down all along.
		lost := t.elapsed == 0 && !t.first
		s.Expected = slices.Insert(s.Expected, i, &broker{ID: id, Probes: probeHistory{LostWithAll: lost}})
	}
	return s.Expected[i]
}

// probe adds the brokers that only assignments name, forgets those that were
// decommissioned, and gives each of the rest its counts and its probe.
func (s *brokers) probe(t *tick, probes []Probe, n *counts) liveness {
	for id := range n.brokers {
		s.expect(t, id)
	}
	s.Expected = slices.DeleteFunc(s.Expected, func(b *broker) bool {
		// Where we see no topics, we cannot tell that it holds none.
		return !b.Listed && n.of(b.ID).replicas == 0 && (t.visibility == full || b.Absence == nil)
	})
	views := make([]brokerView, len(s.Expected))
	s.views = make(brokerViews, len(views))
	for i, b := range s.Expected {
		views[i] = brokerView{broker: b, t: t, counts: n.of(b.ID), was: previous{b.LastCounts, b.State, b.Probes.SilentSince, b.Probes.Returning}}
		s.views[i] = &views[i]
	}
	for _, p := range probes {
		if b := s.views.find(p.Broker); b != nil {
			b.probe = p
			b.Probes.note(t, p)
		}
	}
	return s.views.liveness()
}

// advance takes each broker one step on. Absences need a full view.
func (s *brokers) advance(t *tick, c controllerView, l lags, msk *MSK, writesStuck bool) (brokerViews, []change) {
	var newest int64
	for _, b := range s.views {
		if !b.mismatched() {
			newest = max(newest, b.offset())
		}
	}
	var changes []change
	for _, b := range s.views {
		b.Probes.compareView(b, newest, c)
		if t.visibility == full {
			changes = append(changes, followAbsence(b, msk, writesStuck)...)
			b.Probes.gatherEvidence(b, c)
			followCatchUp(b, l.byBroker[b.ID])
			b.LastCounts = b.counts.replicaCounts
		}
		if b.State = b.currentState(); b.State != b.was.state {
			b.StateSince = t.now
		}
	}
	if t.visibility == full {
		markTooSoon(t, s.views)
	}
	return s.views, changes
}

// interrupt forgets what only unbroken watching could vouch for.
func (s *brokers) interrupt(t *tick, g gap) {
	for _, b := range s.Expected {
		b.Probes.LostWithAll = b.Probes.LostWithAll || t.visibility < brokersOnly
		if g.ended {
			b.Probes, b.WholeSince = b.Probes.afterGap(t), time.Time{}
		}
		if b.gone() && t.unwatched > timing.longestPause {
			b.Absence.Away.Stopped = true
		}
		if g.voidsExcuses && b.Absence != nil {
			b.Absence.Unseen = true
		}
	}
}

// A brokerView is a broker as one step finds it. Its methods only read.
type brokerView struct {
	*broker
	t      *tick
	counts *brokerCounts
	probe  Probe
	was    previous
}

// previous is a broker as the step before left it.
type previous struct {
	counts replicaCounts
	state  BrokerState
	// From its probe history.
	silentSince time.Time
	returning   bool
}

func (b *brokerView) currentState() BrokerState {
	switch {
	case !b.Listed:
		return StateAway
	case b.gone():
		return StateLeaving
	case b.silent():
		return StateSilent
	case b.counts.Missing == 0:
		return StateUp
	case b.backFromRestart():
		return StateCatchingUp
	default:
		return StateLagging
	}
}

// stateBegan is earlier than StateSince for a silence, whose first round is overlooked.
func (b *brokerView) stateBegan() time.Time {
	if b.State == StateSilent {
		return b.Probes.SilentSince
	}
	return b.StateSince
}

// gone means leaving or away.
func (b *broker) gone() bool { return b.Absence != nil && b.Absence.Away != nil }

// behind means listed and staying, with missing replicas.
func (b *brokerView) behind() bool { return b.Listed && !b.gone() && b.counts.Missing > 0 }

func (b *brokerView) absent() bool     { return b.Absence != nil }
func (b *brokerView) unlisted() bool   { return !b.Listed }
func (b *brokerView) catchingUp() bool { return b.behind() && b.absent() }
func (b *brokerView) lagging() bool    { return b.behind() && !b.absent() }
func (b *brokerView) unfinished() bool { return b.gone() || b.catchingUp() }

// backFromRestart means catching up, or found behind while an operator vouches for it.
func (b *brokerView) backFromRestart() bool {
	return b.catchingUp() || b.behind() && b.CatchUp != nil && b.CatchUp.Unseen && b.declared()
}

func (b *brokerView) departure() Departure {
	switch {
	case b.Absence == nil:
		return ""
	case b.Absence.Crashed:
		return Crash
	case b.Absence.Unseen:
		return Unseen
	default:
		return Orderly
	}
}

// together reports whether two brokers' absences count as one broker's.
func (b *brokerView) together(other *brokerView) bool {
	return b == other || b.t.config.RackRolls && b.Rack != "" && b.Rack == other.Rack &&
		b.departure() == Orderly && other.departure() == Orderly
}

// brokerViews are in order of id.
type brokerViews []*brokerView

func (v brokerViews) any(test func(*brokerView) bool) bool { return slices.ContainsFunc(v, test) }

func (v brokerViews) all(test func(*brokerView) bool) bool {
	return !v.any(func(b *brokerView) bool { return !test(b) })
}

func (v brokerViews) that(test func(*brokerView) bool) brokerViews {
	var found brokerViews
	for _, b := range v {
		if test(b) {
			found = append(found, b)
		}
	}
	return found
}

func (v brokerViews) named(ids []BrokerID) brokerViews {
	return v.that(func(b *brokerView) bool { return slices.Contains(ids, b.ID) })
}

// find returns nil for a broker that is not expected.
func (v brokerViews) find(id BrokerID) *brokerView {
	if i, found := slices.BinarySearchFunc(v, id, func(b *brokerView, id BrokerID) int { return cmp.Compare(b.ID, id) }); found {
		return v[i]
	}
	return nil
}

func (v brokerViews) ids() []BrokerID {
	var ids []BrokerID
	for _, b := range v {
		ids = append(ids, b.ID)
	}
	return ids
}

func (b *brokerView) whole() bool { return b.Listed && b.counts.Missing == 0 }
func (v brokerViews) whole() bool { return v.all((*brokerView).whole) }

// noneAnswers overlooks a round in which all are merely slow, and brokers that are known to have left.
func (v brokerViews) noneAnswers() bool {
	return !v.any((*brokerView).answers) && v.any((*brokerView).unanswering)
}

// asOne reports whether all these brokers' absences count as one broker's.
func (v brokerViews) asOne() bool {
	return !v.any(func(b *brokerView) bool { return !v[0].together(b) })
}
