// Package watch joins a collector to a detector and paces their rounds, for
// the daemon and the one-shot commands alike.
package watch

import (
	"context"
	"sync/atomic"
	"time"

	"rollcall/collector"
	"rollcall/detector"
)

const roundInterval = time.Second

// A Round is an assessment, with how fresh its evidence is.
type Round struct {
	*detector.Assessment
	// AsOf is when the oldest of its Metadata and answered probes was asked for.
	AsOf time.Time
	// Doubtful are the listed brokers that gave no sign of life in this round:
	// no answer or, on KRaft, no rise in their metadata offset.
	Doubtful []detector.BrokerID
}

// A Judge is a detector's Step, or something that wraps it.
type Judge func(detector.Observation) *detector.Assessment

// A Watcher belongs to one goroutine, but any may call Refresh.
type Watcher struct {
	collector *collector.Collector
	first     func(context.Context) detector.Observation
	judge     Judge
	pulse     pulse
	refresh   atomic.Bool
	// due is when the next round may start; zero before the first.
	due time.Time
}

// New does no I/O. The collector remains the caller's to close.
func New(c *collector.Collector, judge Judge) *Watcher {
	return &Watcher{collector: c, first: c.Observe, judge: judge}
}

// Refresh has the next round read Metadata, whatever the poll interval.
func (w *Watcher) Refresh() { w.refresh.Store(true) }

// Next waits until a round is due, and runs it. The first is due at once.
// It fails only when ctx ends.
func (w *Watcher) Next(ctx context.Context) (Round, error) {
	select {
	case <-ctx.Done():
		return Round{}, ctx.Err()
	case <-time.After(time.Until(w.due)):
	}
	o := w.observe(ctx)
	if err := ctx.Err(); err != nil {
		// A round that was cut short looks like an outage, and must not be judged.
		return Round{}, err
	}
	return Round{AsOf: time.Now().Add(-age(o)), Doubtful: w.pulse.take(o), Assessment: w.judge(o)}, nil
}

func (w *Watcher) observe(ctx context.Context) detector.Observation {
	if w.due.IsZero() {
		// The first round may be long, and the second must not follow at once.
		defer func() { w.due = time.Now().Add(roundInterval) }()
		return w.first(ctx)
	}
	w.due = time.Now().Add(roundInterval)
	if w.refresh.Swap(false) {
		w.collector.Refresh()
	}
	return w.collector.Observe(ctx)
}

func age(o detector.Observation) time.Duration {
	oldest := o.MetadataAge
	for _, p := range o.Probes {
		if p.Outcome == detector.Answered {
			oldest = max(oldest, p.Age)
		}
	}
	return oldest
}
