package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/history"
	"rollcall/internal/wiring/watch"
)

// stuckAfter is how old an assessment may be and still describe the present.
// There is a new one every second, even while Kafka does not answer.
const stuckAfter = 15 * time.Second

// listedEvents caps the history, which every open page fetches each second.
const listedEvents = 20

// A view is everything that the templates show.
type view struct {
	Name    string
	Version string
	Fleet   string
	Now     time.Time

	Headline headline
	// Present is nil when there is no assessment fresh enough to show.
	Present *detector.Assessment
	Answers []answer
	// Story is the open event, or the one that was asked for.
	Story *story
	// Past holds the latest events that have ended; Unlisted counts the rest.
	Past     []*detector.Event
	Unlisted int

	// Wiring is nil unless it is checked.
	Wiring *watch.Status

	events   []*detector.Event
	alertsOf func(*detector.Event) *history.Alerts
}

// A headline is the first thing that a reader sees.
type headline struct {
	Verdict detector.Verdict
	Word    string
	// Advice answers "should someone wake up?".
	Advice   string
	Sentence string
}

func newView(source Source, now time.Time) *view {
	v := &view{Name: source.Cluster, Version: source.Version, Fleet: source.Fleet, Now: now, events: source.Events()}
	v.Wiring, v.alertsOf = source.Wiring(), source.Alerts
	v.listPast()
	switch a := source.Assessment(); {
	case a == nil:
		v.Headline = headline{detector.Unknown, "Starting", "No verdict yet.", "rollcall is taking its first look at the cluster."}
	case now.Sub(a.At) > stuckAfter:
		v.Headline = stuckHeadline(a, now)
	default:
		v.show(a)
	}
	return v
}

func (v *view) show(a *detector.Assessment) {
	v.Present = a
	v.Headline = headline{a.Verdict, capital(a.Verdict), advice(a), a.Summary}
	v.Answers = []answer{writesAnswer(a), pagerAnswer(a, v.Now), brokersAnswer(a), suppressionAnswer(a, v.Wiring)}
	if a.Event != nil {
		v.Story = newStory(a.Event, a)
	}
}

func (v *view) listPast() {
	ended := slices.DeleteFunc(slices.Clone(v.events), func(e *detector.Event) bool { return e.End.IsZero() })
	v.Past = ended[:min(len(ended), listedEvents)]
	v.Unlisted = len(ended) - len(v.Past)
}

// focus makes the event with that id the story, and reports whether there is one.
func (v *view) focus(id string) bool {
	if v.Story != nil && v.Story.ID == id {
		return true
	}
	v.Story = nil
	if i := slices.IndexFunc(v.events, func(e *detector.Event) bool { return e.ID == id }); i >= 0 {
		v.Story = newStory(v.events[i], nil)
	}
	return v.Story != nil
}

// Reasons leaves out the one whose sentence begins the headline.
func (v *view) Reasons() []detector.Finding {
	return slices.DeleteFunc(slices.Clone(v.Present.Reasons), func(f detector.Finding) bool {
		return strings.HasPrefix(v.Headline.Sentence, f.Sentence)
	})
}

// Alerts are the story's, if Alertmanager was asked.
func (v *view) Alerts() *history.Alerts { return v.alertsOf(v.Story.Event) }

// MissingEvidence lists what the cluster refuses, or does not offer.
func (v *view) MissingEvidence() []detector.Evidence {
	return slices.DeleteFunc(slices.Clone(v.Present.Evidence), func(e detector.Evidence) bool { return e.Available })
}

func stuckHeadline(last *detector.Assessment, now time.Time) headline {
	return headline{
		Verdict: detector.Unknown,
		Word:    "Stuck",
		Advice:  "Check the cluster some other way, and restart rollcall.",
		Sentence: fmt.Sprintf("rollcall has made no assessment for %s. Its last verdict, at %s, was %s.",
			span(now.Sub(last.At)), clock(last.At), last.Verdict),
	}
}

func advice(a *detector.Assessment) string {
	switch a.Verdict {
	case detector.Incident:
		return "Someone should wake up."
	case detector.Unknown:
		return "rollcall cannot tell."
	case detector.Healthy, detector.Maintenance, detector.Degraded:
	}
	switch {
	case a.Cluster != nil && a.Cluster.FragileDown > 0:
		return "A restart, but it has taken fragile topics down."
	case a.Verdict == detector.Degraded:
		return "Worth a look, not yet a page."
	case doubtful(a):
		return "Something may be wrong: confirming."
	case a.Verdict == detector.Maintenance:
		return "A restart. Nobody needs to wake up."
	default:
		return "Nothing to do."
	}
}

// doubtful reports signs of harm that have yet to change the verdict.
func doubtful(a *detector.Assessment) bool {
	return len(a.Pending) > 0 || a.Cluster != nil && (!a.Cluster.WritesSafe || len(a.Cluster.CommitsFailing) > 0)
}
