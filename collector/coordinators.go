package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/collector/internal/skim"
	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	offsetsTopic = "__consumer_offsets"
	// probeGroupPrefix starts the names of the groups that we ask about. None exists, and asking makes none.
	probeGroupPrefix = "rollcall-probe-"
	// maxProbeGroups is far above the 50 partitions that the topic has by default.
	maxProbeGroups = 10_000
	// coordinatorRush is how long coordinators are asked every round after that topic has changed.
	coordinatorRush = 30 * time.Second
	// coordinatorTimeout covers a new connection and four requests.
	coordinatorTimeout = dialTimeout + 5*requestTimeout
)

// From Kafka 4.0, a coordinator that fails to load a partition disowns its groups,
// and ListGroups leaves them out without a word. So each coordinator is asked
// to describe one group for every partition of the offsets topic that it leads.
type coordinators struct {
	topic     *metadata.Entry // nil while there is none
	changedAt time.Time
	// names has a group for each partition, and led those of each leader.
	names []string
	led   map[detector.BrokerID][]string
	// trial finds out, before there is any coordinator, whether we may ask.
	trial request
}

// coordinatorState is one broker's.
type coordinatorState struct {
	request
	attempt
	names  []string
	groups groupList
}

func (c *Collector) askCoordinators() {
	ev, s := c.evidence, &c.evidence.coordinators
	s.follow(c.view.catalog.Topic(offsetsTopic))
	rush := time.Since(s.changedAt) < coordinatorRush
	for _, m := range c.members {
		k, names := &m.coordinator, s.led[m.id]
		if len(names) == 0 || !m.listed || !m.reachable() || !c.isItself(m) {
			k.job.abandon()
			*k = coordinatorState{}
			continue
		}
		if !slices.Equal(k.names, names) {
			k.names, k.groups.counted = names, time.Time{}
		}
		interval := c.config.PollInterval
		if rush || k.pending {
			interval = roundInterval
		}
		if !k.due(interval) {
			continue
		}
		q := coordinatorQuestion{broker: m.id, count: due(k.groups.counted, c.countInterval())}
		if ev.worthAsking(detector.EvidenceGroups) {
			q.names = names
		}
		q.list = q.count || rush
		from := m.groupSlot
		c.run(&k.request, coordinatorTimeout, func(ctx context.Context) func() {
			answer := q.ask(ctx, from)
			return func() { c.noteCoordinator(m, q, answer) }
		})
	}
}

func (s *coordinators) follow(topic *metadata.Entry) {
	if topic == s.topic {
		return
	}
	if s.topic != nil {
		s.changedAt = time.Now()
	}
	if s.topic, s.led = topic, map[detector.BrokerID][]string{}; topic == nil || topic.Len() > maxProbeGroups {
		return
	}
	if len(s.names) != topic.Len() {
		s.names = probeGroups(topic.Len())
	}
	for p := range topic.Partitions() {
		if int(p.Index) < len(s.names) {
			s.led[p.Leader] = append(s.led[p.Leader], s.names[p.Index])
		}
	}
}

// probeGroups finds a name for each partition, by the hash that Kafka assigns groups with.
func probeGroups(partitions int) []string {
	names := make([]string, partitions)
	for n, missing := int64(0), partitions; missing > 0; n++ {
		name, hash := probeGroupPrefix+strconv.FormatInt(n, 36), int32(0)
		for _, r := range name {
			hash = 31*hash + r
		}
		if i := int(max(hash, -hash, 0)) % partitions; names[i] == "" {
			names[i] = name
			missing--
		}
	}
	return names
}

func (c *Collector) tryGroups(e *endpoint) {
	ev, trial := c.evidence, &c.evidence.coordinators.trial
	if slices.Contains(ev.hidden.topics, offsetsTopic) {
		ev.withhold(detector.EvidenceGroups, errDenied)
		return
	}
	if c.view.catalog.Topic(offsetsTopic) != nil || ev.access[detector.EvidenceGroups].Available || !ev.worthAsking(detector.EvidenceGroups) || !trial.due(c.config.PollInterval) {
		return
	}
	c.run(trial, requestTimeout, func(ctx context.Context) func() {
		_, err := describeGroups(ctx, e.requestSlot, probeGroups(1))
		return func() { c.noteGroupAccess(e, err) }
	})
}

func (c *Collector) noteGroupAccess(e *endpoint, err error) {
	if c.logFailure(e, err); err == nil {
		c.evidence.grant(detector.EvidenceGroups)
	} else {
		c.evidence.withhold(detector.EvidenceGroups, err)
	}
}

type coordinatorQuestion struct {
	broker detector.BrokerID
	names  []string
	// list asks for the groups that are rebalancing, and count for all.
	list, count bool
}

type coordinatorAnswer struct {
	sent, ended time.Time
	// told is set if the broker showed whether it has loaded its groups, and code is then what a consumer would get.
	told bool
	code int16
	// err bears on whether the evidence can be had.
	err error
	// listing is nil if there is none, or only part of one.
	listing *listing
}

func (q coordinatorQuestion) ask(ctx context.Context, from *slot) (a coordinatorAnswer) {
	if a.err = from.connect(ctx); a.err != nil {
		return a // the dials have that in hand
	}
	if a.sent = time.Now(); q.names != nil {
		a.code, a.err = q.describe(ctx, from)
		if a.ended, a.told = time.Now(), a.err == nil; isTimeout(a.err) {
			a.code = wire.CodeRequestTimedOut
		}
	}
	if a.code != 0 || a.told && !q.list {
		return a
	}
	found, err := listGroups(ctx, from, q.count)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		a.err = cmp.Or(a.err, err)
	case err != nil:
	case found.code == 0:
		a.listing = found
	}
	// Without the permission, a listing still shows a partition that is being loaded.
	if !a.told && err == nil {
		if a.ended, a.told = time.Now(), true; found.code == wire.CodeCoordinatorLoadInProgress {
			a.code = found.code
		}
	}
	return a
}

// describe gives an error code only if the broker also names itself as that group's
// coordinator. Our Metadata may be older than its, and a proxy may rename groups.
func (q coordinatorQuestion) describe(ctx context.Context, from *slot) (code int16, err error) {
	failed, err := describeGroups(ctx, from, q.names)
	if err != nil || failed.code == 0 {
		return 0, err
	}
	if coordinator, err := findCoordinator(ctx, from, failed.name); err != nil || coordinator != q.broker {
		return 0, err
	}
	return failed.code, nil
}

type failedGroup struct {
	name string
	code int16
}

// describeGroups returns the first group that the broker could not answer for, if any.
func describeGroups(ctx context.Context, from *slot, names []string) (first failedGroup, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	refusals := []int16{wire.CodeGroupAuthorizationFailed, wire.CodeUnsupportedVersion}
	failures := []int16{wire.CodeCoordinatorLoadInProgress, wire.CodeCoordinatorNotAvailable, wire.CodeNotCoordinator}
	read := func(w *wire.Window) {
		first = failedGroup{} // a slot may try twice
		skim.DescribedGroups(w, func(name []byte, code int16) {
			if first.code == 0 && (slices.Contains(refusals, code) || slices.Contains(failures, code)) {
				first = failedGroup{string(name), code}
			}
		})
	}
	err = from.use(ctx, func(conn *connection) error {
		return conn.Stream(ctx, &kmsg.DescribeGroupsRequest{Groups: names}, read)
	})
	if err == nil && slices.Contains(refusals, first.code) {
		err = codeError(first.code)
	}
	return first, err
}

// findCoordinator first makes sure that the broker still has the offsets topic, which FindCoordinator would create.
func findCoordinator(ctx context.Context, from *slot, group string) (detector.BrokerID, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	var view *metadata.Answer
	err := from.use(ctx, func(conn *connection) (err error) {
		view, err = conn.readMetadata(ctx, []kmsg.MetadataRequestTopic{{Topic: new(offsetsTopic)}}, nil)
		return err
	})
	if err != nil || view.Catalog.Topic(offsetsTopic) == nil {
		return detector.NoBroker, err
	}
	resp, err := ask[*kmsg.FindCoordinatorResponse](ctx, from, &kmsg.FindCoordinatorRequest{CoordinatorKey: group})
	if err != nil || resp.ErrorCode != 0 {
		return detector.NoBroker, err
	}
	return detector.BrokerID(resp.NodeID), nil
}

func (c *Collector) noteCoordinator(m *member, q coordinatorQuestion, a coordinatorAnswer) {
	k := &m.coordinator
	if q.names != nil {
		c.noteGroupAccess(m.endpoint, a.err)
	}
	switch {
	case a.code == wire.CodeRequestTimedOut && c.answers(m):
		k.fail(a.ended.Add(-requestTimeout), a.ended, kerr.RequestTimedOut.Message) // any more was a pause of ours
	case !a.told:
		k.attempt = attempt{}
	case a.code != 0:
		k.fail(a.ended, a.ended, kerr.TypedErrorForCode(a.code).Message)
	case k.goesOnAt(a.sent):
		k.succeed(a.sent, a.ended)
	default:
		// However late it came, a first answer is only slowness.
		k.succeed(a.ended, a.ended)
	}
	if a.listing != nil {
		c.evidence.groups.note(&k.groups, a.listing, q.count)
	}
}

func (c *Collector) reportCoordinators(now time.Time) (attempts []detector.Attempt) {
	for _, m := range c.members {
		if k := &m.coordinator; !k.attempt.last.IsZero() {
			attempts = append(attempts, k.report(m.id, now))
		}
	}
	return attempts
}
