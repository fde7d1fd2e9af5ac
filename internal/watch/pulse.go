package watch

import (
	"slices"
	"time"

	"rollcall/detector"
)

// A KRaft controller writes a record twice a second unless told not to. One
// that leads a quorum and has written none for idleAfter was told not to.
const idleAfter = 5 * time.Second

// A pulse follows the brokers' metadata offsets. Without a quorum, Metadata
// goes on looking healthy: only a rising offset shows that it is live.
type pulse struct {
	offsets  map[detector.BrokerID]int64
	lastRise time.Time
}

// take returns the listed brokers that gave no sign of life.
func (p *pulse) take(o detector.Observation) (doubtful []detector.BrokerID) {
	if o.Metadata == nil {
		return nil
	}
	if p.offsets == nil {
		p.offsets, p.lastRise = map[detector.BrokerID]int64{}, o.At
	}
	idle := o.At.Sub(p.lastRise) >= idleAfter && o.Quorum != nil && o.Quorum.Leader != detector.NoBroker
	for _, node := range o.Metadata.Brokers {
		i := slices.IndexFunc(o.Probes, func(probe detector.Probe) bool { return probe.Broker == node.ID })
		if i < 0 || o.Probes[i].Outcome != detector.Answered || p.stands(o.Probes[i], o.At) && !idle {
			doubtful = append(doubtful, node.ID)
		}
	}
	return doubtful
}

// stands records a broker's offset, and reports whether it has one that has not risen.
func (p *pulse) stands(probe detector.Probe, at time.Time) bool {
	before, seen := p.offsets[probe.Broker]
	p.offsets[probe.Broker] = probe.MetadataOffset
	if seen && probe.MetadataOffset > before {
		p.lastRise = at
		return false
	}
	return probe.MetadataOffset > 0
}
