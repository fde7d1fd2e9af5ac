package wiring_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/promapi"
	"rollcall/internal/wiring/topology"
	"rollcall/rules"
)

// The clusters here are simulated, and the exporters are stand-ins.

const plainAlertmanager = `
route:
  receiver: office
  group_wait: 1s
  routes:
    - {matchers: [team=kafka], receiver: kafka, group_by: ["..."]}
receivers:
  - {name: office, webhook_configs: [{url: $WEBHOOK/hunter2}]}
  - {name: kafka, webhook_configs: [{url: $WEBHOOK/hunter2}]}
`

const unwired = "rollcall_not_scraped rules_missing page_misrouted source_notifies noise_not_held for_too_short group_interval_too_long "

func simulate(t *testing.T, name string) (*sim.Server, *rollcalltest.Daemon) {
	server, err := sim.Serve(sim.New(sim.Spec{ClusterID: fmt.Sprintf("%x", name), Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server, serve(t, name, strings.Join(server.Addrs(), ","))
}

// team starts a site with the given rules, as name and expression, and jobs. In a job's targets, # stands for 1, 2 and 3.
func team(t *testing.T, alertmanager, morePrometheus string, alerts [][2]string, jobs map[string][]string) *site {
	t.Parallel()
	s := newSite(t)
	s.write(t, "alertmanager.yml", alertmanager)
	text := "groups:\n- name: team\n  rules:\n"
	for _, a := range alerts {
		kind := "alert"
		if strings.Contains(a[0], ":") {
			kind = "record"
		}
		text += fmt.Sprintf("  - {%s: %q, expr: %q, labels: {team: kafka}}\n", kind, a[0], a[1])
	}
	s.write(t, "team.rules.yml", text)

	text, targets := "global: {scrape_interval: 2s, evaluation_interval: 2s, external_labels: {cluster: k8s-eu}}\nrule_files: [team.rules.yml]\nscrape_configs:\n", 0
	for name, groups := range jobs {
		text += fmt.Sprintf("- job_name: %s\n  proxy_url: $EXPORTERS\n  static_configs:\n", name)
		for _, group := range groups {
			for n := 1; n == 1 || n <= 3 && strings.Contains(group, "#"); n++ {
				host, more, _ := strings.Cut(strings.ReplaceAll(group, "#", fmt.Sprint(n)), " ")
				text, targets = text+fmt.Sprintf("  - {targets: [\"%s:9404\"], labels: {%s}}\n", host, more), targets+1
			}
		}
	}
	s.write(t, "prometheus.yml", text+"alerting:\n  alertmanagers: [{static_configs: [{targets: [\"$ALERTMANAGER\"]}]}]\n"+morePrometheus)
	s.start(t, s.dir, targets)
	return s
}

func (s *site) restartBroker1(cluster *sim.Server) {
	cluster.Do(func(c *sim.Cluster) { c.Stop(1) })
	s.exporters.trouble.Store(true)
}

const (
	underReplicated = "kafka_server_replicamanager_underreplicatedpartitions"
	offline         = "kafka_controller_kafkacontroller_offlinepartitionscount > 0"
)

func TestASecondClusterAddsToTheFirst(t *testing.T) {
	const odd, oddCluster = `URP > 0 (a|b) "q" \d+ {x}, .*`, `us.*|"x"\`
	s := team(t, plainAlertmanager, "", [][2]string{
		{odd, underReplicated + " > 0"},
		{"kafka_cr:urp:sum", "sum by (kafka_cr) (" + underReplicated + ")"},
		{"Recorded", "kafka_cr:urp:sum > 0"},
		{"ByTopic", "sum by (kafka_cr, topic) (kafka_topic_partition_under_replicated_partition) > 0"},
		{"TargetDown", "up == 0"},
		{"Offline", offline},
	}, map[string][]string{
		"pods":     {"eu-# kafka_cr: eu, pod: eu-kafka-#", "us-# pod: us-kafka-#, kafka_cr: '" + oddCluster + "'", "web-1 pod: web-1"},
		"exporter": {"eu-exporter kafka_cr: eu", "us-exporter kafka_cr: '" + oddCluster + "'"},
	})
	euCluster, eu := simulate(t, "eu")
	_, us := simulate(t, oddCluster)
	s.check(t, eu, unwired).wantHeld(t)
	s.dir = s.fix(t, eu, 0)
	s.start(t, s.fix(t, us, 0), 9)
	s.awaitRollcall(t, 2)
	s.check(t, eu, "").wantHeld(t, odd, "Recorded", "ByTopic", "TargetDown")
	s.check(t, us, "").wantHeld(t, odd, "Recorded", "ByTopic", "TargetDown")

	s.restartBroker1(euCluster)
	held := []labels{{"alertname": "TargetDown", "pod": "eu-kafka-1"}}
	for _, name := range []string{odd, "Recorded", "ByTopic"} {
		held = append(held, labels{"alertname": name, "kafka_cr": "eu"})
		s.awaitSent(t, "kafka", labels{"alertname": name, "kafka_cr": oddCluster})
	}
	for _, pod := range []string{"eu-kafka-3", "us-kafka-1", "web-1"} {
		s.awaitSent(t, "kafka", labels{"alertname": "TargetDown", "pod": pod})
	}
	s.awaitSent(t, "kafka", labels{"alertname": "Offline", "kafka_cr": "eu"})
	s.awaitInhibited(t, held...)
	s.wantUnsent(t, append(held, labels{"alertname": rules.KafkaRestartInProgress}, labels{"alertname": rules.KafkaBrokerRestarting})...)
}

func TestWhatCannotBeToldIsAskedAndThenRemembered(t *testing.T) {
	s := team(t, plainAlertmanager, "", [][2]string{
		{"Behind", "sum by (job) (" + underReplicated + ") > 0"},
		{"Spans", "sum(" + underReplicated + ") > 0"},
		{"Gone", `up{job=~"kafka.*"} == 0`},
		{"Offline", offline},
	}, map[string][]string{"kafka-a": {"ant-1", "bee-2", "cat-9"}, "kafka-b": {"other-#"}})
	cluster, daemon := simulate(t, "orders")
	const match = "--match=job=kafka-a"
	if asked := s.run(t, daemon, 2).Stderr; !strings.Contains(asked, `--match 'job="kafka-a"'`) || !strings.Contains(asked, `--match 'job="kafka-b"'`) {
		t.Errorf("it does not list the clusters: %s", asked)
	}
	said := s.check(t, daemon, unwired+"spans_clusters broker_unknown", match)
	if edit := "sum by (job) (" + underReplicated + ")"; !strings.Contains(said.Stdout, edit) || !strings.Contains(said.Stdout, "--broker '1=instance=") {
		t.Errorf("it shows neither the edit nor the flag:\n%s", said.Stdout)
	}
	s.fix(t, daemon, 1, match)
	s.run(t, daemon, 2, match, "--never-hold=Span")
	s.run(t, daemon, 2, match, "--pager=none")
	if warned := s.run(t, daemon, 1, match, "--hold=Offline").Stdout; !strings.Contains(warned, "Warning: --hold Offline holds an alert for harm") {
		t.Errorf("there is no warning:\n%s", warned)
	}

	s.start(t, s.fix(t, daemon, 0, match, "--never-hold=Spans", "--pager=office",
		`--broker=1=instance="ant-1:9404"`, `--broker=2=instance=~"cat.*"`, `--broker=3=instance=bee-2:9404`), 6)
	s.awaitRollcall(t, 1)
	s.check(t, daemon, "").wantHeld(t, "Behind", "Gone")
	if to := tool(t, "amtool", "config", "routes", "test", "--config.file", s.path("alertmanager.yml"), "alertname=KafkaIncident", "kafka_cluster=orders"); to != "office\n" {
		t.Errorf("KafkaIncident goes to %s", to)
	}
	s.restartBroker1(cluster)
	held := []labels{{"alertname": "Behind", "job": "kafka-a"}, {"alertname": "Gone", "instance": "ant-1:9404"}}
	s.awaitInhibited(t, held...)
	s.awaitSent(t, "kafka", labels{"alertname": "Spans"})
	s.awaitSent(t, "kafka", labels{"alertname": "Behind", "job": "kafka-b"})
	s.wantUnsent(t, held...)
}

func TestNothingNamesTheOnlyCluster(t *testing.T) {
	s := team(t, plainAlertmanager, "", [][2]string{
		{"ByUnit", "sum by (unit) (" + underReplicated + ") >= 1"},
		{"ByTopic", "sum by (topic) (kafka_topic_partition_under_replicated_partition) >= 1"},
		{"NotExportedYet", "max by (unit) (rate(kafka_server_replicamanager_isrshrinks_total[5m])) > 0"},
		{"AgentGone", "up < 1"},
		{"NoneLeft", `sum(up{job="jmx"}) < 1`},
		{"Offline", offline},
	}, map[string][]string{"jmx": {"vm-# unit: kafka/#"}, "exporter": {"exporter"}})
	_, daemon := simulate(t, "kafka")
	s.check(t, daemon, unwired).wantHeld(t)

	t.Run("it never edits in place", func(t *testing.T) {
		before := testtool.ReadFile(t, s.path("alertmanager.yml"))
		s.run(t, daemon, 2, "--target", daemon.Addr, "--out", s.dir, "--prometheus-config", s.path("prometheus.yml"), "--alertmanager-config", s.path("alertmanager.yml"))
		if entries, _ := os.ReadDir(s.dir); len(entries) != 3 || testtool.ReadFile(t, s.path("alertmanager.yml")) != before {
			t.Errorf("the directory has changed: %v", entries)
		}
	})
	t.Run("the operator's values make a configuration", func(t *testing.T) { checkOperator(t, s, daemon) })

	s.start(t, s.fix(t, daemon, 0), 4)
	s.awaitRollcall(t, 1)
	s.check(t, daemon, "").wantHeld(t, "ByUnit", "ByTopic", "NotExportedYet", "AgentGone")
}

func checkOperator(t *testing.T, s *site, daemon *rollcalltest.Daemon) {
	out := t.TempDir()
	s.run(t, daemon, 0, "--format=operator", "--target", daemon.Addr, "--out", out)
	config := promtest.ReadYAML[struct {
		Alertmanager struct{ Config map[string]any }
	}](t, filepath.Join(out, "values.yaml")).Alertmanager.Config
	config["receivers"] = []labels{{"name": "office"}, {"name": "kafka"}, {"name": "nobody"}}
	merged, err := yaml.Marshal(config)
	testtool.Must(t, err)
	testtool.Must(t, os.WriteFile(filepath.Join(out, "merged.yml"), merged, 0o600))
	if to := tool(t, "amtool", "config", "routes", "test", "--config.file", filepath.Join(out, "merged.yml"), "alertname=KafkaIncident", "kafka_cluster=kafka"); to != "kafka\n" {
		t.Errorf("KafkaIncident goes to %s", to)
	}
	if !strings.Contains(string(merged), "ByUnit") {
		t.Errorf("the values hold nothing:\n%s", merged)
	}
	resources := testtool.ReadFile(t, filepath.Join(out, "resources.yaml"))
	if !strings.Contains(resources, "kind: ScrapeConfig") || !strings.Contains(resources, daemon.Addr) {
		t.Errorf("nothing scrapes rollcall:\n%s", resources)
	}
	var rule struct{ Spec yaml.Node }
	testtool.Must(t, yaml.Unmarshal([]byte(resources), &rule))
	spec, err := yaml.Marshal(&rule.Spec)
	testtool.Must(t, err)
	testtool.Must(t, os.WriteFile(filepath.Join(out, "rules.yml"), spec, 0o600))
	tool(t, "promtool", "check", "rules", filepath.Join(out, "rules.yml"))
}

func TestTheReleasedAllowListAndARecipeCountAsWired(t *testing.T) {
	shipped := rules.Alertmanager
	for _, name := range []string{"default", "pager", "ticket"} {
		shipped = strings.Replace(shipped, "- name: "+name+"\n", "- name: "+name+"\n    webhook_configs: [{url: $WEBHOOK}]\n", 1)
	}
	_, recipe, _ := strings.Cut(testtool.ReadFile(t, promtest.Shipped(t, "recipes/strimzi.yml")), "alerting:\n")
	const pod = "strimzi_io_cluster: my-cluster, strimzi_io_name: my-cluster-kafka, kubernetes_pod_name: my-cluster-kafka-#, namespace: "
	s := team(t, shipped, recipe, [][2]string{
		{"UnderReplicatedPartitions", underReplicated + " > 0"},
		{"ScrapeProblem", `up{kubernetes_pod_name=~".+-kafka-[0-9]+"} == 0`},
		{"OfflinePartitions", offline},
	}, map[string][]string{"pods": {"a-# " + pod + "orders", "b-# " + pod + "billing"}})
	_, daemon := simulate(t, "orders/my-cluster")
	s.write(t, "team.rules.yml", strings.ReplaceAll(testtool.ReadFile(t, s.path("team.rules.yml")), ", labels:", ", for: 1m, labels:"))
	s.write(t, rules.PrometheusFile, rules.Prometheus)
	s.write(t, "prometheus.yml", strings.NewReplacer("[team.rules.yml]", "['*.rules.yml']",
		"scrape_configs:\n", fmt.Sprintf("scrape_configs:\n- {job_name: rollcall, static_configs: [{targets: [%q]}]}\n", daemon.Addr),
	).Replace(testtool.ReadFile(t, s.path("prometheus.yml"))))
	s.start(t, s.dir, 6)
	s.awaitRollcall(t, 1)

	s.check(t, daemon, "").wantHeld(t, "UnderReplicatedPartitions", "ScrapeProblem")
	out := s.fix(t, daemon, 0)
	for _, name := range []string{"prometheus.yml", "alertmanager.yml"} {
		if testtool.ReadFile(t, s.path(name)) != testtool.ReadFile(t, filepath.Join(out, name)) {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestAnUpgradeIsWiredAtEachStep(t *testing.T) {
	// As released, no route names RollcallDegraded. The first route is the team's, and takes what has its label.
	released := strings.NewReplacer("RollcallDegraded|", "", "  routes:\n", "  routes:\n    - {matchers: [env=lab], receiver: default}\n",
		"- name: pager\n", "- name: pager\n    webhook_configs: [{url: $WEBHOOK}]\n", "- name: ticket\n", "- name: ticket\n    webhook_configs: [{url: $WEBHOOK}]\n",
	).Replace(rules.Alertmanager)
	s := team(t, released, "", [][2]string{{"Offline", offline}}, map[string][]string{"kafka": {"a-# kafka_cluster: orders"}})
	_, daemon := simulate(t, "orders")
	unscraped := testtool.ReadFile(t, s.path("prometheus.yml"))
	load := func(ruleFile, env string) {
		s.write(t, rules.PrometheusFile, ruleFile)
		s.write(t, "prometheus.yml", strings.NewReplacer("[team.rules.yml]", "['*.rules.yml']",
			"scrape_configs:\n", fmt.Sprintf("scrape_configs:\n- {job_name: rollcall, static_configs: [{targets: [%q], labels: {env: %s}}]}\n", daemon.Addr, env),
		).Replace(unscraped))
		s.start(t, s.dir, 3)
		s.prometheus.Await(t, patience, fmt.Sprintf(`count(rollcall_up) == 1 and on () rollcall_up{env=%q}`, env))
	}
	flags := []string{"--pager=pager", "--tickets=ticket"}

	load(testtool.ReadFile(t, promtest.Shipped(t, "testdata/released.rules.yml")), "lab")
	s.check(t, daemon, "", flags...)
	load(rules.Prometheus, "lab")
	s.check(t, daemon, "page_misrouted ticket_misrouted", flags...)
	load(rules.Prometheus, "prod")
	if said := s.check(t, daemon, "ticket_misrouted", flags...); !strings.Contains(said.Stdout, rules.RollcallDegraded) {
		t.Errorf("it does not name the new ticket:\n%s", said.Stdout)
	}
	s.fix(t, daemon, 0, flags...)
}

func TestInhibitRulesThatHoldTooMuchAreNarrowed(t *testing.T) {
	s := team(t, plainAlertmanager+`
inhibit_rules:
  - source_match: {alertname: KafkaRestartInProgress}
    target_match_re: {alertname: Behind|Gone}
  - source_match_re: {severity: none|maintenance}
    target_match: {team: kafka}
`, "", [][2]string{{"Behind", underReplicated + " > 0"}, {"Gone", "up == 0"}, {"Offline", offline}},
		map[string][]string{"kafka": {"a-# env: a", "b-# env: b"}})
	cluster, daemon := simulate(t, "a")
	s.check(t, daemon, strings.Replace(unwired, "noise_not_held", "harm_held held_too_widely", 1))
	s.start(t, s.fix(t, daemon, 0), 6)
	s.awaitRollcall(t, 1)

	// The daemon's check has no flags, and asks Kafka nothing.
	var servers wiring.Servers
	for addr, client := range map[string]**promapi.Client{s.prometheus.Addr: &servers.Prometheus, s.alertmanager.Addr: &servers.Alertmanager} {
		var err error
		*client, err = promapi.New("a server", addr, promapi.Options{})
		testtool.Must(t, err)
	}
	described := wiring.Cluster{Cluster: topology.Cluster{Name: "a", Brokers: []topology.Broker{{ID: 1}, {ID: 2}, {ID: 3}}}}
	wantWired := func() {
		if report, err := wiring.Check(t.Context(), servers, described); err != nil || len(report.Problems) > 0 {
			t.Errorf("%+v, %v", report, err)
		}
	}
	wantWired()

	s.restartBroker1(cluster)
	held := []labels{{"alertname": "Behind", "env": "a"}, {"alertname": "Gone", "instance": "a-1:9404"}}
	s.awaitInhibited(t, held...)
	for _, sent := range []labels{{"alertname": "Behind", "env": "b"}, {"alertname": "Gone", "instance": "a-3:9404"}, {"alertname": "Offline", "env": "a"}} {
		s.awaitSent(t, "kafka", sent)
	}
	s.wantUnsent(t, held...)
	wantWired() // in mid-restart too
}

func TestClustersBehindOneTargetAndSourcesThatAreDropped(t *testing.T) {
	s := team(t, plainAlertmanager, "  alert_relabel_configs: [{source_labels: [severity], regex: none, action: drop}]\n",
		[][2]string{{"Behind", underReplicated + " > 0"}, {"Offline", offline}}, map[string][]string{"proxy": {"both"}})
	_, daemon := simulate(t, "orders")
	if asked := s.run(t, daemon, 2, "--match=cluster=k8s-eu").Stderr; !strings.Contains(asked, `--match 'estate="b"'`) {
		t.Errorf("it does not list the clusters: %s", asked)
	}
	s.check(t, daemon, strings.Replace(unwired, "source_notifies", "alerts_relabelled", 1), "--match=estate=b")
	s.fix(t, daemon, 1, "--match=estate=b")
}
