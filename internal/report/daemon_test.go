package report_test

import (
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/report"
)

func TestDaemonStatusClaimsNoMoreThanIsKnown(t *testing.T) {
	// Years from the reader's clock, which must not show.
	at := time.Date(2001, 3, 14, 3, 15, 0, 0, time.UTC)
	because := func(a *detector.Assessment, r detector.Reason) {
		a.Verdict, a.Reasons = r.Verdict(), []detector.Finding{{Reason: r}}
	}
	for name, tc := range map[string]struct {
		change     func(*detector.Assessment)
		want, deny string
	}{
		"healthy": {func(*detector.Assessment) {}, "HEALTHY for 1m\n  All is well.\n  Writes: safe.\n  Pager: none due.\n", "Event"},
		"blind": {func(a *detector.Assessment) { a.Cluster, a.Brokers = nil, nil; because(a, detector.NoData) },
			"Writes: unknown", "none due"},
		"no topics":   {func(a *detector.Assessment) { because(a, detector.NoTopics) }, "Writes: unknown, since no topic is visible.\n  Pager: in 1m30s", "none due"},
		"no ISRs":     {func(a *detector.Assessment) { because(a, detector.ISRNotReported) }, "Writes: unknown", "none due"},
		"lost quorum": {func(a *detector.Assessment) { because(a, detector.NoController) }, "Pager: now, for KafkaIncident.", "Writes: safe"},
		"all silent": {func(a *detector.Assessment) { a.Brokers[0].State, a.Brokers[1].State = "silent", "silent" },
			"NO BROKER ANSWERS\n  This may be a total outage.\n  Writes: unknown", "All is well"},
		"one silent": {func(a *detector.Assessment) { a.Brokers[0].State = "silent" }, "IN DOUBT", "All is well"},
		"clients have been failing": {func(a *detector.Assessment) {
			a.Escalation = &detector.Escalation{Reason: detector.ClientsFailing, At: at.Add(20 * time.Second)}
		}, "IN DOUBT", "All is well"},
		"countdown": {func(a *detector.Assessment) {
			a.Escalation = &detector.Escalation{Reason: detector.BrokerOverdue, At: at.Add(6 * time.Hour)}
		}, "Pager: in 6h, at", "none due"},
		"blocked": {func(a *detector.Assessment) { a.Veto, a.Blockers = true, []detector.Blocker{detector.SuppressLimit} },
			"let through, whatever other instances say [suppress_limit]", "may be held"},
		"declared": {func(a *detector.Assessment) {
			a.Declarations = []detector.Declaration{{ID: "m-1", Rack: "az-a", Brokers: []detector.BrokerID{1}, End: at.Add(time.Hour), Reason: "\x1b[2J"}}
		}, "Declared: maintenance of rack az-a (broker 1) for another 1h, until", "\x1b"},
		"event": {func(a *detector.Assessment) {
			a.Event = &detector.Event{
				ID: "20010314T031000Z", Kind: detector.EventRollingRestart, Start: at.Add(-5 * time.Minute),
				Brokers: []detector.EventBroker{{ID: 2, Restarts: 1, Away: 90, CatchingUp: 4}, {ID: 1, Silent: 65}}, Timeline: make([]detector.Entry, 30),
			}
		}, "rolling restart, open for 5m.\n  Broker 2: away for 1m30s, catching up for 4s.\n  Broker 1: silent for 1m5s.\n  The last 8 of 30 entries", "one look"},
	} {
		a := &detector.Assessment{
			At: at, Since: at.Add(-time.Minute), Verdict: detector.Healthy, Summary: "All is well.",
			Cluster: &detector.Cluster{WritesSafe: true}, Brokers: []detector.Broker{{ID: 1, State: "up"}, {ID: 2, State: "up"}},
		}
		tc.change(a)
		var raised report.Raised
		if a.Verdict == detector.Incident {
			raised.Alerts = []alert.Alert{{Name: alert.KafkaIncident}, {Name: alert.KafkaIncident}, {Name: alert.KafkaDegraded}}
		}
		if a.Verdict == detector.Unknown {
			raised.BlindPageAt = at.Add(90 * time.Second)
		}
		var text strings.Builder
		report.DaemonStatus{Status: report.Status{KafkaCluster: "prod", Assessment: a}, Raised: raised}.Print(&text)
		if got := text.String(); !strings.Contains(got, tc.want) || strings.Contains(got, tc.deny) {
			t.Errorf("%s: want %q and not %q in:\n%s", name, tc.want, tc.deny, got)
		}
	}
}
