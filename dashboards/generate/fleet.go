package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

type property = dashboard.DynamicConfigValue

// A column of the fleet table is a query with one series for each cluster.
type column struct {
	title, expr string
	// label, if set, is one of the query's labels, shown as a column of that title before this one.
	label, labelTitle string
	properties        []property
}

// The options of Grafana's transformations, which the SDK leaves untyped.
type (
	organizeOptions struct {
		ExcludeByName map[string]bool   `json:"excludeByName"`
		IndexByName   map[string]int    `json:"indexByName"`
		RenameByName  map[string]string `json:"renameByName"`
	}
	sortOptions struct {
		Sort []sortField `json:"sort"`
	}
	sortField struct {
		Field string `json:"field"`
		Desc  bool   `json:"desc"`
	}
	dataLink struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	}
)

func fleet() *boardBuilder {
	c := allClusters()
	return newBoard(fleetUID, "Kafka fleet", "Every cluster that rollcall watches, worst first.").
		WithPanel(fleetTable(fleetColumns(c))).
		WithPanel(bands("Verdicts over time", "A gap means that no instance was running.",
			verdicts().mapping(), c.verdict(), "{{kafka_cluster}}").Height(10))
}

func fleetColumns(c scope) []column {
	// A cluster whose instances have all gone must rise in the list, not leave it.
	everSeen := func(code int) string {
		return fmt.Sprintf("%d * group by (kafka_cluster) (last_over_time(%s[$__range]))", code, c.series("rollcall_up"))
	}
	mapped := func(mappings []dashboard.ValueMapping, cell string) []property {
		return []property{{Id: "mappings", Value: mappings}, {Id: "custom.cellOptions", Value: map[string]string{"type": cell}}}
	}
	duration := []property{{Id: "unit", Value: units.Seconds}}
	return []column{
		{title: "Verdict", expr: firstOf(c.verdict(), everSeen(verdicts().code("not watched"))),
			properties: mapped(verdicts().mapping(), "color-background")},
		{title: "For", expr: c.firstReason(), label: "reason", labelTitle: "Why", properties: duration},
		{title: "Pages in", expr: firstOf(c.countdown(), everSeen(pageUnknown)),
			properties: append(mapped(countdownMapping(), "color-text"), duration...)},
		{title: "Writes", expr: firstOf(c.writes(), everSeen(writeStates().code("unknown"))),
			properties: mapped(writeStates().mapping(), "color-text")},
		{title: "Restart alerts", expr: firstOf(c.suppression(), everSeen(suppressionStates().code("let through"))),
			properties: mapped(suppressionStates().mapping(), "color-text")},
		{title: "Brokers", expr: c.greatest("rollcall_brokers_expected")},
		{title: "Restarted", expr: c.greatest("rollcall_event_brokers_restarted")},
		{title: "Under-replicated", expr: c.greatest("rollcall_under_replicated_partitions")},
		{title: "Fragile", expr: c.greatest("rollcall_fragile_partitions")},
		{title: "Instances watching", expr: firstOf(c.aggregate("sum", c.series("rollcall_up")), everSeen(0))},
	}
}

// fleetTable merges the columns on the fields that they all have: the time and the cluster.
func fleetTable(columns []column) *table.PanelBuilder {
	panel := table.NewPanelBuilder().
		Title("Clusters").Datasource(datasource()).Span(24).Height(14).
		Description("One row for each cluster seen in the time range, worst first. Its name leads to its own dashboard.").
		Unit(units.NoUnit).NoValue("–").ColorScheme(fixedColor()).ShowHeader(true).MinWidth(90)
	organize := organizeOptions{map[string]bool{"Time": true}, map[string]int{}, map[string]string{}}
	place := func(field, title string) {
		organize.IndexByName[field], organize.RenameByName[field] = len(organize.IndexByName), title
	}
	place("kafka_cluster", "Cluster")
	for i, c := range columns {
		refID := string(rune('A' + i))
		panel.WithTarget(query(refID, c.expr, "").Instant().Format(prometheus.PromQueryFormatTable))
		if c.label != "" {
			place(c.label, c.labelTitle)
		}
		place("Value #"+refID, c.title)
		if c.properties != nil {
			panel.OverrideByName(c.title, c.properties)
		}
	}
	link := dataLink{"Kafka maintenance", "/d/" + maintenanceUID + "?var-kafka_cluster=${__value.raw:percentencode}&${datasource:queryparam}&${__url_time_range}"}
	return panel.
		OverrideByName("Cluster", []property{{Id: "links", Value: []dataLink{link}}}).
		OverrideByName("Why", []property{{Id: "custom.minWidth", Value: 180}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organize}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "sortBy", Options: sortOptions{[]sortField{{"Verdict", true}}}})
}
