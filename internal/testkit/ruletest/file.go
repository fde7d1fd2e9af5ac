package ruletest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// A File is a rule file.
type File struct{ Groups []Group }

// A Group is a rule group.
type Group struct {
	Name     string
	Interval model.Duration `yaml:",omitempty"`
	Rules    []Rule
}

// A Rule records or alerts.
type Rule struct {
	Record        string `yaml:",omitempty"`
	Alert         string `yaml:",omitempty"`
	Expr          string
	For           model.Duration    `yaml:",omitempty"`
	KeepFiringFor model.Duration    `yaml:"keep_firing_for,omitempty"`
	Labels        map[string]string `yaml:",omitempty"`
	Annotations   map[string]string `yaml:",omitempty"`
}

// Parse reads a rule file's text.
func Parse(t testing.TB, text string) (f File) {
	t.Helper()
	testtool.Must(t, yaml.Unmarshal([]byte(text), &f))
	return f
}

// Write returns the path of a copy.
func (f File) Write(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rollcall.rules.yml")
	testtool.Must(t, os.WriteFile(path, []byte(marshal(t, f)), 0o600))
	return path
}

// Rules are those of every group.
func (f File) Rules() (rules []Rule) {
	for _, g := range f.Groups {
		rules = append(rules, g.Rules...)
	}
	return rules
}

// Edited returns a copy with each rule changed.
func (f File) Edited(edit func(*Rule)) File {
	f.Groups = slices.Clone(f.Groups)
	for i := range f.Groups {
		rules := slices.Clone(f.Groups[i].Rules)
		for j := range rules {
			edit(&rules[j])
		}
		f.Groups[i].Rules = rules
	}
	return f
}

// WithNamespace adds a label to every rule, as prometheus-operator's enforcedNamespaceLabel does.
func (f File) WithNamespace() File {
	return f.Edited(func(r *Rule) { r.label("namespace", "monitoring") })
}

// WithRulerLabel adds a label to every recorded series, as Thanos Ruler does.
func (f File) WithRulerLabel() File {
	return f.Edited(func(r *Rule) {
		if r.Record != "" {
			r.label("ruler_cluster", "eu-1")
		}
	})
}

func (r *Rule) label(name, value string) {
	labels := map[string]string{name: value}
	maps.Copy(labels, r.Labels)
	r.Labels = labels
}
