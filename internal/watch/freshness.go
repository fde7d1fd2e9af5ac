package watch

import (
	"slices"
	"time"

	"rollcall/detector"
)

const (
	// A KRaft controller writes a record twice a second unless told not to. One
	// that still answers for its quorum, and has written none for idleAfter,
	// was told not to.
	idleAfter = 5 * time.Second
	// lateFor is how long a probe that is still out may be merely slow.
	lateFor = 2 * time.Second
)

// Freshness says how far a round can be taken for the present. A verdict gives
// a fault some seconds to show itself; a yes to a restart cannot.
type Freshness struct {
	// AsOf is when the oldest of its Metadata and answered probes was asked for.
	AsOf time.Time
	// Doubtful are the listed brokers that gave no sign of life in this round:
	// no answer or, on KRaft, no rise in their metadata offset.
	Doubtful []detector.BrokerID
	// Late are those of them whose answer may be just on its way.
	Late []detector.BrokerID
	// QuorumRead is set if the quorum's leader answered in this round.
	QuorumRead bool
	// ConfigsAsOf is when topic settings were last asked for and given.
	ConfigsAsOf time.Time
}

// A pulse follows the brokers' metadata offsets. Without a quorum, Metadata
// goes on looking healthy: only a rising offset shows that it is live.
type pulse struct {
	offsets  map[detector.BrokerID]int64
	lastRise time.Time
	quorum   *detector.Quorum
}

func (p *pulse) take(o detector.Observation) (f Freshness) {
	if o.Metadata == nil {
		return f
	}
	if p.offsets == nil {
		p.offsets, p.lastRise = map[detector.BrokerID]int64{}, time.Now()
	}
	// An answer that was carried over is the same pointer.
	f.QuorumRead = o.Quorum != nil && o.Quorum != p.quorum && o.Quorum.Leader != detector.NoBroker
	p.quorum = o.Quorum

	idle, oldest := f.QuorumRead && time.Since(p.lastRise) >= idleAfter, o.MetadataAge
	for _, node := range o.Metadata.Brokers {
		probe := probeOf(o, node.ID)
		if probe.Outcome == detector.Answered {
			oldest = max(oldest, probe.Age)
		}
		if probe.Outcome != detector.Answered || p.stands(probe) && !idle {
			f.Doubtful = append(f.Doubtful, node.ID)
		}
		if probe.Outcome == detector.Waiting && probe.Age < lateFor {
			f.Late = append(f.Late, node.ID)
		}
	}
	f.AsOf = time.Now().Add(-oldest)
	return f
}

func probeOf(o detector.Observation, id detector.BrokerID) detector.Probe {
	if i := slices.IndexFunc(o.Probes, func(p detector.Probe) bool { return p.Broker == id }); i >= 0 {
		return o.Probes[i]
	}
	return detector.Probe{}
}

// stands records a broker's offset, and reports whether it has one that has not risen.
func (p *pulse) stands(probe detector.Probe) bool {
	before := p.offsets[probe.Broker]
	p.offsets[probe.Broker] = probe.MetadataOffset
	if before > 0 && probe.MetadataOffset > before {
		p.lastRise = time.Now()
		return false
	}
	return probe.MetadataOffset > 0
}
