package rules

import (
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/detector"
	"rollcall/internal/alert"
)

//go:embed rollcall.rules.yml.tmpl
var source string

// Options are what a team may change in the rules.
type Options struct {
	// Runbooks is where docs/runbooks can be read, and Grafana has the dashboards.
	Runbooks, Grafana string
	Interval          time.Duration
	// RulerDelay is how far in the past the ruler evaluates. Nil allows for anything up to a minute,
	// at the price that a dead daemon suppresses for that delay longer.
	RulerDelay *time.Duration
	// Expected clusters page when nothing is scraped for them, even if nothing ever was.
	// Retired ones are forgotten, with any page that they left open.
	Expected, Retired []string
	// InstanceLabels are further target labels that differ between the instances of one cluster.
	InstanceLabels []string
}

// Shipped returns the options that give [Prometheus].
func Shipped() Options {
	return Options{Runbooks: "docs/runbooks", Grafana: "http://localhost:3000", Interval: 5 * time.Second}
}

const (
	// longestInterval is what a brief page is held for, less a margin.
	longestInterval = time.Minute
	unknownDelay    = time.Minute
	longestDelay    = 5 * time.Minute
)

// Generate writes the rule file.
func Generate(o Options) (string, error) {
	if err := o.validate(); err != nil {
		return "", err
	}
	g := generator{o}
	var text strings.Builder
	err := template.Must(template.New("").Delims("[[", "]]").Funcs(g.functions()).Parse(source)).Execute(&text, g)
	return text.String(), err
}

func (o Options) validate() error {
	if o.Interval < time.Second || o.Interval > longestInterval {
		return errors.New("the interval must be from 1s to 1m: a longer one could miss a brief incident")
	}
	if o.RulerDelay != nil && (*o.RulerDelay < 0 || *o.RulerDelay > longestDelay || *o.RulerDelay%time.Second != 0) {
		return errors.New("the ruler's delay must be whole seconds, up to 5m")
	}
	for _, link := range []string{o.Runbooks, o.Grafana} {
		if u, err := url.Parse(link); err != nil || link == "" || u.User != nil || strings.ContainsAny(link, " '{}?#") {
			return errors.New("a link must be a URL with no password, query, fragment, space, quote or brace")
		}
	}
	for _, name := range o.InstanceLabels {
		if !model.LegacyValidation.IsValidLabelName(name) || slices.Contains([]string{ClusterLabel, "cluster_id", "alert", "reason", "advisory", "problem"}, name) {
			return fmt.Errorf("%q cannot be an instance's label", name)
		}
	}
	for _, name := range slices.Concat(o.Expected, o.Retired) {
		if name == "" || slices.Contains(o.Expected, name) && slices.Contains(o.Retired, name) {
			return fmt.Errorf("the cluster %q needs a name, and cannot be both expected and retired", name)
		}
	}
	return nil
}

// A generator is what the template is given.
type generator struct{ Options }

func (g generator) functions() template.FuncMap {
	return template.FuncMap{
		"now":    func(selector string) string { return selector + g.Offset() },
		"window": g.window,
		"last": func(selector string, seconds int) string {
			return "last_over_time(" + g.window(selector, seconds) + ")"
		},
		"raised": func(name alert.Name) string {
			return fmt.Sprintf("kafka_cluster_alert:rollcall_alert:raised{alert=%q}", name)
		},
		"instanceLabels": func(except ...string) string {
			all := slices.Concat(alert.InstanceLabels(), g.InstanceLabels)
			return strings.Join(slices.DeleteFunc(all, func(name string) bool { return slices.Contains(except, name) }), ", ")
		},
		"duration":    func(d time.Duration) model.Duration { return model.Duration(d) },
		"runbooks":    func() string { return strings.TrimRight(g.Runbooks, "/") },
		"grafana":     func() string { return strings.TrimRight(g.Grafana, "/") },
		"definition":  func(name string) alert.Definition { return alert.Name(name).Definition() },
		"words":       words,
		"blindness":   alert.Blindness,
		"meanwhile":   func() string { return alert.MeanwhileDoNot },
		"unexplained": func() string { return oneOf(alert.Unexplained()) },
		"unjudged": func() string {
			return oneOf(slices.DeleteFunc(detector.Reasons(), func(r detector.Reason) bool { return r.Verdict() != detector.Unknown || r == detector.NoData }))
		},
	}
}

// LookAhead is how far past its evaluation time a rule reads.
func (g generator) LookAhead() model.Duration {
	if g.RulerDelay == nil {
		return model.Duration(unknownDelay)
	}
	return model.Duration(*g.RulerDelay)
}

// Offset follows a selector that wants the newest sample.
func (g generator) Offset() string {
	if g.LookAhead() == 0 {
		return ""
	}
	return " offset -" + g.LookAhead().String()
}

// window selects the samples of the last so many seconds, and any newer.
func (g generator) window(selector string, seconds int) string {
	length := time.Duration(seconds) * time.Second
	if g.RulerDelay == nil {
		length += unknownDelay
	}
	return fmt.Sprintf("%s[%s]%s", selector, model.Duration(length), g.Offset())
}

// NotRetired follows the name of a series that remembers clusters.
func (g generator) NotRetired() string {
	if len(g.Retired) == 0 {
		return ""
	}
	return fmt.Sprintf("{%s!~%q}", ClusterLabel, oneOf(g.Retired))
}

func oneOf[Value ~string](values []Value) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(string(value))
	}
	return strings.Join(quoted, "|")
}

// words gives an alert's summary or action as an annotation's template, with a line for each cause.
func words(name alert.Name, annotation string) string {
	d, pick := name.Definition(), func(w alert.Words) string { return w.Summary }
	if annotation == "action" {
		pick = func(w alert.Words) string { return w.Action }
	}
	if len(d.Causes) == 0 {
		return pick(d.Words)
	}
	lines, keyword := []string{"{{ with $cause := $labels." + d.CauseLabel + " }}"}, "if"
	for _, c := range d.Causes {
		lines, keyword = append(lines, fmt.Sprintf("{{- %s eq $cause %q }}%s", keyword, c.Value, pick(c.Words))), "else if"
	}
	otherwise := pick(d.Words)
	if annotation == "summary" {
		otherwise += ": {{ $cause }}"
	}
	return strings.Join(append(lines, "{{- else }}"+otherwise+"{{ end }}{{ end }}"), "\n            ")
}
