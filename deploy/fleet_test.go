//go:build deploy

package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"rollcall/internal/config"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
)

const clustersDir = "/etc/rollcall/clusters"

func renderValues(t *testing.T, values string) manifests {
	t.Helper()
	return parseManifests(t, run(t, "helm", "template", "rollcall", chart, "--namespace=kafka", "--values="+tempFile(t, "values.yaml", values)))
}

// clustersOf reads the rendered file as the daemon would.
func clustersOf(t *testing.T, all manifests) *config.File {
	t.Helper()
	l := all.launch(t, map[string]files{"admin": {"token": "made up"}})
	path := l.env["ROLLCALL_CLUSTERS_FILE"]
	file, err := config.ParseFile(path, []byte(l.mounts[clustersDir][filepath.Base(path)]), l.env)
	testtool.Must(t, err)
	if len(file.Warnings) > 0 {
		t.Errorf("the daemon warns: %q", file.Warnings)
	}
	return file
}

func TestEachClusterGetsItsOwnValuesOverTheDefaults(t *testing.T) {
	t.Parallel()
	const (
		inherited    = `labels=env="prod",namespace="kafka" restart_budget=30m pagerduty_key_file=pagerduty/routing-key `
		heartbeat    = "heartbeat_url_file=heartbeats/url "
		defaultLogin = "sasl_mechanism=PLAIN sasl_username=shared tls_ca_file=certificates/ca.crt "
	)
	want := map[string]string{
		"kafka/my-cluster": inherited + "brokers=my-cluster-kafka-bootstrap.kafka.svc:9093 heartbeat_url_file=heartbeats/my-cluster " +
			"tls_ca_file=my-cluster-cluster-ca-cert tls_cert_file=rollcall/user.crt tls_key_file=rollcall/user.key",
		"payments/my-cluster": heartbeat + `brokers=my-cluster-kafka-bootstrap.payments.svc:9093 labels=namespace="payments",team="payments" max_restarts=5 ` +
			"slack_url_file=slack/url tls_ca_file=payments-ca sasl_mechanism=SCRAM-SHA-512 sasl_username=rollcall sasl_password_file=payments-rollcall/password",
		"kafka/open": inherited + heartbeat + "brokers=open-kafka-bootstrap.kafka.svc:9092 tls=false",
		"legacy":     inherited + heartbeat + defaultLogin + "brokers=kafka-1:9092,kafka-2:9092 sasl_password_file=passwords/legacy",
		"plain":      inherited + heartbeat + "brokers=kafka-3:9092 tls=false",
		"java":       inherited + heartbeat + "client_properties=kafka-client/client.properties",
		"events": inherited + heartbeat + "sasl_mechanism=AWS_MSK_IAM " +
			"msk_cluster_arn=arn:aws:kafka:eu-west-1:123456789012:cluster/events/0b1e6c52-7d3a-4f08-9c41-5a2e8d7f6b90-3",
	}
	file := clustersOf(t, render(t, "fleet"))
	if len(file.Clusters) != len(want) {
		t.Errorf("there are %d clusters", len(file.Clusters))
	}
	for _, c := range file.Clusters {
		var got []string
		for _, s := range config.Settings() {
			if value := c.Environ[s.Name]; value != "" && !s.Process && s.Key() != "name" {
				got = append(got, s.Key()+"="+strings.TrimPrefix(value, "/etc/rollcall/secrets/"))
			}
		}
		wanted := append(strings.Fields(want[c.Name()]), "admin_token_file=/etc/rollcall/admin-token/token")
		if diff := cmp.Diff(slices.Sorted(slices.Values(wanted)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.Name(), diff)
		}
	}
	if len(file.Searches) != 2 {
		t.Fatalf("there are %d searches", len(file.Searches))
	}
	s := file.Searches[1]
	if s.Region != "us-east-1" || s.Config.Labels["namespace"] != "payments" ||
		!s.Matches(map[string]string{"env": "prod", "watched": "true"}) || s.Matches(map[string]string{"env": "prod"}) {
		t.Errorf("the second search is %+v", s)
	}
}

func TestChartRefusesMistakesInAFleet(t *testing.T) {
	t.Parallel()
	const sound = "clusters: [{name: a, brokers: b, "
	for values, named := range map[string]string{
		"clusters: [{name: a}]":                                    "clusters[0]: name a Kafka cluster",
		"clusters: [{brokers: b}]":                                 "clusters[0]: it needs a name",
		"clusters: [{name: a, brokers: b}, {name: A, brokers: c}]": "clusters[1]: the name a is also that of clusters[0]",
		"clusters: [{name: a, brokers: b}, {msk: {clusterArn: 'arn:aws:kafka:r:1:cluster/a/1'}}]": "the name a is also",
		"clusters: [{strimzi: {cluster: a}}, {namespace: other, strimzi: {cluster: a}}]":          "set strimzi.caSecret",
		"strimzi: {user: u}\nclusters: [{strimzi: {cluster: a}}, {strimzi: {cluster: b}}]":        "set strimzi.userSecret",
		"clusters: [{strimzi: {cluster: a, user: u, tls: false}}]":                                "clusters[0]: strimzi.authentication=tls needs",
		"strimzi: {cluster: a}\ndiscover: [{region: eu-west-1}]":                                  "strimzi.cluster is for one cluster",
		sound + "restart_budget: 1h}]":                                                            "restart_budget",
		sound + "namespace: Payments}]":                                                           "namespace",
		sound + "labels: {zone: a}}]":                                                             "clusters[0]: labels.zone",
		sound + "strimzi: {user: u}}]":                                                            "clusters[0]: strimzi.user needs strimzi.cluster",
		sound + "sasl: {password: {secret: s}}}]":                                                 "clusters[0]: sasl.password needs sasl.mechanism",
		sound + "notifications: {slack: {key: k}}}]":                                              "clusters[0]: notifications.slack needs a secret",
		sound + "settings: {ROLLCALL_LOG_LEVEL: debug}}]":                                         "move it to the top-level settings",
		sound + "settings: {ROLLCALL_SLACK_URL: x}}]":                                             "ROLLCALL_SLACK_URL",
		"discover: [{tags: {env: prod}}]":                                                         "region",
		"discover: [{region: Ireland}]":                                                           "Ireland",
	} {
		_, stderr, err := try(t, "helm", "template", chart, "--values="+tempFile(t, "values.yaml", values))
		if err == nil || !strings.Contains(stderr, named) {
			t.Errorf("%s gave %v, without naming %q:\n%s", values, err, named, stderr)
		}
	}
}

func TestAFleetGetsMemoryByTheHundred(t *testing.T) {
	t.Parallel()
	listing := func(count int) string {
		var values strings.Builder
		values.WriteString("clusters:\n")
		for i := range count {
			fmt.Fprintf(&values, "- {name: c%d, brokers: b}\n", i)
		}
		return values.String()
	}
	for _, c := range []struct{ values, want string }{
		{"brokers: b", "64Mi 192Mi"},
		{"discover: [{region: eu-west-1}]", "200Mi 400Mi"},
		{listing(100), "200Mi 400Mi"},
		{listing(101), "400Mi 800Mi"},
		{listing(1) + "resources: {limits: {memory: 128Mi}}", "64Mi 128Mi"},
	} {
		r := renderValues(t, c.values).pod(t).Containers[0].Resources
		if got := r.Requests["memory"] + " " + r.Limits["memory"]; got != c.want {
			t.Errorf("%.60q gives %s, want %s", c.values, got, c.want)
		}
	}
}

func TestAChangeToTheClustersNeedsNoNewPod(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	strimzi := fmt.Sprintf("- {strimzi: {cluster: my-cluster, user: rollcall}, brokers: %q}\n", p.simulate(t))
	added := fmt.Sprintf("- {name: added, namespace: other, brokers: %q}\n", simulate(t, sim.Options{}))
	before := renderValues(t, "clusters:\n"+strimzi)
	i := before.launch(t, p.secrets()).start(t, "")
	i.await(t, "/metrics", `rollcall_verdict{kafka_cluster="kafka/my-cluster",namespace="kafka",verdict="healthy"} 1`)

	// upgrade does to the running pod's volume what the kubelet would.
	upgrade := func(after manifests) (samePod bool) {
		data := after.first(t, "ConfigMap").Data
		i.mount(t, clustersDir, data)
		if own := i.env["ROLLCALL_CLUSTERS_FILE"]; data[filepath.Base(own)] == "" {
			testtool.Must(t, os.Remove(own))
		}
		return marshal(t, spec[yaml.Node](t, before.first(t, "Deployment"))) == marshal(t, spec[yaml.Node](t, after.first(t, "Deployment")))
	}
	if !upgrade(renderValues(t, "labels: {env: prod}\nsettings: {ROLLCALL_LINGER: 1m}\nclusters:\n"+added+strimzi)) {
		t.Error("the pods would be replaced")
	}
	const watched = `rollcall_verdict{env="prod",kafka_cluster="added",namespace="other",verdict="healthy"} 1`
	i.await(t, "/metrics", watched)

	if upgrade(renderValues(t, "notifications: {slack: {secret: slack}}\nclusters:\n"+added+strimzi)) {
		t.Error("the pods would not get the new Secret")
	}
	i.await(t, "/api/v1/clusters", "file_error")
	i.await(t, "/metrics", watched)
}
