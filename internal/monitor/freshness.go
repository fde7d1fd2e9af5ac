package monitor

import (
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/monitor/gate"
)

const (
	// A KRaft controller writes a record twice a second unless told not to. One
	// that still answers for its quorum, and has written none for idleAfter,
	// was told not to.
	idleAfter = 5 * time.Second
	// lateFor is how long a probe that is still out may be merely slow.
	lateFor = 2 * time.Second
	// riseWithin is how far apart two probes may be for a rise between them to
	// count. It may have come just after the first, and the quorum been lost since.
	riseWithin = roundInterval * 3 / 2
)

// logProgress follows the brokers' metadata offsets. Without a quorum, Metadata
// goes on looking healthy: only a rising offset shows that it is live.
type logProgress struct {
	offsets  map[detector.BrokerID]offsetSample
	lastRise time.Time
	quorum   *detector.Quorum
}

type offsetSample struct {
	offset int64
	asked  time.Time
}

func (p *logProgress) freshness(o detector.Observation) gate.Freshness {
	f := gate.Freshness{ConfigsAsOf: o.ConfigsAsOf}
	if o.Metadata == nil {
		return f
	}
	if p.offsets == nil {
		p.offsets, p.lastRise = map[detector.BrokerID]offsetSample{}, time.Now()
	}
	// An answer that was carried over is the same pointer. A new one may date from the start of a long round.
	f.QuorumRead = o.Quorum != nil && o.Quorum != p.quorum && o.Quorum.Leader != detector.NoBroker && o.QuorumAge < lateFor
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

// stands records a broker's offset, and reports whether it has one that has not just risen.
func (p *logProgress) stands(probe detector.Probe) bool {
	before, now := p.offsets[probe.Broker], offsetSample{probe.MetadataOffset, time.Now().Add(-probe.Age)}
	p.offsets[probe.Broker] = now
	if before.offset > 0 && now.offset > before.offset {
		p.lastRise = time.Now()
		return now.asked.Sub(before.asked) > riseWithin
	}
	return now.offset > 0
}
