package metrics

import (
	"slices"
	"time"

	"rollcall/detector"
)

// verdictFamilies give the verdict, and why.
func verdictFamilies() []family {
	reasons := detector.Reasons()
	return []family{
		gauge("rollcall_verdict", "1 for the present verdict.",
			stateSet(detector.Verdicts(), func(s *Snapshot, v detector.Verdict) bool { return s.Verdict == v }), "verdict"),
		gauge("rollcall_verdict_since_timestamp_seconds", "When the present verdict began.",
			timestamp(func(s *Snapshot) time.Time { return s.Since })),
		gauge("rollcall_reason", "1 for each reason that holds.", stateSet(reasons, (*Snapshot).Holds), "reason"),
		gauge("rollcall_reason_since_timestamp_seconds", "When a reason that holds was first seen.", readReasonSince, "reason"),
		gauge("rollcall_reason_broker", "The brokers that a reason names.", readReasonBrokers, "reason", "broker"),
		gauge("rollcall_reason_topic", "The topics that a reason names.", readReasonTopics, "reason", "topic"),
		gauge("rollcall_pending_reason", "1 for each reason that has yet to last for the confirm time.", stateSet(reasons, isPending), "reason"),
		gauge("rollcall_incident_reason", "1 for each reason that has held in the present incident.",
			stateSet(reasons, func(s *Snapshot, r detector.Reason) bool { return slices.Contains(s.IncidentReasons, r) }), "reason"),
		gauge("rollcall_advisory", "1 for each advisory that holds.", stateSet(detector.Advisories(), isAdvised), "advisory"),
		gauge("rollcall_suppress", "1 while restart noise may be held back.", boolean(func(s *Snapshot) bool { return s.Suppress })),
		gauge("rollcall_veto", "1 while this instance forbids suppression by any.", boolean(func(s *Snapshot) bool { return s.Veto })),
		gauge("rollcall_suppression_blocked", "1 for each cause that ends suppression without being a reason.",
			stateSet(detector.Blockers(), func(s *Snapshot, b detector.Blocker) bool { return slices.Contains(s.Blockers, b) }), "cause"),
		gauge("rollcall_escalation_timestamp_seconds", "When it will page if nothing changes.", readEscalation),
		gauge("rollcall_linger_end_timestamp_seconds", "When suppression ends, while it rests on the linger alone.",
			timestamp(func(s *Snapshot) time.Time { return s.LingerUntil })),
	}
}

func isPending(s *Snapshot, r detector.Reason) bool {
	return slices.ContainsFunc(s.Pending, func(f detector.Finding) bool { return f.Reason == r })
}

func isAdvised(s *Snapshot, a detector.Advisory) bool {
	return slices.ContainsFunc(s.Advisories, func(advice detector.Advice) bool { return advice.Advisory == a })
}

func readReasonSince(s *Snapshot, emit emitter) {
	for _, f := range s.Reasons {
		emit(unixSeconds(f.Since), string(f.Reason))
	}
}

func readReasonBrokers(s *Snapshot, emit emitter) {
	for _, f := range s.Reasons {
		for _, id := range f.Brokers {
			emit(1, string(f.Reason), brokerLabel(id))
		}
	}
}

func readReasonTopics(s *Snapshot, emit emitter) {
	for _, f := range s.Reasons {
		for _, topic := range f.Topics {
			emit(1, string(f.Reason), topic)
		}
	}
}

func readEscalation(s *Snapshot, emit emitter) {
	if s.Escalation != nil {
		emit(unixSeconds(s.Escalation.At))
	}
}
