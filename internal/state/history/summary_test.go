package history

import (
	"strings"
	"testing"
	"time"

	"rollcall/detector"
)

func verdictAt(second int, v detector.Verdict) detector.Entry {
	return detector.Entry{At: at(second), Verdict: v}
}

func stateAt(second int, state detector.BrokerState) detector.Entry {
	return detector.Entry{At: at(second), Broker: new(detector.BrokerID(2)), State: state}
}

func TestTroubleIsDatedFromItsOnset(t *testing.T) {
	roll := []detector.Entry{stateAt(0, detector.StateAway), verdictAt(0, detector.Maintenance), stateAt(30, detector.StateUp), verdictAt(30, detector.Healthy)}
	for name, c := range map[string]struct {
		worst         detector.Verdict
		reason        detector.Reason
		then          []detector.Entry
		onset         int
		silent, blind time.Duration
	}{
		"a roll alone": {worst: detector.Maintenance, reason: detector.BrokerRestarting},
		"a crash that becomes an incident": {
			worst: detector.Incident, reason: detector.BrokerOverdue, onset: 300, silent: 9 * time.Second,
			then: []detector.Entry{stateAt(300, detector.StateSilent), stateAt(309, detector.StateAway), verdictAt(309, detector.Degraded), verdictAt(600, detector.Incident)},
		},
		"an incident after a crash that had healed": {
			worst: detector.Incident, reason: detector.NoController, onset: 500,
			then: []detector.Entry{verdictAt(100, detector.Degraded), verdictAt(130, detector.Healthy), verdictAt(500, detector.Incident)},
		},
		"blindness that lasts, with a silence written down late": {
			worst: detector.Maintenance, reason: detector.NoData, onset: 800, silent: 200 * time.Second, blind: 187 * time.Second,
			then: []detector.Entry{verdictAt(813, detector.Unknown), stateAt(800, detector.StateSilent)},
		},
		"a moment's blindness in a roll": {
			worst: detector.Maintenance, reason: detector.BrokerRestarting, blind: 5 * time.Second,
			then: []detector.Entry{verdictAt(100, detector.Unknown), verdictAt(105, detector.Healthy)},
		},
	} {
		e := &detector.Event{Start: at(0), Kind: detector.EventRollingRestart, Worst: c.worst, Reasons: []detector.Reason{detector.CatchingUp, detector.NoData, c.reason}, Timeline: append(roll[:4:4], c.then...)}
		s := Summarize(e, at(1000))
		if !s.Onset.Equal(at(c.onset)) || s.Reason != c.reason || s.Verdict != c.reason.Verdict() || s.Silence() != c.silent || s.Blind != c.blind {
			t.Errorf("%s: %s (%s) from %s, silent for %s, blind for %s", name, s.Reason, s.Verdict, s.Onset, s.Silence(), s.Blind)
		}
	}
}

func TestAnIncidentDoesNotLastThroughTheMaintenanceThatFollows(t *testing.T) {
	e := &detector.Event{Start: at(0), Worst: detector.Incident, Settled: at(900), Timeline: []detector.Entry{
		verdictAt(10, detector.Incident), verdictAt(60, detector.Maintenance), verdictAt(900, detector.Healthy),
	}}
	if s := Summarize(e, at(1000)); !s.Onset.Equal(at(0)) || !s.Until().Equal(at(60)) || !strings.Contains(Markdown("prod", e), "after 1m0s; maintenance followed") {
		t.Errorf("from %s until %s:\n%s", s.Onset, s.Until(), Markdown("prod", e))
	}
	e.Settled, e.Timeline = time.Time{}, append(e.Timeline, verdictAt(950, detector.Incident))
	if until := Summarize(e, at(1000)).Until(); !until.IsZero() {
		t.Errorf("it has come back, and is said to have ended at %s", until)
	}
}

func TestASoundRollOfVotersIsNoTroubleWithTheQuorum(t *testing.T) {
	e := &detector.Event{Voters: []detector.BrokerID{1, 2, 3}, VotersDown: []detector.BrokerID{3}, Reasons: []detector.Reason{detector.BrokerRestarting}}
	if report := Markdown("prod", e); strings.Contains(report, "Quorum") {
		t.Error(report)
	}
	e.Reasons = append(e.Reasons, detector.NoController)
	if report := Markdown("prod", e); !strings.Contains(report, "down:** voter 3, of voters 1, 2, 3.") {
		t.Error(report)
	}
}

func TestEveryReasonThatCanLeadHasWords(t *testing.T) {
	for _, reason := range detector.Reasons() {
		if s := Summarize(&detector.Event{Kind: detector.EventDegradation, Reasons: []detector.Reason{reason}}, at(0)); s.Cause() == "" && reason != detector.Recovering {
			t.Errorf("%s has none", reason)
		}
	}
}

func TestAReportKeepsTheZoneOfItsSentences(t *testing.T) {
	summer, winter := time.FixedZone("CEST", 2*3600), time.FixedZone("CET", 3600)
	report := Markdown("prod", &detector.Event{Start: at(0).In(summer), End: at(90), Timeline: []detector.Entry{
		{At: at(0).In(summer), Sentence: "Pages at 02:18 CEST."},
		{At: at(60).In(winter), Sentence: "Pages at 01:18 CET."},
	}})
	for _, want := range []string{"**Closed:** 2026-03-15 01:59:30 CEST", "| Time (CEST) |", "| 01:58:00 | 0s |  | Pages at 02:18 CEST.", "| 00:59:00 CET | 1m0s |"} {
		if !strings.Contains(report, want) || strings.Contains(report, "UTC") {
			t.Errorf("want %q, and no UTC, in:\n%s", want, report)
		}
	}
}
