package page

import (
	"fmt"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/report"
)

// A headline is the first thing that a reader sees.
type headline struct {
	// Tone is the verdict, unless there are signs that it will not stand.
	Tone detector.Verdict
	Word string
	// Advice answers "should someone wake up?".
	Advice   string
	Sentence string
	// Action is what to do first when paged.
	Action string
}

var startingHeadline = headline{Tone: detector.Unknown, Word: "Starting", Advice: "No verdict yet.", Sentence: "rollcall is taking its first look at the cluster."}

func stuckHeadline(last *detector.Assessment, now time.Time) headline {
	return headline{
		Tone:   detector.Unknown,
		Word:   "Stuck",
		Advice: "Check the cluster some other way, and restart rollcall.",
		Sentence: fmt.Sprintf("rollcall has made no assessment for %s. Its last verdict, at %s, was %s.",
			span(now.Sub(last.At)), when(last.At, now), last.Verdict),
	}
}

// Heading gives the colour and the words that head a cluster's page.
func Heading(a *detector.Assessment, pages []alert.Alert) (tone detector.Verdict, word string) {
	h := newHeadline(a, pages, false)
	return h.Tone, h.Word
}

// newHeadline does not reassure while the verdict waits for confirmation of bad news.
func newHeadline(a *detector.Assessment, pages []alert.Alert, warned bool) headline {
	h := headline{Tone: a.Verdict, Word: capital(a.Verdict), Sentence: a.Summary}
	switch {
	case a.Verdict == detector.Incident:
		h.Advice, h.Action = "Someone should wake up.", a.Reasons[0].Reason.Action()
	case a.Verdict == detector.Unknown && len(pages) > 0:
		h.Advice, h.Action = "Someone should wake up.", strings.ReplaceAll(alert.RollcallBlind.Definition().Action, "`", "")
	case report.NoBrokerAnswers(a):
		h.Tone, h.Word, h.Advice = detector.Unknown, "No broker answers", "This may be a total outage."
	case a.Verdict == detector.Unknown:
		h.Advice = "rollcall cannot tell."
	case a.Cluster != nil && a.Cluster.FragileDown > 0:
		h.Advice = "A restart, but it has taken fragile topics down."
	case len(pages) > 0:
		h.Advice = "A page stays open until rollcall is sure that its cause is over."
	case a.Verdict == detector.Degraded:
		h.Advice = "Worth a look, not yet a page."
	case report.InDoubt(a):
		h.Advice = "Something may be wrong: confirming."
	case a.Verdict == detector.Maintenance && !a.Suppress:
		h.Advice = "A restart, but its alerts are let through."
	case a.Verdict == detector.Maintenance:
		h.Advice = "A restart. Nobody needs to wake up."
	default:
		h.Advice = adviceInHealth(a, warned)
	}
	if h.Tone == detector.Healthy && (report.InDoubt(a) || len(pages) > 0) {
		h.Tone, h.Word = detector.Degraded, "In doubt"
	}
	return h
}

func adviceInHealth(a *detector.Assessment, warned bool) string {
	switch {
	case a.MSK != nil && a.MSK.RestartsBrokers:
		return "MSK is still at work. Nobody needs to wake up."
	case a.MSK != nil && a.MSK.State == "HEALING":
		return "MSK is healing the cluster: a broker may be replaced."
	case len(a.Advisories) > 0:
		return "No page, but there is a risk."
	case warned:
		return "Kafka is well, but rollcall needs attention."
	default:
		return "Nothing to do."
	}
}
