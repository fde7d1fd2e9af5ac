package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	probeTimeout = 5 * time.Second
	// renewalRetry is slow because each refusal is a line in the broker's log.
	renewalRetry = 10 * time.Second
)

// errHungUpAfterVersions is how a SASL listener treats a client that does not authenticate.
var errHungUpAfterVersions = errors.New("it answered ApiVersions and then hung up")

// probing is the state of an endpoint's probes.
type probing struct {
	probe       *job
	probedRound int
	last        *probeResult // nil until one has ended
	// answer is the latest that was answered, and movedAt when one last showed a new view.
	answer  *probeResult
	movedAt time.Time
	// unreported is set until an observation has had the chance to give last.
	unreported bool
	// connectedAt is when the probe connection was made. The broker has been up since.
	connectedAt time.Time
	// refusedSince is when the present run of TLS or SASL refusals began.
	refusedSince time.Time

	renewal       *job
	renewed       *connection // takes over from the probe connection before the next probe
	renewalFailed time.Time
	// renewalRefused is set from a renewal's refusal until a login succeeds.
	renewalRefused bool
}

type probeResult struct {
	sent    time.Time
	err     error
	latency time.Duration
	traits
	intro *metadata.Answer
	// reconnected is set on a connection's first probe: the broker may have restarted.
	reconnected bool
	// renewAt and staleAt are its connection's.
	renewAt, staleAt time.Time
}

// traits are what ApiVersions tells of a broker.
type traits struct {
	mode       detector.Mode
	offset     int64 // in the metadata log; 0 with ZooKeeper
	capsMinISR bool
}

func (conn *connection) readTraits(ctx context.Context) (traits, error) {
	resp, err := conn.Negotiate(ctx)
	if err != nil {
		return traits{}, err
	}
	// DescribeCluster v1 came with Kafka 3.7, as did the cap.
	t := traits{mode: detector.ZooKeeper, capsMinISR: conn.Versions().Newest(kmsg.DescribeCluster) >= 1}
	// A managed service may withhold DescribeQuorum, but only KRaft has this feature.
	isMetadataVersion := func(f kmsg.ApiVersionsResponseFinalizedFeature) bool { return f.Name == "metadata.version" }
	if conn.Versions().Newest(kmsg.DescribeQuorum) >= 0 || slices.ContainsFunc(resp.FinalizedFeatures, isMetadataVersion) {
		t.mode, t.offset = detector.KRaft, max(resp.FinalizedFeaturesEpoch, 0)
	}
	return t, nil
}

// reachable reports whether the latest probe to end was answered.
func (p *probing) reachable() bool { return p.last != nil && p.last.err == nil }

// waiting reports whether a probe is out, and no other has just ended.
func (p *probing) waiting() bool { return p.probe.out() && !p.unreported }

func (p *probing) answering() bool { return p.reachable() && !p.waiting() }

// probe sends this round's probes, and reports whether there were any to send.
func (c *Collector) probe(ctx context.Context, p patience) bool {
	var sent batch
	shared, cancel := context.WithTimeout(c.life, probeTimeout)
	defer func() {
		if sent.done() { // otherwise the timeout ends it
			cancel()
		}
	}()
	for _, e := range c.endpoints {
		restsAfterFailure := e.last != nil && e.last.err != nil && !due(e.last.sent, roundInterval)
		if e.probedRound != c.rounds && !e.probe.out() && !restsAfterFailure {
			c.sendProbe(shared, e)
			sent = append(sent, e.probe)
		}
	}
	rest := p.after(p.probes)
	c.jobs.await(ctx, p.after(p.firstAnswer), func() bool { return sent.done() || c.anyReachable() })
	c.jobs.await(ctx, rest, sent.done)
	return len(sent) > 0
}

func (c *Collector) anyReachable() bool {
	for _, e := range c.endpoints {
		if e.reachable() {
			return true
		}
	}
	return false
}

func (c *Collector) sendProbe(ctx context.Context, e *endpoint) {
	c.renew(e)
	reintroduce := c.wantsIntro(e)
	result := &probeResult{sent: time.Now()}
	e.probedRound = c.rounds
	e.probe = c.jobs.startShared(ctx, e.life, func(ctx context.Context) func() {
		result.err = e.probeSlot.use(ctx, func(conn *connection) error { return result.take(ctx, conn, reintroduce) })
		return func() { c.noteProbe(e, result) }
	})
}

// wantsIntro reports whether a probe should ask again which brokers are listed.
func (c *Collector) wantsIntro(e *endpoint) bool {
	switch {
	case !e.reachable():
		return false
	case e.last.mode == detector.ZooKeeper: // where those lists are all there is to compare views by
		return c.pollIsDue() || c.listsOthers(e)
	default: // it takes a second request, and two slow answers would pass for a silence
		return c.listsOthers(e) && e.last.latency < roundInterval/2
	}
}

// take probes. On a new connection it also asks who is there.
func (r *probeResult) take(ctx context.Context, conn *connection, reintroduce bool) (err error) {
	start := time.Now()
	r.reconnected, r.renewAt, r.staleAt = conn.intro == nil, conn.renewAt, conn.staleAt
	// With ZooKeeper the traits never change, so the one request will do.
	introOnly := reintroduce && !r.reconnected && conn.traits.mode == detector.ZooKeeper
	if !introOnly {
		if conn.traits, err = conn.readTraits(ctx); err != nil {
			return err
		}
		r.latency = time.Since(start)
	}
	if r.traits = conn.traits; r.reconnected || reintroduce {
		err = conn.introduce(ctx)
	}
	if introOnly {
		r.latency = time.Since(start)
	}
	if r.intro = conn.intro; isHangUp(err) {
		return fmt.Errorf("%w: %w", errHungUpAfterVersions, err)
	}
	return err
}

func (c *Collector) noteProbe(e *endpoint, result *probeResult) {
	if result.err != nil && (e.last == nil || e.last.err == nil) {
		c.logFailure(e, result.err)
	}
	if !IsRefusal(result.err) {
		e.refusedSince = time.Time{}
	} else if e.refusedSince.IsZero() {
		e.refusedSince = result.sent
	}
	if e.last, e.unreported = result, true; result.err != nil {
		return
	}
	if result.reconnected {
		e.connectedAt, e.renewalRefused = result.sent, false
	}
	if e.answer != nil && !e.answer.sameView(result) {
		e.movedAt = result.sent
	}
	e.answer = result
}

// sameView compares what a probe shows of a broker's view.
func (r *probeResult) sameView(other *probeResult) bool {
	if r.mode == detector.KRaft {
		return r.offset == other.offset
	}
	return r.intro.Controller == other.intro.Controller && slices.Equal(r.intro.Brokers, other.intro.Brokers)
}

// renew replaces the probe connection ahead of its session's end. The new one
// is dialled beside the old, so that no probe waits for authentication. It also
// connects to a broker that is so slow that no probe has time for a handshake.
func (c *Collector) renew(e *endpoint) {
	switch {
	case e.renewed != nil:
		if e.reachable() {
			e.renewed.intro = e.last.intro // the old connection's life shows that the broker has not restarted
		}
		if !e.probeSlot.replace(e.renewed) {
			e.renewed.hangUp()
		}
		e.renewed = nil
	case e.last != nil && (e.reachable() && passed(e.last.renewAt) || isTimeout(e.last.err)) && !e.renewal.out() && due(e.renewalFailed, renewalRetry):
		e.renewal = c.jobs.start(e.life, dialTimeout, func(ctx context.Context) func() {
			conn, err := e.dial(ctx)
			return func() {
				if e.renewed, e.renewalRefused = conn, IsRefusal(err); err != nil {
					e.renewalFailed = time.Now()
				}
				c.logFailure(e, err)
			}
		})
	}
}

func (c *Collector) logFailure(e *endpoint, err error) {
	if err != nil && !errors.Is(err, wire.ErrUnsupported) {
		c.config.Logger.Debug().Str("address", e.address).Err(err).Msg("request failed")
	}
}

func (c *Collector) reportProbes(now time.Time) []detector.Probe {
	probes := slices.Grow([]detector.Probe(nil), len(c.members))
	for _, m := range c.members {
		if probe, known := c.standingProbe(m, now); known {
			probes = append(probes, probe)
		}
	}
	for _, e := range c.endpoints {
		e.unreported = false
	}
	return probes
}

func (c *Collector) standingProbe(m *member, now time.Time) (probe detector.Probe, known bool) {
	e := m.endpoint
	probe.Broker, probe.Mismatch = m.id, c.mismatch(m)
	switch {
	case !e.refusedSince.IsZero():
		probe.Outcome, probe.Age = detector.Rejected, age(now, e.last.sent)
		return probe, c.witness.blames(e)
	case c.leadsElsewhere(m):
		probe.Outcome, probe.Age = detector.Rejected, age(now, e.last.sent)
	case e.waiting() && e.renewalRefused && e.reachable() && passed(e.last.staleAt):
		return probe, false // it waits for a login that will be refused, which is no silence
	case e.waiting():
		probe.Outcome, probe.Age = detector.Waiting, age(now, e.probe.started)
	case e.last == nil:
		return probe, false
	case !c.answers(m):
		probe.Outcome, probe.Age = detector.Failed, age(now, e.last.sent)
	default:
		probe.Outcome, probe.Age = detector.Answered, age(now, e.last.sent)
		probe.Latency, probe.MetadataOffset, probe.Dissents = roundLatency(e.last.latency), e.last.offset, c.dissents(e)
	}
	return probe, true
}

// leadsElsewhere reports whether another broker of this cluster is at a listed member's address.
// What becomes of a probe there says nothing of the member's own process.
func (c *Collector) leadsElsewhere(m *member) bool {
	if !m.listed || m.last == nil || m.otherQuorum {
		return false
	}
	return m.dial.identity == anotherBroker || m.reachable() && !c.inOtherCluster(m) && !c.isItself(m)
}

func roundLatency(d time.Duration) time.Duration {
	if d < time.Millisecond {
		return d.Truncate(time.Microsecond)
	}
	return d.Truncate(time.Millisecond)
}

func (c *Collector) dissents(e *endpoint) bool {
	return e.last.mode == detector.ZooKeeper && c.listsOthers(e)
}

// listsOthers reports whether a broker last listed other brokers than our view does.
func (c *Collector) listsOthers(e *endpoint) bool {
	return c.view.metadata != nil &&
		!slices.EqualFunc(e.last.intro.Brokers, c.view.metadata.Brokers, func(a, b detector.Node) bool { return a.ID == b.ID })
}
