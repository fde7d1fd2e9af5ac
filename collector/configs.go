package collector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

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
	topicsPerJob     = 10 * topicsPerRequest
)

type configState struct {
	request
	via     *endpoint // of the latest call
	catalog *metadata.Catalog
	topics  []*topicConfig // one for each of its entries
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
	asked    time.Time
	refused  bool
	settings settings
}

// ConfigsAsOf is that of the latest observation.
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
	zooKeeper, limit := c.view.metadata.Mode == detector.ZooKeeper, topicsPerJob
	if zooKeeper {
		limit = topicsPerRequest // so that a long job does not pass for a long wait
	}
	wanted := s.choose(roll, limit)
	if len(wanted) == 0 {
		s.last = time.Now()
		return
	}
	size, via, timeout := max(topicsPerRequest>>s.halvings, 1), from.requestSlot, 2*requestTimeout
	if zooKeeper {
		via, timeout = from.controlSlot, noTimeout
	}
	sent := new(atomic.Pointer[time.Time])
	c.run(&s.request, timeout, func(ctx context.Context) func() {
		if zooKeeper {
			if err := via.connect(ctx); err != nil {
				return func() { c.noteConfigs(from, nil, err) }
			}
		}
		sent.Store(new(time.Now()))
		answers, err := describeTopics(ctx, via, wanted, size)
		return func() { c.noteConfigs(from, answers, err) }
	})
	s.via, from.configCall = from, configCall{s.job, c.view.metadata, sent}
}

// follow makes room for new topics, and reports whether it forgot any old ones.
func (s *configState) follow(catalog *metadata.Catalog) (forgot bool) {
	previous := s.catalog
	if s.catalog = catalog; catalog.HasTopicsOf(previous) {
		return false
	}
	earlier, kept := s.topics, 0
	s.topics = make([]*topicConfig, len(catalog.Entries))
	for i, entry := range catalog.Entries {
		if slot, known := previous.Slot(entry.Name); known && previous.Entries[slot].ID == entry.ID {
			s.topics[i] = earlier[slot]
			kept++
		} else {
			s.topics[i], s.unasked = &topicConfig{}, true
		}
	}
	return kept < len(earlier)
}

// choose picks the topics to ask about, and marks them as asked.
func (s *configState) choose(roll bool, limit int) map[string]*topicConfig {
	now, entries, wanted := time.Now(), s.catalog.Entries, make(map[string]*topicConfig, min(len(s.topics), rollingTopics))
	start, rolling := s.cursor, 0
	if roll {
		s.rolled, rolling = now, rollingTopics
	}
	onlyInTurn := !s.unasked && len(s.catalog.Behind) == 0 && s.published != nil && len(s.published.Topics) == len(entries)
	s.unasked = false
	for i := 0; i < len(entries) && (rolling > 0 || !onlyInTurn); i++ {
		entry := entries[(start+i)%len(entries)]
		t := s.topics[(start+i)%len(entries)]
		since := now.Sub(t.asked)
		switch {
		case t.refused && since < refusalRetry:
			continue
		case len(wanted) == limit:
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

func (c *Collector) noteConfigs(from *endpoint, answers []configAnswer, err error) {
	ev, s := c.evidence, &c.evidence.configs
	from.configCall.ended(err)
	c.logFailure(from, err)
	if errors.Is(err, wire.ErrTooLarge) && topicsPerRequest>>s.halvings > 1 {
		s.halvings++
	} else if ev.withhold(detector.EvidenceTopicConfigs, err) {
		return
	}
	changed := false
	for _, a := range answers {
		t, refused := a.topic, errors.Is(codeError(a.code), errDenied)
		if a.code == 0 || refused {
			changed = changed || t.refused != refused || t.settings != a.settings
			t.refused, t.settings = refused, a.settings
		}
		if a.code == 0 && from.configCall.started.After(s.asOf) {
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
	for i, t := range s.topics {
		if refused = refused || t.refused; t.settings == (settings{}) {
			continue
		}
		placement, parsed := placements[t.settings.placement]
		if !parsed {
			placement = parsePlacement(t.settings.placement)
			placements[t.settings.placement] = placement
		}
		topics[s.catalog.Entries[i].Name] = detector.TopicConfig{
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
