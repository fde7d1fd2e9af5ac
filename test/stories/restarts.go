package stories

import (
	"net"
	"slices"
	"testing"
	"time"

	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

// Roll restarts every broker, and moves on the moment that the cluster is whole.
func Roll(t *testing.T, s *Stage) {
	// These partitions change leader with an ISR of one, which looks most like an unclean election.
	pairs := s.addTopic(t, "pairs", 1, [][]int{{1, 2}, {2, 3}, {3, 1}})
	d := s.watch(t, nil)
	const linger = 3 * time.Second
	brief := s.watch(t, Settings{"ROLLCALL_LINGER": linger.String()})

	began := time.Now()
	for _, broker := range s.Brokers {
		signalled, closed := s.stop(t, broker.ID)
		prove(t, s.View(t).Missing(broker.ID) > 0, "%v is still in sync", broker)
		d.Between(t, signalled, closed.Add(prompt), excused(), names("broker_restarting", broker.ID))
		broker.Start(t)
		s.WaitWhole(t)
	}
	healthy := s.heal(t, d, brief)
	brief.Eventually(t, healthy, confirm+linger+prompt, Not(Suppressing()), Metric("rollcall_events_total", "kind", "rolling_restart").Is(1))

	d.Always(t, d.Between(t, began, healthy, excused()), Suppressing(), Not(Vetoing()))
	d.Always(t, healthy, Metric("rollcall_restarts_total").Is(float64(len(s.Brokers))), Metric("rollcall_crashes_total").Is(0))
	d.Never(t, began, Verdict("degraded", "incident", "unknown"), Advisory())
	s.writes.WantNoFailure(t, began)
	pairs.WantNoFailure(t, began)
}

// Upgrade is a roll in which controllers, and then brokers, come back in the default version.
func Upgrade(t *testing.T, s *Stage) {
	for _, node := range slices.Concat(s.Controllers, s.Brokers) {
		prove(t, !node.Ran(kafkatest.Default), "%v is up to date", node)
		node.SetVersion(t, kafkatest.Default)
	}
	d := s.watch(t, nil)
	for _, controller := range s.Controllers {
		controller.Stop(t)
		controller.Start(t)
		s.ActiveController(t)
	}
	Roll(t, s)
	neverAlarmed(t, d)
	for _, node := range slices.Concat(s.Controllers, s.Brokers) {
		prove(t, node.Ran(kafkatest.Default), "%v was not upgraded", node)
	}
}

// FragileTopic restarts the only broker of a topic, which raises its own alert and leaves the verdict alone.
func FragileTopic(t *testing.T, s *Stage) {
	scratch := s.addTopic(t, "scratch", 1, [][]int{{3}, {3}, {1}})
	d := s.watch(t, nil)

	signalled, closed := s.stop(t, 3)
	prove(t, s.View(t).Leaderless() == 2, "not two partitions are offline")
	named := All(excused(), Metric("rollcall_offline_partitions").Is(2),
		Metric("rollcall_harmed_topic_partitions", "topic", "scratch", "harm", "offline", "excuse", "fragile").Is(2))
	seen := d.Between(t, signalled, closed.Add(prompt), named)
	d.Throughout(t, seen, seen.Add(confirm+prompt), named)
	d.Eventually(t, seen, confirm+prompt, Metric("rollcall_fragile_down_partitions").Is(2))
	scratch.WantTrouble(t, signalled)

	s.Broker(3).Start(t)
	d.Eventually(t, s.WaitWhole(t), noticed, Metric("rollcall_offline_partitions").Is(0), Suppressing())
	neverAlarmed(t, d)
	s.writes.WantNoFailure(t, signalled)
}

// NeverReturns keeps a broker away past its budget. One daemon saw it leave, and one starts in mid-restart.
func NeverReturns(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	settings := Settings{"ROLLCALL_RESTART_BUDGET": budget.String()}
	d := s.watch(t, settings)

	signalled, closed := s.stop(t, 2)
	countdown := Metric("rollcall_escalation_timestamp_seconds")
	d.Between(t, signalled, closed.Add(prompt), excused(), BrokerState(2, "away"),
		countdown.Above(float64(signalled.Add(budget).Unix()-1)), countdown.Below(float64(closed.Add(budget+prompt).Unix())))

	coldStart := time.Now()
	cold := s.serve(t, settings)
	firstSight := cold.Eventually(t, coldStart, noticed, Verdict("degraded"), Reason("departure_unseen"), Not(Vetoing()))

	wantPage(t, d, "broker_overdue", signalled.Add(budget), closed.Add(budget+prompt))
	wantPage(t, cold, "broker_overdue", coldStart.Add(budget), firstSight.Add(budget+prompt))
	strict := s.serve(t, Settings{"ROLLCALL_SUPPRESS_LIMIT": "1s"})
	strict.Eventually(t, time.Now(), noticed, Reason("departure_unseen"), Vetoing())

	s.Broker(2).Start(t)
	d.Eventually(t, s.WaitWhole(t), noticed, paging("recovering"))
	s.heal(t, d, cold)
	d.Never(t, closed.Add(budget+prompt), Suppressing())
	cold.Never(t, coldStart, Suppressing())
}

// RestartLoop restarts one broker twice. The second time it leads nothing, and goes without draining first.
func RestartLoop(t *testing.T, s *Stage) {
	d := s.watch(t, nil)
	strict := s.watch(t, Settings{"ROLLCALL_MAX_RESTARTS": "1"})
	s.stop(t, 2)
	s.Broker(2).Start(t)
	// A return that fits between two of a daemon's rounds is, to it, one absence.
	whole := s.WaitWhole(t)
	d.Eventually(t, whole, noticed, BrokerState(2, "up"))
	strict.Eventually(t, whole, noticed, BrokerState(2, "up"))

	signalled, closed := s.stop(t, 2)
	d.Between(t, signalled, closed.Add(prompt), excused(), names("broker_restarting", 2))
	back := s.Broker(2).Start(t)
	wantPage(t, strict, "restart_loop", signalled, back.Add(prompt))
	neverAlarmed(t, d)
}

// AddressChange brings the only bootstrap broker back on another port. A topic is born under-replicated meanwhile.
func AddressChange(t *testing.T, s *Stage) {
	old := s.Broker(1).Addr()
	d := s.watch(t, Settings{"ROLLCALL_BROKERS": old})

	signalled, _ := s.stop(t, 1)
	s.addTopic(t, "newborn", 2, kafkatest.Spread(3, 1, 2, 3))
	prove(t, s.View(t).Topic("newborn").Missing(1) == 3, "the new topic is not under-replicated")
	s.Broker(1).ChangePort(t)
	s.Broker(1).Start(t)
	_, port, _ := net.SplitHostPort(s.Broker(1).Addr())
	prove(t, s.Broker(1).Addr() != old, "the address is the same")

	d.Eventually(t, s.WaitWhole(t), noticed, BrokerState(1, "up"), Metric("rollcall_broker_info", "broker", "1", "port", port).Is(1),
		BrokerMetric("rollcall_broker_probe_latency_seconds", 1).Present())
	d.Never(t, signalled, Verdict("degraded", "incident", "unknown"))
}

// WholeRack stops the two brokers of one rack together. No partition is harmed.
func WholeRack(t *testing.T, s *Stage) {
	payments := s.addTopic(t, "payments", 2, kafkatest.Spread(3, 2, 3, 4))
	d := s.watch(t, nil)
	byRack := s.watch(t, Settings{"ROLLCALL_RACK_ROLLS": "true"})

	signalled := s.Broker(1).Terminate(t)
	s.stop(t, 4)
	s.Broker(1).WaitExit(t)
	away := s.WaitUnlisted(t, 1)
	prove(t, s.View(t).ISRBelow(2) == 0, "a partition is under min ISR")
	paged := wantPage(t, d, "multiple_brokers_down", signalled.Add(confirm), away.Add(confirm+prompt))
	byRack.Throughout(t, away.Add(prompt), paged.Add(prompt), excused(), BrokerState(1, "away"), BrokerState(4, "away"))

	s.StartAll(t)
	byRack.Eventually(t, s.WaitWhole(t), noticed, Metric("rollcall_whole").Is(1), Suppressing())
	neverAlarmed(t, byRack)
	d.Never(t, signalled, Reason("under_min_isr", "partitions_offline"))
	payments.WantNoFailure(t, signalled)
}

// KilledWhileLeaving is a supervisor's running out of patience: kill -9 once the broker has handed everything over.
func KilledWhileLeaving(t *testing.T, s *Stage) {
	d := s.watch(t, nil)

	signalled := s.Broker(2).Terminate(t)
	s.WaitUntil(t, "broker 2 to be drained", func(v kafkatest.View) bool { return v.Missing(2) == len(v.Partitions) })
	killed := s.Broker(2).Kill(t)
	seen := d.Between(t, signalled, killed.Add(prompt), excused(), names("broker_restarting", 2))
	prove(t, s.WaitUnlisted(t, 2).Sub(killed) > prompt, "broker 2 had time to sign off")

	s.Broker(2).Start(t)
	s.heal(t, d)
	d.Always(t, seen, Suppressing(), Metric("rollcall_crashes_total").Is(0))
	neverAlarmed(t, d)
}

// NewDisks brings a broker back empty, as when its machine is replaced.
func NewDisks(t *testing.T, s *Stage) {
	s.Fill(t, orders, 3<<20)
	d := s.watch(t, nil)

	signalled, closed := s.stop(t, 3)
	seen := d.Between(t, signalled, closed.Add(prompt), excused())
	s.Broker(3).WipeDisks(t)
	s.Broker(3).Start(t)
	s.heal(t, d)
	d.Always(t, seen, Suppressing(), Not(Advisory()))
	neverAlarmed(t, d)
	s.writes.WantNoFailure(t, signalled)
}
