package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grafana/grafana-foundation-sdk/go/units"
	"github.com/prometheus/common/model"

	"rollcall/internal/testkit/promtest"
)

// A viewer does with a dashboard's queries what Grafana would, for one cluster.
type viewer struct {
	t          *testing.T
	prometheus *promtest.Prometheus
	cluster    string
}

func (v viewer) interpolate(expr string) string {
	return strings.NewReplacer(
		"${kafka_cluster:regex}", regexp.QuoteMeta(v.cluster), "$kafka_cluster", v.cluster,
		"$job", ".+", "$__range", "1h", "$__rate_interval", "20s",
	).Replace(expr)
}

// latest is the right-hand edge of a panel.
func (v viewer) latest(q target) model.Vector {
	if q.Instant {
		return v.prometheus.Query(v.t, v.interpolate(q.Expr))
	}
	var vector model.Vector
	now := time.Now()
	for _, series := range v.prometheus.QueryRange(v.t, v.interpolate(q.Expr), now, now, time.Second) {
		vector = append(vector, &model.Sample{Metric: series.Metric, Value: series.Values[0].Value})
	}
	return vector
}

var legendLabel = regexp.MustCompile(`\{\{\w+\}\}`)

func legend(format string, labels model.Metric) string {
	return legendLabel.ReplaceAllStringFunc(format, func(name string) string {
		return string(labels[model.LabelName(strings.Trim(name, "{}"))])
	})
}

func mapped(value string, mappings []valueMapping) (text string, found bool) {
	for _, m := range mappings {
		if result, found := m.Options[value]; found {
			return result.Text, true
		}
	}
	return value, false
}

// word is a value as its field shows it. Times are to the minute, since they pass during the test.
func word(value model.SampleValue, unit string, mappings []valueMapping) string {
	if text, found := mapped(value.String(), mappings); found {
		return text
	}
	if unit == units.DurationSeconds || unit == units.DurationInHoursMinutesSeconds {
		if value < 90 {
			return "<2m"
		}
		return fmt.Sprintf("%.0fm", float64(value)/60)
	}
	return strconv.FormatFloat(math.Round(float64(value)*100)/100, 'f', -1, 64)
}

// read puts a panel into words.
func (v viewer) read(p panel) string {
	var parts []string
	field := p.FieldConfig.Defaults
	for _, q := range p.Targets {
		var series []string
		for _, s := range v.latest(q) {
			text := legend(q.LegendFormat, s.Metric) + " " + word(s.Value, field.Unit, field.Mappings)
			if q.Format == "table" {
				text = v.readLine(p, s)
			}
			series = append(series, strings.TrimSpace(text))
		}
		parts = append(parts, slices.Sorted(slices.Values(series))...)
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// readLine puts a row of a list, or a tile of words, into words.
func (v viewer) readLine(p panel, s *model.Sample) string {
	text := string(s.Metric["text"])
	beside, _ := mapped(string(s.Metric["progress"]), p.FieldConfig.Defaults.Mappings)
	if p.shows("Value") {
		unit, mappings := p.overridesOf(v.t, p.columnTitle("Value"))
		beside = word(s.Value, unit, mappings)
	}
	if strings.TrimSpace(beside) == "" {
		return text
	}
	return text + " (" + beside + ")"
}

// readRow puts the cluster's row of a table into words.
func (v viewer) readRow(table panel) string {
	var cells []string
	for _, q := range table.Targets {
		title := table.columnTitle("Value #" + q.RefID)
		unit, mappings := table.overridesOf(v.t, title)
		for _, s := range v.latest(q) {
			if string(s.Metric["kafka_cluster"]) == v.cluster {
				cells = append(cells, strings.TrimSpace(title+" "+word(s.Value, unit, mappings)+" "+string(s.Metric["reason"])))
			}
		}
	}
	return strings.Join(cells, " | ")
}
