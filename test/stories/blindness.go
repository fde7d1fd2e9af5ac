package stories

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

// blind abstains, and exports no stale figure.
func blind() Condition {
	return All(Verdict("unknown"), Reason("no_data"), Not(Suppressing()), Not(Vetoing()),
		Metric("rollcall_up").Is(0), Not(Metric("rollcall_under_replicated_partitions").Present()))
}

// OurNetworkDown hides a sound cluster from rollcall for longer than the unreachable budget. No broker gets the blame.
func OurNetworkDown(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	d := s.watch(t, Settings{"ROLLCALL_UNREACHABLE_BUDGET": budget.String()})

	cut := time.Now()
	for _, broker := range s.Brokers {
		broker.ClientPath.Cut(t)
	}
	d.Eventually(t, cut, 3*poll+prompt, blind())
	time.Sleep(time.Until(cut.Add(budget + prompt)))
	if a := status(t, d); !strings.HasPrefix(a.Summary, "No broker answers") || a.Event == nil || a.Event.Lead != detector.NoData {
		t.Errorf("want it to say that no broker answers, and keep an event; got %q and %+v", a.Summary, a.Event)
	}
	for _, broker := range s.Brokers {
		broker.ClientPath.Restore(t)
	}
	d.Eventually(t, time.Now(), noticed, Verdict("healthy"), Metric("rollcall_crashes_total").Is(0))
	d.Never(t, cut, Suppressing())
	neverAlarmed(t, d)
	s.writes.WantNoFailure(t, cut)
}

// CrashUnwatched happens while rollcall is frozen. What it finds on waking looks just like a restart.
func CrashUnwatched(t *testing.T, s *Stage) {
	d := s.watch(t, nil)

	d.Freeze(t)
	s.Broker(2).Kill(t)
	s.WaitUnlisted(t, 2)
	thawed := d.Thaw(t)
	d.Eventually(t, thawed, noticed, Verdict("degraded"), names("departure_unseen", 2))
	d.Never(t, thawed, Suppressing(), Verdict("maintenance"))

	s.Broker(2).Start(t)
	s.heal(t, d)
	neverPaged(t, d)
}

// EveryBrokerDies does so in mid-restart. A second daemon starts while Kafka is down.
func EveryBrokerDies(t *testing.T, s *Stage) {
	d := s.watch(t, nil)
	signalled, closed := s.stop(t, 1)
	d.Between(t, signalled, closed.Add(prompt), excused())

	killed := s.Broker(2).Kill(t)
	s.Broker(3).Kill(t)
	late := s.serve(t, nil)
	seen := d.Eventually(t, killed, 3*poll+prompt, blind())
	d.Throughout(t, seen, seen.Add(prompt), blind())
	late.Always(t, killed, blind())
	d.Always(t, killed, Condition{Name: "answered within a second", Holds: func(s Sample) bool { return s.Took < time.Second }})
	s.writes.WantTrouble(t, killed)

	s.StartAll(t)
	s.heal(t, d, late)
}

// OurPathCut hides a sound broker from rollcall alone.
func OurPathCut(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	d := s.watch(t, nil)
	strict := s.watch(t, Settings{"ROLLCALL_UNREACHABLE_BUDGET": budget.String()})

	cut := s.Broker(2).ClientPath.Cut(t)
	d.Eventually(t, cut, prompt, BrokerState(2, "silent"), BrokerMetric("rollcall_broker_safe_to_restart", 1).Is(0))
	// Silence counts from the last answer, up to a probe earlier.
	paged := wantPage(t, strict, "broker_unreachable", cut.Add(budget-time.Second), cut.Add(budget+prompt))
	strict.Eventually(t, paged, prompt, names("broker_unreachable", 2))
	prove(t, s.View(t).Whole(), "the cluster noticed")

	d.Eventually(t, s.Broker(2).ClientPath.Restore(t), prompt, BrokerState(2, "up"))
	wantEventFromSilence(t, d, 2, cut)
	d.Always(t, cut, Verdict("healthy"), Not(Suppressing()), Metric("rollcall_crashes_total").Is(0))
	s.writes.WantNoFailure(t, cut)
}

// AnotherCluster comes up, empty at first, at the addresses of the one that was being watched.
func AnotherCluster(t *testing.T, s *Stage) {
	const linger = 8 * time.Second
	d := s.watch(t, Settings{"ROLLCALL_LINGER": linger.String()})
	s.writes.Stop()

	replaced := time.Now()
	s.Replace(t)
	newcomer := s.serve(t, nil)
	s.StartAll(t)
	up := time.Now()
	prove(t, len(s.View(t).Partitions) == 0, "the new cluster has topics")
	// Brokers can start in less than the three polls for which rollcall waits for its own cluster.
	givenUp := replaced.Add(3*poll + prompt)
	seen := d.Between(t, replaced, slices.MaxFunc([]time.Time{up.Add(noticed), givenUp}, time.Time.Compare), Verdict("unknown"), Reason("cluster_id_changed"))
	newcomer.Between(t, replaced, up.Add(noticed), Verdict("unknown"), Reason("no_topics"), Metric("rollcall_up").Is(1))

	s.CreateTopic(t, kafkatest.Topic{Name: orders, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	created := time.Now()
	newcomer.Eventually(t, created, noticed, Verdict("healthy"))
	d.Throughout(t, seen, seen.Add(linger-time.Second), Reason("cluster_id_changed"))
	d.Eventually(t, created, linger+noticed, Verdict("healthy"))
	d.Never(t, replaced, Suppressing(), Verdict("incident"))
}
