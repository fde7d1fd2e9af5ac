package roll

import (
	"context"
	"sync/atomic"
	"time"

	"rollcall/collector"
	"rollcall/internal/wire"
)

const (
	connectTimeout = 10 * time.Second
	pingInterval   = 500 * time.Millisecond
	// retransmitLimit outlasts TCP's longest pause between tries, on a path that works again.
	retransmitLimit = 130 * time.Second
)

// A heldConnection is opened to a broker before its restart, and never times
// out. No process takes it along into the next, so while it lasts the broker
// has not restarted, however frozen or cut off it has been.
type heldConnection struct {
	lost atomic.Bool
	// answered is when the latest request that got an answer was sent.
	answered atomic.Pointer[time.Time]
	close    func()
}

func (h *heldConnection) answeredSince(t time.Time) bool {
	sent := h.answered.Load()
	return sent != nil && sent.After(t) && !h.lost.Load()
}

// hold gives a connection that is lost already if the broker takes none.
func hold(ctx context.Context, dialer collector.Dialer, address string) *heldConnection {
	h := &heldConnection{close: func() {}}
	dialCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	raw, _, err := dialer.Dial(dialCtx, address)
	if err != nil {
		h.lost.Store(true)
		return h
	}
	ctx, stop := context.WithCancel(ctx)
	h.close = func() { stop(); _ = raw.Close() }
	go func() {
		// Asking keeps it from being closed as idle, and draws a reset from a host that has rebooted.
		for conn := wire.NewConn(raw); ctx.Err() == nil; pause(ctx, pingInterval) {
			sent := time.Now()
			if _, err := conn.Negotiate(ctx); err != nil {
				h.lost.Store(true)
				return
			}
			h.answered.Store(&sent)
		}
	}()
	return h
}
