package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/connect/security"
	"rollcall/internal/panics"
)

const (
	askTimeout   = 15 * time.Second
	proveTimeout = 5 * time.Second
	// A blind collector dials every second, which the API must not feel.
	askAgainAfterFailure = 5 * time.Second
	askAgainAfterAnswer  = time.Minute
)

// A discovery is a Dialer for which the cluster's ARN is an address: that of
// whichever bootstrap broker answers first. So the daemon starts while the API
// is down, and says why it is blind as it would for any other address.
type discovery struct {
	arn      msk.ARN
	api      *msk.API
	settings security.Settings
	choices  security.Choices
	options  security.Options
	asking   singleflight.Group

	mu       sync.Mutex
	listener msk.Listener
	known    Entrance // outlasts any failure of the API
	// routes has several lists until one is proven, by an answer. Brokers advertise
	// other addresses on each, so rollcall then keeps to that one.
	routes   []config.Brokers
	proven   string
	failure  error
	askAfter time.Time
}

// Dial implements collector.Dialer.
func (d *discovery) Dial(ctx context.Context, address string) (net.Conn, time.Time, error) {
	e, _, _ := d.state()
	if address != string(d.arn) && e.Dialer != nil {
		return e.Dialer.Dial(ctx, address)
	}
	e, err := d.entrance(ctx)
	if err != nil {
		return nil, time.Time{}, &collector.DialError{Trouble: detector.Trouble{Cause: detector.CauseNoBrokers, Detail: err.Error()}, Err: err}
	}
	s, answered, err := e.connectAny(ctx)
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.proven = answered
		d.known.Brokers = d.brokers()
	}
	return s.Conn, s.Expires, err
}

// brokers are those of the proven route, or of all. It is called with mu held.
func (d *discovery) brokers() []string {
	for _, route := range d.routes {
		if slices.Contains(route, d.proven) {
			return route
		}
	}
	return slices.Concat(d.routes...)
}

// provenEntrance is for a caller that tries each address, and would report those of another VPC as broken.
func (d *discovery) provenEntrance(ctx context.Context) (Entrance, error) {
	e, err := d.entrance(ctx)
	d.mu.Lock()
	undecided := len(d.routes) > 1 && d.proven == ""
	d.mu.Unlock()
	if err == nil && undecided {
		ctx, cancel := context.WithTimeout(ctx, proveTimeout)
		defer cancel()
		if conn, _, err := d.Dial(ctx, string(d.arn)); err == nil {
			_ = conn.Close()
			e, _, _ = d.state()
		}
	}
	return e, err
}

func (d *discovery) state() (known Entrance, due bool, failure error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.known, !time.Now().Before(d.askAfter), d.failure
}

// entrance waits for the API only while it knows no brokers.
func (d *discovery) entrance(ctx context.Context) (Entrance, error) {
	known, due, failure := d.state()
	if due {
		asked := d.asking.DoChan("", func() (any, error) { defer panics.Recover(ctx); d.ask(); return nil, nil })
		if known.Dialer == nil {
			select {
			case <-asked:
				known, _, failure = d.state()
			case <-ctx.Done():
				failure = cmp.Or(failure, errSlowAPI)
			}
		}
	}
	if known.Dialer == nil {
		return Entrance{}, failure
	}
	return known, nil
}

var errSlowAPI = errors.New("the MSK API has yet to name the brokers: check the AWS credentials and the path to the API, or set ROLLCALL_BROKERS")

// ask outlives the dial that wanted it, so that a slow answer serves the next.
func (d *discovery) ask() {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	listener, lists, err := d.api.Bootstrap(ctx, msk.Suitable(d.choices))

	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		err = d.adopt(listener, lists)
	}
	d.failure, d.askAfter = err, time.Now().Add(askAgainAfterAnswer)
	if err != nil {
		d.askAfter = time.Now().Add(askAgainAfterFailure)
	}
}

func (d *discovery) adopt(listener msk.Listener, lists msk.Routes) error {
	routes := make([]config.Brokers, len(lists))
	for i, list := range lists {
		if err := routes[i].UnmarshalText([]byte(list)); err != nil || len(routes[i]) == 0 {
			return fmt.Errorf("the MSK API names no usable brokers (%q): set ROLLCALL_BROKERS", security.OneLine(list))
		}
	}
	if listener != d.listener {
		dialer, err := d.dialer(listener)
		if err != nil {
			return err
		}
		d.listener, d.known.Dialer = listener, dialer
		d.options.Logger.Info().Str("listener", string(listener)).Strs("brokers", slices.Concat(routes...)).Msg("MSK named the brokers")
	}
	d.routes = routes
	d.known.Brokers = d.brokers()
	return nil
}

func (d *discovery) dialer(l msk.Listener) (*security.Dialer, error) {
	return security.New(l.Complete(d.settings, d.choices), d.options)
}

// connectAny tries every address at once, since one may belong to the broker that is being patched.
func (e Entrance) connectAny(ctx context.Context) (s security.Session, answered string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sessions, failures := make([]security.Session, len(e.Brokers)), make([]error, len(e.Brokers))
	var dials sync.WaitGroup
	for i, address := range e.Brokers {
		dials.Go(func() {
			defer panics.Recover(ctx)
			failures[i] = context.Canceled // stands after a panic
			if sessions[i], failures[i] = e.Dialer.Connect(ctx, address); failures[i] == nil {
				cancel()
			}
		})
	}
	dials.Wait()
	winner := slices.Index(failures, nil)
	if winner < 0 {
		return security.Session{}, "", failures[max(0, slices.IndexFunc(failures, collector.IsRefusal))]
	}
	for _, spare := range sessions[winner+1:] {
		if spare.Conn != nil {
			_ = spare.Conn.Close()
		}
	}
	return sessions[winner], e.Brokers[winner], nil
}
