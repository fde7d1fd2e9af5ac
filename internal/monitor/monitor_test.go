package monitor_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/monitor"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
)

// offBeat keeps what a test does from the very instant of a round.
const offBeat = 7 * time.Millisecond

func start(t *testing.T, c *monitortest.Cluster, dir string, o monitor.Options) (m *monitor.Monitor, stop func()) {
	o.Config, o.Dialer = config.Default(), c.Dialer()
	o.Config.Brokers, o.Config.StateDir, o.Config.Linger = c.Addrs(), dir, 30*time.Second
	m = monitor.New(o)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	time.Sleep(time.Minute + offBeat)
	return m, stop
}

// A listener is a consumer that waits until it is released.
type listener struct {
	release chan struct{}
	heard   []transition.Transition
}

func newListener() *listener { return &listener{release: make(chan struct{})} }

func (l *listener) consume(t transition.Transition) {
	<-l.release
	l.heard = append(l.heard, t)
}

// wantChain wants each transition to begin where the last ended, and the last to end at the present.
func (l *listener) wantChain(t *testing.T, present *detector.Assessment) {
	t.Helper()
	for i, next := range l.heard[1:] {
		if next.Before != l.heard[i].After {
			t.Errorf("transition %d does not follow from the one before", i+1)
		}
	}
	if l.heard[len(l.heard)-1].After != present {
		t.Error("the last transition is not to the present")
	}
}

func TestAStuckConsumerCostsNobodyElseAnything(t *testing.T) {
	dir := t.TempDir()
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		stuck, prompt := newListener(), newListener()
		close(prompt.release)
		m, stop := start(t, c, dir, monitor.Options{Consumers: []monitor.Consumer{stuck.consume, prompt.consume}})
		c.Do(func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		c.Do(func(c *sim.Cluster) { c.Start(2) })
		time.Sleep(3 * time.Minute)
		c.Do(func(c *sim.Cluster) { c.Stop(3) })
		time.Sleep(3 * time.Minute)
		close(stuck.release)
		stop()

		last := m.Latest()
		if last.Polls < 8*60 || len(prompt.heard) != last.Polls {
			t.Errorf("%d rounds in 8 minutes, and the other consumer heard %d", last.Polls, len(prompt.heard))
		}
		prompt.wantChain(t, last.Assessment)
		stuck.wantChain(t, last.Assessment)
		if gap := stuck.heard[1]; len(stuck.heard) != 121 || !gap.VerdictChanged || !gap.After.Holds(detector.BrokerRestarting) {
			t.Errorf("it heard %d, and across the gap: %s", len(stuck.heard), gap.After.Summary)
		}

		next, _ := start(t, c, dir, monitor.Options{})
		events := next.History().Events()
		if len(events) != 2 || events[0].ID != last.Event.ID || events[1].Kind != detector.EventRestart || !next.Latest().Escalation.At.Equal(last.Escalation.At) {
			t.Errorf("after a restart: %s, with %+v", next.Latest().Summary, events)
		}
	})
}

func TestAStuckConsumerDelaysStoppingOnlyBriefly(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		stuck := newListener()
		_, stop := start(t, c, "", monitor.Options{Consumers: []monitor.Consumer{stuck.consume}})
		began := time.Now()
		if stop(); time.Since(began) != 2*time.Second {
			t.Errorf("stopping took %v", time.Since(began))
		}
		close(stuck.release)
		synctest.Wait()
	})
}

type source struct{ running atomic.Bool }

func (s *source) Run(ctx context.Context) {
	s.running.Store(true)
	<-ctx.Done()
	s.running.Store(false)
}

func (s *source) Fill(o *detector.Observation) {
	if s.running.Load() {
		o.MSK = &detector.MSK{State: "ACTIVE"}
	}
}

func TestASourceRunsWithTheMonitorAndReachesTheDetector(t *testing.T) {
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		s := &source{}
		m, stop := start(t, c, "", monitor.Options{Sources: []monitor.Source{s}})
		if stop(); m.Latest().MSK == nil || s.running.Load() {
			t.Errorf("MSK is %+v, and still running: %v", m.Latest().MSK, s.running.Load())
		}
	})
}

func TestAnotherClustersStateIsNotJudgedBy(t *testing.T) {
	dir := t.TempDir()
	monitortest.Run(t, monitortest.Sound(), func(t *testing.T, c *monitortest.Cluster) {
		_, stop := start(t, c, dir, monitor.Options{})
		c.Do(func(c *sim.Cluster) { c.Stop(2) })
		time.Sleep(time.Minute)
		stop()

		// It starts blind, and so presumes that the state is this cluster's.
		each := func(act func(*sim.Cluster, int32)) { c.Do(func(c *sim.Cluster) { act(c, 1); act(c, 3) }) }
		c.Do(func(c *sim.Cluster) { c.SetClusterID("beta") })
		each((*sim.Cluster).CutPath)
		l := newListener()
		close(l.release)
		m, stop := start(t, c, dir, monitor.Options{Consumers: []monitor.Consumer{l.consume}})
		each((*sim.Cluster).RestorePath)
		time.Sleep(30 * time.Second)
		stop()
		suppressed := slices.ContainsFunc(l.heard, func(t transition.Transition) bool { return t.After.Suppress })
		if a := m.Latest(); !l.heard[0].WentBlind || suppressed || a.ClusterID != "beta" || !a.Holds(detector.DepartureUnseen) {
			t.Errorf("suppressed: %v; %s: %s", suppressed, a.ClusterID, a.Summary)
		}
	})
}

// Metadata no longer gives such a broker's address, and clients that have it still believe the broker.
func TestARestartDoesNotLoseSightOfAnUnlistedBroker(t *testing.T) {
	for _, zooKeeper := range []bool{false, true} {
		dir, spec := t.TempDir(), monitortest.Sound()
		spec.ZooKeeper = zooKeeper
		monitortest.Run(t, spec, func(t *testing.T, c *monitortest.Cluster) {
			m, stop := start(t, c, dir, monitor.Options{})
			c.Do(func(c *sim.Cluster) { c.Isolate(2) })
			time.Sleep(30 * time.Second)
			if stop(); m.Latest().Brokers[1].State != detector.StateAway || m.Latest().Verdict == detector.Incident {
				t.Fatalf("the story itself went wrong: %s", m.Latest().Summary)
			}
			if m, _ = start(t, c, dir, monitor.Options{}); !m.Latest().Holds(detector.MetadataDiverged) || m.Latest().Suppress {
				t.Errorf("with ZooKeeper %t, a minute after the restart: %s", zooKeeper, m.Latest().Summary)
			}
		})
	}
}
