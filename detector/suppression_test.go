package detector_test

import (
	"slices"
	"strings"
	"testing"

	"rollcall/detector"
	"rollcall/internal/testkit/testtool"
)

func TestTheBlockerIsTheOneThatTheSummaryGives(t *testing.T) {
	phrases := map[detector.Blocker]string{
		detector.SuppressLimit:   "has not been whole for",
		detector.BrokerSilent:    "been out of touch",
		detector.WritesStuck:     "have been stuck for",
		detector.LagWithoutSpare: "no replica to spare",
		detector.ClientsWaiting:  " failed",
		detector.WritesDelayed:   "has held up writes",
		detector.SwitchedOff:     "is switched off",
	}
	var given []detector.Blocker
	for _, name := range []string{"catchup_slow", "broker_unreachable", "stuck_writes", "lagging_during_a_restart", "one_fault_after_another", "connections_failing", "suppress_off"} {
		s := newStage(t)
		s.onStep = func(_ detector.Observation, a *detector.Assessment) {
			if _, why, ended := strings.Cut(a.Summary, " Suppression "); ended {
				if len(a.Blockers) == 0 || !strings.Contains(why, phrases[a.Blockers[0]]) {
					s.fail("blockers %v for %q", a.Blockers, why)
				}
				given = append(given, a.Blockers[0])
			}
		}
		s.play(testtool.ReadFile(t, "testdata/scenarios/"+name+".txt"))
	}
	manual := testtool.ReadFile(t, "../docs/verdicts.md")
	for _, blocker := range detector.Blockers() {
		if !slices.Contains(given, blocker) {
			t.Errorf("%s ends suppression in no scenario", blocker)
		}
		if !strings.Contains(manual, "| `"+string(blocker)+"` |") {
			t.Errorf("docs/verdicts.md has no row for %s", blocker)
		}
	}
}
