package rulers_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

const patience = 4 * time.Minute

// promptly is from the verdict to Alertmanager: a scrape, two evaluations, and vmalert's writes. Its default delay alone is 30 s.
func promptly(*stack) time.Duration { return 25 * time.Second }

func addedLabels(t *testing.T) stacks {
	shipped := ruletest.Parse(t, rules.Prometheus)
	return stacks{
		{name: "2.42, enforced namespace", rules: shipped.WithNamespace(), deadWithin: 50 * time.Second},
		{name: "2.42, ruler label", rules: shipped.WithRulerLabel(), deadWithin: 50 * time.Second},
	}
}

func TestAddedLabels(t *testing.T) {
	testtool.SkipShort(t)
	newSite(t, addedLabels(t)).overdueAndWorse(t)
}

type site struct {
	stacks
	cluster *sim.Server
	daemon  *rollcalltest.Daemon
}

func newSite(t *testing.T, all stacks) site {
	cluster, err := sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { testtool.Must(t, cluster.Close()) })
	daemon := rollcalltest.New(t, rollcalltest.Settings{
		"ROLLCALL_BROKERS": strings.Join(cluster.Addrs(), ","), "ROLLCALL_CLUSTER_NAME": "orders", "ROLLCALL_LABELS": "team=payments", "ROLLCALL_RESTART_BUDGET": "45s",
	})
	started := daemon.Start(t)
	for _, s := range all {
		s.start(t, daemon.Addr)
	}
	daemon.Eventually(t, started, patience, rollcalltest.Verdict("healthy"))
	return site{all, cluster, daemon}
}

// until does something to brokers, and returns when the daemon first showed the outcome.
func (s site) until(t *testing.T, outcome rollcalltest.Condition, act func(*sim.Cluster, int32), brokers ...int32) time.Time {
	began := time.Now()
	s.cluster.Do(func(c *sim.Cluster) {
		for _, id := range brokers {
			act(c, id)
		}
	})
	s.daemon.Eventually(t, began, patience, outcome)
	return time.Now()
}

func (s site) restartBegins(t *testing.T, broker int32) {
	began := s.until(t, rollcalltest.Verdict("maintenance"), (*sim.Cluster).Stop, broker)
	s.await(t, "the source", began, nil, func(st *stack) bool { return st.has(t, rules.KafkaRestartInProgress, "") })
}

// overdueAndWorse has a restart become a page, and then a worse one.
func (s site) overdueAndWorse(t *testing.T) {
	s.restartBegins(t, 1)
	s.await(t, "the stock alert held", time.Now(), nil, func(st *stack) bool { return len(st.alertmanager.Inhibited(t)) > 0 })

	paged := func(reason, saying string) func(*stack) bool {
		return func(st *stack) bool {
			return slices.ContainsFunc(st.pagerDuty("trigger"), func(e pagerDutyEvent) bool {
				return e.Payload.Summary == "KafkaIncident on orders: "+reason && strings.Contains(e.Payload.Details.Firing, saying)
			})
		}
	}
	verdict := s.until(t, rollcalltest.Reason("broker_overdue"), nil)
	s.await(t, "KafkaIncident, and no source", verdict, promptly, func(st *stack) bool {
		return st.has(t, rules.KafkaIncident, "broker_overdue") && !st.has(t, rules.KafkaRestartInProgress, "")
	})
	s.await(t, "PagerDuty", verdict, nil, paged("broker_overdue", "Brokers: 1 (away since"))

	verdict = s.until(t, rollcalltest.Reason("under_min_isr"), (*sim.Cluster).Stop, 2)
	s.await(t, "a new key at PagerDuty", verdict, nil, paged("under_min_isr", "Topics that refuse writes: topic-0000"))
}
