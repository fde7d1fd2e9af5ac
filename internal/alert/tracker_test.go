package alert_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

const second, minute = time.Second, time.Minute

// A watch steps a tracker once a second.
type watch struct {
	*testing.T
	tracker alert.Tracker
	now     time.Time
	alert.Status
}

func newWatch(t *testing.T) *watch { return &watch{T: t, now: time.Unix(1_800_000_000, 0)} }

func (w *watch) see(a detector.Assessment, length time.Duration, tickets ...alert.Alert) {
	for range length / second {
		w.now = w.now.Add(second)
		a.At = w.now
		w.Status = w.tracker.Step(w.now, &a, tickets)
	}
}

func names(alerts []alert.Alert) string {
	var names []string
	for _, a := range alerts {
		names = append(names, strings.TrimSpace(string(a.Name)+" "+a.Cause))
	}
	return strings.Join(names, ", ")
}

func (w *watch) want(firing, exported string) {
	w.Helper()
	if names(w.Firing) != firing || names(w.Exported) != exported {
		w.Errorf("firing %q and exporting %q, want %q and %q", names(w.Firing), names(w.Exported), firing, exported)
	}
}

func judged(reasons ...detector.Reason) detector.Assessment {
	a := detector.Assessment{Verdict: detector.Healthy, Cluster: &detector.Cluster{Whole: len(reasons) == 0, WritesSafe: true}}
	for _, r := range slices.Backward(reasons) {
		a.Verdict, a.Reasons = r.Verdict(), slices.Insert(a.Reasons, 0, detector.Finding{Reason: r})
		if r.Verdict() == detector.Incident {
			a.IncidentReasons = append(a.IncidentReasons, r)
		}
		if r == detector.NoData {
			a.Cluster = nil
		}
	}
	return a
}

var healthy, blind = judged(), judged(detector.NoData)

const offline = "KafkaIncident partitions_offline"

func TestABriefPageIsDueOnlyWhileItLastsAndOutlastsAnyScrape(t *testing.T) {
	w := newWatch(t)
	w.see(judged(detector.PartitionsOffline), 3*second)
	w.want(offline, offline)
	w.see(healthy, minute)
	w.want("", offline)
	w.see(healthy, 5*second)
	w.want("", "")
}

func TestOnlyTheAllClearEndsAnIncident(t *testing.T) {
	unsafe, pending := judged(), judged()
	unsafe.Cluster.WritesSafe, pending.Pending = false, []detector.Finding{{Reason: detector.NoController}}
	for _, doubt := range []detector.Assessment{blind, unsafe, pending, judged(detector.DepartureUnseen), judged(detector.NoTopics)} {
		w := newWatch(t)
		w.see(judged(detector.PartitionsOffline), 2*minute)
		w.see(doubt, minute)
		w.want(offline, "")
		w.see(healthy, second)
		w.want("", "")
	}
}

func TestANewProcessGivesNoAllClearAtOnce(t *testing.T) {
	w := newWatch(t)
	if w.see(healthy, 29*second); w.AllClear {
		t.Error("it is too soon")
	}
	if w.see(healthy, 2*second); !w.AllClear {
		t.Error("it has had time to look")
	}
}

func TestAnIncidentThatWasNotSeenToGoOnIsNotExported(t *testing.T) {
	remembered, over := judged(detector.PartitionsOffline, detector.NoData), judged(detector.Recovering)
	over.IncidentReasons, over.Cluster.Whole = remembered.IncidentReasons, true
	w := newWatch(t)
	for _, a := range []detector.Assessment{remembered, over} {
		w.see(a, 10*second)
		w.want(offline, "")
	}
}

func TestBlindnessAddsUp(t *testing.T) {
	for name, c := range map[string]struct {
		blind, sighted time.Duration
		pages          bool
	}{
		"most of the time": {90 * second, 16 * second, true},
		"half of the time": {30 * second, 30 * second, true},
		"now and then":     {90 * second, 4 * minute, false},
	} {
		w, changes, paging := newWatch(t), 0, false
		for range 30 {
			for _, spell := range []func(){func() { w.see(blind, c.blind) }, func() { w.see(healthy, c.sighted) }} {
				if spell(); paging != (len(w.Pages()) > 0) {
					paging, changes = !paging, changes+1
				}
			}
		}
		if paging != c.pages || changes > 1 || paging && w.Seeing {
			t.Errorf("blind %s: paging %t after %d changes, and seeing %t", name, paging, changes, w.Seeing)
		}
		w.see(healthy, 2*minute)
		w.want("", "")
	}
}

func TestOneOutagePagesWhenDueAndEndsWithIt(t *testing.T) {
	w := newWatch(t)
	w.see(healthy, minute)
	w.see(blind, 20*second)
	w.see(blind, w.Due.Sub(w.now)-second)
	w.want("", "")
	w.see(blind, second)
	w.want("RollcallBlind", "RollcallBlind")
	w.see(blind, time.Hour)
	w.see(healthy, second)
	w.want("", "")
}

func TestAStuckLoopVouchesForNothingAndThenPages(t *testing.T) {
	w := newWatch(t)
	w.see(healthy, minute)
	if s := w.Aged(alert.StuckAfter - second); !s.Seeing || !s.AllClear {
		t.Errorf("a slow round: %+v", s)
	}
	if s := w.Aged(alert.StuckAfter); s.Seeing || s.AllClear || len(s.Pages()) > 0 {
		t.Errorf("stuck: %+v", s)
	}
	if got := names(w.Aged(alert.BlindBudget).Pages()); got != "RollcallBlind" {
		t.Errorf("stuck for good: %q", got)
	}
}

func TestOnlyASettledInstanceKeepsAnAdvisory(t *testing.T) {
	const ticket = "KafkaRiskyOperation roll_too_fast"
	hasty := judged(detector.BrokerRestarting)
	hasty.Advisories = []detector.Advice{{Advisory: detector.RollTooFast}}
	w := newWatch(t)
	w.see(hasty, second)
	w.see(healthy, second)
	w.want("", "")
	w.see(hasty, second)
	w.see(healthy, 4*minute)
	w.want(ticket, ticket)
	w.see(healthy, minute)
	w.want("", "")
}

func TestAProblemOfItsOwnMustLast(t *testing.T) {
	locked, w := alert.Alert{Name: alert.RollcallDegraded, Cause: alert.StateLocked}, newWatch(t)
	w.see(healthy, 20*second, locked)
	w.want("", "")
	w.see(healthy, 20*second, locked)
	w.want("RollcallDegraded state_locked", "RollcallDegraded state_locked")
}

func TestDescribe(t *testing.T) {
	a := judged(detector.UnderMinISR)
	a.Reasons[0].Brokers = []detector.BrokerID{3}
	a.Cluster.Partitions, a.Cluster.UnderMinISR = 6, 2
	a.Cluster.Harmed = []detector.Harm{{Topic: "orders", Excuse: detector.NoExcuse}, {Topic: "scratch", Excuse: detector.ExcuseIgnored}}
	a.Brokers = []detector.Broker{
		{ID: 1, State: detector.StateUp}, {ID: 2, State: detector.StateAway, Departure: detector.Crash, Rack: "az-2", Since: time.Unix(9, 0)}, {ID: 3, State: detector.StateUp},
	}
	got := alert.Describe(alert.Alert{Name: alert.KafkaIncident, Cause: "under_min_isr", Detail: "Two fail."}, "prod", &a)
	want := alert.Text{
		Summary: "Kafka cluster prod: " + detector.UnderMinISR.Summary() + ".", Action: detector.UnderMinISR.Action(), Runbook: "KafkaIncident.md#under_min_isr",
		Description: `Two fail.
Partitions: 0 offline, 2 under min ISR, 0 under-replicated, of 6.
Brokers: 2 (crashed, away since 00:00:09 UTC, rack az-2), 3 (under min isr).
Topics that refuse writes: orders.`,
	}
	if got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
