package page

import (
	"fmt"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/history"
)

const (
	// unwatched is a lane's state where the event's timeline does not tell.
	unwatched = "unknown"
	// shortestChart keeps the first seconds of an event from filling the width.
	shortestChart = 30 * time.Second
)

// A story is an event laid out for reading.
type story struct {
	*history.Summary
	// From and To bound the chart.
	From, To time.Time
	// drawnTo is where the lanes end: a young event leaves the right of the chart empty.
	drawnTo  time.Time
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
	State string
	// Left and Width are percentages of the chart.
	Left, Width string
	// Needs is the least width of the lane, in rem, at which the state's name fits. It is 0 if none will do.
	Needs int
	// Title gives the state with its times.
	Title string
}

type change struct {
	at    time.Time
	state string
}

// newStory lays out e. The present assessment is nil for an event of the past.
func newStory(e *detector.Event, present *detector.Assessment, now time.Time) *story {
	s := &story{Summary: history.Summarize(e, now)}
	s.frame(present)
	verdicts := []change{s.leadIn(string(detector.Healthy))}
	for _, entry := range e.Timeline {
		if entry.Verdict != "" {
			verdicts = append(verdicts, change{entry.At, string(entry.Verdict)})
		}
	}
	s.Verdicts = s.stretches(verdicts)
	for _, part := range s.Parts {
		s.Lanes = append(s.Lanes, lane{part, s.stretches(s.changesOf(part.ID, present))})
	}
	return s
}

// frame leaves out the linger, which would squeeze a quick roll into a corner.
func (s *story) frame(present *detector.Assessment) {
	last := s.End
	if present != nil {
		last = present.At
	}
	if n := len(s.Entries); last.IsZero() && n > 0 {
		last = s.Entries[n-1].At
	}
	if !s.Settled.IsZero() {
		last = earlier(last, s.Settled.Add(max(s.Settled.Sub(s.Start), shortestChart)/8))
	}
	s.drawnTo, s.To = later(last, s.Start), later(last, s.Start.Add(shortestChart))
	s.From = s.Start.Add(-s.To.Sub(s.Start) / 20)
}

// leadIn is what the chart shows before the event began, unless nobody saw it begin.
func (s *story) leadIn(state string) change {
	if slices.Contains(s.Reasons, detector.DepartureUnseen) {
		state = unwatched
	}
	return change{s.From, state}
}

// changesOf follows one broker. While rollcall is blind, its last state is not drawn on.
func (s *story) changesOf(id detector.BrokerID, present *detector.Assessment) []change {
	state, blind := string(detector.StateUp), false
	changes := []change{s.leadIn(state)}
	for _, entry := range s.Entries {
		if entry.State != "" && entry.Broker != nil && *entry.Broker == id {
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
		end := s.drawnTo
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
		State: state,
		Left:  fmt.Sprintf("%.2f%%", share(from.Sub(s.From))),
		Width: fmt.Sprintf("%.2f%%", width),
		Needs: laneFor(state, width),
		Title: words(state) + ", " + s.Clock(from) + " to " + s.Clock(to),
	}
}

// laneFor picks the narrowest of the stylesheet's lane widths at which a stretch of that percentage holds its label.
func laneFor(label string, percent float64) int {
	const letter, padding = 0.56, 0.7 // rem, in the widest common font
	for _, rem := range []int{10, 15, 20, 30, 40, 50} {
		if float64(rem)*percent/100 >= letter*float64(len(label))+padding {
			return rem
		}
	}
	return 0
}

// States lists the verdicts and states that the chart shows, for the legend: a short stretch has no label.
func (s *story) States() []string {
	var states []string
	for _, stretch := range s.Verdicts {
		if stretch.State != string(detector.Healthy) { // it looks the same as a broker that is up
			states = append(states, stretch.State)
		}
	}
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

// Clock gives a time in the zone of the event's own sentences, with the date if the event has more than one.
func (s *story) Clock(t time.Time) string {
	zone := s.Start.Location()
	if s.Start.Format(time.DateOnly) != later(s.To, s.End).In(zone).Format(time.DateOnly) {
		return t.In(zone).Format(dayAndTime)
	}
	return t.In(zone).Format(time.TimeOnly)
}

// Date gives a time in full, in the same zone.
func (s *story) Date(t time.Time) string {
	return t.In(s.Start.Location()).Format("Mon 2 Jan 2006, 15:04:05 MST")
}

// Steps is the timeline, newest first.
func (s *story) Steps() []detector.Entry {
	steps := slices.Clone(s.Entries)
	slices.Reverse(steps)
	return steps
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
