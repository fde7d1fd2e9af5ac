package notify

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = time.Second
	// maxBackoff is how late a page can be after its receiver is back.
	maxBackoff = 15 * time.Second

	// A first try gives up early, in case only that connection is stuck. Later ones outwait a receiver that is just slow.
	firstTimeout = 10 * time.Second
	laterTimeout = 30 * time.Second
)

// backoff takes off up to a quarter, so that a fleet's clusters do not retry in step.
func backoff(failures int) time.Duration {
	d := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	return d - rand.N(d/4)
}

// try makes one call after that many failures, and times it.
func try(ctx context.Context, failures int, call func(context.Context) error) (time.Duration, error) {
	timeout := firstTimeout
	if failures > 0 {
		timeout = laterTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	err := call(ctx)
	return time.Since(began), err
}

// A signal wakes one goroutine, however often it is raised meanwhile.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
