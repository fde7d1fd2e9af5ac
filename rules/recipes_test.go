package rules_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"rollcall/detector"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
)

type labels = promtest.Labels

// A recipe is a file in recipes/, and what it must do to its rule set's alerts.
type recipe struct {
	name string
	// suffix follows "orders" and "billing" in the clusters' names.
	suffix string
	// jobs stand in for service discovery, where the file has no jobs.
	jobs []promtest.Job

	noise      []string
	targetDown string
	// never are alerts about the restarting cluster, whose labels include neverLabels.
	never       []string
	neverLabels labels
}

func recipes() []recipe {
	return []recipe{{
		name: "strimzi", suffix: "/my-cluster", jobs: strimziPods(),
		noise:       []string{"UnderReplicatedPartitions", "UnderReplicatedPartition"},
		targetDown:  "ScrapeProblem",
		never:       []string{"UnderMinIsrPartitionCount", "OfflinePartitions", "OfflineLogDirectoryCount", "AbnormalControllerState"},
		neverLabels: labels{"namespace": "orders"},
	}, {
		name:        "grafana-mixin",
		noise:       []string{"KafkaUnderReplicatedPartitionCount", "KafkaISRShrinkRate", "KafkaISRExpandRate", "KafkaPreferredReplicaImbalance"},
		never:       []string{"KafkaOfflinePartitionCount", "KafkaUnderMinISRPartitionCount", "KafkaNoActiveController"},
		neverLabels: labels{"kafka_cluster": "orders"},
	}, {
		name:        "confluent",
		noise:       []string{"UnderReplicatedPartitions > 0"},
		targetDown:  "service_down",
		never:       []string{"OfflinePartitionCount > 0", "UnderMinIsrPartitionCount > 0", "ActiveControllerCount != 1"},
		neverLabels: labels{"env": "orders"},
	}, {
		name:       "awesome-prometheus-alerts",
		noise:      []string{"KafkaTopicsReplicas"},
		targetDown: "PrometheusTargetMissing",
		never:      []string{"KafkaConsumerGroupLag"},
	}}
}

// strimziPods has the labels that Strimzi's PodMonitor gives: two namespaces, each with a my-cluster.
func strimziPods() []promtest.Job {
	job := promtest.Job{Name: "kafka-resources-metrics"}
	for _, namespace := range []string{"orders", "billing"} {
		for _, id := range []string{"1", "2", "3", "exporter"} {
			component, pod := "my-cluster-kafka", "my-cluster-kafka-"+id
			if id == "exporter" {
				component, pod = pod, pod+"-5d8f7-24562"
			}
			job.Groups = append(job.Groups, promtest.Group{Targets: []string{namespace + "-" + id + ":9404"}, Labels: labels{
				"namespace": namespace, "strimzi_io_cluster": "my-cluster", "strimzi_io_name": component, "kubernetes_pod_name": pod, "pod": pod,
			}})
		}
	}
	return []promtest.Job{job}
}

func (r recipe) file() string { return filepath.Join("recipes", r.name+".yml") }

// held are the alerts that the restart of broker 1 of orders explains.
func (r recipe) held() (alerts []labels) {
	for _, name := range r.noise {
		alerts = append(alerts, labels{"alertname": name, "kafka_cluster": "orders" + r.suffix})
	}
	if r.targetDown != "" {
		alerts = append(alerts, labels{"alertname": r.targetDown, "kafka_cluster": "orders" + r.suffix, "broker": "1"})
	}
	return alerts
}

// sent are the alerts that it does not explain.
func (r recipe) sent() (alerts []labels) {
	for _, name := range r.noise {
		alerts = append(alerts, labels{"alertname": name, "kafka_cluster": "billing" + r.suffix})
	}
	if r.targetDown != "" {
		alerts = append(alerts,
			labels{"alertname": r.targetDown, "kafka_cluster": "orders" + r.suffix, "broker": "3"},
			labels{"alertname": r.targetDown, "kafka_cluster": "billing" + r.suffix, "broker": "1"})
	}
	for _, name := range r.never {
		alert := labels{"alertname": name}
		maps.Copy(alert, r.neverLabels)
		alerts = append(alerts, alert)
	}
	return alerts
}

// standIns gives the rule set with no wait over ten seconds. That only makes the race with the source harder.
func (r recipe) standIns(t *testing.T) string {
	file := promtest.ReadYAML[ruletest.File](t, filepath.Join("testdata", "stock", r.name+".yml"))
	for _, group := range file.Groups {
		for i := range group.Rules {
			group.Rules[i].For = min(group.Rules[i].For, model.Duration(10*time.Second))
		}
	}
	text, err := yaml.Marshal(file)
	testtool.Must(t, err)
	return write(t, string(text))
}

// exporters answers for every stock target, as its proxy, so that the recipes run with their own host names.
// In trouble, brokers 1 and 3 of both clusters are down, and the other targets set off every alert.
type exporters struct{ trouble atomic.Bool }

func (e *exporters) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := r.URL.Hostname()
	switch {
	case !e.trouble.Load():
	case strings.HasSuffix(host, "-1"), strings.HasSuffix(host, "-3"):
		w.WriteHeader(http.StatusBadGateway)
	case strings.HasSuffix(host, "-exporter"):
		fmt.Fprint(w, `kafka_topic_partition_under_replicated_partition{topic="payments",partition="0"} 1
kafka_topic_partition_in_sync_replica{topic="payments",partition="0"} 2
kafka_consumergroup_lag{consumergroup="ledger",topic="payments",partition="0"} 20000
`)
	default:
		fmt.Fprintf(w, `kafka_server_replicamanager_underreplicatedpartitions 5
kafka_server_replicamanager_underminisrpartitioncount 1
kafka_server_replicamanager_isrshrinks_total %[1]d
kafka_server_replicamanager_isrexpands_total %[1]d
kafka_cluster_partition_underreplicated{topic="payments",partition="0"} 1
kafka_cluster_partition_underminisr{topic="payments",partition="0"} 1
kafka_controller_kafkacontroller_preferredreplicaimbalancecount 5
kafka_controller_kafkacontroller_offlinepartitionscount 1
kafka_controller_kafkacontroller_activecontrollercount 0
kafka_log_logmanager_offlinelogdirectorycount 1
`, time.Now().Unix())
	}
}

type stack struct {
	recipe
	prometheus   *promtest.Prometheus
	alertmanager *promtest.Alertmanager
}

func (r recipe) start(t *testing.T, proxyURL string, clusters map[string]*sim.Server) stack {
	config := promtest.ReadYAML[promtest.Config](t, r.file())
	jobs := slices.Concat(config.Jobs, r.jobs)
	for i := range jobs {
		jobs[i].ProxyURL = proxyURL
	}
	for name, cluster := range clusters {
		daemon := rollcalltest.New(t, rollcalltest.Settings{
			"ROLLCALL_BROKERS": strings.Join(cluster.Addrs(), ","), "ROLLCALL_CLUSTER_NAME": name + r.suffix,
		})
		daemon.ScrapeInterval = 5 * time.Second
		daemon.Start(t)
		jobs = append(jobs, promtest.Job{Name: "watch-" + name, Groups: []promtest.Group{{Targets: []string{daemon.Addr}}}})
	}
	alertmanager := promtest.StartAlertmanager(t, promtest.Shipped(t, alertmanagerFile))
	return stack{r, promtest.StartPrometheus(t, promtest.Options{
		RuleFiles: []string{promtest.Shipped(t, rulesFile), r.standIns(t)},
		Jobs:      jobs, Alertmanager: alertmanager, AlertRelabels: config.Alerting.Relabels,
	}), alertmanager}
}

func simulate(t *testing.T, clusterID string) *sim.Server {
	server, err := sim.Serve(sim.New(sim.Spec{ClusterID: clusterID, Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func (k stack) wantSent(t *testing.T, alerts []labels) {
	for _, alert := range alerts {
		k.alertmanager.Await(t, 2*time.Minute, promtest.Filter{Status: promtest.Firing, Labels: alert})
	}
}

func (k stack) wantHeld(t *testing.T, alerts []labels) {
	inhibited := k.alertmanager.Inhibited(t)
	for _, want := range alerts {
		if !slices.ContainsFunc(inhibited, func(alert promtest.Alert) bool { return alert.Labels.Has(want) }) {
			t.Errorf("%v is not inhibited", want)
		}
		if sent := k.alertmanager.Sent().Like(promtest.Filter{Labels: want}); len(sent) > 0 {
			t.Errorf("%v was sent:\n%v", want, sent)
		}
	}
}

// The real daemon watches two simulated clusters. Both set off the same stock alerts, and one of them restarts a broker.
func TestRecipes(t *testing.T) {
	testtool.SkipShort(t)
	t.Parallel()
	clusters := map[string]*sim.Server{"orders": simulate(t, "orders-id"), "billing": simulate(t, "billing-id")}
	var targets exporters
	proxy := httptest.NewServer(&targets)
	t.Cleanup(proxy.Close)
	var stacks []stack
	for _, r := range recipes() {
		stacks = append(stacks, r.start(t, proxy.URL, clusters))
	}
	each := func(stage string, check func(*testing.T, stack)) {
		for _, k := range stacks {
			t.Run(stage+"/"+k.name, func(t *testing.T) { check(t, k) })
		}
	}
	for _, k := range stacks {
		k.prometheus.Await(t, time.Minute, `count(rollcall_verdict{verdict="healthy"} == 1) == 2`)
	}

	targets.trouble.Store(true)
	clusters["orders"].Do(func(c *sim.Cluster) { c.Stop(1) })
	each("what the restart does not explain is sent", func(t *testing.T, k stack) { k.wantSent(t, k.sent()) })
	each("what it explains is held", func(t *testing.T, k stack) { k.wantHeld(t, k.held()) })

	clusters["orders"].Do(func(c *sim.Cluster) { c.Stop(2) })
	each("an incident releases it", func(t *testing.T, k stack) {
		k.wantSent(t, k.held())
		k.prometheus.WantSoundRules(t)
	})
}

// The mixin's ISR alerts have the longest tail of any: a five-minute rate, and fifteen minutes more.
func TestLingerOutlastsTheStockAlerts(t *testing.T) {
	const whole = 10 * time.Minute
	run(t, "promtool", "test", "rules", write(t, fmt.Sprintf(`
rule_files: [%q]
tests:
  - interval: 1m
    input_series:
      - {series: kafka_server_replicamanager_isrexpands_total, values: 0+1x10 10x60}
    alert_rule_test:
      - {alertname: KafkaISRExpandRate, eval_time: %v, exp_alerts: [{exp_labels: {severity: warning}}]}
      - {alertname: KafkaISRExpandRate, eval_time: %v, exp_alerts: []}
`, promtest.Shipped(t, "testdata/stock/grafana-mixin.yml"), whole+18*time.Minute, whole+detector.DefaultConfig().Linger)))
}
