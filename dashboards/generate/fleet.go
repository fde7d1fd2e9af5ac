package main

import (
	"fmt"
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

// A column of the fleet table is a query with one series for each cluster.
type column struct {
	title, expr string
	// label, if set, is one of the query's labels, shown as a column of that title before this one.
	label, labelTitle string
	pixels            int
	properties        []property
}

func fleet() *boardBuilder {
	c := allClusters()
	return newBoard(fleetUID, "Kafka fleet", "Every cluster that rollcall watches, worst first.").
		WithPanel(fleetTable(fleetColumns(c))).
		WithPanel(declaredTable(c)).
		WithPanel(bands("Verdicts over time", "A gap means that no instance was running.",
			verdicts().mapping(), c.verdict(), "{{kafka_cluster}}").Height(10))
}

func fleetColumns(c scope) []column {
	// A cluster whose instances have all gone must rise in the list, not leave it.
	everSeen := func(code int) string {
		return fmt.Sprintf("%d * group by (kafka_cluster) (last_over_time(%s[$__range]))", code, c.series("rollcall_up"))
	}
	mapped := func(mappings []dashboard.ValueMapping, cell string, more ...property) []property {
		return slices.Concat(wrapped(cell), more, []property{{Id: "mappings", Value: mappings}})
	}
	wrappedHeading := []property{{Id: "custom.wrapHeaderText", Value: true}}
	return []column{
		{title: "Verdict", expr: firstOf(c.verdict(), everSeen(verdicts().code("not watched"))), pixels: 102,
			properties: mapped(verdicts().mapping(), "color-background")},
		{title: "For", expr: spelled(since("bottomk by (kafka_cluster) (1, "+c.reasons()+")"), "reason", reasonNames()), pixels: 90,
			label: "reason", labelTitle: "Why", properties: duration(1)},
		{title: "Pages in", expr: firstOf(c.countdown(), everSeen(pageUnknown)), pixels: 90,
			properties: mapped(countdownMapping(), "color-text", duration(1)...)},
		{title: "Writes", expr: firstOf(c.writes(), everSeen(writeStates().code("unknown"))), pixels: 78,
			properties: mapped(writeStates().mapping(), "color-text")},
		{title: "Restart alerts", expr: firstOf(c.suppression(), everSeen(suppressionStates().code("let through"))), pixels: 114,
			properties: mapped(suppressionStates().mapping(), "color-text")},
		{title: "Brokers", expr: c.greatest("rollcall_brokers_expected"), pixels: 68},
		{title: "Restarted", expr: c.restarted(), pixels: 80},
		{title: "Under-replicated", expr: c.greatest("rollcall_under_replicated_partitions"), pixels: 84, properties: wrappedHeading},
		{title: "Instances watching", expr: firstOf(c.aggregate("sum", c.series("rollcall_up")), everSeen(0)), pixels: 82, properties: wrappedHeading},
	}
}

func declaredTable(c scope) *table.PanelBuilder {
	return plainTable("Declared", declaredDescription).Span(24).Height(6).NoValue("Nothing is declared").
		WithTarget(tableQuery("A", "min by (kafka_cluster, text) ("+c.declarations()+")")).
		WithTransformation(sortBy("text", false)).WithTransformation(sortBy("kafka_cluster", false)).
		WithTransformation(organize(map[string]string{"kafka_cluster": "Cluster", "text": "What", "Value": "Ends in"}, "Time")).
		OverrideByName("Cluster", []property{width(200)}).
		OverrideByName("What", wrapped("auto")).
		OverrideByName("Ends in", append(duration(2), width(190)))
}

// fleetTable merges the columns on the fields that they all have: the time and the cluster.
func fleetTable(columns []column) *table.PanelBuilder {
	panel := plainTable("Clusters", "One row for each cluster seen in the time range, worst first. Its name leads to its own dashboard.").
		Span(24).Height(14).NoValue("–").ShowHeader(true).
		CellHeight(common.TableCellHeightMd) // room for two lines: Grafana sizes a row by just one of its wrapped cells
	layout := organizeOptions{map[string]bool{"Time": true}, map[string]int{}, map[string]string{}}
	place := func(field, title string) {
		layout.IndexByName[field], layout.RenameByName[field] = len(layout.IndexByName), title
	}
	place("kafka_cluster", "Cluster")
	for i, c := range columns {
		refID := string(rune('A' + i))
		panel.WithTarget(tableQuery(refID, c.expr))
		if c.label != "" {
			place(c.label, c.labelTitle)
		}
		place("Value #"+refID, c.title)
		panel.OverrideByName(c.title, append(c.properties, width(c.pixels)))
	}
	link := dataLink{"Kafka maintenance", "/d/" + maintenanceUID + "?var-kafka_cluster=${__value.raw:percentencode}&${datasource:queryparam}&${__url_time_range}"}
	return panel.
		OverrideByName("Cluster", []property{{Id: "links", Value: []dataLink{link}}, {Id: "custom.minWidth", Value: 160}}).
		OverrideByName("Why", append(wrapped("auto"), width(130))).
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: layout}).
		WithTransformation(sortBy("Verdict", true))
}
