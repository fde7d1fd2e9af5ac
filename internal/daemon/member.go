package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/monitor"
	"rollcall/internal/notify"
	"rollcall/internal/panics"
)

const (
	// The pause after a panic doubles with each, and starts afresh after a calm.
	firstPause, longestPause = 5 * time.Second, 10 * time.Minute
	calm                     = 30 * time.Minute
	// stopLimit outlasts the waits for the consumers and the disk. A panic may have left a lock held for ever.
	stopLimit = 15 * time.Second
	// stuckChecks without a round are longer than /healthz allows. They are counted, and
	// not timed, so that a process that was paused finds nothing stuck.
	stuckChecks, checkInterval = 9, 5 * time.Second
)

// A member keeps one cluster watched: through changes to its settings, their being of no use, and panics.
type member struct {
	fleet *Fleet
	name  string
	log   zerolog.Logger
	// wanted is the settings that are to be in force, and changed tells of new ones.
	wanted  atomic.Pointer[config.Cluster]
	changed chan struct{}
	// current is never nil. replaced, if set, stands in for it in scrapes until its first round.
	current, replaced atomic.Pointer[watcher]
	// opened is closed once the first watcher runs.
	opened   chan struct{}
	stop     context.CancelFunc
	leftOpen *openAlerts

	// The rest belongs to run.
	pause   pause
	backOff time.Duration
	// where is the answer to asked.
	where  placement
	asked  claimant
	hasRun bool
	memory monitor.Memory
	// notifier is the latest that there was.
	notifier *notify.Notifier
}

func (f *Fleet) newMember(c config.Cluster) *member {
	m := &member{
		fleet: f, name: c.Name(), log: f.Logger.With().Str("kafka_cluster", c.Name()).Logger(),
		changed: make(chan struct{}, 1), opened: make(chan struct{}), leftOpen: &openAlerts{ended: make(chan struct{})},
	}
	m.wanted.Store(&c)
	m.current.Store(m.bare(c, detector.Trouble{})) // never run, it says "starting"
	return m
}

// want takes the settings of a reload, which may be those that it has.
func (m *member) want(c config.Cluster) (altered bool) {
	if altered = !maps.Equal(m.wanted.Load().Environ, c.Environ); altered {
		m.wanted.Store(&c)
	}
	select {
	case m.changed <- struct{}{}:
	default:
	}
	return altered
}

func (m *member) logWarnings(c config.Cluster) {
	for _, warning := range c.Warnings() {
		if !m.fleet.fromEnvironment() {
			warning = c.InKeys(warning)
		}
		m.log.Warn().Msg(warning)
	}
}

// scraped keeps a change of settings from showing as a moment's blindness, which would let held alerts through.
func (m *member) scraped() *watcher {
	w := m.current.Load()
	if replaced := m.replaced.Load(); replaced != nil && w.monitor.Latest().Polls <= replaced.monitor.Latest().Polls {
		return replaced
	}
	return w
}

func (m *member) options(cfg config.Config) monitor.Options {
	tickets := func() []alert.Alert { return m.fleet.roster.Load().tickets(m.name) }
	return monitor.Options{Config: cfg, Version: m.fleet.Version, Logger: m.log, Memory: m.memory, Tickets: tickets}
}

// run takes over what a removed member of the same cluster has left open, if there was one.
func (m *member) run(ctx context.Context, earlier *openAlerts) {
	defer close(m.leftOpen.ended)
	if earlier != nil {
		m.notifier = earlier.await()
	}
	for last := m.wanted.Load(); ctx.Err() == nil; {
		if c := m.wanted.Load(); c != last {
			last, m.pause = c, pause{} // the change may be the cure
		}
		m.watch(ctx, last)
	}
	if unresolved := m.notifier.Unresolved(); unresolved != nil {
		m.leftOpen.notifier = m.notifier
		m.log.Warn().Strs("alerts", unresolved).Msg("the watch ends, and leaves these open at the receivers")
	}
}

// watch returns once the cluster is to be opened anew.
func (m *member) watch(ctx context.Context, c *config.Cluster) {
	m.place(ctx, c)
	dir := m.where.dir
	slot := m.fleet.state.slot(dir)
	select {
	case slot <- struct{}{}:
		defer func() { <-slot }()
	case <-ctx.Done():
		return
	}
	defer func() {
		if dir == m.fleet.state.path && m.where.dir != dir {
			m.memory, m.notifier = monitor.Memory{}, nil // what it found at the top may be another's
		}
	}()
	w, err := m.open(c, dir)
	if _, panicked := errors.AsType[panicError](err); err != nil && !panicked && !m.hasRun && m.fleet.fromEnvironment() {
		m.fleet.fail(err)
		return
	}
	if err != nil {
		m.waitOut(ctx, c, dir, err)
		return
	}
	if m.fleet.fromEnvironment() && dir != "" && dir == m.fleet.state.path && !w.lockedOut() {
		m.fleet.running.Go(func() { m.fleet.state.record(m.name) })
	}

	paused := m.pause.holds()
	p := m.supervise(ctx, w, c, func() bool {
		m.reconsider(w.assessment().ClusterID)
		return m.where.dir != dir
	})
	switch {
	case p == nil:
	case p.Stack == nil && time.Since(m.pause.until) <= calm:
		// What is stuck again and again ends no round that could page, so a stand-in must.
		m.waitOut(ctx, c, dir, panicError{*p})
	case paused && m.pause.holds(): // what panics even while it is blind would do so again at once
		m.waitOut(ctx, c, dir, panicError{*p})
	default:
		m.pauseFor(*p)
	}
}

// place finds the state directory before the first round, so that a roll in
// progress is known to it. It asks Kafka who it is only where that decides.
func (m *member) place(ctx context.Context, c *config.Cluster) {
	if m.asked == (claimant{}) {
		m.asked = m.fleet.claimant(m.name, "")
		m.where, _ = m.fleet.state.place(m.asked, m.fleet.lists)
		if m.where.open {
			m.reconsider(m.identify(ctx, c))
		}
	}
}

// reconsider asks again once there is more to go by. The id is empty while the cluster has not been seen.
func (m *member) reconsider(clusterID string) {
	now := m.fleet.claimant(m.name, cmp.Or(clusterID, m.asked.clusterID))
	if !m.where.open || now == m.asked {
		return
	}
	if next, answered := m.fleet.state.place(now, m.fleet.lists); answered {
		if next.dir != m.where.dir {
			m.log.Info().Str("directory", next.dir).Msg("found where the cluster's state belongs")
		}
		m.asked, m.where = now, next
	}
}

func (m *member) identify(ctx context.Context, c *config.Cluster) (clusterID string) {
	defer func() { _ = recover() }() // the watch will meet it again, and report it
	o := m.fleet.Equip(monitor.Options{Config: c.Config, Logger: zerolog.Nop()}, *c)
	looker := collector.New(collector.Config{Bootstrap: o.Config.Brokers, Dialer: o.Dialer, Logger: o.Logger})
	defer looker.Close()
	if seen := looker.Observe(ctx); seen.Metadata != nil {
		return seen.Metadata.ClusterID
	}
	return ""
}

func (m *member) open(c *config.Cluster, dir string) (*watcher, error) {
	o, pause := m.options(c.Config), m.pause
	o.Config.StateDir = dir
	return newWatcherInTime(func() monitor.Options {
		if o = m.fleet.Equip(o, *c); pause.holds() {
			o.Dialer = pausedDialer{pause, cmp.Or[collector.Dialer](o.Dialer, collector.Plaintext(new(net.Dialer).DialContext))}
		}
		return o
	})
}

// waitOut has a stand-in say why the cluster cannot be watched, until it is worth trying again.
func (m *member) waitOut(ctx context.Context, c *config.Cluster, dir string, err error) {
	cause := detector.Trouble{Cause: detector.CauseSettings, Detail: c.InKeys(err.Error())}
	over := func() bool {
		m.reconsider("")
		return m.where.dir != dir || fmt.Sprint(tryOpening(c.Config)) != err.Error()
	}
	if p, ok := errors.AsType[panicError](err); ok {
		m.pauseFor(p.Panic)
		dir = "" // the state may be what it panics at
		cause, over = m.pause.trouble, func() bool { return !m.pause.holds() }
	}
	if p := m.supervise(ctx, m.standIn(*c, dir, cause), c, over); p != nil {
		m.memory = monitor.Memory{}
		m.pauseFor(*p)
		select {
		case <-time.After(time.Until(m.pause.until)):
		case <-ctx.Done():
		}
	}
}

func (m *member) pauseFor(p panics.Panic) {
	if time.Since(m.pause.until) > calm {
		m.backOff = 0
	}
	m.backOff = min(max(2*m.backOff, firstPause), longestPause)
	m.pause.until = time.Now().Add(m.backOff)
	m.pause.trouble = detector.Trouble{Cause: detector.CausePanic, Detail: fmt.Sprintf(
		"rollcall failed while watching this cluster (%.200s), and tries again at %s. Please report the stack in its log.", firstLine(p.Value), m.pause.until.Format(time.TimeOnly))}
	m.log.Error().Str("panic", p.Value).Bytes("stack", p.Stack).Stringer("pause", m.backOff).Msg("panicked")
}

// supervise runs a watcher until ctx ends, the settings change, over says so, or it panics or gets stuck.
func (m *member) supervise(ctx context.Context, w *watcher, c *config.Cluster, over func() bool) (p *panics.Panic) {
	if w.notifier != nil {
		if m.notifier != nil { // an outbox may be missing, unwritable or elsewhere
			w.notifier.Inherit(m.notifier)
		}
		m.notifier = w.notifier
	}
	life, stop := context.WithCancel(panics.WithHandler(ctx, w.report))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer panics.Recover(life)
		w.Run(life)
	}()
	m.current.Store(w)
	if !m.hasRun {
		m.hasRun = true
		close(m.opened)
	}

	p = m.await(ctx, w, c, over)
	stop()
	m.memory = monitor.Memory{}
	if p != nil {
		m.replaced.Store(nil)
	}
	select {
	case <-stopped:
		if m.memory = w.monitor.Memory(p == nil); p == nil {
			m.replaced.Store(m.scraped())
		}
		m.memory.Control = w.control.Memory()
	case <-time.After(stopLimit):
		m.replaced.Store(nil)
		m.memory = w.monitor.MemoryWhileStuck()
		m.log.Error().Msg("the watch on this cluster has not stopped, and is abandoned")
	}
	return p
}

func (m *member) await(ctx context.Context, w *watcher, c *config.Cluster, over func() bool) *panics.Panic {
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	last, idle := w.monitor.Latest(), 0
	for {
		select {
		case <-ctx.Done():
			return nil
		case p := <-w.panicked:
			return &p
		case <-m.changed:
		case <-checks.C:
			if latest := w.monitor.Latest(); latest != last {
				last, idle = latest, 0
				m.replaced.Store(nil)
			} else if idle++; idle == stuckChecks {
				return &panics.Panic{Value: "no round has ended for " + (stuckChecks * checkInterval).String()}
			}
		}
		if m.wanted.Load() != c || over() {
			return nil
		}
	}
}
