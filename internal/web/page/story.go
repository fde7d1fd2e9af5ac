package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rollcall/detector"
)

const (
	// unwatched is a lane's state where the event's timeline does not tell.
	unwatched = "unknown"
	// shortestChart keeps the first seconds of an event from filling the width.
	shortestChart = 30 * time.Second
)

// A story is an event laid out for reading.
type story struct {
	*detector.Event
	// From and To bound the chart.
	From, To time.Time
	Verdicts []stretch
	Lanes    []lane
}

// A lane is one broker's row of the chart.
type lane struct {
	detector.EventBroker
	Stretches []stretch
}

// A stretch is a time spent in one state.
type stretch struct {
	State    string
	From, To time.Time
	// Left and Width are percentages of the chart.
	Left, Width string
	// Roomy is set when there is space to write the state.
	Roomy bool
}

type change struct {
	at    time.Time
	state string
}

// newStory lays out e. The present assessment is nil for an event of the past.
func newStory(e *detector.Event, present *detector.Assessment) *story {
	s := &story{Event: e}
	s.frame(present)
	verdicts := []change{s.leadIn(string(detector.Healthy))}
	for _, entry := range e.Timeline {
		if entry.Verdict != "" {
			verdicts = append(verdicts, change{entry.At, string(entry.Verdict)})
		}
	}
	s.Verdicts = s.stretches(verdicts)
	for _, broker := range s.cast() {
		s.Lanes = append(s.Lanes, lane{broker, s.stretches(s.changesOf(broker.ID, present))})
	}
	return s
}

// frame leaves out the linger, which would squeeze a quick roll into a corner.
func (s *story) frame(present *detector.Assessment) {
	last := s.End
	if present != nil {
		last = present.At
	}
	if n := len(s.Timeline); last.IsZero() && n > 0 {
		last = s.Timeline[n-1].At
	}
	if !s.Settled.IsZero() {
		last = earlier(last, s.Settled.Add(max(s.Settled.Sub(s.Start), shortestChart)/8))
	}
	s.To = later(last, s.Start)
	s.From = s.To.Add(-max(s.To.Sub(s.Start), shortestChart) * 21 / 20)
}

// leadIn is what the chart shows before the event began, unless nobody saw it begin.
func (s *story) leadIn(state string) change {
	if slices.Contains(s.Reasons, detector.DepartureUnseen) {
		state = unwatched
	}
	return change{s.From, state}
}

// cast is the brokers that left, and those that only fell silent or behind.
func (s *story) cast() []detector.EventBroker {
	brokers := map[detector.BrokerID]detector.EventBroker{}
	for _, entry := range s.Timeline {
		if entry.Broker != nil {
			brokers[*entry.Broker] = detector.EventBroker{ID: *entry.Broker}
		}
	}
	for _, broker := range s.Brokers {
		brokers[broker.ID] = broker
	}
	return slices.SortedFunc(maps.Values(brokers), func(a, b detector.EventBroker) int { return cmp.Compare(a.ID, b.ID) })
}

// changesOf follows one broker. While rollcall is blind, its last state is not drawn on.
func (s *story) changesOf(id detector.BrokerID, present *detector.Assessment) []change {
	state, blind := string(detector.StateUp), false
	changes := []change{s.leadIn(state)}
	for _, entry := range s.Timeline {
		if entry.Broker != nil && *entry.Broker == id {
			state = string(entry.State)
		}
		if entry.Verdict != "" {
			blind = entry.Verdict == detector.Unknown
		}
		changes = append(changes, change{entry.At, state})
		if blind {
			changes[len(changes)-1].state = unwatched
		}
	}
	if present != nil && present.Cluster == nil {
		changes = append(changes, change{later(present.LastSuccess, changes[len(changes)-1].at), unwatched})
	}
	return changes
}

func (s *story) stretches(changes []change) []stretch {
	changes = slices.CompactFunc(changes, func(a, b change) bool { return a.state == b.state })
	var stretches []stretch
	for i, c := range changes {
		end := s.To
		if i+1 < len(changes) {
			end = earlier(end, changes[i+1].at)
		}
		if end.After(c.at) {
			stretches = append(stretches, s.place(c.state, c.at, end))
		}
	}
	return stretches
}

func (s *story) place(state string, from, to time.Time) stretch {
	share := func(d time.Duration) float64 { return 100 * d.Seconds() / s.To.Sub(s.From).Seconds() }
	width := share(to.Sub(from))
	return stretch{
		State: state, From: from, To: to,
		Left:  fmt.Sprintf("%.2f%%", share(from.Sub(s.From))),
		Width: fmt.Sprintf("%.2f%%", width),
		Roomy: width > 1.2*float64(len(state)+2),
	}
}

// States lists those that the lanes show, for the legend.
func (s *story) States() []string {
	var states []string
	for _, l := range s.Lanes {
		for _, stretch := range l.Stretches {
			states = append(states, stretch.State)
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

// Middle is the time at the centre of the chart.
func (s *story) Middle() time.Time { return s.From.Add(s.To.Sub(s.From) / 2) }

// Entries is the timeline, newest first.
func (s *story) Entries() []detector.Entry {
	entries := slices.Clone(s.Timeline)
	slices.Reverse(entries)
	return entries
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
