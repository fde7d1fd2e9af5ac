package main

import (
	"fmt"
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// Sizes of text in a tile, in pixels. Left to itself, Grafana shrinks long words until they fit on one line.
const (
	boldSize  = 24
	smallSize = 14
)

func query(refID, expr, legend string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().
		RefId(refID).Datasource(datasource()).EditorMode(prometheus.QueryEditorModeCode).Expr(expr).LegendFormat(legend).Range()
}

// fixedColor must be set wherever states are mapped: in its default mode, by
// thresholds, a state timeline replaces each value with its threshold's range.
func fixedColor() *dashboard.FieldColorBuilder {
	return dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(plain)
}

// mapping shows each value that is a state's label as that state.
func mapping(states ...state) []dashboard.ValueMapping {
	results := map[string]dashboard.ValueMappingResult{}
	for _, s := range states {
		results[s.label] = dashboard.ValueMappingResult{Text: &s.text, Color: &s.color}
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: results}}}
}

func coded(code int, text, color string) state { return state{strconv.Itoa(code), text, color} }

func (s scale) mapping() []dashboard.ValueMapping {
	var states []state
	for code, state := range s {
		states = append(states, coded(code, state.text, state.color))
	}
	return mapping(states...)
}

func countdownMapping() []dashboard.ValueMapping {
	return mapping(coded(pagingNow, "now", red), coded(noPageDue, "none due", plain), coded(pageUnknown, "unknown", purple))
}

// tile shows a value at the end of the time range. An instant query cannot show an old value as the present one.
func tile(title, description, expr string) *stat.PanelBuilder {
	return blankTile(title, description).WithTarget(query("A", expr, "").Instant())
}

func blankTile(title, description string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().
		Title(title).Description(description).Datasource(datasource()).Span(4).Height(4).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})).
		Unit(units.NoUnit).ColorScheme(fixedColor()).
		ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
		TextMode(common.BigValueTextModeValue).JustifyMode(common.BigValueJustifyModeCenter).
		Text(common.NewVizTextDisplayOptionsBuilder().ValueSize(boldSize).TitleSize(smallSize)).WideLayout(false).
		Orientation(common.VizOrientationHorizontal)
}

// orNothing gives a panel of words something to show without data: that there is nothing to tell, or that nobody can.
func orNothing(expr, known, nothing string) string {
	return otherwise(otherwise(expr, saying(known, nothing, "")), saying(constant(noFigure), "not known", ""))
}

func nothingStates(nothing string) []state {
	return []state{{nothing, nothing, plain}, {"not known", "not known", purple}}
}

// wordsTile shows the label "text" of one series in bold, under its label "progress" if it has one.
func wordsTile(title, description, expr, nothing, color string, states ...state) *stat.PanelBuilder {
	// Grafana would show the field's name above the text if there were a number beside it, or no other words.
	expr = fmt.Sprintf(`label_replace(group by (text, progress) (%s), "progress", "none", "progress", "")`,
		orNothing(expr, oneCluster().whileSeeing(noFigure), nothing))
	return blankTile(title, description).WithTarget(tableQuery("A", expr)).
		WithTransformation(organize(map[string]string{}, "Time", "Value")).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Values(true).Fields("/^text$/").Calcs([]string{"last"})).
		ColorScheme(fixedColor().FixedColor(color)).Mappings(mapping(append(nothingStates(nothing), append(states, state{"none", " ", plain})...)...))
}

func tableQuery(refID, expr string) *prometheus.DataqueryBuilder {
	return query(refID, expr, "").Instant().Format(prometheus.PromQueryFormatTable)
}

// bands draws a band for each series. A gap in the data stays a gap.
func bands(title, description string, states []dashboard.ValueMapping, expr, legend string) *statetimeline.PanelBuilder {
	return statetimeline.NewPanelBuilder().
		Title(title).Description(description).Datasource(datasource()).Span(24).
		WithTarget(query("A", expr, legend)).
		Unit(units.NoUnit).ColorScheme(fixedColor()).Mappings(states).
		MergeValues(true).NeverSpanNulls().ShowValue(common.VisibilityModeAuto).AxisWidth(180).
		RowHeight(0.85).FillOpacity(80).LineWidth(0).DisablePagination().
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone))
}

func graph(title, description, unit string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().
		Title(title).Description(description).Datasource(datasource()).Span(8).Height(8).
		Unit(unit).AxisSoftMin(0).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		LineWidth(2).FillOpacity(10).ShowPoints(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

// counts is a graph of whole numbers, which move in steps.
func counts(title, description string) *timeseries.PanelBuilder {
	return graph(title, description, units.Short).Decimals(0).LineInterpolation(common.LineInterpolationStepAfter)
}
