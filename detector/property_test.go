package detector_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rollcall/detector"
)

// A history writes random scenario commands. A failure prints them, ready to
// be pasted into a scenario file.
type history struct {
	*stage
	random  *rand.Rand
	brokers int
}

func eachSeed(t *testing.T, seeds uint64, play func(history)) {
	t.Parallel()
	for seed := range seeds {
		h := history{stage: newStage(t), random: rand.New(rand.NewPCG(seed, 0))}
		h.brokers = 1 + h.random.IntN(6)
		h.history = []string{fmt.Sprintf("# seed %d", seed)}
		play(h)
	}
}

func (h history) do(format string, args ...any) { h.run(fmt.Sprintf(format, args...)) }
func (h history) chance(n int) bool             { return h.random.IntN(n) == 0 }
func (h history) anyBroker() int                { return 1 + h.random.IntN(h.brokers) }
func (h history) upTo(seconds int) string       { return fmt.Sprintf("%ds", 1+h.random.IntN(seconds)) }

func (h history) anyCluster() {
	for _, setting := range []string{"restart_budget 90s", "crash_budget 40s", "stall_budget 45s", "catchup_budget 60s", "linger 50s", "suppress_limit 3m"} {
		h.do("set %s", setting)
	}
	for b := 1; b <= h.brokers; b++ {
		h.do("brokers %d@rack-%d", b, b%3)
	}
	for _, option := range []string{"zookeeper", "set rack_rolls", "set confirm 2s", "canary orders"} {
		if h.chance(4) {
			h.do("%s", option)
		}
	}
	for _, kind := range detector.EvidenceKinds() {
		if h.chance(4) {
			h.do("deny %s", kind)
		}
	}
	h.do("topic orders replicas=3 min_isr=2")
	for i := range h.random.IntN(3) {
		h.do("topic extra-%d replicas=%d min_isr=%d", i, 1+h.random.IntN(4), 1+h.random.IntN(3))
	}
	h.do("wait 10s")
}

// anything does what real brokers do, and much that they cannot.
func (h history) anything() {
	ofBroker := []string{
		"stop", "stop", "kill", "start", "start", "start", "rejoin", "rejoin", "rejoin", "drain", "fence", "list", "unlist",
		"refuse", "hang", "reject", "answer", "shrink", "cut-off", "reconnect", "add-replica orders",
	}
	ofCluster := []string{
		"quorum lost", "quorum back", "quorum back", "network down", "network up", "network up", "network up",
		"topics invisible", "topics visible", "topics visible", "topics visible", "set-clock 1h", "set-clock -1h", "pause 8s",
		"min-isr orders 1", "min-isr orders 2", "msk HEALING", "msk ACTIVE", "new-daemon 3s with-state", "new-daemon 2m with-state", "new-daemon 1s",
	}
	ofClients := []string{"fail dial %d", "mend dial %d", "fail coordinator %d", "mend coordinator %d", "stuck orders leader=%d", "unstuck orders %d"}
	switch {
	case h.chance(9):
		h.anyDeclaration()
	case h.chance(8):
		h.do(ofClients[h.random.IntN(len(ofClients))], h.anyBroker())
	case h.chance(4):
		h.do("%s", ofCluster[h.random.IntN(len(ofCluster))])
	case h.chance(10):
		h.do("lag %d 5000 %d/s", h.anyBroker(), h.random.IntN(60)-40)
	case h.chance(20):
		h.do("topic new-%d replicas=%d", len(h.history), 1+h.random.IntN(3))
	default:
		h.do("%s %d", ofBroker[h.random.IntN(len(ofBroker))], h.anyBroker())
	}
	h.do("wait %s", h.upTo(25))
}

func (h history) anyDeclaration() {
	switch h.random.IntN(6) {
	case 0:
		h.do("declare suppress_off %s", h.upTo(60))
	case 1:
		h.do("declare maintenance %s rack=rack-%d", h.upTo(400), h.anyBroker()%3)
	case 2:
		h.do("end maintenance")
	default:
		h.do("declare maintenance %s brokers=%d", h.upTo(400), h.anyBroker())
	}
}

// A twin sees the same history with every broker declared throughout.
func TestADeclarationExcusesNothingButTime(t *testing.T) {
	lengthened := []detector.Reason{detector.BrokerOverdue, detector.ReplicationStalled, detector.RestartLoop, detector.Recovering}
	// These two begin only where no other reason pages, so the twin may have them sooner.
	lengthened = append(lengthened, detector.ClientsFailing, detector.ConnectionsFailing)
	eachSeed(t, 25, func(h history) {
		h.anyCluster()
		var twin, original *detector.Detector
		h.onStep = func(o detector.Observation, a *detector.Assessment) {
			if original != h.detector {
				twin, original = h.restored(&o), h.detector
				return
			}
			o.Declarations = append(slices.Clip(o.Declarations), detector.Declaration{ID: "all", Kind: detector.DeclaredMaintenance, Brokers: h.ids(), End: o.At.Add(time.Hour)})
			declared := twin.Step(o)
			for _, f := range a.Reasons {
				if f.Reason.Verdict() == detector.Incident && !slices.Contains(lengthened, f.Reason) && !declared.Holds(f.Reason) {
					h.fail("a declaration hides %s", f.Reason)
				}
			}
			for _, blocker := range a.Blockers {
				if blocker != detector.SuppressLimit && !slices.Contains(declared.Blockers, blocker) {
					h.fail("a declaration lifts %s", blocker)
				}
			}
		}
		for range 30 {
			h.anything()
		}
	})
}

func TestADeclaredAbsencePagesJustWhenTheDeclarationRunsOut(t *testing.T) {
	eachSeed(t, 30, func(h history) {
		h.brokers = max(h.brokers, 3)
		h.anyCluster()
		b := h.anyBroker()
		acts := []string{fmt.Sprintf("declare maintenance 6m brokers=%d", b), fmt.Sprintf("stop %d", b)}
		if h.chance(2) {
			slices.Reverse(acts)
		}
		h.do("%s", acts[0])
		h.do("wait %s", h.upTo(200))
		h.do("%s", acts[1])
		end := h.declared[0].End
		h.onStep = func(_ detector.Observation, a *detector.Assessment) {
			excused := a.Verdict == detector.Maintenance && a.Suppress && len(a.IncidentReasons) == 0 && a.Escalation.At.Equal(end)
			if a.At.Before(end) != excused || !excused && a.Verdict != detector.Incident {
				h.fail("want it excused until %v, and a page from then on", end)
			}
		}
		h.do("wait 370s")
	})
}

// The stage checks at every step that a cluster that is not whole has a reason,
// that confirmed harm never suppresses, and that suppression ends.
func TestInvariantsHoldWhateverHappens(t *testing.T) {
	eachSeed(t, 60, func(h history) {
		h.anyCluster()
		for range 30 {
			h.anything()
		}
	})
}

// An invariant that never sees harm cannot fail.
func TestInvariantsSeeHarmWhateverIsDenied(t *testing.T) {
	for _, kind := range detector.EvidenceKinds() {
		s := newStage(t)
		s.play("brokers 1 2 3\ndeny " + string(kind) + "\ntopic orders\nwait 10s\nstop 1\nstop 2\nwait 30s\n")
		if v := s.invariants; v.harmedFor < 30 || v.unwholeFor < 30 {
			t.Errorf("with %s denied, the invariants saw %d steps of harm, and %d that were not whole", kind, v.harmedFor, v.unwholeFor)
		}
	}
}

// Here every step would be excused by itself, so only the limit can end suppression.
func TestSuppressionEndsIfTheClusterNeverBecomesWhole(t *testing.T) {
	eachSeed(t, 30, func(h history) {
		h.brokers = max(h.brokers, 3)
		h.anyCluster()
		b := h.anyBroker()
		h.do("stop %d", b)
		h.do("wait %s", h.upTo(60))
		h.do("start %d", b)
		h.do("lag %d 1000000 -%d/s", b, 1+h.random.IntN(100))
		h.do("wait 3m")
		if h.latest.Suppress {
			h.fail("still suppressing")
		}
	})
}

func TestOneOrderlyRestartWithinBudgetsIsNeverAnIncident(t *testing.T) {
	eachSeed(t, 150, func(h history) {
		h.brokers = max(h.brokers, 2)
		h.anyCluster()
		b := h.anyBroker()
		h.onStep = func(_ detector.Observation, a *detector.Assessment) {
			if a.Verdict != detector.Healthy && a.Verdict != detector.Maintenance || len(a.Reasons) > 0 && !a.Suppress {
				h.fail("an orderly restart was not excused")
			}
		}
		if h.chance(2) {
			h.do("refuse %d", b) // with ZooKeeper the port closes first
			h.do("wait 1s")
		}
		h.do("stop %d", b)
		h.do("wait %s", h.upTo(80))
		h.do("start %d", b)
		for range 1 + h.random.IntN(2) {
			h.do("wait %s", h.upTo(25))
			h.do("rejoin %d 1", b)
		}
		h.do("rejoin %d", b)
		h.do("wait 70s")
		if a := h.latest; a.Verdict != detector.Healthy || a.Event != nil || a.Totals.Events[detector.EventRestart] != 1 || a.Totals.Restarts != 1 {
			h.fail("want one finished restart, got %+v", a.Totals)
		}
	})
}

// A replay rests on this: the saved state leaves out nothing that matters.
func TestARestoredDetectorGoesOnExactlyAsTheOriginal(t *testing.T) {
	eachSeed(t, 12, func(h history) {
		h.anyCluster()
		var twin, original *detector.Detector
		h.onStep = func(o detector.Observation, want *detector.Assessment) {
			if original == h.detector {
				if got := twin.Step(o); asJSON(t, got) != asJSON(t, want) {
					h.fail("(-original +restored):\n%s", cmp.Diff(asJSON(t, want), asJSON(t, got)))
				}
			}
			if original != h.detector || h.chance(10) {
				twin, original = h.restored(&o), h.detector
			}
		}
		for range 20 {
			h.anything()
		}
	})
}

func TestAnAssessmentIsNeverModified(t *testing.T) {
	eachSeed(t, 10, func(h history) {
		h.anyCluster()
		given := map[*detector.Assessment]string{}
		for range 20 {
			h.anything()
			given[h.latest] = wholeJSON(t, h.latest)
		}
		for a, was := range given {
			if diff := cmp.Diff(was, wholeJSON(t, a)); diff != "" {
				h.fail("the assessment of %s changed:\n%s", a.At.Format(time.TimeOnly), diff)
			}
		}
	})
}

// asJSON leaves out the totals, which are not part of the state.
func asJSON(t *testing.T, a *detector.Assessment) string {
	t.Helper()
	rest := *a
	rest.Totals = detector.Totals{}
	return wholeJSON(t, &rest)
}

func wholeJSON(t *testing.T, a *detector.Assessment) string {
	t.Helper()
	text, err := json.Marshal(a)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
