package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// Raised is what a daemon's alerts add to the JSON of its assessment.
type Raised struct {
	Alerts []alert.Alert `json:"alerts,omitempty"`
	// BlindPageAt is when RollcallBlind fires, if the present blindness lasts.
	BlindPageAt time.Time `json:"blind_page_at,omitzero"`
}

// RaisedBy takes them from a round's alerts.
func RaisedBy(s alert.Status) Raised { return Raised{s.Firing, s.Due} }

// A DaemonStatus is a status with a memory behind it. Every length of time
// counts from the assessment's own, since the reader's clock may differ.
type DaemonStatus struct {
	Status
	Raised
	// Problems are with the daemon's surroundings, each as a sentence.
	Problems []string
}

// Print gives the conclusion first, and then the figures and the open event.
func (s DaemonStatus) Print(w io.Writer) {
	s.PrintConclusion(w)
	if s.Cluster != nil {
		s.printCluster(w)
	}
	if s.Event != nil {
		s.printEvent(w)
	}
}

// PrintConclusion gives the verdict, and what follows from it for whoever is on call.
func (s DaemonStatus) PrintConclusion(w io.Writer) {
	s.printVerdict(w, s.At.Sub(s.Since))
	lines := []string{"Writes: " + writes(s.Assessment), "Pager: " + s.pager(), "Restart alerts: " + restartAlerts(s.Assessment)}
	for _, d := range s.Declarations {
		lines = append(lines, "Declared: "+Declaration(d, s.At))
	}
	for _, line := range lines {
		fmt.Fprintf(w, "  %s.\n", Text(line))
	}
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "  Problem: %s\n", Text(problem))
	}
}

func writes(a *detector.Assessment) string {
	switch c := a.Cluster; {
	case c == nil:
		return "unknown, since rollcall cannot see the cluster"
	case NoBrokerAnswers(a):
		return "unknown, since no broker answers"
	case !c.WritesSafe && c.Offline+c.UnderMinISR > 0:
		return "acks=all fails on " + Count(c.Offline+c.UnderMinISR, "partition")
	case a.Holds(detector.NoTopics):
		return "unknown, since no topic is visible"
	case a.Holds(detector.ISRNotReported):
		return "unknown, since the brokers do not report their ISRs"
	case !c.WritesSafe:
		return "at risk: a broker that they depend on is silent, cut off, not copying or refusing them"
	case c.FragileDown > 0:
		return "acks=all fails on " + Count(c.FragileDown, "fragile partition")
	case a.Verdict == detector.Unknown:
		return "unknown"
	case a.Holds(detector.ConnectionsFailing) || a.Holds(detector.ClientsFailing):
		return "at risk: clients have been failing"
	case a.Holds(detector.NoController) || a.Holds(detector.ZooKeeperUnreachable):
		return "at risk: they go on, but no failed leader can be replaced"
	case len(c.Harmed) > 0:
		return "safe, except to ignored or new topics"
	case c.HiddenTopics > 0:
		return "safe, leaving out " + Count(c.HiddenTopics, "topic") + " that rollcall may not see"
	}
	return "safe"
}

// pager takes what pages now from the alerts alone, as the page and the notifications do.
func (s DaemonStatus) pager() string {
	countdown := func(at time.Time, name string) string {
		return fmt.Sprintf("in %s, at %s, for %s if nothing changes", Duration(max(0, at.Sub(s.At))), Moment(at), name)
	}
	var pages []string
	for _, page := range (alert.Status{Firing: s.Alerts}).Pages() {
		pages = append(pages, string(page.Name))
	}
	switch due := s.BlindPageAt; {
	case len(pages) > 0:
		return "now, for " + strings.Join(slices.Compact(pages), " and ")
	case s.Escalation != nil && (due.IsZero() || s.Escalation.At.Before(due)):
		return countdown(s.Escalation.At, string(s.Escalation.Reason))
	case !due.IsZero():
		return countdown(due, string(alert.RollcallBlind))
	case NoBrokerAnswers(s.Assessment):
		return "soon, if no broker answers"
	}
	return "none due"
}

// restartAlerts says "may be held", since the holding is Alertmanager's to do.
func restartAlerts(a *detector.Assessment) string {
	switch {
	case a.Suppress && !a.LingerUntil.IsZero():
		return "may be held for another " + Duration(a.LingerUntil.Sub(a.At)) + ", while they clear"
	case a.Suppress:
		return "may be held while the restart stays sound"
	}
	text := "let through"
	if a.Veto {
		text += ", whatever other instances say"
	}
	if len(a.Blockers) > 0 {
		names := make([]string, len(a.Blockers))
		for i, b := range a.Blockers {
			names[i] = string(b)
		}
		text += " [" + strings.Join(names, ", ") + "]"
	}
	return text
}

// lastEntries is how much of a timeline fits beside the rest.
const lastEntries = 8

func (s DaemonStatus) printEvent(w io.Writer) {
	e := s.Event
	fmt.Fprintf(w, "\nEvent %s: %s, open for %s.\n", Text(e.ID), Text(strings.ReplaceAll(string(e.Kind), "_", " ")), Duration(s.At.Sub(e.Start)))
	for _, b := range e.Brokers {
		var spans []string
		if b.Silent >= 1 || !b.Left() {
			spans = append(spans, "silent for "+Duration(b.Silent.Duration()))
		}
		if b.Left() {
			spans = append(spans, "away for "+Duration(b.Away.Duration()), "catching up for "+Duration(b.CatchingUp.Duration()))
		}
		fmt.Fprintf(w, "  Broker %d: %s.\n", b.ID, strings.Join(spans, ", "))
	}
	if e.Felt != (detector.Felt{}) {
		f := feltRow("", e.Felt)
		fmt.Fprintf(w, "  Time that clients went without writes: %s; reads: %s; commits: %s.\n", f.Writes, f.Reads, f.Commits)
	}
	skipped := max(0, len(e.Timeline)-lastEntries)
	if skipped > 0 {
		fmt.Fprintf(w, "  The last %d of %d entries in its timeline:\n", lastEntries, len(e.Timeline)+e.Omitted)
	}
	for _, entry := range e.Timeline[skipped:] {
		fmt.Fprintf(w, "  - %s %s\n", entry.At.Local().Format("15:04:05 MST"), Text(entry.Sentence))
	}
}

// Moment gives a time with its day and zone: what is declared may end in another week, and be read in another country.
func Moment(t time.Time) string { return t.Local().Format("Jan 2 15:04:05 MST") }

// Subject says what a declaration is about, as in "maintenance of rack az-a (brokers 1, 4)".
func Subject(d detector.Declaration) string {
	switch {
	case d.Kind == detector.SuppressOff:
		return "suppression off"
	case d.Rack == "":
		return "maintenance of " + Brokers(d.Brokers)
	case len(d.Brokers) == 0:
		return "maintenance of rack " + d.Rack
	}
	return fmt.Sprintf("maintenance of rack %s (%s)", d.Rack, Brokers(d.Brokers))
}

// Declaration gives one in full. It is not yet safe for a terminal.
func Declaration(d detector.Declaration, now time.Time) string {
	return fmt.Sprintf("%s for another %s, until %s: %s [%s]", Subject(d), Duration(d.End.Sub(now)), Moment(d.End), d.Reason, d.ID)
}
