package collector

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/internal/wire"
)

const (
	dialTimeout = 5 * time.Second
	// dialsPerSecond is what the smallest MSK brokers allow with IAM.
	dialsPerSecond = 4
)

// A link is an open connection.
type link struct {
	*wire.Conn
	// hangUp returns at once, though closing a TLS connection may block.
	hangUp context.CancelFunc
	// renewAt and staleAt are zero if the SASL session never expires.
	renewAt, staleAt time.Time
	// intro is Metadata without topics, as last asked on this connection.
	intro *metadata.Answer
}

func passed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// readMetadata asks for the given topics, or for all if that is nil.
func (l *link) readMetadata(ctx context.Context, topics []kmsg.MetadataRequestTopic, previous *metadata.Catalog) (answer *metadata.Answer, err error) {
	err = l.Stream(ctx, &kmsg.MetadataRequest{Topics: topics}, func(w *wire.Window) { answer = metadata.Read(w, previous) })
	return answer, err
}

// A door opens links to one address. It is safe for concurrent use.
type door struct {
	address string
	dialer  Dialer
	life    context.Context // its links close when this ends
	open    *sync.WaitGroup

	mu    sync.Mutex
	dials [dialsPerSecond]time.Time // the latest, oldest first
}

func (d *door) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := d.awaitTurn(ctx); err != nil {
		return nil, err
	}
	conn, expires, err := d.dialer.Dial(ctx, d.address)
	if err != nil {
		return nil, err
	}
	life, hangUp := context.WithCancel(d.life)
	d.open.Add(1)
	context.AfterFunc(life, func() {
		defer d.open.Done()
		_ = conn.Close()
	})
	l := &link{Conn: wire.NewConn(conn), hangUp: hangUp}
	if !expires.IsZero() {
		now, session := time.Now(), time.Until(expires)
		l.renewAt, l.staleAt = now.Add(session*2/3), now.Add(session*19/20)
	}
	return l, nil
}

func (d *door) awaitTurn(ctx context.Context) error {
	for wait := d.takeTurn(); wait > 0; wait = d.takeTurn() {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return d.life.Err()
}

// takeTurn counts a dial, or else says how long it is until the next may be made.
func (d *door) takeTurn() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if since := time.Since(d.dials[0]); since < time.Second {
		return time.Second - since
	}
	copy(d.dials[:], d.dials[1:])
	d.dials[len(d.dials)-1] = time.Now()
	return 0
}

// A lane keeps one connection for one purpose. A broker answers a connection's
// requests in turn, so those that must not wait for each other get a lane each.
// It is safe for concurrent use.
type lane struct {
	door *door
	slot chan *link // empty while in use; holds nil while there is no connection
}

func newLane(d *door) *lane {
	l := &lane{door: d, slot: make(chan *link, 1)}
	l.slot <- nil
	return l
}

// use runs talk on the kept connection. That may have been reaped while idle,
// or cut by a proxy, so only a fresh one's failure says anything of the broker.
func (l *lane) use(ctx context.Context, talk func(*link) error) (err error) {
	var kept *link
	select {
	case kept = <-l.slot:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { l.slot <- kept }()
	if kept != nil && passed(kept.staleAt) {
		kept.hangUp()
		kept = nil
	}
	for {
		fresh, began := kept == nil, time.Now()
		if fresh {
			if kept, err = l.door.dial(ctx); err != nil {
				return err
			}
		}
		if err = talk(kept); err == nil || errors.Is(err, wire.ErrUnsupported) {
			return err
		}
		kept.hangUp()
		kept = nil
		// After a long wait the request had arrived, and the broker may still be at work on it.
		if fresh || time.Since(began) >= errandTimeout || ctx.Err() != nil || errors.Is(err, wire.ErrTooLarge) {
			return err
		}
	}
}

// replace swaps the kept connection for another, or for none, unless it is in use.
func (l *lane) replace(next *link) bool {
	select {
	case kept := <-l.slot:
		if kept != nil {
			kept.hangUp()
		}
		l.slot <- next
		return true
	default:
		return false
	}
}

// ask sends one request on a lane. R is the type of its answer.
func ask[R kmsg.Response](ctx context.Context, l *lane, req kmsg.Request) (answer R, err error) {
	err = l.use(ctx, func(conn *link) error {
		resp, err := conn.Do(ctx, req)
		answer, _ = resp.(R)
		return err
	})
	return answer, err
}
