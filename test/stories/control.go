package stories

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

const (
	// An offset must stand still for so long to count as stopped.
	offsetStall = 3 * time.Second
	// An offset must advance for so long to be known to tick.
	ticking = 7 * time.Second
	// Suppression ends when a broker has been silent, or served a stopped view, for so long.
	silenceLimit = 20 * time.Second
)

// CutOffFromQuorum leaves a broker answering with a view in which all is well, after the others have dropped it.
func CutOffFromQuorum(t *testing.T, s *Stage) {
	const budget = 18 * time.Second
	d := s.watch(t, nil)
	strict := s.watch(t, Settings{"ROLLCALL_UNREACHABLE_BUDGET": budget.String(), "ROLLCALL_BROKERS": s.Broker(3).Addr()})

	cut := s.Broker(3).ControllerPath.Cut(t)
	dropped := s.WaitUnlisted(t, 3)
	stale := s.Broker(3).View(t)
	prove(t, stale.Whole() && stale.Lists(3), "broker 3 has heard the news")
	d.Between(t, cut, dropped.Add(offsetStall+noticed), Reason("broker_crashed"), Metric("rollcall_under_replicated_partitions").Is(6))
	paged := wantPage(t, strict, "metadata_diverged", cut.Add(budget-time.Second), cut.Add(budget+offsetStall+prompt))
	strict.Eventually(t, paged, prompt, names("metadata_diverged", 3))
	d.Eventually(t, cut.Add(silenceLimit), offsetStall+prompt, Verdict("degraded"), Not(Suppressing()))

	s.Broker(3).ControllerPath.Restore(t)
	s.heal(t, d, strict)
	d.Never(t, cut, Verdict("incident"))
}

// QuorumLost kills a majority of the controllers. Metadata goes on showing a perfect cluster.
func QuorumLost(t *testing.T, s *Stage) {
	d := s.watch(t, nil)
	time.Sleep(ticking)

	// The leader is spared where it can be: before Kafka 3.7 it goes on calling itself the leader.
	leader := s.ActiveController(t)
	victims := slices.DeleteFunc(slices.Clone(s.Controllers), func(n *kafkatest.Node) bool { return n == leader && len(s.Controllers) > 1 })
	lost := time.Now()
	for _, victim := range victims {
		victim.Kill(t)
	}
	paged := wantPage(t, d, "no_controller", lost.Add(confirm), lost.Add(offsetStall+confirm+prompt))
	prove(t, s.View(t).Whole(), "Metadata shows the loss")
	if a := status(t, d); len(a.Cluster.Voters) != len(s.Controllers) || len(a.Event.Voters) != len(s.Controllers) || !strings.Contains(a.Summary, "check the controllers") {
		t.Errorf("want the voters, and to be sent to them; got %v, %v and %q", a.Cluster.Voters, a.Event.Voters, a.Summary)
	}
	d.Never(t, lost, Suppressing())

	s.StartAll(t)
	s.ActiveController(t)
	s.WaitWhole(t)
	// Brokers back off for up to ten seconds before they find the new leader.
	d.Eventually(t, time.Now(), 10*time.Second+noticed, Not(Reason("no_controller")))
	d.Throughout(t, paged, paged.Add(confirm), Verdict("incident"))
}

// ZooKeeperLost shows only as an answer that never comes, which is a ticket. The first broker to die afterwards is never dropped, and that pages.
// Meanwhile each DescribeConfigs takes one of a broker's few handler threads for good, so asking again would stop it.
func ZooKeeperLost(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	d := s.watch(t, Settings{"ROLLCALL_UNREACHABLE_BUDGET": budget.String()})
	victim := s.bystander(t)

	lost := s.Controllers[0].Kill(t)
	d.Eventually(t, lost, 8*poll, Verdict("degraded"), Reason("zookeeper_unreachable"))
	d.Throughout(t, lost, lost.Add(8*poll), Not(Verdict("incident")), Metric("rollcall_broker_state", "state", "up").Is(3))
	s.writes.WantNoFailure(t, lost)
	killed := victim.Kill(t)
	wantPage(t, d, "broker_unreachable", killed.Add(budget-time.Second), killed.Add(budget+prompt))
	s.writes.WantTrouble(t, killed)
	prove(t, s.View(t).Lists(victim.ID), "the cluster dropped %v without ZooKeeper", victim)
	d.Never(t, lost, Suppressing())
}

// QuorumFrozen pauses the only controller. Its port accepts, and nothing that is forwarded to it comes back.
func QuorumFrozen(t *testing.T, s *Stage) {
	d := s.watch(t, nil)
	time.Sleep(ticking)

	frozen := s.Controllers[0].Freeze(t)
	wantPage(t, d, "no_controller", frozen.Add(confirm), frozen.Add(offsetStall+confirm+prompt))
	if a := status(t, d); len(a.Cluster.VotersDown) != 1 || len(a.Event.VotersDown) != 1 {
		t.Errorf("want the only voter named; got %v and %v", a.Cluster.VotersDown, a.Event.VotersDown)
	}
	prove(t, s.View(t).Whole() && !s.HasQuorum(t), "Metadata shows the loss, or there is a quorum")
	d.Always(t, frozen, Metric("rollcall_up").Is(1), Not(Suppressing()))
}

// ZombieController cuts the controller off from ZooKeeper. It goes on answering with its old view, as the controller.
func ZombieController(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	zombie := s.loadedController(t)
	d := s.watch(t, nil)
	strict := s.watch(t, Settings{"ROLLCALL_UNREACHABLE_BUDGET": budget.String(), "ROLLCALL_BROKERS": zombie.Addr()})

	cut := zombie.ControllerPath.Cut(t)
	dropped := s.WaitUnlisted(t, zombie.ID)
	prove(t, zombie.View(t).Lists(zombie.ID), "%v has heard the news", zombie)
	d.Between(t, cut, dropped.Add(offsetStall+poll+noticed), Reason("broker_crashed"), Metric("rollcall_under_replicated_partitions").Is(6))
	paged := wantPage(t, strict, "metadata_diverged", cut.Add(budget), dropped.Add(budget+noticed))
	strict.Eventually(t, paged, prompt, names("metadata_diverged", zombie.ID))

	zombie.ControllerPath.Restore(t)
	s.heal(t, d, strict)
	neverPaged(t, d)
}
