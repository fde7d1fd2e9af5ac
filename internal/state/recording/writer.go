package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/klauspost/compress/gzip"

	"rollcall/detector"
)

// A Writer encodes one part of a recording, in memory.
type Writer struct {
	out     bytes.Buffer
	zip     *gzip.Writer
	text    bytes.Buffer
	written bool // since the last Flush
	err     error

	last   Round
	zone   string
	topics topicDiffer
}

// NewWriter begins a part.
func NewWriter(p Part) *Writer {
	w := &Writer{}
	w.zip = gzip.NewWriter(&w.out)
	w.line(line{Part: &header{
		signature: signature{formatName, formatVersion},
		Rollcall:  p.Rollcall, Event: p.Event, Config: config(p.Config),
		State: p.State, Baseline: p.Baseline != nil,
	}})
	if p.Baseline != nil {
		w.Write(*p.Baseline)
	}
	return w
}

// Write adds a round. Any error is kept for Flush.
func (w *Writer) Write(r Round) {
	o, last := &r.Observation, &w.last.Observation
	if o.Metadata != last.Metadata {
		for c := range w.topics.changes(topicsOf(last.Metadata), topicsOf(o.Metadata)) {
			w.line(line{Topic: &c})
		}
	}
	stored := storeRound(o, last)
	if zone, _ := o.At.Zone(); zone != w.zone {
		stored.Zone, w.zone = to(zone), zone
	}
	if !r.Live.Equal(w.last.Live) {
		stored.Live = to(r.Live)
	}
	w.line(line{Round: stored})
	w.last = r
}

// Flush returns what has been written since the last call, as one whole gzip
// member: a file of them is sound after every append.
func (w *Writer) Flush() ([]byte, error) {
	if w.err != nil || !w.written {
		return nil, w.err
	}
	if w.err = w.zip.Close(); w.err != nil {
		return nil, w.err
	}
	member := w.out.Bytes()
	// A part's first member is far larger than the rest, so keep no buffer.
	w.out, w.text, w.topics, w.written = bytes.Buffer{}, bytes.Buffer{}, topicDiffer{}, false
	w.zip.Reset(&w.out)
	return member, nil
}

func (w *Writer) line(l line) {
	if w.err != nil {
		return
	}
	w.text.Reset()
	if w.err = json.NewEncoder(&w.text).Encode(l); w.err != nil {
		return
	}
	if err := checkLine(w.text.Bytes()); err != nil {
		w.err = fmt.Errorf("the cluster is too large to record: %w", err)
		return
	}
	_, w.err = w.zip.Write(w.text.Bytes())
	w.written = true
}

func to[T any](value T) *change[T] { return &change[T]{To: value} }

// replaced goes by identity, as the detector does when it skips work, so that
// a replay takes the same path through it.
func replaced[T, Stored any](now, last *T, store func(*T) *Stored) *change[*Stored] {
	switch now {
	case last:
		return nil
	case nil:
		return to[*Stored](nil)
	}
	return to(store(now))
}

func storeRound(o, last *detector.Observation) *round {
	r := &round{
		At: o.At, ClockStep: o.ClockStep, First: o.First,
		MetadataAge: o.MetadataAge, Trouble: trouble(o.Trouble), HiddenTopics: o.HiddenTopics,
		QuorumAge: o.QuorumAge, ReassignmentsAge: o.ReassignmentsAge, ZooKeeperWait: o.ZooKeeperWait,
		Probes: convert(o.Probes, func(p detector.Probe) probe { return probe(p) }),
		Lags: convert(o.Lags, func(l detector.Lag) lag {
			return lag{partitionID(l.Partition), l.Broker, l.Offsets}
		}),
		Handovers: convert(o.Handovers, func(h detector.Handover) handover {
			return handover{partitionID(h.Partition), h.From, h.To, h.Committed, h.Inherited}
		}),
		StuckWrites: convert(o.StuckWrites, func(w detector.StuckWrite) stuckWrite {
			return stuckWrite{partitionID(w.Partition), w.Leader, w.Age}
		}),

		Metadata:      replaced(o.Metadata, last.Metadata, storeMetadata),
		Quorum:        replaced(o.Quorum, last.Quorum, storeQuorum),
		Reassignments: replaced(o.Reassignments, last.Reassignments, storeReassignments),
		MSK:           replaced(o.MSK, last.MSK, func(m *detector.MSK) *msk { return (*msk)(m) }),
		Configs: replaced(o.Configs, last.Configs, func(c *detector.Configs) *configsChange {
			return storeConfigs(c.Topics, configsOf(last.Configs))
		}),
	}
	r.storeClients(o, last)
	if !o.ConfigsAsOf.Equal(last.ConfigsAsOf) {
		r.ConfigsAsOf = to(o.ConfigsAsOf.UTC())
	}
	if !reflect.DeepEqual(o.Disks, last.Disks) {
		r.Disks = to(convert(o.Disks, storeDisks))
	}
	if !slices.Equal(o.Evidence, last.Evidence) {
		r.Evidence = to(convert(o.Evidence, func(e detector.Evidence) evidence { return evidence(e) }))
	}
	if !reflect.DeepEqual(o.Declarations, last.Declarations) {
		r.Declarations = to(convert(o.Declarations, storeDeclaration))
	}
	return r
}

func storeDeclaration(d detector.Declaration) declaration {
	d.Start, d.End = d.Start.UTC(), d.End.UTC()
	return declaration(d)
}

func storeMetadata(m *detector.Metadata) *metadata {
	return &metadata{
		ClusterID: m.ClusterID, Mode: m.Mode, Controller: m.Controller, CapsMinISR: m.CapsMinISR,
		Brokers: convert(m.Brokers, func(n detector.Node) node { return node(n) }),
	}
}

func storeQuorum(q *detector.Quorum) *quorum {
	return &quorum{q.Leader, convert(q.Voters, func(v detector.Voter) voter { return voter(v) })}
}

func storeDisks(d detector.Disks) disks {
	return disks{d.Broker, convert(d.Dirs, func(dir detector.LogDir) logDir { return logDir(dir) })}
}

func storeReassignments(r *detector.Reassignments) *reassignments {
	var moves []move
	for id, m := range r.Moves {
		moves = append(moves, move{partitionID(id), m.Adding, m.Removing})
	}
	slices.SortFunc(moves, func(a, b move) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return &reassignments{moves}
}

func storeConfigs(now, last map[string]detector.TopicConfig) *configsChange {
	c := &configsChange{Set: map[string]topicConfig{}}
	for name, settings := range now {
		if old, ok := last[name]; !ok || old != settings {
			c.Set[name] = topicConfig{settings.MinISR, settings.UncleanElection, settings.Throttled, storePlacement(settings.Placement)}
		}
	}
	for name := range last {
		if _, ok := now[name]; !ok {
			c.Removed = append(c.Removed, name)
		}
	}
	slices.Sort(c.Removed)
	return c
}

func storePlacement(p *detector.Placement) *placement {
	if p == nil {
		return nil
	}
	store := func(c detector.RackCount) rackCount { return rackCount(c) }
	return &placement{convert(p.Synchronous, store), convert(p.Observers, store)}
}

func topicsOf(m *detector.Metadata) []*detector.Topic {
	if m == nil {
		return nil
	}
	return m.Topics
}

func configsOf(c *detector.Configs) map[string]detector.TopicConfig {
	if c == nil {
		return nil
	}
	return c.Topics
}
