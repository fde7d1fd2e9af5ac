// Package transition says what is new in an assessment, figures aside.
package transition

import (
	"slices"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// A Transition is the difference between two assessments of one cluster.
type Transition struct {
	// Before is the zero assessment if After is the first.
	Before, After *detector.Assessment

	// VerdictChanged covers the reasons, the brokers that they name, and suppression.
	VerdictChanged bool
	// WentBlind is set for a new cause of blindness too.
	WentBlind, Sighted bool
	// Brokers are those that have entered a state.
	Brokers []detector.Broker
	// Pending and Advisories are those that have begun.
	Pending    []detector.Finding
	Advisories []detector.Advice
	// Evidence is what has gone missing or come back.
	Evidence []detector.Evidence

	// Alerts go with After. Raised and Resolved are those that have begun and ceased to fire.
	Alerts           alert.Status
	Raised, Resolved []alert.Alert
}

// WithAlerts adds what a daemon made of the two assessments.
func (t Transition) WithAlerts(before, after alert.Status) Transition {
	t.Alerts, t.Raised, t.Resolved = after, added(before.Firing, after.Firing, alert.Alert.Is), added(after.Firing, before.Firing, alert.Alert.Is)
	return t
}

// Between takes nil for the assessment before the first.
func Between(before, after *detector.Assessment) Transition {
	if before == nil {
		before = &detector.Assessment{}
	}
	sameFinding := func(a, b detector.Finding) bool { return sameReason(a, b) && slices.Equal(a.Brokers, b.Brokers) }
	return Transition{
		Before: before, After: after,
		VerdictChanged: before.Verdict != after.Verdict || before.Suppress != after.Suppress ||
			!slices.EqualFunc(before.Reasons, after.Reasons, sameFinding),
		WentBlind:  after.Blind != nil && (before.Blind == nil || before.Blind.Cause != after.Blind.Cause),
		Sighted:    after.Cluster != nil && before.Cluster == nil,
		Brokers:    added(before.Brokers, after.Brokers, sameState),
		Pending:    added(before.Pending, after.Pending, sameReason),
		Advisories: added(before.Advisories, after.Advisories, sameAdvisory),
		Evidence: slices.DeleteFunc(slices.Clone(after.Evidence), func(e detector.Evidence) bool {
			was, known := detector.EvidenceOf(before.Evidence, e.Kind)
			return was == e || !known && e.Available
		}),
	}
}

// Significant reports a change that the next process must know of, should this one be killed.
func (t Transition) Significant() bool {
	a, b := t.Before, t.After
	return t.VerdictChanged || a.Veto != b.Veto || EventID(a) != EventID(b) ||
		!slices.EqualFunc(a.Pending, b.Pending, sameReason) ||
		!slices.EqualFunc(a.Advisories, b.Advisories, sameAdvisory) ||
		!slices.EqualFunc(a.Brokers, b.Brokers, func(a, b detector.Broker) bool { return sameState(a, b) && a.Departure == b.Departure })
}

// EventID is the open event's, and empty if there is none.
func EventID(a *detector.Assessment) string {
	if a.Event == nil {
		return ""
	}
	return a.Event.ID
}

func sameReason(a, b detector.Finding) bool  { return a.Reason == b.Reason }
func sameAdvisory(a, b detector.Advice) bool { return a.Advisory == b.Advisory }
func sameState(a, b detector.Broker) bool    { return a.ID == b.ID && a.State == b.State }

func added[T any](before, after []T, same func(a, b T) bool) (news []T) {
	for _, now := range after {
		if !slices.ContainsFunc(before, func(was T) bool { return same(was, now) }) {
			news = append(news, now)
		}
	}
	return news
}
