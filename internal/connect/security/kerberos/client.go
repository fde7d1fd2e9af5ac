// Package kerberos is the GSSAPI mechanism of SASL, by keytab or ticket cache.
// Messages and cryptography are gokrb5's. When to ask a KDC, and what to make of
// its answer, is decided here.
package kerberos

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"
	"weak"

	"golang.org/x/sync/singleflight"
)

const (
	fetchTimeout = 10 * time.Second
	// patience is how long a connection waits for a new ticket while the old one is good, or the KDC was last found failing.
	patience = 250 * time.Millisecond
	// After a failure the KDC is left alone, for twice as long each time, unless a file changes.
	firstPause, longestPause = time.Second, 15 * time.Second
	// wrongKeyPause is longer, since a directory locks an account after a few wrong keys.
	wrongKeyPause = 10 * time.Minute
)

// Options are a Client's surroundings.
type Options struct {
	// ReadFile's errors leave out the path.
	ReadFile func(path string) ([]byte, error)
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	Resolver Resolver
}

// A Client holds the tickets of one Login. It needs no closing: its goroutines
// end with their request to a KDC, and its timer does not keep it alive.
type Client struct {
	login    Login
	readFile func(path string) ([]byte, error)
	flights  singleflight.Group // by host

	// fetching lets one fetch run at a time, so that its failure spares the KDC the rest.
	fetching  chan struct{}
	transport transport
	tgt       *ticket
	renewal   *time.Timer
	// The KDC may refuse a login, and still honour the ticket that it gave earlier.
	loginFailure, grantFailure failure

	mu      sync.Mutex
	brokers map[string]broker // by host
	latest  failure           // of the latest fetch, unless it concerned one broker alone
}

type broker struct {
	ticket *ticket
	// The ticket is to be replaced at due, or when the files are no longer these.
	due     time.Time
	files   [sha256.Size]byte
	failure failure
}

// A failure stands in for asking again, for a while.
type failure struct {
	err   error
	files [sha256.Size]byte
	pause time.Duration
	until time.Time
}

func (old failure) standing(f files) error {
	if old.files == f.digest && time.Now().Before(old.until) {
		return old.err
	}
	return nil
}

func (old failure) after(err error, f files) failure {
	if err == nil {
		return failure{}
	}
	pause := min(max(2*old.pause, firstPause), longestPause)
	if _, ok := errors.AsType[wrongKeyError](err); ok {
		pause = min(max(4*old.pause, longestPause), wrongKeyPause)
	}
	return failure{err: err, files: f.digest, pause: pause, until: time.Now().Add(pause)}
}

// New checks krb5.conf and the keytab, and calls nobody. A cache may be filled later.
func New(l Login, o Options) (*Client, error) {
	f := l.read(o.ReadFile)
	if f.configErr != nil || !l.UseCache && f.keytabErr != nil {
		return nil, cmp.Or(f.configErr, f.keytabErr)
	}
	return &Client{
		login: l, readFile: o.ReadFile, fetching: make(chan struct{}, 1), brokers: map[string]broker{},
		transport: transport{dial: o.Dial, resolver: o.Resolver, answered: map[string]endpoint{}},
	}, nil
}

func (c *Client) broker(host string) broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.brokers[host]
}

func (c *Client) knownFailure(f files) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.files != f.digest {
		return nil
	}
	return c.latest.err
}

func (c *Client) noteOutcome(f files, err error) {
	if _, unknown := errors.AsType[UnknownServiceError](err); unknown {
		err = nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = failure{err: err, files: f.digest}
}

// ticket replaces one that is half spent, and uses the rest of it if the KDC is down.
func (c *Client) ticket(ctx context.Context, host string) (*ticket, error) {
	f, b := c.login.read(c.readFile), c.broker(host)
	if b.ticket.valid() && b.files == f.digest && time.Now().Before(b.due) {
		return b.ticket, nil
	}
	// A connection that waited on a dead KDC would pass for a silent broker.
	known := c.knownFailure(f)
	if b.ticket.valid() || known != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	var err error
	select {
	case result := <-c.flights.DoChan(host, func() (any, error) { return nil, c.fetch(f, host) }):
		err = result.Err
	case <-ctx.Done():
		err = cmp.Or(known, fmt.Errorf("the KDC has not answered (%w): check the path to it, and its address in krb5.conf", ctx.Err()))
	}
	if t := c.broker(host).ticket; t.valid() {
		return t, nil
	}
	return nil, cmp.Or(err, errors.New("the KDC's ticket has expired already: check this machine's clock"))
}

// guard keeps a reply that gokrb5 cannot take from ending the daemon.
func guard(err *error) {
	if recover() != nil {
		*err = errors.New("the KDC's reply is malformed")
	}
}

// fetch outlives the connection that asked, so that a slow KDC's ticket serves the next.
func (c *Client) fetch(f files, host string) (err error) {
	c.fetching <- struct{}{}
	defer func() { <-c.fetching }()
	defer func() { c.noteOutcome(f, err) }()
	b := c.broker(host)
	if err := cmp.Or(f.configErr, c.grantFailure.standing(f), b.failure.standing(f)); err != nil {
		return err
	}
	if err := c.refresh(f); !c.tgt.valid() {
		return err
	}
	t, err := c.serviceTicket(f, host)
	if _, unknown := errors.AsType[UnknownServiceError](err); unknown || err == nil {
		b.failure, c.grantFailure = b.failure.after(err, f), failure{}
	} else {
		c.grantFailure = c.grantFailure.after(err, f)
	}
	if _, revoked := errors.AsType[revokedError](err); revoked && f.keys.all != nil {
		c.tgt = nil
	}
	if err == nil {
		b.ticket, b.due, b.files = t, t.halfway(), f.digest
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.brokers, func(_ string, gone broker) bool {
		return !gone.ticket.valid() && time.Since(gone.failure.until) > longestPause
	})
	c.brokers[host] = b
	return err
}

func (c *Client) serviceTicket(f files, host string) (t *ticket, err error) {
	defer guard(&err)
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	return kdcs{&c.transport, f.config}.serviceTicket(ctx, c.tgt, c.login.Service, host)
}

// refresh sees to the ticket-granting ticket. The caller holds c.fetching.
func (c *Client) refresh(f files) (err error) {
	if err := cmp.Or(f.configErr, c.loginFailure.standing(f)); err != nil {
		return err
	}
	defer func() { c.loginFailure = c.loginFailure.after(err, f) }()
	defer c.scheduleRenewal(f)
	defer guard(&err)
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	c.tgt, err = kdcs{&c.transport, f.config}.grantingTicket(ctx, f, c.tgt)
	return err
}

// scheduleRenewal is for a cache's ticket, which cannot be renewed once it has
// expired. A keytab can wait for the next connection.
func (c *Client) scheduleRenewal(f files) {
	if c.renewal != nil {
		c.renewal.Stop()
	}
	if f.keys.all != nil || !c.tgt.renewable() {
		return
	}
	client := weak.Make(c)
	c.renewal = time.AfterFunc(max(time.Until(c.tgt.halfway()), time.Until(c.tgt.end)/4, firstPause), func() {
		if c := client.Value(); c != nil {
			f := c.login.read(c.readFile)
			c.fetching <- struct{}{}
			defer func() { <-c.fetching }()
			if c.refresh(f) != nil { // the next connection reports it
				c.scheduleRenewal(f)
			}
		}
	})
}

// distrust brings a refused ticket's replacement forward, though not so far that each refusal costs a request.
func (c *Client) distrust(host string, t *ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b, soon := c.brokers[host], t.start.Add(longestPause); b.ticket == t && soon.Before(b.due) {
		b.due = soon
		c.brokers[host] = b
	}
}
