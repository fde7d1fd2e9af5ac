// Package canary writes, reads and commits as an ordinary client does, and reports what that client met.
//
// It is kafka-go's Client on rollcall's own connections. Routing is done here, since kafka-go's
// Transport goes by a cache that no error refreshes, and cannot renew a SASL session.
package canary

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/panics"
)

const (
	// interval is how often each worker makes an attempt.
	interval = time.Second
	// tick is how often the clock is read. A gap of two means that this process stood still.
	tick = 250 * time.Millisecond
	// maxFinished bounds the attempts that are kept for an observation that does not come.
	maxFinished = 10_000
)

// Options are a canary's surroundings.
type Options struct {
	Topic  string
	Dialer collector.Dialer
	Logger zerolog.Logger
}

// A Canary is a monitor.Source and a prometheus.Collector.
type Canary struct {
	Options
	pool    *pool
	metrics metrics
	// observed gives the brokers to ask, and what is usual in the cluster.
	observed atomic.Pointer[detector.Observation]
	hurried  chan struct{}

	mu    sync.Mutex
	clock clock
	view  *view
	// regressions counts the answers in a row that were behind the view.
	regressions int
	// failedLookups has the brokers that have failed one since the latest that was of use.
	failedLookups map[detector.BrokerID]bool
	// dismiss stops the workers. It is nil while there are none.
	dismiss  context.CancelCauseFunc
	workers  []*worker
	finished []finished
	// lastWritten is when any broker last took a record.
	lastWritten time.Time
	troubles    map[Problem]standing
}

type finished struct {
	detector.CanaryAttempt
	at time.Duration
}

// New calls nobody.
func New(o Options) *Canary {
	return &Canary{
		Options: o, pool: &pool{dialer: o.Dialer}, metrics: newMetrics(), hurried: make(chan struct{}, 1),
		failedLookups: map[detector.BrokerID]bool{}, troubles: map[Problem]standing{},
	}
}

// Run works until ctx ends. It begins after the first observation with Metadata.
func (c *Canary) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { defer panics.Recover(ctx); c.route(ctx) })
	running.Go(func() { defer panics.Recover(ctx); c.keepTopic(ctx) })
	for sleep(ctx, tick) {
		c.locked(func() { c.clock.now() })
		c.pool.closeIdle(func(conn *connection) bool { return !conn.usable() })
	}
	running.Wait()
	c.pool.close()
}

// Fill adds what has been met since the last call.
func (c *Canary) Fill(o *detector.Observation) {
	if o.Metadata != nil && c.observed.Swap(new(*o)) == nil {
		c.hurry()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if evidence, known := c.evidence(); known {
		o.Evidence = append(slices.Clip(o.Evidence), evidence)
	}
	done := c.finished
	if c.finished = nil; c.dismiss == nil {
		return
	}
	o.Canary = &detector.Canary{Topic: c.Topic, Uncovered: c.view.uncovered()}
	now := c.clock.now()
	for _, f := range done {
		f.Age = now - f.at
		o.Canary.Attempts = append(o.Canary.Attempts, f.CanaryAttempt)
	}
	for _, w := range c.workers {
		if w.wait != nil {
			w.wait.heed(o.Probes)
		}
		if attempt, counts := w.report(now); counts {
			attempt.Pending = true
			o.Canary.Attempts = append(o.Canary.Attempts, attempt)
		}
	}
}

func (c *Canary) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// A clock runs only while this process does, so that its own pause is not taken for a broker's.
type clock struct {
	elapsed time.Duration
	read    time.Time
}

func (c *clock) now() time.Duration {
	now := time.Now()
	c.elapsed, c.read = c.elapsed+min(now.Sub(c.read), 2*tick), now
	return c.elapsed
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
