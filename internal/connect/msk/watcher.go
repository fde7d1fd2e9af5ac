package msk

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
)

const (
	pollTimeout = 15 * time.Second
	// lookTimeout is how long a command waits for what it can do without.
	lookTimeout = 3 * time.Second
	// An answer goes stale after so many intervals, which outlasts two failed polls.
	freshIntervals = 6
)

// A Watcher polls the API in the background. It is a monitor.Source.
type Watcher struct {
	api      *API
	interval time.Duration
	logger   zerolog.Logger
	latest   atomic.Pointer[reading]
	problem  atomic.Value // a string, the latest that was logged

	polling sync.Mutex
}

// A reading joins two calls, either of which may fail alone.
type reading struct {
	cluster           *detector.MSK
	described, listed time.Time
}

// NewWatcher calls nobody. An interval of zero stands for the default.
func NewWatcher(api *API, interval time.Duration, logger zerolog.Logger) *Watcher {
	return &Watcher{api: api, interval: cmp.Or(interval, DefaultPollInterval), logger: logger}
}

// Latest never waits. It is nil unless the API has answered of late.
func (w *Watcher) Latest() *detector.MSK {
	if r := w.latest.Load(); r != nil && w.fresh(r.described) {
		return r.cluster
	}
	return nil
}

// Problem says why the latest poll failed. It is empty if it did not, and never waits.
func (w *Watcher) Problem() string {
	problem, _ := w.problem.Load().(string)
	return problem
}

func (w *Watcher) fresh(at time.Time) bool { return time.Since(at) < freshIntervals*w.interval }

// Fill adds the latest answer.
func (w *Watcher) Fill(o *detector.Observation) { o.MSK = w.Latest() }

// An Answer is a monitor.Source that never asks again.
type Answer struct{ cluster *detector.MSK }

func (Answer) Run(context.Context)            {}
func (a Answer) Fill(o *detector.Observation) { o.MSK = a.cluster }

// Look asks now, and waits briefly for the answer. A nil Watcher knows nothing.
func (w *Watcher) Look(ctx context.Context) Answer {
	if w == nil {
		return Answer{}
	}
	w.poll(ctx, lookTimeout)
	return Answer{w.Latest()}
}

// Run polls until ctx ends, at half the rate while the API fails.
func (w *Watcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := w.interval
		if !w.poll(ctx, pollTimeout) {
			pause *= 2
		}
		select {
		case <-time.After(pause - rand.N(pause/5)): // jitter, so that instances drift apart
		case <-ctx.Done():
		}
	}
}

func (w *Watcher) poll(ctx context.Context, timeout time.Duration) bool {
	w.polling.Lock()
	defer w.polling.Unlock()
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := w.read(bounded)
	if ctx.Err() == nil {
		w.logProblem(err)
	}
	return err == nil
}

func (w *Watcher) read(ctx context.Context) error {
	cluster, err := w.api.Describe(ctx)
	if err != nil {
		return err
	}
	next := &reading{cluster: &cluster, described: time.Now(), listed: time.Now()}
	last := cmp.Or(w.latest.Load(), &reading{cluster: &detector.MSK{}})
	// The state stands without the list: HEALING must not wait on a throttled call.
	operation, err := w.api.OpenOperation(ctx)
	if err != nil {
		if next.listed = last.listed; w.fresh(last.listed) {
			operation = Operation(last.cluster.Operation)
		}
	}
	cluster.Operation, cluster.RestartsBrokers = string(operation), operation.RestartsBrokers()
	if cluster == *last.cluster {
		next.cluster = last.cluster
	} else {
		w.logger.Info().Str("state", cluster.State).Str("operation", cluster.Operation).Bool("express", cluster.Express).Msg("MSK reports")
	}
	w.latest.Store(next)
	return err
}

func (w *Watcher) logProblem(err error) {
	switch {
	case err != nil && err.Error() != w.Problem():
		w.problem.Store(err.Error())
		w.logger.Warn().Str("problem", w.Problem()).Msg("cannot read the MSK API; verdicts go on without it")
	case err == nil && w.Problem() != "":
		w.problem.Store("")
		w.logger.Info().Msg("the MSK API answers again")
	}
}
