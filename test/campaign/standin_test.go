package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// probeTimeout is how long a probe that hangs is waited for.
const probeTimeout = 5 * time.Second

// A standIn is the collector without the wire: it makes the observations that
// the collector would, repeatably and at a small part of the cost.
type standIn struct {
	conditions
	cluster  *sim.Cluster
	rng      *rand.Rand
	cutUntil time.Duration
	process
}

// process is what a restart of the daemon loses.
type process struct {
	last          detector.Observation
	known         [maxBrokers + 1]bool // its address is
	probes        [maxBrokers + 1]probe
	view          *sim.View
	previous      *sim.View // what the source would have said a round ago
	polledAt      time.Duration
	lost          bool // the last poll was
	hurryUntil    time.Duration
	lagsAt        time.Duration
	disksAt       time.Duration
	sawOfflineLog bool
	commitsAt     time.Duration
	open          map[detector.PartitionID]openWrite // nil before the first sweep
	lone          map[detector.PartitionID]loneLeader
}

type probe struct {
	outcome     detector.Outcome
	sentAt      time.Duration
	silentSince time.Duration
	offset      int64
}

func newStandIn(c *sim.Cluster, under conditions) collection {
	return &standIn{conditions: under, cluster: c, rng: rand.New(rand.NewPCG(under.seed, 1))}
}

func (w *standIn) start()               { w.process = process{} }
func (w *standIn) stop()                {}
func (w *standIn) cut(d time.Duration)  { w.cutUntil = w.cluster.Now() + d }
func (w *standIn) pass(d time.Duration) { w.cluster.Advance(d) }
func (w *standIn) unlucky() bool        { return w.lossRate > 0 && w.rng.Float64() < w.lossRate }

func (w *standIn) reach(id int32) sim.Reach {
	if w.cluster.Now() < w.cutUntil {
		return sim.Hangs
	}
	return w.cluster.Reach(id)
}

func (w *standIn) observe() detector.Observation {
	const epoch = 1_773_457_200
	now, o := w.cluster.Now(), &w.last
	o.At, o.First, o.Lags, o.Handovers, o.StuckWrites = time.Unix(epoch, 0).UTC().Add(now), o.At.IsZero(), nil, nil, nil
	if w.probeAll(); now < w.hurryUntil || w.lost || w.view == nil || now-w.polledAt >= w.pollInterval {
		w.poll()
	}
	w.previous = w.cluster.ControllerView()
	if w.view != nil && w.may(detector.EvidenceOffsets) {
		w.readOffsets()
		w.watchCommits()
	}
	o.MetadataAge, o.Probes = now-w.polledAt, w.standingProbes()
	return *o
}

// probeAll hurries Metadata when a broker starts or stops answering, and while
// a listed one is newly silent.
func (w *standIn) probeAll() {
	const crashWatch, returnWatch = 30 * time.Second, 5 * time.Second
	now := w.cluster.Now()
	for id := range int32(len(w.known)) {
		if !w.known[id] {
			continue
		}
		p := &w.probes[id]
		answered := p.outcome == detector.Answered
		w.probe(id, p)
		if answered {
			p.silentSince = now
		}
		switch answers := p.outcome == detector.Answered; {
		case answers && !answered:
			w.hurryUntil = now + returnWatch
		case !answers && (answered || w.listed(id) && now-p.silentSince < crashWatch):
			w.hurryUntil = max(w.hurryUntil, now+time.Second)
		}
	}
}

func (w *standIn) probe(id int32, p *probe) {
	now, out := w.cluster.Now(), p.outcome == detector.Waiting
	if !out {
		p.sentAt = now
	}
	switch reach := w.reach(id); {
	case reach == sim.Refuses, reach == sim.Hangs && now-p.sentAt >= probeTimeout:
		p.outcome = detector.Failed
	case reach == sim.Hangs, !out && w.unlucky():
		p.outcome = detector.Waiting
	default:
		p.outcome, p.offset = detector.Answered, w.cluster.MetadataOffset(id)
	}
}

func (w *standIn) standingProbes() []detector.Probe {
	probes := make([]detector.Probe, 0, len(w.last.Probes))
	for id := range int32(len(w.known)) {
		if p := &w.probes[id]; w.known[id] && p.outcome != 0 {
			standing := detector.Probe{Broker: detector.BrokerID(id), Outcome: p.outcome, Age: w.cluster.Now() - p.sentAt}
			if p.outcome == detector.Answered {
				standing.Latency, standing.MetadataOffset, standing.Dissents = time.Millisecond, p.offset, w.dissents(id)
			}
			probes = append(probes, standing)
		}
	}
	return probes
}

func (w *standIn) dissents(id int32) bool {
	return w.cluster.Spec().ZooKeeper && w.cluster.View(id) != w.cluster.ControllerView() && !slices.Equal(w.cluster.View(id).Brokers, w.view.Brokers)
}

func (w *standIn) listed(id int32) bool {
	return slices.ContainsFunc(w.view.Brokers, func(b sim.BrokerView) bool { return b.ID == id })
}

// source returns the broker to ask for Metadata, or 0: on KRaft the freshest,
// and with ZooKeeper the controller that most brokers name.
func (w *standIn) source() (source int32) {
	c := w.cluster
	merit := func(id int32) int64 {
		fresh := count(c.View(id) == c.ControllerView())
		return c.MetadataOffset(id)*4 + int64(2*fresh+count(c.View(id).Controller == id))
	}
	for _, id := range c.Brokers() { // the bootstrap list names them all
		if w.reach(id) == sim.Answers && len(c.View(id).Brokers) > 0 && (source == 0 || merit(id) > merit(source)) {
			source = id
		}
	}
	return source
}

func (w *standIn) poll() {
	o, source := &w.last, w.source()
	if w.lost = source == 0 || !w.lost && w.unlucky(); w.lost {
		o.Trouble = detector.Trouble{Cause: detector.CauseUnreachable, Detail: "No broker answers."}
		return
	}
	view := w.cluster.View(source)
	if view == w.cluster.ControllerView() && w.previous != nil && w.briefly() && w.unlucky() {
		view = w.previous
	}
	o.Trouble, w.polledAt = detector.Trouble{}, w.cluster.Now()
	if view != w.view {
		w.view, o.Metadata = view, w.metadata(view)
		w.expect()
	}
	w.gatherEvidence(source)
}

// briefly reports whether an answer that is one round stale would leave the next poll near.
func (w *standIn) briefly() bool { return w.cluster.Now()-w.polledAt <= time.Second }

// expect learns the addresses of listed brokers, and forgets an unlisted one that holds nothing.
func (w *standIn) expect() {
	var holds [maxBrokers + 1]bool
	for _, t := range w.view.Topics {
		for _, p := range t.Partitions {
			for _, id := range p.Replicas {
				holds[id] = true
			}
		}
	}
	for id := range int32(len(w.known)) {
		switch listed := w.listed(id); {
		case listed && !w.known[id]:
			w.known[id] = true
			w.probes[id] = probe{silentSince: w.cluster.Now()}
			w.probe(id, &w.probes[id])
		case !listed && !holds[id]:
			w.known[id] = false
		}
	}
}
