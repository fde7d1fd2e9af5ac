package notify

import (
	"context"
	"sync/atomic"
	"time"

	"rollcall/internal/alert"
)

// A Publisher reports the present, again and again. Nothing is queued or saved
// for it: after a failure it is given a newer round. Its errors are shown, so they must hold no secret.
type Publisher interface {
	Receiver() Receiver
	// Due reports whether to publish a round. Last is the latest that was published, and at first zero.
	Due(r, last Round) bool
	Publish(context.Context, Round) error
	// Test proves that the receiver takes what is published, and says what it sent.
	Test(context.Context) (string, error)
}

// A schedule calls a publisher only after a round, so it never repeats what a stuck loop last said.
type schedule struct {
	publisher Publisher
	health    *health
	latest    atomic.Pointer[Round]
	wake      signal
}

func (s *schedule) observe(r Round) {
	s.latest.Store(&r)
	s.wake.raise()
}

func (s *schedule) run(ctx context.Context) {
	var last Round
	var retryAt time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		r := *s.latest.Load()
		if time.Now().Before(retryAt) || time.Since(r.At) >= alert.StuckAfter || !s.publisher.Due(r, last) {
			continue
		}
		took, err := try(ctx, failures, func(ctx context.Context) error { return s.publisher.Publish(ctx, r) })
		if ctx.Err() != nil {
			return
		}
		if s.health.tried(took, err, false); err == nil {
			last, failures = r, 0
			continue
		}
		failures++
		retryAt = time.Now().Add(max(backoff(failures), retryAfter(err)))
	}
}
