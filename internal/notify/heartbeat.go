package notify

import (
	"context"
	"time"
)

// A heartbeat feeds a dead man's switch, which pages when rollcall is dead, stuck or blind.
type heartbeat struct {
	url      *secret
	interval time.Duration
	client   *client
}

func (heartbeat) Receiver() Receiver { return Heartbeat }

func (h heartbeat) Due(r, last Round) bool {
	const early = 100 * time.Millisecond // or a round that is a shade early would put it off for a whole one
	return r.Alerts.Seeing && r.At.Sub(last.At) >= h.interval-early
}

func (h heartbeat) Publish(ctx context.Context, _ Round) error {
	return h.client.do(ctx, request{url: h.url.value()})
}

func (h heartbeat) Test(ctx context.Context) (string, error) {
	return "one ping", h.Publish(ctx, Round{})
}
