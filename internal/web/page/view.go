package page

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/notify"
	"rollcall/internal/report"
	"rollcall/internal/state/history"
	"rollcall/internal/wiring/watch"
)

// listedEvents caps the history, which every open page fetches each second.
const listedEvents = 20

// A view is everything that the templates show.
type view struct {
	Name, Version, Fleet string
	Now                  time.Time

	Headline headline
	Warnings []warning
	// Present is nil when there is no assessment fresh enough to show.
	Present *detector.Assessment
	Answers []answer
	// Story is the open event, or the one that was asked for.
	Story *story
	// Restart is the answer about the broker that was asked for.
	Restart *restart
	// Events holds the latest, the open one included; Unlisted counts the rest.
	Events   []*history.Summary
	Unlisted int

	// Wiring is nil unless it is checked.
	Wiring *watch.Status
	// Notifications is nil unless rollcall sends them itself.
	Notifications *notify.Status

	source Source
	events []*detector.Event
}

func newView(source Source, now time.Time) *view {
	v := &view{
		Name: source.Cluster, Version: source.Version, Now: now,
		Wiring: source.Wiring(), Notifications: ask(source.Notifications), source: source, events: source.Events(),
	}
	v.warn()
	for _, e := range v.events[:min(len(v.events), listedEvents)] {
		v.Events = append(v.Events, history.Summarize(e, now))
	}
	v.Unlisted = len(v.events) - len(v.Events)
	switch a := source.Assessment(); {
	case a == nil:
		v.Headline = startingHeadline
	case now.Sub(a.At) >= alert.StuckAfter:
		v.Headline = stuckHeadline(a, now)
	default:
		v.show(a)
	}
	return v
}

func (v *view) show(a *detector.Assessment) {
	v.Present = a
	alerts := v.source.Raised()
	v.Headline = newHeadline(a, alerts.Pages(), len(v.Warnings) > 0)
	v.Answers = []answer{writesAnswer(a), pagerAnswer(a, alerts, v.Now), brokersAnswer(a), suppressionAnswer(a, v.Wiring, v.Now)}
	if a.Event != nil {
		v.Story = newStory(a.Event, a, v.Now)
	}
}

// findEvent makes the event with that id the story, and reports whether there is one.
func (v *view) findEvent(id string) bool {
	if v.Story != nil && v.Story.ID == id {
		return true
	}
	v.Story = nil
	if i := slices.IndexFunc(v.events, func(e *detector.Event) bool { return e.ID == id }); i >= 0 {
		v.Story = newStory(v.events[i], nil, v.Now)
	}
	return v.Story != nil
}

// A restart is whether one broker may be restarted, by the latest assessment.
type restart struct {
	Broker detector.BrokerID
	detector.Clearance
}

// findBroker asks about the broker with that id, and reports whether it is an id.
func (v *view) findBroker(id string) bool {
	n, err := strconv.ParseInt(id, 10, 32)
	if err != nil || n < 0 {
		return false
	}
	v.Restart = &restart{Broker: detector.BrokerID(n)}
	v.Restart.Clearance = detector.Clearance{Answer: detector.CannotTell, Obstacles: []detector.Obstacle{{Sentence: v.Headline.Sentence}}}
	if v.Present != nil {
		v.Restart.Clearance = v.Present.Check(v.Restart.Broker, false)
	}
	return true
}

// Tone borrows a verdict's colour and shape.
func (r *restart) Tone() detector.Verdict {
	return map[detector.Answer]detector.Verdict{detector.Yes: detector.Healthy, detector.No: detector.Degraded, detector.CannotTell: detector.Unknown}[r.Answer]
}

// Reasons leaves out the one whose sentence is in the headline.
func (v *view) Reasons() []detector.Finding {
	return slices.DeleteFunc(slices.Clone(v.Present.Reasons), func(f detector.Finding) bool {
		return strings.HasPrefix(v.Headline.Sentence, f.Sentence)
	})
}

// Blockers leaves out the one that is shown as a declaration.
func (v *view) Blockers() []detector.Blocker {
	return slices.DeleteFunc(slices.Clone(v.Present.Blockers), func(b detector.Blocker) bool { return b == detector.SwitchedOff })
}

// ClientTroubles does not count it against the canary that a broker which is not up leads nothing.
func (v *view) ClientTroubles() []string {
	if v.Present.Cluster == nil {
		return nil
	}
	c := *v.Present.Cluster
	c.CanaryUncovered = slices.DeleteFunc(slices.Clone(c.CanaryUncovered), func(id detector.BrokerID) bool {
		return slices.ContainsFunc(v.Present.Brokers, func(b detector.Broker) bool { return b.ID == id && b.State != detector.StateUp })
	})
	return report.ClientTroubles(&c)
}

// Quorum is the voters as they are now.
func (v *view) Quorum() history.Quorum {
	a := v.Present
	if a.Cluster == nil {
		return history.Quorum{}
	}
	pending := slices.ContainsFunc(a.Pending, func(f detector.Finding) bool { return f.Reason == detector.NoController })
	return history.Quorum{Voters: a.Cluster.Voters, Down: a.Cluster.VotersDown, Lost: pending || a.Holds(detector.NoController)}
}

// Alerts are the story's, if Alertmanager was asked.
func (v *view) Alerts() *history.Alerts { return v.source.Alerts(v.Story.Event) }

// MissingEvidence lists what the cluster refuses, or does not offer.
func (v *view) MissingEvidence() []detector.Evidence {
	return slices.DeleteFunc(slices.Clone(v.Present.Evidence), func(e detector.Evidence) bool { return e.Available })
}

// When gives a time, with its date unless that is today's.
func (v *view) When(t time.Time) string { return when(t, v.Now) }
