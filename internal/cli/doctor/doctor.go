// Package doctor finds out why rollcall cannot see a cluster. It connects
// through the daemon's own dialer and collector, so the two give the same cause.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/config"
	"rollcall/internal/connect/access"
	"rollcall/internal/report"
)

// A Grade says whether a finding needs action.
type Grade string

// The grades. Only Fail counts as a problem, but with a Warn not all is well.
const (
	OK   Grade = "ok"
	Note Grade = "note"
	Warn Grade = "warn"
	Fail Grade = "FAIL"
)

// A Finding is one line: what was tried, and how it went or how to fix it.
type Finding struct {
	Grade   Grade
	Subject string
	Text    string
}

// Findings are in the order in which the things that they test depend on one another.
type Findings []Finding

// Examine goes as far as it can: the settings, the MSK API, each address, and each permission.
func Examine(ctx context.Context, environ map[string]string) Findings {
	cfg, err := config.Load(environ)
	if err != nil {
		return Findings{{Fail, "settings", err.Error()}}
	}
	a, err := access.Open(cfg.Brokers, cfg.Security, cfg.MSK, zerolog.Nop())
	if err != nil {
		return Findings{{Fail, "settings", err.Error()}}
	}
	var found Findings
	for _, name := range cfg.Unknown {
		found = append(found, Finding{Note, "settings", name + " is not a setting, and is ignored"})
	}
	for _, warning := range slices.Concat(cfg.Warnings(), cfg.Security.Warnings()) {
		found = append(found, Finding{Warn, "settings", warning})
	}
	var cluster detector.MSK
	if a.API != nil {
		var finding Finding
		cluster, finding = examineMSK(ctx, a.API)
		found = append(found, finding)
	}
	entrance, err := a.Entrance(ctx)
	if err != nil {
		return append(found, Finding{Fail, "bootstrap", err.Error()})
	}
	found = append(found, examineCluster(ctx, entrance, cluster, cfg.Detector())...)
	return append(found, examineCanary(ctx, cfg.CanaryTopic, entrance)...)
}

func examineCluster(ctx context.Context, entrance access.Entrance, cluster detector.MSK, cfg detector.Config) Findings {
	visits := visitAll(ctx, entrance.Dialer, bootstrapVisits(entrance.Brokers))
	reached := visits.reached()
	if len(reached) == 0 {
		return visits.findings()
	}
	c := collector.New(collector.Config{Bootstrap: reached, Dialer: entrance.Dialer})
	defer c.Close()
	seen := c.Look(ctx)
	seen.MSK = &cluster
	if seen.Metadata == nil {
		return append(visits.findings(), Finding{Fail, "metadata", seen.Trouble.Detail})
	}
	visits = append(visits, visitAll(ctx, entrance.Dialer, visits.advertised(seen.Metadata.Brokers))...)
	visited := visits.findings()
	return slices.Concat(visited, examineEvidence(seen), examineClients(seen, visited), examineVerdict(seen, cfg))
}

// Problems counts the failures.
func (f Findings) Problems() int { return f.count(Fail) }

func (f Findings) count(grade Grade) (n int) {
	for _, finding := range f {
		if finding.Grade == grade {
			n++
		}
	}
	return n
}

// Print writes a line for each finding, and a conclusion.
func (f Findings) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, finding := range f {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Grade, finding.Subject, report.Text(finding.Text))
	}
	if problems := f.Problems(); problems > 0 {
		fmt.Fprintf(table, "\n%s to fix.\n", report.Count(problems, "problem"))
	} else if warnings := f.count(Warn); warnings > 0 {
		fmt.Fprintf(table, "\nrollcall can watch this cluster, but has %s.\n", report.Count(warnings, "warning"))
	} else {
		fmt.Fprint(table, "\nAll is well.\n")
	}
	return table.Flush()
}
