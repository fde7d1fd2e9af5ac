// Package monitor watches one cluster. Each round the collector observes it,
// the sources add their evidence, the detector judges, and the store is told.
//
// One goroutine runs the rounds and publishes an immutable snapshot after
// each. Readers take the latest snapshot, and never touch Kafka.
package monitor

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/control"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/panics"
	"rollcall/internal/state/history"
	"rollcall/internal/state/store"
)

// A Source adds evidence that does not come from the collector.
type Source interface {
	// Run gathers evidence until ctx ends.
	Run(ctx context.Context)
	// Fill adds the latest, and never waits. It is called while Run is running.
	Fill(*detector.Observation)
}

// Options are a monitor's surroundings.
type Options struct {
	Config  config.Config
	Version string
	// Dialer is nil for plaintext TCP.
	Dialer    collector.Dialer
	Sources   []Source
	Consumers []Consumer
	// Tickets gives those that the daemon's other parts ask for. It may be nil, and never waits.
	Tickets func() []alert.Alert
	// Memory is that of the monitor that this one replaces.
	Memory Memory
	Logger zerolog.Logger
}

// A Memory carries a cluster's alerts, and what no state directory does, over a change of settings.
type Memory struct {
	tracker             alert.Tracker
	store               store.Memory
	polls, pollFailures int
	// blindness is all that is left of the tracker of a monitor that was stuck.
	blindness store.Blindness
	// Control is for whoever gives the monitor that source to keep.
	Control control.Memory
}

// A Monitor is safe for concurrent use.
type Monitor struct {
	options  Options
	poller   *Poller
	store    *store.Store
	detector *detector.Detector
	tracker  alert.Tracker
	latest   atomic.Pointer[Snapshot]

	polls, pollFailures int
}

// A Snapshot is what a monitor knows after one round. It is never modified.
type Snapshot struct {
	gate.Round
	// Polls counts rounds, and PollFailures those in which Metadata was failing.
	Polls, PollFailures int
	// Published has a monotonic reading, so its age is right even if the clock is set.
	Published time.Time
	alerts    alert.Status
	blindness store.Blindness
	// replaced is closed once there is a newer snapshot.
	replaced chan struct{}
}

// Alerts returns what the snapshot amounts to now, which is less if no round has followed it.
func (s *Snapshot) Alerts() alert.Status { return s.alerts.Aged(time.Since(s.Published)) }

// New opens the state directory, which Run closes. It does not call Kafka.
func New(o Options) *Monitor {
	cfg := o.Config
	m := &Monitor{options: o, store: store.Open(store.Options{Dir: cfg.StateDir, Config: cfg.Detector(), Version: o.Version, Memory: o.Memory.store, Logger: o.Logger})}
	m.tracker, m.polls, m.pollFailures = o.Memory.tracker, o.Memory.polls, o.Memory.pollFailures
	presumed := m.store.Presumed()
	c := collector.New(collector.Config{
		Bootstrap: cfg.Brokers, EarlierBrokers: presumed.Brokers(), EarlierClusterID: presumed.ClusterID(),
		PollInterval: cfg.PollInterval, Dialer: o.Dialer, Logger: o.Logger,
	})
	m.poller = &Poller{collector: c, sources: o.Sources, step: m.step}
	earlier := cmp.Or(o.Memory.blindness, m.store.Blindness())
	m.tracker.Resume(earlier.Total.Duration(), earlier.Paging)
	// A page that was due stays due until the first round, which takes seconds where brokers hang.
	alerts := alert.Status{Firing: m.tracker.PagesIf(time.Now(), starting(presumed))}
	m.latest.Store(&Snapshot{gate.Round{Assessment: starting(detector.New(cfg.Detector()))}, m.polls, m.pollFailures, time.Now(), alerts, m.blindness(), make(chan struct{})})
	return m
}

// starting takes a detector of its own, to keep the start out of the real one's
// history and counters.
func starting(d *detector.Detector) *detector.Assessment {
	trouble := detector.Trouble{Cause: detector.CauseStarting, Detail: "rollcall has only just started"}
	a := d.Step(detector.Observation{At: time.Now(), First: true, Trouble: trouble})
	a.Totals, a.Event = detector.Totals{}, nil
	return a
}

// Latest never waits, and is never nil.
func (m *Monitor) Latest() *Snapshot { return m.latest.Load() }

// History returns the cluster's events.
func (m *Monitor) History() *history.History { return m.store.History() }

// Memory is called once Run has ended: soundly, or in a panic.
func (m *Monitor) Memory(sound bool) Memory {
	return Memory{tracker: m.tracker, store: m.store.Memory(sound), polls: m.polls, pollFailures: m.pollFailures}
}

// MemoryWhileStuck is for a Run that does not end. The time since its last round counts as blindness.
func (m *Monitor) MemoryWhileStuck() Memory {
	s := m.Latest()
	blindness := s.blindness
	blindness.Total += detector.Seconds(time.Since(s.Published).Seconds())
	return Memory{blindness: blindness}
}

func (m *Monitor) blindness() store.Blindness {
	total, paging := m.tracker.Blindness()
	return store.Blindness{Total: detector.Seconds(total.Seconds()), Paging: paging}
}

// Problems returns what is wrong with the state directory.
func (m *Monitor) Problems() []store.Problem { return m.store.Problems() }

// Run watches until ctx ends. Call it once.
func (m *Monitor) Run(ctx context.Context) {
	var sources sync.WaitGroup
	defer sources.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop() // after a panic, the sources would never end
	for _, source := range m.options.Sources {
		sources.Go(func() { defer panics.Recover(ctx); source.Run(ctx) })
	}
	var queues []*queue
	for _, consume := range append([]Consumer{logTo(m.options.Logger)}, m.options.Consumers...) {
		q := startQueue(ctx, consume)
		defer q.close()
		queues = append(queues, q)
	}
	defer m.poller.collector.Close()
	defer m.store.Close()

	for {
		round, err := m.poller.Next(ctx)
		if err != nil {
			return
		}
		now := time.Now()
		alerts := m.tracker.Step(now, round.Assessment, m.tickets())
		s := &Snapshot{round, m.polls, m.pollFailures, now, alerts, m.blindness(), make(chan struct{})}
		close(m.latest.Swap(s).replaced)
		m.store.KeepBlindness(s.blindness)
		for _, q := range queues {
			q.push(s)
		}
	}
}

func (m *Monitor) step(o detector.Observation) *detector.Assessment {
	m.polls++
	if o.Trouble.Cause != "" {
		m.pollFailures++
	}
	if d := m.store.Restore(o.Metadata); d != nil {
		m.detector, o.First = d, true
	}
	a := m.detector.Step(o)
	m.store.Keep(o, a)
	return a
}

// unsaved are the problems during which nothing new is safe on disk.
var unsaved = map[store.ProblemKind]string{store.Locked: alert.StateLocked, store.Unwritable: alert.StateUnwritable, store.SlowDisk: alert.StateSlowDisk}

func (m *Monitor) tickets() (tickets []alert.Alert) {
	if m.options.Tickets != nil {
		tickets = m.options.Tickets()
	}
	for _, p := range m.store.Problems() {
		if cause, ok := unsaved[p.Kind]; ok {
			tickets = append(tickets, alert.Alert{Name: alert.RollcallDegraded, Cause: cause, Detail: p.Detail})
		}
	}
	return tickets
}

// Follow gives one question the latest round, and then each new one. However
// many there are, they cost the cluster one Metadata request a second.
func (m *Monitor) Follow() gate.Rounds { return &follower{monitor: m} }

type follower struct {
	monitor *Monitor
	seen    *Snapshot
}

func (f *follower) Refresh() { f.monitor.poller.Refresh() }

func (f *follower) Next(ctx context.Context) (gate.Round, error) {
	if f.seen != nil {
		select {
		case <-ctx.Done():
			return gate.Round{}, ctx.Err()
		case <-f.seen.replaced:
		}
	}
	f.seen = f.monitor.Latest()
	return f.seen.Round, nil
}
