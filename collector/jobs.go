package collector

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"rollcall/internal/panics"
)

// jobs runs requests in the background. A job's work must touch none of the
// collector's state: it returns a function that does, which is called on the
// collector's own goroutine.
type jobs struct {
	running  sync.WaitGroup // jobs, and open connections
	finished chan *job
	panicked chan error // holds the first panic in the background
	closed   chan struct{}
	once     sync.Once
}

type job struct {
	started time.Time
	parent  context.Context
	cancel  context.CancelFunc
	apply   func()
	over    bool
}

// work is a job's background half.
type work func(context.Context) (apply func())

func newJobs() *jobs {
	return &jobs{finished: make(chan *job), panicked: make(chan error, 1), closed: make(chan struct{})}
}

// forwardPanic is deferred by every goroutine that the collector starts. It moves
// a panic to the collector's own, where the caller can recover from it.
func (js *jobs) forwardPanic() {
	if value := recover(); value != nil {
		js.forward(panics.Of(value))
	}
}

// forward also takes the panics of goroutines that the Dialer starts.
func (js *jobs) forward(p panics.Panic) {
	select {
	case js.panicked <- fmt.Errorf("%s\n\n%s", p.Value, p.Stack):
	default:
	}
}

func (js *jobs) raisePanic() {
	select {
	case err := <-js.panicked:
		panic(err)
	default:
	}
}

// spawn runs f on a goroutine of the group.
func (js *jobs) spawn(group *sync.WaitGroup, f func()) {
	group.Go(func() {
		defer js.forwardPanic()
		f()
	})
}

// start runs w. Its result is dropped if parent has ended by then.
func (js *jobs) start(parent context.Context, timeout time.Duration, w work) *job {
	ctx, cancel := context.WithTimeout(parent, timeout)
	return js.launch(ctx, &job{parent: parent, cancel: cancel}, w)
}

// startShared is start in a context that other jobs share, which is cheaper. Nothing but that stops it.
func (js *jobs) startShared(ctx, parent context.Context, w work) *job {
	return js.launch(ctx, &job{parent: parent, cancel: func() {}}, w)
}

func (js *jobs) launch(ctx context.Context, j *job, w work) *job {
	j.started = time.Now()
	js.spawn(&js.running, func() {
		j.apply = w(ctx)
		j.cancel()
		select {
		case js.finished <- j:
		case <-js.closed:
		}
	})
	return j
}

// out reports whether the job, which may be nil, has yet to be applied.
func (j *job) out() bool { return j != nil && !j.over && j.parent.Err() == nil }

// abandon stops the job, and drops its result.
func (j *job) abandon() {
	if j != nil {
		j.over = true
		j.cancel()
	}
}

func (j *job) finish() {
	if j.out() {
		j.over = true
		j.apply()
	}
	j.apply = nil
}

func (js *jobs) applyFinished() {
	for {
		select {
		case j := <-js.finished:
			j.finish()
		default:
			return
		}
	}
}

// await applies results until the condition holds, and reports whether it came to.
func (js *jobs) await(ctx context.Context, deadline time.Time, condition func() bool) bool {
	if condition() {
		return true
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	for !condition() {
		select {
		case j := <-js.finished:
			j.finish()
		case err := <-js.panicked:
			panic(err)
		case <-timer.C:
			js.applyFinished()
			return condition()
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (js *jobs) close() {
	js.once.Do(func() { close(js.closed) })
	js.running.Wait()
}

// A batch is jobs to wait for together.
type batch []*job

func (b batch) done() bool { return !slices.ContainsFunc(b, (*job).out) }
