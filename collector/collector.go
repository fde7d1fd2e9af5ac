// Package collector talks to a Kafka cluster and reports what it sees as a
// detector.Observation. It passes no judgement.
//
// Each round probes every broker, reads Metadata if that is due, and sends for
// whatever further evidence is due. Requests run as background jobs, so a slow
// one is simply still out when the round ends. All state belongs to the
// goroutine that calls Observe, where the jobs' results are applied.
package collector

import (
	"cmp"
	"context"
	"hash/maphash"
	"net"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/panics"
)

const (
	// roundInterval is how often the caller is expected to call Observe.
	roundInterval       = time.Second
	defaultPollInterval = 5 * time.Second
	// lookLimit leaves time for two brokers to find no quorum leader.
	lookLimit = 10 * time.Second
)

// Config says which cluster to watch, and how.
type Config struct {
	// Bootstrap holds host:port addresses. They are used at the start, and
	// again whenever most of the cluster stops answering.
	Bootstrap []string
	// EarlierBrokers are those that an earlier process knew of the cluster EarlierClusterID. If that
	// cluster is the first to answer, they give the addresses of brokers that it no longer lists.
	EarlierBrokers   []detector.Node
	EarlierClusterID string
	// PollInterval is the time between Metadata requests while nothing is
	// happening. The default is five seconds.
	PollInterval time.Duration
	// Dialer defaults to plaintext TCP.
	Dialer Dialer
	// Logger gets failed requests at debug level. The zero value is silent.
	Logger zerolog.Logger
}

// A Collector watches one cluster. It is not safe for concurrent use.
type Collector struct {
	config Config
	life   context.Context
	end    context.CancelFunc
	jobs   *jobs
	// shuffle gives an address the same lot each time that it is opened.
	shuffle maphash.Seed

	endpoints map[string]*endpoint // by address
	members   []*member            // in order of id
	view      view
	polls     polls
	witness   witness
	evidence  *evidence

	rounds, syncs int
	looking       bool
	observed      time.Time // when the last observation was made
}

// New returns a Collector. It does no I/O.
func New(config Config) *Collector {
	config.Bootstrap = slices.Clone(config.Bootstrap)
	config.PollInterval = cmp.Or(config.PollInterval, defaultPollInterval)
	if config.Dialer == nil {
		config.Dialer = Plaintext(new(net.Dialer).DialContext)
	}
	c := &Collector{config: config, jobs: newJobs(), shuffle: maphash.MakeSeed(), endpoints: map[string]*endpoint{}}
	c.life, c.end = context.WithCancel(panics.WithHandler(context.Background(), c.jobs.forward))
	c.evidence = newEvidence(c.life)
	return c
}

// Close ends every request and connection, and waits for them to be gone.
func (c *Collector) Close() {
	c.end()
	c.jobs.close()
}

// Observe runs one round. Call it once a second. It returns in less than that,
// except that the first round waits some seconds for a cluster that is slow.
//
// A panic on one of the Collector's own goroutines, or in its Dialer, is raised
// again here, with the first stack. After that the Collector can only be closed.
func (c *Collector) Observe(ctx context.Context) detector.Observation {
	if c.observed.IsZero() {
		c.round(ctx, patient())
	} else {
		c.round(ctx, brisk())
	}
	return c.observation()
}

// Refresh has the next round read Metadata, the quorum and the topic settings
// whose turn it is, whatever the poll interval. It does no I/O.
func (c *Collector) Refresh() {
	c.polls.wanted = c.rounds + 1
	c.evidence.quorum.asked, c.evidence.configs.rolled = time.Time{}, time.Time{}
}

// Look is a round that reads everything afresh, and waits some ten seconds at
// most for every kind of evidence, and to tell a failure from a moment's wait.
func (c *Collector) Look(ctx context.Context) detector.Observation {
	limit := time.Now().Add(lookLimit)
	c.Refresh()
	c.expireEvidence()
	c.looking = true
	defer func() { c.looking = false }()
	c.round(ctx, patient())
	for ctx.Err() == nil && time.Now().Before(limit) {
		next := time.Now().Add(roundInterval)
		if c.finishRequests(ctx, next) {
			if !c.undecided() {
				break
			}
			c.jobs.await(ctx, next, func() bool { return false })
		}
		c.round(ctx, brisk())
	}
	return c.observation()
}

// patience is how long a round waits for each of its steps, and for all of them.
type patience struct {
	firstAnswer, probes, metadata, requests time.Duration
	end                                     time.Time
}

func brisk() patience {
	const ms = time.Millisecond
	return patience{firstAnswer: 300 * ms, probes: 300 * ms, metadata: 500 * ms, requests: 250 * ms, end: time.Now().Add(900 * ms)}
}

func patient() patience {
	const s = time.Second
	return patience{firstAnswer: probeTimeout + s/10, probes: s, metadata: 6 * s, requests: 2 * s, end: time.Now().Add(10 * s)}
}

// after is the deadline for a step that starts now.
func (p patience) after(step time.Duration) time.Time {
	return time.Now().Add(min(step, time.Until(p.end)))
}

func (c *Collector) round(ctx context.Context, p patience) {
	c.rounds++
	c.jobs.applyFinished()
	c.view.offsetLastRound = c.freshestOffset()
	// Metadata may name new addresses, and one of those may be a better source.
	for pass := range 2 {
		c.syncEndpoints()
		if probed := c.probe(ctx, p); pass > 0 && !probed {
			break
		}
		c.compareQuorums()
		c.noteSilences()
		c.callWitness()
		c.poll(ctx, p.after(p.metadata))
	}
	c.syncEndpoints()
	c.runRequests(ctx, p.after(p.requests))
	c.jobs.raisePanic()
}

func (c *Collector) observation() detector.Observation {
	now := time.Now()
	o := detector.Observation{
		At:       now.Round(0).Truncate(time.Millisecond),
		First:    c.observed.IsZero(),
		Metadata: c.view.metadata,
		Trouble:  c.trouble(),
		Probes:   c.reportProbes(now),
	}
	if !o.First {
		o.ClockStep = clockStep(now.Round(0).Sub(c.observed.Round(0)), now.Sub(c.observed))
	}
	if o.Metadata != nil {
		o.MetadataAge = age(now, c.view.asked)
	}
	c.reportEvidence(&o, now)
	c.observed = now
	return o
}

// clockStep ignores the slewing by which NTP keeps a clock right.
func clockStep(wall, monotonic time.Duration) time.Duration {
	if step := wall - monotonic; step.Abs() > time.Second {
		return step.Truncate(time.Millisecond)
	}
	return 0
}

// age is in whole milliseconds, so that a recording replays exactly.
func age(now, then time.Time) time.Duration { return now.Sub(then).Truncate(time.Millisecond) }

// due reports whether this is the round nearest to an interval after last.
func due(last time.Time, interval time.Duration) bool {
	return time.Since(last) >= max(interval, roundInterval)-roundInterval/2
}
