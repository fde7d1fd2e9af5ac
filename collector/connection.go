package collector

import (
	"context"
	"crypto/x509"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/internal/wire"
)

const (
	// dialTimeout covers the eight round trips of TLS, SCRAM and a request, each of them two seconds late.
	dialTimeout = 20 * time.Second
	// dialsPerSecond is what the smallest MSK brokers allow with IAM.
	dialsPerSecond = 4
)

// A connection is open, and authenticated.
type connection struct {
	*wire.Conn
	// hangUp returns at once, though closing a TLS connection may block.
	hangUp context.CancelFunc
	// renewAt and staleAt are zero if the SASL session never expires.
	renewAt, staleAt time.Time
	// intro is Metadata without topics, as last asked on this connection.
	intro *metadata.Answer
	// traits are those that it last gave.
	traits       traits
	certificates []*x509.Certificate
}

func passed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// readMetadata asks for the given topics, or for all if that is nil.
func (conn *connection) readMetadata(ctx context.Context, topics []kmsg.MetadataRequestTopic, previous *metadata.Catalog) (answer *metadata.Answer, err error) {
	err = conn.Stream(ctx, &kmsg.MetadataRequest{Topics: topics}, func(w *wire.Window) { answer = metadata.Read(w, previous) })
	return answer, err
}

func (conn *connection) introduce(ctx context.Context) error {
	req := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	return conn.Stream(ctx, req, func(w *wire.Window) { conn.intro = metadata.ReadBrokers(w) })
}

// A dialer opens connections to one address. It is safe for concurrent use.
type dialer struct {
	address string
	via     Dialer
	life    context.Context // its connections close when this ends
	jobs    *jobs
	limiter *wire.DialLimiter
}

func (d *dialer) dial(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := d.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	return d.connect(ctx)
}

// connect is for a caller that has waited for the limiter.
func (d *dialer) connect(ctx context.Context) (*connection, error) {
	if err := d.life.Err(); err != nil {
		return nil, err
	}
	raw, expires, err := d.via.Dial(ctx, d.address)
	if err != nil {
		return nil, err
	}
	life, hangUp := context.WithCancel(d.life)
	d.jobs.running.Add(1)
	context.AfterFunc(life, func() {
		defer d.jobs.running.Done()
		defer d.jobs.forwardPanic()
		_ = raw.Close()
	})
	conn := &connection{Conn: wire.NewConn(raw), hangUp: hangUp, certificates: certificatesOf(raw)}
	if !expires.IsZero() {
		now, session := time.Now(), time.Until(expires)
		conn.renewAt, conn.staleAt = now.Add(session*2/3), now.Add(session*19/20)
	}
	return conn, nil
}
