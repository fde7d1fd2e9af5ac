package wire

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"rollcall/internal/report"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/classify"
)

// Print writes the answer for a person, but for the diff.
func (a *Answer) Print(w io.Writer) {
	if !a.offline {
		a.printHead(w)
	}
	a.printAlerts(w)
	printProblems(w, a.Problems)
	for _, warning := range a.Warnings {
		fmt.Fprintf(w, "\nWarning: %s\n", report.Text(warning))
	}
	if a.Written != nil {
		a.printWritten(w)
	}
}

// Diff is kept apart from the rest, since it must not be folded.
func (a *Answer) Diff() string {
	if a.Written == nil || a.Written.Diff == "" {
		return ""
	}
	var text strings.Builder
	for line := range strings.SplitSeq(strings.TrimSuffix("\n"+a.Written.Diff, "\n"), "\n") {
		fmt.Fprintln(&text, report.Text(line))
	}
	return text.String()
}

func (a *Answer) printHead(w io.Writer) {
	outcome := "wired"
	if len(a.Problems) > 0 {
		outcome = "NOT WIRED, with " + report.Count(len(a.Problems), "problem")
	}
	fmt.Fprintf(w, "%s: %s.\n", report.Text(a.KafkaCluster), outcome)
	if a.Match != "" {
		fmt.Fprintf(w, "Your labels for it: %s\n", report.Text(a.Match))
	}
	for _, b := range a.Brokers {
		fmt.Fprintf(w, "  broker %d: %s (by %s)\n", b.ID, report.Text(b.Match), b.Evidence)
	}
	fmt.Fprintf(w, "KafkaIncident goes to: %s\n\n", report.Text(cmp.Or(strings.Join(a.Pager, ", "), "nobody")))
}

func (a *Answer) printAlerts(w io.Writer) {
	if len(a.Alerts) == 0 {
		fmt.Fprintln(w, "There are no alerting rules.")
		return
	}
	order := []classify.Class{classify.RestartNoise, classify.Harm, classify.Other}
	alerts := slices.SortedStableFunc(slices.Values(a.Alerts), func(a, b wiring.Alert) int { return slices.Index(order, a.Class) - slices.Index(order, b.Class) })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(alert, reads, class, hold, today, why string) {
		cells := []string{alert, reads, class, hold, today, why}
		if a.offline {
			cells = slices.Delete(cells, 4, 5)
		}
		for i, cell := range cells {
			cells[i] = report.Text(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("ALERT", "READS", "CLASS", "HOLD", "HELD TODAY", "WHY")
	yesNo := map[bool]string{true: "yes", false: "no"}
	for _, alert := range alerts {
		reads := "-"
		if len(alert.Reads) > 0 {
			reads = alert.Reads[0]
		}
		if len(alert.Reads) > 1 {
			reads += fmt.Sprintf(" +%d", len(alert.Reads)-1)
		}
		row(alert.Alert, reads, string(alert.Class), yesNo[alert.Hold], yesNo[alert.HeldToday], alert.Why)
	}
	table.Flush()
}

func printProblems(w io.Writer, problems []wiring.Problem) {
	for _, p := range problems {
		fmt.Fprintf(w, "\nPROBLEM [%s]\n  %s\n  Fix: %s\n", p.Problem, report.Text(p.Detail), report.Text(p.Fix))
	}
}

func (a *Answer) printWritten(w io.Writer) {
	written := a.Written
	fmt.Fprintf(w, "\nWrote %s.\n", report.Text(strings.Join(written.Files, ", ")))
	if written.Links != nil {
		fmt.Fprintf(w, "Linked %s to your own, so that relative paths still work.\n", report.Text(strings.Join(written.Links, ", ")))
	}
	for _, note := range written.Notes {
		fmt.Fprintln(w, report.Text(note))
	}
	if written.Diff == "" && !a.diffFollows {
		fmt.Fprintln(w, "No changes: your configuration needs no additions.")
	}
	if a.Wired() {
		fmt.Fprintln(w, "Once the servers have loaded these files, no problem is left.")
		return
	}
	fmt.Fprintf(w, "These files leave %s for you:\n", report.Count(len(written.Remaining), "problem"))
	printProblems(w, written.Remaining)
}
