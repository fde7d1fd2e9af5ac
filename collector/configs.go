package collector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/metadata"
	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// rollingTopics are read again each poll, in turn.
	rollingTopics = 250
	// A topic with a replica outside its ISR is read again at the first check
	// after it is atRiskAge old, so a lowered min ISR shows within 15 seconds.
	atRiskCheck = 5 * time.Second
	atRiskAge   = 8 * time.Second

	topicsPerRequest = 1_000
	topicsPerErrand  = 10 * topicsPerRequest

	minISRKey            = "min.insync.replicas"
	uncleanKey           = "unclean.leader.election.enable"
	leaderThrottledKey   = "leader.replication.throttled.replicas"
	followerThrottledKey = "follower.replication.throttled.replicas"
	placementKey         = "confluent.placement.constraints"
)

type configState struct {
	errand
	configRoute
	catalog *metadata.Catalog // the one that topics matches
	topics  map[string]*topicConfig
	// unasked is set while some topic may never have been asked about.
	unasked bool
	rolled  time.Time
	cursor  int
	// halvings shrinks requests after an answer that was too large.
	halvings  int
	published *detector.Configs
	asOf      time.Time
}

type topicConfig struct {
	id       [16]byte
	asked    time.Time
	refused  bool
	settings settings
}

// settings is a detector.TopicConfig that can be compared. It is zero while unknown.
type settings struct {
	minISR             int
	unclean, throttled bool
	placement          string
}

// ConfigsAsOf is when the latest request that gave a topic's settings was
// sent, and zero if none has. With ZooKeeper, such an answer shows that it is there.
func (c *Collector) ConfigsAsOf() time.Time { return c.evidence.configs.asOf }

func (s *configState) expire() {
	s.unasked = true
	for _, t := range s.topics {
		t.asked = time.Time{}
	}
}

func (c *Collector) readConfigs(sources []source) {
	ev, s := c.evidence, &c.evidence.configs
	if s.catalog != c.view.catalog && s.follow(c.view.catalog) {
		c.publishConfigs()
	}
	unsupported := !ev.worthAsking(detector.EvidenceTopicConfigs) && ev.access[detector.EvidenceTopicConfigs].Permission == ""
	roll := due(s.rolled, c.config.PollInterval)
	atRisk := len(s.catalog.Behind) > 0 && due(s.last, atRiskCheck)
	if unsupported || !s.unasked && !roll && !atRisk {
		return
	}
	from := c.routeConfigs(sources)
	if from == nil {
		return
	}
	wanted := s.choose(roll)
	if len(wanted) == 0 {
		s.last = time.Now()
		return
	}
	size, l, timeout := max(topicsPerRequest>>s.halvings, 1), from.errandLane, 2*errandTimeout
	if c.view.metadata.Mode == detector.ZooKeeper {
		l, timeout = from.controlLane, noTimeout
	}
	s.via, s.unansweredIn = from, c.view.metadata
	c.run(&s.errand, timeout, func(ctx context.Context) func() {
		answers, err := describeTopics(ctx, l, slices.Collect(maps.Keys(wanted)), size)
		return func() { c.noteConfigs(from, wanted, answers, err) }
	})
	from.configCall = s.job
}

// follow makes room for new topics, and reports whether it forgot any old ones.
func (s *configState) follow(catalog *metadata.Catalog) (forgot bool) {
	if s.catalog = catalog; s.topics == nil {
		s.topics = map[string]*topicConfig{}
	}
	for _, entry := range catalog.Entries {
		if t := s.topics[entry.Name]; t == nil || t.id != entry.ID {
			s.topics[entry.Name], s.unasked, forgot = &topicConfig{id: entry.ID}, true, forgot || t != nil
		}
	}
	if len(s.topics) == len(catalog.Entries) {
		return forgot
	}
	maps.DeleteFunc(s.topics, func(name string, _ *topicConfig) bool { return catalog.Topic(name) == nil })
	return true
}

// choose picks the topics to ask about, and marks them as asked.
func (s *configState) choose(roll bool) map[string]*topicConfig {
	now, entries, wanted := time.Now(), s.catalog.Entries, map[string]*topicConfig{}
	start, rolling := s.cursor, 0
	if roll {
		s.rolled, rolling = now, rollingTopics
	}
	onlyInTurn := !s.unasked && len(s.catalog.Behind) == 0 && s.published != nil && len(s.published.Topics) == len(entries)
	s.unasked = false
	for i := 0; i < len(entries) && (rolling > 0 || !onlyInTurn); i++ {
		entry := entries[(start+i)%len(entries)]
		t := s.topics[entry.Name]
		since := now.Sub(t.asked)
		switch {
		case t.refused && since < refusalRetry:
			continue
		case len(wanted) == topicsPerErrand:
			s.unasked, s.cursor = true, (start+i)%len(entries)
			return wanted
		case rolling > 0:
			rolling--
			s.cursor = (start + i + 1) % len(entries)
		case t.asked.IsZero(), len(entry.Behind) > 0 && since >= atRiskAge:
		case roll && t.settings == settings{} && !t.refused: // the last attempt failed
		default:
			continue
		}
		wanted[entry.Name], t.asked = t, now
	}
	return wanted
}

type configAnswer struct {
	topic string
	settings
	err error
}

func describeTopics(ctx context.Context, l *lane, names []string, perRequest int) (answers []configAnswer, err error) {
	keys := []string{minISRKey, uncleanKey, leaderThrottledKey, followerThrottledKey, placementKey}
	for chunk := range slices.Chunk(names, perRequest) {
		req := &kmsg.DescribeConfigsRequest{Resources: make([]kmsg.DescribeConfigsRequestResource, len(chunk))}
		for i, name := range chunk {
			req.Resources[i] = kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: keys}
		}
		resp, err := ask[*kmsg.DescribeConfigsResponse](ctx, l, req)
		if err != nil {
			return answers, err
		}
		for _, resource := range resp.Resources[:min(len(resp.Resources), len(chunk))] {
			answers = append(answers, configAnswer{resource.ResourceName, parseSettings(resource.Configs), codeError(resource.ErrorCode)})
		}
	}
	return answers, nil
}

func parseSettings(configs []kmsg.DescribeConfigsResponseResourceConfig) (s settings) {
	for _, config := range configs {
		if config.Value == nil {
			continue
		}
		switch value := strings.TrimSpace(*config.Value); config.Name {
		case minISRKey:
			if n, err := strconv.ParseInt(value, 10, 32); err == nil {
				s.minISR = int(n)
			}
		case uncleanKey:
			s.unclean = strings.EqualFold(value, "true")
		case leaderThrottledKey, followerThrottledKey:
			s.throttled = s.throttled || value != ""
		case placementKey:
			s.placement = value
		}
	}
	if s.minISR < 1 {
		return settings{}
	}
	return s
}

func (c *Collector) noteConfigs(from *endpoint, wanted map[string]*topicConfig, answers []configAnswer, err error) {
	ev, s := c.evidence, &c.evidence.configs
	s.ended(from, err)
	c.logFailure(from, err)
	if errors.Is(err, wire.ErrTooLarge) {
		s.halvings++
	}
	if ev.withhold(detector.EvidenceTopicConfigs, err) {
		return
	}
	changed := false
	for _, a := range answers {
		t, refused := wanted[a.topic], errors.Is(a.err, errDenied)
		if t != nil && (a.err == nil || refused) {
			changed = changed || t.refused != refused || t.settings != a.settings
			t.refused, t.settings = refused, a.settings
		}
		if a.err == nil && from.configCall.started.After(s.asOf) {
			s.asOf = from.configCall.started
		}
	}
	if changed || len(answers) > 0 && !ev.access[detector.EvidenceTopicConfigs].Available {
		c.publishConfigs()
	}
}

func (c *Collector) publishConfigs() {
	ev, s := c.evidence, &c.evidence.configs
	topics, refused := make(map[string]detector.TopicConfig, len(s.topics)), false
	placements := map[string]*detector.Placement{"": nil}
	for name, t := range s.topics {
		if refused = refused || t.refused; t.settings == (settings{}) {
			continue
		}
		placement, parsed := placements[t.settings.placement]
		if !parsed {
			placement = parsePlacement(t.settings.placement)
			placements[t.settings.placement] = placement
		}
		topics[name] = detector.TopicConfig{
			MinISR: t.settings.minISR, UncleanElection: t.settings.unclean, Throttled: t.settings.throttled, Placement: placement,
		}
	}
	if s.published == nil || !maps.EqualFunc(s.published.Topics, topics, sameConfig) {
		s.published = &detector.Configs{Topics: topics}
	}
	if refused {
		ev.withhold(detector.EvidenceTopicConfigs, errDenied)
	} else if len(topics) > 0 {
		ev.grant(detector.EvidenceTopicConfigs)
	}
}

func sameConfig(a, b detector.TopicConfig) bool {
	if a.Placement != nil && b.Placement != nil &&
		slices.Equal(a.Placement.Synchronous, b.Placement.Synchronous) && slices.Equal(a.Placement.Observers, b.Placement.Observers) {
		a.Placement = b.Placement
	}
	return a == b
}
