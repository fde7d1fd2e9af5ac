// Package alert is the one table of rollcall's alerts, and decides which of them one instance raises.
//
// Prometheus's rules and rollcall's own notifications both take their decisions and their
// words from here. The rules add only what must outlive a daemon, or combine several.
package alert

import (
	"slices"
	"time"

	"rollcall/detector"
)

// A Name is an alertname.
type Name string

// The alerts.
const (
	KafkaRestartInProgress Name = "KafkaRestartInProgress"
	KafkaBrokerRestarting  Name = "KafkaBrokerRestarting"

	KafkaIncident         Name = "KafkaIncident"
	KafkaFragileTopicDown Name = "KafkaFragileTopicDown"
	RollcallBlind         Name = "RollcallBlind"

	KafkaDegraded         Name = "KafkaDegraded"
	KafkaRiskyOperation   Name = "KafkaRiskyOperation"
	RollcallDegraded      Name = "RollcallDegraded"
	RollcallNameCollision Name = "RollcallNameCollision"
	RollcallWiringBroken  Name = "RollcallWiringBroken"
)

// A Severity is the label that says whom an alert is for.
type Severity string

// The severities. A source is for nobody: it inhibits restart noise.
const (
	Page   Severity = "critical"
	Ticket Severity = "warning"
	Source Severity = "none"
)

// An Alert is one that an instance raises. Its name and cause identify it.
type Alert struct {
	Name Name `json:"alertname"`
	// Cause is the value of the name's CauseLabel, if it has one.
	Cause string    `json:"cause,omitempty"`
	Since time.Time `json:"since"`
	// Detail is the latest sentence on this case. It may quote the cluster, so it must stay text.
	Detail string `json:"detail,omitempty"`
}

// Is reports whether both are the same alert, whatever their particulars.
func (a Alert) Is(b Alert) bool { return a.Name == b.Name && a.Cause == b.Cause }

// Labels are those that the rules give it, less the cluster's.
func (a Alert) Labels() map[string]string {
	labels := map[string]string{"alertname": string(a.Name), "severity": string(a.Name.Severity())}
	if a.Cause != "" {
		labels[a.Name.CauseLabel()] = a.Cause
	}
	return labels
}

// A Status is what one instance concludes after a round. It is never modified.
type Status struct {
	// Firing holds the pages, and then the tickets. KafkaIncident stays until AllClear.
	Firing []Alert
	// Exported is what the rules are given. It keeps a brief page for long enough that any scrape finds
	// it. It drops an incident that this instance no longer sees, which another may have seen end.
	Exported []Alert

	// Seeing means that it can judge the cluster, and has not been blind for too much of late.
	Seeing bool
	// Settled means that it has seen the cluster whole, and so knows how any present trouble began.
	Settled bool
	// AllClear means that it finds no incident, and is in a position to say so.
	AllClear bool
	// Due is when RollcallBlind fires if the present blindness lasts, and otherwise zero.
	Due time.Time
}

// Pages returns the pages among Firing.
func (s Status) Pages() []Alert {
	return slices.DeleteFunc(slices.Clone(s.Firing), func(a Alert) bool { return a.Name.Severity() != Page })
}

// StuckAfter is how old the latest round may be before its conclusions stop counting. Rounds are a second apart.
const StuckAfter = 10 * time.Second

// Aged returns the status as it stands when no round has followed for so long.
func (s Status) Aged(age time.Duration) Status {
	if age < StuckAfter {
		return s
	}
	// Like a blind instance, it must not keep open what another has seen end.
	s.Seeing, s.AllClear = false, false
	s.Exported = slices.DeleteFunc(slices.Clone(s.Exported), func(a Alert) bool { return a.Name.Severity() == Page && age >= scrapeHold })
	if stuck := (Alert{Name: RollcallBlind, Detail: "rollcall has stopped polling."}); age >= BlindBudget && !slices.ContainsFunc(s.Firing, stuck.Is) {
		s.Firing, s.Exported = append([]Alert{stuck}, s.Firing...), append([]Alert{stuck}, s.Exported...)
	}
	return s
}

// Denied is the cause of RollcallDegraded for evidence that wants a permission.
func Denied(kind detector.EvidenceKind) string { return string(kind) + "_denied" }
