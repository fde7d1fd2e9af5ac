package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"rollcall/internal/wiring"
	"rollcall/internal/wiring/classify"
	"rollcall/internal/wiring/promapi"
	"rollcall/internal/wiring/rewrite"
	"rollcall/internal/wiring/topology"
)

const (
	requestTimeout = 30 * time.Second
	resolveTimeout = 2 * time.Second
)

// An Answer is what the command found, and what it wrote.
type Answer struct {
	*wiring.Report
	Written *rewrite.Result `json:"written,omitempty"`
	// Candidates are the clusters that could be meant, if it cannot tell.
	Candidates []topology.Candidate `json:"candidates,omitempty"`

	offline, diffFollows bool
	// survey is kept for WriteAll.
	survey *wiring.Survey
}

// Wired reports whether there are no problems, or will be none once the written files are loaded.
func (a *Answer) Wired() bool {
	if a.Written != nil {
		return len(a.Written.Remaining) == 0
	}
	return len(a.Problems) == 0
}

// Run calls look only if it needs Kafka. With an error, it may give an answer that lists candidates.
func (c *Command) Run(ctx context.Context, args []string, look func() (wiring.Cluster, error)) (*Answer, error) {
	if err := c.validate(args); err != nil {
		return nil, err
	}
	if c.ruleFiles != nil {
		loaded, err := classify.Load(c.ruleFiles...)
		if err != nil {
			return nil, err
		}
		return &Answer{Report: wiring.OfRules(loaded, classify.Cluster{Brokers: c.brokers}, c.options), offline: true}, nil
	}

	request, err := c.request()
	if err != nil {
		return nil, err
	}
	survey, err := c.survey(ctx, look)
	if ambiguous, ok := errors.AsType[*topology.AmbiguousError](err); ok {
		problem := wiring.Problem{Problem: wiring.ClusterAmbiguous, Detail: err.Error(), Fix: "Pick one of the candidates with --match."}
		report := &wiring.Report{KafkaCluster: ambiguous.Cluster, Alerts: []wiring.Alert{}, Problems: []wiring.Problem{problem}, Warnings: []string{}}
		return &Answer{Report: report, Candidates: ambiguous.Candidates}, err
	}
	if err != nil {
		return nil, err
	}
	answer := &Answer{Report: survey.Report()}
	switch {
	case c.format == formatOperator:
		answer.Written, err = rewrite.Operator(survey, request)
	case c.out != "" && c.Deferred:
		answer.survey = survey
	case c.out != "":
		answer.Written, err = rewrite.Files(survey, request)
	}
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// WritesFiles reports whether --out is to add to the team's two files.
func (c *Command) WritesFiles() bool { return c.out != "" && c.format == formatFiles }

// WriteAll writes one set of files for the answers of deferred runs, and gives each what that leaves it.
// The last has the diff.
func (c *Command) WriteAll(answers []*Answer) error {
	if err := c.parseTargets(); err != nil {
		return err
	}
	request, err := c.request()
	if err != nil {
		return err
	}
	draft, err := rewrite.NewDraft(request)
	if err != nil {
		return err
	}
	remaining := make([][]wiring.Problem, len(answers))
	for i, a := range answers {
		if remaining[i], err = draft.Add(a.survey); err != nil {
			return fmt.Errorf("nothing was written: %s: %w", a.KafkaCluster, err)
		}
	}
	written, err := draft.Write()
	if err != nil {
		return err
	}
	for i, a := range answers {
		a.Written, a.diffFollows = new(*written), i < len(answers)-1 && written.Diff != ""
		if a.Written.Remaining = remaining[i]; a.diffFollows {
			a.Written.Diff = ""
		}
	}
	return nil
}

func (c *Command) request() (r rewrite.Request, err error) {
	r = rewrite.Request{Targets: c.targets, Out: c.out}
	if c.prometheusConfig != "" {
		if r.Prometheus, err = rewrite.OpenPrometheus(c.prometheusConfig); err != nil {
			return r, err
		}
	}
	if c.alertmanagerConfig != "" {
		r.Alertmanager, err = rewrite.OpenAlertmanager(c.alertmanagerConfig)
	}
	return r, err
}

func (c *Command) survey(ctx context.Context, look func() (wiring.Cluster, error)) (*wiring.Survey, error) {
	options := promapi.Options{HTTPConfigFile: c.httpConfig, Timeout: requestTimeout}
	prometheus, err := promapi.New("Prometheus", c.prometheus, options)
	if err != nil {
		return nil, err
	}
	defer prometheus.Close()
	alertmanager, err := promapi.New("Alertmanager", c.alertmanager, options)
	if err != nil {
		return nil, err
	}
	defer alertmanager.Close()

	// Kafka can take a while to answer, so a wrong URL is found first.
	if _, err := prometheus.Query(ctx, "vector(1)", time.Time{}); err != nil {
		return nil, err
	}
	if _, err := promapi.Get[struct{}](ctx, alertmanager, "/api/v2/status", nil); err != nil {
		return nil, err
	}
	cluster, err := look()
	if err != nil {
		return nil, err
	}
	resolve(ctx, cluster.Brokers)
	return wiring.Read(ctx, wiring.Servers{Prometheus: prometheus, Alertmanager: alertmanager}, cluster, c.options)
}

// resolve lets a target that goes by an IP address be matched to a broker that goes by a name.
func resolve(ctx context.Context, brokers []topology.Broker) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	var lookups sync.WaitGroup
	for i := range brokers {
		lookups.Go(func() { brokers[i].IPs, _ = net.DefaultResolver.LookupHost(ctx, brokers[i].Host) }) // it is only more evidence
	}
	lookups.Wait()
}
