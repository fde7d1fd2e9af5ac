package monitor

import (
	"context"
	"time"

	"rollcall/internal/monitor/transition"
	"rollcall/internal/panics"
)

const (
	// queueLength is how many rounds a consumer may fall behind and miss none.
	queueLength = 120
	// drainLimit is how long stopping waits for a consumer.
	drainLimit = 2 * time.Second
)

// A Consumer is given each round's transition, in order, on a goroutine of its own.
//
// One that falls too far behind loses its oldest rounds, and its next transition
// spans them: it may miss what came and went, but always reaches the present.
// The store is not a consumer, so state, events and recordings miss nothing.
type Consumer func(transition.Transition)

type queue struct {
	rounds  chan *Snapshot
	drained chan struct{}
}

func startQueue(ctx context.Context, consume Consumer) *queue {
	q := &queue{make(chan *Snapshot, queueLength), make(chan struct{})}
	go func() {
		defer close(q.drained)
		defer panics.Recover(ctx)
		before := &Snapshot{}
		for s := range q.rounds {
			consume(transition.Between(before.Assessment, s.Assessment).WithAlerts(before.alerts, s.alerts))
			before = s
		}
	}()
	return q
}

// push is for one goroutine, and never waits.
func (q *queue) push(s *Snapshot) {
	if len(q.rounds) == queueLength {
		select {
		case <-q.rounds:
		default: // the consumer has just caught up
		}
	}
	q.rounds <- s
}

func (q *queue) close() {
	close(q.rounds)
	select {
	case <-q.drained:
	case <-time.After(drainLimit):
	}
}
