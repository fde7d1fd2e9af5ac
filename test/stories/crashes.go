package stories

import (
	"testing"
	"time"

	"rollcall/internal/testkit/kafkatest"
	. "rollcall/internal/testkit/rollcalltest"
)

// CrashHeals kills a broker, which misses writes, restarts, catches up and rejoins the ISRs.
func CrashHeals(t *testing.T, s *Stage) { s.crashAndHeal(t, s.bystander(t)) }

// ControllerCrashes is CrashHeals for the broker that is also the active controller.
func ControllerCrashes(t *testing.T, s *Stage) { s.crashAndHeal(t, s.loadedController(t)) }

func (s *Stage) crashAndHeal(t *testing.T, victim *kafkatest.Node) {
	d := s.watch(t, nil)

	killed := victim.Kill(t)
	seen := d.Between(t, killed, s.WaitUnlisted(t, victim.ID).Add(prompt), crashed(), names("broker_crashed", victim.ID))
	wantEventFromSilence(t, d, victim.ID, killed)
	s.WaitUntil(t, "it to leave every ISR", func(v kafkatest.View) bool { return v.Missing(victim.ID) == len(v.Partitions) })
	s.writes.WantTrouble(t, killed)
	s.Fill(t, orders, 1<<20)

	victim.Start(t)
	healthy := s.heal(t, d)
	d.Throughout(t, seen, healthy, crashed())
	d.Always(t, healthy, Suppressing(), Metric("rollcall_crashes_total").Is(1))
	d.Never(t, killed, Verdict("maintenance", "incident", "unknown"))
}

// QuickCrashes kills a broker and starts it at once, as a supervisor would, and then another.
// Each is unlisted for less than a poll. A daemon that saw only the second has no cause to page.
func QuickCrashes(t *testing.T, s *Stage) {
	crash := func(broker int) (killed, back time.Time) {
		killed = s.Broker(broker).Kill(t)
		s.Broker(broker).Start(t)
		back = s.WaitWhole(t)
		prove(t, s.View(t).Leads(broker) == 0, "the cluster never dropped broker %d", broker)
		return killed, back
	}
	d := s.watch(t, nil)
	killed, back := crash(2)
	d.Between(t, killed, back.Add(prompt), crashed(), names("broker_crashed", 2))

	newcomer := s.watch(t, nil)
	killed, back = crash(1)
	paged := wantPage(t, d, "repeated_crashes", killed, back.Add(prompt))
	newcomer.Between(t, killed, back.Add(prompt), crashed(), names("broker_crashed", 1))
	s.heal(t, newcomer)
	neverPaged(t, newcomer)
	d.Always(t, paged, paging("repeated_crashes"))
}

// LongFreeze outlasts the broker's session, and one daemon's crash budget.
func LongFreeze(t *testing.T, s *Stage) {
	const budget = 12 * time.Second
	d := s.watch(t, nil)
	strict := s.watch(t, Settings{"ROLLCALL_CRASH_BUDGET": budget.String()})

	frozen := s.Broker(1).Freeze(t)
	dropped := s.WaitUnlisted(t, 1)
	seen := d.Between(t, frozen, dropped.Add(prompt), crashed(), names("broker_crashed", 1))
	wantPage(t, strict, "broker_overdue", frozen.Add(budget), dropped.Add(budget+prompt))
	s.writes.WantTrouble(t, frozen)

	s.Broker(1).Thaw(t)
	d.Throughout(t, seen, s.heal(t, d), crashed())
	d.Never(t, frozen, Verdict("maintenance", "incident", "unknown"))
}
