package roll

import (
	"context"
	"errors"
	"io"
	"net"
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
	ctx, stop := context.WithCancel(ctx)
	h := &heldConnection{close: stop}
	dial := func() (net.Conn, time.Time, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return dialer.Dial(ctx, address)
	}
	conn, expires, err := dial()
	if err != nil {
		h.lost.Store(true)
		return h
	}
	go func() {
		defer h.lost.Store(true)
		// A broker also hangs up when a SASL session has expired. Only the same process takes a new connection at once.
		for errors.Is(h.ping(ctx, conn), io.EOF) && !expires.IsZero() && !time.Now().Before(expires) {
			if conn, expires, err = dial(); err != nil {
				return
			}
		}
	}()
	return h
}

// ping asks until the connection ends. That keeps it from being closed as idle, and draws a reset from a host that has rebooted.
func (h *heldConnection) ping(ctx context.Context, raw net.Conn) error {
	conn := wire.NewConn(raw)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for ; ctx.Err() == nil; pause(ctx, pingInterval) {
		sent := time.Now()
		if _, err := conn.Negotiate(ctx); err != nil {
			return err
		}
		h.answered.Store(&sent)
	}
	return ctx.Err()
}
