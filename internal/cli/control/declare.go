package control

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"rollcall/detector"
	api "rollcall/internal/control"
	"rollcall/internal/report"
)

const repeatIt = " Repeating the command is harmless."

// StartMaintenance declares it at every daemon.
func (c *Client) StartMaintenance(ctx context.Context, r api.Request) (Outcome, error) {
	lists := c.lists(ctx)
	if err := oneCluster(lists); err != nil {
		return Outcome{}, err
	}
	return Outcome{
		parts:  c.changeWhereListed(ctx, lists, call{method: http.MethodPost, path: api.MaintenancePath, body: &r}, ""),
		partly: "An instance that has not heard of the maintenance will still page." + repeatIt,
	}, nil
}

// EndMaintenance ends the same at every daemon, even where they hold different ones.
func (c *Client) EndMaintenance(ctx context.Context, s api.Selection) (Outcome, error) {
	lists := c.lists(ctx)
	if err := oneCluster(lists); err != nil {
		return Outcome{}, err
	}
	if s.IsEmpty() {
		var err error
		if s.ID, err = onlyMaintenance(lists); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{
		parts:  c.changeWhereListed(ctx, lists, call{method: http.MethodDelete, path: api.MaintenancePath, query: s.Query()}, "Nothing to end: no such maintenance is in force."),
		partly: "An instance that has not heard of the end keeps the maintenance until it expires." + repeatIt,
	}, nil
}

// SuppressOff asks nothing first: it is for emergencies, and can hide nothing.
func (c *Client) SuppressOff(ctx context.Context, r api.Request) Outcome {
	return Outcome{
		parts:  c.change(ctx, call{method: http.MethodPost, path: api.SuppressOffPath, body: &r}, ""),
		partly: "One instance's veto is enough, for as long as it runs and is scraped." + repeatIt,
	}
}

// SuppressOn ends SuppressOff.
func (c *Client) SuppressOn(ctx context.Context) Outcome {
	return Outcome{
		parts:  c.change(ctx, call{method: http.MethodDelete, path: api.SuppressOffPath}, "Nothing to end: suppression was not off."),
		partly: "Suppression stays off while any instance vetoes it." + repeatIt,
	}
}

// List gives the declarations of both kinds.
func (c *Client) List(ctx context.Context) (o Outcome) {
	lists := c.lists(ctx)
	for _, r := range lists {
		o.parts = append(o.parts, r.part(func(w io.Writer, list api.List, _ bool) { printList(w, list, lists) }))
	}
	return o
}

func (c *Client) lists(ctx context.Context) []reply[api.List] {
	return each(c.daemons, func(daemon address) reply[api.List] {
		return ask[api.List](ctx, c, daemon, call{method: http.MethodGet, path: api.DeclarationsPath})
	})
}

func (c *Client) change(ctx context.Context, call call, ifNothing string) []part {
	return each(c.daemons, func(daemon address) part { return c.changeAt(ctx, daemon, call, ifNothing) })
}

// changeWhereListed leaves out the daemons that did not say which cluster they watch.
func (c *Client) changeWhereListed(ctx context.Context, lists []reply[api.List], call call, ifNothing string) []part {
	return each(lists, func(r reply[api.List]) part {
		if r.err != nil {
			return part{daemon: r.daemon, err: r.err}
		}
		return c.changeAt(ctx, r.daemon, call, ifNothing)
	})
}

func (c *Client) changeAt(ctx context.Context, daemon address, call call, ifNothing string) part {
	return ask[api.Answer](ctx, c, daemon, call).part(func(w io.Writer, a api.Answer, color bool) {
		if a.Declared == nil && len(a.Ended) == 0 {
			fmt.Fprintln(w, ifNothing)
		}
		printAnswer(w, a, color)
	})
}

// oneCluster keeps a list of daemons that is too wide from excusing broker 2 of every cluster.
func oneCluster(lists []reply[api.List]) error {
	for i, a := range lists {
		for _, b := range lists[:i] {
			differ := a.value.KafkaCluster != b.value.KafkaCluster
			if a.value.ClusterID != "" && b.value.ClusterID != "" {
				differ = a.value.ClusterID != b.value.ClusterID
			}
			if differ && a.err == nil && b.err == nil {
				return fmt.Errorf("nothing was changed, since the daemons watch different clusters: %v has %s, and %v has %s",
					b.daemon, clusterOf(b.value), a.daemon, clusterOf(a.value))
			}
		}
	}
	return nil
}

func clusterOf(list api.List) string {
	if list.ClusterID == "" {
		return list.KafkaCluster
	}
	return list.KafkaCluster + " (" + list.ClusterID + ")"
}

// onlyMaintenance finds its id, which is empty if there is none.
func onlyMaintenance(lists []reply[api.List]) (id string, _ error) {
	var choices []string
	for _, d := range everyDeclaration(lists) {
		if d.Kind == detector.DeclaredMaintenance {
			id, choices = d.ID, append(choices, d.ID+" is "+report.Subject(d))
		}
	}
	if len(choices) > 1 {
		return "", fmt.Errorf("say which to end, with its id, --broker or --rack: %s", strings.Join(choices, "; "))
	}
	return id, nil
}

func everyDeclaration(lists []reply[api.List]) (all []detector.Declaration) {
	for _, r := range lists {
		for _, d := range r.value.Declarations {
			if r.err == nil && !has(all, d.ID) {
				all = append(all, d)
			}
		}
	}
	return all
}

func has(list []detector.Declaration, id string) bool {
	return slices.ContainsFunc(list, func(d detector.Declaration) bool { return d.ID == id })
}

func printList(w io.Writer, list api.List, all []reply[api.List]) {
	if len(list.Declarations) == 0 {
		fmt.Fprintf(w, "Nothing is declared for %s.\n", report.Text(list.KafkaCluster))
	} else {
		t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(t, "ID\tWHAT\tLEFT\tUNTIL\tREASON")
		for _, d := range list.Declarations {
			fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\n",
				report.Text(d.ID), report.Text(report.Subject(d)), report.Duration(d.End.Sub(list.At)), report.Moment(d.End), report.Text(d.Reason))
		}
		t.Flush()
	}
	for _, d := range everyDeclaration(all) {
		if !has(list.Declarations, d.ID) && oneCluster(all) == nil {
			fmt.Fprintf(w, "Warning: this instance lacks %s, which another has. Declare it again, or end it.\n", report.Text(d.ID))
		}
	}
}

func printAnswer(w io.Writer, a api.Answer, color bool) {
	var lines []string
	if d := a.Declared; d != nil {
		lines = append(lines, fmt.Sprintf("Declared %s until %s [%s].", report.Subject(*d), report.Moment(d.End), d.ID))
	}
	if d := a.Replaced; d != nil {
		lines = append(lines, fmt.Sprintf("It replaces the one that was to end at %s: %s.", report.Moment(d.End), d.Reason))
	}
	for _, d := range a.Ended {
		lines = append(lines, fmt.Sprintf("Ended: %s [%s].", report.Subject(d), d.ID))
	}
	for _, warning := range a.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	for _, line := range lines {
		fmt.Fprintln(w, report.Text(line))
	}
	if a.Status != nil {
		status := report.Status{KafkaCluster: a.KafkaCluster, Assessment: a.Status, Color: color}
		report.DaemonStatus{Status: status, Raised: a.Raised}.PrintConclusion(w)
	}
}
