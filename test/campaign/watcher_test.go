package campaign

import (
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// conditions are what a history's watcher has to work with.
type conditions struct {
	seed         uint64
	pollInterval time.Duration
	denied       []detector.EvidenceKind
	lossRate     float64 // of answers that are lost, late or stale
	canary       bool
	path         *path
	declared     *declarations
}

// A path is the network between the daemon and the brokers.
type path struct {
	cutUntil time.Duration
	// keepsConnections means that a lost answer breaks none.
	keepsConnections bool
	latency          [maxBrokers + 1]time.Duration
}

func (c conditions) may(kind detector.EvidenceKind) bool { return !slices.Contains(c.denied, kind) }

// A collection makes the observations: the real collector, or a stand-in for it.
type collection interface {
	start()
	stop()
	observe() detector.Observation
	// pass lets the cluster's time go by.
	pass(time.Duration)
}

// A watcher is the daemon's part: it steps a real detector, keeps its state
// across a restart, and has a wall clock that can be set.
type watcher struct {
	conditions
	cluster       *sim.Cluster
	collection    collection
	client        *canary // nil while there is none
	budgets       detector.Config
	detector      *detector.Detector // nil while the daemon is down
	saved         []byte
	skew, stepped time.Duration
	// shownMissing has the brokers that some Metadata has shown outside an ISR.
	shownMissing [maxBrokers + 1]bool
	metadata     *detector.Metadata
}

func newWatcher(cluster *sim.Cluster, under conditions, c collection, budgets detector.Config) *watcher {
	w := &watcher{conditions: under, cluster: cluster, collection: c, budgets: budgets}
	w.start(false)
	return w
}

func (w *watcher) start(remembers bool) {
	w.collection.start()
	w.detector, w.stepped = detector.New(w.budgets), 0
	if w.canary {
		w.client = newCanary(w.cluster, w.path)
	}
	if remembers {
		w.detector = must(detector.Restore(w.budgets, w.saved, nil))
	}
}

func (w *watcher) stop() {
	w.collection.stop()
	w.saved, w.detector, w.client = must(w.detector.Save()), nil, nil
}

func (w *watcher) setClock(step time.Duration) {
	w.skew += step
	w.stepped += step
}

// round returns nil while the daemon is down.
func (w *watcher) round() *detector.Assessment {
	if w.detector == nil {
		return nil
	}
	o := w.collection.observe()
	o.At, o.ClockStep, w.stepped = o.At.Add(w.skew), w.stepped, 0
	o.Declarations = w.declared.at(w.cluster.Now(), o.At)
	if w.client != nil && o.Metadata != nil {
		w.client.fill(&o)
	}
	if o.Metadata != w.metadata && o.Metadata != nil {
		w.note(o.Metadata)
	}
	return w.detector.Step(o)
}

func (w *watcher) note(m *detector.Metadata) {
	w.metadata = m
	for _, t := range m.Topics {
		for p := range t.Partitions() {
			const synchronous = 3 // only an observer comes later
			for _, id := range p.Replicas[:min(synchronous, len(p.Replicas))] {
				w.shownMissing[id] = w.shownMissing[id] || !slices.Contains(p.ISR, id)
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
