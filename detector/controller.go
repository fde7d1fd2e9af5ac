package detector

import (
	"slices"
	"time"
)

// idleAdvancesForNoOps is in how many idle rounds the metadata offset must advance,
// without ever standing still, to show that the controller writes no-op records.
// Once that has proved wrong, it takes idleAdvancesAfterError.
const (
	idleAdvancesForNoOps   = 5
	idleAdvancesAfterError = 600
)

// controller follows the KRaft metadata log, which a working quorum advances
// twice a second. When the quorum is lost, Metadata looks perfectly healthy.
type controller struct {
	Log       logProgress   `json:"pulse"`
	ZooKeeper zooKeeperLoss `json:"zookeeper,omitzero"`
	// Voters are as last known.
	Voters voters `json:"voters,omitzero"`
}

// voters are the members of the KRaft quorum. Neither list is ever modified.
type voters struct {
	All  []BrokerID `json:"all,omitempty"`
	Down []BrokerID `json:"down,omitempty"`
}

// follow keeps the last word on the voters for when the quorum is lost, and can no longer name them.
// A voter that is also a broker then goes by its probes, and an only voter is the one to blame.
func (last *voters) follow(q *Quorum, c controllerView, brokers brokerViews) voters {
	var now voters
	if q != nil && len(q.Voters) > 0 {
		if !slices.EqualFunc(q.Voters, last.All, func(v Voter, id BrokerID) bool { return v.ID == id }) {
			last.All = q.quietFor(0)
		}
		last.Down = q.quietFor(timing.voterQuiet)
		now = *last
	}
	if !c.quorumLost {
		return now
	}
	now = voters{All: last.All}
	for _, id := range last.All {
		if b := brokers.find(id); b == nil && (len(last.All) == 1 || slices.Contains(last.Down, id)) || b != nil && !b.answers() {
			now.Down = append(now.Down, id)
		}
	}
	return now
}

// A zooKeeperLoss outlasts the broker that showed it, until another has had time to.
type zooKeeperLoss struct {
	Since time.Time `json:"since"`
	Shown time.Time `json:"shown"`
	// ConfigsAsOf is the observation's at that time. A later one means that ZooKeeper has answered.
	ConfigsAsOf time.Time `json:"configs_as_of,omitzero"`
}

// follow returns how long ZooKeeper has been lost, or zero.
func (z *zooKeeperLoss) follow(t *tick, o *Observation) time.Duration {
	answered := !o.ConfigsAsOf.IsZero() && !o.ConfigsAsOf.Equal(z.ConfigsAsOf)
	switch {
	case o.ZooKeeperWait >= timing.outOfTouch:
		*z = zooKeeperLoss{earliest(z.Since, t.now.Add(-o.ZooKeeperWait)), t.now, o.ConfigsAsOf}
	case answered || z.Shown.IsZero() || t.lasted(z.Shown, timing.outOfTouch+blindPolls*t.config.PollInterval):
		*z = zooKeeperLoss{}
		return 0
	}
	return t.age(z.Since)
}

type logProgress struct {
	// Advanced is when an offset last moved, or when we last could not tell.
	Advanced time.Time `json:"advanced,omitzero"`
	// Moved is when an offset was last really seen to move.
	Moved        time.Time `json:"beat,omitzero"`
	IdleAdvances int       `json:"beats,omitempty"`
	// NoOps means that it advances even when idle. That can be turned off.
	NoOps bool `json:"ticks,omitempty"`
	// StandsStill means that it has been seen to stand still under a working quorum.
	StandsStill bool `json:"stands_still,omitempty"`
	// Controller is the last one known.
	Controller BrokerID `json:"controller"`
}

type controllerView struct {
	// id is NoBroker when there is none, and when KRaft's is not known.
	id                         BrokerID
	kraft, quorumLost, changed bool
	// seen asks for evidence of a controller, not just no sign of its loss.
	seen bool
	// stalled is how long the metadata log has stood still.
	stalled time.Duration
	// zooKeeperLost is for how long; zero while it is not.
	zooKeeperLost time.Duration
}

func (v controllerView) missing() bool { return v.quorumLost || !v.kraft && v.id == NoBroker }

func (c *controller) follow(t *tick, o *Observation, live liveness) controllerView {
	log, m, q := &c.Log, o.Metadata, o.Quorum
	v := controllerView{id: NoBroker, kraft: m.Mode == KRaft, zooKeeperLost: c.ZooKeeper.follow(t, o)}
	log.note(t, live)
	log.NoOps = v.kraft && (log.NoOps || log.IdleAdvances == log.advancesNeeded())
	// Voters that died as the log stopped would be quiet by the time of this answer.
	if o.QuorumAge > 0 && t.lasted(log.Advanced, o.QuorumAge+2*timing.logStall) && q.hasMajority() {
		log.NoOps, log.StandsStill = false, true
	}

	leaderless := q != nil && q.Leader == NoBroker
	v.stalled = t.age(log.Advanced)
	v.quorumLost = v.kraft && t.lasted(log.Advanced, timing.logStall) && (log.NoOps || leaderless)
	if !v.kraft {
		v.id = m.Controller
	} else if q != nil && !v.quorumLost {
		v.id = q.Leader
	}
	v.seen = v.id != NoBroker || !log.Moved.IsZero() && t.age(log.Moved) < timing.logStall
	if v.id != NoBroker {
		v.changed = log.Controller != NoBroker && log.Controller != v.id
		log.Controller = v.id
	}
	return v
}

func (p *logProgress) note(t *tick, live liveness) {
	switch {
	case live.logMoved:
		p.Advanced, p.Moved = t.now, t.now
		if live.idle {
			p.IdleAdvances = min(p.IdleAdvances+1, p.advancesNeeded())
		}
	case live.anyAnswers:
		p.IdleAdvances = 0
	case live.anySlow:
		// Such a round neither shows a stall nor ends one.
		p.Advanced = p.Advanced.Add(t.elapsed)
	default:
		p.Advanced = t.now
	}
}

func (p *logProgress) advancesNeeded() int {
	if p.StandsStill {
		return idleAdvancesAfterError
	}
	return idleAdvancesForNoOps
}

func (c *controller) interrupt(t *tick, g gap) {
	if g.ended {
		c.Log.Advanced, c.Log.IdleAdvances = t.now, 0
	}
}

// hasMajority reports whether it has a leader from which most voters fetch.
func (q *Quorum) hasMajority() bool {
	return q != nil && q.Leader != NoBroker && 2*len(q.quietFor(timing.voterQuiet)) < len(q.Voters)
}

// quietFor lists the voters that have not fetched for so long; none without a quorum.
func (q *Quorum) quietFor(length time.Duration) []BrokerID {
	if q == nil {
		return nil
	}
	var quiet []BrokerID
	for _, v := range q.Voters {
		if v.Quiet >= length {
			quiet = append(quiet, v.ID)
		}
	}
	return quiet
}
