package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// The colours of a panel of words, by the value of each series.
const (
	tonePlain = iota
	toneNotice
	toneWarning
	toneAlarm
	toneUnknown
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

func mapping(states map[int]state) []dashboard.ValueMapping {
	results := map[string]dashboard.ValueMappingResult{}
	for code, s := range states {
		results[strconv.Itoa(code)] = dashboard.ValueMappingResult{Text: &s.text, Color: &s.color}
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: results}}}
}

func (s scale) mapping() []dashboard.ValueMapping {
	states := map[int]state{}
	for code, state := range s {
		states[code] = state
	}
	return mapping(states)
}

func countdownMapping() []dashboard.ValueMapping {
	return mapping(map[int]state{
		pagingNow: {text: "now", color: red}, noPageDue: {text: "none due", color: plain}, pageUnknown: {text: "unknown", color: purple},
	})
}

// tile shows a value at the end of the time range. An instant query cannot show an old value as the present one.
func tile(title, description, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().
		Title(title).Description(description).Datasource(datasource()).Span(4).Height(4).
		WithTarget(query("A", expr, "{{text}}").Instant()).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})).
		Unit(units.NoUnit).ColorScheme(fixedColor()).
		ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
		TextMode(common.BigValueTextModeValue).JustifyMode(common.BigValueJustifyModeCenter).
		Orientation(common.VizOrientationHorizontal)
}

// wordsTile shows the label "text" of each series. Grafana leaves such a panel blank without
// data, so the query itself says when there is nothing to tell, and when nobody can.
func wordsTile(title, description, expr, nothing string) *stat.PanelBuilder {
	expr = otherwise(expr, saying(oneCluster().whileSeeing(tonePlain), nothing, ""))
	expr = otherwise(expr, saying(constant(toneUnknown), "unknown", ""))
	tones := scale{
		tonePlain: {color: plain}, toneNotice: {color: blue}, toneWarning: {color: orange},
		toneAlarm: {color: red}, toneUnknown: {color: purple},
	}
	return tile(title, description, expr).TextMode(common.BigValueTextModeName).Mappings(tones.mapping())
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
