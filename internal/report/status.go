package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"rollcall/detector"
)

// Status is the JSON of the status command and of /api/v1/status.
type Status struct {
	KafkaCluster string `json:"kafka_cluster"`
	Version      string `json:"version"`
	*detector.Assessment
	Color bool `json:"-"`
}

// Print gives the verdict and its reasons first, and the figures after.
func (s Status) Print(w io.Writer) {
	s.printVerdict(w, 0)
	if s.Cluster == nil {
		return
	}
	s.printCluster(w)
	if s.Event != nil {
		fmt.Fprintln(w, "What clients felt is not measured by one look, which runs no canary.")
	}
	if s.Escalation != nil || s.Holds(detector.DepartureUnseen) {
		fmt.Fprintln(w, "\nThis is one look: it did not see what came before, and its times count from now. For the whole story, ask a running daemon with --daemon.")
	}
}

// printVerdict does not reassure while the verdict waits for bad news to be confirmed.
func (s Status) printVerdict(w io.Writer, age time.Duration) {
	word, tone, summary, suffix := string(s.Verdict), s.Verdict, s.Summary, ""
	switch {
	case s.Verdict != detector.Incident && NoBrokerAnswers(s.Assessment):
		word, tone, summary = "no broker answers", detector.Unknown, "This may be a total outage."
	case s.Verdict == detector.Healthy && InDoubt(s.Assessment):
		word, tone, summary = "in doubt", detector.Degraded, "Something may be wrong, and has yet to be confirmed."
	case age >= time.Second:
		suffix = " for " + Duration(age)
	}
	fmt.Fprintf(w, "%s: %s%s\n", Text(s.KafkaCluster), StyleOf(tone).Paint(strings.ToUpper(word), s.Color), suffix)
	if len(s.Reasons) == 0 {
		fmt.Fprintf(w, "  %s\n", Text(summary))
	}
	for _, f := range s.Reasons {
		fmt.Fprintf(w, "  %s [%s]\n", Text(f.Sentence), f.Reason)
	}
	for _, f := range s.Pending {
		fmt.Fprintf(w, "  Not yet confirmed: %s [%s]\n", Text(f.Sentence), f.Reason)
	}
	for _, advice := range s.Advisories {
		fmt.Fprintf(w, "  Advisory: %s [%s]\n", Text(advice.Sentence), advice.Advisory)
	}
}

func (s Status) printCluster(w io.Writer) {
	s.printBrokers(w)
	s.printHarm(w)
	fmt.Fprintln(w)
	for _, line := range s.figures() {
		fmt.Fprintln(w, Text(line))
	}
}

// NoBrokerAnswers holds in the seconds before blindness, while the last Metadata still looks sound.
func NoBrokerAnswers(a *detector.Assessment) bool {
	return slices.ContainsFunc(a.Brokers, isSilent) &&
		!slices.ContainsFunc(a.Brokers, func(b detector.Broker) bool { return !isSilent(b) && b.State != detector.StateAway })
}

// InDoubt reports signs of harm that have yet to change the verdict.
func InDoubt(a *detector.Assessment) bool {
	return len(a.Pending) > 0 || slices.ContainsFunc(a.Brokers, isSilent) || a.Verdict == detector.Healthy && a.Escalation != nil ||
		a.Cluster != nil && (!a.Cluster.WritesSafe || len(a.Cluster.CommitsFailing) > 0)
}

func isSilent(b detector.Broker) bool { return b.State == detector.StateSilent }

func table(w io.Writer, header string) *tabwriter.Writer {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(t, "\n%s\n", header)
	return t
}

func (s Status) printBrokers(w io.Writer) {
	t := table(w, "BROKER\tADDRESS\tRACK\tSTATE\tLEADERS\tREPLICAS\tMISSING\tLAG\tRESTART")
	for _, b := range s.Brokers {
		lag, restart := "?", "not now"
		if b.LagOffsets != nil {
			lag = strconv.FormatInt(*b.LagOffsets, 10)
		}
		if b.SafeToRestart {
			restart = "safe"
		}
		fmt.Fprintf(t, "%d\t%s\t%s\t%s\t%d\t%d\t%d\t%s\t%s\n",
			b.ID, Text(cmp.Or(Address(b), "-")), Text(cmp.Or(b.Rack, "-")), b.State, b.Leaders, b.Replicas, b.MissingReplicas, lag, restart)
	}
	t.Flush()
}

func (s Status) printHarm(w io.Writer) {
	if len(s.Cluster.Harmed) == 0 {
		return
	}
	t := table(w, "WRITES FAIL ON\tOFFLINE\tUNDER MIN ISR\tEXCUSE")
	for _, h := range s.Cluster.Harmed {
		fmt.Fprintf(t, "%s\t%d\t%d\t%s\n", Text(h.Topic), h.Offline, h.UnderMinISR, h.Excuse)
	}
	t.Flush()
}

func (s Status) figures() []string {
	c := s.Cluster
	lines := []string{
		fmt.Sprintf("%s in %s: %d under-replicated, %d under min ISR, %d offline.",
			Count(c.Partitions, "partition"), Count(c.Topics, "topic"), c.UnderReplicated, c.UnderMinISR, c.Offline),
		controller(c),
	}
	if c.Reassigning > 0 {
		lines = append(lines, "Being reassigned: "+Count(c.Reassigning, "partition")+".")
	}
	if c.Fragile > 0 {
		lines = append(lines, fmt.Sprintf("Cannot survive a restart: %s, in %s. See rollcall audit.", Count(c.Fragile, "partition"), strings.Join(c.FragileTopics, ", ")))
	}
	if o := c.Observers; o.Assigned > 0 {
		lines = append(lines, fmt.Sprintf("Observers: %d assigned, %d available, %d promoted.", o.Assigned, o.Available, o.Promoted))
	}
	if s.MSK != nil {
		lines = append(lines, "MSK says: "+strings.TrimSpace(s.MSK.State+" "+s.MSK.Operation)+".")
	}
	if g := c.Groups; g != nil {
		lines = append(lines, fmt.Sprintf("Consumer groups: %d stable, %d rebalancing, %d empty.", g.Stable, g.Rebalancing, g.Empty))
	}
	lines = append(lines, ClientTroubles(c)...)
	for _, e := range s.Evidence {
		if e.Permission != "" {
			lines = append(lines, fmt.Sprintf("Missing evidence: %s, which needs %s.", e.Kind, e.Permission))
		}
	}
	return lines
}

func controller(c *detector.Cluster) string {
	line := "KRaft, "
	if c.Mode == detector.ZooKeeper {
		line = "ZooKeeper, "
	}
	if c.Controller == detector.NoBroker {
		line += "no controller known"
	} else {
		line += fmt.Sprintf("controller %d", c.Controller)
	}
	if len(c.Voters) > 0 {
		line += "; voters " + IDs(c.Voters)
	}
	if len(c.VotersDown) > 0 {
		line += " (down: " + Voters(c.VotersDown) + ")"
	}
	return line + "."
}
