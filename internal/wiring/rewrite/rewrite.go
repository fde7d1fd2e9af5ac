// Package rewrite writes a team's configuration, with rollcall wired in, to a directory of its own.
package rewrite

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"rollcall/internal/wiring"
	"rollcall/internal/wiring/amconfig"
	"rollcall/internal/wiring/promconfig"
	"rollcall/internal/wiring/yamledit"
	"rollcall/rules"
)

// MaxFileSize is the size of the largest configuration file that is read.
const MaxFileSize = 16 << 20

const (
	prometheusFile   = "prometheus.yml"
	alertmanagerFile = "alertmanager.yml"
)

// A Request says what to write, and from what.
type Request struct {
	Prometheus, Alertmanager *Source
	// Targets are rollcall's instances, as HOST:PORT.
	Targets []string
	Out     string
}

// A Result says what was written.
type Result struct {
	Files []string `json:"files"`
	// Links stand in for what the files name by relative paths.
	Links []string `json:"links,omitempty"`
	Diff  string   `json:"diff"`
	// Remaining are the problems that loading the files will not solve.
	Remaining []wiring.Problem `json:"remaining"`
	Notes     []string         `json:"notes,omitempty"`
}

// A Source is one of the team's files. It is never written to.
type Source struct {
	path, dir string
	doc       *yamledit.Document
}

// OpenPrometheus reads prometheus.yml.
func OpenPrometheus(path string) (*Source, error) {
	return open(path, func(s *Source) error {
		if s.doc.Get(yamledit.Path{"route"}) != nil || s.doc.Get(yamledit.Path{"groups"}) != nil || s.doc.Get(yamledit.Path{"kind"}) != nil {
			return errors.New("it is not a Prometheus configuration")
		}
		_, err := promconfig.Parse(s.doc.String())
		return err
	})
}

// OpenAlertmanager reads alertmanager.yml.
func OpenAlertmanager(path string) (*Source, error) {
	return open(path, func(s *Source) error {
		_, err := amconfig.Parse(s.doc.String())
		return err
	})
}

func open(path string, check func(*Source) error) (*Source, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	s := &Source{path: path}
	if s.dir, err = realPath(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if s.doc, err = yamledit.Parse(text); err == nil {
		err = check(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(text) > MaxFileSize {
		return "", fmt.Errorf("%s: larger than %d MiB, the limit for a configuration file", path, MaxFileSize>>20)
	}
	return string(text), err
}

// find gives the files that a path or a pattern in the source names.
func (s *Source) find(pattern string) []string {
	if filepath.IsAbs(pattern) {
		found, _ := filepath.Glob(pattern) // a pattern that is not one finds nothing
		return found
	}
	found, _ := filepath.Glob(filepath.Join(quoteGlob(s.dir), pattern))
	return found
}

// Files writes both servers' configuration, and rollcall's rules and template.
func Files(s *wiring.Survey, r Request) (*Result, error) {
	d, err := NewDraft(r)
	if err != nil {
		return nil, err
	}
	if _, err := d.Add(s); err != nil {
		return nil, err
	}
	return d.Write()
}

// A Draft gathers the wiring of any number of clusters in one set of files.
type Draft struct {
	Request
	out    *directory
	result Result
}

// NewDraft writes nothing.
func NewDraft(r Request) (*Draft, error) {
	out, err := newDirectory(r.Out, r.Prometheus, r.Alertmanager)
	if err != nil {
		return nil, err
	}
	if err := out.link(r.Prometheus); err != nil {
		return nil, err
	}
	return &Draft{Request: r, out: out, result: Result{Remaining: []wiring.Problem{}}}, out.link(r.Alertmanager)
}

// Add wires a cluster in, and returns the problems that this leaves it. After an error the draft is not fit to write.
func (d *Draft) Add(s *wiring.Survey) ([]wiring.Problem, error) {
	installation := s.Installation()
	if err := addJob(d.Prometheus, d.Targets, &installation); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Prometheus.path, err)
	}
	if err := addRules(d.Prometheus, d.out, &installation); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Prometheus.path, err)
	}
	if !installation.RulesSound {
		d.result.Notes = []string{fmt.Sprintf("Prometheus has rollcall's rules from %s. Replace them there with the %s that was written.", installation.RuleFile, rules.PrometheusFile)}
	}
	remaining, err := s.Fix(d.Alertmanager.doc, installation)
	if err == nil {
		err = addTemplate(d.Alertmanager, d.out)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Alertmanager.path, err)
	}
	d.result.Remaining = append(d.result.Remaining, remaining...)
	return remaining, nil
}

// Write writes every file, or none.
func (d *Draft) Write() (*Result, error) {
	if err := d.out.keepsClusters(alertmanagerFile, d.Alertmanager.doc.String()); err != nil {
		return nil, err
	}
	d.out.add(prometheusFile, d.Prometheus.doc.String(), private)
	d.out.add(alertmanagerFile, d.Alertmanager.doc.String(), private)
	d.result.Diff = d.Prometheus.doc.Diff(d.Prometheus.path, filepath.Join(d.Out, prometheusFile)) +
		d.Alertmanager.doc.Diff(d.Alertmanager.path, filepath.Join(d.Out, alertmanagerFile))
	return &d.result, d.out.write(&d.result)
}

func addTemplate(alertmanager *Source, out *directory) error {
	path := yamledit.Path{"templates"}
	var config struct{ Templates []string }
	if err := yamledit.Decode(alertmanager.doc.String(), &config); err != nil {
		return err
	}
	text, err := readFile(filepath.Join(alertmanager.dir, rules.TemplateFile)) // the team may have edited it
	if err != nil {
		text = rules.Template
	}
	out.add(rules.TemplateFile, text, public)
	isTemplate := func(file string) bool { return filepath.Base(file) == rules.TemplateFile }
	if slices.ContainsFunc(config.Templates, func(pattern string) bool {
		return covers(pattern, rules.TemplateFile) || isTemplate(pattern) || slices.ContainsFunc(alertmanager.find(pattern), isTemplate)
	}) {
		return nil
	}
	return yamledit.Insert(alertmanager.doc, path, yamledit.Last, rules.TemplateFile, "")
}

// covers reports whether a pattern takes in a file that lies beside the configuration.
func covers(pattern, name string) bool {
	matched, _ := filepath.Match(filepath.Clean(pattern), name)
	return matched
}
