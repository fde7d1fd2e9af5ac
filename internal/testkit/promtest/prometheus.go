// Package promtest runs real Prometheus and Alertmanager on loopback, with a webhook that keeps every notification.
//
//	alertmanager := promtest.StartAlertmanager(t, promtest.Shipped(t, "alertmanager.yml"))
//	prometheus := promtest.StartPrometheus(t, promtest.Options{
//		RuleFiles:    []string{promtest.Shipped(t, "rollcall.rules.yml")},
//		Jobs:         []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{daemon.Addr}}}}},
//		Alertmanager: alertmanager,
//	})
package promtest

import (
	"cmp"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/internal/testkit/testtool"
)

// Options describe a Prometheus.
type Options struct {
	// Program is another release than the default.
	Program   string
	RuleFiles []string
	// Interval is that of scrapes and evaluations. The default is 5 seconds.
	Interval time.Duration
	Jobs     []Job
	// Alertmanager may be nil.
	Alertmanager  *Alertmanager
	AlertRelabels []Relabel
}

// Job is an entry in scrape_configs.
type Job struct {
	Name           string         `yaml:"job_name"`
	Groups         []Group        `yaml:"static_configs"`
	Interval       model.Duration `yaml:"scrape_interval,omitempty"`
	HonorLabels    bool           `yaml:"honor_labels,omitempty"`
	ProxyURL       string         `yaml:"proxy_url,omitempty"`
	MetricRelabels []Relabel      `yaml:"metric_relabel_configs,omitempty"`
}

// Group is an entry in static_configs.
type Group struct {
	Targets []string          `yaml:"targets"`
	Labels  map[string]string `yaml:"labels,omitempty"`
}

// Relabel is a relabelling step.
type Relabel struct {
	SourceLabels []string `yaml:"source_labels,omitempty"`
	Regex        string   `yaml:"regex,omitempty"`
	TargetLabel  string   `yaml:"target_label,omitempty"`
	Replacement  string   `yaml:"replacement,omitempty"`
}

// Config is as much of prometheus.yml as the tests use.
type Config struct {
	Global    map[string]string `yaml:"global,omitempty"`
	RuleFiles []string          `yaml:"rule_files,omitempty"`
	Jobs      []Job             `yaml:"scrape_configs,omitempty"`
	Alerting  struct {
		Relabels      []Relabel            `yaml:"alert_relabel_configs,omitempty"`
		Alertmanagers []map[string][]Group `yaml:"alertmanagers,omitempty"`
	} `yaml:"alerting,omitempty"`
}

func (o Options) config() Config {
	interval := model.Duration(cmp.Or(o.Interval, 5*time.Second)).String()
	config := Config{
		Global:    map[string]string{"scrape_interval": interval, "evaluation_interval": interval},
		RuleFiles: o.RuleFiles,
		Jobs:      o.Jobs,
	}
	config.Alerting.Relabels = o.AlertRelabels
	if o.Alertmanager != nil {
		config.Alerting.Alertmanagers = []map[string][]Group{{"static_configs": {{Targets: []string{o.Alertmanager.Addr}}}}}
	}
	return config
}

// Prometheus is a running server. It is killed when the test ends.
type Prometheus struct{ server }

// StartPrometheus returns once the server answers queries. Its first scrapes follow some seconds later.
// Under -short it skips the test.
func StartPrometheus(t testing.TB, options Options) *Prometheus {
	t.Helper()
	p := NewPrometheus(t)
	p.Program = cmp.Or(options.Program, p.Program)
	p.Run(t, writeYAML(t, filepath.Join(t.TempDir(), "prometheus.yml"), options.config()))
	return p
}

// NewPrometheus has an address, and is yet to Run.
func NewPrometheus(t testing.TB) *Prometheus {
	t.Helper()
	testtool.SkipShort(t)
	return &Prometheus{newServer(t, "Prometheus", "prometheus")}
}

// Run starts the server on a file exactly as it is, in place of any earlier run and with none of its samples.
func (p *Prometheus) Run(t testing.TB, configFile string) {
	t.Helper()
	p.start(t, exec.Command(testtool.Path(t, p.Program),
		"--config.file="+configFile,
		"--storage.tsdb.path="+p.dataDir(),
		"--web.listen-address="+p.Addr,
	))
}

// Query evaluates an expression that gives a vector, now.
func (p *Prometheus) Query(t testing.TB, expr string) model.Vector {
	t.Helper()
	return query[model.Vector](t, p, "query", url.Values{"query": {expr}})
}

// QueryRange evaluates an expression at every step from start to end.
func (p *Prometheus) QueryRange(t testing.TB, expr string, start, end time.Time, step time.Duration) model.Matrix {
	t.Helper()
	return query[model.Matrix](t, p, "query_range", url.Values{
		"query": {expr},
		"start": {start.Format(time.RFC3339Nano)},
		"end":   {end.Format(time.RFC3339Nano)},
		"step":  {strconv.FormatFloat(step.Seconds(), 'f', -1, 64)},
	})
}

func query[Result model.Vector | model.Matrix](t testing.TB, p *Prometheus, route string, params url.Values) Result {
	t.Helper()
	var answer struct{ Data struct{ Result Result } }
	if err := p.getJSON("/api/v1/"+route+"?"+params.Encode(), &answer); err != nil {
		t.Fatalf("%s: %v", params.Get("query"), err)
	}
	return answer.Data.Result
}

// Await waits until an expression gives something, and returns the time at which it did.
func (p *Prometheus) Await(t testing.TB, within time.Duration, expr string) time.Time {
	t.Helper()
	testtool.Await(t, within, expr, func() error {
		if len(p.Query(t, expr)) == 0 {
			return fmt.Errorf("it is empty; the alerts are:\n%v", p.Query(t, "ALERTS"))
		}
		return nil
	})
	return time.Now()
}

// WantSoundRules fails the test if any rule has ever failed to evaluate.
func (p *Prometheus) WantSoundRules(t testing.TB) {
	t.Helper()
	for _, complaint := range []string{"Evaluating rule failed", "Expanding alert template failed"} {
		if line := p.logged(complaint); line != "" {
			t.Errorf("Prometheus logged: %s", line)
		}
	}
}
