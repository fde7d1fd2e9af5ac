package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"rollcall/detector"
)

// A Visitor is shown a recording in order: a part, its rounds, the next part.
type Visitor interface {
	Part(Part) error
	Round(Round) error
}

// Read decodes a recording. A file whose last append never finished is read up
// to its last whole round, and reported as torn.
func Read(r io.Reader, v Visitor) (torn bool, err error) {
	l, err := newLines(r)
	if err != nil {
		return false, err
	}
	text, err := l.first()
	if err != nil {
		return false, err
	}
	d := decoder{visitor: v}
	for ; err == nil; text, err = l.next() {
		if err := d.line(text); err != nil {
			return false, fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	if torn = errors.Is(err, errCutShort); torn || errors.Is(err, io.EOF) {
		return torn, nil
	}
	return false, err
}

type decoder struct {
	visitor Visitor
	waiting *Part // for its baseline
	last    Round
	zone    string
	topics  topicSet
}

func (d *decoder) line(text []byte) error {
	if bytes.HasPrefix(text, []byte(`{"part"`)) {
		if err := checkSignature(text); err != nil {
			return err
		}
	}
	var l line
	switch err := json.Unmarshal(text, &l); {
	case err != nil:
		return err
	case l.Part != nil:
		return d.part(l.Part)
	case d.topics.byName == nil:
		return errNotRecording
	case l.Topic != nil:
		return d.topics.apply(l.Topic)
	case l.Round != nil:
		return d.round(l.Round)
	}
	return errors.New("neither a part, a topic nor a round")
}

func (d *decoder) part(h *header) error {
	*d = decoder{visitor: d.visitor, topics: topicSet{byName: map[string]*detector.Topic{}}}
	p := Part{Rollcall: h.Rollcall, Event: h.Event, Config: detector.Config(h.Config), State: h.State}
	if h.Baseline {
		d.waiting = &p
		return nil
	}
	return d.visitor.Part(p)
}

func (d *decoder) round(r *round) error {
	r.Zone.apply(&d.zone)
	r.Live.apply(&d.last.Live)
	o := &d.last.Observation
	_, offset := r.At.Zone()
	o.At = r.At.In(time.FixedZone(d.zone, offset))
	d.load(o, r)
	if err := check(d.last); err != nil {
		return err
	}
	if p := d.waiting; p != nil {
		p.Baseline, d.waiting = new(d.last), nil
		return d.visitor.Part(*p)
	}
	return d.visitor.Round(d.last)
}

func check(r Round) error {
	switch o := r.Observation; {
	case o.At.IsZero():
		return errors.New("a round without a time")
	case r.Live.Verdict == "":
		return errors.New("a round without a verdict")
	case o.Metadata != nil && len(o.Metadata.Brokers) == 0:
		return errors.New("metadata without brokers")
	case len(configsOf(o.Configs)) > maxConfigs:
		return fmt.Errorf("settings for more than %d topics", maxConfigs)
	}
	return nil
}

func (c *change[T]) apply(value *T) {
	if c != nil {
		*value = c.To
	}
}

// replace undoes replaced.
func replace[T, Stored any](value **T, c *change[*Stored], load func(*Stored) *T) {
	switch {
	case c == nil:
	case c.To == nil:
		*value = nil
	default:
		*value = load(c.To)
	}
}

// load turns the last observation into the next.
func (d *decoder) load(o *detector.Observation, r *round) {
	o.ClockStep, o.First, o.MetadataAge = r.ClockStep, r.First, r.MetadataAge
	o.Trouble, o.HiddenTopics = detector.Trouble(r.Trouble), r.HiddenTopics
	o.Probes = convert(r.Probes, func(p probe) detector.Probe { return detector.Probe(p) })
	o.Lags = convert(r.Lags, func(l lag) detector.Lag {
		return detector.Lag{Partition: detector.PartitionID(l.partitionID), Broker: l.Broker, Offsets: l.Offsets}
	})
	o.Handovers = convert(r.Handovers, func(h handover) detector.Handover {
		return detector.Handover{
			Partition: detector.PartitionID(h.partitionID),
			From:      h.From, To: h.To, Committed: h.Committed, Inherited: h.Inherited,
		}
	})
	o.StuckWrites = convert(r.StuckWrites, func(w stuckWrite) detector.StuckWrite {
		return detector.StuckWrite{Partition: detector.PartitionID(w.partitionID), Leader: w.Leader, Age: w.Age}
	})

	o.QuorumAge, o.ReassignmentsAge, o.ZooKeeperWait = r.QuorumAge, r.ReassignmentsAge, r.ZooKeeperWait
	r.loadClients(o)

	r.ConfigsAsOf.apply(&o.ConfigsAsOf)
	replace(&o.Metadata, r.Metadata, d.loadMetadata)
	replace(&o.Quorum, r.Quorum, loadQuorum)
	replace(&o.Reassignments, r.Reassignments, loadReassignments)
	replace(&o.MSK, r.MSK, func(m *msk) *detector.MSK { return (*detector.MSK)(m) })
	replace(&o.Configs, r.Configs, func(c *configsChange) *detector.Configs {
		return loadConfigs(c, configsOf(o.Configs))
	})
	if r.Disks != nil {
		o.Disks = convert(r.Disks.To, loadDisks)
	}
	if r.Evidence != nil {
		o.Evidence = convert(r.Evidence.To, func(e evidence) detector.Evidence { return detector.Evidence(e) })
	}
	if r.Declarations != nil {
		o.Declarations = convert(r.Declarations.To, func(d declaration) detector.Declaration { return detector.Declaration(d) })
	}
}

func (d *decoder) loadMetadata(m *metadata) *detector.Metadata {
	return &detector.Metadata{
		ClusterID: m.ClusterID, Mode: m.Mode, Controller: m.Controller, CapsMinISR: m.CapsMinISR,
		Brokers: convert(m.Brokers, func(n node) detector.Node { return detector.Node(n) }),
		Topics:  d.topics.sorted(),
	}
}

func loadQuorum(q *quorum) *detector.Quorum {
	return &detector.Quorum{Leader: q.Leader, Voters: convert(q.Voters, func(v voter) detector.Voter { return detector.Voter(v) })}
}

func loadDisks(d disks) detector.Disks {
	return detector.Disks{Broker: d.Broker, Dirs: convert(d.Dirs, func(dir logDir) detector.LogDir { return detector.LogDir(dir) })}
}

func loadReassignments(r *reassignments) *detector.Reassignments {
	moves := make(map[detector.PartitionID]detector.Move, len(r.Moves))
	for _, m := range r.Moves {
		moves[detector.PartitionID(m.partitionID)] = detector.Move{Adding: m.Adding, Removing: m.Removing}
	}
	return &detector.Reassignments{Moves: moves}
}

func loadConfigs(c *configsChange, last map[string]detector.TopicConfig) *detector.Configs {
	topics := make(map[string]detector.TopicConfig, len(last))
	maps.Copy(topics, last)
	for _, name := range c.Removed {
		delete(topics, name)
	}
	for name, s := range c.Set {
		topics[name] = detector.TopicConfig{
			MinISR: s.MinISR, UncleanElection: s.UncleanElection, Throttled: s.Throttled, Placement: loadPlacement(s.Placement),
		}
	}
	return &detector.Configs{Topics: topics}
}

func loadPlacement(p *placement) *detector.Placement {
	if p == nil {
		return nil
	}
	load := func(c rackCount) detector.RackCount { return detector.RackCount(c) }
	return &detector.Placement{Synchronous: convert(p.Synchronous, load), Observers: convert(p.Observers, load)}
}
