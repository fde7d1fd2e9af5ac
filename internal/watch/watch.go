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
	Freshness
}

// A Judge is a detector's Step, or something that wraps it.
type Judge func(detector.Observation) *detector.Assessment

// A Watcher belongs to one goroutine, but any may call Refresh.
type Watcher struct {
	collector *collector.Collector
	judge     Judge
	pulse     pulse
	refresh   atomic.Bool
	// due is when the next round may start; zero before the first.
	due time.Time
	// thorough allows rounds that wait for every kind of evidence. The daemon
	// has none: they take seconds, in which it could miss a crash.
	thorough bool
	looked   time.Time
}

// New does no I/O. The collector remains the caller's to close.
func New(c *collector.Collector, judge Judge) *Watcher {
	return &Watcher{collector: c, judge: judge}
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
	round := Round{Freshness: w.pulse.take(o), Assessment: w.judge(o)}
	round.ConfigsAsOf = w.collector.ConfigsAsOf()
	return round, nil
}

func (w *Watcher) observe(ctx context.Context) (o detector.Observation) {
	first, refresh, began := w.due.IsZero(), w.refresh.Swap(false), time.Now()
	if refresh {
		w.collector.Refresh()
	}
	look := w.thorough && (first || refresh && time.Since(w.looked) >= lookLasts)
	if look {
		o, w.looked = w.collector.Look(ctx), began
	} else {
		o = w.collector.Observe(ctx)
	}
	if first || look {
		began = time.Now() // such a round may be long, and the next must not follow at once
	}
	w.due = began.Add(roundInterval)
	return o
}
