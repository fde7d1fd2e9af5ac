package daemon

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/canary"
	"rollcall/internal/config"
	"rollcall/internal/connect/access"
	"rollcall/internal/monitor"
)

const (
	// retryInterval is how often settings that were of no use are tried again.
	retryInterval = 2 * time.Second
	// unknownBrokers stands for the bootstrap addresses in a file that cannot be read.
	unknownBrokers = "bootstrap.servers"
)

// equip gives a cluster its dialer and its sources. One that lacks its credentials
// is watched all the same, so that it is blind, pages, and recovers as any other does.
func equip(o monitor.Options, c config.Cluster) monitor.Options {
	cfg, log := o.Config, o.Logger
	open := func() (*access.Access, error) { return access.Open(cfg.Brokers, cfg.Security, cfg.MSK, log) }
	if a, err := open(); err == nil {
		o.Config.Brokers, o.Dialer = a.Bootstrap, a.Dialer
		if a.MSK != nil {
			o.Sources = append(o.Sources, a.MSK)
		}
	} else {
		late := &lateAccess{open: open, reword: c.InKeys, opened: make(chan struct{})}
		if o.Dialer = late; len(cfg.Brokers) == 0 {
			o.Config.Brokers = []string{unknownBrokers}
		}
		if cfg.MSK.ClusterARN != "" {
			o.Sources = append(o.Sources, late)
		}
	}
	if cfg.CanaryTopic != "" {
		o.Sources = append(o.Sources, canary.New(canary.Options{Topic: string(cfg.CanaryTopic), Dialer: o.Dialer, Logger: log}))
	}
	return o
}

// A lateAccess is the dialer and the MSK source of settings that cannot be used yet.
type lateAccess struct {
	open   func() (*access.Access, error)
	reword func(string) string
	// opened is closed once access is set.
	opened chan struct{}
	access *access.Access
	turn   atomic.Uint32

	mu      sync.Mutex
	tried   time.Time
	failure error
}

// Dial implements collector.Dialer.
func (l *lateAccess) Dial(ctx context.Context, address string) (net.Conn, time.Time, error) {
	if err := l.try(); err != nil {
		return nil, time.Time{}, refusal(detector.Trouble{Cause: detector.CauseSettings, Detail: l.reword(err.Error())})
	}
	if brokers := l.access.Bootstrap; address == unknownBrokers {
		address = brokers[int(l.turn.Add(1))%len(brokers)]
	}
	return l.access.Dialer.Dial(ctx, address)
}

func (l *lateAccess) try() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.access == nil && time.Since(l.tried) >= retryInterval {
		a, err := l.open()
		if l.tried, l.failure = time.Now(), err; err == nil {
			l.access = a
			close(l.opened)
		}
	}
	return l.failure
}

// Run implements monitor.Source.
func (l *lateAccess) Run(ctx context.Context) {
	select {
	case <-l.opened:
		l.access.MSK.Run(ctx)
	case <-ctx.Done():
	}
}

// Fill implements monitor.Source.
func (l *lateAccess) Fill(o *detector.Observation) {
	select {
	case <-l.opened:
		l.access.MSK.Fill(o)
	default:
	}
}

// Problem says why the MSK API cannot be read, as the watcher's does.
func (l *lateAccess) Problem() string {
	select {
	case <-l.opened:
		return l.access.MSK.Problem()
	default:
		return ""
	}
}

// A pause keeps a cluster blind, with its cause, until a time.
type pause struct {
	trouble detector.Trouble
	until   time.Time
}

func (p pause) holds() bool { return time.Now().Before(p.until) }

// A pausedDialer without a next never dials.
type pausedDialer struct {
	pause
	next collector.Dialer
}

// Dial implements collector.Dialer.
func (d pausedDialer) Dial(ctx context.Context, address string) (net.Conn, time.Time, error) {
	if d.next == nil || d.holds() {
		return nil, time.Time{}, refusal(d.trouble)
	}
	return d.next.Dial(ctx, address)
}

func refusal(t detector.Trouble) error { return &collector.DialError{Trouble: t, Own: true} }
