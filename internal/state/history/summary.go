package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// A Summary is what the page and the report both conclude from an event.
type Summary struct {
	*detector.Event
	// Onset is when the trouble that names the event began. It is after Start where sound restarts came first.
	Onset time.Time
	// Over is when that trouble ended, where sound restarts or declared maintenance followed it.
	Over time.Time
	// Reason is the gravest that held, if any did. A brief blindness does not outrank what else happened.
	Reason detector.Reason
	// Verdict is Worst, or Unknown where Reason is blindness.
	Verdict detector.Verdict
	// Parts holds the brokers that left, fell silent or fell behind, in order of id.
	Parts []detector.EventBroker
	// Blind is how long the verdict was Unknown.
	Blind time.Duration
	// Entries is the timeline in order of time.
	Entries []detector.Entry
}

// Summarize counts what is still going on in an open event until now.
func Summarize(e *detector.Event, now time.Time) *Summary {
	s := &Summary{Event: e, Verdict: e.Worst, Entries: slices.Clone(e.Timeline)}
	slices.SortStableFunc(s.Entries, func(a, b detector.Entry) int { return a.At.Compare(b.At) })
	periods := s.periods(cmp.Or(e.End, now))
	s.addUp(periods)
	s.lead()
	if s.Onset = s.onset(periods); !harmless(s.Verdict) && s.Omitted == 0 {
		s.Over = over(periods)
	}
	return s
}

// A period is the time from one step of the timeline to the next.
type period struct {
	from    time.Time
	length  time.Duration
	verdict detector.Verdict
	silent  []detector.BrokerID
}

func (p period) calm() bool { return len(p.silent) == 0 && harmless(p.verdict) }

func harmless(v detector.Verdict) bool { return v == detector.Healthy || v == detector.Maintenance }

func (s *Summary) periods(end time.Time) (periods []period) {
	p := period{verdict: detector.Healthy}
	for i, entry := range s.Entries {
		p.from, p.verdict = entry.At, cmp.Or(entry.Verdict, p.verdict)
		if entry.Broker != nil && entry.State != "" {
			p.silent = slices.DeleteFunc(slices.Clone(p.silent), func(id detector.BrokerID) bool { return id == *entry.Broker })
			if entry.State == detector.StateSilent {
				p.silent = append(p.silent, *entry.Broker)
			}
		}
		last, until := i+1 == len(s.Entries), end
		if !last {
			until = s.Entries[i+1].At
		}
		if p.length = max(until.Sub(p.from), 0); last || p.length > 0 {
			periods = append(periods, p)
		}
	}
	return periods
}

// addUp takes a broker's silence from the timeline where the event has no figure, as one of an earlier release has not.
func (s *Summary) addUp(periods []period) {
	silent := map[detector.BrokerID]detector.Seconds{}
	for _, p := range periods {
		if p.verdict == detector.Unknown {
			s.Blind += p.length
		}
		for _, id := range p.silent {
			silent[id] += detector.Seconds(p.length.Seconds())
		}
	}
	parts := map[detector.BrokerID]detector.EventBroker{}
	for _, entry := range s.Entries {
		if entry.Broker != nil {
			parts[*entry.Broker] = detector.EventBroker{ID: *entry.Broker}
		}
	}
	for _, part := range s.Brokers {
		parts[part.ID] = part
	}
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		part := parts[id]
		part.Silent = cmp.Or(part.Silent, silent[id])
		s.Parts = append(s.Parts, part)
	}
}

// lead lets blindness name an event if it lasted long enough to page, or nothing else does.
func (s *Summary) lead() {
	mayBeBlindness := s.Blind >= alert.BlindBudget || s.Kind == detector.EventDegradation
	for _, reason := range detector.Reasons() {
		if slices.Contains(s.Reasons, reason) && (mayBeBlindness || reason.Verdict() != detector.Unknown) {
			if s.Reason = reason; reason.Verdict() == detector.Unknown {
				s.Verdict = detector.Unknown
			}
			return
		}
	}
}

// onset is the start of the unbroken trouble in which the event first came to its worst.
func (s *Summary) onset(periods []period) time.Time {
	worst := slices.IndexFunc(periods, func(p period) bool { return p.verdict == s.Verdict })
	// The middle of a long timeline is dropped, and may have held the incident's start.
	if worst < 0 || harmless(s.Verdict) || !s.IncidentStart.IsZero() && s.IncidentStart.Before(periods[worst].from) {
		return cmp.Or(s.IncidentStart, s.Start)
	}
	first := worst
	for first > 0 && !periods[first-1].calm() {
		first--
	}
	if first == 0 {
		return s.Start // the first entry waits for a confirm time, or for blindness to last
	}
	return periods[first].from
}

func over(periods []period) time.Time {
	restarted := false
	for i, p := range slices.Backward(periods) {
		switch {
		case harmless(p.verdict):
			restarted = restarted || p.verdict == detector.Maintenance
		case restarted:
			return periods[i+1].from
		default:
			return time.Time{}
		}
	}
	return time.Time{}
}

// Until is when what names the event ended. It is zero while that goes on.
func (s *Summary) Until() time.Time { return cmp.Or(s.Over, s.Settled, s.End) }

// Title is the kind of event, in words.
func (s *Summary) Title() string {
	if s.Verdict == detector.Unknown {
		return "blind spell"
	}
	return strings.ReplaceAll(string(s.Kind), "_", " ")
}

// Preceded reports whether the event was open for a while before its onset.
func (s *Summary) Preceded() bool { return s.Onset.Sub(s.Start) >= time.Second }

// Cause is the reason in words.
func (s *Summary) Cause() string {
	if summary := s.Reason.Summary(); summary != "" {
		return summary
	}
	for _, cause := range alert.Blindness() {
		if cause.Value == string(s.Reason) {
			return cause.Summary
		}
	}
	switch {
	case s.Reason == detector.NoData:
		return "no broker gives usable metadata, so the cluster may be down altogether"
	case s.Reason.Verdict() == detector.Maintenance && s.Kind == detector.EventRollingRestart:
		return "brokers stopped in good order"
	case s.Reason.Verdict() == detector.Maintenance:
		return "a broker stopped in good order"
	case s.Silence() > 0:
		return "a broker did not answer"
	default:
		return ""
	}
}

// Unseen says what the figures of harm leave out, if anything.
func (s *Summary) Unseen() string {
	if !slices.ContainsFunc(s.Reasons, func(r detector.Reason) bool { return r.Verdict() == detector.Unknown }) {
		return ""
	}
	length := "part of the time" // an incident's verdict stays while blind, so its timeline does not say how long
	if s.Blind >= time.Second && s.Worst != detector.Incident {
		length = span(s.Blind)
	}
	return "rollcall could not see the cluster for " + length + ". Harm in that time is not counted here."
}

// Silence is the longest time for which any one broker did not answer.
func (s *Summary) Silence() (longest time.Duration) {
	for _, part := range s.Parts {
		longest = max(longest, part.Silent.Duration())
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

// Quorum is empty where voters were down only as the brokers that the event names.
func (s *Summary) Quorum() Quorum {
	lost := slices.Contains(s.Reasons, detector.NoController)
	if !lost && !slices.Contains(s.Advisories, detector.QuorumVoterDown) {
		return Quorum{}
	}
	return Quorum{Voters: s.Voters, Down: s.VotersDown, Lost: lost}
}
