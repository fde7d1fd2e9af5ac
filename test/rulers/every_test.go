//go:build rulers

package rulers_test

import (
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

func TestEveryRuler(t *testing.T) {
	const current = "alertmanager-current"
	options := rules.Shipped()
	options.RulerDelay = new(30 * time.Second)
	forVMAlert, err := rules.Generate(options)
	testtool.Must(t, err)
	shipped := ruletest.Parse(t, rules.Prometheus)
	s := newSite(t, append(addedLabels(t),
		&stack{name: "2.42", rules: shipped, deadWithin: 50 * time.Second},
		&stack{name: "3", ruler: "prometheus-current", alertmanagerIs: current, rules: shipped, deadWithin: 50 * time.Second},
		&stack{name: "vmalert", ruler: "vmalert", alertmanagerIs: current, rules: shipped, deadWithin: 90 * time.Second},
		&stack{name: "vmalert, --ruler-delay 30s", ruler: "vmalert", alertmanagerIs: current, rules: ruletest.Parse(t, forVMAlert), deadWithin: time.Minute},
	))
	time.Sleep(45 * time.Second) // vmalert's first evaluations are of a time before the first scrape
	s.roll(t)
	s.briefIncident(t)
	s.overdueAndWorse(t)
	s.recover(t, 1, 2)

	s.restartBegins(t, 3)
	s.daemon.Kill(t)
	s.await(t, "no source from a dead daemon", time.Now(), func(st *stack) time.Duration { return st.deadWithin },
		func(st *stack) bool { return !st.has(t, rules.KafkaRestartInProgress, "") })
}

func (s site) roll(t *testing.T) {
	for broker := int32(1); broker <= 3; broker++ {
		began := time.Now()
		s.restartBegins(t, broker)
		time.Sleep(time.Until(began.Add(25 * time.Second)))
		s.until(t, rollcalltest.Verdict("healthy"), (*sim.Cluster).Start, broker)
	}
	s.await(t, "the stock alert held", time.Now(), nil, func(st *stack) bool { return len(st.alertmanager.Inhibited(t)) > 0 || st.ruler != "vmalert" })
	s.await(t, "the stock alert over", time.Now(), nil, func(st *stack) bool { return len(st.alertmanager.Inhibited(t)) == 0 })
	for _, st := range s.stacks {
		if sent, pages := st.alertmanager.Sent(), st.pagerDuty("trigger"); len(sent)+len(pages) > 0 {
			t.Errorf("%s: a roll sent %v and %v", st.name, sent, pages)
		}
	}
}

// briefIncident comes during the linger, so there is a source for it to end.
func (s site) briefIncident(t *testing.T) {
	verdict := s.until(t, rollcalltest.Reason("under_min_isr"), (*sim.Cluster).Stop, 1, 2)
	s.cluster.Do(func(c *sim.Cluster) { c.Start(1); c.Start(2) })
	s.await(t, "a brief KafkaIncident, and no source", verdict, promptly, func(st *stack) bool {
		return st.has(t, rules.KafkaIncident, "under_min_isr") && !st.has(t, rules.KafkaRestartInProgress, "")
	})
	s.await(t, "PagerDuty", verdict, nil, func(st *stack) bool { return len(st.pagerDuty("trigger")) == 2 })
	s.recover(t)
}

func (s site) recover(t *testing.T, brokers ...int32) {
	over := s.until(t, rollcalltest.Verdict("healthy"), (*sim.Cluster).Start, brokers...)
	s.await(t, "all resolved", over, nil, func(st *stack) bool {
		return !st.has(t, rules.KafkaIncident, "under_min_isr") && st.resolvedAll()
	})
	for _, st := range s.stacks {
		st.mu.Lock()
		st.events = nil // the next incident has the same keys
		st.mu.Unlock()
	}
}

func (s *stack) resolvedAll() bool { return len(s.pagerDuty("resolve")) == len(s.pagerDuty("trigger")) }
