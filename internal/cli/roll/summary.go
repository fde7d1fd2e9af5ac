package roll

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"rollcall/detector"
	"rollcall/internal/report"
)

// describe gives the address too, for a reader to see that it is the right cluster.
func (t Target) describe() string {
	if t.Host == "" {
		return t.String()
	}
	return fmt.Sprintf("%s (%s)", t, t.address())
}

func (r *Roll) describeOrder() string {
	left, c := r.progress.Steps.left(r.latest.Assessment), r.latest.Cluster
	if len(left) == 0 {
		return "No broker is left to restart."
	}
	text := "To restart: " + report.IDs(left.ids()) + "."
	switch {
	case c == nil || len(left) == 1:
	case c.Controller == detector.NoBroker:
		text += " The active controller is not known, and so may not come last."
	case c.Controller == left[len(left)-1].ID:
		text += fmt.Sprintf(" The active controller, %d, comes last.", c.Controller)
	}
	if c != nil && len(r.Brokers) == 0 {
		dedicated := slices.DeleteFunc(slices.Clone(c.Voters), func(id detector.BrokerID) bool { return r.progress.Steps.find(id) != nil })
		if len(dedicated) > 0 {
			text += " Dedicated controllers (" + report.IDs(dedicated) + ") are restarted only when named."
		}
	}
	return text
}

func (r *Roll) printPlan() {
	fmt.Fprintln(r.Out, "Dry run: nothing is restarted.", r.describeOrder())
	for _, s := range r.progress.Steps.left(r.latest.Assessment) {
		line, _ := r.commandFor(s) // plan has seen that there is one
		if s.Phase == gone {
			line = "(restarted already, and only waited for)"
		}
		fmt.Fprintf(r.Out, "\n%s\n  %s\n", report.Text(capital(s.describe())), report.Text(line))
		if clearance := r.latest.Check(s.ID, r.AllowFragile); clearance.Answer != detector.Yes {
			fmt.Fprintln(r.Out, "  In the way now:", report.Text(sentences(clearance.Obstacles)))
		}
	}
}

func (r *Roll) printSummary(finished bool) {
	all := r.progress.Steps
	outcome := "Stopped after"
	if finished {
		outcome = "Restarted"
	}
	fmt.Fprintf(r.Out, "\n%s %d of %s.\n\n", outcome, len(all.in(done)), report.Count(len(all), all.noun()))
	table := tabwriter.NewWriter(r.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BROKER\tWAITED\tRESTART\tCATCH-UP\tTOTAL\tLEADERS\tRESULT")
	for _, s := range slices.Concat(all.in(done), all.left(r.latest.Assessment)) {
		leaders := "-"
		if b, expected := brokerIn(r.latest.Assessment, s.ID); expected {
			leaders = fmt.Sprintf("%d (%d preferred)", b.Leaders, b.PreferredLeaders)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", s.ID, length(s.Waited), length(s.Restart), length(s.CatchUp), report.Duration(s.total()), leaders, s.result())
	}
	_ = table.Flush() // the exit code still tells the outcome
	fmt.Fprintln(r.Out, "\nHarm to writes:", report.Text(r.progress.Harm.String()))
	r.printImbalance()
	if !finished && r.hasBegun() {
		fmt.Fprintln(r.Out, "The same command resumes this roll within a day, from", report.Text(string(r.file)))
	}
}

// noun is what each of them is.
func (all steps) noun() string {
	switch brokers := slices.DeleteFunc(slices.Clone(all), func(s *step) bool { return s.Dedicated }); len(brokers) {
	case len(all):
		return "broker"
	case 0:
		return "controller"
	}
	return "node"
}

func (s *step) result() string {
	text := map[phase]string{pending: "not begun", started: "not finished", gone: "not back in sync", done: "restarted"}[s.Phase]
	if s.Crashed {
		text += ", with no controlled shutdown"
	}
	return text
}

func (r *Roll) printImbalance() {
	c := r.latest.Cluster
	switch {
	case c == nil:
		fmt.Fprintln(r.Out, "Leader imbalance: unknown, since the cluster cannot be seen.")
		return
	case c.LeaderImbalance == 0:
		fmt.Fprintln(r.Out, "Leader imbalance: none.")
		return
	}
	when := "To mend that now"
	if !c.Whole {
		when = "To mend that once the cluster is whole"
	}
	fmt.Fprintf(r.Out, "Leader imbalance: %d of %s not led by the preferred leader. %s:\n", c.LeaderImbalance, report.Count(c.Partitions, "partition"), when)
	fmt.Fprintf(r.Out, "  kafka-leader-election.sh --bootstrap-server %s --election-type preferred --all-topic-partitions\n", r.bootstrap())
}

// bootstrap is a broker that is up, as a word that is safe to paste into a shell.
func (r *Roll) bootstrap() string {
	for _, b := range r.latest.Brokers {
		switch address := report.Address(b); {
		case b.State != detector.StateUp || strings.HasPrefix(address, "-"):
		case plain.MatchString(address):
			return address
		case plain.MatchString(b.Host): // IPv6, in brackets
			return "'" + address + "'"
		}
	}
	return "HOST:PORT"
}
