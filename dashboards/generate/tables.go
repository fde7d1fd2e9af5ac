package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

type property = dashboard.DynamicConfigValue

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

// Values of a list's rows that have no figure to show. One sorts last, and the other first.
const (
	noFigure = -1
	firstRow = math.MaxInt32
)

func plainTable(title, description string) *table.PanelBuilder {
	return table.NewPanelBuilder().Title(title).Description(description).Datasource(datasource()).
		Unit(units.NoUnit).ColorScheme(fixedColor()).CellHeight(common.TableCellHeightSm)
}

func sortBy(field string, descending bool) dashboard.DataTransformerConfig {
	return dashboard.DataTransformerConfig{Id: "sortBy", Options: sortOptions{[]sortField{{field, descending}}}}
}

func organize(titles map[string]string, hidden ...string) dashboard.DataTransformerConfig {
	options := organizeOptions{map[string]bool{}, map[string]int{}, titles}
	for _, field := range hidden {
		options.ExcludeByName[field] = true
	}
	return dashboard.DataTransformerConfig{Id: "organize", Options: options}
}

func width(pixels int) property { return property{Id: "custom.width", Value: pixels} }

// wrapped sets the option both where Grafana 12.2 has it and where earlier releases do.
func wrapped(cell string) []property {
	return []property{{Id: "custom.wrapText", Value: true}, {Id: "custom.cellOptions", Value: map[string]any{"type": cell, "wrapText": true}}}
}

// duration reads "19 minutes", or with two parts "19 minutes, 58 seconds". It rounds down.
func duration(parts int) []property {
	return []property{{Id: "unit", Value: units.DurationSeconds}, {Id: "decimals", Value: parts - 1}}
}

// A list has a row for each series, the greatest first. Unlike a tile, it keeps the size of its text however many there are.
type list struct {
	title, description string
	// expr has a row's words in the label "text", and its figure as the value.
	expr string
	// nothing is said when expr has no result.
	nothing string
	// evenBlind means that an instance need not see the cluster to know that.
	evenBlind bool
	// states gives words and colours to some texts. The rest are in color.
	states []state
	color  string
	// names are not wrapped, since Grafana makes no room for text without spaces. A long one shows whole under the pointer.
	names bool
	// figure is the properties of the figures' column. Without any, it is left out.
	figure []property
	// headings, of the words and the figures, are optional.
	headings     [2]string
	span, height uint32
	// fits is how many rows show without scrolling.
	fits int
	// most is the daemon's limit on rows, if it has one.
	most int
}

// rows puts their number first where some are out of sight.
func (l list) rows() string {
	total := saying(fmt.Sprintf("%d * %s", firstRow, inLabel("rows", fmt.Sprintf("%s > %d", countOf(l.expr), l.fits))), "$1 in all: scroll down", "rows")
	if l.most > 0 {
		total = firstOf(saying(fmt.Sprintf("%d * (%s >= %d) ^ 0", firstRow, countOf(l.expr), l.most), fmt.Sprintf("%d or more: scroll down", l.most), ""), total)
	}
	known := oneCluster().whileSeeing(noFigure)
	if l.evenBlind {
		known = oneCluster().whileRunning(noFigure)
	}
	return fmt.Sprintf("max by (text) (%s)", orNothing(fmt.Sprintf("(%s)\nor (%s)", spelled(l.expr, "text", l.states), total), known, l.nothing))
}

func (l list) panel() *table.PanelBuilder {
	words, figure := cmp.Or(l.headings[0], "What"), cmp.Or(l.headings[1], "Figure")
	hidden := []string{"Time"}
	if l.figure == nil {
		hidden = append(hidden, "Value")
	}
	blank := mapping(coded(noFigure, " ", plain), coded(firstRow, " ", plain))
	colors := nothingStates(l.nothing)
	for _, s := range l.states {
		colors = append(colors, state{s.text, s.text, s.color})
	}
	cell := wrapped("color-text")
	if l.names {
		cell = []property{{Id: "custom.cellOptions", Value: map[string]string{"type": "color-text"}}}
	}
	return plainTable(l.title, l.description).Span(l.span).Height(l.height).ShowHeader(l.headings[0] != "").MinWidth(50).
		WithTarget(tableQuery("A", l.rows())).
		WithTransformation(sortBy("text", false)).WithTransformation(sortBy("Value", true)).
		WithTransformation(organize(map[string]string{"text": words, "Value": figure}, hidden...)).
		OverrideByName(words, append(cell,
			property{Id: "color", Value: map[string]string{"mode": "fixed", "fixedColor": cmp.Or(l.color, plain)}},
			property{Id: "mappings", Value: mapping(colors...)})).
		OverrideByName(figure, append(l.figure, property{Id: "mappings", Value: blank}))
}
