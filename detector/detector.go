// Package detector tells a Kafka restart from an incident.
//
// It is pure: it has no clock, I/O or goroutine. Time and failed polls are
// inputs, so the same observations always give the same assessments.
//
// [Detector.Step] is a row of stages. Each owns a part of the saved state, and
// learns of the others only through its arguments. The first ones establish
// the facts; the tables of reasons, blockers and advisories only read them.
package detector

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Detector judges one cluster. It is not safe for concurrent use.
type Detector struct {
	config Config
	state  state
	totals Totals
}

// facts are what one step has established. With less visibility than
// brokersOnly, the fields from counts on are empty.
type facts struct {
	*tick
	observed  *Observation
	wholeness wholeness
	// watchedSinceWhole means that there has been no gap since the cluster was last whole.
	watchedSinceWhole bool
	history           history
	losses            losses
	// judged is the judge's own state, for the reasons that depend on other reasons.
	judged *judge

	counts     *counts
	lags       lags
	controller controllerView
	voters     voters
	brokers    brokerViews
	writes     writeView
	clients    clientView
	// isrNotReported means that these brokers do not say which replicas are in sync.
	isrNotReported bool
	// movesStalled is how long the reassignments have made no progress.
	movesStalled time.Duration
}

// New returns a detector that has seen nothing yet.
func New(config Config) *Detector {
	return &Detector{config: config, state: newState(), totals: newTotals()}
}

// Step judges the next observation.
func (d *Detector) Step(o Observation) *Assessment {
	s := &d.state
	t, gap := s.watch.advance(&o, &d.config)
	cutShort := s.bridge(t, gap)

	f := &facts{tick: t, observed: &o, judged: &s.judge}
	var changes []change
	var listed []listing
	if t.visibility >= brokersOnly {
		listed = s.brokers.list(t, o.Metadata)
	}
	t.declarations = inForce(o.Declarations, t.at, s.brokers.Expected)
	if t.visibility >= brokersOnly {
		f.counts = s.partitions.count(t, &o, listed, s.events.isEventful())
		f.lags = s.partitions.sumLags(f.counts, o.Lags)
		live := s.brokers.probe(t, o.Probes, f.counts)
		f.controller = s.controller.follow(t, &o, live)
		f.brokers, changes = s.brokers.advance(t, f.controller, f.lags, o.MSK, s.writes.areStuck())
		f.voters = s.controller.Voters.follow(o.Quorum, f.controller, f.brokers)
		f.isrNotReported = s.partitions.isrNotReported(t, f.counts, f.brokers, o.MSK)
		f.movesStalled = s.partitions.followMoves(t, f.counts, f.lags)
		f.writes = s.writes.assess(t, f.counts, f.brokers, o.StuckWrites)
		f.clients = s.clients.follow(t, &o, f.counts, f.brokers, f.writes, f.isrNotReported)
	}
	f.losses = s.losses.note(t, o.Handovers, o.Truncations)
	f.wholeness = s.wholeness.follow(t, f.brokers)
	f.watchedSinceWhole = s.watch.unbrokenSince(f.wholeness)
	f.history = s.events.apply(f, changes)

	judged, advised := s.judge.run(f, changes), s.adviser.run(f)
	a := report(f, judged, s.suppression.decide(f, judged), advised)
	open, ended := s.events.record(f, judged, advised, a)
	if ended != nil {
		s.partitions.eventClosed()
	}
	d.totals.add(f, changes, judged, advised, cutShort, ended)
	a.Event, a.Ended, a.Totals = open, cmp.Or(ended, cutShort), d.totals
	return a
}

// ClusterID is the id of the cluster being judged; empty before one has answered.
func (d *Detector) ClusterID() string { return d.state.watch.ClusterID }

// Brokers are the expected brokers that have ever been listed, each as it last was.
func (d *Detector) Brokers() (nodes []Node) {
	for _, b := range d.state.brokers.Expected {
		if b.Host != "" {
			nodes = append(nodes, Node{ID: b.ID, Host: b.Host, Port: b.Port, Rack: b.Rack})
		}
	}
	return nodes
}

// Save returns the detector's state as versioned JSON.
func (d *Detector) Save() ([]byte, error) { return json.Marshal(d.state) }

// Restore returns a detector that goes on from a saved state.
//
// Given the last observation before the save, it goes on exactly as the
// original would have, which is what a replay needs. A new process passes nil;
// the time that it was not watching decides how much of the state it trusts.
func Restore(config Config, saved []byte, last *Observation) (*Detector, error) {
	d := New(config)
	s := &d.state
	s.Version = 0
	err := json.Unmarshal(saved, s)
	switch {
	case s.Version > stateVersion:
		return nil, fmt.Errorf("detector state has version %d, and this rollcall reads up to %d", s.Version, stateVersion)
	case err != nil:
		return nil, fmt.Errorf("detector state: %w", err)
	case !s.wellFormed():
		return nil, errors.New("detector state is incomplete")
	}
	s.judge.upgrade()
	if last != nil {
		s.partitions.metadata, s.partitions.configs, s.partitions.reassignments = last.Metadata, last.Configs, last.Reassignments
	}
	return d, nil
}

// stateVersion names the stored form of state and of every type within it.
const stateVersion = 1

// state is all that a detector remembers. Its stages are embedded so that
// their fields are stored side by side, under the keys of version 1.
//
// Its times are on the steady clock, which is the wall clock less Skew, so
// that setting the wall clock spends no budget. What was given out in an
// assessment (Event, Held, VerdictSince) keeps the wall time that it had.
type state struct {
	Version int `json:"version"`
	watch
	brokers
	controller
	partitions
	wholeness
	writes
	losses
	clients
	suppression
	events
	judge
	adviser
}

func newState() state {
	return state{
		Version:    stateVersion,
		controller: controller{Log: logProgress{Controller: NoBroker}},
		partitions: partitions{Changes: newTopicChanges()},
		judge:      judge{Confirming: map[Reason]confirmation{}},
	}
}

func (s *state) wellFormed() bool {
	return s.Version > 0 && s.Confirming != nil &&
		s.Changes.New != nil && s.Changes.Joining != nil && s.Changes.Lowered != nil &&
		!slices.Contains(s.Expected, nil) && slices.IsSortedFunc(s.Expected, compareBrokers)
}

// bridge has each stage forget what a gap in the watch has voided. It returns
// the event that the gap cut short, if any.
func (s *state) bridge(t *tick, g gap) (cutShort *Event) {
	if (g.voidsEvent || g.voidsAll) && s.events.isOpen() {
		cutShort = s.events.close(t, g.lastSeen)
		s.partitions.eventClosed()
	}
	if g.voidsAll {
		kept := s.watch
		*s = newState()
		s.watch = kept
	}
	s.brokers.interrupt(t, g)
	s.controller.interrupt(t, g)
	s.partitions.interrupt(g)
	s.wholeness.interrupt(g)
	s.suppression.interrupt(g)
	s.judge.interrupt(g)
	return cutShort
}
