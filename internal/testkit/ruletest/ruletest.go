// Package ruletest keeps a daemon's scrapes, and has promtool evaluate rules over them.
package ruletest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// A Timeline is scrapes at one interval, and what must be true of them.
type Timeline struct {
	Interval time.Duration

	slots   int
	samples map[string][]string
	wants   []want
}

type want struct {
	Expr    string         `yaml:"expr"`
	At      model.Duration `yaml:"eval_time"`
	Samples []sample       `yaml:"exp_samples"`
}

type sample struct {
	Labels string `yaml:"labels"`
	Value  int    `yaml:"value"`
}

// Now is the time of the latest slot.
func (tl *Timeline) Now() time.Duration { return time.Duration(tl.slots-1) * tl.Interval }

// Next opens a slot. A series that is not scraped in it goes stale.
func (tl *Timeline) Next() { tl.slots++ }

// Scrape adds a handler's series, with target labels such as `job="a",instance="b"`.
func (tl *Timeline) Scrape(handler http.Handler, target string) {
	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if !strings.HasPrefix(line, "rollcall_") {
			continue
		}
		if strings.Contains(target, `broker="`) {
			line = strings.NewReplacer("{broker=", "{exported_broker=", ",broker=", ",exported_broker=").Replace(line)
		}
		end := strings.LastIndex(line, "} ")
		tl.Add(line[:end]+","+target+"}", strings.TrimSpace(line[end+2:]))
	}
}

// Add gives a series its value in this slot.
func (tl *Timeline) Add(series, value string) {
	if tl.samples == nil {
		tl.samples = map[string][]string{}
	}
	values := tl.samples[series]
	tl.samples[series] = append(append(values, make([]string, tl.slots-1-len(values))...), value)
}

// Coast repeats the latest slot for so long.
func (tl *Timeline) Coast(length time.Duration) {
	more := int(length / tl.Interval)
	for series, values := range tl.samples {
		if len(values) == tl.slots {
			tl.samples[series] = append(values, slices.Repeat(values[tl.slots-1:], more)...)
		}
	}
	tl.slots += more
}

// Want has an expression give exactly these label sets, each with the value 1, at the latest slot.
func (tl *Timeline) Want(expr string, labelSets ...string) { tl.WantAt(tl.Now(), expr, labelSets...) }

// WantAt is Want at any time.
func (tl *Timeline) WantAt(at time.Duration, expr string, labelSets ...string) {
	w := want{Expr: expr, At: model.Duration(at), Samples: []sample{}}
	for _, labels := range labelSets {
		w.Samples = append(w.Samples, sample{"{" + labels + "}", 1})
	}
	tl.wants = append(tl.wants, w)
}

// notation writes values as promtool reads them.
func (tl *Timeline) notation(values []string) string {
	var words []string
	values = append(slices.Clone(values), make([]string, tl.slots-len(values))...)
	for start, end := 0, 0; start < len(values); start = end {
		for end < len(values) && values[end] == values[start] {
			end++
		}
		switch gap := end - start; {
		case values[start] != "":
			words = append(words, fmt.Sprintf("%s+0x%d", values[start], gap-1))
		case start == 0:
			words = append(words, fmt.Sprintf("_x%d", gap))
		case gap == 1:
			words = append(words, "stale")
		default:
			words = append(words, fmt.Sprintf("stale _x%d", gap-1))
		}
	}
	return strings.Join(words, " ")
}

var metricName = regexp.MustCompile(`\b[a-z_]+\b`)

// Check evaluates the rules at the interval, and fails on an unmet want or a rule that errs.
// It leaves out the annotations, whose queries would be most of the work.
func (tl *Timeline) Check(t testing.TB, rules File, interval time.Duration) {
	t.Helper()
	rules = rules.Edited(func(r *Rule) { r.Annotations = nil })
	ruleText := marshal(t, rules)
	read := metricName.FindAllString(ruleText+marshal(t, tl.wants), -1)
	type series struct{ Series, Values string }
	var input []series
	for _, name := range slices.Sorted(maps.Keys(tl.samples)) {
		if metric, _, _ := strings.Cut(name, "{"); slices.Contains(read, metric) {
			input = append(input, series{name, tl.notation(tl.samples[name])})
		}
	}
	dir := t.TempDir()
	testtool.Must(t, os.WriteFile(filepath.Join(dir, "rules.yml"), []byte(ruleText), 0o600))
	testtool.Must(t, os.WriteFile(filepath.Join(dir, "test.yml"), []byte(marshal(t, map[string]any{
		"rule_files": []string{"rules.yml"}, "evaluation_interval": model.Duration(interval),
		"tests": []map[string]any{{"interval": model.Duration(tl.Interval), "input_series": input, "promql_expr_test": tl.wants}},
	})), 0o600))
	if output, err := exec.Command(testtool.Path(t, "promtool"), "test", "rules", filepath.Join(dir, "test.yml")).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}

func marshal[T any](t testing.TB, content T) string {
	text, err := yaml.Marshal(content)
	testtool.Must(t, err)
	return string(text)
}
