package wiring

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	alerts "rollcall/internal/alert"
	"rollcall/internal/report"
	"rollcall/internal/wiring/amconfig"
	"rollcall/internal/wiring/classify"
	"rollcall/internal/wiring/promapi"
	"rollcall/internal/wiring/topology"
	"rollcall/rules"
)

const (
	// ScrapeInterval is what rollcall is given.
	ScrapeInterval = 5 * time.Second
	// SlowestScrape still lets a page arrive within a minute.
	SlowestScrape = 30 * time.Second
	// ruleInterval is that of the shipped rule group.
	ruleInterval = 5 * time.Second
)

// An Installation is how Prometheus has rollcall.
type Installation struct {
	// Job is that of the instance that is scraped most often. It is empty if none is scraped.
	Job string
	// OwnJob is set if the job scrapes nothing but rollcall.
	OwnJob bool
	// Interval is 0 where it is not known.
	Interval time.Duration
	// RuleFile is where Prometheus has rollcall's rules, if it has any, and RulesSound is whether they are all there and work.
	RuleFile   string
	RulesSound bool

	missing, failing []string
	ruleInterval     time.Duration
	// labels are those of rollcall's alerting rules.
	labels map[string]Labels
	// carried are the labels of rollcall's own series that its alerts keep.
	carried Labels
	// older is set for rules of a release that had no RollcallDegraded, and whose alerts kept no target label.
	older          bool
	otherClusters  []string
	noAlertmanager bool
}

// Installation is how Prometheus had rollcall.
func (s *Survey) Installation() Installation { return s.rollcall }

func isOwn(alert string) bool { return slices.Contains(rules.Alerts(), alert) }

func (s *Survey) readInstallation(ctx context.Context, client *promapi.Client, groups []promapi.RuleGroup) error {
	in := &s.rollcall
	in.noteRules(groups)
	instances, err := topology.Query(ctx, client, "rollcall_up")
	if err != nil {
		return err
	}
	for _, instance := range instances {
		if name := instance[rules.ClusterLabel]; name != s.cluster.Name {
			in.otherClusters = append(in.otherClusters, name)
			continue
		}
		interval, err := s.scrapeInterval(ctx, client, instance["job"])
		if err != nil {
			return err
		}
		if in.Job == "" || interval < in.Interval {
			in.Job, in.Interval, in.carried = instance["job"], interval, maps.Clone(instance)
			maps.DeleteFunc(in.carried, func(name, _ string) bool { return name == "__name__" || slices.Contains(alerts.InstanceLabels(), name) })
		}
	}
	slices.Sort(in.otherClusters)
	in.otherClusters = slices.Compact(in.otherClusters)
	others, err := topology.Query(ctx, client, fmt.Sprintf("up{job=%q} == 1 unless on (job, instance) rollcall_up", in.Job))
	in.OwnJob = len(others) == 0
	return err
}

// scrapeInterval measures what it cannot read: under the operator, a job's label is not its name.
func (s *Survey) scrapeInterval(ctx context.Context, client *promapi.Client, job string) (time.Duration, error) {
	if i := s.prometheus.Job(job); i >= 0 {
		return s.prometheus.Interval(s.prometheus.Jobs[i]), nil
	}
	gaps, err := client.Query(ctx, fmt.Sprintf("min(idelta(rollcall_last_step_timestamp_seconds{job=%q}[15m]))", job), time.Time{})
	if err != nil || len(gaps) == 0 {
		return 0, err
	}
	return promapi.Seconds(gaps[0].Value).Duration().Round(5 * time.Second), nil
}

func (in *Installation) noteRules(groups []promapi.RuleGroup) {
	in.labels, in.ruleInterval = map[string]Labels{}, ruleInterval
	shipped, _ := classify.Read(rules.PrometheusFile, strings.NewReader(rules.Prometheus))
	for _, r := range shipped {
		in.labels[r.Alert] = r.Labels
	}
	loaded := map[string]bool{}
	var read []string
	for _, g := range groups {
		for _, r := range g.Rules {
			if !isOwn(r.Name) && (r.Type != promapi.Recording || !strings.Contains(r.Name, ":rollcall")) {
				continue
			}
			loaded[r.Name], in.RuleFile, in.labels[r.Name] = true, g.File, r.Labels
			in.ruleInterval, read = max(in.ruleInterval, g.Interval.Duration()), append(read, metrics(r.Query)...)
			if r.Health == promapi.HealthErr {
				in.failing = append(in.failing, fmt.Sprintf("%s (%.200s)", r.Name, r.LastError))
			}
		}
	}
	read = slices.DeleteFunc(read, func(name string) bool { return !strings.Contains(name, ":rollcall") })
	for _, name := range slices.Concat(rules.Sources(), rules.Pages(), read) {
		if !loaded[name] && !slices.Contains(in.missing, name) {
			in.missing = append(in.missing, name)
		}
	}
	in.older = in.RuleFile != "" && !loaded[rules.RollcallDegraded]
	in.RulesSound = len(in.missing)+len(in.failing) == 0 && in.ruleInterval <= SlowestScrape
}

// own gives one of rollcall's alerts about this cluster as Alertmanager gets it, or nil if it does not.
func (s *Survey) own(name string) Labels {
	if name == rules.RollcallDegraded && s.rollcall.older {
		return nil
	}
	return s.ownWith(name, Labels{rules.ClusterLabel: s.cluster.Name})
}

func (s *Survey) ownWith(name string, labels Labels) Labels {
	if !s.rollcall.older {
		for label, value := range s.rollcall.carried {
			labels[label] = cmp.Or(labels[label], value)
		}
	}
	maps.Copy(labels, s.rollcall.labels[name])
	labels[amconfig.AlertName] = name
	return s.prometheus.Send(labels)
}

// source gives the alert that fires while a broker of the named cluster restarts: that broker's own, or for NoBroker the cluster's.
func (s *Survey) source(cluster string, broker topology.BrokerID) Labels {
	if broker == topology.NoBroker {
		return s.ownWith(rules.KafkaRestartInProgress, Labels{rules.ClusterLabel: cluster})
	}
	return s.ownWith(rules.KafkaBrokerRestarting, Labels{rules.ClusterLabel: cluster, rules.BrokerLabel: fmt.Sprint(broker)})
}

// anyBroker lists NoBroker and each broker: one for each of this cluster's sources.
func (s *Survey) anyBroker() []topology.BrokerID {
	ids := []topology.BrokerID{topology.NoBroker}
	for _, b := range s.cluster.Brokers {
		ids = append(ids, b.ID)
	}
	return ids
}

// sourcesFire reports whether a restart would raise the sources at all.
func (s *Survey) sourcesFire() bool {
	return s.rollcall.Job != "" && len(s.rollcall.missing)+len(s.rollcall.failing) == 0 && !s.rollcall.noAlertmanager
}

func (s *Survey) checkPrometheus(ps *problemList) {
	in := s.rollcall
	job, interval := in.Job, in.Interval
	if in.Job == "" {
		// A slow job may be yet to scrape for the first time.
		if i := s.prometheus.Job("rollcall"); i >= 0 {
			job, interval = "rollcall", s.prometheus.Interval(s.prometheus.Jobs[i])
		}
		detail := fmt.Sprintf("Prometheus scrapes no rollcall whose ROLLCALL_CLUSTER_NAME is %q.", s.cluster.Name)
		if len(in.otherClusters) > 0 {
			detail += fmt.Sprintf(" It scrapes those named %q.", in.otherClusters)
		}
		ps.add(NotScraped, detail, "Run rollcall, and scrape it every 5s. `rollcall wire --target HOST:PORT --out DIR` writes the job.")
	}
	if interval > SlowestScrape {
		ps.add(ScrapedTooSlowly, fmt.Sprintf("rollcall is scraped too slowly: every %s, in the job %q. Pages come late, and one failed scrape ends suppression.", report.Duration(interval), job),
			"Give its job scrape_interval: 5s."+written)
	}
	const load = "Load " + rules.PrometheusFile + " as it is shipped." + written
	switch {
	case in.RuleFile == "" && len(in.missing) > 0:
		ps.add(RulesMissing, "rollcall's rules are missing: Prometheus has not loaded them, so nothing pages and nothing is held.", load)
	case len(in.missing) > 0:
		ps.add(RulesMissing, fmt.Sprintf("Some of rollcall's rules are missing from %s: %s.", in.RuleFile, strings.Join(in.missing, ", ")), load)
	}
	if len(in.failing) > 0 {
		ps.add(RulesUnhealthy, "rollcall's rules are unhealthy. These fail: "+strings.Join(in.failing, ", ")+".", load)
	}
	if in.ruleInterval > SlowestScrape {
		ps.add(RulesUnhealthy, fmt.Sprintf("rollcall's rules are evaluated only every %s, so pages come late.", report.Duration(in.ruleInterval)), load)
	}
	if in.noAlertmanager {
		ps.add(AlertmanagerMissing, "Prometheus sends its alerts to no Alertmanager.", "List Alertmanager under alerting.alertmanagers in prometheus.yml.")
	}
	for _, name := range slices.Concat(rules.Sources(), rules.Pages()) {
		sent := s.ownWith(name, Labels{rules.ClusterLabel: s.cluster.Name, rules.BrokerLabel: "1"})
		if sent[amconfig.AlertName] != name || sent[rules.ClusterLabel] != s.cluster.Name || name == rules.KafkaBrokerRestarting && sent[rules.BrokerLabel] != "1" {
			ps.about(name, AlertsRelabelled, "would be dropped by alert_relabel_configs, or lose a label that rollcall needs.",
				"Have those steps leave rollcall's alerts, and their kafka_cluster and broker labels, alone.")
		}
	}
}
