package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"rollcall/detector"
)

// A Summary is what the page and the report both conclude from an event.
type Summary struct {
	*detector.Event
	// Onset is when the trouble that names the event began. It is after Start where sound restarts came first.
	Onset time.Time
	// Reason is the gravest that held, if any did.
	Reason detector.Reason
	// Verdict is Worst, or Unknown where blindness was graver.
	Verdict detector.Verdict
	// Parts holds the brokers that left, and those that only fell silent or behind, in order of id.
	Parts []Part
	// Blind is how long the verdict was Unknown.
	Blind time.Duration
	// Entries is the timeline in order of time.
	Entries []detector.Entry
}

// A Part is one broker's share in an event.
type Part struct {
	detector.EventBroker
	// Silent is how long it was listed and did not answer.
	Silent time.Duration
}

// Summarize counts what is still going on in an open event until now.
func Summarize(e *detector.Event, now time.Time) *Summary {
	s := &Summary{Event: e, Reason: e.Lead, Verdict: e.Worst, Entries: slices.Clone(e.Timeline)}
	slices.SortStableFunc(s.Entries, func(a, b detector.Entry) int { return a.At.Compare(b.At) })
	for _, reason := range detector.Reasons() { // an event stored by an earlier version has no Lead
		if s.Reason == "" && slices.Contains(e.Reasons, reason) {
			s.Reason = reason
		}
	}
	if s.Reason.Verdict() == detector.Unknown {
		s.Verdict = detector.Unknown
	}
	s.follow(cmp.Or(e.End, now))
	return s
}

// follow walks the timeline once, adding up silence and blindness and finding the onset.
func (s *Summary) follow(end time.Time) {
	parts := map[detector.BrokerID]*Part{}
	for _, b := range s.Brokers {
		parts[b.ID] = &Part{EventBroker: b}
	}
	var troubleSince time.Time
	verdict, silent := detector.Healthy, map[detector.BrokerID]bool{}
	for i, entry := range s.Entries {
		verdict = cmp.Or(entry.Verdict, verdict)
		if id := entry.Broker; id != nil && entry.State != "" {
			parts[*id] = cmp.Or(parts[*id], &Part{EventBroker: detector.EventBroker{ID: *id}})
			if silent[*id] = true; entry.State != detector.StateSilent {
				delete(silent, *id)
			}
		}
		until := end
		if i+1 < len(s.Entries) {
			if until = s.Entries[i+1].At; until.Equal(entry.At) {
				continue // a step's entries count together
			}
		}
		length := max(until.Sub(entry.At), 0)
		for id := range silent {
			parts[id].Silent += length
		}
		if verdict == detector.Unknown {
			s.Blind += length
		}
		if len(silent) == 0 && (verdict == detector.Healthy || verdict == detector.Maintenance) {
			troubleSince = time.Time{}
			continue
		}
		troubleSince = cmp.Or(troubleSince, entry.At)
		if s.Onset.IsZero() && verdict == s.Verdict && verdict != detector.Healthy && verdict != detector.Maintenance {
			s.Onset = troubleSince
		}
	}
	// The middle of a long timeline is dropped, and may have held the incident's start.
	if s.Onset.IsZero() || !s.IncidentStart.IsZero() && s.IncidentStart.Before(s.Onset) {
		s.Onset = cmp.Or(s.IncidentStart, s.Start)
	}
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		s.Parts = append(s.Parts, *parts[id])
	}
}

// Preceded reports whether the event was open for a while before its onset.
func (s *Summary) Preceded() bool { return s.Onset.Sub(s.Start) >= time.Second }

// Cause is the reason in words.
func (s *Summary) Cause() string {
	if summary := s.Reason.Summary(); summary != "" {
		return summary
	}
	switch s.Reason.Verdict() {
	case detector.Maintenance:
		return "a broker stopped in good order"
	case detector.Unknown:
		return "rollcall could not see the cluster, or all of it"
	case detector.Healthy, detector.Degraded, detector.Incident:
	}
	if s.Reason == "" && s.Silence() > 0 {
		return "a broker did not answer"
	}
	return ""
}

// Silence is the longest time for which any one broker did not answer.
func (s *Summary) Silence() (longest time.Duration) {
	for _, part := range s.Parts {
		longest = max(longest, part.Silent)
	}
	return longest
}

// BrokerIDs lists those of Parts.
func (s *Summary) BrokerIDs() []detector.BrokerID {
	ids := make([]detector.BrokerID, len(s.Parts))
	for i, part := range s.Parts {
		ids[i] = part.ID
	}
	return ids
}

// Quorum gives the voters that were down at some time.
func (s *Summary) Quorum() Quorum {
	return Quorum{Voters: s.Voters, Down: s.VotersDown, Lost: slices.Contains(s.Reasons, detector.NoController)}
}
