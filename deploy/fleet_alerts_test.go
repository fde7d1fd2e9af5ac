//go:build deploy

package deploy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/testtool"
)

// operatorScrapes gives the job that the operator makes of a PodMonitor, for one pod.
func operatorScrapes(t *testing.T, podMonitor manifest, pod *instance) map[string]any {
	t.Helper()
	endpoint := spec[struct {
		Endpoints []struct {
			HonorLabels bool      `yaml:"honorLabels"`
			Relabelings yaml.Node `yaml:"metricRelabelings"`
		} `yaml:"podMetricsEndpoints"`
	}](t, podMonitor).Endpoints[0]
	name := podMonitor.Metadata.Namespace + "/" + podMonitor.Metadata.Name
	return map[string]any{
		"job_name": name, "scrape_interval": "1s", "honor_labels": endpoint.HonorLabels,
		"metric_relabel_configs": parseYAML[any](t, strings.NewReplacer("sourceLabels", "source_labels", "targetLabel", "target_label").Replace(marshal(t, endpoint.Relabelings))),
		"static_configs": []promtest.Group{{
			Targets: []string{pod.env["ROLLCALL_LISTEN"]},
			Labels:  map[string]string{"namespace": podMonitor.Metadata.Namespace, "pod": "rollcall-0", "container": "rollcall", "endpoint": "http"},
		}},
	}
}

// The teams' own alerts always fire, so that what holds one back can only be rollcall.
const teamsRules = `groups:
  - name: teams
    interval: 1s
    rules:
      - {alert: UnderReplicatedPartitions, expr: vector(1), labels: {namespace: orders, kafka_cluster: orders/my-cluster}}
      - {alert: UnderReplicatedPartitions, expr: vector(1), labels: {namespace: orders, kafka_cluster: quiet}}
      - {alert: UnderReplicatedPartitions, expr: vector(1), labels: {namespace: payments, kafka_cluster: payments/my-cluster}}
      - {alert: ScrapeProblem, expr: vector(1), labels: {namespace: orders, kafka_cluster: orders/my-cluster, broker: "1"}}
      - {alert: ScrapeProblem, expr: vector(1), labels: {namespace: orders, kafka_cluster: orders/my-cluster, broker: "2"}}
      - {alert: ScrapeProblem, expr: vector(1), labels: {namespace: payments, kafka_cluster: payments/my-cluster, broker: "1"}}
`

func TestEachClustersAlertsHaveItsNamespace(t *testing.T) {
	t.Parallel()
	ordersPKI, paymentsPKI := newPKI(t), newPKI(t)
	orders, payments := simulateCluster(t, "orders", ordersPKI.mutualTLS(t)), simulateCluster(t, "payments", paymentsPKI.mutualTLS(t))
	elsewhere := simulateCluster(t, "elsewhere", sim.Options{})
	secrets := ordersPKI.secrets()
	secrets["payments-ca"], secrets["payments-rollcall"] = paymentsPKI.secrets()["my-cluster-cluster-ca-cert"], paymentsPKI.secrets()["rollcall"]
	all := renderValues(t, fmt.Sprintf(`
strimzi: {user: rollcall}
clusters:
  - {namespace: orders, brokers: %[1]q, strimzi: {cluster: my-cluster}}
  - {namespace: payments, brokers: %[2]q, strimzi: {cluster: my-cluster, caSecret: payments-ca, secretPrefix: payments-}}
  - {namespace: orders, brokers: %[3]q, name: quiet}
  - {namespace: audit, brokers: %[3]q, strimzi: {cluster: no-secrets, user: audit}}
podMonitor: {enabled: true}
prometheusRule: {enabled: true, expected: [never-scraped]}
alertmanagerConfig:
  enabled: true
  receivers: {pager: {webhookConfigs: [{urlSecret: {name: pager, key: url}}]}}
`, orders.Addrs()[0], payments.Addrs()[0], simulate(t, sim.Options{})))
	fleet := all.launch(t, secrets).start(t, "")
	// Another release, of one cluster, relies on this one's rules and routes.
	alone := chartLaunch(t, "least", nil, "--set=clusterName=alone").start(t, strings.Join(elsewhere.Addrs(), ","))

	alertmanager, prometheus := promtest.StartAlertmanager(t, operatorMerges(t, all, onNamespace)), promtest.NewPrometheus(t)
	prometheus.Run(t, tempFile(t, "prometheus.yml", marshal(t, map[string]any{
		"rule_files": []string{tempFile(t, "teams.yml", teamsRules), tempFile(t, "rollcall.yml", marshal(t, spec[yaml.Node](t, all.first(t, "PrometheusRule"))))},
		"alerting":   map[string]any{"alertmanagers": []map[string][]promtest.Group{{"static_configs": {{Targets: []string{alertmanager.Addr}}}}}},
		"scrape_configs": []any{
			operatorScrapes(t, all.first(t, "PodMonitor"), fleet),
			operatorScrapes(t, render(t, "least", "--namespace=elsewhere", "--set=podMonitor.enabled=true").first(t, "PodMonitor"), alone),
		},
	})))
	prometheus.Await(t, patience, `count(rollcall_verdict{verdict="healthy"} == 1) == 4 and count(rollcall_settled == 1) == 4`)

	orders.Do(func(c *sim.Cluster) { c.Stop(1) })
	for _, broken := range []*sim.Server{payments, elsewhere} {
		broken.Do(func(c *sim.Cluster) { c.Stop(2); c.Stop(3) })
	}
	for cluster, namespace := range map[string]string{"payments/my-cluster": "payments", "alone": "kafka"} {
		alertmanager.Await(t, patience, promtest.Filter{
			Receiver: namespace + "/pager", Status: promtest.Firing,
			Labels: promtest.Labels{"alertname": "KafkaIncident", "kafka_cluster": cluster, "namespace": namespace, "exported_namespace": ""},
		})
	}
	testtool.Await(t, patience, "the roll's alerts alone to be held", func() error {
		var held []string
		for _, a := range alertmanager.Inhibited(t) {
			held = append(held, a.Labels["kafka_cluster"]+" "+a.Labels["alertname"]+a.Labels["broker"])
		}
		if slices.Sort(held); !slices.Equal(held, []string{"orders/my-cluster ScrapeProblem1", "orders/my-cluster UnderReplicatedPartitions"}) {
			return fmt.Errorf("these are: %q", held)
		}
		return nil
	})
	for _, n := range alertmanager.Sent() {
		for _, a := range n.Alerts {
			if a.Labels["alertname"] == "KafkaIncident" && n.Receiver != a.Labels["namespace"]+"/pager" || n.Receiver == "orders/pager" {
				t.Errorf("a page has gone astray: %v", n)
			}
		}
	}

	// These two are still pending.
	prometheus.Await(t, patience, `ALERTS{alertname="RollcallBlind", kafka_cluster="audit/no-secrets", namespace="audit"} and on (kafka_cluster) rollcall_blind{cause="settings"} == 1`)
	prometheus.Await(t, patience, `ALERTS{alertname="RollcallBlind", kafka_cluster="never-scraped", namespace="kafka"}`)
	prometheus.WantSoundRules(t)
}
