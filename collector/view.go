package collector

import (
	"slices"
	"time"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
)

// A view is the latest Metadata that we accepted.
type view struct {
	metadata *detector.Metadata
	catalog  *metadata.Catalog
	source   *endpoint
	// read is when it was asked for. So is asked, unless it has been held since.
	read, asked time.Time
	round       int // of asked
	took        time.Duration
	// offset is a metadata offset at or past the one that it shows.
	offset int64
	// offsetLastRound is the highest that any broker gave before this round.
	offsetLastRound int64
	// home is the id of the first cluster that we saw.
	home string
}

func (c *Collector) accept(from *endpoint, f fetched) {
	for _, e := range c.endpoints {
		if e.fetch.out() {
			if e.fetch.abandon(); e.fetch.started.Before(from.fetch.started) {
				e.failedAt = time.Now()
			}
		}
		if e != from {
			e.metadataSlot.replace(nil)
		}
	}
	v := &c.view
	var earlier []detector.Node
	if v.metadata == nil {
		if v.home = f.ClusterID; v.home == c.config.EarlierClusterID {
			earlier = c.config.EarlierBrokers
		}
	} else if v.metadata.ClusterID != f.ClusterID {
		c.evidence.end()
		c.evidence, c.members, v.offsetLastRound = newEvidence(c.life), nil, 0
	}
	if next := f.metadata(v); next != v.metadata {
		v.metadata = next
		c.updateRoster(f.Brokers, earlier, f.Catalog.Holders)
	}
	v.catalog, v.source, v.offset = f.Catalog, from, f.offset
	v.read, v.asked, v.round, v.took = f.asked, f.asked, f.round, f.took
	from.failedAt, from.garbled, c.polls.failure = time.Time{}, false, detector.Trouble{}
}

// metadata returns the previous Metadata itself if nothing has changed.
func (f *fetched) metadata(previous *view) *detector.Metadata {
	next := &detector.Metadata{ClusterID: f.ClusterID, Mode: f.mode, Controller: f.Controller, CapsMinISR: f.capsMinISR, Brokers: f.Brokers}
	if f.mode == detector.KRaft {
		next.Controller = detector.NoBroker
	}
	old := previous.metadata
	if old != nil && f.Catalog == previous.catalog {
		next.Topics = old.Topics
	} else {
		next.Topics = f.Catalog.Topics()
	}
	if old != nil && old.ClusterID == next.ClusterID && old.Mode == next.Mode && old.Controller == next.Controller &&
		old.CapsMinISR == next.CapsMinISR && slices.Equal(old.Brokers, next.Brokers) && slices.Equal(old.Topics, next.Topics) {
		return old
	}
	return next
}

// isBehind reports whether a broker's view is older than ours, and has stopped.
// One that still moves may be all that is left, or belong to a cluster that was
// built again under the same id.
func (c *Collector) isBehind(e *endpoint) bool {
	switch v := &c.view; {
	case v.metadata == nil || e.last.intro.ClusterID != v.metadata.ClusterID || e.movedAt.After(v.read.Add(2*roundInterval)):
		return false
	case e.last.mode == detector.KRaft:
		return e.last.offset < v.offset
	default:
		return c.isCutOff(e)
	}
}

// holdView lets our view stand as the cluster's latest word while every broker
// that answers is behind it. Taking theirs would undo what we have seen happen,
// and going blind would hide that the rest are silent.
func (c *Collector) holdView(sources []source) bool {
	answering := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return !s.answering() })
	if len(answering) == 0 || slices.ContainsFunc(answering, func(s source) bool { return !c.isBehind(s.endpoint) }) {
		return false
	}
	if held := c.view.asked.After(c.view.read); !held && !c.isOverdue() {
		return false
	}
	c.view.asked, c.view.round, c.polls.failure = time.Now(), c.rounds, detector.Trouble{}
	return true
}
